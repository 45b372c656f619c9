"""The rules for what a source says besides its declarations: attributes, checks and notation. Pure."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from textwrap import shorten
from typing import NamedTuple

from askfirst.gate.objections import Objection, Tier
from askfirst.gate.summary import SourceFact, Summary

_CODE_REPLACING_ATTRIBUTES = ("implemented_by", "extern")
_MAX_QUOTED_CHARACTERS = 100


class _LocatedFact(NamedTuple):
    summary: Summary
    fact: SourceFact

    def create_objection(self, text: str, subject: str) -> Objection:
        return Objection(Tier.STATEMENTS, self.summary.module, text, subject)

    @property
    def excerpt(self) -> str:
        return shorten(self.fact.text, _MAX_QUOTED_CHARACTERS, placeholder=" …")


def compare_source_facts(
    before: Mapping[str, Summary],
    after: Mapping[str, Summary],
    unreadable: Collection[str],
    changeable: Collection[str],
) -> Iterator[Objection]:
    """Yield an objection for each fact of `before` that `after` has lost, and for each new one that changes a reading.

    A fact may move to another module. The modules in `unreadable`, and the attributes of the declarations in
    `changeable`, are left out.
    """
    excluded = {*unreadable, *(name for side in (before, after) for name in side if side[name].facts is None)}
    old, new = (
        [_LocatedFact(side[name], fact) for name in sorted(side.keys() - excluded) for fact in side[name].facts or ()]
        for side in (before, after)
    )
    declared = {entry.decl for summary in before.values() for entry in summary.entries}
    yield from _compare_attributes(old, new, declared, changeable)
    for lost in _subtract_facts(old, new, ("check",)):
        yield lost.create_objection(f"the check `{lost.excerpt}` is gone, or says something else", lost.excerpt)
    for lost in _subtract_facts(old, new, ("example",)):
        if not lost.summary.find_entry_at(lost.fact.position):  # The others are compared by their meaning.
            line = lost.fact.position.line
            text = f"the example at line {line} is gone, or says something else"
            yield lost.create_objection(text, f"{lost.summary.module}:{line}")
    yield from _compare_notation(old, new)


def _subtract_facts(left: list[_LocatedFact], right: list[_LocatedFact], kinds: Collection[str]) -> list[_LocatedFact]:
    """Return the facts of `left` that are of one of `kinds`, and that `right` has fewer of."""
    surplus = Counter((one.fact.kind, one.fact.text) for one in left if one.fact.kind in kinds)
    surplus -= Counter((one.fact.kind, one.fact.text) for one in right)
    return [one for one in left if (one.fact.kind, one.fact.text) in surplus]


def _index_attributes(facts: list[_LocatedFact]) -> dict[tuple[str, str], _LocatedFact]:
    """Return the global attributes among `facts`, by the name of their declaration and their text."""
    attributes = {}
    for one in facts:
        if one.fact.kind in ("attribute", "keyword") and not one.fact.is_local:
            entry = None if one.fact.name else one.summary.find_entry_at(one.fact.position)
            if decl := entry.decl if entry else one.fact.name:
                attributes[decl, one.fact.text] = one
    return attributes


def _compare_attributes(
    old: list[_LocatedFact], new: list[_LocatedFact], declared: Collection[str], changeable: Collection[str]
) -> Iterator[Objection]:
    old_attributes, new_attributes = _index_attributes(old), _index_attributes(new)
    for (decl, text), one in old_attributes.items():
        if (decl, text) not in new_attributes and decl not in changeable:
            loss = f"is no longer declared `{text}`" if one.fact.kind == "keyword" else f"no longer has `@[{text}]`"
            yield one.create_objection(f"`{decl}` {loss}", f"@[{text}] {decl}")
    for (decl, text), one in new_attributes.items():
        is_new = (decl, text) not in old_attributes and decl in declared and decl not in changeable
        if is_new and text.split()[0] in _CODE_REPLACING_ATTRIBUTES:
            yield one.create_objection(f"`{decl}` now has `@[{text}]`, which replaces its code", f"@[{text}] {decl}")


def _compare_notation(old: list[_LocatedFact], new: list[_LocatedFact]) -> Iterator[Objection]:
    for lost in _subtract_facts(old, new, ("syntax", "rule")):
        if not lost.fact.is_local:
            yield lost.create_objection(f"the notation `{lost.excerpt}` is gone, or means something else", lost.excerpt)
    added_syntax = _subtract_facts(new, old, ("syntax",))
    for added in added_syntax:
        if shadowed := added.fact.shadows:
            yield added.create_objection(f"the new notation `{added.excerpt}` shadows `{shadowed}`", added.excerpt)
    added_kinds = {added.fact.name for added in added_syntax}
    for added in _subtract_facts(new, old, ("rule",)):
        if added.fact.name not in added_kinds:
            yield added.create_objection(f"`{added.excerpt}` gives existing syntax another meaning", added.excerpt)
