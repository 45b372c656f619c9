"""Everything that can happen in a run. A stored trace is a list of these, so their fields are a format."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from askfirst.gate.rules import Standing
from askfirst.lean import wire
from askfirst.lean.wire import Mark, Note, Support
from askfirst.protocol.drafts import Draft, Restatement
from askfirst.protocol.findings import Finding
from askfirst.protocol.methods import Book, Method, Profile, Use
from askfirst.protocol.mission import Mission
from askfirst.protocol.targets import Target
from askfirst.protocol.unknowns import Advice, DeadEnd, Fact, Unknown
from askfirst.record import Record

Ending = Literal["finished", "interrupted", "time-limit", "paused", "failed"]
Role = Literal["researcher", "writer"]
Outcome = Literal[
    "proved", "split", "asked", "ended", "stopped", "turns", "dawdled", "cut-off", "context", "refusal", "fault"
]
Mode = Literal[
    "re-derivation-waste",
    "measurability-spiral",
    "content-dropping",
    "context-exhaustion",
    "instance-synthesis",
    "file-conflict",
    "other",
]
Action = Literal["prohibit", "ask-research", "explain", "tighten", "supply", "ask-person", "reapply", "send-back"]
Steering = Literal["next", "skip", "route", "forbid"]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Started(Record):
    """A run begins or is resumed."""

    kind: Literal["started"] = "started"
    branch: str
    only: tuple[str, ...]
    flags: dict[str, Any]
    settings: dict[str, Any]
    version: str
    lean: str
    mission: Mission | None = None
    outside: bool = False
    """Outside agents choose what to work on."""
    book: Book = Field(default_factory=Book)
    holds_vacuous_proofs: bool = True
    """Whether the proof of a vacuous statement waits for approval. An experiment has no person to give it."""


class Prepared(Record):
    """The snapshot is built and its targets are known."""

    kind: Literal["prepared"] = "prepared"
    snapshot: str
    extras: tuple[str, ...]
    targets: tuple[Target, ...]
    broken: dict[str, str]
    """Why each of these files cannot be worked on."""
    sources: dict[str, str] = Field(default_factory=dict)
    """Each target's declaration, as the snapshot has it."""


class Weighed(Record):
    """What the snapshot's declarations rest on."""

    kind: Literal["weighed"] = "weighed"
    dependants: dict[str, tuple[str, ...]]
    """For a target: the theorems that rest on it."""
    stages: dict[str, tuple[Support, ...]]
    """For the mission's goal and milestones: the sorries and axioms under each, its own included."""
    spoken_of: tuple[str, ...]
    """The declarations that the mission's prose names."""


class OnTarget(Record):
    target: str


class Recalled(OnTarget):
    """What earlier runs knew."""

    kind: Literal["recalled"] = "recalled"
    advice: tuple[Advice, ...]
    dead_ends: tuple[DeadEnd, ...]
    notes: str
    has_proof: bool


class Searching(OnTarget):
    kind: Literal["searching"] = "searching"
    is_retry: bool = False
    """Only with the methods that are new to it."""


class Consulted(OnTarget):
    """A search has turned to the method library. If no method won and the target stays open, this is a gap."""

    kind: Literal["consulted"] = "consulted"
    goal: str
    profile: Profile
    definitions: tuple[str, ...]
    """The project's own, in and behind the goal."""
    uses: tuple[Use, ...]


class Mined(OnTarget):
    """The method in a new proof."""

    kind: Literal["mined"] = "mined"
    method: Method
    definitions: tuple[str, ...]


class Discovered(OnTarget):
    """What a proof of the whole target uses."""

    kind: Literal["discovered"] = "discovered"
    usage: wire.Usage


class Audited(OnTarget):
    """A check of the target's statement found something."""

    kind: Literal["audited"] = "audited"
    findings: tuple[Finding, ...]
    covers_proof: bool = False
    """Whether this is the vacuity check that a complete proof needs before the gate. It may have found nothing."""
    rests_on: tuple[Support, ...] = ()
    """The sorries and axioms on which both that proof and a contradiction among the hypotheses may depend."""


class Searched(OnTarget):
    """The search is over. Its proofs, if any, now wait for the gate."""

    kind: Literal["searched"] = "searched"
    fills: dict[str, str]
    """Proofs by hole id."""
    stuck: tuple[str, ...]
    allowed: float
    spent: float
    obstacle: str | None = None
    advice: int = 0
    """How many of the person's answers it had."""
    circumstances: str = ""
    """If it started from nothing but the snapshot and the settings: a digest of those."""


class Found(OnTarget):
    """All that the target has now, as Lean has just checked it."""

    kind: Literal["found"] = "found"
    draft: Draft
    is_increment: bool = False
    """Whether `draft` has only the proofs that a running search has added since the previous event."""


class Restated(OnTarget):
    """Lean accepts the statement that the person approved. It now waits for the gate."""

    kind: Literal["restated"] = "restated"
    statement: Restatement
    approved: str | None = None
    """The signature that was checked, as the person gave it."""


class Split(OnTarget):
    """A draft that works, but for the sorries of its lemmas. Those are now targets themselves."""

    kind: Literal["split"] = "split"
    draft: Draft
    helpers: tuple[Target, ...]


class Abandoned(OnTarget):
    """Its split is given up."""

    kind: Literal["abandoned"] = "abandoned"
    reason: str


class Stated(OnTarget):
    kind: Literal["stated"] = "stated"
    agent: str
    route: str | None
    unknowns: tuple[Unknown, ...]


class Learnt(OnTarget):
    kind: Literal["learnt"] = "learnt"
    facts: tuple[Fact, ...]


class Noted(OnTarget):
    kind: Literal["noted"] = "noted"
    notes: str = ""
    dead_ends: tuple[DeadEnd, ...] = ()


class Assumed(OnTarget):
    """No other work is left, so its agents go on under their stated assumptions."""

    kind: Literal["assumed"] = "assumed"


class Refused(OnTarget):
    """A tool was called out of the protocol's order."""

    kind: Literal["refused"] = "refused"
    agent: str
    tool: str
    reason: str


class Tried(OnTarget):
    kind: Literal["tried"] = "tried"
    agent: str
    hole: str
    proof: str
    lemmas: str
    ok: bool
    messages: tuple[Note, ...]
    goals: tuple[str, ...]
    gaps: tuple[Mark, ...] = ()
    """The goals at its sorries."""
    round: int = 0
    """Candidates that came in one call share this."""
    submitted: bool = False
    salvaged: bool = False
    sign: str | None = None
    repeats: str | None = None
    """The dead end from which it was answered, without Lean."""


class Revised(OnTarget):
    """Some dead ends have expired, or the person has removed them."""

    kind: Literal["revised"] = "revised"
    gone: tuple[str, ...]
    by: Literal["lean", "person"]


class Labelled(OnTarget):
    kind: Literal["labelled"] = "labelled"
    mode: Mode
    detail: str
    evidence: tuple[int, ...]
    """The numbers of the events that show it, the failure itself last."""
    dead_end: str | None = None


class Remedied(OnTarget):
    kind: Literal["remedied"] = "remedied"
    mode: Mode
    action: Action


class Assessed(OnTarget):
    """A remedy helped if a proof or a split came before its mode came back, and before the target was given up."""

    kind: Literal["assessed"] = "assessed"
    mode: Mode
    remedy: int
    helped: bool


class Step(Record):
    tactic: str
    goals: tuple[str, ...]
    """After it."""
    error: str | None = None


class Replayed(OnTarget):
    kind: Literal["replayed"] = "replayed"
    hole: str
    proof: str
    engine: Literal["lean-dojo", "worker"]
    ok: bool
    checked: bool
    """Whether it worked in its declaration, which is what the gate goes on to judge."""
    start: tuple[str, ...]
    steps: tuple[Step, ...]
    reason: str | None
    """Why it failed, or why LeanDojo did not serve."""
    uses: tuple[Support, ...] = ()


class Answered(OnTarget):
    kind: Literal["answered"] = "answered"
    id: str
    question: str | None
    text: str
    statement: str | None = None
    """A new signature that the person approves."""
    approves_vacuous: bool = False
    """Whether the person accepts a proof of the statement although its hypotheses contradict each other."""


class Steered(OnTarget):
    kind: Literal["steered"] = "steered"
    action: Steering
    text: str = ""


class Began(OnTarget):
    """A conversation with a model begins."""

    kind: Literal["began"] = "began"
    agent: str
    role: Role
    model: str
    effort: str
    max_tokens: int
    turns: int
    ceiling: float = 0
    """The dollars that its target had left."""
    system: str
    prompt: str
    tools_digest: str | None = None
    """A digest of the tool definitions, to which the API binds the conversation's thinking blocks."""


class Usage(Record):
    """Tokens. `input` excludes those read from the cache or written to it."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Calling(OnTarget):
    """A call is about to be made. Until it is settled, the whole reservation counts against the budget."""

    kind: Literal["calling"] = "calling"
    reserved: Dollars


class Replied(OnTarget):
    kind: Literal["replied"] = "replied"
    content: list[dict[str, Any]]
    stop_reason: str
    usage: Usage
    cost: Dollars
    seconds: float
    reduced_max_tokens: int | None = None
    """The call's `max_tokens`, if the budget reduced it."""
    inference_geo: str | None = None
    """The region of inference that the API reported. `cost` includes its surcharge."""


class CallFailed(OnTarget):
    kind: Literal["call-failed"] = "call-failed"
    cause: str
    cost: Dollars
    unconfirmed: Dollars
    """What may have been billed beyond `cost`."""


class Used(OnTarget):
    kind: Literal["used"] = "used"
    agent: str
    call: str | None
    """The id that the model gave the call. An outside agent's has none."""
    tool: str
    input: Any
    result: str
    is_error: bool
    seconds: float


class Told(OnTarget):
    kind: Literal["told"] = "told"
    about: Literal["nudge", "wrap-up", "advice"]
    text: str


class Finished(OnTarget):
    kind: Literal["finished"] = "finished"
    outcome: Outcome
    cause: str | None = None
    checked: bool = True
    """Lean had its say on something of the agent's."""


class Edited(OnTarget):
    """A file of an agent with free edits, as it is now."""

    kind: Literal["edited"] = "edited"
    file: str
    text: str


class Scored(OnTarget):
    """The gate's verdict on all the files of an agent with free edits."""

    kind: Literal["scored"] = "scored"
    closed: dict[str, Standing]
    reasons: tuple[str, ...]
    fault: Literal["build", "content"] | None
    sorries: int
    """How many more there are than in the snapshot."""


class Halted(OnTarget):
    """A ceiling is reached. The conversation goes on if a resumed run raises it."""

    kind: Literal["halted"] = "halted"
    reason: str


class Failed(OnTarget):
    """The machinery failed on a target."""

    kind: Literal["failed"] = "failed"
    cause: str
    step: str | None = None
    """The step of `trace/plan.py` that failed. It is not started again until the run is resumed."""


class Rejected(OnTarget):
    kind: Literal["rejected"] = "rejected"
    reasons: tuple[str, ...]
    fault: Literal["build", "content"] | None = None
    approved: str | None = None
    """The signature that Lean refused, as the person gave it. It is None for a rejection by the gate."""


class Merged(Record):
    kind: Literal["merged"] = "merged"
    head: str
    commits: dict[str, str]
    standings: dict[str, Standing]
    drafts: dict[str, Draft] = Field(default_factory=dict)
    """What the gate accepted for each target in `commits`, so that this event depends on no earlier proof event."""


class Damaged(Record):
    """The placeholder for a stored row that cannot be read. It is never stored itself."""

    kind: Literal["damaged"] = "damaged"
    seq: int
    run: str
    lost_kind: str | None
    """The kind of the lost event, if the row still tells it."""
    reason: str

    @property
    def description(self) -> str:
        about = f"{self.lost_kind or 'unknown'} event of run {self.run}"
        return f"Row {self.seq} of the trace ({about}) is damaged, and is left out: {self.reason}."


class Ended(Record):
    kind: Literal["ended"] = "ended"
    how: Ending
    note: str | None = None


Talk = Began | Replied | Used | Told | Finished
Protocol = Recalled | Stated | Learnt | Noted | Assumed | Refused | Answered | Steered | Revised
Diagnosis = Labelled | Remedied | Assessed | Replayed
Work = Searching | Audited | Searched | Tried | Found | Restated | Split | Abandoned | Failed | Rejected | Halted
Event = Annotated[
    Started
    | Prepared
    | Weighed
    | Merged
    | Damaged
    | Ended
    | Calling
    | CallFailed
    | Talk
    | Protocol
    | Work
    | Diagnosis
    | Consulted
    | Mined
    | Discovered
    | Edited
    | Scored,
    Field(discriminator="kind"),
]
KINDS = frozenset(model.model_fields["kind"].default for model in get_args(get_args(Event)[0]))
