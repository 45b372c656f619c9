"""The trace as rows of JSON. docs/trace.md describes them."""

from collections.abc import Iterable, Iterator
from typing import Any

from askfirst.trace import events
from askfirst.trace.events import Event
from askfirst.trace.store import FORMAT

History = Iterable[tuple[int, float, Event]]


def event_rows(history: History) -> Iterator[dict[str, Any]]:
    for number, at, event in history:
        yield {"format": FORMAT, "n": number, "at": at, **event.model_dump(mode="json")}


def step_rows(history: History) -> Iterator[dict[str, Any]]:
    """From the latest replay of each proof."""
    replays = {(e.target, e.hole, e.proof): e for _, _, e in history if isinstance(e, events.Replayed)}
    for replay in replays.values():
        state = replay.start
        for index, step in enumerate(replay.steps):
            yield {
                "target": replay.target,
                "hole": replay.hole,
                "engine": replay.engine,
                "finished": replay.ok,
                "step": index,
                "state": list(state),
                "tactic": step.tactic,
                "next_state": None if step.error else list(step.goals),
                "error": step.error,
            }
            state = step.goals
