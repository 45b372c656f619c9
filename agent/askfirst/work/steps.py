"""The steps of a target that cost no money and need no search."""

from collections.abc import Sequence

from askfirst.lean.drafting import written
from askfirst.protocol.drafts import Draft
from askfirst.protocol.unknowns import Unknown
from askfirst.provers.bench import Bench
from askfirst.record import digest
from askfirst.trace import events, plan
from askfirst.trace.target import TargetState
from askfirst.work import repair
from askfirst.work.answer_text import normalize_pasted_text
from askfirst.work.learning import learn, record_usage
from askfirst.work.renaming import rename_helpers
from askfirst.work.shop import Shop


def state(shop: Shop, known: TargetState, agent: str, route: str | None, unknowns: Sequence[Unknown]) -> None:
    """Record unknowns. One that the person answered in an earlier run is answered again."""
    shop.record(events.Stated(target=known.id, agent=agent, route=route, unknowns=tuple(unknowns)))
    for unknown in unknowns:
        if (earlier := shop.journal.memory.answers.get(unknown.id)) and not known.inquiry.unknowns[unknown.id].answer:
            shop.record(earlier.model_copy(update={"target": known.id}))


async def restate(shop: Shop, known: TargetState) -> None:
    """Check the statement that the person approved for the target `known`, and record the outcome in `shop`."""
    approved = known.approved or ""
    async with shop.bench(known) as bench:
        try:
            statement = await repair.restatement(bench, normalize_pasted_text(approved))
        except repair.Unfit as cause:
            shop.record(events.Rejected(target=known.id, reasons=(str(cause),), approved=approved))
        else:
            shop.record(events.Restated(target=known.id, statement=statement, approved=approved))


async def reapply(shop: Shop, known: TargetState) -> None:
    """Retry a draft of the target `known` that conflicts with others, with its lemmas renamed and unattributed."""
    assert known.to_reapply
    draft = known.to_reapply
    async with shop.bench(known) as bench:
        renamed = await rename_helpers(bench, draft, f"_{digest(known.id)[:4]}")
        checked = await bench.holding(renamed).check({})
    if checked.ok:
        shop.record(events.Found(target=known.id, draft=renamed.model_copy(update={"names": checked.helpers})))
    else:
        shop.record(events.Remedied(target=known.id, mode="file-conflict", action="send-back"))


async def _assembled(known: TargetState, split: Draft, bench: Bench) -> str:
    """The lemmas of a split, with the proofs that they have."""
    sheet = await bench.read(known.id, split.lemmas)
    return written(sheet, [(helper.target, helper.found) for helper in known.helpers])


async def join(shop: Shop, known: TargetState) -> None:
    """Every helper is proved: write their proofs into the lemmas, and check the whole."""
    assert known.split
    async with shop.bench(known) as bench:
        lemmas = await _assembled(known, known.split, bench)
        draft = known.split.model_copy(update={"lemmas": lemmas})
        if (checked := await bench.holding(draft).check({})).ok:
            record_usage(shop, known, checked)
            await learn(shop, known, bench.holding(draft), draft.fills)
    if checked.ok:
        shop.record(events.Found(target=known.id, draft=draft.model_copy(update={"names": checked.helpers})))
        shop.submit(known, bench.holding(draft), draft.fills)
    else:
        reason = f"These lemmas were each proved, but fail together ({checked.errors[0].text}):\n{lemmas}"
        shop.record(events.Abandoned(target=known.id, reason=reason))


async def abandon(shop: Shop, known: TargetState) -> None:
    assert known.split
    lost = next(helper for helper in known.helpers if plan.is_lost(shop.run, helper))
    why = " ".join(finding.evidence for finding in lost.findings) if lost.is_refuted else "It was not proved."
    async with shop.bench(known) as bench:
        lemmas = await _assembled(known, known.split, bench)
    reason = f"A split failed on {lost.target.label}. {why} Lemmas without a sorry can be used again:\n{lemmas}"
    shop.record(events.Abandoned(target=known.id, reason=reason))
