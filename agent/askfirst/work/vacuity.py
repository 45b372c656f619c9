"""The step between a complete proof and the gate, which holds back the proof of a vacuous statement."""

from askfirst.audit.vacuity import VacuityCheck
from askfirst.lean.wire import Support
from askfirst.trace import events
from askfirst.trace.questions import make_vacuity_question
from askfirst.trace.target import TargetState
from askfirst.work.shop import Shop


async def check_vacuity(shop: Shop, known: TargetState) -> None:
    """Record whether the statement of `known` is vacuous, and repeat an approval of it from an earlier run."""
    findings, rests_on = known.findings, tuple[Support, ...]()
    if not known.contradiction:
        async with shop.bench(known) as bench:
            check = VacuityCheck(bench.holding(known.found), shop.library.own, shop.is_doubtful, shop.say)
            if contradiction := await check.find_contradiction():
                findings, rests_on = (*findings, contradiction.finding), contradiction.rests_on
    shop.record(events.Audited(target=known.id, findings=findings, covers_proof=True, rests_on=rests_on))
    earlier = shop.journal.memory.answers.get(make_vacuity_question(known).id)
    if known.is_vacuous and earlier and earlier.approves_vacuous:
        shop.record(earlier)
