"""What came of a trial, as a pure function of its trace."""

from collections.abc import Collection, Sequence

from askfirst.protocol.unknowns import FOR_PERSON
from askfirst.record import Record
from askfirst.trace import events
from askfirst.trace.events import Event
from askfirst.trace.state import RunState


class Trial(Record):
    """One target under one arm in one repeat. An agent with the whole project shares its cost among them equally."""

    arm: str
    target: str
    repeat: int
    lost: str | None
    """Why the machinery could not finish it. Such a trial is neither a success nor a failure."""
    proved: bool
    first_attempt: bool
    attempts: int
    dollars: float
    seconds: float
    sorries: int
    """The change in their number, which is negative where some were closed."""
    broken_builds: int
    content_dropped: int
    questions: int
    failure_modes: tuple[str, ...]


def trials_of(arm: str, repeat: int, run: RunState, history: Sequence[Event], refuted: Collection[str]) -> list[Trial]:
    """A proof that rests on other sorries counts, unless one of those is `refuted`."""
    knowns, score = list(run.targets.values()), run.scores[-1] if run.scores else None
    lost = next((known.error for known in run.everyone.values() if known.error), None)
    broken = sum(isinstance(event, events.Rejected | events.Scored) and event.fault == "build" for event in history)
    trials = []
    for known in knowns:
        is_first = known is knowns[0]
        closed = known.status in ("proved", "conditional")
        standing = score.closed.get(known.id) if score else known.standing if closed else None
        proved = standing is not None and not any(support.decl in refuted for support in standing.rests_on)
        asked = [u for u in known.inquiry.unknowns.values() if u.kind in FOR_PERSON or u.deferred or u.blocks]
        trials.append(
            Trial(
                arm=arm,
                target=known.id,
                repeat=repeat,
                lost=lost,
                proved=proved,
                first_attempt=proved and (known.id in run.scores[0].closed if score else known.attempts <= 1),
                attempts=knowns[0].attempts,
                dollars=run.cost / len(knowns),
                seconds=run.seconds / len(knowns),
                sorries=score.sorries * is_first if score else -len(known.merged.fills),
                broken_builds=broken * is_first,
                content_dropped=sum(label.mode == "content-dropping" for _, label in known.labels),
                questions=len(asked),
                failure_modes=tuple(known.failure_modes),
            )
        )
    return trials
