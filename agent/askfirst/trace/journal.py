"""A running run's pen: each event is stored, then folded. Other processes may append the person's answers."""

from collections.abc import Callable

from askfirst.trace import memory
from askfirst.trace.events import Event
from askfirst.trace.memory import Memory
from askfirst.trace.state import RunState
from askfirst.trace.store import Trace

Consequences = Callable[[RunState, Event], list[Event]]

_PATIENCE = 600
"""Seconds for which a run stands still on a full disk, rather than drop what it has paid for."""


class Journal:
    def __init__(self, trace: Trace, run: str, consequences: Consequences, remembered: Memory | None = None) -> None:
        """`consequences` gives the events that follow from one, which are recorded after it."""
        self._consequences = consequences
        self._trace = trace
        self._read = 0
        self.state = RunState(run)
        self.watchers: list[Callable[[RunState, Event], None]] = []
        self.memory = Memory(())
        self.catch_up()
        self.memory = remembered or Memory(trace.of_kinds(memory.KINDS))

    def record(self, event: Event) -> None:
        number, at = self._trace.append(self.state.id, event, _PATIENCE)
        if number > self._read + 1:
            self.catch_up(before=number)
        self._read = number
        self.state.apply(at, event)
        self._notify_observers(event)
        for following in self._consequences(self.state, event):
            self.record(following)

    def history(self) -> list[tuple[float, Event]]:
        return self._trace.history(self.state.id)

    def catch_up(self, before: int = 2**62) -> None:
        for number, at, event in list(self._trace.events(self.state.id, self._read, before)):
            self._read = number
            if self.state.apply_stored(at, event):
                self._notify_observers(event)

    def _notify_observers(self, event: Event) -> None:
        self.memory.observe(event)
        for watch in self.watchers:
            watch(self.state, event)
