"""Whether a named declaration is proved as the base states it. Pure."""

from collections.abc import Collection, Iterator, Mapping

from askfirst.gate.objections import Objection, Tier
from askfirst.gate.rules import describe, standing
from askfirst.gate.summary import Entry, Summary


def named(decl: str, summaries: Mapping[str, Summary]) -> list[tuple[str, Entry]]:
    return [(name, e) for name, summary in summaries.items() for e in summary.entries if e.decl == decl and e.lines]


def objections_to(
    decl: str, before: Mapping[str, Summary], after: Mapping[str, Summary], edited: Collection[str]
) -> Iterator[Objection]:
    """The general rules have compared its statement already. Of several that share the name, the edited ones count."""
    homes = {module for module, _ in named(decl, before)}
    if not homes:
        yield Objection(Tier.STATEMENTS, "", f"the base has no declaration `{decl}` to match the target against")
    namesakes = homes.difference(edited) if homes.intersection(edited) else set()
    versions = [(module, entry) for module, entry in named(decl, after) if module not in namesakes]
    versions = [(module, entry) for module, entry in versions if not after[module].build_error]
    if not versions:
        yield Objection(Tier.AXIOMS, "", f"`{decl}` is not proved: it is gone, or its file does not compile")
    for module, entry in versions:
        result = standing(module, entry)
        if result.status == "open":
            fault = "is an axiom" if entry.kind.endswith("axiom") else "still has a sorry"
            yield Objection(Tier.AXIOMS, module, f"`{decl}` {fault}")
        elif result.status == "conditional":
            yield Objection(Tier.AXIOMS, module, f"`{decl}` rests on {', '.join(map(describe, result.rests_on))}")
        elif entry.kind.startswith(("unsafe", "partial")):
            yield Objection(Tier.AXIOMS, module, f"`{decl}` is an {entry.kind}, which the kernel does not vouch for")
