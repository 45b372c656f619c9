"""Mending a proof that is nearly right: its failing steps become holes, and the search tries them."""

import dataclasses
import textwrap
from dataclasses import dataclass

from askfirst.lean.drafting import written
from askfirst.lean.faults import despite_crashes
from askfirst.lean.holes import Sheet
from askfirst.lean.splice import laid_out, offset_of
from askfirst.lean.wire import Note
from askfirst.protocol.drafts import Draft
from askfirst.protocol.targets import Hole
from askfirst.provers.bench import Bench
from askfirst.provers.builtin import BuiltinProver
from askfirst.provers.context import Budget, Context
from askfirst.provers.cutting import Cutter, Range

_MARKS = [f"-- askfirst {word}\n" for word in ("lemmas", "declaration", "from", "to")]
_MAX_ROUNDS = 12
_NAME = "sketch"


@dataclass(frozen=True)
class Salvaged:
    proof: str
    lemmas: str
    closed: int
    stuck: tuple[str, ...]
    """The goals of the sorries that are left in the proof."""
    stuck_lemmas: tuple[str, ...]
    """And of those in the lemmas."""
    lemmas_failed: bool


def _regions(text: str) -> tuple[Range, Range]:
    """Where the new lemmas and the proof stand."""
    a, b, c, d = (text.index(mark) for mark in _MARKS)
    return (a + len(_MARKS[0]), b), (c + len(_MARKS[2]), d)


def _parts(text: str) -> list[str]:
    return [textwrap.dedent(text[low:high]).strip() for low, high in _regions(text)]


@despite_crashes
async def salvage(context: Context, bench: Bench, hole: Hole, proof: str, lemmas: str) -> Salvaged | None:
    """None if nothing of the proof can be kept. `check` must have screened it."""
    marked = bench.holding(bench.draft.adding({hole.id: f"(\n{_MARKS[2]}{laid_out(proof)}\n{_MARKS[3]})"}))
    original = f"{bench.draft.lemmas}\n{_MARKS[0]}{lemmas}\n{_MARKS[1]}{marked.text}"
    text = await _without_errors(bench, original)
    if text is None or (_parts(text) == ["", "by\n  sorry"] and text != original):
        return None
    sheet, (lemma_region, proof_region) = await bench.read(_NAME, text), _regions(text)

    def lies_in(sheet: Sheet, hole: Hole, region: Range) -> bool:
        return region[0] <= offset_of(text, sheet.slots[hole.id].start) < region[1]

    targets = []
    for target in sheet.targets:
        ours = [h for h in target.attempted if lies_in(sheet, h, lemma_region) or lies_in(sheet, h, proof_region)]
        targets += [target.model_copy(update={"holes": tuple(ours)})] if ours else []
    drafts, left = [], context.budget.allowed
    for index, target in enumerate(targets):
        share = dataclasses.replace(context, budget=Budget(bench.worker, left / (len(targets) - index)))
        outcome = await BuiltinProver(share, Bench(bench.worker, sheet, target, bench.seconds)).prove({})
        drafts.append((target, Draft(fills=outcome.fills)))
        left -= outcome.spent
    stuck = [h for target, draft in drafts for h in target.holes if h.id not in draft.fills]
    new_lemmas, new_proof = _parts(written(sheet, drafts))
    return Salvaged(
        proof=new_proof,
        lemmas=new_lemmas,
        closed=sum(len(draft.fills) for _, draft in drafts),
        stuck=tuple(h.goal for h in stuck if lies_in(sheet, h, proof_region)),
        stuck_lemmas=tuple(h.goal for h in stuck if lies_in(sheet, h, lemma_region)),
        lemmas_failed=_parts(text)[0] != _parts(original)[0],
    )


async def _without_errors(bench: Bench, text: str) -> str | None:
    async def errors_of(text: str) -> tuple[Note, ...]:
        return (await bench.worker.open(bench.sheet.draft(bench.target, _NAME, text), bench.seconds)).errors

    for attempt in range(_MAX_ROUNDS):
        if not (errors := await errors_of(text)):
            return text
        cutter = Cutter(text, await bench.outline(text), _regions(text))
        if not attempt and (shorter := cutter.without_step(errors[0])) and not await errors_of(shorter):
            return shorter
        cut = cutter.with_holes(errors)
        if cut is None or any(mark not in cut for mark in _MARKS):
            return None
        text = cut
    return None
