"""A run's result, as a pure function of its state."""

from askfirst.protocol.targets import Status
from askfirst.run_result import BrokenFile, Milestone, RunResult, TargetResult
from askfirst.trace import plan
from askfirst.trace.questions import open_unknowns
from askfirst.trace.state import RunState
from askfirst.trace.target import TargetState


def result_of(state: RunState) -> RunResult:
    return RunResult(
        run=state.id,
        branch=state.branch,
        cost_usd=round(state.cost, 6),
        unconfirmed_usd=round(state.unconfirmed, 6),
        state=state.ending or "killed",
        snapshot=state.snapshot,
        head=state.head,
        seconds=round(state.seconds, 2),
        sorries=state.sorries,
        sorries_left=state.sorries_left,
        targets=tuple(_target(state, known) for known in state.targets.values()),
        broken=tuple(BrokenFile(file=file, reason=reason) for file, reason in state.broken.items()),
        note=state.note,
        damage=tuple(state.damage),
        report=None,
        questions=sum(len(open_unknowns(state, known)) for known in state.everyone.values()),
        milestones=tuple(
            _milestone(state, decl) for decl in (state.weighed.stages if state.mission and state.weighed else ())
        ),
    )


def _target(run: RunState, state: TargetState) -> TargetResult:
    target = state.target
    return TargetResult(
        file=target.file,
        decl=target.decl,
        line=state.root.target.line,
        status=state.status,
        failure_modes=tuple(state.failure_modes),
        disagreement=state.disagreement,
        phase=plan.phase(run, state),
        holes=len(target.holes),
        proofs=tuple(state.merged.fills[hole.id] for hole in target.holes if hole.id in state.merged.fills),
        commit=state.commit,
        rests_on=state.standing.rests_on if state.standing else (),
        stuck=tuple(state.goals) if state.searched else (),
        reason=state.reason,
        findings=state.findings,
        search_seconds=round(state.spent, 2),
        attempts=state.attempts,
        cost_usd=round(state.cost, 6),
        lemmas=state.merged.lemmas,
        restated=state.merged.statement,
        helpers=tuple(_target(run, helper) for helper in state.helpers),
    )


def _milestone(run: RunState, decl: str) -> Milestone:
    closed = plan.under(run, decl)
    left = sum(not is_closed for is_closed in closed.values())
    own = next((known.status for known in run.targets.values() if known.target.decl == decl), None)
    is_open = any(support.decl == decl for support in closed)
    status: Status = own or ("open" if is_open else "conditional" if left else "proved")
    is_goal = run.mission is not None and decl == run.mission.goal
    return Milestone(decl=decl, is_goal=is_goal, status=status, sorries=len(closed), sorries_left=left)
