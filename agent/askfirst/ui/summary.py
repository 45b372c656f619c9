"""The results of commands, for a person to read."""

import math
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from askfirst.gate.rules import describe
from askfirst.protocol.findings import Finding
from askfirst.protocol.targets import Hole
from askfirst.run_result import RunResult, TargetResult
from askfirst.ui.text import STYLES, as_argument, count, duration, plain, shortened

if TYPE_CHECKING:
    from askfirst.audit.support import Overview
    from askfirst.exchange.blueprint import Disagreement
    from askfirst.results import Application, Checkup, Cleaned, DeadEndEntry, Receipt, Replay, Rerun, Verification

_HEADINGS = {
    "proved": "Proved",
    "conditional": "Conditional: the proof is complete, but rests on something open",
    "vacuous": "Vacuous: the statement says nothing",
    "refuted": "Refuted: the statement is false",
    "waiting": "Waiting for your answer",
    "open": "Stuck",
    "skipped": "Left alone",
    "error": "Errors",
}
_STATES = {
    "running": "is running",
    "finished": "finished",
    "interrupted": "was interrupted",
    "time-limit": "reached its time limit",
    "paused": "was paused",
    "failed": "failed",
    "killed": "was killed",
}
_MAX_GOAL_LINES = 8
_MAX_GOALS_SHOWN = 20


def _place(item: Hole | TargetResult | Application | Finding) -> Text:
    return plain(item.decl or "example", "bold") + plain(f"  {item.file}:{item.line}", "not bold dim")


def _target_lines(target: TargetResult, with_goals: bool) -> Iterator[Text]:
    yield Text("  ") + _place(target)
    if target.status == "conditional":
        yield plain("rests on " + ", ".join(map(describe, target.rests_on)), indent=4)
    elif 0 < len(target.proofs) < target.holes:
        yield plain(f"{len(target.proofs)} of its {target.holes} sorries closed", indent=4)
    if target.restated:
        yield plain(f"restated, as you approved: {' '.join(target.restated.new.split())}", indent=4)
    if target.helpers:
        yield plain("split into " + ", ".join(f"{h.decl} ({h.status})" for h in target.helpers), indent=4)
    if target.failure_modes and target.status in ("open", "waiting"):
        yield plain("failure modes: " + ", ".join(target.failure_modes), indent=4)
    if target.disagreement:
        yield plain(target.disagreement.partition("\n")[0], "yellow", indent=4)
    if target.reason:
        yield plain(target.reason.partition("\n")[0], indent=4)
    for finding in target.findings:
        yield plain(finding.evidence, "" if finding.verdict == "refuted" else "yellow", indent=4)
    for goal in target.stuck if with_goals and target.status != "refuted" else ():
        yield plain(shortened(goal, _MAX_GOAL_LINES), indent=4)


def run_lines(result: RunResult, project: str, name_run: bool = False) -> Iterator[Text]:
    """Describe `result`. Suggested commands name `project` as the person typed it, and the run if `name_run`."""
    unfinished = [target for target in result.targets if target.phase != "done"]
    for status, heading in _HEADINGS.items():
        if targets := [t for t in result.targets if t.status == status and t.phase == "done"]:
            yield plain(f"{heading} ({len(targets)})", STYLES[status])
            for index, target in enumerate(targets):
                yield from _target_lines(target, with_goals=index < _MAX_GOALS_SHOWN)
            yield Text()
    if unfinished:
        yield plain(f"Not finished ({len(unfinished)})", "cyan")
        yield from (Text("  ") + _place(target) + plain(f"  {target.phase}") for target in unfinished)
        yield Text()
    for broken in result.broken:
        yield plain(f"{broken.file} is broken: {broken.reason}\n", "red")
    if result.milestones:
        yield plain("Milestones", "bold")
        for stage in result.milestones:
            closed = (
                f"{stage.sorries - stage.sorries_left} of {stage.sorries} declarations closed" if stage.sorries else ""
            )
            yield plain(f"{stage.status:12}", STYLES[stage.status], 2) + plain(
                f"{stage.decl}{' (the goal)' * stage.is_goal}  {closed}", "default"
            )
        yield Text()

    closed_sorries = result.sorries - result.sorries_left
    tally = (
        f"{closed_sorries} of {count(result.sorries, 'sorry', 'sorries')} closed"
        if result.snapshot
        else "no snapshot built yet"
    )
    tally += f", for ${result.cost_usd:.2f}" if result.cost_usd else ""
    tally += f" (calls that broke off may add ${result.unconfirmed_usd:.2f})" if result.unconfirmed_usd >= 0.005 else ""
    yield plain(f"Run {result.run} {_STATES[result.state]} after {duration(result.seconds)}: {tally}.", "bold")
    yield from (plain(sentence, "red") for sentence in result.damage)
    if result.note:
        yield plain(result.note, "yellow")
    where = as_argument(project)
    run_option = f" --run {result.run}" if name_run else ""
    resume = f"askfirst run{where} --resume{run_option}"
    advice, broken_files = [], {broken.file for broken in result.broken}
    if result.snapshot and result.head != result.snapshot:
        advice.append(
            (f"git{f' -C{where}' if where else ''} diff {result.snapshot[:10]} {result.branch}", "read the proofs")
        )
        advice.append((f"askfirst apply{where}{run_option}", "bring them into your files"))
    if result.questions:
        advice.append(
            (
                f"askfirst questions{where}{run_option}",
                f"{count(result.questions, 'question waits', 'questions wait')} for you",
            )
        )
    if result.state not in ("running", "finished") or (result.state == "finished" and unfinished):
        advice.append((resume, "go on"))
    elif result.state == "finished" and any(t.status == "error" and t.file not in broken_files for t in result.targets):
        advice.append((resume, "try the targets with an error again"))
    elif result.state == "finished" and any("budget of" in (target.reason or "") for target in result.targets):
        advice.append((f"{resume} --budget {max(1, math.ceil(2 * result.cost_usd))}", "spend more"))
    elif result.state == "finished" and any(target.stuck and target.status == "open" for target in result.targets):
        longer = max(60, 4 * round(max(target.search_seconds for target in result.targets)))
        advice.append((f"{resume} --search-seconds {longer}", "search for longer"))
    width = max((len(command) for command, _ in advice), default=0)
    yield from (plain(command.ljust(width), "cyan", indent=2) + plain(f"  # {why}", "dim") for command, why in advice)
    if result.report:
        yield plain(f"The report is {result.report}")


def dead_end_lines(ends: Sequence[DeadEndEntry]) -> Iterator[Text]:
    for end in ends:
        yield (
            plain(f"{end.id}  ", "cyan") + plain(end.decl or "example", "bold default") + plain(f"  by {end.by}", "dim")
        )
        yield plain(end.text, indent=2)
    yield plain(f"{count(len(ends), 'dead end')}.")


def replay_lines(replays: Sequence[Replay]) -> Iterator[Text]:
    for one in replays:
        mark = plain("finished  ", "green") if one.ok else plain("failed    ", "red")
        yield mark + plain(f"{one.decl or 'example'}  {count(len(one.steps), 'step')}, by {one.engine}", "default")
        if one.reason:
            yield plain(shortened(one.reason, 6, head=True), "dim", indent=2)
    in_dojo = sum(one.ok and one.engine == "lean-dojo" for one in replays)
    yield plain(f"{sum(one.ok for one in replays)} of {count(len(replays), 'proof')} finished, {in_dojo} in LeanDojo.")


def rerun_lines(result: Rerun) -> Iterator[Text]:
    for one in result.divergences:
        yield plain(f"{one.decl or 'example'} diverges at {one.what}", "yellow")
        yield plain(f"recorded: {one.recorded}\nnow:      {one.now}", indent=2)
    verdict = f"{count(len(result.divergences), 'target')} diverged" if result.divergences else "nothing diverged"
    yield plain(f"Run {result.run} was repeated from {count(result.replies, 'reply', 'replies')}: {verdict}.", "bold")


def receipt_lines(receipt: Receipt, project: str) -> Iterator[Text]:
    resume = f"`askfirst run{as_argument(project)} --resume --run {receipt.run}` takes it up."
    yield plain(f"{receipt.message} {'The run takes it up now.' if receipt.running else resume}")


def hole_lines(holes: Sequence[Hole]) -> Iterator[Text]:
    for hole in holes:
        remark = f"  (left alone: {hole.left})" if hole.left else "  (a witness)" if hole.kind == "data" else ""
        yield plain(f"{hole.id}  ", "cyan") + _place(hole) + plain(remark, "dim")
        yield plain(hole.goal + "\n", indent=2)
    yield plain(f"{count(len(holes), 'hole')}.")


def application_lines(applications: Sequence[Application], written: bool) -> Iterator[Text]:
    styles = {
        "applied": "green",
        "unneeded": "dim",
        "refused": "red",
        "vacuous": STYLES["vacuous"],
        "error": STYLES["error"],
    }
    for item in applications:
        word = item.outcome if written or item.outcome != "applied" else "fits"
        yield plain(f"{word:9}", styles[item.outcome]) + _place(item) + plain(f"  {item.reason}" if item.reason else "")
        if item.restated:
            yield plain(f"restated, as you approved: {' '.join(item.restated.split())}", indent=9)
        if item.lemmas:
            yield plain(f"with {count(len(item.lemmas), 'new lemma')}: {', '.join(item.lemmas)}", indent=9)
    applied = count(sum(item.closed_holes > 0 for item in applications), "proof")
    if statement_count := sum(item.restated is not None and not item.closed_holes for item in applications):
        applied += f" and {count(statement_count, 'statement')} without a proof"
    yield plain(
        f"{applied} written to your files, not staged or committed." if written else f"{applied} would be written."
    )


def checkup_lines(findings: Sequence[Checkup]) -> Iterator[Text]:
    for finding in findings:
        mark = plain("ok       ", "green") if finding.ok else plain("missing  ", "red")
        yield mark + plain(f"{finding.subject:14}{finding.detail}", "default")


def verification_lines(result: Verification) -> Iterator[Text]:
    marks = {True: plain("passed ", "green"), False: plain("failed ", "red"), None: plain("not run", "dim")}
    for tier in result.tiers:
        yield plain(f"Tier {tier.tier}  {tier.name:12}") + marks[tier.ok]
        yield from (plain(reason, indent=2) for reason in tier.reasons)
    if result.allowable:
        yield plain("To permit a change that you meant, pass its option. A bare name acts as --restated.", "yellow")
        yield from (plain(f"--allow={shlex.quote(text)}", indent=2) for text in result.allowable)
    if not result.sandboxed:
        yield plain(f"The build was not sandboxed: {result.sandbox_note}.", "yellow")
    verdict = "Accepted" if result.ok else "Rejected"
    yield plain(f"{verdict}: {count(len(result.modules), 'module')} checked against {result.base[:10]}.", "bold")


def finding_lines(findings: Sequence[Finding]) -> Iterator[Text]:
    for finding in findings:
        location = plain(finding.file, "bold") if finding.check == "broken" else _place(finding)
        yield plain(f"{finding.verdict} ({finding.check})  ", STYLES.get(finding.verdict, "yellow")) + location
        yield plain(finding.evidence + "\n", indent=2)
    tally = Counter(finding.verdict for finding in findings)
    unchecked = f", {count(tally['error'], 'file')} not checked" if tally["error"] else ""
    counts = f"{tally['refuted']} refuted, {tally['suspicious']} suspicious{unchecked}"
    yield plain(f"{counts}. No check can show that a statement is right.")


def overview_lines(overview: Overview, of_one: bool) -> Iterator[Text]:
    for declaration in overview.declarations if of_one else ():
        yield plain(f"{declaration.decl} is {declaration.status}", STYLES[declaration.status]) + plain(
            f"  {declaration.file}", "dim"
        )
        for route in declaration.rests_on:
            yield plain(f"rests on {describe(route)}: {' → '.join(route.path)}", indent=2)
    if overview.blockers:
        yield plain("\n" * of_one + "holds up  alone  open, the most valuable first", "dim")
    for blocker in overview.blockers:
        yield plain(f"{blocker.holds_up:8}  {blocker.unblocks:5}  {blocker.decl}" + " (axiom)" * blocker.is_axiom)
    for file, reason in overview.broken.items():
        yield plain(f"{file} is broken: {reason}", "red")
    if not of_one:
        tally = Counter(declaration.status for declaration in overview.declarations)
        counts = [f"{tally[status]} {status}" for status in ("proved", "conditional", "open")]
        vacuous = [declaration.decl for declaration in overview.declarations if declaration.status == "vacuous"]
        counts += [f"{len(vacuous)} vacuous ({', '.join(vacuous)})"] if vacuous else []
        yield plain(", ".join(counts) + ".", "bold")


def disagreement_lines(found: Sequence[Disagreement]) -> Iterator[Text]:
    for one in found:
        about = f"{one.label} ({one.decl})" if one.decl else one.label
        yield plain(f"{one.file}:{one.line}: {about}: {one.reason}", "red" if one.kind == "overstated" else "yellow")
    yield plain(f"{count(len(found), 'mark disagrees', 'marks disagree')} with Lean.", "bold")


def cleaned_lines(results: Sequence[Cleaned], keep: int, done: bool) -> Iterator[Text]:
    fate = "is removed" if done else "would be removed"
    yield from (plain(f"{one.run} {f'is kept: {one.reason}' if one.reason else fate}.") for one in results)
    newest = "run is" if keep == 1 else f"{keep} runs are"
    yield plain(f"The newest {newest} kept{'' if results else ', and there is no other'}.")
