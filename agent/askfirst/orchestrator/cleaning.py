"""Removes old runs, except those with work that the checkout lacks."""

from collections.abc import Iterator, Sequence

from askfirst.orchestrator.applied_work import Declaration, get_drafts, is_applied, read_declarations
from askfirst.orchestrator.session import Session
from askfirst.results import Cleaned
from askfirst.state import StateFolder
from askfirst.trace import events, memory
from askfirst.trace.state import RunState
from askfirst.trace.target import TargetState


async def clean(session: Session, home: StateFolder, old: list[RunState], remove: bool) -> list[Cleaned]:
    """Report which of the runs in `old` can be removed from `home`, and remove them if `remove` is true."""
    declarations = await read_declarations(session, [known for run in old for known in _get_targets_with_work(run)])
    repository, results = session.workspace.repository, []
    for run in old:
        reason = next(_find_reasons_to_keep(home, run, declarations), None) or repository.why_kept(run.branch, run.head)
        if remove and not reason:
            repository.delete(run.branch)
            home.report(run.id).unlink(missing_ok=True)
            with home.trace() as trace:
                trace.forget(run.id, memory.KINDS)
        results.append(Cleaned(run=run.id, removed=not reason, reason=reason))
    if remove and any(result.removed for result in results):
        with home.trace() as trace:
            trace.shrink()
    return results


def _get_targets_with_work(run: RunState) -> list[TargetState]:
    """Return the targets of `run` that have a proof, a decomposition or an approved statement."""
    return [
        known for known in run.targets.values() if get_drafts(known) or known.split or known.approved or known.commit
    ]


def _find_reasons_to_keep(home: StateFolder, run: RunState, declarations: Sequence[Declaration]) -> Iterator[str]:
    """Yield the reasons not to remove `run` from `home`, given the `declarations` of the checkout."""
    if home.is_alive(run.id):
        yield "it is still going"
    if run.damage:
        yield "its trace is damaged, so it may have unapplied proofs"
    with home.trace() as trace:
        preparations = [event for _, event in trace.history(run.id) if isinstance(event, events.Prepared)]
    sources = {target_id: text for event in preparations for target_id, text in event.sources.items()}
    for known in _get_targets_with_work(run):
        if not is_applied(known, sources.get(known.id), declarations):
            yield f"its work on {known.target.label} is not applied"
    for helper in run.everyone.values():
        if helper.parent and helper.found.fills and not helper.root.is_closed:
            yield f"its proof of the helper lemma {helper.target.label} is not applied"
