"""Someone offers proofs for a hole. Lean checks them, one that works is kept, and a near miss is salvaged."""

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

from askfirst.audit.checks import THOROUGH
from askfirst.gate.rules import describe
from askfirst.lean.faults import Interrupted
from askfirst.lean.library import clipped
from askfirst.lean.wire import IN_LEMMAS
from askfirst.protocol.drafts import Draft
from askfirst.protocol.targets import Hole
from askfirst.protocol.unknowns import DeadEnd
from askfirst.provers.bench import Bench
from askfirst.provers.salvage import Salvaged, salvage
from askfirst.trace import events
from askfirst.trace.target import TargetState
from askfirst.work import dead_ends, remedies
from askfirst.work.candidates import Candidate, Checker
from askfirst.work.errors import Explainer
from askfirst.work.learning import learn, record_usage
from askfirst.work.lookup import Lookup
from askfirst.work.shop import Shop

_MAX_DEPTH = 2
_MAX_HELPERS = 8


@dataclass(frozen=True)
class Response:
    text: str
    kept: bool = False


@dataclass
class Offer:
    shop: Shop
    known: TargetState
    bench: Bench
    hole: Hole
    agent: str
    is_submission: bool
    """And not just a try. Only a submission can split its target."""
    salvage_seconds: float
    failed: dict[str, dict[tuple[str, str], float]] = field(default_factory=dict)
    """What the search has tried in vain, under each set of lemmas."""

    def __post_init__(self) -> None:
        self._checker = Checker(self.shop, self.known, self.bench, self.hole, self.salvage_seconds > 0)
        self._round = self.known.rounds + 1
        self._remedying = self.shop.settings.remedies and self.agent != "person"

    async def make(self, proofs: Sequence[str], lemmas: str = "") -> Response:
        """Of those that work, the first that rests on nothing open is kept, or else the first."""
        if word := self.known.inquiry.forbidden_in("\n".join([*proofs, lemmas])):
            reason = f"The person has forbidden `{word}` for this target. Nothing was run."
            self.shop.record(events.Refused(target=self.known.id, agent=self.agent, tool="proof", reason=reason))
            return Response(reason)
        candidates: dict[str, Candidate] = {}
        for number, proof in enumerate(proofs, 1):
            candidate = await self._checker.first_look(proof, lemmas, from_record=self._remedying)
            candidates[f"Candidate {number}" if proofs[1:] else "The proof"] = candidate
            if self._is_clean(candidate) or any(e.text.startswith(IN_LEMMAS) for e in candidate.checked.errors):
                break

        if working := [name for name, candidate in candidates.items() if candidate.checked.ok]:
            best = max(working, key=lambda name: self._is_clean(candidates[name]))
            self._record(candidates, None)
            return await self._keep(await self._checker.modernised(candidates[best]), f"{best} works.")
        reports = [f"{name} {await self._explain(candidate)}" for name, candidate in candidates.items()]
        for name, candidate in await self._nearest(candidates):
            if not (mended := await self._salvage(candidate)):
                continue
            shown = "\n\n".join(filter(None, [mended.lemmas * (mended.lemmas != lemmas.strip()), mended.proof]))
            if not mended.stuck and not (mended.stuck_lemmas and mended.lemmas_failed):
                if (again := await self._checker.check(mended.proof, mended.lemmas)).checked.ok:
                    self._record(candidates | {"": again}, name)
                    return await self._keep(again, f"{name} was completed by the built-in search:\n{shown}\n")
            elif mended.closed or shown.split() != candidate.proof.split():
                goals = clipped("\n\n".join([*mended.stuck_lemmas, *mended.stuck]).splitlines(), 80)
                head = f"{name}, cut back to what works, with {mended.closed} gaps closed:"
                reports.append(f"{head}\n{shown}\nLeft to prove at the sorries:\n{goals}")
            else:
                reports.append(f"The built-in search could not close the sorries of {name.lower()}.")
        labels = self._record(candidates, None)
        with contextlib.suppress(Interrupted):
            lookup = await Lookup.at(self.shop, self.known, self.bench, self.hole)
            reports += await remedies.apply(lookup, labels) if self._remedying else []
            await dead_ends.review(lookup)
        return Response("\n\n".join(reports))

    def _is_clean(self, candidate: Candidate) -> bool:
        return candidate.checked.ok and not any(map(self.shop.is_open, candidate.checked.rests_on))

    def _record(self, candidates: dict[str, Candidate], salvaged: str | None) -> list[events.Labelled]:
        """Gives the labels that they earn."""
        shop, known, labelled = self.shop, self.known, len(self.known.labels)
        for name, candidate in candidates.items():
            checked, end = candidate.checked, candidate.dead_end
            shop.record(
                events.Tried(
                    target=known.id,
                    agent=self.agent,
                    hole=self.hole.id,
                    proof=candidate.proof,
                    lemmas=candidate.lemmas,
                    ok=checked.ok,
                    messages=checked.messages,
                    goals=checked.goals,
                    gaps=checked.gaps,
                    round=self._round,
                    submitted=self.is_submission,
                    salvaged=name == salvaged,
                    sign=end.sign if end else None,
                    repeats=end.id if end and candidate.repeat else None,
                )
            )
            if self.is_submission and checked.ran and not checked.ok:
                shop.submit(known, self.bench.holding(candidate.draft), [self.hole.id])
        ends = [c.dead_end for name, c in candidates.items() if c.dead_end and not c.repeat and name != salvaged]
        if ends and self.agent != "person":
            shop.record(events.Noted(target=known.id, dead_ends=tuple(ends)))
        return [label for _, label in known.labels[labelled:]]

    async def _explain(self, candidate: Candidate) -> str:
        if candidate.repeat:
            return f"was not run, since it repeats one that failed: {candidate.checked.errors[0].text[:2000]}"
        return await Explainer(self.shop, self.known, self.bench, self.hole).explain(candidate.draft, candidate.checked)

    async def _nearest(self, candidates: dict[str, Candidate]) -> list[tuple[str, Candidate]]:
        """The two that get furthest. A sketch whose only fault is its sorries gets all the way."""

        def reach(candidate: Candidate) -> tuple[bool, int]:
            is_sketch = (first := candidate.checked.errors[0]).kind == "askfirst.sorry"
            return is_sketch, len(candidate.proof) if is_sketch else first.position.line

        if self.salvage_seconds <= 0:
            return []
        parsed = {name: await self._checker.without_unknown_tactics(c) for name, c in candidates.items()}
        usable = [(name, c) for name, c in parsed.items() if c.checked.ran and not c.checked.ok]
        return sorted(usable, key=lambda pair: reach(pair[1]), reverse=True)[:2]

    async def _salvage(self, candidate: Candidate) -> Salvaged | None:
        context = self.shop.context(self.known, self.bench, self.salvage_seconds, candidate.checked.helpers)
        context = dataclasses.replace(context, failed=self.failed.setdefault(candidate.lemmas, {}))
        with contextlib.suppress(Interrupted):
            return await salvage(context, self.bench, self.hole, candidate.proof, candidate.lemmas)
        return None

    async def _keep(self, candidate: Candidate, opening: str) -> Response:
        checked, known = candidate.checked, self.known
        draft = candidate.draft.model_copy(update={"names": checked.helpers})
        if checked.assumes:
            return await self._split(draft, opening)
        self.shop.record(events.Found(target=known.id, draft=draft))
        self.shop.submit(known, self.bench.holding(draft), [self.hole.id])
        record_usage(self.shop, known, checked)
        await learn(self.shop, known, self.bench.holding(draft), [self.hole.id])
        lines = [opening]
        if supports := [describe(support) for support in self.shop.open_under(checked.rests_on)]:
            lines.append(f"It rests on {', '.join(supports)}, which is allowed.")
        if known.is_complete:
            return Response(" ".join([*lines, "It is kept, and the target has no sorry left."]), kept=True)
        bench = self.bench.holding(known.basis)
        left = [f"Hole {hole.id}:\n{goal.text}" for hole in bench.open_holes for goal in await bench.goals(hole)]
        caveat = " It counts only once every hole is filled, and you may replace it." if known.tentative else ""
        return Response(" ".join(lines) + f" It is kept.{caveat} Still open:\n" + "\n".join(left), kept=True)

    async def _split(self, draft: Draft, opening: str) -> Response:
        sheet = await self.bench.read("split", draft.lemmas)
        names = ", ".join(helper.label for helper in sheet.targets)
        opening = f"{opening} It assumes these lemmas, which have sorries: {names}."
        if self.shop.settings.edits != "target":
            return Response(f"{opening} Nothing is kept until they are proved.")
        if not self.is_submission:
            return Response(f"{opening} Nothing is kept. Prove them, or use `submit_proof` to make them targets.")
        if self.known.depth >= _MAX_DEPTH or len(sheet.targets) > _MAX_HELPERS:
            return Response(f"{opening} That is too many, or too deep a split. Prove them here.")
        for helper in sheet.targets:
            if not helper.attempted or len(helper.attempted) < len(helper.holes):
                return Response(f"{opening} But {helper.label} has a sorry outside its proof.")
            if any(hole.goal.split() == self.hole.goal.split() for hole in helper.holes):
                return Response(f"{opening} But {helper.label} only restates the goal.")
            findings = await self.shop.doubts(self.bench, sheet, helper, THOROUGH)
            if false := next((finding for finding in findings if finding.verdict == "refuted"), None):
                text = f"The lemma {helper.label}, with the goal\n{helper.holes[0].goal}\n{false.evidence}"
                self.shop.record(events.Noted(target=self.known.id, dead_ends=(DeadEnd(text=text, by="lean"),)))
                return Response(f"{opening} But {helper.label} is refuted, so nothing is kept. {false.evidence}")
        self.shop.record(events.Split(target=self.known.id, draft=draft, helpers=sheet.targets))
        return Response(f"{opening} No counterexample was found to them, and each is now a target.", kept=True)
