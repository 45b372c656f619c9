"""Each event in words, for the terminal and for the report."""

import json
from dataclasses import dataclass
from typing import Literal

from askfirst.trace import events
from askfirst.trace.events import Event


@dataclass(frozen=True)
class Entry:
    title: str
    body: str = ""
    tone: Literal["", "good", "bad", "note"] = ""


def about(event: Event, id: str) -> bool:
    if isinstance(event, events.Merged):
        return id in event.standings
    return isinstance(event, events.OnTarget) and (event.target == id or event.target.startswith(f"{id}/"))


def _lines(*parts: str | None) -> str:
    return "\n".join(filter(None, parts))


def entry(event: Event) -> Entry | None:
    """None for an event that only keeps the books, or that others tell better."""
    match event:
        case events.Started():
            return Entry(
                f"askfirst {event.version} starts, on Lean {event.lean}", json.dumps(event.flags) * bool(event.flags)
            )
        case events.Ended():
            return Entry(f"the run ends: {event.how}", event.note or "")
        case events.Merged():
            return Entry(f"the gate accepts, at {event.head[:10]}", tone="good")
        case events.Rejected():
            return Entry("turned down at the gate", _lines(*event.reasons), "bad")
        case events.Failed():
            return Entry("the machinery fails", event.cause, "bad")
        case events.Damaged():
            return Entry("a row is damaged", event.description, "bad")
        case events.Audited() if event.findings:
            return Entry("the statement is doubted", _lines(*(finding.evidence for finding in event.findings)), "bad")
        case events.Searched():
            title = f"the search, in {event.spent:.1f} s, {'is stuck' if event.stuck else 'is done'}"
            return Entry(title, _lines(*event.fills.values(), event.obstacle), "" if event.stuck else "good")
        case events.Consulted() if event.uses:
            won = [use.method for use in event.uses if use.verdict == "won"]
            refused = _lines(*(str(use) for use in event.uses if use.verdict != "won"))
            return Entry(f"the method {won[0]} wins", tone="good") if won else Entry("no method wins", refused)
        case events.Mined() if event.method.plan:
            return Entry(f"the proof becomes the method {event.method.name}", _lines(*event.method.plan), "note")
        case events.Began():
            return Entry(f"{event.agent} ({event.model}) gets its brief", event.prompt)
        case events.Replied():
            said = _lines(*(block.get("text") for block in event.content))
            read = event.usage.input + event.usage.cache_read + event.usage.cache_write
            return Entry(
                f"reply: {read} tokens in, {event.usage.output} out, ${event.cost:.4f}, {event.stop_reason}", said
            )
        case events.CallFailed():
            return Entry("a call fails", event.cause, "bad")
        case events.Used():
            return Entry(f"{event.tool} answers {event.agent}", event.result, "bad" if event.is_error else "")
        case events.Told():
            return Entry("the agent is told", event.text)
        case events.Finished():
            outcome = "found a proof" if event.outcome == "proved" else event.outcome
            return Entry(f"the attempt ends: {outcome}", event.cause or "")
        case events.Scored():
            return Entry(
                f"the gate finds {len(event.closed)} closed", _lines(*event.reasons), "bad" if event.reasons else ""
            )
        case events.Halted():
            return Entry(f"halted, since {event.reason}", tone="bad")
        case events.Stated():
            unknowns = (f"{u.id} ({u.kind}, {u.state}{', blocking' * u.blocks}): {u.question}" for u in event.unknowns)
            return Entry(f"{event.agent} states its unknowns", _lines(event.route, *unknowns), "note")
        case events.Refused():
            return Entry(f"{event.tool} is refused to {event.agent}", event.reason, "bad")
        case events.Tried():
            error = next((f"→ {note.text}" for note in event.messages if note.severity == "error"), None)
            verdict = "works" if event.ok else "repeats a dead end" if event.repeats else "fails"
            if [note.kind for note in event.messages if note.severity == "error"] == ["askfirst.sorry"]:
                return Entry(f"a sketch of {event.agent} leaves sorries", _lines(event.lemmas, event.proof), "note")
            return Entry(
                f"a candidate of {event.agent} {verdict}",
                _lines(event.lemmas, event.proof, error),
                "good" if event.ok else "bad",
            )
        case events.Labelled():
            return Entry(
                f"{event.mode}: {event.detail}", f"Evidence: {', '.join(f'#{n}' for n in event.evidence)}", "note"
            )
        case events.Remedied():
            return Entry(f"remedy for {event.mode}: {event.action}", tone="note")
        case events.Assessed():
            return Entry(f"the remedy #{event.remedy} {'helped' if event.helped else 'did not help'}", tone="note")
        case events.Split():
            return Entry(
                f"split into {', '.join(helper.label for helper in event.helpers)}", event.draft.lemmas, "note"
            )
        case events.Abandoned():
            return Entry("the split is given up", event.reason, "bad")
        case events.Restated():
            return Entry("restated, as approved", event.statement.diff, "note")
        case events.Answered():
            return Entry(f"the person answers {event.id}", _lines(event.text, event.statement), "note")
        case events.Steered():
            return Entry(f"the person steers: {event.action}", event.text, "note")
        case events.Assumed():
            return Entry("nobody answers, so the agents go on under their assumption", tone="note")
        case events.Revised():
            return Entry(f"dead ends {'expire' if event.by == 'lean' else 'are removed'}: {', '.join(event.gone)}")
        case events.Noted() if event.notes:
            return Entry("notes", event.notes)
        case events.Replayed():
            steps = (_lines(f"▸ {step.tactic}", *step.goals, step.error) for step in event.steps)
            title = f"replayed by {event.engine}: {'finished' if event.ok else 'not finished'}"
            title += "" if event.ok == event.checked else ", which Lean's own check disagrees with"
            return Entry(
                title,
                _lines(
                    *event.start,
                    *steps,
                    None if any(step.error == event.reason for step in event.steps) else event.reason,
                ),
                "good" if event.ok else "bad",
            )
    return None
