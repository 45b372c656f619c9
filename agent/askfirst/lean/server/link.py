"""The worker's requests, answered through the language server."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from askfirst.lean import oleans, text
from askfirst.lean.channel import Link
from askfirst.lean.faults import Crashed
from askfirst.lean.lake import Lake
from askfirst.lean.modules import Module, ModuleGraph
from askfirst.lean.server import goals
from askfirst.lean.server.editor import Editor
from askfirst.lean.server.file import File
from askfirst.lean.server.stepping import Stepper, describe
from askfirst.lean.splice import Edit
from askfirst.lean.wire import Checked, Position, Probe, Wire


@dataclass
class ServerHost:
    lake: Lake
    graph: ModuleGraph
    memory_limit: int

    def __post_init__(self) -> None:
        self.definitions = functools.cache(self._definitions)

    async def connect(self) -> Link:
        editor = Editor(self.lake, self.memory_limit)
        try:
            await editor.start()
        except BaseException:
            await editor.close()
            raise
        return _ServerLink(self, editor)

    async def oleans(self, modules: Sequence[Module]) -> list[str]:
        return [str(self.lake.olean(module)) for module in modules]

    async def setup(self, module: Module) -> dict[str, Any]:
        """The server asks Lake for the rest itself."""
        return {"name": module.name}

    def _definitions(self, module: str) -> list[goals.Defined]:
        source = (self.lake.folder / self.graph[module].file).read_text(encoding="utf-8", errors="replace")
        return list(goals.definitions_in(source, module))


class _ServerLink:
    _stepper: Stepper

    def __init__(self, host: ServerHost, editor: Editor) -> None:
        self._host = host
        self._editor = editor
        self._files: dict[str, File] = {}
        self._known: dict[str, bool] = {}
        """Whether each tactic parses, which the imports decide."""

    @property
    def spent(self) -> float:
        return self._editor.meter.spent

    @property
    def alive(self) -> bool:
        return self._editor.alive

    def memory(self) -> int:
        return self._editor.meter.memory()

    async def close(self) -> None:
        await self._editor.close()

    async def ask(self, request: dict[str, Any], seconds: float | None) -> dict[str, Any]:
        self._editor.meter.spent = 0
        if not self.alive:
            raise Crashed
        ((kind, given),) = request.items()
        answer = await self._answer(kind, given, seconds)
        return answer.model_dump() if isinstance(answer, Wire) else answer

    async def _answer(self, kind: str, given: dict[str, Any], seconds: float | None) -> Wire | dict[str, Any]:
        match kind:
            case "survey":  # An olean spells out each name that it uses.
                parts = (filter(Path.is_file, oleans.parts(Path(olean))) for olean in given["oleans"])
                return {"sorried": [any(b"sorryAx" in part.read_bytes() for part in files) for files in parts]}
            case "open":
                file = File(self._editor, given["setup"]["name"], given["path"], given["text"].replace("\r\n", "\n"))
                return await self._open(given["path"], file, seconds)
            case "draft":
                outer = self._files[given["within"]]
                above = outer.above(outer.commands[given["command"]]) + "\n"
                file = File(self._editor, outer.module, outer.path, given["text"].replace("\r\n", "\n"), above)
                return await self._open(given["path"], file, seconds)
            case "check":
                return await self._check(self._files[given["path"]], given, seconds)
            case "step":
                return await self._stepper.step(given["goal"], given["tactics"], given["screened"], seconds)
            case "query":
                ((question, fields),) = given["query"].items()
                return await self._stepper.query(given["goal"], question, fields, seconds)
            case "knows":
                for tactic in set(given["tactics"]) - self._known.keys():
                    self._known[tactic] = await self._stepper.knows(given["goal"], tactic)
                return {"known": [tactic for tactic in given["tactics"] if self._known[tactic]]}
            case "outline":
                return text.outline(given["text"].replace("\r\n", "\n"))
            case "declares":
                file = self._files[given["path"]]
                return {"known": [found.name for found in await describe(file, f"{file.source}\n", given["names"])]}
        # It has no proofs to mine, no questions about a statement, and no counterexample.
        return {"shapes": [], "questions": [], "counterexample": None, "evaluated": 0}

    async def _open(self, key: str, file: File, seconds: float | None) -> Wire:
        self._files[key] = file
        return await file.open(seconds)

    async def _check(self, file: File, given: dict[str, Any], seconds: float | None) -> Checked:
        edits = [Edit(Position(**e["start"]), Position(**e["stop"]), e["text"], e["proof"]) for e in given["edits"]]
        command = file.commands[given["command"]]
        checked, gaps = await file.check(command, edits, given["helpers"], given["screened"], seconds)
        if not given["probe"]:
            return checked
        defined = defaultdict(list)
        for module in self._host.graph.upstream([file.module]):
            for one in self._host.definitions(module.name):
                defined[one.name.rpartition(".")[2]].append(one)
        self._stepper = Stepper(file, defined)
        probes = [Probe(edit=number, goal=self._stepper.hold(gap, "", gap.goals[0])) for number, gap in gaps]
        return checked.model_copy(update={"probes": tuple(probes)})
