"""The built-in search: the best move for its time first, over a graph in which equal goals are solved once."""

import dataclasses
import heapq
import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field

from askfirst.lean.wire import Goal, Stepped
from askfirst.provers.context import Context
from askfirst.provers.moves import Move, moves_for
from askfirst.provers.script import Step
from askfirst.provers.sources import Source, is_false, sources_for

_MAX_GOALS = 12
"""A move that leaves more goals than this is not followed."""
_ASSUMING = 3.0
"""The extra cost of a step that rests on an open sorry: a proof without one is worth looking for."""
_QUICK = 0.02
_PER_DOUBLING = 0.35
"""The extra cost of a kind of move, for each doubling of its mean time in this search beyond `_QUICK` seconds."""
_USUAL = {"grind+": 0.2, "exact?": 0.15, "grind?": 1.0, "premises": 0.05, "conjectures": 0.08}
"""The seconds that these kinds are taken to need until they have been timed."""
_FIRST_LINE = 0.65
"""Moves that cost no more than this are tried on every goal."""
_SUPERSEDED = 1.3
"""The extra cost of the others, on a goal whose normal form is being searched too, or that differs by a conjecture."""
_LONGER = 4, 1.5
"""A move that ran out of time comes back with this much more of it, at this extra cost."""
_EARNED = 2.0
"""The cost that is forgiven the first conjecture that is all that a branch lacks."""


@dataclass(eq=False)
class _Node:
    goal: Goal
    line: tuple[Goal, ...]
    """It, and the goals by which it was first reached."""
    depth: float = math.inf
    """The cost of the cheapest way to it."""
    surcharge: float = 0
    is_doubtful: bool = False
    """It may be false, and is tested if the first line of moves fails."""
    is_false: bool = False
    proof: Step | None = None
    best_guess: _Branch | None = None
    jobs: list[_Job] = field(default_factory=list)
    branches: list[_Branch] = field(default_factory=list)
    awaited_by: list[_Branch] = field(default_factory=list)


@dataclass(eq=False)
class _Branch:
    """A move that worked. Its goals are taken up one at a time, so a hopeless one spares the rest."""

    parent: _Node
    move: Move
    result: Stepped
    cost: float


@dataclass(eq=False)
class _Job:
    node: _Node
    task: Move | Source | _Branch
    cost: float
    """On top of its goal's depth."""
    is_done: bool = False


class Search:
    def __init__(self, context: Context, goal: Goal) -> None:
        self._context = context
        self._nodes: dict[str, _Node] = {}
        self._queue: list[tuple[float, int, _Job]] = []
        self._order = itertools.count()
        self._times: defaultdict[str, tuple[float, int]] = defaultdict(lambda: (_QUICK, 1))
        self._times |= {kind: (seconds, 1) for kind, seconds in _USUAL.items()}
        self._root = self._new_node((goal,), is_start=True)
        self._reach(self._root, 0)

    async def run(self, seconds: float) -> Step | None:
        budget = self._context.budget
        until = min(budget.spent + seconds, budget.allowed)
        while self._queue and not self._root.proof:
            priority, _, job = heapq.heappop(self._queue)
            if job.is_done or job.node.proof or job.node.is_false:
                continue
            if isinstance(job.task, _Branch):
                job.is_done = True
                self._follow(job.task)
            elif self._priority(job) > priority + 0.2:
                self._push(job)
            elif (before := budget.spent) < until and self._is_wanted(job.node, set()):
                await self._do(job, job.task, until - before)
                total, count = self._times[job.task.kind]
                self._times[job.task.kind] = total + max(0, budget.spent - before), count + 1
        return self._root.proof

    async def _do(self, job: _Job, task: Move | Source, left: float) -> None:
        node = job.node
        if node.is_doubtful and job.cost > _FIRST_LINE:
            node.is_doubtful, node.is_false = False, await is_false(self._context, node.goal, left)
            self._push(job)
            return
        job.is_done = True
        if isinstance(task, Source):
            for move in await task.moves(self._context, node.line, left):
                self._add(_Job(node, move, job.cost + move.cost))
        elif worked := await self._context.attempt(node.goal, task, min(task.seconds, left)):
            self._branch(job, *worked)
        elif task.seconds < left and self._context.ran_out(node.goal, task):
            self._add(_Job(node, dataclasses.replace(task, seconds=task.seconds * _LONGER[0]), job.cost + _LONGER[1]))

    def _branch(self, job: _Job, move: Move, result: Stepped) -> None:
        node, context = job.node, self._context
        if move.conjecture:  # It is proved last, and without the hypotheses around it.
            result = result.model_copy(update={"goals": (*result.goals[:1], move.conjecture[1])})
        if len(result.goals) > _MAX_GOALS or any(goal.entangled or not goal.is_proof for goal in result.goals):
            return
        if move.normalises and node is not self._root:
            node.surcharge = _SUPERSEDED
        branch = _Branch(node, move, result, job.cost + (move.onward or 0))
        if any(map(context.is_open, result.rests_on)) and not any(hint in move.text for hint in context.hints):
            branch.cost += _ASSUMING
            self._add(_Job(node, branch, branch.cost))
        else:
            self._follow(branch)

    def _follow(self, branch: _Branch) -> None:
        branch.parent.branches.append(branch)
        self._advance(branch)

    def _advance(self, branch: _Branch) -> None:
        """Take up the branch's first unproved goal, or prove its parent if there is none."""
        parent, move, rest = branch.parent, branch.move, []
        if parent.proof:
            return
        for index, goal in enumerate(branch.result.goals):
            if not (node := self._nodes.get(goal.text)):
                node = self._new_node((goal, *parent.line), is_start=parent is self._root and move.tactic == "intros")
                node.is_doubtful, node.surcharge = move.risky, _SUPERSEDED if move.conjecture and not index else 0
            if not node.proof:
                if branch not in node.awaited_by:
                    node.awaited_by.append(branch)
                if move.conjecture and index:
                    parent.best_guess = parent.best_guess or branch
                earned = _EARNED if branch is parent.best_guess else 0
                self._reach(node, max(parent.depth + branch.cost - earned, 0.75 * parent.depth))
                return
            rest.append((node.goal.model_copy(update={"names": goal.names, "tag": goal.tag}), node.proof))
        parent.proof = Step(move, tuple(rest), branch.result)
        for waiting in parent.awaited_by:
            self._advance(waiting)

    def _new_node(self, line: tuple[Goal, ...], is_start: bool) -> _Node:
        context, goal = self._context, line[0]
        node = self._nodes[goal.text] = _Node(goal, line)
        tasks: list[Move | Source] = [*moves_for(goal, context.own, context.library, context.hints)]
        for task in tasks + sources_for(context, goal, is_start):
            if not (is_start and context.is_retry) or task.kind in ("methods", "intros"):
                node.jobs.append(_Job(node, task, task.cost))
        return node

    def _reach(self, node: _Node, depth: float) -> None:
        """A cheaper way to a goal brings forward all that is left to do below it."""
        if depth < node.depth - 0.1:
            node.depth, node.jobs = depth, [job for job in node.jobs if not job.is_done]
            for job in node.jobs:
                self._push(job)
            for branch in node.branches:
                self._advance(branch)

    def _priority(self, job: _Job) -> float:
        node, task = job.node, job.task
        if isinstance(task, _Branch):
            return node.depth + job.cost
        total, count = self._times[task.kind]
        slowness = _PER_DOUBLING * math.log2(max(1, total / count / _QUICK))
        return node.depth + job.cost + slowness + node.surcharge * (job.cost > _FIRST_LINE)

    def _add(self, job: _Job) -> None:
        job.node.jobs.append(job)
        self._push(job)

    def _push(self, job: _Job) -> None:
        if job.node.depth + job.cost <= self._context.depth or isinstance(job.task, _Branch):
            heapq.heappush(self._queue, (self._priority(job), next(self._order), job))

    def _is_wanted(self, node: _Node, seen: set[_Node]) -> bool:
        if node.proof or node.is_false or node in seen:
            return False
        seen.add(node)
        return node is self._root or any(self._is_wanted(branch.parent, seen) for branch in node.awaited_by)
