"""Lean's objections to a candidate, worded so that the next try can be better."""

import contextlib
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from askfirst.lean.drafting import written
from askfirst.lean.faults import Interrupted
from askfirst.lean.library import clipped
from askfirst.lean.splice import alone
from askfirst.lean.wire import IN_LEMMAS, Checked, Note
from askfirst.protocol.drafts import Draft
from askfirst.protocol.targets import Hole
from askfirst.provers.bench import Bench
from askfirst.trace.target import TargetState
from askfirst.work.lookup import Lookup
from askfirst.work.shop import Shop

_IN_CORE = {
    "use": "`refine ⟨_, ?_⟩`",
    "split_ifs": "`split`",
    "by_contra": "`apply Classical.byContradiction; intro h`",
    "push_neg": "`simp at h`",
    "set": "`generalize` or `let`",
    "nth_rewrite": "`rw (occs := [2]) [h]`",
    "simp_rw": "`simp only`",
    "induction'": "`induction … with`",
    "cases'": "`rcases`",
}
"""What stands in for Mathlib's tactics."""
_SHOWN = 3
_MESSAGE_LINES = 40
_GOAL_LINES = 80


def _syntax_error(proof: str, checked: Checked) -> tuple[str, int, str] | None:
    """The line, the column and the complaint, if the proof does not parse."""
    if checked.ok or not (match := re.match(r"proof:(\d+):(\d+): (.*)", checked.errors[0].text, re.DOTALL)):
        return None
    return "".join(alone(proof).split("\n")[int(match[1]) - 1 : int(match[1])]), int(match[2]), match[3]


def unknown_tactic(proof: str, checked: Checked) -> str | None:
    row, column, complaint = _syntax_error(proof, checked) or ("", 0, "")
    words = re.finditer(r"[\w'!?]+", row) if complaint.startswith("unknown tactic") else ()
    return next((word[0] for word in words if word.end() >= column), None)


def _trimmed(text: str) -> str:
    """The diagnostics of `grind` mostly repeat its goal."""
    return clipped([row[:400] for row in text.partition("\n[grind]")[0].splitlines()], _MESSAGE_LINES)


@dataclass(frozen=True)
class Explainer:
    shop: Shop
    known: TargetState
    bench: Bench
    hole: Hole

    async def explain(self, draft: Draft, checked: Checked) -> str:
        """The rest of a sentence that begins with the candidate's name."""
        proof, errors = draft.fills[self.hole.id], checked.errors[:_SHOWN]
        if word := unknown_tactic(proof, checked):
            instead = _IN_CORE.get(word, "`grind`, `omega` or `simp`")
            return f"fails: `{word}` is not a tactic in this file, whose imports cannot change. Try {instead}."
        if fault := _syntax_error(proof, checked):
            return f"does not parse, at `{fault[0][fault[1] :].strip() or fault[0].strip()}`: {fault[2]}"
        if [error.kind for error in errors] == ["askfirst.sorry"] and checked.goals:
            parts = [
                "works but for its sorries. Their goals:",
                clipped("\n\n".join(checked.goals).splitlines(), _GOAL_LINES),
            ]
        else:
            rows = written(self.bench.sheet, [(self.bench.target, draft.model_copy(update={"lemmas": ""}))]).split("\n")
            parts = ["fails.", *dict.fromkeys(self._located(error, rows, draft, checked) for error in errors)]
            if errors[0].goals and "⊢" not in errors[0].text and not errors[0].text.startswith(IN_LEMMAS):
                parts.append(f"The goal before the first failing step:\n{_trimmed(errors[0].goals[0].text)}")
        parts += [_trimmed(note.text) for note in checked.messages if note.severity == "information"][:_SHOWN]
        unknown = [error.text for error in errors if "unknownIdentifier" in (error.kind or "")]
        for name in dict.fromkeys(name for text in unknown for name in re.findall(r"`([^`]{4,})`", text)[:1]):
            with contextlib.suppress(Interrupted):
                parts.append((await (await Lookup.at(self.shop, self.known, self.bench, self.hole)).absence(name)).text)
        return "\n".join(parts)

    def _located(self, error: Note, rows: Sequence[str], draft: Draft, checked: Checked) -> str:
        if error.text.startswith(IN_LEMMAS):
            rows = draft.lemmas.split("\n")
        elif not checked.ran and error.position == self.bench.sheet.slots[self.hole.id].start:
            return _trimmed(error.text)
        row = "".join(rows[error.position.line - 1 : error.position.line])
        return f"At `{textwrap.shorten(row[error.position.column :], 100, placeholder=' …')}`: {_trimmed(error.text)}"
