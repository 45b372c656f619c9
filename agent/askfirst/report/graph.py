"""Laying out which declarations rest on which. Pure."""

import graphlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from askfirst import chains
from askfirst.trace import events
from askfirst.trace.events import Event
from askfirst.trace.state import RunState

COLUMN, ROW = 270, 24


@dataclass(frozen=True)
class Node:
    id: str
    x: int
    y: int


def edges_of(run: RunState, history: Iterable[Event]) -> dict[str, set[str]]:
    """For a target's id, or a finished theorem's name: the targets that it rests on, or did before they closed."""
    ids = {place: known.id for place, known in run.by_place.items()}
    by_name = {known.target.decl: id for id, known in run.targets.items()}
    under: defaultdict[str, set[str]] = defaultdict(set)
    for event in history:
        used = {id: standing.rests_on for id, standing in event.standings.items()} if event.kind == "merged" else {}
        if isinstance(event, events.Replayed) and event.checked and event.target in run.targets:
            used = {event.target: event.uses}
        for id, supports in used.items():
            under[id] |= {ids[place] for s in supports if (place := (s.module, s.decl)) in ids}
    for id, names in run.weighed.dependants.items() if run.weighed else ():
        for name in names:
            under[by_name.get(name, name)].add(id)
    # Lean reports all that lies beneath, so what a direct support itself rests on is left out.
    below = {id: supports - {id} for id, supports in under.items()}
    return {id: s - {far for near in s for far in below.get(near, ())} for id, s in below.items() if s}


def laid_out(edges: Mapping[str, set[str]]) -> list[Node]:
    """Each to the right of all that it rests on, and about level with them."""
    try:
        depth = chains.depths({id: sorted(under) for id, under in edges.items()})
    except graphlib.CycleError:  # The theorems of a mutual block.
        depth = {id: int(id in edges) for id in sorted({*edges, *(id for under in edges.values() for id in under)})}
    columns: defaultdict[int, list[str]] = defaultdict(list)
    for id in depth:
        columns[depth[id]].append(id)
    rows: dict[str, int] = {}
    for _, column in sorted(columns.items()):
        wanted = {id: sum(rows.get(o, 0) for o in edges[id]) // len(edges[id]) if edges.get(id) else 0 for id in column}
        row = -1
        for id in sorted(column, key=wanted.__getitem__):
            rows[id] = row = max(row + 1, wanted[id])
    return [Node(id, 12 + COLUMN * depth[id], 14 + ROW * rows[id]) for id in depth]
