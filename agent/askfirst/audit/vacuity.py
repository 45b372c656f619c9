"""Deciding whether a proved statement is vacuous: by a short search, and by trying its own proof on `False`."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from askfirst.audit.checks import GLANCE, MIN_EVALUATION_SECONDS, Auditor
from askfirst.lean.faults import Crashed, Interrupted
from askfirst.lean.holes import Sheet
from askfirst.lean.names import may_mean
from askfirst.lean.splice import excerpt, offset_of
from askfirst.lean.text import blanked, outermost
from askfirst.lean.toolchain import Say
from askfirst.lean.wire import Checked, Goal, Statement, Support
from askfirst.lean.worker import Worker
from askfirst.protocol.drafts import Draft, Restatement
from askfirst.protocol.findings import Finding
from askfirst.protocol.targets import Target
from askfirst.provers.bench import Bench

_MAX_PREFIXES = 4


async def find_statement(worker: Worker, sheet: Sheet, target: Target) -> Statement | None:
    """Return the statement of `target` in `sheet`. A definition has none, and the language server reports none."""
    statements = (await worker.open(sheet.source)).statements
    return next((s for s in reversed(statements) if s.decl == target.decl and s.position.line <= target.line), None)


async def read_current_declaration(bench: Bench) -> tuple[Sheet, Target]:
    """Return the sheet and target that have the statement of `bench`, which its draft may have replaced."""
    if not bench.draft.statement:
        return bench.sheet, bench.target
    sheet = await bench.read("restated", bench.holding(Draft(statement=bench.draft.statement)).text)
    for target in sheet.targets:
        if target.decl == bench.target.decl:
            return sheet, target
    raise Interrupted(f"the restated declaration {bench.target.label} cannot be read")


@dataclass(frozen=True)
class Contradiction:
    finding: Finding
    rests_on: tuple[Support, ...]
    """The sorries and axioms under the statement's proof, on which the contradiction may depend too."""


@dataclass(frozen=True)
class VacuityCheck:
    """The check of the statement of `bench`, whose draft has a complete proof."""

    bench: Bench
    own_modules: Collection[str]
    is_doubtful: Callable[[Support], bool]
    """Whether the given sorry or axiom may be false."""
    say: Say

    async def find_contradiction(self) -> Contradiction | None:
        """Return the contradiction among the hypotheses, if one is found and the conclusion is not `False`.

        The contradiction may depend on a doubtful sorry or axiom only if the proof does too, since the statement is
        then vacuous by the time that it counts as proved.
        """
        worker, goal = self.bench.worker, None
        proof_supports: tuple[Support, ...] = ()

        def is_barred(support: Support) -> bool:
            return support not in proof_supports and self.is_doubtful(support)

        try:
            sheet, target = await read_current_declaration(self.bench)
            if statement := await find_statement(worker, sheet, target):
                goal = await self._get_goal(sheet, statement, "contradiction")
                if not goal or (await worker.refute(goal, GLANCE // 4, [], MIN_EVALUATION_SECONDS)).counterexample:
                    return None
                proof_supports = (await self.bench.check({})).rests_on
                auditor = Auditor(
                    worker, sheet.source, self.own_modules, self.say, is_barred=is_barred, search_seconds=0
                )
                for finding in await auditor.check(statement, GLANCE, thorough=False, is_true=True, strict=True):
                    return Contradiction(finding.model_copy(update={"line": self.bench.target.line}), proof_supports)
        except Crashed:
            raise
        except Interrupted as cause:
            self.say(f"The hypotheses of {self.bench.target.label} were not fully checked: {cause}.")
        checked = await self._check_against_false(goal)
        if not checked or not checked.ok:
            return None
        target, evidence = self.bench.target, "Its hypotheses contradict each other: its proof also proves `False`."
        finding = Finding(
            file=target.file,
            line=target.line,
            decl=target.decl,
            check="vacuous",
            verdict="suspicious",
            evidence=evidence,
        )
        return Contradiction(finding, checked.rests_on)

    async def _get_goal(self, sheet: Sheet, statement: Statement, kind: str) -> Goal | None:
        """Return the goal of the worker's question of `kind` about `statement`, if it poses one."""
        questions = await self.bench.worker.questions(sheet.source, statement, False)
        return next((question.goal for question in questions if question.kind == kind), None)

    async def _check_against_false(self, contradiction: Goal | None) -> Checked | None:
        """Check the draft's proof with `False` for the conclusion, as in `contradiction`, if it is of a theorem."""
        bench, text = self.bench, self.bench.text
        theorem = next((t for t in (await bench.outline(text)).theorems if may_mean(t.name, bench.target.decl)), None)
        if not theorem or (conclusion := excerpt(text, theorem.conclusion)) == "False":
            return None
        header = text[: offset_of(text, theorem.conclusion[0])]
        hypotheses = await self._find_hypotheses(header, conclusion, contradiction) if contradiction else ""
        restatement = Restatement(
            old=bench.draft.statement.old if bench.draft.statement else excerpt(text, theorem.signature),
            new=f"{excerpt(text, (theorem.signature[0], theorem.conclusion[0]))}{hypotheses}False",
        )
        return await bench.holding(bench.draft.model_copy(update={"statement": restatement})).check({})

    async def _find_hypotheses(self, header: str, conclusion: str, contradiction: Goal) -> str:
        """Return the prefix of `conclusion` that has its binders and arrows, or "" if it has none.

        The text only suggests prefixes. Lean confirms that `header`, the prefix and `False` state `contradiction`.
        """
        ends = [match.end() for match in re.finditer("→|->|,", outermost(blanked(conclusion)))]
        for end in ends[::-1][:_MAX_PREFIXES]:
            sheet = await self.bench.read("contradiction", f"{header}{conclusion[:end]} False := sorry")
            for target in sheet.targets[:1]:
                statement = await find_statement(self.bench.worker, sheet, target)
                goal = await self._get_goal(sheet, statement, "whole") if statement else None
                if goal and goal.text == contradiction.text:
                    return f"{conclusion[:end]} "
        return ""
