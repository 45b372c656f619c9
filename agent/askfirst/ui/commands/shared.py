"""The options and the output that several commands have."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from askfirst.errors import AskfirstError

if TYPE_CHECKING:
    from rich.text import Text

    from askfirst.api import Project
    from askfirst.record import Record

_DOLLARS = r"\s*\$?(\d+\.?\d*|\.\d+)\s*"
_PRICE = re.compile(rf"(.*\S)\s*={_DOLLARS},{_DOLLARS}")

Folder = Annotated[str, typer.Argument(metavar="[PROJECT]", help="The folder of a Lake project.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON, and progress on standard error.")]
Only = Annotated[
    list[str] | None, typer.Option(metavar="DECL_OR_FILE", help="A declaration, file, folder or module. Repeatable.")
]
RunId = Annotated[str | None, typer.Option("--run", metavar="ID", help="A run other than the newest.")]
OtherLean = Annotated[
    bool, typer.Option("--allow-other-lean", help="Go on with another Lean version than the project asks for.")
]

Model = Annotated[str | None, typer.Option(metavar="ID", help="A Claude model. Without one, nothing is sent or spent.")]
Dollars = Annotated[str | None, typer.Option(metavar="USD", help="The most to spend. Default: 10.")]
ClusterAddress = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, for the Lean work.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Targets at once. Default: one for each core.")]
SearchSeconds = Annotated[
    str | None, typer.Option(metavar="S", help="The search's CPU time per target; 0 turns it off. Default: 15.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="For the random choices.")]
MissionFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Markdown with a goal, or a leanblueprint.")]
ShareIgnored = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE", help="A file that git ignores, and that may reach a model or cluster. Repeatable."),
]
Prices = Annotated[
    list[str] | None,
    typer.Option("--price", metavar="NAME=INPUT,OUTPUT", help="A model's dollars for a million tokens. Repeatable."),
]


def say(message: str) -> None:
    from askfirst.ui import text

    text.console(stderr=True).print(text.plain(message))


def open_project(folder: str, allow_other_lean: bool = False, mission: Path | None = None, **settings: Any) -> Project:
    """Return the project in `folder`, with `settings` from flags. `mission` is relative to the current directory."""
    from askfirst.api import Project

    settings |= {"allow_other_lean": allow_other_lean or None, "mission": mission and mission.absolute()}
    return Project(folder, say=say, **settings)


def parse_prices(options: Sequence[str] | None) -> dict[str, dict[str, float]] | None:
    """Return the setting `prices` that the values of `--price` give, or None if there are no `options`."""
    prices = {}
    for option in options or ():
        if not (match := _PRICE.fullmatch(option.strip())):
            raise AskfirstError(f"--price should be NAME=INPUT,OUTPUT, such as my-model=3,15, but it is {option!r}.")
        prices[match[1]] = {"input": float(match[2]), "output": float(match[3])}
    return prices or None


def show(result: Record | Sequence[Record], as_json: bool, lines: Callable[[Any], Iterable[Text]]) -> None:
    """`lines` is given the module that words results."""
    if as_json:
        data = [item.model_dump() for item in result] if isinstance(result, Sequence) else result.model_dump()
        print(json.dumps(data, indent=2))
    else:
        from askfirst.ui import summary, text

        text.console().print(*lines(summary), sep="\n")
