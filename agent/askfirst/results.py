"""What the commands return. `--json` prints exactly these."""

from typing import Literal

from askfirst.gate.objections import Objection, Tier
from askfirst.lean.wire import Checked, Support
from askfirst.protocol.methods import Profile, Rule, Use
from askfirst.protocol.targets import Status
from askfirst.record import Record
from askfirst.trace.events import Answered, Revised, Steered, Step
from askfirst.trace.state import RunState


class Receipt(Record):
    """For something that the person said to a run."""

    run: str
    decl: str | None
    running: bool
    message: str

    @classmethod
    def of(cls, run: RunState, event: Answered | Steered | Revised, running: bool) -> Receipt:
        target = run.everyone[event.target].target
        fate = {"next": "is next", "skip": "is skipped"}.get(event.action) if isinstance(event, Steered) else None
        if isinstance(event, Answered) and event.approves_vacuous:
            fate = "is approved as vacuous, so its proof goes to the gate"
        elif isinstance(event, Answered) and event.statement:
            fate = "will be restated, if Lean and the gate agree"
        elif run.everyone[event.target].is_refuted and not fate:
            fate = "stays false until you approve a proposal or give a statement, but your words are recorded"
        elif run.everyone[event.target].status == "vacuous" and not fate:
            fate = "stays vacuous until you approve it or give a statement, but your words are recorded"
        message = f"{target.label} {fate}." if fate else f"Recorded for {target.label}."
        if isinstance(event, Answered) and not (fate or run.settings.get("model") or run.outside):
            message += " With no model, only the names and the Lean in it are used."
        return cls(run=run.id, decl=target.decl, running=running, message=message)


class Attempt(Record):
    """Lean's answer to one candidate."""

    ok: bool
    goals: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()
    rests_on: tuple[Support, ...] = ()

    @classmethod
    def of(cls, checked: Checked) -> Attempt:
        messages = tuple(map(str, checked.messages))
        return cls(ok=checked.ok, goals=checked.goals, messages=messages, rests_on=checked.rests_on)


class Replay(Record):
    decl: str | None
    ok: bool
    engine: Literal["lean-dojo", "worker"]
    steps: tuple[Step, ...]
    reason: str | None
    file: str
    hole: str
    start: tuple[str, ...]
    """The goals before the first step."""


class DeadEndEntry(Record):
    id: str
    decl: str | None
    by: str
    text: str


class Divergence(Record):
    decl: str | None
    what: str
    recorded: str
    now: str


class Rerun(Record):
    run: str
    replies: int
    """How many of the recorded ones were used."""
    statuses: dict[str, Status]
    divergences: tuple[Divergence, ...]
    """The first of each target."""


class Application(Record):
    file: str
    decl: str | None
    line: int
    outcome: Literal["applied", "unneeded", "refused", "vacuous", "error"]
    reason: str | None
    restated: str | None
    """The signature that the person approved."""
    lemmas: tuple[str, ...]
    """The names of the helper theorems that come with the proof."""
    closed_holes: int
    """How many of its sorries are replaced. It is 0 if only the statement changes."""


class Checkup(Record):
    subject: str
    ok: bool
    detail: str


class TierResult(Record):
    tier: int
    name: str
    ok: bool | None
    """None if it was not asked for, or had nothing built to look at."""
    reasons: tuple[str, ...]


class Verification(Record):
    ok: bool
    reasons: tuple[str, ...]
    base: str
    tiers: tuple[TierResult, ...]
    modules: tuple[str, ...]
    sandboxed: bool
    sandbox_note: str | None
    allowable: tuple[str, ...]
    """The values of `allow` that would each permit one of the rejected changes."""

    @classmethod
    def of(
        cls, base: str, objections: list[Objection], up_to: Tier, checked: list[str], sandbox: str | None
    ) -> Verification:
        unbuilt = any(objection.tier == Tier.BUILD for objection in objections)
        tiers = []
        for tier in Tier:
            reasons = tuple(str(objection) for objection in objections if objection.tier == tier <= up_to)
            ok = False if reasons else None if tier > up_to or unbuilt else True
            tiers.append(TierResult(tier=tier, name=tier.name.lower(), ok=ok, reasons=reasons))
        reasons = tuple(reason for tier in tiers for reason in tier.reasons)
        return cls(
            ok=not reasons,
            reasons=reasons,
            base=base,
            tiers=tuple(tiers),
            modules=tuple(checked),
            sandboxed=not sandbox,
            sandbox_note=sandbox,
            allowable=tuple(dict.fromkeys(o.subject for o in objections if o.subject and o.tier <= up_to)),
        )


class MethodEntry(Record):
    name: str
    written: bool
    """By the person."""
    plan: tuple[str, ...]
    locals: dict[str, str]
    profile: Profile
    """For a mined method: what all the statements that it was mined from have in common."""
    sources: tuple[str, ...]
    wins: int
    losses: int
    rules: tuple[Rule, ...]
    text: str
    """Its entry for `askfirst-methods.toml`."""


class Gap(Record):
    """A goal for which the method library has nothing."""

    decl: str | None
    file: str
    goal: str
    profile: Profile
    refused: tuple[Use, ...]


class Cleaned(Record):
    run: str
    removed: bool
    reason: str | None
    """Why it is kept."""
