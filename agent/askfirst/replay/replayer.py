"""Replaying each distinct submitted proof, behind the rest of a run's work."""

import textwrap
from collections.abc import Sequence
from typing import Self

from askfirst.errors import AskfirstError
from askfirst.lean.drafting import declaration
from askfirst.lean.faults import Interrupted, despite_crashes, persistently
from askfirst.lean.lake import Lake
from askfirst.lean.splice import excerpt, laid_out
from askfirst.provers.bench import Bench
from askfirst.replay import dojo
from askfirst.replay.dojo import CannotServe, Dojo, Walk
from askfirst.trace import events
from askfirst.trace.events import Step
from askfirst.work.shop import Shop, Submission


class Replayer:
    def __init__(self, shop: Shop, lake: Lake) -> None:
        self._shop = shop
        self._dojo = Dojo(lake, shop.say) if shop.settings.replay == "dojo" and dojo.is_installed() else None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._dojo:
            await self._dojo.close()

    async def follow(self) -> None:
        """One at a time, until None is submitted."""
        shop = self._shop
        async with self:
            while one := await shop.submitted.get():
                if (one.hole.id, one.draft.fills[one.hole.id]) not in shop.run.everyone[one.target].replays:
                    await self.replay(one)

    @persistently
    async def replay(self, one: Submission) -> events.Replayed:
        shop, proof = self._shop, one.draft.fills[one.hole.id]
        tactics: Sequence[str] = ()
        checked = None
        try:
            async with shop.pool.lease(shop.sheets[one.subject.file].source) as worker:
                bench = Bench(worker, one.sheet, one.subject, shop.settings.candidate_seconds, one.draft)
                tactics, checked = await _tactics(bench, proof), await bench.check({}, assuming=True)
                walk = await _on_worker(bench, one, tactics)
        except (Interrupted, AskfirstError) as cause:
            walk = Walk((), (), str(cause))
        works, why_not = bool(checked and checked.ok), None
        if self._dojo and tactics:
            try:
                walk = await self._dojo.walk(
                    *_text(one), one.sheet.source.module, tactics, works, shop.settings.candidate_seconds
                )
            except CannotServe as cause:
                why_not = f"LeanDojo cannot serve: {cause}"
        is_dojos = self._dojo is not None and bool(tactics) and not why_not
        replayed = events.Replayed(
            target=one.target,
            hole=one.hole.id,
            proof=proof,
            engine="lean-dojo" if is_dojos else "worker",
            ok=walk.failure is None,
            checked=works,
            start=walk.start,
            steps=walk.steps,
            reason="; ".join(filter(None, [walk.failure, why_not])) or None,
            uses=checked.rests_on if checked else (),
        )
        shop.record(replayed)
        return replayed


async def _tactics(bench: Bench, proof: str) -> list[str]:
    """The steps of its outermost block. A term is one step."""
    text = f"example := {laid_out(proof)}"
    sequences = (await bench.outline(text)).sequences if text.startswith("example := by\n") else ()
    if not sequences:
        return ["exact " + laid_out(proof).replace("\n", "\n      ")]
    return [textwrap.dedent(" " * span[0].column + excerpt(text, span)) for span in min(filter(None, sequences))]


@despite_crashes
async def _on_worker(bench: Bench, one: Submission, tactics: Sequence[str]) -> Walk:
    if one.hole.kind == "data":  # The proofs about a witness would fail on the sorry that stands in for it.
        bench = bench.holding(one.draft.model_copy(update={"fills": {}}))
    goal = (await bench.goals(one.hole))[0]
    ran = await bench.worker.query(goal, "replay", bench.seconds, tactics=tactics)
    steps = [Step(tactic=tactic, goals=goals) for tactic, goals in zip(tactics, ran.states[1:], strict=False)]
    steps += [Step(tactic=tactics[len(steps)], goals=(), error=ran.error)] if ran.error and ran.states else []
    failure = ran.error or ("goals are left" if ran.states[-1] else None)
    return Walk(ran.states[0] if ran.states else (), tuple(steps), failure)


def _text(one: Submission) -> tuple[str, str]:
    """All of the file above the declaration, and the declaration with LeanDojo's entry in the hole."""
    entered = one.draft.adding({one.hole.id: dojo.ENTRY})
    return f"{one.sheet.text_above(one.subject)}\n{one.draft.lemmas}\n", declaration(one.sheet, one.subject, entered)
