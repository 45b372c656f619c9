"""The Markdown status page. It holds no time, commit or line number, so only a change of status changes it."""

import itertools
from collections import Counter

from askfirst.audit.support import Overview
from askfirst.markup import code

MARK = "<!-- Written by `askfirst page`. Edits are overwritten. -->"


def _code(text: str) -> str:
    """A code span that stays one in a table."""
    return code(text).replace("|", "\\|")


def _table(*rows: tuple[str, ...]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (rows[0], ("---",) * len(rows[0]), *rows[1:])] + [""]


def render(overview: Overview) -> str:
    tally = Counter(declaration.status for declaration in overview.declarations)
    lines = [MARK, "", "# Proof status", ""]
    lines += _table(
        ("Status", "Declarations", "Meaning"),
        ("proved", str(tally["proved"]), "Rests only on `propext`, `Classical.choice` and `Quot.sound`."),
        ("conditional", str(tally["conditional"]), "Has no sorry itself, but rests on one or on another axiom."),
        ("open", str(tally["open"]), "Has a sorry, or is an axiom."),
        *([("vacuous", str(tally["vacuous"]), "Its hypotheses contradict each other.")] if tally["vacuous"] else []),
    )
    if overview.broken:
        lines += ["## Files that do not compile", "", *(f"- {_code(file)}" for file in sorted(overview.broken)), ""]
    if overview.blockers:
        lines += ["## Open, the most valuable first", ""]
        lines += _table(
            ("Declaration", "Kind", "Theorems that rest on it", "On it alone"),
            *(
                (_code(b.decl), "axiom" if b.is_axiom else "sorry", str(b.holds_up), str(b.unblocks))
                for b in overview.blockers
            ),
        )
    for file, declarations in itertools.groupby(overview.declarations, lambda declaration: declaration.file):
        lines += [f"## {_code(file)}", ""]
        lines += _table(
            ("Declaration", "Status", "Rests on"),
            *((_code(d.decl), d.status, ", ".join(_code(route.decl) for route in d.rests_on)) for d in declarations),
        )
    return "\n".join(lines)
