"""Shortening a proof that the search has found."""

import dataclasses

from askfirst.lean.names import may_mean
from askfirst.lean.wire import Goal, Stepped, Support
from askfirst.provers.context import Context
from askfirst.provers.moves import Move
from askfirst.provers.script import Step, script

_FEW = 2
_SECONDS, _PER_LEMMA = 4, 0.5
"""It takes at most about this long beyond the search's own time, and this much more for each lemma to weed out."""


async def polish(context: Context, goal: Goal, step: Step) -> Step:
    assumed = {support for part in step.steps() for support in part.result.rests_on}
    seconds = _SECONDS + _PER_LEMMA * max(len(part.move.lemmas) for part in step.steps())
    return await _Polisher(context, context.budget.spent + seconds, assumed).polish(goal, step)


@dataclasses.dataclass
class _Polisher:
    context: Context
    until: float
    assumed: set[Support]
    """What the proof rests on already."""

    async def polish(self, goal: Goal, step: Step) -> Step:
        """No needless step or lemma, one closer for all branches where one will do, and `simp only` midway."""
        rest = tuple([(inner, await self.polish(inner, proof)) for inner, proof in step.rest])
        move = step.move
        cited = tuple(name for name in move.lemmas if any(may_mean(name, c) for c in step.result.cites))
        if not rest and len(move.lemmas) > len(cited) + _FEW:
            unfolded = tuple(d.name for d in goal.definitions if d.name in move.lemmas and d.name not in cited)
            fewer = dataclasses.replace(move, lemmas=unfolded + cited)
            move = fewer if await self._leaves(goal, fewer, ()) else move
        if move.conjecture:
            return Step(move, rest)
        closers = [proof.move for _, proof in rest if not proof.rest and "\n" not in proof.move.text]
        if rest and len(closers) == len(rest):
            distinct = sorted(set(closers), key=lambda closer: (closer.cost, closer.text))
            joint = [
                dataclasses.replace(c, tactic=f"{move.text} <;> {c.tactic}")
                for c in distinct
                if rest[1:] and "<;>" not in c.tactic
            ]
            for shorter in [*distinct, *(joint if "\n" not in move.text else ())]:
                if await self._leaves(goal, shorter, ()):
                    return Step(dataclasses.replace(await self._trimmed(goal, shorter, ()), method=move.method))
        if len(rest) == 1 and not rest[0][0].names and rest[0][1].rest:
            remainder = script(rest[0][0], rest[0][1], tidy=False).removeprefix("by\n  ").replace("\n  ", "\n")
            if await self._leaves(goal, Move(remainder, 0, seconds=2), ()):
                return rest[0][1]
        left = tuple(inner.text for inner, _ in rest)
        move = await self._trimmed(goal, move, left)
        if rest and move.tactic in ("simp", "simp_all"):
            spelt = await self._leaves(goal, dataclasses.replace(move, tactic=f"{move.tactic}?", suggests=True), left)
            move = spelt[0] if spelt and len(spelt[0].text) < 200 else move
        return Step(move, rest)

    async def _trimmed(self, goal: Goal, move: Move, left: tuple[str, ...]) -> Move:
        """Drops lemmas from the end, in halves while that works."""
        kept, size = list(move.lemmas), len(move.lemmas)
        while size:
            for stop in range(len(kept), 0, -size):
                fewer = kept[: max(0, stop - size)] + kept[stop:]
                if await self._leaves(goal, dataclasses.replace(move, lemmas=tuple(fewer)), left):
                    kept = fewer
            size = min(size // 2, len(kept))
        return dataclasses.replace(move, lemmas=tuple(kept))

    async def _leaves(self, goal: Goal, move: Move, left: tuple[str, ...]) -> tuple[Move, Stepped] | None:
        if self.context.budget.spent >= self.until:
            return None
        worked = await self.context.attempt(goal, dataclasses.replace(move, onward=0, plan=()), move.seconds)
        if not worked or tuple(inner.text for inner in worked[1].goals) != left:
            return None
        return None if any(map(self.context.is_open, set(worked[1].rests_on) - self.assumed)) else worked
