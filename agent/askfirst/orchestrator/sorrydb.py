"""Working through SorryDB's tasks, in the repositories that are on disk at the right commits."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from askfirst.errors import AskfirstError
from askfirst.exchange.sorrydb import Location, Result, Task
from askfirst.gate.rules import describe
from askfirst.lean.holes import Sheet
from askfirst.lean.splice import edits_for, excerpt
from askfirst.lean.toolchain import Say
from askfirst.lean.wire import Position, Span
from askfirst.orchestrator.launch import Launch
from askfirst.orchestrator.session import Session
from askfirst.paths import is_inside_repository
from askfirst.protocol.targets import Hole, Target
from askfirst.settings import Settings
from askfirst.trace.state import RunState
from askfirst.trace.target import TargetState
from askfirst.workspace.repository import commit_of, run_git


def solve(
    tasks: Sequence[Task], places: Sequence[Path], flags: dict[str, Any], say: Say, keep: Callable[[list[Result]], None]
) -> list[Result]:
    """One run for each repository. They share the budget, and `keep` is given the results after each."""
    checkouts = {commit: folder for folder in _repositories(places) if (commit := commit_of(folder, "HEAD"))}
    results = [Result(sorry=task, feedback="It has not been tried.") for task in tasks]
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for index, task in enumerate(tasks):
        groups[task.repo.commit.lower()].append(index)
    left = Settings.load(None, **flags).budget
    for commit, indexes in groups.items():
        group, runs = [tasks[index] for index in indexes], dict[str, RunState]()
        try:
            if not (folder := next((f for head, f in checkouts.items() if head.startswith(commit)), None)):
                raise AskfirstError(f"No repository here has {commit[:10]} of {group[0].repo.remote} checked out.")
            if run_git(folder, "status", "--porcelain", "--untracked-files=no"):
                raise AskfirstError(f"{folder.name} has uncommitted changes, so it is not at {commit[:10]}.")
            found = asyncio.run(_solve_in(folder, group, flags | {"budget": max(0, left)}, say, runs))
        except AskfirstError as cause:
            say(str(cause))
            found = [Result(sorry=task, feedback=str(cause)) for task in group]
        left -= sum(run.cost + run.unconfirmed for run in runs.values())
        for index, result in zip(indexes, found, strict=True):
            results[index] = result
        keep(results)
    return results


def _repositories(places: Sequence[Path]) -> Iterator[Path]:
    """Yield each of `places` that is a repository, or else the repositories up to two levels below it.

    A symlink that a repository contains is not followed out of that repository.
    """
    for place in places:
        if not place.is_dir():
            raise AskfirstError(f"There is no folder {place}.")
        marks = [*place.glob(".git")] or [*place.glob("*/.git"), *place.glob("*/*/.git")]
        repositories = [mark.parent.absolute() for mark in marks]
        for repository in repositories:
            if repository.parent not in repositories or is_inside_repository(repository.parent, repository):
                yield repository.resolve()


class _UnusableTaskError(AskfirstError):
    """A task's location does not identify exactly one hole."""


async def _solve_in(
    folder: Path, tasks: Sequence[Task], flags: dict[str, Any], say: Say, runs: dict[str, RunState]
) -> list[Result]:
    """Return the results of `tasks` in the repository `folder`. Its run is added to `runs`, even if it fails."""
    files = {task.location.file for task in tasks if _is_in_repository(folder, task.location)}
    async with Session.at(folder, Settings.load(folder, **flags), say) as session:
        await session.scan(lambda module: module.file in files)
    results, located = dict[int, Result](), dict[int, tuple[Target, Hole]]()
    for index, task in enumerate(tasks):
        try:
            if task.location.file not in files:
                raise _UnusableTaskError("Its path leads out of the repository.")
            located[index] = _locate_hole(session, task.location)
        except _UnusableTaskError as cause:
            results[index] = Result(sorry=task, feedback=str(cause))
    if only := sorted({target.decl or target.file for target, _ in located.values()}):
        run = await Launch(folder, flags, only, say, lambda state, _: runs.update({state.id: state})).run(resume=False)
        for index, (target, hole) in located.items():
            results[index] = (
                _build_result(tasks[index], session.sheets[target.file], hole, run.targets[target.id])
                if target.id in run.targets
                else Result(sorry=tasks[index], feedback="The run ended before it reached this sorry.")
            )
    return [results[index] for index in range(len(tasks))]


def _is_in_repository(repository: Path, location: Location) -> bool:
    return "\0" not in location.file and is_inside_repository(repository, Path(location.file))


def _get_task_span(location: Location, default_end: Position) -> Span:
    """Return the span of `location`, which ends at `default_end` if it has no end column."""
    start = Position(location.start_line, location.start_column)
    if location.end_column is None:
        return start, default_end
    return start, Position(location.end_line or location.start_line, location.end_column)


def _locate_hole(session: Session, location: Location) -> tuple[Target, Hole]:
    """Return the one hole of `session` in the span of `location`, with its target, or raise `_UnusableTaskError`.

    A hole's own span is that of the syntax that admits its goal: for `stop`, all the tactics that follow it too.
    """
    sheet = session.sheets.get(location.file)
    start, end = _get_task_span(location, Position(location.start_line, location.start_column + 1))
    overlapping = [
        (target, hole)
        for target in (sheet.targets if sheet else ())
        for hole in target.holes
        if sheet and sheet.slots[hole.id].start < end and start < sheet.slots[hole.id].stop
    ]
    if not (sheet and overlapping):
        raise _UnusableTaskError(session.broken.get(location.file, "Lean finds no sorry there."))
    if len(overlapping) > 1:
        raise _UnusableTaskError(f"Its span contains {len(overlapping)} sorries; a task must have one.")
    slot = sheet.slots[overlapping[0][1].id]
    start, end = _get_task_span(location, slot.stop)
    if slot.start < start or end < slot.stop:
        raise _UnusableTaskError(
            f"Its span covers only a part of the sorry, which extends from {slot.start.line}:{slot.start.column} "
            f"to {slot.stop.line}:{slot.stop.column}."
        )
    lines = sheet.source.text.replace("\r\n", "\n").split("\n")
    if not all(1 <= line <= len(lines) and 0 <= column <= len(lines[line - 1]) for line, column in (start, end)):
        raise _UnusableTaskError("Its span starts or ends at a position that the file does not have.")
    return overlapping[0]


def _build_result(task: Task, sheet: Sheet, hole: Hole, known: TargetState) -> Result:
    """Return the result of `task`, whose span in `sheet` contains `hole` of the target `known`."""
    draft, text = known.merged, sheet.source.text
    if hole.id not in draft.fills or known.undermined_by:
        return Result(sorry=task, feedback=f"{known.status}: {known.reason}" if known.reason else known.status)
    if draft.lemmas or draft.statement or any(other.kind == "data" and other != hole for other in known.target.holes):
        return Result(sorry=task, feedback=f"The proof needs more than this sorry replaced; it is in {known.commit}.")
    (edit,) = edits_for(text, sheet.placed({hole.id: draft.fills[hole.id]}).items())
    start, end = _get_task_span(task.location, edit.stop)
    supports = ", ".join(map(describe, known.standing.rests_on if known.standing else ()))
    return Result(
        sorry=task,
        proof=excerpt(text, (start, edit.start)) + edit.text + excerpt(text, (edit.stop, end)),
        proof_verified=not supports,
        feedback=(supports and f"It rests on {supports}.") or None,
    )
