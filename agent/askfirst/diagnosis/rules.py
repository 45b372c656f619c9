"""Labelling failures, and judging remedies. Each function looks only at the run's state, just after an event."""

import fnmatch
import itertools
from collections.abc import Callable, Iterator, Sequence

from askfirst.lean.wire import Mark, Note
from askfirst.trace import events, plan
from askfirst.trace.events import Event, Labelled, Mode, Tried
from askfirst.trace.state import RunState
from askfirst.trace.target import TargetState

_FAMILIES = ("*Measurable*", "*Integrable*")
_AGAIN = 3
_DROPPING = {
    "askfirst.axiom": "it would add an axiom",
    "askfirst.statement": "it would change the statement",
    "askfirst.sorry": "it was submitted with a sorry",
}
_CONFLICTS = {"askfirst.scope": "the edit leaves its scope", "askfirst.taken": "a helper lemma's name is taken"}
_DETAILS = {
    "lean.unknownIdentifier": "an invented name",
    "askfirst.barred": "a false statement",
    "askfirst.timeout": "a time-out",
    "runtime.": "a time-out",
    "askfirst.syntax": "a syntax error",
    "askfirst.screen": "refused by the screen",
    "Tactic.unsolvedGoals": "unsolved goals",
}
_EXHAUSTED = {
    "cut-off": "the reply was cut off",
    "context": "the window is full",
    "dawdled": "most of the budget went before the first Lean check",
}

_Found = tuple[Mode, str, Sequence[int]]
"""A mode, a detail, and the earlier events that show it."""


def consequences(run: RunState, event: Event) -> list[Event]:
    """The labels of a failure, the remedies that need no Lean, and the verdicts on earlier remedies."""
    if isinstance(event, events.Merged):  # Only the gate can tell that a conflict is over.
        return [_assessed(run.targets[id], mode, True) for id in event.commits for mode in run.targets[id].unassessed]
    if not isinstance(event, events.OnTarget):
        return []
    known = run.everyone[event.target]
    labels = labels_of(run, known, event)
    if isinstance(event, events.Found | events.Split):
        verdicts = {mode: True for mode in known.unassessed if mode != "file-conflict" or known.parent}
    elif isinstance(event, events.Finished) and plan.has_given_up(run, known) and not known.is_complete:
        verdicts = dict.fromkeys(known.unassessed, False)
    else:
        verdicts = {label.mode: False for label in labels if label.mode in known.unassessed}
    following = [_assessed(known, mode, helped) for mode, helped in verdicts.items()]
    return [*following, *labels, *(_remedies(known, event, labels) if run.settings.get("remedies") else ())]


def _assessed(known: TargetState, mode: Mode, helped: bool) -> events.Assessed:
    return events.Assessed(target=known.id, mode=mode, remedy=known.unassessed[mode], helped=helped)


def labels_of(run: RunState, known: TargetState, event: Event) -> list[Labelled]:
    found: list[_Found] = []
    dead_end = None
    match event:
        case Tried(ok=False) if event.agent != "person":
            repeated = next((e for e in known.inquiry.dead_ends.values() if event.sign and e.sign == event.sign), None)
            dead_end = event.repeats or (repeated.id if repeated else None)
            found = _of_candidate(known, event, dead_end, families_of(run))
        case events.Scored(fault="build"):
            found = [("other", "the edits break the build", ())]
        case events.Rejected(fault="content") | events.Scored(fault="content"):
            found = [("content-dropping", "; ".join(event.reasons), ())]
        case events.Rejected(fault="build") if not (
            known.rejected and known.rejected.statement != known.merged.statement
        ):
            found = [("file-conflict", "; ".join(event.reasons), ())]
        case events.Finished() if event.outcome in _EXHAUSTED:
            found = [("context-exhaustion", _EXHAUSTED[event.outcome], ())]
        case events.Finished(outcome="turns", checked=False):
            found = [("context-exhaustion", "its turns went before the first Lean check", ())]
        case events.Finished(outcome="refusal" | "fault"):
            found = [("other", "the model refused" if event.outcome == "refusal" else "the API failed", ())]
        case events.Finished(outcome="ended", checked=False):
            found = [("other", "the agent checked nothing", ())]
        case events.Halted() if known.conversation and known.conversation.is_dawdling:
            found = [("context-exhaustion", _EXHAUSTED["dawdled"], ())]
    return [
        Labelled(
            target=known.id,
            mode=mode,
            detail=detail,
            evidence=(*earlier, run.count),
            dead_end=dead_end if mode == "re-derivation-waste" else None,
        )
        for mode, detail, earlier in found
    ]


def _errors(tried: Tried) -> list[Note]:
    return [note for note in tried.messages if note.severity == "error"]


def _of_candidate(known: TargetState, tried: Tried, dead_end: str | None, families: Sequence[str]) -> list[_Found]:
    errors = _errors(tried)
    kinds = [error.kind or "" for error in errors]
    is_sketch = kinds == ["askfirst.sorry"] and (tried.salvaged or not tried.submitted)
    found: list[_Found] = []
    if dead_end:
        first = [number for number, other in known.failed[:-1] if other.sign == tried.sign][:1]
        how = "it repeats a step that failed" if tried.repeats else "it meets a goal with the same error as"
        found.append(("re-derivation-waste", f"{how} before", first))
    found += [spiral for family in families if not tried.salvaged and (spiral := _spiral(known, family))][:1]
    found += [lack for error in errors if error.unfound and (lack := _lack(known, error.unfound))][:1]
    found += [("content-dropping", _DROPPING[kind], ()) for kind in kinds if kind in _DROPPING and not is_sketch][:1]
    found += [("file-conflict", _CONFLICTS[kind], ()) for kind in kinds if kind in _CONFLICTS][:1]
    if found or is_sketch:
        return found
    if kinds[0] == "askfirst.syntax" and errors[0].text.endswith("unknown tactic"):  # The parser tags nothing.
        return [("other", "an invented name", ())]
    detail = next((detail for start, detail in _DETAILS.items() if kinds[0].startswith(start)), "a step fails")
    return [("other", "an instance is missing" if errors[0].unfound else detail, ())]


def side_goals(tried: Tried, family: str) -> list[Mark]:
    marks = (*tried.gaps, *(mark for error in _errors(tried) for mark in error.goals))
    return [m for m in marks if any(fnmatch.fnmatchcase(name, family) for name in (m.head, m.head.rpartition(".")[2]))]


def families_of(run: RunState) -> tuple[str, ...]:
    return (*_FAMILIES, *run.settings.get("spiral_families", ()))


def _spiral(known: TargetState, family: str) -> _Found | None:
    rounds = _last_rounds(known, "measurability-spiral", lambda tried: bool(side_goals(tried, family)))
    if len(rounds) < _AGAIN or rounds[-1] != known.failed[-1] or rounds[-1][1].round - rounds[0][1].round >= _AGAIN:
        return None
    sizes = [len(f"{tried.lemmas} {tried.proof}".split()) for _, tried in rounds]
    if sizes != sorted(sizes) or sizes[0] == sizes[-1]:
        return None
    detail = f"a goal of the family {family} has survived three attempts, of {' → '.join(map(str, sizes))} words"
    return "measurability-spiral", detail, [number for number, _ in rounds[:-1]]


def _lack(known: TargetState, name: str) -> _Found | None:
    rounds = _last_rounds(known, None, lambda tried: any(error.unfound == name for error in _errors(tried)))
    earlier = [number for number, _ in rounds[:-1]]
    return (
        ("instance-synthesis", f"no instance of `{name}`, again and again", earlier) if rounds[_AGAIN - 1 :] else None
    )


def _last_rounds(known: TargetState, since: Mode | None, shows: Callable[[Tried], bool]) -> list[tuple[int, Tried]]:
    """The last candidate that shows something, of each of the last three calls with one since a mode's label."""
    start = max((label.evidence[-1] for _, label in known.labels if label.mode == since), default=0)
    showing = [(number, tried) for number, tried in known.failed if number > start and shows(tried)]
    return [list(group)[-1] for _, group in itertools.groupby(showing, key=lambda pair: pair[1].round)][-_AGAIN:]


def _remedies(known: TargetState, event: Event, labels: Sequence[Labelled]) -> Iterator[events.Remedied]:
    """Those for a candidate are in `work/remedies.py`, since they go into its reply."""
    for label in labels if not isinstance(event, Tried) else ():
        if label.mode == "context-exhaustion":
            yield events.Remedied(target=known.id, mode=label.mode, action="tighten")
        elif label.mode == "content-dropping":
            yield events.Remedied(target=known.id, mode=label.mode, action="explain")
        elif label.mode == "file-conflict":
            is_second = bool(known.remedies) and known.remedies[-1].action == "reapply"
            can_reapply = known.rejected is not None and bool(known.rejected.lemmas) and not is_second
            yield events.Remedied(target=known.id, mode=label.mode, action="reapply" if can_reapply else "send-back")
