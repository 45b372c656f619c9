"""The moves that take a question to Lean to find: with premises, with conjectures, and by methods."""

import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from askfirst.lean.faults import Stopped
from askfirst.lean.wire import Goal, Premise
from askfirst.protocol.methods import DEFINITIONS, LEMMAS, SLOT
from askfirst.provers.context import Context
from askfirst.provers.moves import Move, Unfolding, conjectured, has_induction_hypothesis, with_premises

PARTS = ("premises", "conjectures")
"""What the setting `without` can name, besides tactics."""

_PREMISES = 40
_CONJECTURES = 4
_EFFORT = 300
"""Heartbeats for one counterexample search: about a thirtieth of a second."""
_SECONDS = 3


@dataclass(frozen=True)
class Source:
    kind: str
    cost: float
    moves: Callable[[Context, Sequence[Goal], float], Awaitable[list[Move]]]
    """For the first of some goals, each of which came from the next. Their costs come on top of the source's."""


def sources_for(context: Context, goal: Goal, is_start: bool) -> list[Source]:
    """Mined methods are whole proofs, so they are for the goal that a search starts from."""
    guessing = Source("conjectures", 0.8 if has_induction_hypothesis(goal) else 1.7, _conjectures)
    sources = [] if goal.head == "∀" else [Source("premises", 0.9, _premises), guessing]
    if context.advisor and (is_start or context.advisor.book.methods):
        sources.append(Source("methods", 0.85, _mined if is_start else _written))
    return [source for source in sources if not context.is_forbidden(source.kind)]


async def is_false(context: Context, goal: Goal, left: float) -> bool:
    found = None
    if (goal.text, "refute") not in context.fatal:
        with contextlib.suppress(Stopped), context.blame_on_loss(goal, "refute"):
            found = (await context.worker.refute(goal, _EFFORT // 2, [], min(left, _SECONDS))).counterexample
    return found is not None and not found.rests_on


async def _selected(context: Context, goal: Goal, left: float) -> list[Premise]:
    cited = [*context.hints, *(context.advisor.cited if context.advisor else ())]
    found = (await context.ask(goal, "premises", min(left, _SECONDS), cited=cited, count=_PREMISES)).premises
    return [p for p in found if not any(map(context.is_barred, p.rests_on)) and not context.is_forbidden(p.name)]


async def _premises(context: Context, line: Sequence[Goal], left: float) -> list[Move]:
    return list(with_premises(line[0], Unfolding.of(line[0], context.own), await _selected(context, line[0], left)))


async def _conjectures(context: Context, line: Sequence[Goal], left: float) -> list[Move]:
    goal, fields = line[0], {"above": [goal.id for goal in line], "effort": _EFFORT, "count": _CONJECTURES}
    answer = await context.ask(goal, "conjectures", min(left, _SECONDS), **fields)
    return list(conjectured(goal, zip(answer.conjectures, answer.goals, strict=True)))


async def _written(context: Context, line: Sequence[Goal], left: float, mined: bool = False) -> list[Move]:
    assert context.advisor
    goal = line[0]
    with context.budget.excusing():
        ranked = await context.advisor.ranked(goal, mined)
    slots = {slot for _, method in ranked for step in method.plan for slot in SLOT.findall(step)}
    premises = await _selected(context, goal, left) if LEMMAS in slots else []
    unfolding = Unfolding.of(goal, context.own)
    lemmas = [premise.name for premise in premises if premise.grinds][:6]
    return context.advisor.moves(goal, ranked, {DEFINITIONS: unfolding.direct, LEMMAS: lemmas})


async def _mined(context: Context, line: Sequence[Goal], left: float) -> list[Move]:
    return await _written(context, line, left, mined=True)
