"""The state of a run, as a pure fold of its events."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from askfirst.lean.wire import Support
from askfirst.protocol.methods import Book
from askfirst.protocol.mission import Mission
from askfirst.trace import events
from askfirst.trace.conversation import Conversation
from askfirst.trace.damage import DamageLog
from askfirst.trace.events import Ending, Event
from askfirst.trace.target import TargetState

_CEILINGS = ("budget", "target_budget", "target_time", "prices", "model", "research_model", "writer_model")
_CONVERSATION_KINDS = ("replied", "used", "told", "finished", None)


def is_the_persons(event: Event) -> bool:
    """Such an event can come from another process, at any time."""
    return isinstance(event, events.Answered | events.Steered) or (event.kind == "revised" and event.by == "person")


@dataclass
class RunState:
    id: str
    branch: str = ""
    only: tuple[str, ...] = ()
    flags: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    outside: bool = False
    holds_vacuous_proofs: bool = True
    mission: Mission | None = None
    book: Book = field(default_factory=Book)
    snapshot: str | None = None
    extras: tuple[str, ...] = ()
    head: str | None = None
    targets: dict[str, TargetState] = field(default_factory=dict)
    """The project's own."""
    everyone: dict[str, TargetState] = field(default_factory=dict)
    """Those, and every helper lemma that there has been."""
    by_place: dict[tuple[str, str | None], TargetState] = field(default_factory=dict)
    """The project's own, by module and declaration."""
    broken: dict[str, str] = field(default_factory=dict)
    refuted: set[tuple[str, str | None]] = field(default_factory=set)
    """By module and declaration."""
    helper_names: dict[str, str] = field(default_factory=dict)
    """The target that each name of a helper lemma belongs to."""
    weighed: events.Weighed | None = None
    files: dict[str, str] = field(default_factory=dict)
    scores: list[events.Scored] = field(default_factory=list)
    """Where agents edit freely: what they have written, and what the gate has said of it."""
    unconfirmed: float = 0
    """Dollars that may have been billed for calls that broke off."""
    ending: Ending | None = None
    note: str | None = None
    seconds: float = 0
    """The time from each start to the last event after it."""
    count: int = 0
    """Of its events, which are numbered from 1."""
    damage_log: DamageLog = field(default_factory=DamageLog)
    _incomplete_conversations: list[Conversation] = field(default_factory=list)
    """Those that may have lost a message to a damaged row, and so cannot be continued."""
    _reserved: dict[str, float] = field(default_factory=dict)
    _listening: dict[str, set[str]] = field(default_factory=dict)
    """For a definition: the targets about it that have consulted the method library since the last proof about it."""
    _picks: int = 0
    _last: float = 0

    @property
    def sorries(self) -> int:
        return sum(len(state.target.holes) for state in self.targets.values())

    @property
    def sorries_left(self) -> int:
        return self.sorries - sum(len(state.merged.fills) for state in self.targets.values())

    @property
    def cost(self) -> float:
        return sum(state.cost for state in self.targets.values())

    @property
    def damage(self) -> list[str]:
        """Sentences that name the run's damaged trace rows and their consequences."""
        return self.damage_log.describe_damage()

    def apply_stored(self, at: float, event: Event) -> bool:
        """Apply an `event` that was read from the trace. Return False if it depends on a lost one, and is skipped."""
        try:
            self.apply(at, event)
        except LookupError, AssertionError:
            self.damage_log.skipped_event_count += 1
            if isinstance(event, events.Replied | events.CallFailed) and event.target not in self.everyone:
                self.unconfirmed += event.cost
            if isinstance(event, events.Calling | events.Replied | events.CallFailed):
                self.damage_log.has_lost_budget |= event.target not in self.everyone
            return False
        return True

    def apply(self, at: float, event: Event) -> None:
        self.count += 1
        if not is_the_persons(event):
            self.seconds += 0 if event.kind in ("started", "damaged") or self.ending else max(0, at - self._last)
            self._last = at
        match event:
            case events.Started():
                self._start(event)
            case events.Prepared():
                self.snapshot, self.extras, self.broken = event.snapshot, event.extras, event.broken
                self.head = self.head or event.snapshot
                for target in event.targets:
                    error = event.broken.get(target.file)
                    fresh = TargetState(target.id, target, error=error and f"its file is broken: {error}")
                    fresh.holds_vacuous_proof = self.holds_vacuous_proofs
                    known = self.targets.setdefault(target.id, fresh)
                    self.everyone[target.id] = self.by_place[target.module, target.decl] = known
            case events.Weighed():
                self.weighed = event
            case events.Merged():
                self._apply_merge(event)
            case events.Damaged():
                self.damage_log.add_row(event)
                if event.lost_kind in _CONVERSATION_KINDS:
                    self._incomplete_conversations += filter(None, (k.conversation for k in self.everyone.values()))
            case events.Ended():
                self.ending, self.note = event.how, event.note
                self._rest()
            case _:
                self._apply_to(self.everyone[event.target], event)

    def is_refuted(self, support: Support) -> bool:
        return (support.module, support.decl) in self.refuted

    def _apply_merge(self, event: events.Merged) -> None:
        """Apply `event` to the targets that are known. The others were listed in a row that is lost."""
        if self.snapshot:
            self.head = event.head
        for id, commit in event.commits.items():
            if known := self.targets.get(id):
                known.admit(commit, event.drafts.get(id, known.found))
                self._note_truth(known)
        for id, standing in event.standings.items():
            if known := self.targets.get(id):
                known.standing = standing
        self._reopen()

    def _release_reservation(self, known: TargetState) -> None:
        """Release the reservation for the call of `known`, whose cost is now recorded."""
        if self._reserved.pop(known.id, None) is None:
            self.damage_log.settle_lost_reservation()

    def _apply_to(self, known: TargetState, event: events.OnTarget) -> None:
        match event:
            case events.Calling():
                known.charge(self._reserved.get(known.id, 0), 0)  # The previous call's cost is in a lost row.
                self._reserved[known.id] = event.reserved
            case events.CallFailed():
                self._release_reservation(known)
                known.charge(event.cost, 0)
                self.unconfirmed += event.unconfirmed
            case events.Replied():
                self._release_reservation(known)
                known.charge(event.cost, event.seconds)
            case events.Used():
                known.charge(0, event.seconds)
            case events.Consulted():
                known.consulted, known.uses = event, known.uses | {use.method: use for use in event.uses}
                for definition in event.definitions:
                    self._listening.setdefault(definition, set()).add(known.id)
            case events.Discovered():
                known.usage = event.usage
            case events.Mined():
                for id in (id for definition in event.definitions for id in self._listening.pop(definition, ())):
                    self.everyone[id].has_news |= id != known.id
            case events.Edited():
                self.files[event.file] = event.text
            case events.Scored():
                if known.conversation and all(len(event.closed) > len(score.closed) for score in self.scores):
                    known.conversation.fruitful |= bool(event.closed)
                self.scores.append(event)
                known.rejection = f"the gate rejects the files: {'; '.join(event.reasons)}" if event.reasons else None
            case events.Steered(action="next"):
                known.picked = self._picks = self._picks + 1
        if isinstance(event, events.Work):
            known.apply_work(self.count, event)
        elif isinstance(event, events.Diagnosis):
            known.apply_diagnosis(self.count, event)
        elif isinstance(event, events.Protocol):
            known.apply_protocol(event)
        elif isinstance(event, events.Talk):
            known.apply_talk(event)
        known.wants_research &= self.settings.get("researcher", True)
        if isinstance(event, events.Found | events.Split):
            self.helper_names |= dict.fromkeys(event.draft.names, known.root.id)
            self.everyone |= {helper.id: helper for helper in known.helpers}
        elif isinstance(event, events.Audited) and not known.parent and event.findings:
            self._note_truth(known)
            self._reopen()

    def _start(self, event: events.Started) -> None:
        if any(self.settings.get(name) != event.settings.get(name) for name in _CEILINGS):
            for known in self.everyone.values():
                known.halted = None
        for known in self.everyone.values():
            known.error, known.failed_step = known.error if known.target.file in self.broken else None, None
        for known in self.everyone.values() if event.book != self.book else ():
            known.searched = known.is_complete
        self.branch, self.only, self.flags, self.settings = event.branch, event.only, event.flags, event.settings
        self.outside, self.mission, self.book = event.outside, event.mission, event.book
        self.holds_vacuous_proofs = event.holds_vacuous_proofs
        self.ending = self.note = None
        self._rest()
        if self.damage_log.is_budget_unknown and self.settings.get("model"):
            self.unconfirmed = max(self.unconfirmed, self.settings["budget"])

    def _rest(self) -> None:
        for id, dollars in self._reserved.items():
            if self.damage_log.rows:  # The call's cost may be in a lost row, and counts for its target's budget too.
                self.everyone[id].charge(dollars, 0)
            else:
                self.unconfirmed += dollars
        self._reserved.clear()
        for known in self.everyone.values():
            known.rest()
            if any(known.conversation is conversation for conversation in self._incomplete_conversations):
                known.conversation = None
        self._incomplete_conversations.clear()

    def _note_truth(self, known: TargetState) -> None:
        place = (known.target.module, known.target.decl)
        if known.is_refuted:
            self.refuted.add(place)
        else:
            self.refuted.discard(place)

    def _reopen(self) -> None:
        """A proof that rests on a refuted statement proves nothing. Its target is searched once more without it."""
        for known in self.targets.values():
            if any(map(self.is_refuted, known.contradiction_supports)) and known.is_proof_held:
                known.discard_held_proof()
            supports = known.standing.rests_on if known.standing else ()
            known.undermined_by = next((support.decl for support in supports if self.is_refuted(support)), None)
            if known.undermined_by and not known.reopened:
                known.searched, known.reopened = False, True


def fold(run: str, history: Iterable[tuple[float, Event]]) -> RunState:
    state = RunState(run)
    for at, event in history:
        state.apply_stored(at, event)
    return state
