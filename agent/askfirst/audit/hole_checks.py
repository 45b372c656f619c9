"""Counterexamples to the goals of single holes, such as a false `have` inside a true theorem."""

import contextlib
from collections.abc import Sequence

from askfirst.audit.checks import GLANCE, MIN_EVALUATION_SECONDS, format_values
from askfirst.lean.faults import Interrupted
from askfirst.protocol.findings import Finding
from askfirst.protocol.targets import Hole
from askfirst.provers.bench import Bench
from askfirst.provers.context import Budget


async def refute_holes(bench: Bench, holes: Sequence[Hole], seconds: float) -> list[Finding]:
    """Return a finding for each of the proof `holes` whose goal is false, as far as `seconds` of CPU time allow.

    The verdict is `suspicious`, because a false step does not make the statement of `bench.target` false.
    """
    findings, budget = [], Budget(bench.worker, seconds)
    with contextlib.suppress(Interrupted):
        for hole in holes:
            if budget.left > 0 and (finding := await _refute_hole(bench, hole)):
                findings.append(finding)
    return findings


async def _refute_hole(bench: Bench, hole: Hole) -> Finding | None:
    for goal in (await bench.probe(hole)).probed:
        found = (await bench.worker.refute(goal, GLANCE, [], MIN_EVALUATION_SECONDS)).counterexample
        if found and not found.rests_on:
            conclusion = " ".join(goal.text.rpartition("⊢")[2].split())
            return Finding(
                file=hole.file,
                line=hole.line,
                decl=hole.decl,
                check="false",
                verdict="suspicious",
                evidence=f"The goal `{conclusion}` of the sorry at line {hole.line} is false{format_values(found)}."
                " No proof can fill that hole, although the statement itself was not refuted.",
                values=dict(found.values),
            )
    return None
