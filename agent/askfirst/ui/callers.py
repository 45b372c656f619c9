"""Tells the callers of `askfirst tool` apart, although every call is a new process.

A coding agent may also start a new shell, session or wrapper for every call. What lasts is the agent's own process, so
a call belongs to the agent whose previous call's nearest surviving ancestor is also an ancestor of this one.
"""

import contextlib

import psutil

from askfirst.orchestrator.claims import OutsideAgent


class Callers:
    def __init__(self) -> None:
        self._named: dict[str, OutsideAgent] = {}
        self._ancestors: dict[OutsideAgent, list[psutil.Process]] = {}
        """For each unnamed agent: the ancestors of its last call, the nearest first."""

    def identify_agent(self, name: str | None, pid: int) -> OutsideAgent:
        """Return the agent called `name`, or without a name the one that started the process `pid`."""
        if name:
            return self._named.setdefault(name, OutsideAgent(name))
        ancestors = _list_ancestors(pid)
        ranks = {agent: rank for agent, old in self._ancestors.items() if (rank := _rank_match(old, ancestors))}
        agent = min(ranks, key=ranks.__getitem__) if ranks else OutsideAgent()
        self._ancestors[agent] = ancestors
        return agent


def _rank_match(previous: list[psutil.Process], current: list[psutil.Process]) -> tuple[int, int] | None:
    """Return the distance between the ancestors of a `previous` call and `current`, or None for another agent's."""
    survivor = next(filter(_is_alive, previous), None)
    if survivor is None:
        return len(current), 0
    if survivor not in current:
        return None
    return current.index(survivor), abs(current.index(survivor) - previous.index(survivor))


def _list_ancestors(pid: int) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).parents()
    return []


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
