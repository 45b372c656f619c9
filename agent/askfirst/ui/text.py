"""Showing text that came from a project or from Lean."""

import shlex
import textwrap
from typing import TYPE_CHECKING

from askfirst.markup import replace_control_characters

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

STYLES = {
    "proved": "green",
    "conditional": "yellow",
    "vacuous": "yellow",
    "checked": "blue",
    "refuted": "magenta",
    "waiting": "cyan",
    "open": "red",
    "skipped": "dim",
    "error": "bold red",
}


def printable(text: str) -> str:
    return replace_control_characters(text)


def plain(text: str, style: str = "", indent: int = 0) -> Text:
    """Text that stays text: no markup, and no control character that reaches the terminal."""
    from rich.text import Text

    return Text(textwrap.indent(printable(text), " " * indent), style=style)


def console(stderr: bool = False) -> Console:
    from rich.console import Console

    return Console(stderr=stderr, soft_wrap=True, highlight=False, markup=False, emoji=False)


def shortened(text: str, most: int, head: bool = False) -> str:
    """Its last lines, which in a goal matter most, or its first."""
    lines = text.split("\n")
    return text if len(lines) <= most else "\n".join([*lines[:most], "…"] if head else ["…", *lines[-most:]])


def as_argument(project: str) -> str:
    """The project's folder in a command that is suggested, with the space before it."""
    return "" if project == "." else f" {shlex.quote(project)}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}h{minutes % 60:02}m" if minutes >= 60 else f"{minutes}m{rest:02}s" if minutes else f"{rest}s"
    )


def count(number: int, one: str, many: str = "") -> str:
    return f"{number} {one if number == 1 else many or one + 's'}"
