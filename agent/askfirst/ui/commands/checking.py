"""The commands that judge a project, a change or the set-up."""

from pathlib import Path
from typing import Annotated

import typer

from askfirst.ui.commands.shared import (
    Dollars,
    Folder,
    Json,
    MissionFile,
    Model,
    Only,
    OtherLean,
    Prices,
    ShareIgnored,
    open_project,
    parse_prices,
    say,
    show,
)

app = typer.Typer()


@app.command()
def verify(
    project: Folder = ".",
    base: Annotated[str, typer.Option(metavar="REV", help="The commit to compare with.")] = "HEAD",
    target: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Must be proved. Repeatable.")] = None,
    restated: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A declaration that may have another statement or value. Repeatable."),
    ] = None,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Permit a change, as its rejection names it. Repeatable.")
    ] = None,
    tier: Annotated[
        int, typer.Option(metavar="0..3", help="Stop after: 0 build, 1 axioms, 2 replay, 3 statements.")
    ] = 3,
    allow_other_lean: OtherLean = False,
    as_json: Json = False,
) -> None:
    """Check that the working tree only improves on a commit: no changed statement, new sorry or bogus proof."""
    opened = open_project(project, allow_other_lean)
    result = opened.verify(base, target or (), tier=tier, restated=restated or (), allow=allow or ())
    show(result, as_json, lambda summary: summary.verification_lines(result))
    if not result.ok:
        raise typer.Exit(1)


@app.command()
def audit(
    project: Folder = ".",
    only: Only = None,
    model: Model = None,
    budget: Dollars = None,
    mission: MissionFile = None,
    price: Prices = None,
    share_ignored: ShareIgnored = None,
    allow_other_lean: OtherLean = False,
    as_json: Json = False,
) -> None:
    """Look for statements that are false, vacuous or about junk values. Fails on a refutation or a broken file."""
    settings = {"model": model, "budget": budget, "prices": parse_prices(price), "share_ignored": share_ignored}
    findings = open_project(project, allow_other_lean, mission, **settings).audit(only or ())
    show(findings, as_json, lambda summary: summary.finding_lines(findings))
    if any(finding.is_failure for finding in findings):
        raise typer.Exit(1)


@app.command()
def support(
    project: Folder = ".",
    decl: Annotated[str | None, typer.Option(metavar="NAME", help="Show the paths under this declaration.")] = None,
    allow_other_lean: OtherLean = False,
    as_json: Json = False,
) -> None:
    """Show the open sorries and custom axioms that theorems rest on, and which would unblock most."""
    overview = open_project(project, allow_other_lean).support(decl)
    show(overview, as_json, lambda summary: summary.overview_lines(overview, decl is not None))


@app.command()
def page(
    project: Folder = ".",
    output: Annotated[str, typer.Option(metavar="FILE", help="Relative to the project.")] = "STATUS.md",
    check: Annotated[bool, typer.Option("--check", help="Write nothing, and fail if the page is out of date.")] = False,
    allow_other_lean: OtherLean = False,
) -> None:
    """Write a Markdown page with the status of every theorem."""
    was_current = open_project(project, allow_other_lean).page(output, check=check)
    if check and not was_current:
        say(f"{output} is out of date; `askfirst page` rewrites it.")
        raise typer.Exit(1)
    say(f"{output} is up to date." if was_current else f"Wrote {output}.")


@app.command()
def blueprint(
    project: Folder = ".",
    path: Annotated[str, typer.Option(metavar="FILE", help="Its folder or main file, in the project.")] = "blueprint",
    allow_other_lean: OtherLean = False,
    as_json: Json = False,
) -> None:
    """Compare a leanblueprint's \\leanok marks with Lean. Fails if they disagree."""
    found = open_project(project, allow_other_lean).blueprint(path)
    show(found, as_json, lambda summary: summary.disagreement_lines(found))
    if found:
        raise typer.Exit(1)


@app.command()
def doctor(
    project: Folder = ".",
    qualify: Annotated[
        bool, typer.Option("--qualify", help="Run bogus and honest proofs through the gate, and test the worker.")
    ] = False,
    allow_other_lean: OtherLean = False,
    as_json: Json = False,
) -> None:
    """Say what is here, what is missing and how to mend it."""
    import asyncio

    from askfirst.doctor import examine

    findings = asyncio.run(examine(Path(project).resolve(), allow_other_lean, qualify, say))
    show(findings, as_json, lambda summary: summary.checkup_lines(findings))
    if not all(finding.ok for finding in findings):
        raise typer.Exit(1)
