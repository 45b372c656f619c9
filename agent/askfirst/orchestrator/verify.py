"""The gate as a command: the working tree against a commit, whoever made the change."""

import asyncio
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from askfirst.errors import AskfirstError
from askfirst.gate.cache import Summaries
from askfirst.gate.comparison import Versions, examine_versions, find_objections
from askfirst.gate.evidence import Examiner
from askfirst.gate.objections import Objection, Tier
from askfirst.lean import sandbox
from askfirst.lean.names import last_word
from askfirst.lean.pool import affordable_jobs
from askfirst.lean.project import Project
from askfirst.lean.toolchain import Say
from askfirst.results import Verification
from askfirst.settings import Settings, suggest
from askfirst.state import StateFolder, new_name
from askfirst.workspace import changes
from askfirst.workspace.repository import Repository, commit_of
from askfirst.workspace.workspace import Snapshot, Workspace


async def verify(
    folder: Path,
    settings: Settings,
    base: str,
    decls: Sequence[str],
    restated: Sequence[str],
    tier: Tier,
    say: Say,
    allowed: Sequence[str] = (),
) -> Verification:
    """Judge the working tree in `folder` against the commit `base`, up to `tier`.

    `decls`, `restated` and `allowed` are as for `find_objections`.
    """
    repository = Repository(folder)
    if not (commit := commit_of(repository.root, base)):
        raise AskfirstError(f"`{base}` is not a commit of this repository; name one with --base.")

    def refused(faults: Iterable[str]) -> Verification:
        return Verification.of(
            commit, [Objection(Tier.BUILD, "", f) for f in faults], tier, [], sandbox.why_unconfined()
        )

    if faults := list(changes.changed_ground(repository, StateFolder.of(folder, settings), commit)):
        return refused(faults)
    async with Workspace.open(folder, settings, new_name(), say) as workspace:
        snapshot = workspace.snapshot()
        files = changes.changed_files(repository, commit, snapshot.commit)
        if faults := list(changes.changed_dependencies(files, folder, workspace.dependencies.inner)):
            return refused(faults)
        with (
            workspace.checkout(Snapshot(commit=commit), whole=True) as before,
            workspace.checkout(snapshot, whole=True, seed=False) as after,
        ):
            old_project = await Project.read(before.lake.folder, workspace.toolchain)
            if old_project.lib_dir != workspace.project.lib_dir:
                return refused(["the lakefile moves the build folder"])
            old = await workspace.load_graph(before, old_project)
            workspace.inputs.copy_private(after.worktree.root)  # The ignored files that the base reads.
            new = await workspace.graph(after, workspace.project)
            await before.lake.load()
            after.lake.load_like(before.lake)
            await workspace.dependencies.unbuildable(before.lake, new)
            turns = asyncio.Semaphore(affordable_jobs(settings.jobs))
            past, present = Examiner(before.lake, old, turns, say), Examiner(after.lake, new, turns, say)
            cache = Summaries.of_base(
                workspace.toolchain,
                [commit, str(folder.relative_to(repository.root)), workspace.dependencies.identity()],
            )
            changed = {os.path.relpath(file, folder) for file in files}
            versions = await examine_versions(past, present, changed, _homes(past, decls), cache, tier)
            # A declaration of a module that the change does not affect is as it was.
            unaffected = [decl for decl in restated if _find_spelling_modules(past, decl) - versions.old.keys()]
    _require_declared(versions, [*decls, *(decl for decl in restated if decl not in unaffected)])
    objections = find_objections(versions, decls, restated, allowed)
    return Verification.of(commit, objections, tier, sorted(versions.new), sandbox.why_unconfined())


def _find_spelling_modules(version: Examiner, decl: str) -> set[str]:
    """Return the modules of `version` whose source holds the last part of the name `decl`."""
    return {m.name for m in version.graph if last_word(decl) in (version.lake.folder / m.file).read_bytes()}


def _homes(version: Examiner, decls: Sequence[str]) -> set[str]:
    """The modules that may declare the targets. An instance's name is not in its source, so it may be anywhere."""
    return {name for decl in decls for name in _find_spelling_modules(version, decl) or version.graph.names()}


def _require_declared(versions: Versions, decls: Sequence[str]) -> None:
    """Raise AskfirstError for a name in `decls` that neither version declares, unless an error may hide it."""
    summaries = [*versions.old.values(), *versions.new.values()]
    known = [entry.decl for summary in summaries for entry in summary.entries]
    for decl in decls:
        if decl not in known and not any(summary.fault or summary.failed_lines for summary in summaries):
            raise AskfirstError(f"The project has no declaration `{decl}`{suggest(decl, known) or '.'}")
