"""One target on a leased worker, with the proofs, lemmas and statement that it has so far."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from askfirst.lean.drafting import declaration, statement_edit
from askfirst.lean.faults import Interrupted
from askfirst.lean.holes import Sheet, sheet_of
from askfirst.lean.splice import edits_for
from askfirst.lean.wire import Checked, Goal, Outline
from askfirst.lean.worker import Worker
from askfirst.protocol.drafts import Draft
from askfirst.protocol.targets import Hole, Target

_PLACEHOLDER = "by all_goals exact no_implicit_lambda% sorry"
"""A plain `sorry` would introduce the goal's implicit binders, which the real proof has to do itself."""


@dataclass(frozen=True)
class Bench:
    worker: Worker
    sheet: Sheet
    target: Target
    seconds: float
    """For one candidate."""
    draft: Draft = dataclasses.field(default_factory=Draft)

    @property
    def open_holes(self) -> list[Hole]:
        return [hole for hole in self.target.attempted if hole.id not in self.draft.fills]

    @property
    def text(self) -> str:
        """Of the declaration."""
        return declaration(self.sheet, self.target, self.draft)

    def holding(self, draft: Draft) -> Bench:
        return dataclasses.replace(self, draft=draft)

    async def check(self, fills: Mapping[str, str], probe: bool = False, assuming: bool = False) -> Checked:
        return await self.worker.check(
            self.sheet.source,
            self.sheet.placed(self.draft.fills | dict(fills)),
            self.seconds,
            helpers=self.draft.lemmas,
            statement=statement_edit(self.sheet, self.target, self.draft.statement),
            probe=probe,
            assuming=assuming,
        )

    async def probe(self, hole: Hole, fills: Mapping[str, str] | None = None) -> Checked:
        return await self.check({**(fills or {}), hole.id: _PLACEHOLDER}, probe=True)

    async def probe_all(self, holes: Sequence[Hole], fills: Mapping[str, str]) -> tuple[Checked, dict[int, Hole]]:
        """Probe all the `holes` at once while others hold `fills`. Also return the hole of each edit, by its index."""
        probing = {**fills, **{hole.id: _PLACEHOLDER for hole in holes}}
        statement = statement_edit(self.sheet, self.target, self.draft.statement)
        placed = self.sheet.placed(self.draft.fills | probing)
        edits = edits_for(self.sheet.source.text, placed.items(), [statement] if statement else [])
        stops = [edit.stop for edit in edits]
        return await self.check(probing, probe=True), {stops.index(self.sheet.slots[h.id].stop): h for h in holes}

    async def goals(self, hole: Hole) -> list[Goal]:
        """They last until the worker is asked for others."""
        checked = await self.probe(hole)
        if not checked.probes:
            raise Interrupted(checked.errors[0].text if checked.errors else "the hole has no goal")
        return checked.probed

    async def outline(self, text: str) -> Outline:
        return await self.worker.outline(self.sheet.source, self.sheet.command_of(self.target), text)

    async def read(self, name: str, text: str) -> Sheet:
        """The holes of a text that stands just above the declaration. `check` must have screened it."""
        source = self.sheet.draft(self.target, name, text)
        sheet = sheet_of(source, await self.worker.open(source, self.seconds), (), ())
        return dataclasses.replace(sheet, preamble=f"{self.sheet.text_above(self.target)}\n")
