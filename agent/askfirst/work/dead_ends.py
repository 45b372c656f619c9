"""Remembering what failed, recognising it when it comes again, and forgetting it when what it mentions changes."""

import textwrap
from dataclasses import dataclass

from askfirst.diagnosis.shapes import Tokens
from askfirst.lean.splice import offset_of
from askfirst.lean.wire import IN_LEMMAS, Checked, Position
from askfirst.protocol.unknowns import DeadEnd
from askfirst.provers.bench import Bench
from askfirst.trace import events
from askfirst.trace.target import TargetState
from askfirst.work.lookup import NAME, Lookup

_MAX_NAMES = 100


@dataclass(frozen=True)
class Reading:
    """A candidate in its declaration, below its lemmas."""

    bench: Bench
    text: str
    tokens: Tokens

    @classmethod
    async def of(cls, bench: Bench) -> Reading:
        text = f"{bench.draft.lemmas}\n{bench.text}"
        return cls(bench, text, Tokens.of(text, await bench.outline(text)))

    def repeated(self, known: TargetState, commit: str | None, searching: bool) -> DeadEnd | None:
        """Only a failure on this very snapshot spares Lean: elsewhere, a new simp lemma might mend it."""
        ends = (end for end in known.inquiry.dead_ends.values() if end.commit == commit and end.searched >= searching)
        return next((end for end in ends if end.shape and self.tokens.has(end.shape)), None)

    def dead_end(self, checked: Checked, commit: str | None, searched: bool) -> DeadEnd | None:
        """None unless a step of it failed."""
        if checked.ok or not checked.ran or ((error := checked.errors[0]).kind or "").startswith("askfirst."):
            return None
        line = error.position.line
        if not error.text.startswith(IN_LEMMAS):
            line += self.bench.draft.lemmas.count("\n") + 2 - self.bench.sheet.span_of(self.bench.target)[0].line
        where = offset_of(self.text, Position(line, error.position.column))
        at = None if error.kind == "Tactic.unsolvedGoals" else where
        steps = [(low, high) for low, high, *_ in self.tokens.steps if low <= where < high]
        step = self.text[slice(*max(steps))] if steps and at else self.text[where:].partition("\n")[0]
        goal = f" at the goal ⊢{error.goals[0].text.rpartition('⊢')[2]}" if error.goals else ""
        said = (
            f"`{step}` fails{goal}: {error.text.partition(chr(10))[0]}" if at else f"Stopping{goal}, which is unsolved"
        )
        # A tactic that says where it got stuck has told all that matters, whatever its arguments were.
        shows_goal = "⊢" in error.text
        complaint = error.kind or (error.text.partition("\n")[0] if shows_goal else "")
        return DeadEnd(
            text=textwrap.shorten(said, 500, placeholder=" …"),
            by="lean",
            quiet=True,
            shape=self.tokens.shape(at, checked.bound),
            sign=self.tokens.sign(None if shows_goal else at, checked.bound, complaint, *(g.key for g in error.goals)),
            failure=checked.model_dump(mode="json", include={"messages", "goals", "gaps"}),
            searched=searched,
            commit=commit,
        )


async def review(lookup: Lookup) -> None:
    """Stamp the dead ends that are new, and drop those whose stamp no longer fits."""
    shop, known = lookup.shop, lookup.known
    commit = shop.run.snapshot
    if not (ends := [end for end in known.inquiry.dead_ends.values() if end.stamped_at != commit]):
        return
    groups = [list(dict.fromkeys(NAME.findall(end.text)))[:_MAX_NAMES] for end in ends]
    answer = await shop.library.ask(lookup.bench.worker, (await lookup.anew()).goal, "stamps", groups=groups)
    stamped = list(zip(ends, answer.stamps, strict=False))
    if gone := [end.id for end, stamp in stamped if end.stamp not in (None, stamp)]:
        shop.record(events.Revised(target=known.id, gone=tuple(gone), by="lean"))
    kept = [
        end.model_copy(update={"stamp": stamp, "stamped_at": commit}) for end, stamp in stamped if end.id not in gone
    ]
    if kept:
        shop.record(events.Noted(target=known.id, dead_ends=tuple(kept)))
