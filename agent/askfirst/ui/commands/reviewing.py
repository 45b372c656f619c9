"""The commands that look back on a run."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from askfirst.errors import AskfirstError
from askfirst.ui.commands.shared import (
    Folder,
    Json,
    Only,
    OtherLean,
    RunId,
    open_project,
    show,
)

app = typer.Typer()


@app.command()
def report(
    project: Folder = ".",
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: among the logs.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print a summary for a pull request instead.")] = False,
    run_id: RunId = None,
    as_json: Json = False,
) -> None:
    """Write a run's report, as one HTML file, and print where it is."""
    opened = open_project(project)
    result = opened.summary(run_id) if markdown else str(opened.report(output, run=run_id))
    print(json.dumps({"markdown" if markdown else "report": result}) if as_json else result)


@app.command()
def trace(
    project: Folder = ".",
    decl: Annotated[str | None, typer.Option(metavar="NAME", help="One target. Default: all.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Show prompts and results whole.")] = False,
    lines: Annotated[bool, typer.Option("--jsonl", help="Export the events as JSON Lines.")] = False,
    steps: Annotated[bool, typer.Option("--steps", help="Export (state, tactic, next state) rows.")] = False,
    run_id: RunId = None,
    as_json: Json = False,
) -> None:
    """Tell a target's story, or export the trace."""
    from askfirst.trace import export
    from askfirst.ui import story, text

    history = open_project(project).trace(decl, run=run_id)
    rows = export.step_rows(history) if steps else export.event_rows(history)
    if as_json:
        print(json.dumps(list(rows)))
    elif lines or steps:
        sys.stdout.writelines(json.dumps(row) + "\n" for row in rows)
    else:
        text.console().print(*story.story_lines(history, full, named=not decl), sep="\n")


@app.command()
def methods(
    project: Folder = ".",
    only: Annotated[list[str] | None, typer.Option(metavar="FILE", help="Mine only these files. Repeatable.")] = None,
    name: Annotated[str | None, typer.Option(metavar="METHOD", help="Explain this one.")] = None,
    text: Annotated[bool, typer.Option("--text", help="Print entries for askfirst-methods.toml.")] = False,
    every: Annotated[bool, typer.Option("--all", help="List all, and not the first 20.")] = False,
    gaps: Annotated[bool, typer.Option("--gaps", help="Show the open goals that no method fits.")] = False,
    run_id: RunId = None,
    allow_other_lean: OtherLean = False,
    as_json: Json = False,
) -> None:
    """List and explain the method library: your methods, and those mined from the project's proofs."""
    from askfirst.settings import suggest
    from askfirst.ui import methods
    from askfirst.ui.text import printable

    opened = open_project(project, allow_other_lean)
    if gaps:
        found = opened.gaps(run_id)
        show(found, as_json, lambda _: methods.gap_lines(found))
        return
    library = opened.methods(only or ())
    entries = [entry for entry in library if name in (None, entry.name)]
    if name and not entries:
        raise AskfirstError(f"There is no method `{name}`{suggest(name, [entry.name for entry in library]) or '.'}")
    if text and not as_json:
        print(*(printable(f"\n{entry.text}") for entry in entries), sep="\n")
    else:
        show(
            entries,
            as_json,
            lambda _: methods.entry_lines(entries[0], True) if name else methods.library_lines(entries, every),
        )


@app.command()
def replay(
    project: Folder = ".",
    only: Only = None,
    run_id: RunId = None,
    allow_other_lean: OtherLean = False,
    as_json: Json = False,
) -> None:
    """Replay a run's proofs tactic by tactic, in LeanDojo if it is installed. Fails if one does not finish."""
    replays = open_project(project, allow_other_lean).replay(only or (), run=run_id)
    show(replays, as_json, lambda summary: summary.replay_lines(replays))
    if not all(one.ok for one in replays):
        raise typer.Exit(1)


@app.command()
def rerun(
    project: Folder = ".", run_id: RunId = None, allow_other_lean: OtherLean = False, as_json: Json = False
) -> None:
    """Repeat a run from its recorded replies, offline and for nothing. Fails if it goes differently."""
    result = open_project(project, allow_other_lean).rerun(run_id)
    show(result, as_json, lambda summary: summary.rerun_lines(result))
    if result.divergences:
        raise typer.Exit(1)


@app.command()
def clean(
    project: Folder = ".",
    keep: Annotated[int, typer.Option(metavar="N", help="How many of the newest runs to keep, at least 1.")] = 1,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go, and remove nothing.")] = False,
    allow_other_lean: OtherLean = False,
    as_json: Json = False,
) -> None:
    """Remove old runs with their branches and reports, except those with a proof that you have not applied."""
    results = open_project(project, allow_other_lean).clean(keep, remove=not dry_run)
    show(results, as_json, lambda summary: summary.cleaned_lines(results, keep, not dry_run))
