"""The checks of one statement. Lean poses each question, and this decides how hard to try it and what it shows."""

import math
import re
from collections.abc import AsyncIterator, Callable, Collection
from dataclasses import dataclass, field

from askfirst.gate.rules import describe
from askfirst.lean.faults import Interrupted, Stopped, despite_crashes
from askfirst.lean.toolchain import Say
from askfirst.lean.wire import Counterexample, Goal, Hunt, Question, Statement, Support
from askfirst.lean.worker import Source, Worker
from askfirst.protocol.findings import Check, Finding
from askfirst.provers.context import Budget, Context
from askfirst.provers.moves import LIBRARY_CLOSERS
from askfirst.provers.script import script
from askfirst.provers.search import Search
from askfirst.provers.sources import PARTS

GLANCE = 1_000
THOROUGH = 6_000
"""Heartbeats for a counterexample search: about a tenth and a half of a second."""

MIN_EVALUATION_SECONDS = 2.0
_MAX_EVALUATION_SECONDS = 10.0
"""Bounds on the timeout for evaluation, which counts no heartbeats. The longest search within its effort takes 2 s."""
_QUICK = (0.25, 1.3)
_PATIENT = (3.0, 6.0)
"""CPU seconds and depth for a proof. A quick one has `intro` and a closer, and no case split or induction."""


def get_evaluation_timeout(effort: int, search_seconds: float) -> float:
    """Return the timeout for a counterexample search of `effort` heartbeats, in proportion to `search_seconds`."""
    ceiling = _MAX_EVALUATION_SECONDS * effort / THOROUGH
    return max(MIN_EVALUATION_SECONDS, min(ceiling, max(ceiling / 2, search_seconds)))


@dataclass
class Auditor:
    worker: Worker
    source: Source
    own: Collection[str]
    say: Say
    predicates: dict[tuple[str, str], str | None] = field(default_factory=dict)
    """The proof, if one was found, that a predicate always or never holds. Many statements ask the same."""
    is_barred: Callable[[Support], bool] = lambda _: False
    """Whether a proof of a suspicion must not depend on the given sorry or axiom."""
    search_seconds: float = math.inf
    """The CPU time that a proof search for one statement gets. The timeout for evaluation is in proportion to it."""

    async def check(
        self, statement: Statement, effort: int, thorough: bool, is_true: bool = False, strict: bool = False
    ) -> list[Finding]:
        """Unless `thorough`, only whether it is false and whether its hypotheses contradict each other.

        A check that is cut short gives what it has found, or with `strict` raises `Interrupted`.
        """
        findings: list[Finding] = []

        @despite_crashes
        async def inquire() -> None:
            findings.clear()
            questions = await self.worker.questions(self.source, statement, thorough)
            async for finding in _Inquiry(self, statement, effort).findings(questions, thorough, is_true):
                findings.append(finding)

        try:
            await inquire()
        except Interrupted as cause:
            if strict:
                raise
            self.say(f"{statement.decl or 'An example'} in {self.source.module.file} was not fully checked: {cause}.")
        return findings


@dataclass
class _Inquiry:
    auditor: Auditor
    statement: Statement
    effort: int

    async def findings(self, questions: list[Question], thorough: bool, is_true: bool) -> AsyncIterator[Finding]:
        goals: dict[str, Goal] = {question.kind: question.goal for question in questions if question.goal}
        if "whole" not in goals:
            return
        if not is_true and (counterexample := await self._counterexample(goals["whole"])):
            yield await self._falsity(counterexample, goals)
        elif proof := await self._proof(goals.get("contradiction")):
            yield self._suspicion("vacuous", f"Its hypotheses contradict each other, {proof}.")
        elif thorough and (proof := await self._proof(goals.get("bare"))):
            yield self._suspicion("vacuous", f"Its conclusion holds without its hypotheses, {proof}.")
        for question in questions:
            if question.kind in ("always", "never"):
                known, key = self.auditor.predicates, (question.kind, question.subject)
                if key not in known:
                    known[key] = await self._proof(question.goal)
                if known[key]:
                    extent = "everything" if question.kind == "always" else "nothing"
                    yield self._suspicion("vacuous", f"`{question.subject}` holds of {extent}, {known[key]}.")
            elif question.kind == "guard" and (evidence := await self._junk(question)):
                yield self._suspicion("junk value", evidence)
            elif question.kind == "measurability":
                built = f"`{question.subject}` is of something built {question.need}"
                yield self._suspicion("measurability", f"{built}, and nothing says that it is measurable.")

    def _suspicion(self, check: Check, evidence: str) -> Finding:
        file, statement = self.auditor.source.module.file, self.statement
        return Finding(
            file=file,
            line=statement.position.line,
            decl=statement.decl,
            check=check,
            verdict="suspicious",
            evidence=evidence,
        )

    async def _falsity(self, found: Counterexample, goals: dict[str, Goal]) -> Finding:
        evidence = f"It is false{format_values(found)}."
        if "forward" in goals:
            evidence += (
                " " + await self._direction("→", goals["forward"]) + " " + await self._direction("←", goals["backward"])
            )
        finding = self._suspicion("boundary" if found.boundary else "false", evidence)
        if found.rests_on:
            caveat = f" The refutation rests on {', '.join(map(describe, found.rests_on))}."
            return finding.model_copy(update={"evidence": evidence + caveat, "values": dict(found.values)})
        return finding.model_copy(
            update={"verdict": "refuted", "values": dict(found.values), "negation": found.negation}
        )

    async def _direction(self, arrow: str, goal: Goal) -> str:
        if found := (await self._hunt(goal, self.effort)).counterexample:
            return f"The {arrow} direction fails{format_values(found)}."
        proof = await self._prove(goal, *_PATIENT)
        return (
            f"The {arrow} direction holds, {proof}."
            if proof
            else f"The {arrow} direction was neither refuted nor proved."
        )

    async def _junk(self, question: Question) -> str | None:
        evidence = f"`{question.subject}` means something only given `{question.need}`"
        if question.goal is None:
            return f"`{question.subject}` needs {question.need}, and the statement has no such hypothesis."
        hunt = await self._hunt(question.goal, self.effort // 4)
        if hunt.counterexample:
            return f"{evidence}, and nothing ensures that: it fails{format_values(hunt.counterexample)}."
        is_ensured = hunt.evaluated or await self._prove(question.goal, *_QUICK)
        return None if is_ensured else f"{evidence}, of which no quick proof was found."

    async def _counterexample(self, goal: Goal) -> Counterexample | None:
        """Plausible can make values of types that ours cannot. They are then checked in the same way."""
        hunt, worker = await self._hunt(goal, self.effort), self.auditor.worker
        if hunt.counterexample or self.effort < THOROUGH or not await worker.knows(goal, ["plausible"]):
            return hunt.counterexample
        try:
            report = (
                await worker.step(goal, "plausible (config := { randomSeed := some 1 })", self._get_timeout())
            ).error or ""
        except Stopped:
            return None
        values = re.findall(r"^(\S+) := (.*)$", report, re.MULTILINE)
        return (await self._hunt(goal, self.effort, values)).counterexample if values else None

    async def _hunt(self, goal: Goal, effort: int, given: Collection[tuple[str, str]] = ()) -> Hunt:
        return await self.auditor.worker.refute(goal, effort, list(given), self._get_timeout())

    def _get_timeout(self) -> float:
        return get_evaluation_timeout(self.effort, self.auditor.search_seconds)

    async def _proof(self, goal: Goal | None) -> str | None:
        """A quick proof. Most of what is asked is false, which evaluation shows sooner than tactics fail."""
        if goal is None or (await self._hunt(goal, self.effort // 4)).counterexample:
            return None
        return await self._prove(goal, *_QUICK)

    async def _prove(self, goal: Goal, seconds: float, depth: float) -> str | None:
        worker, itself = self.auditor.worker, (self.auditor.source.module.name, self.statement.decl)

        def is_itself(support: Support) -> bool:
            return (support.module, support.decl) == itself or self.auditor.is_barred(support)

        library = await worker.knows(goal, list(LIBRARY_CLOSERS))
        context = Context(worker, Budget(worker, seconds), self.auditor.own, lambda _: False, is_itself, library)
        context.is_forbidden, context.depth = PARTS.__contains__, depth
        if not (step := await Search(context, goal).run(seconds)):
            return None
        return "by `" + "; ".join(line.strip() for line in script(goal, step).split("\n")[1:]) + "`"


def format_values(found: Counterexample) -> str:
    """Return the values of `found` as ` for n := 0`, or an empty string if it has none."""
    return " for " + ", ".join(f"{name} := {value}" for name, value in found.values) if found.values else ""
