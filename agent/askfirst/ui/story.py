"""A target's story, in the terminal."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from askfirst.trace import events
from askfirst.trace.events import Event
from askfirst.trace.story import entry
from askfirst.ui.text import duration, plain, shortened

_TONES = {"": "default", "good": "green", "bad": "red", "note": "yellow"}
_LINES = 12


def story_lines(history: Sequence[tuple[int, float, Event]], full: bool, named: bool) -> Iterator[Text]:
    """With `named`, each entry says which target it is about. A helper lemma's always does."""
    for number, at, event in history:
        if told := entry(event):
            name = event.target.rpartition(":")[2] if isinstance(event, events.OnTarget) else ""
            whose = f"{name}: " if name and (named or "/" in name) else ""
            yield plain(f"#{number:<5}{duration(at - history[0][1]):>7}  ", "dim") + plain(
                whose + told.title, f"not dim {_TONES[told.tone]}"
            )
            if told.body:
                yield plain(told.body if full else shortened(told.body, _LINES, head=True), indent=8)
    if not history:
        yield plain("Nothing has happened to it yet.")
