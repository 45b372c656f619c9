"""Closing a target's holes without a model: earlier proofs first, then the search."""

import contextlib
import dataclasses
import math
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from askfirst.lean.faults import Stopped, WorkerLost
from askfirst.lean.wire import Checked, Goal
from askfirst.protocol.targets import Hole
from askfirst.provers.bench import Bench
from askfirst.provers.context import Context
from askfirst.provers.moves import LIBRARY_CLOSERS
from askfirst.provers.polish import polish
from askfirst.provers.script import Step, script
from askfirst.provers.search import Search
from askfirst.provers.sources import is_false
from askfirst.provers.witnesses import WitnessGroup, group_holes

_MAX_MISFITS = 3
_MIN_CHECK_SECONDS = 3.0
_RESTART_SECONDS = 0.5
"""What the first restart of a worker is charged. Later ones are charged the time that they take."""

Fills = dict[str, str]


@dataclass(frozen=True)
class Outcome:
    fills: Fills
    stuck: tuple[str, ...]
    spent: float
    obstacle: str | None
    """Why a proof of a hole's goal did not work in its declaration."""
    checked: Checked | None = None
    """Lean's last word on a proof that works."""
    searched_holes: tuple[str, ...] = ()
    """The ids of the holes whose proofs the search found, as opposed to those that were given or reused."""


class BuiltinProver:
    def __init__(self, context: Context, bench: Bench) -> None:
        self._context = context
        self._worker = context.worker
        self._budget = context.budget
        self._bench = bench
        self._target = bench.target
        self._obstacles: dict[str, str] = {}
        self._checked: Checked | None = None
        self._restart_count = 0
        self._probe_seconds: float | None = None
        """The longest time that elaborating the declaration has taken."""

    async def prove(self, earlier: Mapping[str, str]) -> Outcome:
        """Add to the proofs that the bench has already."""
        holes = self._target.attempted
        fills = reused = await self.reuse(earlier)
        self._context.on_progress(fills)
        self._budget.refund(self._budget.spent)
        if self._budget.left > 0:
            if any(hole.kind == "data" and hole.id not in fills for hole in holes):
                fills = await self._fill_with_witnesses(fills)
            fills = await self._fill(fills, holes, self._budget.left)
        stuck = [hole for hole in holes if hole.id not in fills]
        obstacle = next((self._obstacles[hole.id] for hole in stuck if hole.id in self._obstacles), None)
        goals, searched = tuple(hole.goal for hole in stuck), tuple(id for id in fills if id not in reused)
        return Outcome(fills, goals, self._budget.spent, obstacle, self._checked, searched)

    async def reuse(self, earlier: Mapping[str, str]) -> Fills:
        """Those of the earlier proofs that still work."""
        fills = dict(self._bench.draft.fills)
        known = {hole.id: earlier[hole.id] for hole in self._bench.open_holes if hole.id in earlier}
        if known and await self._still_works(fills | known):
            return fills | known
        for hole, proof in known.items() if len(known) > 1 else ():
            if await self._still_works(fills | {hole: proof}):
                fills[hole] = proof
        return fills

    async def _still_works(self, fills: Fills) -> bool:
        checked = await self._bench.check(fills)
        works = checked.ok and not any(map(self._context.is_barred, checked.rests_on))
        self._checked = checked if works else self._checked
        return works

    def _limit_bench(self) -> Bench:
        """Return the bench with a timeout in proportion to the budget, as the kernel can be slower than any tactic."""
        if self._probe_seconds is None:
            return self._bench
        seconds = max(_MIN_CHECK_SECONDS, self._budget.allowed) + 2 * self._probe_seconds
        return dataclasses.replace(self._bench, seconds=min(self._bench.seconds, seconds))

    async def _goals(self, fills: Fills, hole: Hole) -> list[Goal]:
        """The goals of one hole, once the others hold `fills`. Elaborating the text around it is not searching."""
        spent_before = self._worker.spent
        with self._budget.excusing():
            checked = await self._bench.probe(hole, fills)
        self._probe_seconds = max(self._probe_seconds or 0, self._worker.spent - spent_before)
        if not checked.probes:
            self._note_obstacle(hole, checked)
        return checked.probed

    def _note_obstacle(self, hole: Hole, checked: Checked) -> None:
        for message in checked.messages:
            if message.severity == "error":
                self._obstacles.setdefault(hole.id, f"its hole cannot be filled as it stands: {message.text}")

    async def _fill(self, given: Fills, holes: Sequence[Hole], seconds: float, is_tentative: bool = False) -> Fills:
        """Return `given` with the proofs that a search of `seconds` finds for the proof holes among `holes`.

        Each hole gets an equal share of the time, and then what the others left over. Each proof is reported as
        progress, unless `is_tentative` says that `given` has witnesses that may still be withdrawn.
        """
        fills, until = dict(given), self._budget.spent + seconds
        for is_retry in (False, True):
            waiting = [hole for hole in holes if hole.kind == "proof" and hole.id not in fills]
            for index, hole in enumerate(waiting):
                share = (until - self._budget.spent) / (len(waiting) - index)
                if share > 0 and (proof := await self._close(fills, hole, share)):
                    fills[hole.id] = proof
                    if not is_tentative:
                        self._context.on_progress(fills)
            if len(waiting) == 1 and not is_retry:
                break
        return fills

    async def _fill_with_witnesses(self, given: Fills) -> Fills:
        """Return `given` with the proofs that need no witness, and with each group of holes that closes as a whole."""
        holes = [hole for hole in self._target.attempted if hole.id not in given]
        await self._goals(given, holes[0])  # It measures the declaration, for `_limit_bench`.
        groups = group_holes(holes, *await self._limit_bench().probe_all(holes, given))
        grouped = {hole.id for group in groups for hole in (*group.data_holes, *group.proof_holes)}
        independent = [hole for hole in holes if hole.id not in grouped]
        fills = await self._fill(given, independent, self._budget.left * len(independent) / len(holes))
        for index, group in enumerate(groups):
            fills = await self._fill_group(fills, group, self._budget.left / (len(groups) - index))
            self._context.on_progress(fills)
        return fills

    async def _fill_group(self, given: Fills, group: WitnessGroup, seconds: float) -> Fills:
        """Return `given` with every hole of `group` filled, or else as it is: a wrong witness would spoil the rest."""
        until = self._budget.spent + seconds
        data_goals = [goal for hole in group.data_holes for goal in (await self._goals(given, hole))[:1]]
        for choice in group.list_choices(data_goals):
            if (left := until - self._budget.spent) <= 0:
                break
            chosen, checked = given | choice, await self._limit_bench().check(given | choice)
            if checked.ok and not await self._has_false_goal(chosen, group.proof_holes, left):
                fills = await self._fill(chosen, group.proof_holes, min(left, seconds / 8), is_tentative=True)
                if all(hole.id in fills for hole in group.proof_holes):
                    return fills
        return given

    async def _has_false_goal(self, fills: Fills, holes: Sequence[Hole], seconds: float) -> bool:
        """Return whether a counterexample search of at most `seconds` refutes a goal of `holes`, given `fills`."""
        try:
            for hole in holes:
                for goal in await self._goals(fills, hole):
                    if await is_false(self._context, goal, seconds):
                        return True
        except WorkerLost:
            await self._restart_worker()
        return False

    async def _close(self, fills: Fills, hole: Hole, seconds: float) -> str | None:
        until, misfits = self._budget.spent + seconds, 0
        while (left := until - self._budget.spent) > 0 and misfits < _MAX_MISFITS:
            try:
                if not (found := await self._search(await self._goals(fills, hole), left)):
                    return None
                if proof := await self._fitted(fills, hole, found):
                    self._credit(step for _, step in found)
                    return proof
                self._rule_out(*found[0])
                misfits += 1
            except WorkerLost:  # The request that took the worker down is remembered, and the search starts over.
                await self._restart_worker()
        return None

    async def _restart_worker(self) -> None:
        """Charge the budget for reading the file again, which no request's timeout covers."""
        self._restart_count += 1
        started = time.monotonic()
        if self._restart_count > 1 and self._budget.left > 0:
            with self._budget.excusing():
                await self._worker.open(self._bench.sheet.source)
        self._budget.refund(-max(_RESTART_SECONDS, time.monotonic() - started))

    async def _search(self, goals: Sequence[Goal], seconds: float) -> list[tuple[Goal, Step]]:
        """A proof of each goal, or none at all."""
        until, found = self._budget.spent + seconds, []
        for goal in goals:
            with contextlib.suppress(Stopped):
                self._context.library = await self._worker.knows(goal, list(LIBRARY_CLOSERS))
            if not (step := await Search(self._context, goal).run(until - self._budget.spent)):
                return []
            found.append((goal, step))
        return found

    async def _fitted(self, fills: Fills, hole: Hole, found: list[tuple[Goal, Step]]) -> str | None:
        """The best script that works in the declaration. A hole that closes several goals needs one for them all."""
        plain = [script(goal, step, tidy=False) for goal, step in found]
        with contextlib.suppress(WorkerLost):
            found = [(goal, await polish(self._context, goal, step)) for goal, step in found]
        tidy, exact = ([script(goal, step, is_tidy) for goal, step in found] for is_tidy in (True, False))
        scripts = list(dict.fromkeys(one for kind in (tidy, exact, plain) for one in (*kind, *_either(kind))))
        slot = self._bench.sheet.slots[hole.id]
        terms = [] if slot.is_tactic else _as_terms(scripts[:1])
        # `stop` closes all its goals at once, where `<;> sorry` meets them one at a time.
        at_once = [s.replace("\n", "\n  ").replace("by", "by\n  all_goals", 1) for s in scripts if slot.goals[1:]]
        for proof in [*terms, *scripts, *at_once]:
            if (checked := await self._limit_bench().check(fills | {hole.id: proof})).ok:
                self._checked = checked
                return proof
            self._note_obstacle(hole, checked)
            if checked.errors[0].kind == "askfirst.timeout":  # The other scripts have the same steps.
                break
        return None

    def _credit(self, proofs: Iterable[Step]) -> None:
        for move in (step.move for proof in proofs for step in proof.steps()):
            if move.method and self._context.advisor:
                self._context.advisor.won(move.method)

    def _rule_out(self, goal: Goal, step: Step) -> None:
        """A proof of the goal fails in its declaration, so the next has to begin otherwise."""
        if step.move.tactic == "intros" and step.rest:
            goal, step = step.rest[0]
        self._context.failed[goal.text, "\n".join(step.move.plan) or step.move.text] = math.inf


def _as_terms(scripts: Sequence[str]) -> list[str]:
    """Where a term is wanted, `by exact t` is `t`."""
    return [match[1] for script in scripts if (match := re.fullmatch(r"by\s+exact (.*)", script))]


def _either(scripts: Sequence[str]) -> list[str]:
    """One script that tries each of these in turn."""
    if len(set(scripts)) < 2:
        return []
    bodies = [script.removeprefix("by\n  ").replace("\n", "\n  ") for script in dict.fromkeys(scripts)]
    return ["by\n  solve" + "".join(f"\n  | {body}" for body in bodies)]
