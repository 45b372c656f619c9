"""What is here, what is missing, and the command that mends it. Nothing is installed unless asked for."""

import shutil
import sys
from pathlib import Path

import psutil

from askfirst.errors import AskfirstError
from askfirst.gate.inspection import INSPECT
from askfirst.lean import sandbox
from askfirst.lean import toolchain as toolchains
from askfirst.lean.pool import affordable_jobs
from askfirst.lean.programs import GATE, WORKER
from askfirst.lean.project import Project, lakefile_of
from askfirst.lean.toolchain import Say, Toolchain
from askfirst.qualification import runner
from askfirst.replay import dojo
from askfirst.results import Checkup
from askfirst.settings import FILE, Settings, set_file_approval
from askfirst.state import StateFolder
from askfirst.status import list_trace_damage


async def examine(
    folder: Path, allow_other_lean: bool = False, qualify: bool = False, say: Say = lambda _: None
) -> list[Checkup]:
    """Check the set-up for the project in `folder`. With `qualify`, install its toolchain and qualify it anew."""
    findings: list[Checkup] = []

    def note(subject: str, detail: str, ok: bool = True) -> None:
        findings.append(Checkup(subject=subject, ok=ok, detail=detail))

    note("python", sys.version.split()[0])
    gigabytes = psutil.virtual_memory().available / 2**30
    note("machine", f"{affordable_jobs(None)} jobs at once, with {gigabytes:.0f} GB of memory free")
    git = shutil.which("git")
    note("git", git or "not on PATH; install it with your package manager, e.g. `apt install git`", ok=bool(git))

    advice = "" if sandbox.is_disabled() else "; on Linux, `apt install bubblewrap` adds one"
    mechanism = sandbox.get_mechanism()
    note("sandbox", mechanism or f"none, since {sandbox.why_unconfined()}{advice}", ok=bool(mechanism) or not advice)

    note(
        "lean-dojo",
        "installed"
        if dojo.is_installed()
        else "not installed, so the worker does the replays; the README says how to add it",
    )

    subject, settings, toolchain = "project", Settings(), None
    try:
        note(subject, str(lakefile_of(folder)))
        subject = "settings"
        settings = Settings.load(folder)
        approval = set_file_approval(folder, None) if (folder / FILE).is_file() else None
        names = ", ".join(f"`{one.name}`" for one in approval.settings) if approval and not approval.approved else ""
        note(subject, f"valid; `askfirst trust` is needed for {names}" if names else "valid")
        if git:
            from askfirst.workspace.repository import Repository

            subject = "repository"
            note(subject, str(Repository(folder).root))
            subject, state = "trace", StateFolder.of(folder, settings)
            state.refuse_supplied_state()
            damage = list_trace_damage(state)
            note(subject, " ".join(damage) or "intact", ok=not damage)
    except AskfirstError as error:
        note(subject, str(error), ok=False)

    allow_other_lean |= settings.allow_other_lean
    try:
        if qualify:
            await toolchains.resolve(folder, allow_other_lean, say)
        if folder.is_dir():
            toolchain, finding = await _lean(folder, allow_other_lean)
            findings.append(finding)
    except AskfirstError as error:
        note("lean", str(error), ok=False)
    if toolchain:
        findings.append(qualification := await _check_qualification(toolchain, qualify, say))
        compiled = all(program.path(toolchain).exists() for program in (WORKER, GATE))
        if cause := GATE.refusal(toolchain) or INSPECT.refusal(toolchain):
            note("gate", f"{cause}; no proof can be accepted with this Lean", ok=False)
        elif settings.back_end == "server":
            note("worker", "the language server stands in, as the setting `back_end` asks")
        elif cause := WORKER.refusal(toolchain):
            note("worker", f"{cause}; the language server stands in, more slowly")
        elif unavailable := WORKER.get_unavailable_features(toolchain):
            note("worker", f"compiled, without {', '.join(unavailable)}", ok=not qualify)
        else:
            note("worker", "compiled" if compiled else "not compiled yet; the first run does that")
        if all(finding.ok for finding in findings):
            findings.append(await _dependencies(folder, toolchain))
        if report := runner.format_bug_report(toolchain, [] if qualification.ok else [qualification.detail]):
            note("bug report", f"please report this, with the text below\n{report}")
    return findings


async def _check_qualification(toolchain: Toolchain, qualify: bool, say: Say) -> Checkup:
    """Report the stored outcome for `toolchain` or, with `qualify`, a new one, in which every case must pass."""
    try:
        if qualify:
            await runner.qualify_toolchain(toolchain, say, force=True)
    except AskfirstError as error:
        return Checkup(subject="qualification", ok=False, detail=str(error))
    if outcome := runner.load_qualification(toolchain):
        has_failed = outcome.failures if qualify else outcome.list_failed_names("unsound")
        return Checkup(subject="qualification", ok=not has_failed, detail=outcome.describe_outcome())
    pending = "not run yet; the first command does that, and so does `askfirst doctor --qualify`"
    detail = pending if runner.needs_qualification(toolchain) else "not needed: askfirst is tested with this version"
    return Checkup(subject="qualification", ok=True, detail=detail)


async def _lean(folder: Path, allow_other_lean: bool) -> tuple[Toolchain | None, Checkup]:
    exact, other = await toolchains.installed(folder)
    request = toolchains.requested(folder) or toolchains.TESTED_VERSION
    if found := exact or (other if allow_other_lean else None):
        remark = "" if exact else f", although the project asks for {request}"
        return found, Checkup(subject="lean", ok=True, detail=f"{found.version} from {found.origin}{remark}")
    cure = f"`elan toolchain install {request}` installs it"
    if toolchains.release_of(request) == toolchains.TESTED_VERSION:
        cure = "`askfirst run` installs it from conda-forge"
    here = f" (Lean {other.version} is)" if other else ""
    return None, Checkup(subject="lean", ok=False, detail=f"{request} is not here{here}; {cure}")


async def _dependencies(folder: Path, toolchain: Toolchain) -> Checkup:
    from askfirst.workspace import sharing

    try:
        dependencies = (await Project.read(folder, toolchain)).dependencies
        sharing.require_fetched(dependencies)
    except AskfirstError as error:
        return Checkup(subject="dependencies", ok=False, detail=str(error))
    if dependencies and not any((dependency.folder / ".lake" / "build").is_dir() for dependency in dependencies):
        return Checkup(subject="dependencies", ok=False, detail=f"not built; {sharing.how_to_build(dependencies)}")
    return Checkup(subject="dependencies", ok=True, detail=", ".join(d.name for d in dependencies) or "none")
