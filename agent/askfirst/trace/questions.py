"""The questions that wait for the person, as a pure function of a run's state."""

from collections.abc import Iterator

from askfirst.protocol.unknowns import FOR_PERSON, Unknown, question_id
from askfirst.record import Record, digest
from askfirst.trace import plan
from askfirst.trace.state import RunState
from askfirst.trace.target import TargetState

_STUCK = "How would you prove this? Name lemmas or tactics, or give a sketch with sorry for the routine steps."
_VACUOUS = "The statement says nothing, since no values satisfy its hypotheses. Approve it as it is, or correct it."


class Question(Record):
    id: str
    decl: str | None
    question: str
    unblocks: tuple[str, ...]
    target: str
    file: str
    line: int
    kind: str
    blocking: bool
    goal: str
    tried: tuple[str, ...]
    counterexample: str | None
    diff: str | None
    """A proposed change of statement, which happens only if it is approved."""
    proof: str | None = None
    """For a vacuous statement: the proof that waits for approval, which is empty if none is found yet."""

    @property
    def answer_options(self) -> str:
        """The options of `askfirst answer` that suit the question."""
        if self.diff:
            return "--approve"
        if self.proof is not None:
            return "--statement '…'  # or --approve"
        return "--statement '…'" if self.counterexample else "--text '…'"


def stuck(known: TargetState) -> Unknown:
    """The question that any open target asks. It can be answered any number of times."""
    return Unknown(id=question_id(known.id, "stuck"), kind="route", question=_STUCK)


def make_vacuity_question(known: TargetState) -> Unknown:
    """Return the question that `known` asks while it is vacuous. Its id changes with the statement."""
    statement = known.merged.statement.new if known.merged.statement else ""
    id = question_id(known.id, "vacuous", digest(statement, *(hole.id for hole in known.target.holes)))
    evidence = known.contradiction.evidence if known.contradiction else ""
    return Unknown(id=id, kind="statement", question=f"{evidence} {_VACUOUS}", blocking=True)


def open_unknowns(run: RunState, known: TargetState) -> list[Unknown]:
    if known.status == "vacuous":
        is_restating = known.approved or known.found.statement != known.merged.statement
        return [] if is_restating or known.searching or known.needs_vacuity_check else [make_vacuity_question(known)]
    if known.status not in ("open", "waiting", "refuted") or not known.is_wanted or known.found != known.merged:
        return []
    if known.is_refuted and known.parent:
        return []
    asked = [
        unknown
        for unknown in known.inquiry.unknowns.values()
        if not unknown.answer
        and (unknown.kind in FOR_PERSON or unknown.deferred or (unknown.blocks and known.is_waiting))
    ]
    if known.is_refuted:
        # Words do not mend a false statement, so this stays until it is changed.
        return [u for u in known.inquiry.unknowns.values() if u.kind == "statement" and not known.approved]
    is_stuck = known.status == "open" and known.searched and not known.split and plan.phase(run, known) == "done"
    return [*asked, stuck(known)] if is_stuck and not asked else asked


def questions(run: RunState) -> list[Question]:
    """The most valuable first."""
    worth, holds_up = plan.worth(run), plan.holds_up(run)
    asked = [(known, unknown) for known in run.everyone.values() for unknown in open_unknowns(run, known)]
    asked.sort(key=lambda pair: (worth(pair[0]), not pair[1].blocking))
    return [
        Question(
            id=unknown.id,
            decl=known.target.decl,
            question=unknown.question,
            unblocks=tuple(holds_up(known)),
            target=known.id,
            file=known.target.file,
            line=known.root.target.line,
            kind=unknown.kind,
            blocking=unknown.blocks,
            goal=_format_goal(known),
            tried=tuple(_tried(run, known, unknown)),
            counterexample=unknown.counterexample,
            diff=unknown.proposal.diff if unknown.proposal else None,
            proof="\n\n".join([known.found.lemmas, *known.found.fills.values()]).strip() if known.is_vacuous else None,
        )
        for known, unknown in asked
    ]


def _format_goal(known: TargetState) -> str:
    """Return the open goals of `known` or, if it is vacuous and has none, what its held proof proves."""
    if known.goals or not known.is_vacuous:
        return "\n\n".join(known.goals)
    statement = known.merged.statement
    return statement.new if statement else "\n\n".join(hole.goal for hole in known.target.attempted)


def _tried(run: RunState, known: TargetState, unknown: Unknown) -> Iterator[str]:
    inquiry = known.inquiry
    if known.spent:
        yield f"The built-in search, for {known.spent:.1f} CPU seconds."
    if gap := known.gap:
        yield f"{len(gap)} method{'s' * (len(gap) > 1)} of the library; `askfirst methods --gaps` says why each failed."
    if inquiry.route and all(inquiry.route != advice.text for advice in inquiry.advice):
        yield f"The route: {inquiry.route}"
    if unknown.deferred:
        yield f"Going on without an answer, under the assumption: {unknown.assumption or 'the route holds'}"
    if known.attempts:
        yield f"{known.attempts} attempt{'s' * (known.attempts > 1)} by a model, for ${known.cost:.2f}."
    if inquiry.notes:
        yield f"The last agent's notes: {inquiry.notes}"
    yield from (f"A dead end: {end.text}" for end in inquiry.prohibitions)
    yield from (f"Your answer: {advice.text}" for advice in inquiry.advice[-3:])
    if inquiry.advice and (known.is_refuted or known.is_vacuous) and not known.merged.statement:
        yield "A statement changes only by your approval of a proposal, or by a statement of your own."
    elif inquiry.advice and not (known.failures or known.answer_error or run.settings.get("model")):
        yield "With no model, only the names and the Lean in an answer are used."
    yield from (f"{failure.proof}\n→ {failure.reason}".strip() for failure in known.failures[-2:])
    if known.answer_error:
        yield known.answer_error
    if known.halted:
        yield f"Stopped, since {known.halted}."
