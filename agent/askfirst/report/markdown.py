"""A run in Markdown, for a pull request."""

from askfirst.gate.rules import describe
from askfirst.markup import code
from askfirst.run_result import TargetResult
from askfirst.trace.outcome import result_of
from askfirst.trace.state import RunState

_SECTIONS = {
    "proved": "Proved",
    "conditional": "Complete, but resting on something open",
    "vacuous": "Vacuous, and not on the branch until approved",
    "refuted": "Refuted",
    "waiting": "Waiting for an answer",
    "open": "Still open",
    "skipped": "Left alone",
    "error": "Errors",
}
_MAX_LISTED = 50


def _item(target: TargetResult) -> str:
    remarks = [f"restated as {code(target.restated.new)}"] if target.restated else []
    if target.status == "conditional":
        remarks.append("rests on " + ", ".join(code(describe(support).replace("`", "")) for support in target.rests_on))
    if 0 < len(target.proofs) < target.holes:
        remarks.append(f"{len(target.proofs)} of its {target.holes} sorries closed")
    remarks += [code(finding.evidence) for finding in target.findings]
    remarks += target.failure_modes if target.status in ("open", "waiting") else ()
    return f"- {code(target.decl or 'example')} in {code(target.file)}" + (f": {'; '.join(remarks)}" if remarks else "")


def summary(run: RunState) -> str:
    result = result_of(run)
    cost = f", for ${result.cost_usd:.2f}" if result.cost_usd else ""
    parts = [
        f"## Close {result.sorries - result.sorries_left} of {result.sorries} sorries",
        f"From the askfirst run {code(result.run)}{cost}. Lean's kernel has replayed each proof.",
        *map(code, result.damage),
    ]
    for status, heading in _SECTIONS.items():
        if targets := [target for target in result.targets if target.status == status]:
            targets.sort(key=lambda target: not target.restated)
            more = [f"- and {len(targets) - _MAX_LISTED} more"] if targets[_MAX_LISTED:] else []
            parts += [f"### {heading} ({len(targets)})", "\n".join([*map(_item, targets[:_MAX_LISTED]), *more])]
    return "\n\n".join(parts)
