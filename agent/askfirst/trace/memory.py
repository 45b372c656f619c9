"""What carries over between targets and runs: proofs, methods, facts, notes and the person's answers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from askfirst.protocol.drafts import Draft
from askfirst.protocol.methods import Records, Shelf
from askfirst.protocol.unknowns import Advice, DeadEnd, Fact
from askfirst.trace import events
from askfirst.trace.events import Event
from askfirst.trace.target import TargetState

KINDS = (
    *("searching", "audited", "discovered", "searched", "consulted", "mined"),
    *("found", "learnt", "noted", "answered", "steered", "revised"),
)


class Memory:
    """Nothing here is believed: Lean checks a proof or a fact again wherever it is used."""

    def __init__(self, history: Iterable[Event]) -> None:
        self.proofs: dict[str, str] = {}
        """The latest of each hole."""
        self.drafts: dict[str, Draft] = {}
        """The latest of each target, where it has lemmas."""
        self.answers: dict[str, events.Answered] = {}
        self.searches: dict[str, list[events.Audited | events.Discovered | events.Searched]] = {}
        """What came of each target's last search."""
        self.methods = Shelf()
        self.records = Records()
        self._facts: defaultdict[str, dict[tuple[str, str], Fact]] = defaultdict(dict)
        """By the target that learnt them, and by each definition that they mention."""
        self._advice: defaultdict[str, list[Advice]] = defaultdict(list)
        self._dead_ends: defaultdict[str, dict[str, DeadEnd]] = defaultdict(dict)
        self._notes: dict[str, str] = {}
        for event in history:
            self.observe(event)

    def observe(self, event: Event) -> None:
        if isinstance(event, events.Audited) and event.covers_proof:
            return
        if isinstance(event, events.Audited | events.Discovered | events.Searched):
            self.searches.setdefault(event.target, []).append(event)
        match event:
            case events.Searching(is_retry=False):
                self.searches[event.target] = []
            case events.Searched():
                self.proofs |= event.fills
            case events.Found():
                self.proofs |= event.draft.fills
                if event.draft.lemmas:
                    self.drafts[event.target] = event.draft
            case events.Mined():
                self.methods.add([event.method])
            case events.Consulted():
                self.records.add(event.profile, event.uses)
            case events.Learnt():
                for fact in event.facts:
                    for subject in (event.target, *fact.mentions):
                        self._facts[subject][fact.key] = fact
            case events.Noted():
                self._notes[event.target] = event.notes or self._notes.get(event.target, "")
                self._dead_ends[event.target] |= {end.id: end for end in event.dead_ends}
            case events.Revised():
                for id in event.gone:
                    self._dead_ends[event.target].pop(id, None)
            case events.Answered():
                self.answers[event.id] = event
                self._advice[event.target] += (
                    []
                    if event.statement or event.approves_vacuous
                    else [Advice(text=event.text, question=event.question)]
                )
            case events.Steered(action="route"):
                self._advice[event.target].append(Advice(text=event.text))
            case events.Steered(action="forbid"):
                end = DeadEnd(text=event.text, by="person")
                self._dead_ends[event.target][end.id] = end

    def advice_for(self, target: str) -> tuple[Advice, ...]:
        return tuple(dict.fromkeys(self._advice.get(target, ())))

    def recall(self, known: TargetState) -> events.Recalled | None:
        id = known.id
        advice, dead_ends, notes = (
            self.advice_for(id),
            self._dead_ends.get(id, {}).values(),
            self._notes.get(id, ""),
        )
        has_proof = any(hole.id in self.proofs for hole in known.target.holes)
        recalled = events.Recalled(
            target=id, advice=advice, dead_ends=tuple(dead_ends), notes=notes, has_proof=has_proof
        )
        return recalled if advice or dead_ends or notes or has_proof else None

    def facts_for(self, known: TargetState, mentions: Collection[str], count: int) -> list[Fact]:
        """Its own and its parent's facts first, then those that mention most of the same definitions."""
        kin = [known.id, *([known.parent.id] if known.parent else [])]
        scores: Counter[tuple[str, str]] = Counter()
        facts: dict[tuple[str, str], Fact] = {}
        for subject, weight in [*((name, 1) for name in mentions), *((id, 100) for id in kin)]:
            facts |= self._facts.get(subject, {})
            scores.update(dict.fromkeys(self._facts.get(subject, ()), weight))
        return [facts[key] for key, _ in scores.most_common(count)]
