"""Turning a finished project into a benchmark."""

import graphlib
import random
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from askfirst import chains
from askfirst.errors import AskfirstError
from askfirst.lean.names import last_word
from askfirst.lean.splice import Edit, apply_edits, excerpt, offset_of, position_of
from askfirst.lean.wire import Position, Theorem
from askfirst.lean.worker import Source
from askfirst.orchestrator.session import Session
from askfirst.protocol.targets import names_file
from askfirst.record import Record
from askfirst.settings import Settings
from askfirst.state import new_name
from askfirst.tasks import together
from askfirst.workspace.repository import lay_out
from askfirst.workspace.workspace import Workspace


def _span(text: str, what: str) -> range:
    if not (match := re.fullmatch(r"\s*(\d*)\s*(\.\.)?\s*(\d*)\s*", text)) or not (match[1] or match[3]):
        raise AskfirstError(f"The {what} should be a range such as 3..20, 3.. or 5, but it is {text!r}.")
    if not (span := range(int(match[1] or 0), int(match[3] or (10**9 if match[2] else match[1])) + 1)):
        raise AskfirstError(f"The {what} {text} runs backwards.")
    return span


@dataclass(frozen=True)
class Choice:
    only: Sequence[str]
    lines: range
    depth: range
    count: int = 50
    seed: int = 0
    remove_helpers: bool = False

    @classmethod
    def of(cls, only: Sequence[str], lines: str = "1..", depth: str = "0..", **rest: Any) -> Choice:
        if rest.get("count", 1) < 1:
            raise AskfirstError("The count should be at least 1.")
        return cls(only, _span(lines, "length"), _span(depth, "depth"), **rest)


class Removed(Record):
    file: str
    decl: str
    lines: int
    depth: int


class KnockedOut(Record):
    project: str
    eligible: int
    proofs: tuple[Removed, ...]
    helpers: tuple[Removed, ...]
    broken: dict[str, str]
    """Files that built before and do not now, as when a later proof computes with a removed one."""


@dataclass(frozen=True)
class _Found:
    source: Source
    theorem: Theorem
    about: Removed


async def knock_out(session: Session, choice: Choice, output: Path) -> KnockedOut:
    session.require_worker("Knocking proofs out")
    workspace, baseline = session.workspace, session.baseline
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise AskfirstError(f"{output} is not empty; name a new folder.")
    sources = [Source.read(baseline.lake, module, True) for module in session.built]
    wanted = {module.name for module in session.modules_for(choice.only)}
    theorems, users = await _survey(session, [s for s in sources if s.module.name in wanted or choice.remove_helpers])

    def is_named(found: _Found) -> bool:
        module = found.source.module
        return any(name == found.about.decl or names_file(name, module.file, module.name) for name in choice.only)

    eligible = [
        found
        for found in theorems
        if (is_named(found) or not choice.only)
        and found.about.lines in choice.lines
        and found.about.depth in choice.depth
        # Later proofs may compute with a theorem that is `rfl`.
        and not re.fullmatch(
            r":=\s*(by\s+)?(\w*\.)?rfl", excerpt(found.source.text, found.theorem.value or found.theorem.span)
        )
    ]
    if not eligible:
        raise AskfirstError(f"None of {len(theorems)} finished theorems fits the choice.")
    picked = random.Random(choice.seed).sample(eligible, min(choice.count, len(eligible)))
    helpers = _helpers(picked, theorems, users, sources) if choice.remove_helpers else []

    files, project = workspace.export(baseline.snapshot)
    for source in sources:
        if (text := _without(source, picked, helpers)) != source.text:
            files[(PurePosixPath(project) / source.module.file).as_posix()] = text.encode(errors="surrogateescape")
    lay_out(files, output, f"Replace {len(picked)} proofs with sorry")
    folder = output / project
    if (packages := workspace.project.folder / ".lake" / "packages").is_dir():
        (folder / ".lake").mkdir()
        (folder / ".lake" / "packages").symlink_to(packages.resolve())
    settings = Settings(allow_other_lean=session.settings.allow_other_lean)
    async with Workspace.open(folder, settings, new_name(), workspace.say) as copy:
        copy.keep_build(baseline.lake)
        async with copy.baseline(select=lambda *_: session.built) as built:
            broken = {built.graph[name].file: why for name, why in built.broken.items() if name not in baseline.broken}
    proofs, lemmas = (tuple(found.about for found in theorems if found in group) for group in (picked, helpers))
    return KnockedOut(project=str(folder), eligible=len(eligible), proofs=proofs, helpers=lemmas, broken=broken)


async def _survey(session: Session, sources: Sequence[Source]) -> tuple[list[_Found], dict[str, set[str]]]:
    """The finished theorems of these sources, and for each declaration of the project those that use it."""

    async def read(source: Source) -> list[tuple[Source, Theorem, str | None]]:
        async with session.pool.lease(source, in_passing=True) as worker:
            opened, theorems = await worker.open(source), await worker.theorems(source)
        decls = {(s.position, s.decl.rpartition(".")[2]): s.decl for s in opened.statements if s.decl}
        return [(source, t, decls.get((t.span[0], t.name.rpartition(".")[2]))) for t in theorems]

    async with session.pool.spare() as surveyor:
        rows = await surveyor.uses(session.built)
    holders = {row.constant: row.holder for row in rows}
    uses: defaultdict[str, set[str]] = defaultdict(set)
    users: defaultdict[str, set[str]] = defaultdict(set)
    for row in rows:
        for other in {holders[name] for name in row.used} - {row.holder}:
            uses[row.holder].add(other)
            users[other].add(row.holder)
    depths = _depths({row.constant for row in rows if row.is_theorem}, uses)
    found = [
        _Found(source, t, Removed(file=source.module.file, decl=decl, lines=_length(source, t), depth=depths[decl]))
        for named in await together(map(read, sources))
        for source, t, decl in named
        if decl in depths and t.value
    ]
    return found, users


def _length(source: Source, theorem: Theorem) -> int:
    text = re.sub(r"^:=\s*(by\b)?", "", excerpt(source.text, theorem.value or theorem.span))
    return len([row for row in text.split("\n") if row.strip()])


def _depths(theorems: set[str], uses: Mapping[str, set[str]]) -> dict[str, int]:
    try:
        return chains.depths({decl: uses.get(decl, set()) & theorems for decl in theorems})
    except graphlib.CycleError:  # Private theorems of two files can share a name.
        return dict.fromkeys(theorems, 0)


def _with_comments(text: str, theorem: Theorem) -> Position:
    """Where a theorem ends, with the comments on its last line and indented below it, which could give it away."""
    trailing = re.compile(rf"(?:[ ]*--[^\r\n]*)?(?:\r?\n[ ]{{{theorem.span[0].column + 1},}}--[^\r\n]*)*")
    match = trailing.match(text, offset_of(text, theorem.span[1]))
    return position_of(text, match.end()) if match else theorem.span[1]


def _without(source: Source, picked: Sequence[_Found], helpers: Sequence[_Found]) -> str:
    edits = []
    for found in picked:
        if found.source is source:
            margin = " " * (found.theorem.span[0].column + 2)
            edits.append(
                Edit(
                    found.theorem.signature[1],
                    _with_comments(source.text, found.theorem),
                    f" := by\n{margin}sorry",
                    None,
                )
            )
    edits += [
        Edit(found.theorem.span[0], _with_comments(source.text, found.theorem), "", None)
        for found in helpers
        if found.source is source
    ]
    return apply_edits(source.text, sorted(edits, key=lambda edit: Position(*edit.start)))


def _helpers(
    picked: Sequence[_Found], theorems: Sequence[_Found], users: Mapping[str, set[str]], sources: Sequence[Source]
) -> list[_Found]:
    """A lemma stays if it has an attribute, or if any text that is left still names it."""
    helpers: list[_Found] = []
    while True:
        gone = {found.about.decl for found in (*picked, *helpers)}
        rest = "\n".join(_without(source, picked, helpers) for source in sources)
        new = [
            found
            for found in theorems
            if found.about.decl not in gone
            and not found.theorem.has_attributes
            and users.get(found.about.decl, {""}) <= gone
            and _mentions(rest, found) == _mentions(excerpt(found.source.text, found.theorem.span), found)
        ]
        if not new:
            return helpers
        helpers += new


def _mentions(text: str, found: _Found) -> int:
    return len(re.findall(rf"(?<![\w']){re.escape(last_word(found.about.decl).decode())}(?![\w'])", text))
