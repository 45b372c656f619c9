"""What each target needs next, and which matter most. Pure functions of a run's state."""

from collections import defaultdict
from collections.abc import Callable
from typing import Literal

from askfirst.lean.wire import Support
from askfirst.protocol.targets import Phase
from askfirst.trace.state import RunState
from askfirst.trace.target import TargetState

Step = Literal["audit", "merge", "restate", "reapply", "search", "retry", "join", "abandon", "researcher", "writer"]

RETRIES = 2


def next_step(run: RunState, known: TargetState) -> Step | None:
    if run.settings.get("edits", "target") != "target":
        return _freely(run, known)
    if step := _get_pending_step(known):
        return step if step != known.failed_step else None
    if known.error or known.is_refuted or known.is_complete or not known.is_wanted:
        return None
    if known.to_reapply:
        return "reapply"
    if _needs_search(run, known):
        return "search"
    if known.has_news and known.retries < RETRIES and not (known.split or known.conversation or run.outside):
        return "retry"
    if known.split:
        if all(helper.is_complete for helper in known.helpers):
            return "join"
        return "abandon" if any(is_lost(run, helper) for helper in known.helpers) else None
    if not run.settings.get("model") or known.halted:
        return None
    if known.conversation:
        return known.conversation.began.role
    if known.is_waiting or has_given_up(run, known):
        return None
    return "researcher" if known.wants_research else "writer"


def _get_pending_step(known: TargetState) -> Step | None:
    """Return the step that takes a proof or an approved statement of `known` towards the branch."""
    if known.needs_vacuity_check:
        return "audit"
    if known.found != known.merged and not known.is_proof_held:
        return "merge"
    return "restate" if known.approved else None


def _freely(run: RunState, known: TargetState) -> Step | None:
    """One agent has all the run's targets, under the name of the first. Its files are scored, and never merged."""
    if not known.error and not known.is_complete and not known.is_refuted and _needs_search(run, known):
        return "search"
    if known is not next(iter(run.targets.values())) or known.error or known.halted:
        return None
    closed = len(run.scores[-1].closed) if run.scores else 0
    return "writer" if known.conversation or (closed < len(run.targets) and not has_given_up(run, known)) else None


def _needs_search(run: RunState, known: TargetState) -> bool:
    """A target that the search left gets another try only with more time, or with something new from the person."""
    if known.advice_searched < len(known.inquiry.advice):
        return True
    if run.outside:
        return not known.searched and (known.has_earlier_proof or known.merged.statement is not None)
    return not known.searched or (not known.rejection and run.settings.get("search_seconds", 0) > known.allowed)


def has_given_up(run: RunState, known: TargetState) -> bool:
    return bool(known.fruitless >= run.settings.get("patience", 1))


def is_lost(run: RunState, helper: TargetState) -> bool:
    if helper.is_complete or helper.split:
        return False
    return helper.status in ("refuted", "error", "skipped") or (has_given_up(run, helper) and not helper.is_waiting)


def phase(run: RunState, known: TargetState) -> Phase:
    if known.searching and not known.is_refuted:
        return "searching"
    if known.conversation and known.conversation.live:
        return "writing" if known.conversation.began.role == "writer" else "researching"
    if (step := next_step(run, known)) and (step != "retry" or run.settings.get("model")):
        return "merging" if step in ("audit", "merge") else "queued"
    return "splitting" if any(phase(run, helper) != "done" for helper in known.helpers) else "done"


def holds_up(run: RunState) -> Callable[[TargetState], list[str]]:
    """For a target: the theorems that rest on it, in the snapshot or through the proofs found since."""
    dependants = run.weighed.dependants if run.weighed else {}
    leaning: defaultdict[tuple[str, str | None], list[TargetState]] = defaultdict(list)
    for known in run.targets.values():
        for support in known.standing.rests_on if known.standing else ():
            leaning[support.module, support.decl].append(known)

    def names(known: TargetState) -> list[str]:
        if known.parent:
            return [known.parent.target.label, *names(known.parent)]
        above = leaning.get((known.target.module, known.target.decl), [])
        through = [name for other in above for name in (other.target.label, *dependants.get(other.id, ()))]
        return list(dict.fromkeys([*dependants.get(known.id, ()), *through]))

    return names


def worth(run: RunState) -> Callable[[TargetState], tuple[int, int, int]]:
    """A sort key: what the person picked, then the mission's stages in order, then what holds up most."""
    names, stages = holds_up(run), run.mission.stages if run.mission else ()

    def key(known: TargetState) -> tuple[int, int, int]:
        served = {known.root.target.decl, *names(known.root)}
        stage = next((index for index, decl in enumerate(stages) if decl in served), len(stages))
        return -max(known.picked, known.root.picked), stage, -len(served)

    return key


def under(run: RunState, stage: str) -> dict[Support, bool]:
    """Each sorry and axiom that a stage of the mission has rested on, and whether it is closed."""
    waiting, closed = list(run.weighed.stages.get(stage, ()) if run.weighed else ()), {}
    while waiting:
        if (support := waiting.pop()) not in closed:
            known = run.by_place.get((support.module, support.decl))
            closed[support] = known is not None and known.is_closed
            waiting += known.standing.rests_on if known and known.standing else ()
    return closed
