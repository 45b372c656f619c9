"""One run's work on an open session: what a real run, a repeated one and a trial have in common."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from askfirst.orchestrator.merging import Merger
from askfirst.orchestrator.run import Companion, Orchestrator
from askfirst.orchestrator.session import Session
from askfirst.protocol.purse import MIN_SHARE_DOLLARS, Purse
from askfirst.protocol.targets import Target
from askfirst.settings import Settings
from askfirst.trace.events import Ending
from askfirst.trace.journal import Journal
from askfirst.trace.state import RunState
from askfirst.work.shop import Shop
from askfirst.workspace.workspace import Workspace

if TYPE_CHECKING:
    from askfirst.agents.client import Caller
    from askfirst.agents.loop import Agents
    from askfirst.agents.prompts import Prompts

type Hire = Callable[[Shop, Workspace], Agents]

_SHARES = 4
"""Unless the settings say otherwise, one target may take this part of the budget: a quarter."""


def hiring(client: Caller, prompts: Prompts) -> Hire:
    from askfirst.agents.loop import Agents

    def hire(shop: Shop, workspace: Workspace) -> Agents:
        run, settings = shop.run, shop.settings
        spent = {known.id: known.cost for known in run.targets.values()}
        purse = Purse(settings.budget, lambda: _share(run, settings), spent, run.unconfirmed)
        return Agents(shop, workspace, client, purse, prompts)

    return hire


async def conduct(
    session: Session,
    targets: Sequence[Target],
    settings: Settings,
    journal: Journal,
    hire: Hire | None,
    companion: Companion | None = None,
    deadline: float | None = None,
) -> tuple[Ending, str | None]:
    """How it ended, and anything that the person should be told."""
    session.enlist(targets, journal)
    with Merger.open(session, journal) as merger:
        if journal.state.mission:
            await merger.weigh()
        shop = session.shop(journal, settings)
        orchestrator = Orchestrator(session, shop, merger, hire(shop, session.workspace) if hire else None)
        ending = await orchestrator.run(deadline, companion)
        return ending, " ".join(filter(None, [orchestrator.pause, merger.note])) or None


def _share(run: RunState, settings: Settings) -> float:
    """One target's ceiling. As fewer are left to share the budget, each may have more."""
    if settings.target_budget is not None:
        return settings.target_budget
    rivals = sum(k.cost > 0 or (k.status in ("open", "waiting") and not k.is_complete) for k in run.targets.values())
    return max(settings.budget / max(1, min(_SHARES, rivals)), min(settings.budget, MIN_SHARE_DOLLARS))
