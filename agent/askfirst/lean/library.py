"""What a file can cite: the declarations of all that it imports, with their source."""

import asyncio
import re
import textwrap
from collections.abc import Collection, Sequence
from pathlib import Path

from askfirst.lean.catalogue import Catalogue
from askfirst.lean.faults import Interrupted, WorkerLost
from askfirst.lean.lake import Lake
from askfirst.lean.modules import Module, ModuleGraph
from askfirst.lean.names import parts_of
from askfirst.lean.wire import Described, Goal, Queried, Shape
from askfirst.lean.worker import Source, Worker

_QUERY_SECONDS = 10
_LONG_DOC = re.compile(r"^/--(?:(?!-/).){400,}-/\s*", re.DOTALL)


def clipped(lines: Sequence[str], most: int) -> str:
    return "\n".join([*lines[:most], *([f"… {len(lines) - most} more lines"] if lines[most:] else [])])


class Library:
    def __init__(self, lake: Lake, graph: ModuleGraph) -> None:
        self._lake = lake
        self.graph = graph
        self.own = frozenset(graph.names())
        self.lean = lake.toolchain.version
        self._catalogue = Catalogue()
        self._imported: dict[str, frozenset[str]] = {}
        """By import header."""
        self._listed: set[tuple[str, str]] = set()
        self._listing = asyncio.Lock()
        self.fault: str | None = None
        """Why there is no catalogue, if there is none."""
        self._shapes: dict[str, tuple[Shape, ...]] = {}

    async def ask(self, worker: Worker, goal: Goal, kind: str, **fields: object) -> Queried:
        return await worker.query(goal, kind, _QUERY_SECONDS, **fields)

    async def describe(self, worker: Worker, goal: Goal, names: Sequence[str]) -> list[Described]:
        return list((await self.ask(worker, goal, "describe", names=names)).found) if names else []

    async def search(
        self, worker: Worker, goal: Goal, module: Module, text: str, by_name: bool, count: int
    ) -> list[Described]:
        visible = await self.imported(worker, goal, module) | {module.name}
        find = self._catalogue.by_name if by_name else self._catalogue.by_words
        # The catalogue also has what the file declares further down, which Lean leaves out.
        names, found = find(text, visible, 3 * count), list[Described]()
        while names and len(found) < count:
            batch, names = names[: count - len(found)], names[count - len(found) :]
            found += [d for d in await self.describe(worker, goal, batch) if d.name in batch]
        return found

    async def imported(self, worker: Worker, goal: Goal, module: Module) -> frozenset[str]:
        async with self._listing:
            if (module.name, goal.text) not in self._listed:
                known = [name for name in self._catalogue.modules if name not in self.own or (name, "") in self._listed]
                answer = await self.ask(worker, goal, "catalogue", known=known)
                self.fault = answer.error
                await asyncio.to_thread(self._add, [*answer.listed, (module.name, answer.here)])
                self._listed |= {(module.name, goal.text), *((name, "") for name, _ in answer.listed)}
                self._imported[module.header] = frozenset(answer.modules)
        return self._imported[module.header]

    def _add(self, listed: Collection[tuple[str, str]]) -> None:
        for module, listing in listed:
            self._catalogue.add(module, listing)

    async def shapes(self, worker: Worker, source: Source, module: Module) -> tuple[Shape, ...]:
        """The finished proofs of a module of the project, which `source` is or imports."""
        if module.name not in self._shapes and (source.compiled or module != source.module):
            try:
                self._shapes[module.name] = await worker.shapes(source, Source.read(self._lake, module, True))
            except Interrupted as cause:  # No target should fail twice for a proof that cannot be mined.
                self._shapes[module.name] = ()
                if isinstance(cause, WorkerLost):
                    raise
        return self._shapes.get(module.name, ())

    def file_of(self, module: str) -> Path | None:
        """Return the source file of `module`, unless it is hidden, or a symlink to a file that Lean cannot see."""
        if module in self.graph:
            files = [self._lake.folder / self.graph[module].file]
        else:
            *directories, name = parts_of(module)
            roots = [*self._lake.sources(), self._lake.toolchain.prefix / "src" / "lean"]
            files = [self._lake.folder.joinpath(root, *directories, f"{name}.lean") for root in roots]
        return next(filter(self._lake.is_visible_source, files), None)

    def source_of(self, described: Described) -> list[str]:
        """Its lines, with its docstring."""
        file = self.file_of(described.module)
        if not file or not described.lines:
            return []
        rows = file.read_text(encoding="utf-8", errors="replace").split("\n")
        return textwrap.dedent("\n".join(rows[described.lines[0] - 1 : described.lines[1]])).split("\n")

    def sources_of(self, definitions: Sequence[Described], most: int) -> list[str]:
        """Without long docstrings, cut to `most` lines each, and without those that lie within another."""

        def holds(outer: Described, inner: Described) -> bool:
            a, b = outer.lines or (0, 0), inner.lines or (0, 0)
            return outer.module == inner.module and a != b and a[0] <= b[0] and b[1] <= a[1]

        texts = ("\n".join(self.source_of(d)) for d in definitions if not any(holds(o, d) for o in definitions))
        return [clipped(_LONG_DOC.sub("", text).split("\n"), most) for text in texts if text]
