"""How long the chains under each node of a graph are. Pure."""

import graphlib
from collections.abc import Iterable, Mapping


def depths(under: Mapping[str, Iterable[str]]) -> dict[str, int]:
    """0 for a node with nothing under it. Each comes after all that is under it. Raises `graphlib.CycleError`."""
    found: dict[str, int] = {}
    for node in graphlib.TopologicalSorter(under).static_order():
        found[node] = 1 + max((found[other] for other in under.get(node, ())), default=-1)
    return found
