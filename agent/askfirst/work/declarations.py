"""Taking apart a text that holds whole theorems where only a proof was asked for."""

import textwrap
from dataclasses import dataclass

from askfirst.lean.names import may_mean
from askfirst.lean.splice import excerpt, excerpts, offset_of, position_of
from askfirst.lean.wire import Theorem
from askfirst.protocol.drafts import Draft
from askfirst.protocol.targets import Hole
from askfirst.provers.bench import Bench


@dataclass(frozen=True)
class Declarations:
    lemmas: str
    """The theorems that the file does not have."""
    proof: str | None
    signature: str | None
    """Those of the theorem that has the target's name."""
    fills: dict[str, str]
    """What stands where the holes were, if that theorem has kept the text around them."""

    def proof_of(self, hole: Hole) -> str | None:
        return self.fills.get(hole.id, self.proof)


async def declarations(bench: Bench, text: str) -> Declarations | None:
    if not (theorems := (await bench.outline(text)).theorems):
        return None
    declared = {theorem.name for theorem in (await bench.outline(bench.sheet.source.text)).theorems}
    own = next((theorem for theorem in theorems if may_mean(theorem.name, bench.target.decl)), None)
    return Declarations(
        lemmas="\n\n".join(excerpt(text, t.span) for t in theorems if t.name not in declared and t != own),
        proof=excerpt(text, own.proof) if own and own.proof else None,
        signature=excerpt(text, own.signature) if own else None,
        fills=await _aligned(bench, text, own) if own else {},
    )


async def _aligned(bench: Bench, text: str, edited: Theorem) -> dict[str, str]:
    sheet, holes, original = bench.sheet, bench.target.holes, bench.holding(Draft()).text
    theirs = next((t for t in (await bench.outline(original)).theorems if t.name == edited.name), None)
    if not (theirs and theirs.value and edited.value):
        return {}
    start, stop = sheet.span_of(bench.target)
    edges = [start, *(edge for hole in holes for edge in (sheet.slots[hole.id].start, sheet.slots[hole.id].stop)), stop]
    pieces = excerpts(sheet.source.text, zip(edges[::2], edges[1::2], strict=True))
    pieces[0] = pieces[0][offset_of(original, theirs.value[0]) - start.column :]
    first, *between, last = [piece.rstrip() for piece in pieces]
    text = text.replace("\r\n", "\n")
    at, end = (offset_of(text, edge) for edge in edited.value)
    if not (text.startswith(first, at) and text.endswith(last, at, end)):
        return {}
    at, fills = at + len(first), {}
    for hole, piece in zip(holes, [*between, None], strict=True):
        if (until := end - len(last) if piece is None else text.find(piece, at + 1, end)) <= at:
            return {}
        fill = textwrap.dedent(" " * position_of(text, at).column + text[at:until]).strip("\n")
        fills[hole.id] = "by\n" + textwrap.indent(fill, "  ") if sheet.slots[hole.id].is_tactic else fill.strip()
        at = until + len(piece or "")
    return fills
