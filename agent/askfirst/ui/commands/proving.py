"""The commands that find proofs and bring them in."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from askfirst.errors import AskfirstError
from askfirst.ui.commands.shared import (
    ClusterAddress,
    Dollars,
    Folder,
    Jobs,
    Json,
    MissionFile,
    Model,
    Only,
    OtherLean,
    Prices,
    RunId,
    SearchSeconds,
    ShareIgnored,
    open_project,
    parse_prices,
    say,
    show,
)

app = typer.Typer()
_MAX_LINE = 1_000_000


@app.command()
def holes(project: Folder = ".", only: Only = None, allow_other_lean: OtherLean = False, as_json: Json = False) -> None:
    """List every sorry, with its goal."""
    found = open_project(project, allow_other_lean).holes(only or ())
    show(found, as_json, lambda summary: summary.hole_lines(found))


@app.command()
def run(
    project: Folder = ".",
    only: Only = None,
    jobs: Jobs = None,
    search_seconds: SearchSeconds = None,
    cluster: ClusterAddress = None,
    model: Model = None,
    budget: Dollars = None,
    price: Prices = None,
    mission: MissionFile = None,
    share_ignored: ShareIgnored = None,
    time_limit: Annotated[str | None, typer.Option(metavar="8h", help="End the run within this time.")] = None,
    interactive: Annotated[bool, typer.Option("--interactive", help="Answer and steer while it runs.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the newest run, or that of --run.")] = False,
    run_id: Annotated[str | None, typer.Option("--run", metavar="ID", help="The run to resume.")] = None,
    allow_other_lean: OtherLean = False,
    as_json: Json = False,
) -> None:
    """Search for proofs, and put those that pass the gate on a new branch."""
    from askfirst.ui import live, text

    limits = {"jobs": jobs, "search_seconds": search_seconds, "time_limit": time_limit, "budget": budget}
    remote = {"model": model, "prices": parse_prices(price), "cluster": cluster, "share_ignored": share_ignored}
    opened = open_project(project, allow_other_lean, mission, **limits, **remote)
    console, companion = text.console(stderr=True), None
    progress = live.Progress(console, table=not interactive)
    if interactive:
        from askfirst.ui.keyboard import Keyboard

        companion = Keyboard(console, project).attend
    try:
        result = opened.run(only or (), resume=resume, run=run_id, watch=progress.watch, companion=companion)
    except KeyboardInterrupt:
        if not progress.state:
            raise
        result = opened.status(progress.state.id)
    finally:
        progress.close()
    show(result, as_json, lambda summary: summary.run_lines(result, project, name_run=bool(run_id)))
    if result.state == "interrupted":
        raise typer.Exit(130)
    if result.state == "paused":
        raise AskfirstError(f"The run is paused, and `--resume --run {result.run}` goes on with it. {result.note}")
    if result.failure:
        raise AskfirstError(result.failure)


@app.command()
def status(project: Folder = ".", run_id: RunId = None, as_json: Json = False) -> None:
    """Show the newest run, also while it is going."""
    from askfirst.settings import Settings
    from askfirst.state import StateFolder
    from askfirst.status import kept_result

    folder = Path(project).resolve()
    kept = None if run_id else kept_result(StateFolder.of(folder, Settings.load(folder)))
    result = kept or open_project(project).status(run_id)
    show(result, as_json, lambda summary: summary.run_lines(result, project, name_run=bool(run_id)))


@app.command()
def apply(
    project: Folder = ".",
    only: Only = None,
    run_id: RunId = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check that the proofs fit, and write nothing.")] = False,
    allow_other_lean: OtherLean = False,
    as_json: Json = False,
) -> None:
    """Bring a run's proofs into your files, even if you have edited them since."""
    results = open_project(project, allow_other_lean).apply(only or (), run=run_id, write=not dry_run)
    show(results, as_json, lambda summary: summary.application_lines(results, not dry_run))
    if any(result.outcome == "error" for result in results):
        raise AskfirstError("The checker failed on some proofs, so they were not written; apply again.")
    if any(result.outcome == "refused" for result in results):
        raise typer.Exit(1)


@app.command("try")
def try_(
    project: Folder = ".",
    decl: Annotated[str | None, typer.Option(metavar="NAME", help="The declaration, by its full name.")] = None,
    hole: Annotated[str | None, typer.Option(metavar="ID", help="The hole, by its id from `holes`.")] = None,
    allow_other_lean: OtherLean = False,
    unscreened: Annotated[
        bool, typer.Option("--unscreened", help="Allow metaprograms and any option. For your own proofs.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Check candidate proofs on a warm worker.

    Reads lines such as {"proof": "by simp"}, and writes a line {"ok", "goals", "messages"} for each.
    """
    from askfirst.results import Attempt
    from askfirst.text_files import read_lines

    with open_project(project, allow_other_lean).trying(decl, hole=hole, screened=not unscreened) as attempt:
        say('Ready for lines such as {"proof": "by simp"}.')
        for line in filter(bytes.strip, read_lines(sys.stdin.buffer, _MAX_LINE)):
            try:
                request = json.loads(line) if len(line) <= _MAX_LINE else None
            except ValueError, RecursionError:
                request = None
            if (
                isinstance(request, dict)
                and isinstance(request.get("proof"), str)
                and isinstance(request.get("lemmas", ""), str)
            ):
                answer = attempt(request["proof"], request.get("hole"), request.get("lemmas", ""))
            else:
                answer = Attempt(
                    ok=False, messages=('expected one line of JSON under 1 MB, such as {"proof": "by simp"}',)
                )
            print(json.dumps(answer.model_dump()), flush=True)
