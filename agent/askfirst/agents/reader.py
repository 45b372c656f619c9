"""A model reads a statement against its author's prose. What it says is advice, and never a verdict of Lean's."""

import contextlib
from collections.abc import AsyncIterator, Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from askfirst.agents.client import FIRST_EFFORT, Call, Client
from askfirst.agents.faults import Exhausted, Unusable
from askfirst.agents.prompts import Prompts
from askfirst.agents.tools import Misuse, Text, Tool
from askfirst.lean.library import Library
from askfirst.lean.wire import Statement
from askfirst.lean.worker import Source, Worker
from askfirst.protocol.findings import Check, Finding
from askfirst.protocol.mission import Mission
from askfirst.protocol.purse import Purse
from askfirst.settings import Settings
from askfirst.trace import events

_MAX_TOKENS = 8_000


class Report(Tool):
    """Report what you found. Leave a field empty if there is no such fault."""

    name = "report"
    mismatch: Text = Field("", description="How the statement differs from the prose, in a sentence or two.")
    displaced: Text = Field("", description="Which definition does not carry what the theorem needs, and why.")


@dataclass
class Reader:
    client: Client
    prompts: Prompts
    settings: Settings
    mission: Mission | None
    purse: Purse

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, folder: Path, settings: Settings) -> AsyncIterator[Reader]:
        prompts, mission = Prompts(folder / settings.prompts), settings.read_mission(folder)
        async with Client.open(settings) as client:
            yield cls(client, prompts, settings, mission, Purse(settings.budget, lambda: settings.budget, {}))

    async def prompt(
        self, library: Library, worker: Worker, source: Source, statement: Statement, decls: Collection[str]
    ) -> str | None:
        """None if nobody has written about the statement. `decls` are those that the mission may be about instead."""
        goal = next((q.goal for q in await worker.questions(source, statement, False) if q.kind == "whole"), None)
        if not goal or not statement.decl or not (found := await library.describe(worker, goal, [statement.decl])):
            return None
        definitions = await library.describe(
            worker, goal, [d.name for d in goal.definitions if d.module in library.own]
        )
        prose, mission = [found[0].doc] if found[0].doc else [], self.mission
        if mission and (prose or mission.spoken_of([statement.decl])):
            prose += mission.prose_for([statement.decl, *(d.name for d in definitions)], [*decls, *mission.stages])
        sources = library.sources_of(definitions, 40)
        values = {"decl": statement.decl, "signature": found[0].signature, "definitions": sources, "prose": prose}
        return self.prompts.render("reading", **values) if prose else None

    async def read(self, file: str, statement: Statement, prompt: str, say: Callable[[str], None]) -> list[Finding]:
        decl, settings = statement.decl or "", self.settings
        began = events.Began(
            target=decl,
            agent="reader",
            role="researcher",
            model=self.client.models["researcher"],
            effort=settings.effort or FIRST_EFFORT,
            max_tokens=settings.max_tokens or _MAX_TOKENS,
            turns=1,
            system=self.prompts.render("auditor"),
            prompt=prompt,
        )
        call = Call(
            decl, decl, began, [Report.definition()], [{"role": "user", "content": prompt}], 0, settings.target_time
        )
        try:
            reply = await self.client.ask(call, self.purse, lambda _: None)
            if reply.stop_reason != "tool_use" or not (calls := [b for b in reply.content if b["type"] == "tool_use"]):
                raise Misuse("the model made no report")
            report = Report.read(calls[0]["input"])
        except (Exhausted, Unusable, Misuse) as cause:
            say(f"{decl} was not read against its prose: {str(cause).rstrip('.')}.")
            return []
        doubts: dict[Check, str] = {"prose": report.mismatch, "displaced": report.displaced}
        place = {"file": file, "line": statement.position.line, "decl": decl, "verdict": "suspicious"}
        return [
            Finding.model_validate(place | {"check": check, "evidence": f"A model's reading: {text.strip()}"})
            for check, text in doubts.items()
            if text.strip()
        ]
