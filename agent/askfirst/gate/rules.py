"""The gate's rules: pure functions of the summaries of before and after."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from askfirst.gate.objections import Objection, Tier
from askfirst.gate.source_facts import compare_source_facts
from askfirst.gate.summary import Entry, Place, Summary
from askfirst.lean.wire import Support
from askfirst.record import Record

_RESTATED_FIELDS = ("type", "value", "universes", "mentions")


class Standing(Record):
    """`open` while the declaration has a sorry of its own, or is an axiom."""

    status: Literal["proved", "conditional", "open"]
    rests_on: tuple[Support, ...] = ()


def standing(module: str, entry: Entry) -> Standing:
    own = {support for support in entry.rests_on if (support.module, support.decl) == (module, entry.decl)}
    others = tuple(sorted(entry.rests_on - own, key=lambda support: (support.module, support.decl)))
    return Standing(status="open" if own else "conditional" if others else "proved", rests_on=others)


def describe(support: Support) -> str:
    return f"the axiom `{support.decl}`" if support.is_axiom else f"the sorry in `{support.decl}`"


@dataclass(frozen=True)
class _Held:
    """A declaration in one version."""

    module: str
    entry: Entry
    sorries: int

    @property
    def place(self) -> tuple[str, str]:
        return self.module, self.entry.name

    @property
    def subject(self) -> str:
        """The name by which the person allows a change to it."""
        if self.entry.is_example and self.entry.lines:
            return f"{self.module}:{self.entry.lines[0]}"
        return self.entry.decl.removesuffix("._default").removesuffix("._unsafe_rec")

    @property
    def identity(self) -> object:
        """Examples have no names, so they are known by what they say."""
        return (self.entry.type, self.entry.value) if self.entry.is_example else self.entry.name


def objections(
    before: Mapping[str, Summary], after: Mapping[str, Summary], restated: Collection[Place] = ()
) -> list[Objection]:
    """Everything that is worse in `after`. A module that one side lacks was added or deleted.

    The declarations in `restated`, by module and name, may have another statement, value, members and attributes.
    """
    found = [objection for name in after for objection in _of_module(before, after, name)]
    found += [objection for name in before for objection in _find_incomparable_parts(before[name], after.get(name))]
    found += _find_new_hazards(before, after)
    members = {(module, entry.name) for module in before for entry in _find_members(before[module], restated)}
    unreadable = {name for side in (before, after) for name, summary in side.items() if summary.fault}
    pairs, gone, added = _paired(*(_declarations(side, unreadable) for side in (before, after)))
    homes = {(was.place, now.module) for was, now in pairs}
    discharged = {was.entry.decl for was, now in pairs if _is_discharged(was.entry, now.entry)}

    theorems = {(was.module, was.entry.decl): was.entry for was, _ in pairs if was.entry.kind == "theorem"}
    for was in gone:
        # The helpers inside a proof go with that proof.
        holder = theorems.get((was.module, was.entry.decl.rpartition(".")[0]))
        if was.place in members or (holder and was.entry.is_within(holder)):
            continue
        if was.entry.lines or was.entry.name.endswith("._default"):
            ending = ", or says something else" if was.entry.is_example else ""
            subject = was.subject if was.entry.is_example else f"delete {was.subject}"
            found.append(Objection(Tier.STATEMENTS, was.module, f"{was.entry.label} is gone{ending}", subject))
    changes = [
        (now, _change(expected, now.entry) or _captured(expected, now.entry, homes))
        for was, now in pairs
        if was.place not in members
        for expected in [_restated(was.entry, now.entry) if (was.module, was.entry.decl) in restated else was.entry]
    ]
    # A generated constant follows what it was generated from, and is named only if nothing written has changed.
    explained = {now.module for now, change in changes if change and now.entry.lines}
    for now, change in changes:
        if change and (now.entry.lines or now.module not in explained):
            found.append(Objection(Tier.STATEMENTS, now.module, f"{now.entry.label} {change}", now.subject))
    for was, now in pairs:
        is_same_term = (was.entry.type, was.entry.value) == (now.entry.type, now.entry.value)
        is_restated = was.place in members or (was.module, was.entry.decl) in restated
        if was.entry.lines and is_same_term and was.entry.binders != now.entry.binders and not is_restated:
            text = f"{now.entry.label} has a binder that changed between explicit, implicit and instance"
            found.append(Objection(Tier.STATEMENTS, now.module, text, f"binders {now.subject}"))
    changeable = {was.entry.decl for was in gone} | {decl for _, decl in restated}
    changeable |= {was.entry.decl for was, _ in pairs if was.place in members}
    found += compare_source_facts(before, after, unreadable, changeable)
    for was, now in pairs:
        if loss := _loss(was, now, discharged):
            found.append(Objection(Tier.AXIOMS, now.module, f"{now.entry.label} {loss}"))
    for now in added:
        if now.entry.kind.endswith("axiom") or now.sorries:
            fault = "is new and has a sorry" if now.sorries else "is a new axiom"
            found.append(Objection(Tier.AXIOMS, now.module, f"{now.entry.label} {fault}"))
    return sorted(set(found))


def _of_module(before: Mapping[str, Summary], after: Mapping[str, Summary], name: str) -> Iterator[Objection]:
    old, new = before.get(name, Summary(module=name)), after[name]
    if new.refusal:
        yield Objection(Tier.REPLAY, name, f"the kernel refuses it {new.refusal}")
    if fault := new.fault or old.fault:
        if not new.refusal:
            yield Objection(Tier.BUILD, name, fault)
        return
    if name not in before and any(name in summary.imports for summary in before.values()):
        yield Objection(Tier.STATEMENTS, name, "this new module takes the place of a library's module")
    # What a module of the project declares is followed wherever it moves.
    if lost := sorted(old.imports - new.imports - before.keys(), key=lambda module: (len(module), module)):
        yield Objection(Tier.STATEMENTS, name, f"it no longer imports {lost[0]}", f"import {lost[0]}")
    unnamed = [Counter(s for s in side.sorries if s not in {e.name for e in side.entries}) for side in (old, new)]
    for holder in unnamed[1] - unnamed[0]:
        yield Objection(Tier.AXIOMS, name, f"the generated constant `{holder}` has a new sorry")


def _find_incomparable_parts(old: Summary, new: Summary | None) -> Iterator[Objection]:
    """Yield an objection if a part of `old` declared nothing that can be compared, and differs in `new`."""
    if old.fault and not new:
        yield Objection(Tier.BUILD, old.module, old.fault)
    still_failing = Counter(line.text for line in new.failed_lines) if new else Counter()
    repaired = Counter(line.text for line in old.failed_lines) - still_failing
    if repaired and not (new and new.fault):
        number = next(line.number for line in old.failed_lines if line.text in repaired)
        text = f"line {number} of the base does not compile, so what it was to declare cannot be compared"
        yield Objection(Tier.STATEMENTS, old.module, text, old.module)


def _find_new_hazards(before: Mapping[str, Summary], after: Mapping[str, Summary]) -> Iterator[Objection]:
    """Yield an objection for each declaration of `after` that the kernel cannot vouch for, unless `before` has it."""
    known = Counter(hazard for summary in before.values() for hazard in summary.hazards)
    current = Counter(hazard for summary in after.values() for hazard in summary.hazards)
    for module, summary in after.items():
        for hazard in summary.hazards:
            if current[hazard] > known[hazard]:
                yield Objection(Tier.REPLAY, module, f"`{hazard.decl}` {hazard.reason}")


def _find_members(summary: Summary, restated: Collection[Place]) -> list[Entry]:
    """Return the fields, constructors, derived instances and generated constants of the `restated` declarations."""
    owners = [entry for entry in summary.entries if (summary.module, entry.decl) in restated]
    written = [e for e in summary.entries if e not in owners and any(o.contains_position(e.start) for o in owners)]
    prefixes = tuple(f"{entry.decl}." for entry in (*owners, *written))
    return written + [entry for entry in summary.entries if not entry.lines and entry.decl.startswith(prefixes)]


def _declarations(side: Mapping[str, Summary], without: set[str]) -> list[_Held]:
    """The finished ones first, so that of two equal examples the finished one is paired with the finished one."""
    held = [
        _Held(module, entry, sorries[entry.name])
        for module, summary in side.items()
        if module not in without
        for sorries in [Counter(summary.sorries)]
        for entry in summary.entries
    ]
    return sorted(held, key=lambda one: (bool(one.entry.rests_on), one.module, one.entry.lines or (0, 0)))


def _paired(old: list[_Held], new: list[_Held]) -> tuple[list[tuple[_Held, _Held]], list[_Held], list[_Held]]:
    """Each old declaration with its new version, in its own module or else in another; then the gone and the added."""
    pairs = []
    for within_module in (True, False):
        waiting: defaultdict[object, list[_Held]] = defaultdict(list)
        for now in new:
            waiting[within_module and now.module, now.identity].append(now)
        left = []
        for was in old:
            if matches := waiting[within_module and was.module, was.identity]:
                pairs.append((was, matches.pop(0)))
            else:
                left.append(was)
        old, new = left, [now for matches in waiting.values() for now in matches]
    return pairs, old, new


def _is_discharged(was: Entry, now: Entry) -> bool:
    return (was.kind, now.kind) == ("axiom", "theorem")


def _restated(was: Entry, now: Entry) -> Entry:
    return was.model_copy(update={name: getattr(now, name) for name in _RESTATED_FIELDS})


def _change(was: Entry, now: Entry) -> str | None:
    if was.kind != now.kind and not _is_discharged(was, now):
        return f"changed from {was.kind} to {now.kind}"
    if was.lines and not now.lines:
        return "is no longer written in the source"
    if was.visibility != now.visibility:
        return f"was {was.visibility} to importers and is now {now.visibility}"
    if was.universes != now.universes:
        return f"had {was.universes} universe parameters and now has {now.universes}"
    if was.type != now.type:
        return ("has a different statement" if was.kind == "theorem" else "has a different type") + _hint(was, now)
    if was.value != now.value:
        return "has different constructors" if was.kind.endswith("type") else "has a different value" + _hint(was, now)
    return None


def _hint(was: Entry, now: Entry) -> str:
    """The constants that came and went, which point at a captured name or instance where the text is unchanged."""
    old, new = ({name for _, name in entry.mentions} for entry in (was, now))
    parts = [
        f"{words} {', '.join(f'`{name}`' for name in sorted(names)[:3])}"
        for words, names in (("now mentions", new - old), ("no longer mentions", old - new))
        if names
    ]
    return f": it {' and '.join(parts)}" if parts else ""


def _captured(was: Entry, now: Entry, homes: set[tuple[tuple[str, str], str]]) -> str | None:
    """Equal terms mean the same only if each name stands for the same declaration, moved or not."""
    for (module, name), (new_module, _) in zip(was.mentions, now.mentions, strict=True):
        if module != new_module and ((module, name), new_module) not in homes:
            return f"now means `{name}` of {new_module}, and no longer that of {module}"
    return None


def _loss(was: _Held, now: _Held, discharged: set[str]) -> str | None:
    """What rested on something open may come to rest on anything that exists. Nothing else may gain a thing."""
    if now.sorries > was.sorries:
        return "has a new sorry"
    if now.entry.kind.endswith("axiom") and not was.entry.kind.endswith("axiom"):
        return "is now an axiom"
    axioms = {support.decl for support in was.entry.rests_on if support.is_axiom}
    if axioms & discharged or any(not support.is_axiom for support in was.entry.rests_on):
        return None
    gained = sorted(describe(s) for s in now.entry.rests_on if not (s.is_axiom and s.decl in axioms))
    return f"now rests on {', '.join(gained)}" if gained else None
