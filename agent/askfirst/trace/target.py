"""The state of one target, as a pure fold of the events about it."""

from dataclasses import dataclass, field

from askfirst.gate.rules import Standing
from askfirst.lean.wire import Support, Usage
from askfirst.protocol.brief import Failure
from askfirst.protocol.drafts import Draft
from askfirst.protocol.findings import Finding
from askfirst.protocol.inquiry import Inquiry
from askfirst.protocol.methods import Use
from askfirst.protocol.targets import Status, Target
from askfirst.protocol.unknowns import Advice, Answer, DeadEnd
from askfirst.trace import events
from askfirst.trace.conversation import Conversation

_KEPT_FAILURES = 3
_KEPT_CANDIDATES = 60


@dataclass
class TargetState:
    id: str
    target: Target
    parent: TargetState | None = field(default=None, compare=False, repr=False)
    """For a helper lemma: the target that was split."""
    inquiry: Inquiry = field(default_factory=Inquiry)

    merged: Draft = field(default_factory=Draft)
    """What the result branch has."""
    found: Draft = field(default_factory=Draft)
    """What it will have, once the gate agrees."""
    tentative: Draft | None = None
    """What is of no use until every hole is filled, such as a witness."""
    split: Draft | None = None
    splits: int = 0
    helpers: list[TargetState] = field(default_factory=list)
    approved: str | None = None
    """A signature that the person has approved, and that Lean has yet to see."""
    commit: str | None = None
    standing: Standing | None = None

    findings: tuple[Finding, ...] = ()
    vacuity_checked_draft: Draft | None = None
    """The last complete proof that has had its vacuity check."""
    contradiction_supports: tuple[Support, ...] = ()
    is_vacuity_approved: bool = False
    holds_vacuous_proof: bool = True
    undermined_by: str | None = None
    """A refuted declaration that its proof on the branch rests on."""
    reopened: bool = False
    error: str | None = None
    failed_step: str | None = None
    rejection: str | None = None
    obstacle: str | None = None
    answer_error: str | None = None
    """Why the Lean code in the person's latest answer could not be used."""
    halted: str | None = None
    skipped: bool = False
    picked: int = 0
    """Higher for a target that the person picked later."""
    person_said: list[str] = field(default_factory=list)
    """In this run, worded for an agent that is at work."""

    searching: bool = False
    searched: bool = False
    has_earlier_proof: bool = False
    advice_searched: int = 0
    stuck: tuple[str, ...] = ()
    allowed: float = 0
    spent: float = 0
    consulted: events.Consulted | None = None
    uses: dict[str, Use] = field(default_factory=dict)
    """By method."""
    has_news: bool = False
    """There are methods that its search has not seen."""
    retries: int = 0
    usage: Usage | None = None

    conversation: Conversation | None = None
    conversations: int = 0
    attempts: int = 0
    fruitless: int = 0
    """The last attempts in a row that brought nothing new."""
    wants_research: bool = True
    last_outcome: events.Outcome | None = None
    failures: tuple[Failure, ...] = ()
    seen: set[str] = field(default_factory=set)
    rounds: int = 0
    failed: list[tuple[int, events.Tried]] = field(default_factory=list)
    """The last candidates that did not work, with the numbers of their events."""
    labels: list[tuple[int, events.Labelled]] = field(default_factory=list)
    remedies: list[events.Remedied] = field(default_factory=list)
    unassessed: dict[events.Mode, int] = field(default_factory=dict)
    is_tight: bool = False
    """Its agents run out of room, so their briefs are kept short."""
    to_reapply: Draft | None = None
    rejected: Draft | None = None
    replays: dict[tuple[str, str], events.Replayed] = field(default_factory=dict)
    """By hole and proof."""
    cost: float = 0
    seconds: float = 0
    """Dollars and agents' time, its helpers' included."""

    @property
    def root(self) -> TargetState:
        return self.parent.root if self.parent else self

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    @property
    def is_wanted(self) -> bool:
        """False once it is skipped, or is a helper of a split that is over."""
        parent = self.parent
        return not self.skipped and (not parent or (parent.is_wanted and any(h is self for h in parent.helpers)))

    @property
    def basis(self) -> Draft:
        """What new work builds on."""
        if self.undermined_by and self.found == self.merged:
            return self.tentative or Draft(statement=self.merged.statement)
        return self.tentative or self.found

    @property
    def is_complete(self) -> bool:
        fills = self.basis.fills
        return all(hole.id in fills for hole in self.target.attempted)

    @property
    def goals(self) -> list[str]:
        """Those of its open holes. Only the search has seen the goals of a new statement."""
        holes = [hole for hole in self.target.attempted if hole.id not in self.basis.fills]
        return list(self.stuck) if self.merged.statement and holes else [hole.goal for hole in holes]

    @property
    def failure_modes(self) -> list[events.Mode]:
        return list(dict.fromkeys(label.mode for _, label in self.labels))

    @property
    def disagreement(self) -> str | None:
        replays = (self.replays.get(fill) for fill in self.merged.fills.items())
        doubt = next((replay for replay in replays if replay and not replay.ok), None)
        return f"the gate accepted a proof whose replay ({doubt.engine}) fails: {doubt.reason}" if doubt else None

    @property
    def gap(self) -> list[Use] | None:
        """If the method library has nothing for its goal: why each method was refused."""
        if not self.consulted or self.status not in ("open", "waiting") or self.is_complete:
            return None
        return [use for use in self.uses.values() if use.verdict != "won"]

    @property
    def is_refuted(self) -> bool:
        return any(finding.verdict == "refuted" for finding in self.findings)

    @property
    def contradiction(self) -> Finding | None:
        """The finding that its hypotheses contradict each other, if there is one."""
        return next((finding for finding in self.findings if finding.check == "vacuous"), None)

    @property
    def is_vacuous(self) -> bool:
        """Whether its hypotheses contradict each other, and a proof of it needs an approval that it lacks."""
        needs_approval = self.holds_vacuous_proof and not (self.parent or self.is_vacuity_approved)
        return needs_approval and self.contradiction is not None and not self._is_fully_merged

    @property
    def is_proof_held(self) -> bool:
        """Whether `found` has a proof that stays off the branch until the person approves it."""
        return self.found != self.merged and self.found.statement == self.merged.statement and self.is_vacuous

    @property
    def needs_vacuity_check(self) -> bool:
        """Whether `found` is a new complete proof that has not had its vacuity check."""
        is_new = self.found.fills != self.merged.fills and self.found != self.vacuity_checked_draft
        return self.holds_vacuous_proof and is_new and len(self.found.fills) == len(self.target.holes)

    @property
    def _is_fully_merged(self) -> bool:
        return len(self.merged.fills) == len(self.target.holes) and not self.undermined_by

    @property
    def is_waiting(self) -> bool:
        if self.helpers:
            return any(helper.status == "waiting" for helper in self.helpers)
        return bool(self.inquiry.blockers) and not (
            self.inquiry.can_research() and (self.wants_research or self.conversation)
        )

    @property
    def status(self) -> Status:
        if self.is_refuted:
            return "refuted"
        if self._is_fully_merged:
            return "checked" if self.parent else self.standing.status if self.standing else "open"
        if self.error:
            return "error"
        if self.skipped or (self.is_complete and self.found == self.merged):
            return "skipped"
        if self.is_vacuous:
            return "vacuous"
        return "waiting" if self.is_waiting else "open"

    @property
    def is_closed(self) -> bool:
        return self.status in ("proved", "conditional", "checked")

    @property
    def reason(self) -> str | None:
        """Why it is an error, skipped or vacuous, or open although something was found."""
        if self.status == "skipped":
            return "you skipped it" if self.skipped else next(hole.left for hole in self.target.holes if hole.left)
        if self.is_closed:
            return None
        if self.status == "vacuous":
            return self.rejection or "its hypotheses contradict each other, so a proof of it needs approval"
        undermined = self.undermined_by and f"its proof rests on `{self.undermined_by}`, which is refuted"
        halted = next(filter(None, (known.halted for known in (self, *self.helpers))), None)
        return self.error or self.rejection or undermined or halted or self.answer_error or self.obstacle

    def charge(self, dollars: float, seconds: float) -> None:
        self.cost, self.seconds = self.cost + dollars, self.seconds + seconds
        if self.parent:
            self.parent.charge(dollars, seconds)

    def apply_work(self, number: int, event: events.Work) -> None:
        match event:
            case events.Searching():
                self.searching, self.has_news = True, False
                self.retries = self.retries + 1 if event.is_retry else 0
            case events.Audited():
                self.findings = event.findings
                self.vacuity_checked_draft = self.found if event.covers_proof else None
                self.contradiction_supports = event.rests_on
            case events.Searched():
                if event.fills.items() - self.found.fills.items():
                    self._take(self.found.adding(event.fills))
                self.stuck, self.obstacle, self.advice_searched = event.stuck, event.obstacle, event.advice
                self.allowed, self.spent = event.allowed, self.spent + event.spent
                self.searching, self.searched = False, True
            case events.Tried():
                self._note(*event.goals)
                self.rounds = event.round
                if not event.ok:
                    self.failed = [*self.failed[1 - _KEPT_CANDIDATES :], (number, event)]
                    error = next((note.text for note in event.messages if note.severity == "error"), "")
                    reason = error if "⊢" in error else "\n".join([error, *event.goals[:1]])
                    self._fail(f"{event.lemmas}\n\n{event.proof}".strip(), reason)
                if self.conversation:
                    self.conversation.tried = True
            case events.Found(is_increment=True):
                if self.tentative:
                    self.tentative = self.tentative.adding(event.draft.fills)
                else:
                    self._take(self.found.adding(event.draft.fills))
            case events.Found():
                self._note(*event.draft.fills.values())
                self.tentative, self.split, self.helpers, self.to_reapply = event.draft, None, [], None
                has_witness = any(h.kind == "data" and h.id in event.draft.fills for h in self.target.holes)
                if self.is_complete or not (has_witness or self.undermined_by):
                    self._take(event.draft)
            case events.Restated():
                self._clear_approval(event.approved)
                if self.is_proof_held:  # It proves the old statement. A search finds it again if the new one fails.
                    self.found, self.searched = self.merged, False
                self._take(self.found.model_copy(update={"statement": event.statement}))
            case events.Split():
                self._note(*(hole.goal for helper in event.helpers for hole in helper.holes))
                self.split, self.splits = event.draft, self.splits + 1
                self.helpers = [TargetState(f"{self.id}/{self.splits}/{t.decl}", t, self) for t in event.helpers]
            case events.Abandoned():
                self.split, self.helpers = None, []
                self.inquiry.rule_out([DeadEnd(text=event.reason, by="lean")])
            case events.Failed():
                self.searching, self.error, self.conversation = False, event.cause, None
                self.failed_step = event.step
            case events.Rejected():
                self._apply_rejection(event)
            case events.Halted():
                self.halted = event.reason
                self.rest()

    def _apply_rejection(self, event: events.Rejected) -> None:
        """Drop what `event` rejects: the draft that was at the gate, or else the approved signature, but not both."""
        is_from_gate = self.found != self.merged and not self.is_proof_held
        is_about_proof = is_from_gate and self.found.statement == self.merged.statement
        summary = (
            "the gate rejected its proof"
            if is_about_proof or not (is_from_gate or self.approved)
            else "the new statement was turned down"
        )
        self.rejection = f"{summary}: {'; '.join(event.reasons)}"
        self._fail("\n\n".join([self.found.lemmas, *self.found.fills.values()]).strip(), self.rejection)
        self.rejected = self.found
        if is_from_gate:
            self.found = self.merged
        else:
            self._clear_approval(event.approved)
        if not is_about_proof and not self.approved:
            self.inquiry.settle("statement", None)

    def _clear_approval(self, signature: str | None) -> None:
        """Forget the approval of `signature`, which Lean has checked, unless the person has given another since."""
        if signature in (None, self.approved):
            self.approved = None

    def apply_protocol(self, event: events.Protocol) -> None:
        inquiry = self.inquiry
        match event:
            case events.Recalled():
                inquiry.advice, inquiry.notes, self.has_earlier_proof = list(event.advice), event.notes, event.has_proof
                inquiry.rule_out(event.dead_ends)
            case events.Stated():
                inquiry.state(event.agent, event.route, event.unknowns)
            case events.Learnt():
                self._note(*(fact.evidence for fact in event.facts))
                inquiry.facts |= {fact.key: fact for fact in event.facts}
            case events.Noted():
                inquiry.notes = event.notes or inquiry.notes
                inquiry.rule_out(event.dead_ends)
                if self.conversation and event.notes:
                    self.conversation.noted = True
            case events.Refused(agent="person"):
                self.answer_error = event.reason
            case events.Revised():
                inquiry.forget(event.gone)
            case events.Assumed():
                inquiry.assume()
            case events.Answered(approves_vacuous=True):
                self.is_vacuity_approved, self.skipped, self.rejection = True, False, None
            case events.Answered():
                inquiry.answer(event.id, Advice(text=event.text, question=event.question))
                if event.statement:
                    self.approved = event.statement
                    if self.failed_step == "restate":
                        self.error = self.failed_step = None
                    inquiry.settle("statement", Answer(by="person", text=event.text))
                self._take_up(f"{event.question} {event.text}" if event.question else event.text)
            case events.Steered(action="route"):
                inquiry.route = event.text
                inquiry.advise(Advice(text=event.text))
                self._take_up(f"Take this route: {event.text}")
            case events.Steered(action="forbid"):
                inquiry.rule_out([DeadEnd(text=event.text, by="person")])
                self.person_said.append(f"Do not take this route: {event.text}")
            case events.Steered():
                self.skipped, self.fruitless = event.action == "skip", 0

    def apply_talk(self, event: events.Talk) -> None:
        talk = self.conversation
        if isinstance(event, events.Began):
            self.conversation, self.conversations = Conversation(event, len(self.person_said)), self.conversations + 1
        elif isinstance(event, events.Finished):
            assert talk
            is_writer, self.conversation = talk.began.role == "writer", None
            handed_over = talk.began.agent in self.inquiry.stated_by
            if (is_writer or not handed_over) and event.outcome != "stopped":
                self.attempts, self.last_outcome = self.attempts + 1, event.outcome
                self.fruitless = 0 if talk.fruitful and is_writer and not self.rejection else self.fruitless + 1
            self.wants_research = (self.fruitless > 0 or self.inquiry.can_research()) if is_writer else not handed_over
        elif talk and not (isinstance(event, events.Used) and event.call is None):
            talk.live = True
            talk.apply(event)
            if isinstance(event, events.Told) and event.about == "advice":
                talk.heard = len(self.person_said)

    def apply_diagnosis(self, number: int, event: events.Diagnosis) -> None:
        match event:
            case events.Labelled():
                self.labels.append((number, event))
                if self.parent:
                    self.parent.apply_diagnosis(number, event)
            case events.Remedied():
                self.remedies.append(event)
                self.unassessed[event.mode] = number
                self.to_reapply = self.rejected if event.action == "reapply" else None
                if event.action == "tighten":
                    self.is_tight, self.wants_research = True, False
            case events.Assessed():
                del self.unassessed[event.mode]
            case events.Replayed():
                self.replays[event.hole, event.proof] = event
                befores = [event.start, *(step.goals for step in event.steps)]
                if broken := [(step, befores[index]) for index, step in enumerate(event.steps) if step.error]:
                    said = "\n\n".join([broken[0][0].tactic, *broken[0][1][:1]])
                    self.failures = tuple(
                        failure.model_copy(update={"step": said})
                        if failure.proof.endswith(event.proof.strip())
                        else failure
                        for failure in self.failures
                    )

    def admit(self, commit: str, draft: Draft) -> None:
        """Record that the gate has accepted `draft`, which is in `commit`."""
        if draft.statement != self.merged.statement:
            self.findings, self.searched, self.is_vacuity_approved = (), False, False
            self.inquiry.facts.clear()
        self.merged, self.found, self.commit, self.rejection = draft, draft, commit, None

    def discard_held_proof(self) -> None:
        """Drop the held proof and its contradiction, which depend on a refuted statement, and search again."""
        self.findings = tuple(finding for finding in self.findings if finding != self.contradiction)
        self.found, self.vacuity_checked_draft, self.contradiction_supports = self.merged, None, ()
        self.searched, self.reopened = False, True

    def rest(self) -> None:
        """Nothing is being done to it now."""
        self.searching = False
        if self.conversation:
            self.conversation.live = False

    def _take(self, draft: Draft) -> None:
        self.found, self.tentative, self.split, self.helpers = draft, None, None, []
        if self.parent:  # A helper goes through the gate with its parent.
            self.merged = draft

    def _take_up(self, said: str) -> None:
        self.person_said.append(said)
        self.fruitless, self.skipped, self.rejection, self.answer_error = 0, False, None, None

    def _note(self, *discoveries: str) -> None:
        if self.conversation and not self.seen.issuperset(discoveries):
            self.conversation.fruitful = True
        self.seen.update(discoveries)

    def _fail(self, proof: str, reason: str) -> None:
        others = [failure for failure in self.failures if failure.proof != proof]
        self.failures = (*others, Failure(proof=proof, reason=reason))[-_KEPT_FAILURES:]
