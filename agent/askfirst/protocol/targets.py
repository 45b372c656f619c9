"""Holes, the targets that they belong to, and choosing among them."""

import posixpath
from collections.abc import Iterable, Sequence
from typing import Literal

from askfirst.record import Record

Status = Literal["proved", "conditional", "vacuous", "checked", "refuted", "waiting", "open", "skipped", "error"]
"""Only the gate gives `proved` and `conditional`. A helper lemma is `checked` while it waits for its parent."""
Phase = Literal["queued", "searching", "researching", "writing", "splitting", "merging", "done"]


class Hole(Record):
    """One sorry. Its id depends on its file, declaration and goal, and not on where it stands."""

    id: str
    file: str
    line: int
    column: int
    decl: str | None
    kind: Literal["proof", "data"]
    goal: str
    left: str | None = None
    """Why it is left alone, if it is."""


class Target(Record):
    """A declaration with holes."""

    file: str
    module: str
    decl: str | None
    line: int
    holes: tuple[Hole, ...]

    @property
    def id(self) -> str:
        return f"{self.file}:{self.decl or self.holes[0].id}"

    @property
    def label(self) -> str:
        return self.decl or f"example at {self.file}:{self.line}"

    @property
    def attempted(self) -> tuple[Hole, ...]:
        return tuple(hole for hole in self.holes if hole.left is None)


def names_file(name: str, file: str, module: str) -> bool:
    """Whether `name` is this file, a folder above it, or its module."""
    path = posixpath.normpath(name)
    return name == module or path in (file, ".") or file.startswith(path + "/")


def names_target(name: str, target: Target) -> bool:
    return name == target.decl or names_file(name, target.file, target.module)


def chosen(targets: Iterable[Target], only: Sequence[str]) -> list[Target]:
    return [target for target in targets if not only or any(names_target(name, target) for name in only)]
