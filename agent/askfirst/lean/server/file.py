"""A file in the language server: its holes, and its declarations with candidates in them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from askfirst.lean import text
from askfirst.lean.barred_words import find_barred_words
from askfirst.lean.server.editor import Editor, Said
from askfirst.lean.server.goals import goals_in
from askfirst.lean.splice import Edit, apply_edits, offset_of, position_of
from askfirst.lean.wire import (
    IN_LEMMAS,
    Checked,
    Command,
    Layout,
    Mark,
    Note,
    Opened,
    Position,
    Prerequisite,
    Slot,
    Support,
)

_STANDARD = {"propext", "Classical.choice", "Quot.sound"}
_IS_PROOF = '(focus (first | (show (_ : Prop); trace "a proof") | skip); sorry)'
_USES_SORRY = re.compile(r"declaration uses .sorry.")
_ADMITS = re.compile(r"(?<![\w.'])(?:sorryAx|stop|apply\?)(?![\w'])")
_UNPARSED = re.compile(r"unexpected |expected |unknown tactic|unterminated ")


@dataclass(frozen=True)
class Gap:
    """A sorry, with the text around it."""

    above: str
    """All before its declaration."""
    before: str
    after: str
    is_tactic: bool
    goals: list[str]


def refusal(submitted: str, screened: bool) -> tuple[str, str] | None:
    """The kind and the words of an objection to running a text."""
    if screened and (words := find_barred_words(submitted)):
        return "axiom" if words[0].startswith(
            ("native", "bv_")
        ) else "screen", f"a submission may not hold `{words[0]}`"
    if not text.is_closed(submitted):
        return "syntax", "a bracket, a string or a comment is not closed"
    if admits := _ADMITS.search(text.blanked(submitted)):
        return "sorry", f"the proof uses `{admits[0]}`"
    return None


def is_error(said: Said) -> bool:
    """Where warnings are errors, sorries and linters still decide nothing here."""
    return said.severity == "error" and not (_USES_SORRY.match(said.text) or "linter can be disabled" in said.text)


@dataclass
class File:
    editor: Editor
    module: str
    path: str
    source: str
    prefix: str = ""
    """For a draft: what Lean reads first."""
    commands: list[Command] = field(default_factory=list)

    def above(self, command: Command) -> str:
        return self.prefix + self.source[: offset_of(self.source, command.start)]

    async def open(self, seconds: float | None) -> Opened:
        code, shift = text.blanked(self.source), len(self.prefix)
        said = await self.editor.show(self.path, self.prefix, self.source, seconds)
        errors, found = [one for one in said if is_error(one)], []
        for (start, stop), piece in text.commands(code, text.blanked(self.prefix)):
            if not any(start <= error.at - shift <= stop for error in errors):
                for hole in text.SORRY.finditer(code, piece.start, piece.stop):
                    if slot := await self._slot(code, piece, hole):
                        found.append(((start, stop), hole, slot))
        proofs = await self._proofs([(hole, slot.is_tactic) for _, hole, slot in found], seconds)
        slots: dict[tuple[int, int], list[Slot]] = {}
        deciding = [slot for (*_, slot), is_proof in zip(found, proofs, strict=True) if slot.decides and not is_proof]
        for (span, _, slot), is_proof in zip(found, proofs, strict=True):
            prerequisite = self._find_prerequisite(slot, deciding)
            kind = {"is_proof": is_proof, "decides": slot.decides and not is_proof, "prerequisite": prerequisite}
            slots.setdefault(span, []).append(slot.model_copy(update=kind))
        self.commands = [
            Command(start=position_of(self.source, start), stop=position_of(self.source, stop), holes=tuple(holes))
            for (start, stop), holes in slots.items()
        ]
        notes = tuple(self._note(error, self.source, shift) for error in errors)
        return Opened(statements=(), commands=tuple(self.commands), errors=notes)

    def _find_prerequisite(self, slot: Slot, deciding: Sequence[Slot]) -> Prerequisite | None:
        """Return the first of `deciding`, this file's data holes, that the printed goal of `slot` mentions."""
        words = {part for name in re.findall(text.NAME, " ".join(slot.goals)) for part in name.split(".")}
        for data in deciding:
            if (
                data.start < slot.start
                and ("sorry" if data.decl == slot.decl else (data.decl or "").split(".")[-1]) in words
            ):
                return Prerequisite(decl=data.decl, module=self.module, position=data.start)
        return None

    async def _slot(self, code: str, piece: text.Piece, hole: re.Match[str]) -> Slot | None:
        """As if it stood for data. None for a sorry that Lean does not elaborate."""
        shift = len(self.prefix)
        is_tactic, goals, crowded = await self.editor.goals(shift + hole.start(), shift + hole.end())
        if not goals:
            return None
        is_named = piece.decl or piece.keyword != "instance"
        in_value = ":=" in text.outermost(code[piece.at : hole.start()])
        return Slot(
            start=position_of(self.source, hole.start()),
            stop=position_of(self.source, hole.end()),
            decl=piece.decl if is_named else await self.editor.name_at(shift + piece.at),
            is_proof=False,
            decides=not (in_value and piece.keyword in ("theorem", "lemma")),
            is_tactic=is_tactic,
            crowded=crowded,
            goals=tuple(dict.fromkeys(goals)),
            layout=_layout(code[: hole.start()], is_tactic),
        )

    async def _proofs(self, holes: Sequence[tuple[re.Match[str], bool]], seconds: float | None) -> list[bool]:
        """Whether the goal of each hole is a proposition, which Lean is made to say."""
        asking, copied, places = "", 0, []
        for hole, is_tactic in holes:
            asking += self.source[copied : hole.start()]
            places.append(len(self.prefix + asking))
            asking, copied = asking + (_IS_PROOF if is_tactic else f"(by {_IS_PROOF})"), hole.end()
        said = await self.editor.show(self.path, self.prefix, asking + self.source[copied:], seconds) if holes else []
        yes = [one.at for one in said if one.text.startswith("a proof")]
        return [any(0 <= at - place < len(_IS_PROOF) for at in yes) for place in places]

    async def check(
        self, command: Command, edits: Sequence[Edit], helpers: str, screened: bool, seconds: float | None
    ) -> tuple[Checked, list[tuple[int, Gap]]]:
        """With each sorry in the edits, and the number of its edit."""
        here, lemmas = edits[0].start, text.pieces(text.blanked(helpers), text.blanked(self.above(command)))
        if objection := self._objection(edits, helpers, screened):
            return Checked.refusing(objection[0], here, objection[1]), []
        edited, start = apply_edits(self.source, edits), offset_of(self.source, command.start)
        declaration = edited[start : len(edited) - len(self.source) + offset_of(self.source, command.stop)]
        above, inserted = self.above(command), f"{helpers}\n{' ' * command.start.column}" if helpers else ""
        ours = next(text.pieces(text.blanked(declaration)))
        asking = f"\n#print axioms {ours.written}" if ours.written else ""
        low, high = len(above + inserted), len(above + inserted + declaration)
        said = await self.editor.show(self.path, above, f"{inserted}{declaration}{asking}\n", seconds)
        notes = [
            self._note(one, edited, low - start) if one.at >= low else self._note(one, helpers, len(above), IN_LEMMAS)
            for one in said
            if (one.at <= high or _is_unparsed(one)) and not _USES_SORRY.match(one.text)
        ]
        if unparsed := [note for note in notes if note.kind == "askfirst.syntax"]:
            return Checked(messages=tuple(unparsed[:1])), []
        gaps, remaining, places = list[tuple[int, Gap]](), 0, _places(self.source, edits)
        for hole in text.SORRY.finditer(text.blanked(declaration)):
            is_tactic, goals, _ = await self.editor.goals(low + hole.start(), low + hole.end())
            gap = Gap(above + inserted, declaration[: hole.start()], declaration[hole.end() :], is_tactic, goals)
            mine = [(number, gap) for number, place in enumerate(places) if start + hole.start() in place and goals]
            gaps, remaining = gaps + mine, remaining + (0 if mine else len(set(goals)))
        left = [goal for _, gap in gaps for goal in gap.goals]
        facts = Checked(
            messages=tuple(notes),
            goals=tuple(goal.text for note in notes for goal in note.goals if note.severity == "error"),
            ran=True,
            helpers=tuple(piece.decl for piece in lemmas if piece.decl),
            assumes=bool(text.SORRY.search(text.blanked(helpers))),
            gaps=tuple(map(_mark, left)),
        )
        if not facts.ok:
            return facts, []
        if left or (not remaining and any(_USES_SORRY.match(one.text) and low <= one.at <= high for one in said)):
            notes += Checked.refusing("sorry", here, "the proof uses `sorry`").messages
        axioms = " ".join(one.text.partition("axioms:")[2] for one in said if one.at > high)
        rests_on = self._supports(command, set(re.findall(text.NAME, axioms)), declaration, bool(remaining or left))
        changes = {"messages": tuple(notes), "goals": tuple(left), "remaining": remaining, "rests_on": rests_on}
        return facts.model_copy(update=changes), gaps

    def _objection(self, edits: Sequence[Edit], helpers: str, screened: bool) -> tuple[str, str] | None:
        for submitted in (*(edit.text for edit in edits), helpers):
            if objection := refusal(submitted, screened):
                return objection
        if any(any(text.pieces(text.blanked(edit.text))) for edit in edits):
            return "syntax", "the proof reaches outside its hole"
        taken = {piece.written for piece in text.pieces(text.blanked(self.source)) if piece.declares}
        for piece in text.pieces(text.blanked(helpers)):
            if screened and piece.keyword not in ("theorem", "lemma"):
                return "scope", f"{IN_LEMMAS}a submission may not hold a command other than a theorem"
            if piece.written and piece.written in taken:
                return "taken", f"{IN_LEMMAS}the name `{piece.written}` is taken"
        return None

    def _supports(self, command: Command, axioms: set[str], declaration: str, is_open: bool) -> tuple[Support, ...]:
        """Lean says that there is a sorry below, but not whose. It is named if the proof names it."""
        found = [Support(module="", decl=name, is_axiom=True) for name in sorted(axioms - _STANDARD - {"sorryAx"})]
        if "sorryAx" in axioms:
            words = {part for name in re.findall(text.NAME, declaration) for part in name.split(".")}
            above = {slot.decl for other in self.commands[: self.commands.index(command)] for slot in other.holes}
            named = sorted(decl for decl in above if decl and decl.rpartition(".")[2] in words)
            decls = named or ([] if is_open else ["an earlier declaration"])
            found += [Support(module=self.module, decl=decl, is_axiom=False) for decl in decls]
        return tuple(found)

    def _note(self, said: Said, source: str, shift: int, opening: str = "") -> Note:
        heading, _, rest = said.text.partition("\n")
        is_unsolved = heading == "unsolved goals"
        return Note(
            severity="error" if is_error(said) else "information" if said.severity == "information" else "warning",
            position=position_of(source, min(said.at - shift, len(source))),
            text=opening + said.text,
            kind="askfirst.syntax" if _is_unparsed(said) else "Tactic.unsolvedGoals" if is_unsolved else said.code,
            goals=tuple(map(_mark, goals_in(rest))) if is_unsolved else (),
        )


def _is_unparsed(said: Said) -> bool:
    return said.severity == "error" and bool(_UNPARSED.match(said.text)) and "\n" not in said.text


def _mark(goal: str) -> Mark:
    return Mark(text=goal, key=goal, head="".join(goal.rpartition("⊢")[2].split()[:1]))


def _places(source: str, edits: Sequence[Edit]) -> list[range]:
    """Where the text of each edit stands once all are made."""
    places, growth = [], 0
    for edit in edits:
        start, stop = (offset_of(source, Position(*edge)) for edge in (edit.start, edit.stop))
        places.append(range(start + growth, start + growth + len(edit.text)))
        growth += len(edit.text) - (stop - start)
    return places


def _layout(before: str, is_tactic: bool) -> Layout:
    """Only the plainest places are recognised. A proof anywhere else gets brackets."""
    line, last = before.rpartition("\n")[2], before.rstrip()
    opens = bool(re.search(r"(?<![\w.'])by$|·$", last[-3:]))
    is_plain = (opens or not line.strip()) and not last.endswith(("<;>", "|")) if is_tactic else last.endswith(":=")
    parent = "" if not is_plain else "tacticSeq1Indented" if is_tactic else "declValSimple"
    return Layout(parent=parent, first=opens, alone=False, margin=len(line) - len(line.lstrip(" ·")), pinned=False)
