"""What `run` and `status` return. It imports little, so that `status` is quick."""

from __future__ import annotations  # `inspect.signature` would evaluate names that are imported only for typing.

from typing import TYPE_CHECKING, Literal

from askfirst.lean.wire import Support
from askfirst.protocol.drafts import Restatement
from askfirst.protocol.findings import Finding
from askfirst.protocol.targets import Phase, Status
from askfirst.record import Record

if TYPE_CHECKING:
    from askfirst.state import StateFolder


class TargetResult(Record):
    file: str
    decl: str | None
    line: int
    status: Status
    failure_modes: tuple[str, ...]
    disagreement: str | None
    """Between a replay and the gate."""
    phase: Phase
    holes: int
    proofs: tuple[str, ...]
    """Those on the result branch, in the order of their holes."""
    commit: str | None
    rests_on: tuple[Support, ...]
    stuck: tuple[str, ...]
    reason: str | None
    findings: tuple[Finding, ...]
    search_seconds: float
    attempts: int
    cost_usd: float
    lemmas: str
    restated: Restatement | None
    helpers: tuple[TargetResult, ...]
    """The lemmas of a split that is not over."""


class Milestone(Record):
    decl: str
    is_goal: bool
    status: Status
    sorries: int
    """The declarations with sorries, and the axioms, that it is or was known to rest on. It may be one itself."""
    sorries_left: int


class BrokenFile(Record):
    file: str
    reason: str


class RunResult(Record):
    run: str
    branch: str
    cost_usd: float
    unconfirmed_usd: float
    """What calls that broke off may have cost besides."""
    state: Literal["running", "finished", "interrupted", "time-limit", "paused", "failed", "killed"]
    snapshot: str | None
    head: str | None
    seconds: float
    sorries: int
    sorries_left: int
    targets: tuple[TargetResult, ...]
    broken: tuple[BrokenFile, ...]
    note: str | None
    report: str | None
    questions: int
    milestones: tuple[Milestone, ...]
    damage: tuple[str, ...] = ()
    """Sentences that name the run's damaged trace rows and their consequences."""

    @property
    def failure(self) -> str | None:
        """Why the run could not do its job, if a target ended as `error` or broken files left it no target."""
        if self.broken and all(target.status == "error" for target in self.targets):
            files = {broken.file for broken in self.broken}
            if all(target.file in files for target in self.targets):
                others = f" and {len(files) - 1} more" if len(files) > 1 else ""
                return f"No sorry could be worked on, because of broken files: {min(files)}{others}."
        if failed := [target for target in self.targets if target.status == "error"]:
            cause = f"{failed[0].decl or 'an example'}: {failed[0].reason}".partition("\n")[0].rstrip(".")
            return f"{len(failed)} of {len(self.targets)} targets ended with an error, such as {cause}."
        return None

    def seen_in(self, home: StateFolder) -> RunResult:
        """With what the trace cannot tell: whether its process is alive, and where its report is."""
        state = "running" if self.state == "killed" and home.is_alive(self.run) else self.state
        report = home.report(self.run)
        return self.model_copy(update={"state": state, "report": str(report) if report.exists() else None})
