"""What runs on a Dask worker: a copy of the snapshot, built there, and the Lean processes that read it."""

import asyncio
import contextlib
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from askfirst.errors import AskfirstError
from askfirst.lean.channel import Link
from askfirst.lean.faults import Interrupted, WorkerLost
from askfirst.lean.host import LocalHost
from askfirst.lean.modules import Module
from askfirst.lean.programs import WORKER
from askfirst.settings import Settings
from askfirst.state import new_name
from askfirst.workspace.baseline import Baseline
from askfirst.workspace.repository import lay_out
from askfirst.workspace.workspace import Workspace


@dataclass(frozen=True)
class Parcel:
    """All that a machine is sent."""

    files: Mapping[str, bytes]
    project: str
    modules: tuple[str, ...]
    """The modules that the coordinator has built."""
    memory_gb: float
    packages: str | None
    versions: tuple[str, str]
    """Of askfirst and of Lean."""


@dataclass
class Site:
    stack: contextlib.AsyncExitStack = field(default_factory=contextlib.AsyncExitStack)
    links: dict[str, Link] = field(default_factory=dict)
    host: LocalHost = field(init=False)
    baseline: Baseline = field(init=False)

    async def settle(self, parcel: Parcel) -> None:
        root = Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="askfirst-site-"))).resolve()
        await asyncio.to_thread(lay_out, parcel.files, root, "Snapshot")
        folder = root / parcel.project
        if parcel.packages:
            (folder / ".lake").mkdir()
            (folder / ".lake" / "packages").symlink_to(Path(parcel.packages).expanduser())
        opening = Workspace.open(folder, Settings(allow_other_lean=True), new_name(), lambda _: None)
        workspace = await self.stack.enter_async_context(opening)
        if (here := (metadata.version("askfirst"), workspace.toolchain.version)) != parcel.versions:
            raise AskfirstError(
                "It has askfirst {} and Lean {}, and the coordinator {} and {}.".format(*here, *parcel.versions)
            )
        self.baseline = await self.stack.enter_async_context(workspace.baseline(select=lambda *_: ()))
        await self._build_modules(parcel.modules)
        program = await WORKER.ensure(workspace.toolchain, workspace.say)
        self.host = LocalHost(program, self.baseline.lake, int(parcel.memory_gb * 2**30))

    async def _build_modules(self, names: Sequence[str]) -> None:
        """Build the modules `names`. Raise `AskfirstError` if one fails, since the coordinator has built them all."""
        graph = self.baseline.graph
        await self.baseline.build_modules(graph[name] for name in names if name in graph)
        for name in names:
            if cause := self.baseline.broken.get(name) if name in graph else "it is a symlink or a hidden file":
                raise AskfirstError(f"{name} builds on the coordinator, but not in the copy sent here: {cause}")

    async def connect(self, link: str) -> None:
        self.links[link] = await self.host.connect()

    async def oleans(self, modules: Sequence[Module]) -> list[str]:
        await self._build_modules([module.name for module in modules])
        return await self.host.oleans(modules)

    async def setup(self, module: Module) -> dict[str, Any]:
        return await self.host.setup(module)

    async def ask(self, link: str, request: dict[str, Any], seconds: float | None) -> tuple[object, float, int]:
        """The reply or the interruption, the CPU time, and the memory in use."""
        channel = self.links[link]
        try:
            reply: object = await channel.ask(request, seconds)
        except Interrupted as cause:
            reply = cause
        if isinstance(reply, WorkerLost):
            self.links.pop(link, None)
        return reply, channel.spent, channel.memory()

    async def close(self, link: str) -> None:
        if channel := self.links.pop(link, None):
            await channel.close()

    async def leave(self) -> None:
        for link in list(self.links):
            await self.close(link)
        await self.stack.aclose()


_SITES: dict[str, Site] = {}


async def serve(session: str, method: str, *arguments: Any) -> object:
    """An error of askfirst's own is returned, so that whatever is raised tells of the cluster."""
    site = _SITES.pop(session, Site()) if method == "leave" else _SITES.setdefault(session, Site())
    try:
        return await getattr(site, method)(*arguments)
    except (AskfirstError, Interrupted) as error:
        return error
    except OSError as error:
        return AskfirstError(str(error))
