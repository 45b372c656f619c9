"""The commands through which the person answers and steers."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from askfirst.errors import AskfirstError
from askfirst.ui.commands.shared import (
    Folder,
    Json,
    RunId,
    open_project,
    show,
)

if TYPE_CHECKING:
    from askfirst.trace.events import Steering

app = typer.Typer()


@app.command()
def questions(project: Folder = ".", run_id: RunId = None, as_json: Json = False) -> None:
    """List the questions that wait for you, the most valuable first."""
    from askfirst.ui import asking, text

    waiting = open_project(project).questions(run_id)
    run_option = f" --run {shlex.quote(run_id)}" if run_id else ""
    show(waiting, as_json, lambda _: asking.questions_lines(waiting, text.as_argument(project) + run_option))


@app.command()
def answer(
    id: Annotated[str, typer.Option("--id", metavar="ID", help="The question, from `questions`.")],
    project: Folder = ".",
    text: Annotated[str, typer.Option("--text", metavar="TEXT", help="Lemma names, tactics, a sketch or prose.")] = "",
    file: Annotated[
        str | None,
        typer.Option("--file", metavar="FILE", help="The same, or theorems, in a file; - is standard input."),
    ] = None,
    approve: Annotated[
        bool, typer.Option("--approve", help="Approve the proposed change of statement, or the proof of a vacuous one.")
    ] = False,
    statement: Annotated[str, typer.Option(metavar="TEXT", help="Change the statement to this signature.")] = "",
    run_id: RunId = None,
    as_json: Json = False,
) -> None:
    """Answer a question, while the run is going or afterwards."""
    from askfirst.orchestrator.person import MAX_ANSWER
    from askfirst.paths import refuse_escaping_symlink
    from askfirst.text_files import read_standard_input, read_text

    opened, file_text = open_project(project), ""
    if file == "-":
        file_text = read_standard_input(4 * MAX_ANSWER)
    elif file:
        refuse_escaping_symlink(opened.folder, Path(file).absolute(), "--file")
        file_text = read_text(Path(file), 4 * MAX_ANSWER)
    text = "\n\n".join(filter(None, [text, file_text]))
    receipt = opened.answer(id, text, approve=approve, statement=statement, run=run_id)
    show(receipt, as_json, lambda summary: summary.receipt_lines(receipt, project))


@app.command()
def steer(
    decl: Annotated[str, typer.Option(metavar="NAME", help="The target.")],
    project: Folder = ".",
    first: Annotated[bool, typer.Option("--next", help="Work on it next.")] = False,
    skip: Annotated[bool, typer.Option("--skip", help="Leave it alone in this run.")] = False,
    route: Annotated[str | None, typer.Option(metavar="TEXT", help="The route to take.")] = None,
    forbid: Annotated[str | None, typer.Option(metavar="TEXT", help="A route not to take.")] = None,
    run_id: RunId = None,
    as_json: Json = False,
) -> None:
    """Pick the next target or its route, forbid a route, or skip a target."""
    wishes: dict[Steering, str | None] = {
        "next": "" if first else None,
        "skip": "" if skip else None,
        "route": route,
        "forbid": forbid,
    }
    given = [(action, text) for action, text in wishes.items() if text is not None]
    if len(given) != 1:
        raise AskfirstError("Give one of --next, --skip, --route and --forbid.")
    receipt = open_project(project).steer(decl, *given[0], run=run_id)
    show(receipt, as_json, lambda summary: summary.receipt_lines(receipt, project))


@app.command()
def dead_ends(
    project: Folder = ".",
    decl: Annotated[str | None, typer.Option(metavar="NAME", help="Only this target's.")] = None,
    add: Annotated[str | None, typer.Option(metavar="TEXT", help="Add one, for --decl.")] = None,
    remove: Annotated[str | None, typer.Option(metavar="ID", help="Remove one.")] = None,
    run_id: RunId = None,
    as_json: Json = False,
) -> None:
    """List what is known to fail, add to it, or remove from it."""
    opened = open_project(project)
    if add is not None:
        if not decl:
            raise AskfirstError("--add needs the target, as --decl NAME.")
        opened.steer(decl, "forbid", add, run=run_id)
    if remove:
        opened.forget(remove, run=run_id)
    found = opened.dead_ends(decl, run=run_id)
    show(found, as_json, lambda summary: summary.dead_end_lines(found))
