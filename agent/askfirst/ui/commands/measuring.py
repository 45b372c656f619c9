"""The commands for experiments."""

from pathlib import Path
from typing import Annotated, Any

import typer

from askfirst.errors import AskfirstError
from askfirst.ui.commands.shared import (
    ClusterAddress,
    Dollars,
    Folder,
    Jobs,
    Json,
    Model,
    Only,
    OtherLean,
    Prices,
    SearchSeconds,
    Seed,
    ShareIgnored,
    open_project,
    parse_prices,
    say,
    show,
)

app = typer.Typer()


@app.command()
def knockout(
    output: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the new repository goes.")],
    project: Folder = ".",
    count: Annotated[int, typer.Option(metavar="N", help="How many proofs to remove.")] = 50,
    seed: Seed = 0,
    only: Only = None,
    lines: Annotated[str, typer.Option(metavar="A..B", help="The length of a proof, such as 3..20.")] = "1..",
    depth: Annotated[str, typer.Option(metavar="A..B", help="The longest chain of theorems under it.")] = "0..",
    helpers: Annotated[
        bool, typer.Option("--remove-helpers", help="Remove lemmas that only those proofs use.")
    ] = False,
    allow_other_lean: OtherLean = False,
    as_json: Json = False,
) -> None:
    """Make a benchmark of a finished project, by replacing a sample of its proofs with `sorry`."""
    from askfirst.ui import experiments

    choice = {"count": count, "seed": seed, "lines": lines, "depth": depth, "remove_helpers": helpers}
    result = open_project(project, allow_other_lean).knockout(output, only or (), **choice)
    show(result, as_json, lambda _: experiments.knockout_lines(result))


@app.command()
def ablate(
    project: Folder = ".",
    arms: Annotated[str, typer.Option(metavar="A,B", help="Default: all six, or `search` with no model.")] = "",
    repeats: Annotated[int | None, typer.Option(metavar="N", help="Trials of a target in an arm. Default: 1.")] = None,
    model: Model = None,
    budget: Dollars = None,
    price: Prices = None,
    trial_budget: Annotated[float | None, typer.Option(metavar="USD", help="Default: an equal share.")] = None,
    only: Only = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    search_seconds: SearchSeconds = None,
    cluster: ClusterAddress = None,
    share_ignored: ShareIgnored = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the newest experiment, or add to it.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the most that it can cost, and stop.")] = False,
    allow_other_lean: OtherLean = False,
    as_json: Json = False,
) -> None:
    """Measure what each part of the framework adds, in paired trials."""
    from askfirst.ui import experiments, text

    limits: dict[str, Any] = {"budget": budget, "jobs": jobs, "search_seconds": search_seconds}
    remote = {"model": model, "prices": parse_prices(price), "cluster": cluster, "share_ignored": share_ignored}
    opened = open_project(project, allow_other_lean, None, **limits, **remote)
    design = {"repeats": repeats, "trial_budget": trial_budget, "seed": seed, "resume": resume, "dry_run": dry_run}
    with experiments.progress(text.console(stderr=True)) as watch:
        result = opened.ablate([arm for arm in arms.split(",") if arm.strip()], only or (), watch=watch, **design)
    show(result, as_json, lambda _: experiments.findings_lines(result))
    if result.state == "paused":
        raise AskfirstError(f"The experiment is paused, and --resume goes on with it. {result.note}")


@app.command()
def sorrydb(
    tasks: Annotated[Path, typer.Argument(metavar="TASKS", help="A SorryDB list of sorries, in JSON.")],
    repos: Annotated[list[Path], typer.Option(metavar="FOLDER", help="A repository, or a folder of them. Repeatable.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where the results go. It must not exist.")],
    jobs: Jobs = None,
    search_seconds: SearchSeconds = None,
    model: Model = None,
    budget: Dollars = None,
    price: Prices = None,
    allow_other_lean: OtherLean = False,
    as_json: Json = False,
) -> None:
    """Work on SorryDB's tasks, in repositories that you have checked out, and write its results format."""
    from askfirst.api import sorrydb
    from askfirst.ui import text

    settings: dict[str, Any] = {"jobs": jobs, "search_seconds": search_seconds, "model": model, "budget": budget}
    settings |= {"prices": parse_prices(price), "allow_other_lean": allow_other_lean or None}
    results = sorrydb(tasks, repos, output, say=say, **settings)
    tally = f"{sum(result.proof_verified for result in results)} of {len(results)} proved; the results are in {output}."
    show(results, as_json, lambda _: [text.plain(tally)])
