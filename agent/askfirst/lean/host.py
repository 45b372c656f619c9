"""Where a worker's process runs, and where it finds the project there."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from askfirst.lean.channel import Channel, Link
from askfirst.lean.lake import Lake
from askfirst.lean.modules import Module


class Host(Protocol):
    """The paths that it gives are those that its newest process sees."""

    async def connect(self) -> Link: ...

    async def oleans(self, modules: Sequence[Module]) -> list[str]: ...

    async def setup(self, module: Module) -> dict[str, Any]: ...


@dataclass(frozen=True)
class LocalHost:
    program: Path
    lake: Lake
    memory_limit: int

    async def connect(self) -> Link:
        channel = Channel(await self.lake.start(self.program), self.memory_limit)
        try:
            await channel.connect()
        except BaseException:
            await channel.close()
            raise
        return channel

    async def oleans(self, modules: Sequence[Module]) -> list[str]:
        return [str(self.lake.olean(module)) for module in modules]

    async def setup(self, module: Module) -> dict[str, Any]:
        return await self.lake.setup(module)
