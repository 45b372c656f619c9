"""Checking one candidate for one hole, with the objections that only the run can know of."""

import dataclasses
import re
from dataclasses import dataclass

from askfirst.lean.wire import Checked
from askfirst.protocol.drafts import Draft, Restatement
from askfirst.protocol.targets import Hole
from askfirst.protocol.unknowns import DeadEnd
from askfirst.provers.bench import Bench
from askfirst.trace.target import TargetState
from askfirst.work.dead_ends import Reading
from askfirst.work.declarations import declarations
from askfirst.work.errors import unknown_tactic
from askfirst.work.shop import Shop

_MAX_UNKNOWN_TACTICS = 3


@dataclass(frozen=True)
class Candidate:
    proof: str
    lemmas: str
    draft: Draft
    checked: Checked
    dead_end: DeadEnd | None = None
    """What its failure teaches or, if it is a `repeat`, taught."""
    repeat: bool = False


@dataclass(frozen=True)
class Checker:
    shop: Shop
    known: TargetState
    bench: Bench
    hole: Hole
    searching: bool
    """A failure will be given to salvage."""

    async def first_look(self, proof: str, lemmas: str, from_record: bool) -> Candidate:
        """A candidate as it was offered. One that repeats a dead end is answered without running it."""
        draft, commit = self.bench.draft.adding({self.hole.id: proof}, lemmas), self.shop.run.snapshot
        reading = None
        if from_record and any(end.shape for end in self.known.inquiry.dead_ends.values()):
            reading = await Reading.of(self.bench.holding(draft))
            if end := reading.repeated(self.known, commit, self.searching):
                return Candidate(proof, lemmas, draft, Checked.model_validate(end.failure), end, repeat=True)
        candidate = await self.check(proof, lemmas)
        if not candidate.checked.ok and candidate.checked.errors[0].kind == "askfirst.syntax":
            return await self._unpacked(candidate)
        if not candidate.checked.ok and candidate.checked.ran:
            reading = reading or await Reading.of(self.bench.holding(draft))
            return dataclasses.replace(candidate, dead_end=reading.dead_end(candidate.checked, commit, self.searching))
        return candidate

    async def check(self, proof: str, lemmas: str) -> Candidate:
        draft = self.bench.draft.adding({self.hole.id: proof}, lemmas)
        candidate = Candidate(proof, lemmas, draft, await self.bench.holding(draft).check({}, assuming=True))
        return self._refused(candidate, *objection) if (objection := self._objection(candidate)) else candidate

    async def without_unknown_tactics(self, candidate: Candidate) -> Candidate:
        """A tactic that the file lacks stops the parser. As a step that fails, it can be salvaged."""
        for _ in range(_MAX_UNKNOWN_TACTICS):
            if not (word := unknown_tactic(candidate.proof, candidate.checked)):
                break
            with_arguments = rf"(?<![\w.]){re.escape(word)}(?![\w.])( *\[[^\]]*\])?[^\n;<|,)⟩]*"
            candidate = await self.check(re.sub(with_arguments, "fail ", candidate.proof), candidate.lemmas)
        return candidate

    async def modernised(self, candidate: Candidate) -> Candidate:
        """Without deprecated names, which would leave warnings in the person's file."""
        proof, warnings = candidate.proof, " ".join(note.text for note in candidate.checked.messages)
        for old, new in re.findall(r"([\w'!?]+)` has been deprecated: Use `[^`]*?([\w'!?]+)`", warnings):
            proof = re.sub(rf"(?<![\w']){re.escape(old)}(?![\w'])", new, proof)
        modern = await self.check(proof, candidate.lemmas) if proof != candidate.proof else candidate
        return modern if modern.checked.ok else candidate

    async def _unpacked(self, candidate: Candidate) -> Candidate:
        """Models often send the whole declaration. That is harmless, unless it says something else."""
        sent = await declarations(self.bench, candidate.proof)
        ours = await declarations(self.bench, self.bench.text) if sent else None
        if not sent or not ours:
            return candidate
        if not sent.signature or not sent.proof or not ours.signature:
            return self._refused(candidate, "scope", "a proof may not hold declarations; new theorems go in `lemmas`")
        if sent.signature.split() != ours.signature.split():
            diff = Restatement(old=ours.signature, new=sent.signature).diff
            return self._refused(candidate, "statement", f"it changes the statement:\n{diff}")
        return await self.check(sent.proof_of(self.hole) or sent.proof, f"{candidate.lemmas}\n\n{sent.lemmas}".strip())

    def _objection(self, candidate: Candidate) -> tuple[str, str] | None:
        checked = candidate.checked
        if not checked.ok:
            return None
        if barred := [support.decl for support in checked.rests_on if self.shop.is_barred(support)]:
            return "barred", f"it rests on `{barred[0]}`, whose statement is false or is being changed"
        if taken := self.shop.owner_of(checked.helpers, self.known):
            return "taken", f"the name `{taken[0]}` belongs to a lemma for {taken[1].target.label}; choose another"
        offered = [note.text for note in checked.messages if note.text.startswith("Try th")]
        if offered and re.search(r"\?(?!\w)", candidate.proof):
            return "unwritten", f"it holds a tactic that only searches; write out what that suggests\n{offered[0]}"
        return None

    def _refused(self, candidate: Candidate, kind: str, text: str) -> Candidate:
        position = self.bench.sheet.slots[self.hole.id].start
        return dataclasses.replace(candidate, checked=Checked.refusing(kind, position, text))
