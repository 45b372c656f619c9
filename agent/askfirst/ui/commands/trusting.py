"""The command through which the user approves what a project supplies."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from askfirst.ui.commands.shared import Folder, Json, open_project, show

if TYPE_CHECKING:
    from rich.text import Text

    from askfirst.trust import Approval

app = typer.Typer()


@app.command()
def trust(
    project: Folder = ".",
    revoke: Annotated[bool, typer.Option("--revoke", help="Withdraw the approval.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what needs approval, and change nothing.")] = False,
    run_id: Annotated[
        str | None, typer.Option("--run", metavar="ID", help="Approve this stored run instead of the settings file.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Approve askfirst.toml as it stands, so that it may choose models, prices, budgets and outside paths."""
    approval = open_project(project).trust(revoke=revoke, write=not dry_run, run=run_id)
    show(approval, as_json, lambda _: _format_approval(approval))


def _format_approval(approval: Approval) -> Iterator[Text]:
    from askfirst.ui.text import plain

    for setting in approval.settings:
        name = setting.name.replace("\n", "\\n")
        yield plain(f"{name} = {setting.format_value()}", indent=2) + plain(f"  # {setting.reason}", "dim")
    remark = "" if approval.settings else " Nothing in it needs approval."
    yield plain(f"{'Approved' if approval.approved else 'Not approved'}: {approval.subject}.{remark}", "bold")
