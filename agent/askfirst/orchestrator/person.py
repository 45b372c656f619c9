"""What the person can say to a run, while it goes or afterwards. Each function gives the event to record."""

from typing import get_args

from askfirst.errors import AskfirstError
from askfirst.lean.names import may_mean
from askfirst.protocol.unknowns import Unknown
from askfirst.record import encodable
from askfirst.settings import suggest
from askfirst.trace import events
from askfirst.trace.questions import make_vacuity_question, stuck
from askfirst.trace.state import RunState
from askfirst.trace.target import TargetState

MAX_ANSWER = 100_000


def _tidy(text: str) -> str:
    if len(text) > MAX_ANSWER:
        raise AskfirstError(f"The text is longer than the limit of {MAX_ANSWER:,} characters.")
    return encodable(text).replace("\r\n", "\n").strip("\n").rstrip()


def _question(run: RunState, id: str) -> tuple[TargetState, Unknown]:
    for known in run.everyone.values():
        for unknown in (*known.inquiry.unknowns.values(), stuck(known), make_vacuity_question(known)):
            if unknown.id == id.strip().lower():
                return known, unknown
    raise AskfirstError(f"Run {run.id} has no question `{id}`; `askfirst questions --run {run.id}` lists them.")


def answer(run: RunState, id: str, text: str = "", approve: bool = False, statement: str = "") -> events.Answered:
    """Only `approve`, that word as the whole text, or a `statement` of the person's own changes a statement."""
    known, unknown = _question(run, id)
    text, statement = _tidy(text), _tidy(statement)
    if known.is_complete and not (known.is_refuted or known.is_vacuous):
        raise AskfirstError(f"`{known.target.label}` has a proof by now, so the question needs no answer.")
    if approve or (unknown.kind == "statement" and text.strip().lower() == "approve"):
        if unknown == make_vacuity_question(known) and not statement:
            if not known.is_vacuous:
                raise AskfirstError(f"`{known.target.label}` does not wait for an approval.")
            text = "The vacuous statement is approved."
            return events.Answered(target=known.id, id=unknown.id, question=None, text=text, approves_vacuous=True)
        if not unknown.proposal or statement:
            raise AskfirstError(f"There is nothing to approve in {unknown.id}; give a statement of your own instead.")
        statement = unknown.proposal.new
    if statement and known.parent:
        raise AskfirstError(
            f"`{known.target.label}` is an agent's helper lemma, and is not restated; say what is wrong with it."
        )
    if not (text or statement):
        raise AskfirstError("The answer is empty; give it with --text or --file.")
    question = None if unknown == stuck(known) else unknown.question
    text = (
        text if text.strip().lower() not in ("", "approve") or not statement else f"The statement is to be: {statement}"
    )
    return events.Answered(target=known.id, id=unknown.id, question=question, text=text, statement=statement or None)


def target_named(run: RunState, name: str) -> TargetState:
    """By its id, its full name, the end of that, or a hole's id."""
    wanted, name = [k for k in run.everyone.values() if k.is_wanted or not k.parent], name.strip().strip("`")
    found = [k for k in wanted if name in (k.id, k.target.label, *(hole.id for hole in k.target.holes))]
    found = found or [k for k in wanted if may_mean(name, k.target.decl)]
    found = [known for known in found if not known.is_complete] or found
    if not found:
        raise AskfirstError(f"There is no target `{name}`{suggest(name, [k.target.label for k in wanted]) or '.'}")
    if found[1:]:
        raise AskfirstError(f"Several targets are called `{name}`; name one of {', '.join(k.id for k in found[:5])}.")
    return found[0]


def forget(run: RunState, id: str) -> events.Revised:
    for known in run.everyone.values():
        if (id := id.strip().lower()) in known.inquiry.dead_ends:
            return events.Revised(target=known.id, gone=(id,), by="person")
    raise AskfirstError(f"Run {run.id} has no dead end `{id}`; `askfirst dead-ends` lists them.")


def steer(run: RunState, name: str, action: events.Steering, text: str = "") -> events.Steered:
    known, text = target_named(run, name), _tidy(text)
    if action not in get_args(events.Steering):
        raise AskfirstError(f"There is no action `{action}`; the actions are {', '.join(get_args(events.Steering))}.")
    if known.is_complete and not known.is_vacuous:
        raise AskfirstError(f"`{known.target.label}` has nothing left to prove.")
    if action in ("route", "forbid") and not text:
        raise AskfirstError("Say which route.")
    return events.Steered(target=known.id, action=action, text=text)
