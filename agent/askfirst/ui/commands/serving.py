"""The commands that serve outside agents."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from askfirst.ui.commands.shared import (
    Folder,
    Json,
    Only,
    OtherLean,
    ShareIgnored,
    open_project,
    say,
)

app = typer.Typer()


@app.command()
def mcp(
    project: Folder = ".", only: Only = None, allow_other_lean: OtherLean = False, share_ignored: ShareIgnored = None
) -> None:
    """Serve the agents' tools to an MCP client, such as Claude Code. Needs no API key."""
    import asyncio

    from askfirst.ui.mcp import serve

    asyncio.run(serve(open_project(project, allow_other_lean, share_ignored=share_ignored).desk(only or ())))


@app.command()
def tool(
    name: Annotated[str, typer.Argument(metavar="[TOOL]", help="A tool, or `stop`. None lists them.")] = "",
    words: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE | JSON | -]...", show_default=False)] = None,
    project: Annotated[str, typer.Option(metavar="FOLDER", help="The folder of a Lake project.")] = ".",
    agent: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", envvar="ASKFIRST_AGENT", help="The caller's name. Default: by its parent process."
        ),
    ] = None,
    allow_other_lean: OtherLean = False,
    share_ignored: ShareIgnored = None,
    as_json: Json = False,
) -> None:
    """Call one of the agents' tools from a shell. Exits with 1 if the call is refused."""
    from askfirst.ui import shell, text

    options = {"allow_other_lean": allow_other_lean, "share_ignored": share_ignored}
    flags: dict[str, Any] = {option: value for option, value in options.items() if value}
    if not name:
        from askfirst.ui.manual import tool_manual

        print(tool_manual(open_project(project, **flags).desk(), as_json))
        return
    report = say if sys.stderr.isatty() else lambda _: None  # To an agent, progress would be part of the result.
    result, is_error = shell.call(Path(project).resolve(), name, shell.arguments(words or ()), agent, flags, report)
    print(json.dumps({"text": result, "is_error": is_error}) if as_json else text.printable(result))
    if is_error:
        raise typer.Exit(1)


@app.command(hidden=True)
def tool_server(project: Folder, flags: str) -> None:
    """Serve `askfirst tool` for `project`, with the settings in the JSON object `flags`."""
    import asyncio

    from askfirst.ui.tool_server import serve

    asyncio.run(serve(open_project(project, **json.loads(flags)).desk(), Path(project)))
