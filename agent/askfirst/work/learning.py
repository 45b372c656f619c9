"""What is kept from a search and from a new proof: each method's fate, a new method, and what the proof uses."""

import contextlib
import textwrap
from collections.abc import Collection

from askfirst.lean.faults import Interrupted, despite_crashes
from askfirst.lean.splice import excerpt, laid_out
from askfirst.lean.wire import Checked, Goal
from askfirst.protocol.targets import Hole
from askfirst.provers import plans
from askfirst.provers.advisor import Advisor
from askfirst.provers.bench import Bench
from askfirst.trace import events
from askfirst.trace.target import TargetState
from askfirst.work.shop import Shop


def _own_definitions(shop: Shop, goal: Goal) -> tuple[str, ...]:
    """A new proof wakes the open targets that share one of these with it."""
    return tuple(definition.name for definition in goal.definitions if definition.module in shop.library.own)


def record_uses(shop: Shop, known: TargetState, advisor: Advisor | None) -> None:
    if advisor and (goal := advisor.goal):
        shop.record(
            events.Consulted(
                target=known.id,
                goal=goal.text,
                profile=plans.profile_of(goal),
                definitions=_own_definitions(shop, goal),
                uses=tuple(advisor.uses.values()),
            )
        )


def record_usage(shop: Shop, known: TargetState, checked: Checked | None) -> None:
    for usage in checked.usages if checked and not known.parent else ():
        if usage.name == known.target.decl:
            shop.record(events.Discovered(target=known.id, usage=usage))


async def learn(shop: Shop, known: TargetState, bench: Bench, holes: Collection[str]) -> None:
    """Mine the bench's proofs of these holes. A draft's lemmas become the first steps of the method."""
    fills = bench.draft.fills
    for hole in bench.target.holes if shop.settings.methods else ():
        if hole.id in holes and hole.kind == "proof" and fills[hole.id].removeprefix("by").split()[1:]:
            with contextlib.suppress(Interrupted):
                await _mine(shop, known, bench, hole)


@despite_crashes
async def _mine(shop: Shop, known: TargetState, bench: Bench, hole: Hole) -> None:
    goal, proof = (await bench.goals(hole))[0], laid_out(bench.draft.fills[hole.id])
    for shape in (await shop.library.ask(bench.worker, goal, "shape", name=known.target.label, proof=proof)).shapes:
        method = plans.mined(shape, await _as_steps(bench))
        shop.record(events.Mined(target=known.id, method=method, definitions=_own_definitions(shop, goal)))


async def _as_steps(bench: Bench) -> list[str]:
    text = bench.draft.lemmas
    theorems = (await bench.outline(text)).theorems if text else ()
    stated = (excerpt(text, (t.signature[0], t.value[1])) for t in theorems if t.value)
    return ["have " + textwrap.indent(lemma, "  ").lstrip() for lemma in stated]
