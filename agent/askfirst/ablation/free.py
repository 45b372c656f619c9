"""An ordinary agent: the same Lean tools, no protocol, and free edits in a worktree that the gate then scores."""

import contextlib
import re
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from askfirst.agents import tools
from askfirst.agents.briefing import brief_for
from askfirst.agents.files import ProjectFiles
from askfirst.agents.loop import Agents
from askfirst.agents.toolbox import Toolbox
from askfirst.agents.tools import Code, Misuse, Text, Tool
from askfirst.errors import AskfirstError
from askfirst.gate.gate import Claim, Verdict
from askfirst.lean import sandbox
from askfirst.lean.barred_words import find_barred_words
from askfirst.lean.drafting import written
from askfirst.lean.lake import Lake
from askfirst.orchestrator.person import target_named
from askfirst.orchestrator.session import Session
from askfirst.protocol.drafts import Draft
from askfirst.trace import events
from askfirst.trace.events import Role
from askfirst.trace.target import TargetState
from askfirst.workspace.repository import run_git

_HEADER = re.compile(r"\b(?:import\s+\S+|prelude\b|module\s*$)", re.MULTILINE)


class EditFile(Tool):
    """Replace a piece of text in a Lean file of your checkout."""

    name = "edit_file"
    path: Text
    old: Code = Field(description="It must occur exactly once.")
    new: Code


class Build(Tool):
    """Build the files that you have changed, and those that import them, and see their errors."""

    name = "build"


class _Targeted(tools.Arguments):
    target: Text = Field("", description="The declaration, if you were given several.")


class AskLean(tools.AskLean, _Targeted):
    __doc__ = tools.AskLean.__doc__


class TryProofs(tools.TryProofs, _Targeted):
    __doc__ = tools.TryProofs.__doc__


class SubmitProof(tools.SubmitProof, _Targeted):
    """Submit one proof for the hole. It is checked as in `try_proofs`, and written into your checkout if it works."""


_OFFERED = (AskLean, tools.ReadFile, TryProofs, SubmitProof, tools.SaveNotes, EditFile, Build)


@dataclass
class FreeToolbox(Toolbox):
    lake: Lake = field(init=False)
    placed: dict[str, Draft] = field(default_factory=dict)
    """The drafts that are in the files, by target."""

    async def _run(self, known: TargetState, name: str, given: object) -> str:
        if name == EditFile.name:
            return self._edit(EditFile.read(given))
        if name == Build.name:
            graph = self.shop.library.graph
            modules = graph.downstream(graph.by_file[file].name for file in self.shop.run.files)
            build = await self.lake.build(module.name for module in modules)
            return (
                "It builds. Sorries are not reported." if build.ok else "\n".join(build.failures.values()) or build.log
            )
        if isinstance(given, dict) and given.get("target"):
            try:
                known = target_named(self.shop.run, str(given["target"]))
            except AskfirstError as cause:
                raise Misuse(str(cause)) from None
        return await super()._run(known, name, given)

    def write_draft(self) -> None:
        """A proof that works is merged into whatever the agent has made of its file, and wins where they differ."""
        run = self.shop.run
        for file in {k.target.file for k in run.targets.values() if k.found != self.placed.get(k.id, Draft())}:
            here = [known for known in run.targets.values() if known.target.file == file]
            sheet = self.shop.sheets[file]
            before = written(sheet, [(known.target, self.placed.get(known.id, Draft())) for known in here])
            self.placed |= {known.id: known.found for known in here}
            after = written(sheet, [(known.target, known.found) for known in here])
            with tempfile.TemporaryDirectory() as scratch:
                for name, text in (("edited", run.files.get(file, before)), ("before", before), ("after", after)):
                    Path(scratch, name).write_bytes(text.encode(errors="replace"))
                run_git(Path(scratch), "merge-file", "--theirs", "edited", "before", "after")
                self._save(file, Path(scratch, "edited").read_bytes().decode())

    def restore(self) -> None:
        run = self.shop.run
        for file, text in run.files.items():
            self.lake.inside(self.folder / file).write_bytes(text.encode())

    def _edit(self, tool: EditFile) -> str:
        if (file := Path(tool.path.strip()).as_posix()) not in self.shop.library.graph.by_file:
            raise Misuse(f"`{tool.path}` is not a Lean file of the project.")
        text = self.lake.inside(self.folder / file).read_text(encoding="utf-8", errors="replace")
        if (count := text.count(tool.old) if tool.old else 0) != 1:
            raise Misuse(f"`old` occurs {count} times in {file}. Give enough of its surroundings for it to occur once.")
        edited = text.replace(tool.old, tool.new)
        if _HEADER.findall(edited) != _HEADER.findall(text):
            raise Misuse("The imports cannot change, since another module might hold the very proof.")
        if sandbox.why_unconfined() and (code := Counter(find_barred_words(edited)) - Counter(find_barred_words(text))):
            raise Misuse(f"An edit may not hold `{min(code)}`, which could run code on this machine.")
        self._save(file, edited)
        return "Edited."

    def _save(self, file: str, text: str) -> None:
        self.shop.record(events.Edited(target=self.known.id, file=file, text=text))
        self.lake.inside(self.folder / file).write_bytes(text.encode())


@dataclass
class FreeAgents(Agents):
    session: Session

    async def converse(self, known: TargetState, role: Role) -> None:
        """Where the search has left an agent nothing to do, the files are only scored."""
        if known.conversation or not self._is_done(known) or self.shop.run.scores:
            return await super().converse(known, role)
        async with self._toolbox(known, None):
            return None

    def _select_tools(self, role: Role) -> Sequence[type[Tool]]:
        return _OFFERED

    @contextlib.asynccontextmanager
    async def _toolbox(self, known: TargetState, began: events.Began | None) -> AsyncIterator[Toolbox]:
        session, run = self.session, self.shop.run
        with session.workspace.checkout(session.baseline.snapshot, clean=True) as checkout:
            checkout.lake.load_like(session.baseline.lake)
            agent = began.agent if began else ""
            files = ProjectFiles(checkout.worktree, session.workspace.repository.root)
            toolbox = FreeToolbox(self.shop, known, agent, _OFFERED, files, checkout.lake.folder)
            toolbox.lake = checkout.lake
            toolbox.placed = {k.id: k.found for k in run.targets.values() if k.target.file in run.files}
            toolbox.restore()
            toolbox.write_draft()
            yield toolbox
            toolbox.restore()
            await self._judge(known, checkout.lake)

    async def _judge(self, known: TargetState, lake: Lake) -> None:
        session, run = self.session, self.shop.run
        claims = {k.id: Claim(k.target.module, k.target.decl, k.target.line) for k in run.targets.values()}
        changed = [session.baseline.graph.by_file[file] for file in run.files]
        verdict = (
            await session.gate.judge(session.examiner(lake), changed, list(claims.values())) if changed else Verdict([])
        )
        standings = {id: verdict.standings.get(claim) for id, claim in claims.items()}
        self.shop.record(
            events.Scored(
                target=known.id,
                closed={id: standing for id, standing in standings.items() if standing and standing.status != "open"},
                reasons=tuple(verdict.reasons),
                fault=verdict.fault,
                sorries=verdict.sorries,
            )
        )

    def _is_done(self, known: TargetState) -> bool:
        """An agent that has edited by hand says itself when it is done."""
        talk = known.conversation
        by_hand = bool(known.rejection or (talk and EditFile.name in talk.used))
        return not by_hand and all(other.is_complete for other in self.shop.run.targets.values())

    async def _opening(self, known: TargetState, role: Role, turns: int) -> tuple[str, str, int]:
        """An agent with the whole project gets the brief of one open target, and a list of the others."""
        run = self.shop.run
        closed = run.scores[-1].closed if run.scores else ()
        unproved = [k for k in run.targets.values() if k.id not in closed and not k.is_complete]
        turns *= max(1, len(unproved))
        brief = None
        if unproved:
            async with self.shop.bench(unproved[0]) as bench:
                brief = (await brief_for(self.shop, unproved[0], bench)).model_copy(
                    update={"notes": known.inquiry.notes}
                )
        others = [other.target for other in unproved[1:]]
        values = {"brief": brief, "role": role, "turns": turns, "others": others, "rejection": known.rejection}
        return self.prompts.render("bare", **self._switches), self.prompts.render("task", **values), turns
