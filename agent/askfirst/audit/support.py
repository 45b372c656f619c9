"""What each declaration rests on, and which open thing holds up the most. Pure."""

from collections import Counter, deque
from collections.abc import Collection, Mapping
from typing import Literal

from askfirst.gate.rules import standing
from askfirst.gate.summary import Entry, Place, Summary
from askfirst.lean.wire import Support
from askfirst.record import Record


class Route(Support):
    path: tuple[str, ...] = ()
    """The declarations that lead to it, both ends included. Given only for a declaration that was asked about."""


class Declaration(Record):
    file: str
    decl: str
    status: Literal["proved", "conditional", "open", "vacuous"]
    rests_on: tuple[Route, ...]


class Blocker(Support):
    holds_up: int
    """How many theorems rest on it."""
    unblocks: int
    """How many of those rest on nothing else, and have no sorry of their own."""


class Overview(Record):
    declarations: tuple[Declaration, ...]
    blockers: tuple[Blocker, ...]
    """The most valuable first."""
    broken: dict[str, str]

    def mark_vacuous(self, vacuous: Mapping[str, Collection[str]]) -> Overview:
        """Return a copy with the status `vacuous` for the declarations in `vacuous`, which lists them by file."""
        declarations = tuple(
            d.model_copy(update={"status": "vacuous"}) if d.decl in vacuous.get(d.file, ()) else d
            for d in self.declarations
        )
        return self.model_copy(update={"declarations": declarations})


def overview(
    summaries: Mapping[str, Summary], files: Mapping[str, str], broken: dict[str, str], decl: str | None
) -> Overview:
    """Of all the theorems and whatever else is open, or of one declaration, with the path to each thing under it."""
    entries = {
        (module, entry.decl): entry
        for module in sorted(summaries)
        for entry in sorted(summaries[module].entries, key=lambda entry: (entry.lines or (0, 0), entry.name))
        if entry.lines and not entry.is_example
    }
    declarations = []
    for place, entry in entries.items():
        result = standing(place[0], entry)
        if entry.decl == decl or (decl is None and (entry.kind == "theorem" or result.status == "open")):
            routes = [Route(**s.model_dump(), path=_path(entries, place, s) if decl else ()) for s in result.rests_on]
            declarations.append(
                Declaration(file=files[place[0]], decl=entry.decl, status=result.status, rests_on=tuple(routes))
            )
    shown = {support for (_, name), entry in entries.items() if decl in (None, name) for support in entry.rests_on}
    return Overview(declarations=tuple(declarations), blockers=_ranked(entries, shown), broken=broken)


def _ranked(entries: Mapping[Place, Entry], supports: set[Support]) -> tuple[Blocker, ...]:
    """A theorem that waits on several things gives each an equal share of its weight."""
    holds_up: Counter[Support] = Counter()
    unblocks: Counter[Support] = Counter()
    weight = dict.fromkeys(supports, 0.0)
    for (module, _), entry in entries.items():
        for support in supports.intersection(standing(module, entry).rests_on) if entry.kind == "theorem" else ():
            holds_up[support] += 1
            unblocks[support] += len(entry.rests_on) == 1
            weight[support] += 1 / len(entry.rests_on)
    order = sorted(supports, key=lambda support: (-weight[support], support.module, support.decl))
    return tuple(Blocker(**s.model_dump(), holds_up=holds_up[s], unblocks=unblocks[s]) for s in order)


def _path(entries: Mapping[Place, Entry], start: Place, support: Support) -> tuple[str, ...]:
    """A shortest path. Inside a dependency it is not followed, which `…` marks."""
    paths: dict[Place, tuple[str, ...]] = {start: (start[1],)}
    waiting, outside = deque([start]), None
    while waiting:
        here = waiting.popleft()
        for place in entries[here].through:
            if place == (support.module, support.decl):
                return (*paths[here], support.decl)
            if place not in entries:
                outside = outside or (*paths[here], place[1])
            elif place not in paths and support in entries[place].rests_on:
                paths[place] = (*paths[here], place[1])
                waiting.append(place)
    return (*(outside or paths[start]), "…", support.decl)
