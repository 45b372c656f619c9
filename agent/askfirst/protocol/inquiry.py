"""The protocol for one target: unknowns first, and no proof while one of them blocks. A pure state machine."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from askfirst.protocol.unknowns import FOR_PERSON, Advice, Answer, DeadEnd, Fact, Kind, Unknown

_WORD = r"[\w.'!?]+"


@dataclass
class Inquiry:
    route: str | None = None
    unknowns: dict[str, Unknown] = field(default_factory=dict)
    stated_by: set[str] = field(default_factory=set)
    """The agents that have stated their unknowns."""
    facts: dict[tuple[str, str], Fact] = field(default_factory=dict)
    dead_ends: dict[str, DeadEnd] = field(default_factory=dict)
    advice: list[Advice] = field(default_factory=list)
    notes: str = ""

    @property
    def blockers(self) -> list[Unknown]:
        return [unknown for unknown in self.unknowns.values() if unknown.blocks]

    @property
    def forbidden(self) -> set[str]:
        """The tactics and lemmas of the routes that the person forbade: one word alone, or words in backticks."""
        texts = [end.text.strip() for end in self.dead_ends.values() if end.by == "person"]
        return {word for text in texts for word in re.findall(f"`({_WORD})`", text) or re.findall(f"^{_WORD}$", text)}

    @property
    def prohibitions(self) -> list[DeadEnd]:
        return [end for end in self.dead_ends.values() if not end.quiet]

    def state(self, agent: str, route: str | None, unknowns: Iterable[Unknown]) -> None:
        """Leaving an unknown out does not withdraw it, and only the person can settle one that is theirs."""
        self.stated_by.add(agent)
        self.route = route or self.route
        for new in unknowns:
            old = self.unknowns.get(new.id)
            if old and old.answer and old.answer.by == "person":
                continue
            if new.kind in FOR_PERSON and not (new.answer and new.answer.by == "person"):
                blocking = new.blocking or bool(old and old.blocking)
                new = new.model_copy(update={"answer": None, "deferred": False, "blocking": blocking})
            elif old and old.firm and not new.answer:
                new = old
            elif old and old.blocking and not new.blocking and not new.answer:
                new = new.model_copy(update={"deferred": True})
            self.unknowns[new.id] = new

    def answer(self, id: str, advice: Advice) -> None:
        if unknown := self.unknowns.get(id):
            self.unknowns[id] = unknown.model_copy(update={"answer": Answer(by="person", text=advice.text)})
        self.advise(advice)

    def settle(self, kind: Kind, answer: Answer | None) -> None:
        """Give every unknown of a kind this answer, or open them all again."""
        alike = [unknown for unknown in self.unknowns.values() if unknown.kind == kind]
        self.unknowns |= {unknown.id: unknown.model_copy(update={"answer": answer}) for unknown in alike}

    def advise(self, advice: Advice) -> None:
        self.advice.append(advice)

    def can_research(self) -> bool:
        """Whether there are blockers, and an agent may answer them all."""
        return bool(self.blockers) and all(unknown.kind not in FOR_PERSON for unknown in self.blockers)

    def can_assume(self) -> bool:
        """Whether an agent could go on without the person. It never may about the statement or the mathematics."""
        return self.can_research() and not any(unknown.firm for unknown in self.blockers)

    def assume(self) -> None:
        for unknown in self.blockers if self.can_assume() else ():
            self.unknowns[unknown.id] = unknown.model_copy(update={"deferred": True})

    def rule_out(self, dead_ends: Iterable[DeadEnd]) -> None:
        self.dead_ends |= {end.id: end for end in dead_ends}

    def forget(self, ids: Collection[str]) -> None:
        self.dead_ends = {id: end for id, end in self.dead_ends.items() if id not in ids}

    def refusal(self, agent: str) -> str | None:
        """Why this agent may not try or submit a proof now."""
        if agent not in self.stated_by:
            return "Call `state_unknowns` first, with your route and what you do not know. The list may be empty."
        if not self.blockers:
            return None
        listed = "; ".join(f"{unknown.id} ({unknown.kind}): {unknown.question}" for unknown in self.blockers)
        cure = (
            "Give `state_unknowns` its `id` with an `answer`, or with `blocking` false and an `assumption`."
            if self.can_assume()
            else "Think it through, and give `state_unknowns` its `id` with an `answer`."
            if self.can_research()
            else "Only the person can answer that. Leave this target until they have."
        )
        return f"A blocking unknown is open: {listed}\n{cure}"

    def forbidden_in(self, text: str) -> str | None:
        words = set(re.findall(_WORD, text)) if self.dead_ends else ()
        return min((word for word in self.forbidden if any(f".{word}." in f".{w}." for w in words)), default=None)
