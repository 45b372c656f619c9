"""Carrying out one agent's tool calls on one target, in the protocol's order."""

import contextlib
import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from askfirst.agents import tools
from askfirst.agents.files import ProjectFiles
from askfirst.agents.stating import state_unknowns
from askfirst.agents.tools import Misuse, Tool
from askfirst.lean.drafting import written
from askfirst.lean.faults import Interrupted, despite_crashes
from askfirst.protocol.targets import Hole
from askfirst.protocol.unknowns import DeadEnd
from askfirst.provers.bench import Bench
from askfirst.record import encodable
from askfirst.trace import events
from askfirst.trace.target import TargetState
from askfirst.work import dead_ends
from askfirst.work.lookup import Lookup
from askfirst.work.offers import Offer
from askfirst.work.shop import Shop
from askfirst.workspace.workspace import Snapshot, Workspace

_MAX_LINES = 400
_MAX_RESULT = 24_000


@dataclass
class Toolbox:
    shop: Shop
    known: TargetState
    agent: str
    offered: Sequence[type[Tool]]
    files: ProjectFiles
    """Those of the agent's worktree."""
    folder: Path
    """The project's, in that worktree."""
    _failed: dict[str, dict[tuple[str, str], float]] = field(default_factory=dict)

    @classmethod
    @contextlib.contextmanager
    def open(
        cls, shop: Shop, workspace: Workspace, known: TargetState, agent: str, offered: Sequence[type[Tool]]
    ) -> Iterator[Toolbox]:
        """The worktree has the snapshot, as Lean's workers do, and the target's own draft."""
        with workspace.sources(Snapshot(commit=shop.run.snapshot or "", extras=shop.run.extras)) as (worktree, folder):
            toolbox = cls(shop, known, agent, offered, ProjectFiles(worktree, workspace.repository.root), folder)
            toolbox.write_draft()
            yield toolbox

    async def use(self, name: str, given: object, call: str | None = None) -> events.Used:
        started, is_error = time.monotonic(), False
        given = json.loads(encodable(json.dumps(given, ensure_ascii=False)))
        try:
            result = await despite_crashes(self._run)(self.known, name, given)
        except Misuse as cause:
            result, is_error = str(cause), True
        except Interrupted as cause:
            result, is_error = f"Lean could not finish this: {cause}", True
        return self.answer(name, given, call, result, is_error, time.monotonic() - started)

    def answer(
        self, name: str, given: object, call: str | None, result: str, is_error: bool, seconds: float
    ) -> events.Used:
        result = encodable(result[:_MAX_RESULT] + "\n… cut short" * (len(result) > _MAX_RESULT))
        used = events.Used(
            target=self.known.id,
            agent=self.agent,
            call=call,
            tool=name,
            input=given,
            result=result,
            is_error=is_error,
            seconds=seconds,
        )
        self.shop.record(used)
        return used

    async def _run(self, known: TargetState, name: str, given: object) -> str:
        shop = self.shop
        kind = next((tool for tool in self.offered if tool.name == name), None)
        if name in (tools.TryProofs.name, tools.SubmitProof.name):
            handover = (
                None if kind else "A researcher does not submit. End your turn, and a writer starts from your route."
            )
            if reason := (shop.settings.protocol and known.inquiry.refusal(self.agent)) or handover:
                shop.record(events.Refused(target=known.id, agent=self.agent, tool=name, reason=reason))
                raise Misuse(f"Refused. {reason}")
        if kind is None:
            raise Misuse(f"There is no tool `{name}`. The tools are {', '.join(tool.name for tool in self.offered)}.")
        tool = kind.read(given)
        async with shop.bench(known) as bench:
            if isinstance(tool, tools.TryProofs | tools.SubmitProof):
                return await self._offer(known, bench, tool)
            lookup = await Lookup.at(shop, known, bench, _hole(bench, getattr(tool, "hole", ""), needed=False))
            if isinstance(tool, tools.StateUnknowns):
                said = await state_unknowns(lookup, self.agent, tool)
                await dead_ends.review(lookup)
                return said
            if isinstance(tool, tools.SaveNotes):
                noted = tuple(DeadEnd(text=text, by="agent") for text in tool.dead_ends)
                shop.record(events.Noted(target=known.id, notes=tool.notes, dead_ends=noted))
                await dead_ends.review(lookup)
                return "Saved."
            if isinstance(tool, tools.ReadFile):
                return await self._read(lookup, tool)
            assert isinstance(tool, tools.AskLean)
            return "\n\n".join([await self._ask(lookup, query) for query in tool.queries])

    async def _ask(self, lookup: Lookup, query: tools.Query) -> str:
        heading = f"## {query.kind}: {query.query}"
        try:
            reply = await lookup.ask(query.kind, query.query)
        except Interrupted as cause:
            return f"{heading}\nLean could not finish this: {cause}"
        if reply.facts:
            self.shop.record(events.Learnt(target=lookup.known.id, facts=reply.facts))
        return f"{heading}\n{reply.text}"

    async def _offer(self, known: TargetState, bench: Bench, tool: tools.TryProofs | tools.SubmitProof) -> str:
        if known.is_complete:
            raise Misuse("The target has no sorry left.")
        settings, is_final = self.shop.settings, isinstance(tool, tools.SubmitProof)
        seconds = settings.agent_search_seconds * tool.search
        offer = Offer(
            self.shop, known, bench, _hole(bench, tool.hole), self.agent, is_final, seconds, failed=self._failed
        )
        receipt = await offer.make([tool.proof] if isinstance(tool, tools.SubmitProof) else tool.proofs, tool.lemmas)
        if receipt.kept:
            self.write_draft()
        return receipt.text

    def write_draft(self) -> None:
        root = self.known.root
        sheet, file = self.shop.sheets[root.target.file], self.folder / root.target.file
        if file.resolve().is_relative_to(self.files.worktree.root):
            file.write_bytes(written(sheet, [(root.target, root.split or root.basis)]).encode(errors="surrogateescape"))

    async def _read(self, lookup: Lookup, tool: tools.ReadFile) -> str:
        name = tool.path.strip().replace("\0", "")[:200]
        if (entries := self.files.list_directory(self.folder / name)) is not None:
            return "\n".join(entries) or "It is empty."
        if not (path := await self._locate_file(lookup, name)):
            raise Misuse(
                f"`{name}` is not a .lean, .md or .tex file of the project, or a module that this file imports."
                " Hidden files, files that git ignores, and symlinks to those or out of the project are not readable."
            )
        rows = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        stop = min(len(rows), tool.start - 1 + min(tool.lines, _MAX_LINES))
        stale = " This is the run's snapshot: other targets' new proofs are on the result branch only."
        stale *= self.shop.settings.edits == "target"
        shown = [f"{number:4} {rows[number - 1]}" for number in range(tool.start, stop + 1)]
        return "\n".join([*shown, f"(The file has {len(rows)} lines.{stale * any('sorry' in row for row in shown)})"])

    async def _locate_file(self, lookup: Lookup, name: str) -> Path | None:
        """Return the readable file that `name` denotes, as a path in the project or as a module."""
        library, module = self.shop.library, name.removesuffix(".lean").replace("/", ".")
        if self.files.is_readable(self.folder / name):
            return self.folder / name
        if module in library.own:
            return path if self.files.is_readable(path := self.folder / library.graph[module].file) else None
        imported = await library.imported(lookup.bench.worker, lookup.goal, lookup.bench.sheet.source.module)
        return library.file_of(module) if module in imported else None


def _hole(bench: Bench, id: str, needed: bool = True) -> Hole:
    holes = bench.open_holes or bench.target.attempted
    if named := [hole for hole in bench.target.attempted if hole.id == id]:
        return named[0]
    if (id and len(bench.target.holes) > 1) or (needed and len(holes) > 1):
        raise Misuse(f"Say which `hole`: {', '.join(f'{hole.id} (line {hole.line})' for hole in holes)}.")
    return holes[0]
