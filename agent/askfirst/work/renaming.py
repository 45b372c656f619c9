"""Renames a draft's helper lemmas. The text suggests which identifiers may refer to one, and Lean decides."""

import re
from collections.abc import Collection, Iterable, Iterator

from askfirst.lean.names import may_mean, parts_of
from askfirst.lean.splice import offset_of
from askfirst.lean.text import NAME, blanked
from askfirst.protocol.drafts import Draft
from askfirst.provers.bench import Bench

Edit = tuple[int, int, str]
"""The start offset, the end offset and the replacement of a part of a text."""


async def rename_helpers(bench: Bench, draft: Draft, suffix: str) -> Draft:
    """Return `draft` with `suffix` after its helper lemmas' names, and without their attributes.

    Each helper gets a temporary, unproved alias under its new name. An identifier refers to the helper if the draft
    still checks on `bench` once that identifier alone has the suffix.
    """
    lemmas, code = draft.lemmas, blanked(draft.lemmas)
    aliases, header_edits, declaration_offsets = list[Edit](), list[Edit](), set[int]()
    for theorem in (await bench.outline(lemmas)).theorems:
        start, name_start, signature_end = (offset_of(lemmas, at) for at in (theorem.span[0], *theorem.signature))
        name = re.compile(NAME).match(code, name_start)
        if name is None:
            continue
        offset = _get_suffix_offset(code, name.end())
        signature = f"{lemmas[name_start:offset]}{suffix}{lemmas[offset:signature_end]}"
        aliases.append((start, start, f"theorem {signature} := sorry\n\n"))
        declaration_offsets.add(offset)
        header_edits.append((offset, offset, suffix))
        if attributes := re.compile(r"@\[.*\]\s*", re.DOTALL).search(code, start, name_start):
            header_edits.append((attributes.start(), attributes.end(), ""))

    async def is_valid(lemma_edits: list[Edit], fills: dict[str, str]) -> bool:
        trial = draft.model_copy(update={"lemmas": _apply_edits(lemmas, aliases + lemma_edits)})
        return (await bench.holding(trial).check(fills, assuming=True)).ok

    references = [
        (offset, offset, suffix)
        for offset in _find_possible_references(lemmas, draft.names)
        if offset not in declaration_offsets and await is_valid([(offset, offset, suffix)], {})
    ]
    fills = {}
    for hole_id, proof in draft.fills.items():
        edits = [(offset, offset, suffix) for offset in _find_possible_references(proof, draft.names)]
        valid_edits = [edit for edit in edits if await is_valid([], {hole_id: _apply_edits(proof, [edit])})]
        fills[hole_id] = _apply_edits(proof, valid_edits)
    return draft.model_copy(update={"lemmas": _apply_edits(lemmas, header_edits + references), "fills": fills})


def _find_possible_references(text: str, helper_names: Collection[str]) -> Iterator[int]:
    """Yield the offset for a suffix of each name component in `text` that may refer to one of `helper_names`.

    Only a helper in a namespace can be reached by field notation.
    """
    code = blanked(text)
    field_names = {parts[-1] for parts in map(parts_of, helper_names) if len(parts) > 1}
    for identifier in re.finditer(NAME, code):
        for component in re.compile(r"«[^»]*»|[^.]+").finditer(code, *identifier.span()):
            prefix = ".".join(parts_of(code[identifier.start() : component.end()]))
            is_named = any(may_mean(prefix, ".".join(parts_of(name))) for name in helper_names)
            if is_named or component[0].strip("«»") in field_names:
                yield _get_suffix_offset(code, component.end())


def _get_suffix_offset(code: str, name_end: int) -> int:
    """Return the offset in `code` at which to extend the name that ends at `name_end`, inside any guillemets."""
    return name_end - (code[name_end - 1] == "»")


def _apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Return `text` after `edits`, which must not overlap."""
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text
