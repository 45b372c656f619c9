"""A target's turn in the built-in search, with the checks of its statement before and after."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence

from askfirst.audit.checks import GLANCE, THOROUGH, get_evaluation_timeout
from askfirst.audit.hole_checks import refute_holes
from askfirst.protocol.drafts import Draft
from askfirst.protocol.unknowns import Unknown, question_id
from askfirst.provers.bench import Bench
from askfirst.provers.builtin import BuiltinProver, Outcome
from askfirst.provers.context import Budget, Context
from askfirst.trace import events, plan
from askfirst.trace.events import Event
from askfirst.trace.target import TargetState
from askfirst.work import advice, dead_ends, repair
from askfirst.work.learning import learn, record_usage, record_uses
from askfirst.work.lookup import Lookup
from askfirst.work.shop import Shop
from askfirst.work.steps import state

_GLANCE = 0.4, 0.79
"""Seconds and depth: enough for `simp` and a closer, and short of all that takes a question to Lean."""
_RETRY_SHARE = 0.05
"""Of a target's time."""
_HOLE_CHECK_SECONDS = 2.0
"""For the counterexample searches on all of a target's stuck holes."""


async def is_refuted(shop: Shop, known: TargetState, bench: Bench, effort: int) -> bool:
    """Check the statement. If it is false, the person is asked what it should be."""
    if findings := await repair.doubts(shop, bench, effort):
        false = next((finding for finding in findings if finding.verdict == "refuted"), None)
        proposal = await repair.propose(shop, bench, false) if false and not known.parent else None
        shop.record(events.Audited(target=known.id, findings=tuple(findings)))
        if false:
            question = (
                "Do you approve this change? The new statement has no small counterexample."
                if proposal
                else "What should the statement say?"
            )
            id = question_id(known.id, bench.text, proposal.new if proposal else "")
            asked = Unknown(
                id=id,
                kind="statement",
                question=question,
                blocking=True,
                proposal=proposal,
                counterexample=false.evidence,
            )
            state(shop, known, "askfirst", None, [asked])
    return known.is_refuted


async def search(shop: Shop, known: TargetState) -> None:
    """Check the statement, try earlier proofs and the person's answers, search, and if that fails look harder."""
    memory, seconds, answers = shop.journal.memory, shop.settings.search_seconds, list(known.inquiry.advice)
    history = known.searched, known.reopened, known.parent, answers, known.inquiry.dead_ends, known.id in memory.drafts
    is_fresh, earlier_search = not any(history) and known.basis == Draft(), memory.searches.get(known.id, [])
    circumstances = shop.circumstances(known) if is_fresh else ""
    shop.record(events.Searching(target=known.id))
    if is_fresh and _recalled(shop, known, earlier_search, circumstances):
        return
    found_before = known.found
    async with shop.bench(known) as bench:
        fatal, spent = set[tuple[str, str]](), 0.0
        if is_fresh:
            glance = await _at_a_glance(shop, known, bench, fatal)
            if not glance.stuck:
                _conclude(shop, known, glance, (), 0, circumstances)
                return
            spent = glance.spent
        is_evaluable, checking = not known.searched, Budget(bench.worker, get_evaluation_timeout(GLANCE, seconds))
        if is_evaluable and await _is_refuted_discarding(shop, known, bench, GLANCE, found_before):
            return
        if checking.left <= 0:  # Evaluation timed out, and would again. It costs the search up to half of its time.
            is_evaluable, spent = False, spent + min(checking.spent, max(0, seconds / 2 - spent))
        if (earlier := memory.drafts.get(known.id)) and not bench.draft.fills:
            await _reuse(shop, known, bench.holding(earlier.model_copy(update={"statement": bench.draft.statement})))
        if known.inquiry.dead_ends and bench.open_holes:
            await dead_ends.review(await Lookup.at(shop, known, bench, bench.open_holes[0]))
        for answer in reversed(answers[known.advice_searched :]):
            if not known.is_complete and not known.split:
                await advice.follow(shop, known, bench.holding(known.basis), answer.text)
        bench = bench.holding(known.basis)
        found_before = found_before if is_fresh else known.found
        share = 1 - plan.RETRIES * _RETRY_SHARE if shop.settings.methods else 1
        allowed = 0 if known.split else share * seconds - spent
        context = dataclasses.replace(shop.context(known, bench, allowed), fatal=fatal)
        outcome = await _prove(shop, known, bench, context)
        left, stuck = bench.holding(bench.draft.adding(outcome.fills)), outcome.stuck
        if stuck and is_evaluable:
            if await _is_refuted_discarding(shop, known, bench, THOROUGH, found_before):
                return
            await _check_stuck_holes(shop, known, left)
        if bench.draft.statement:
            stuck = tuple([goal.text for hole in left.open_holes for goal in await left.goals(hole)])
        outcome = dataclasses.replace(outcome, spent=outcome.spent + spent)
        _conclude(shop, known, outcome, stuck, len(answers), circumstances)
        await learn(shop, known, left, outcome.searched_holes)


async def _is_refuted_discarding(
    shop: Shop, known: TargetState, bench: Bench, effort: int, found_before: Draft
) -> bool:
    """Return `is_refuted`. If so, `known` goes back to `found_before`, as later proofs may not fit a new statement."""
    if await is_refuted(shop, known, bench, effort) and known.found != found_before:
        shop.record(events.Found(target=known.id, draft=found_before))
    return known.is_refuted


async def _check_stuck_holes(shop: Shop, known: TargetState, bench: Bench) -> None:
    """Record the counterexamples to the goals of the open holes of `bench`, unless they wait for a witness."""
    holes = bench.open_holes
    if all(hole.kind == "proof" for hole in holes) and (
        findings := await refute_holes(bench, holes, _HOLE_CHECK_SECONDS)
    ):
        others = (finding for finding in known.findings if finding not in findings)
        shop.record(events.Audited(target=known.id, findings=(*others, *findings)))


def _record_progress(shop: Shop, known: TargetState, fills: Mapping[str, str]) -> None:
    """Record those of `fills` that `known` lacks, so that an interrupted search keeps them.

    The proof that completes the target is left to `_conclude`, which follows at once.
    """
    new_fills = {hole: proof for hole, proof in fills.items() if known.basis.fills.get(hole) != proof}
    if new_fills and any(hole.id not in fills for hole in known.target.attempted):
        shop.record(events.Found(target=known.id, draft=Draft(fills=new_fills), is_increment=True))


def _recalled(shop: Shop, known: TargetState, earlier: Sequence[Event], circumstances: str) -> bool:
    """Nothing that the last search depended on has changed, so its outcome stands. Its proofs still face the gate."""
    searches = [event for event in earlier if isinstance(event, events.Searched)]
    if not searches or searches[0].circumstances != circumstances:
        return False
    last, proofs = searches[-1], shop.journal.memory.proofs
    is_superseded = any(hole.id in proofs and proofs[hole.id] != last.fills.get(hole.id) for hole in known.target.holes)
    if is_superseded or (last.stuck and last.allowed < shop.settings.search_seconds):
        return False
    for event in earlier:
        if not isinstance(event, events.Searched):
            shop.record(event)
    note = f"an earlier run searched it for {last.allowed:g} s, and nothing under it has changed since"
    changes = {"spent": 0, "circumstances": circumstances, "obstacle": last.obstacle or (note if last.stuck else None)}
    shop.record(last.model_copy(update=changes))
    return True


async def _at_a_glance(shop: Shop, known: TargetState, bench: Bench, fatal: set[tuple[str, str]]) -> Outcome:
    """A statement that the first tactics prove outright needs no search for a counterexample.

    The tactics that cost a worker are added to `fatal`.
    """
    seconds, depth = _GLANCE
    context = shop.context(known, bench, min(seconds, shop.settings.search_seconds / 4))
    context = dataclasses.replace(context, depth=depth, is_barred=lambda _: True, fatal=fatal)
    return await _run_prover(shop, known, bench, context, shop.journal.memory.proofs)


async def retry(shop: Shop, known: TargetState) -> None:
    """A proof has landed that is about the same definitions, so its method and its lemmas may serve here."""
    shop.record(events.Searching(target=known.id, is_retry=True))
    async with shop.bench(known) as bench:
        context = shop.context(known, bench, _RETRY_SHARE * shop.settings.search_seconds)
        outcome = await _prove(shop, known, bench, dataclasses.replace(context, is_retry=True))
        stuck = known.stuck if outcome.fills == bench.draft.fills else outcome.stuck
        _conclude(shop, known, outcome, stuck, known.advice_searched)
        await learn(shop, known, bench.holding(bench.draft.adding(outcome.fills)), outcome.searched_holes)


async def _prove(shop: Shop, known: TargetState, bench: Bench, context: Context) -> Outcome:
    """Search in `context` with the method library, and record how each method fared."""
    advisor = shop.advisor(known, bench)
    if advisor and context.is_retry:
        advisor.passed_over = set(known.uses)
    earlier = {} if context.is_retry else shop.journal.memory.proofs
    outcome = await _run_prover(shop, known, bench, dataclasses.replace(context, advisor=advisor), earlier)
    record_uses(shop, known, advisor)
    return outcome


async def _run_prover(
    shop: Shop, known: TargetState, bench: Bench, context: Context, earlier: Mapping[str, str]
) -> Outcome:
    """Try the `earlier` proofs and then search in `context`. Each new proof is recorded, and submitted for replay."""
    context = dataclasses.replace(context, on_progress=functools.partial(_record_progress, shop, known))
    outcome = await BuiltinProver(context, bench).prove(earlier)
    new_holes = outcome.fills.keys() - bench.draft.fills.keys()
    shop.submit(known, bench.holding(bench.draft.adding(outcome.fills)), new_holes)
    return outcome


def _conclude(
    shop: Shop, known: TargetState, outcome: Outcome, stuck: tuple[str, ...], advice: int, circumstances: str = ""
) -> None:
    record_usage(shop, known, outcome.checked)
    if known.tentative and not stuck:
        shop.record(events.Found(target=known.id, draft=known.tentative.adding(outcome.fills)))
    shop.record(
        events.Searched(
            target=known.id,
            fills={} if known.tentative else outcome.fills,
            stuck=stuck,
            allowed=shop.settings.search_seconds,
            spent=outcome.spent,
            obstacle=outcome.obstacle,
            advice=advice,
            circumstances=circumstances,
        )
    )


async def _reuse(shop: Shop, known: TargetState, bench: Bench) -> None:
    if bench.draft.fills.keys() <= bench.sheet.slots.keys() and not shop.owner_of(bench.draft.names, known):
        checked = await bench.check({})
        if checked.ok and not any(map(shop.is_barred, checked.rests_on)):
            shop.record(events.Found(target=known.id, draft=bench.draft))
            record_usage(shop, known, checked)
            shop.submit(known, bench, bench.draft.fills)
