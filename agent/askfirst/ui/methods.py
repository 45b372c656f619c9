"""The method library, in words."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from askfirst.method_book import FILE
from askfirst.protocol.methods import Profile
from askfirst.results import Gap, MethodEntry
from askfirst.ui.text import count, plain, shortened

_SHOWN = 20


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _goals(profile: Profile) -> str:
    about = f" about {_some(profile.mentions, 6)}" if profile.mentions else ""
    return f"{profile.conclusion or 'any'} goals{about}"


def entry_lines(entry: MethodEntry, whole: bool) -> Iterator[Text]:
    origin = "yours" if entry.written else f"from {_some(entry.sources, 20 if whole else 2)}"
    yield plain(entry.name, "bold") + plain(f"  won {entry.wins}, lost {entry.losses}; {origin}", "dim")
    plan = "\n".join(entry.plan)
    yield plain(plan if whole else shortened(plan, 4, head=True), indent=4)
    if whole:
        yield plain(f"It fits {_goals(entry.profile)}{'' if entry.written else ', and others like them'}.", indent=2)
        yield from (
            plain(f"${slot} is a local whose type is `{kind}`.", indent=2) for slot, kind in entry.locals.items()
        )
    yield from (plain(f"Barred on {_goals(rule.profile)}: {rule.reason}", "red", 2) for rule in entry.rules)


def library_lines(entries: Sequence[MethodEntry], every: bool) -> Iterator[Text]:
    for entry in entries if every else entries[:_SHOWN]:
        yield from entry_lines(entry, whole=False)
    more = "" if every or not entries[_SHOWN:] else f", of which --all shows the other {len(entries) - _SHOWN}"
    yield plain(f"{count(len(entries), 'method')}{more}. --name explains one. Write your own in {FILE}.")


def gap_lines(gaps: Sequence[Gap]) -> Iterator[Text]:
    for gap in gaps:
        yield plain(gap.decl or "an example", "bold") + plain(f"  {gap.file}", "dim")
        yield plain(shortened(gap.goal, 12), indent=4)
        yield from (plain(str(use), indent=2) for use in gap.refused)
        if not gap.refused:
            yield plain(f"No method is near {_goals(gap.profile)}.", indent=2)
    yield plain(f"{count(len(gaps), 'gap')}.")
