"""The coordinator's side: hosts for the local pool whose processes are on a Dask cluster."""

import asyncio
import contextlib
import pickle
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from importlib import metadata
from typing import Any

from askfirst.cluster.site import Parcel, serve
from askfirst.errors import AskfirstError
from askfirst.lean.channel import Link
from askfirst.lean.faults import Crashed, Evicted, Interrupted, WorkerLost
from askfirst.lean.modules import Module
from askfirst.settings import Settings
from askfirst.workspace.baseline import Baseline
from askfirst.workspace.workspace import Workspace

try:
    import distributed
except ImportError:
    raise AskfirstError("--cluster needs the `cluster` extra: pip install '.[cluster]'.") from None

_CONNECTING_SECONDS = 10
_WAITING_SECONDS = 120


async def _unpacked(call: bytes) -> bytes:
    """Dask would turn the lists and tuples of a plain argument into each other."""
    return pickle.dumps(await serve(*pickle.loads(call)))


class Cluster:
    def __init__(self, client: Any, parcel: Parcel, workspace: Workspace) -> None:
        self._client = client
        self._parcel = parcel
        self._say = workspace.say
        self._session = secrets.token_hex(8)
        self._settling: dict[str, asyncio.Future[object]] = {}
        self._lost: set[str] = set()
        self.load: Counter[str] = Counter()
        self.threads = 1

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, workspace: Workspace, baseline: Baseline, settings: Settings) -> AsyncIterator[Cluster]:
        files, project = workspace.export(baseline.snapshot)
        modules = tuple(module.name for module in baseline.get_built_modules())
        versions = (metadata.version("askfirst"), workspace.toolchain.version)
        parcel = Parcel(files, project, modules, settings.worker_memory_gb, settings.cluster_packages, versions)
        try:
            client = await distributed.Client(settings.cluster, asynchronous=True, timeout=_CONNECTING_SECONDS)
        except (OSError, ValueError) as error:
            raise AskfirstError(f"No Dask scheduler answers at {settings.cluster}: {error}.") from None
        cluster = cls(client, parcel, workspace)
        try:
            cluster.threads = sum((await cluster._machines()).values())
            yield cluster
        finally:
            for machine, settling in cluster._settling.items():
                settling.cancel()
                with contextlib.suppress(Evicted):
                    await cluster.call(machine, "leave")
            await client.close()

    def host(self) -> RemoteHost:
        return RemoteHost(self)

    def has(self, machine: str) -> bool:
        return machine not in self._lost

    async def call(self, machine: str, method: str, *arguments: object) -> Any:
        if machine in self._lost:
            raise Evicted
        try:
            replies = await self._client.run(
                _unpacked, pickle.dumps((self._session, method, *arguments)), workers=[machine]
            )
            result = pickle.loads(replies[machine])
        except Exception as error:
            if machine not in self._lost:
                self._say(f"The cluster's worker {machine} is lost ({error!r:.200}); its tasks run again.")
            self._lost.add(machine)
            raise Evicted from None
        if isinstance(result, AskfirstError):
            raise AskfirstError(f"On the cluster's worker {machine}: {result}")
        if isinstance(result, Interrupted):
            raise result
        return result

    async def place(self) -> str:
        """The least busy machine, with the snapshot built on it. Machines that join later are used too."""
        machines = await self._machines()
        machine = min(machines, key=lambda name: self.load[name] / machines[name])
        self.load[machine] += 1
        if machine not in self._settling:
            self._settling[machine] = asyncio.ensure_future(self.call(machine, "settle", self._parcel))
        await asyncio.shield(self._settling[machine])
        return machine

    async def _machines(self) -> dict[str, int]:
        for _ in range(_WAITING_SECONDS):
            try:
                threads = await self._client.nthreads()
            except OSError:
                break
            if machines := {name: count for name, count in threads.items() if name not in self._lost}:
                return machines
            await asyncio.sleep(1)
        raise AskfirstError("The cluster has no worker left.")


class RemoteHost:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._machine = ""

    async def connect(self) -> Link:
        self._machine = await self._cluster.place()
        link = _RemoteLink(self._cluster, self._machine)
        await self._cluster.call(self._machine, "connect", link.id)
        return link

    async def oleans(self, modules: Sequence[Module]) -> list[str]:
        return list(await self._cluster.call(self._machine, "oleans", modules))

    async def setup(self, module: Module) -> dict[str, Any]:
        return dict(await self._cluster.call(self._machine, "setup", module))


class _RemoteLink:
    def __init__(self, cluster: Cluster, machine: str) -> None:
        self._cluster = cluster
        self._machine = machine
        self._memory = 0
        self._is_open = True
        self.id = secrets.token_hex(8)
        self.spent = 0.0

    @property
    def alive(self) -> bool:
        return self._is_open and self._cluster.has(self._machine)

    def memory(self) -> int:
        return self._memory

    async def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._cluster.load[self._machine] -= 1
            with contextlib.suppress(Evicted):
                await self._cluster.call(self._machine, "close", self.id)

    async def ask(self, request: dict[str, Any], seconds: float | None) -> dict[str, Any]:
        self.spent = 0
        if not self._is_open:
            raise Crashed
        try:
            reply, self.spent, self._memory = await self._cluster.call(self._machine, "ask", self.id, request, seconds)
            if isinstance(reply, Interrupted):
                raise reply
        except WorkerLost, asyncio.CancelledError:
            await self.close()
            raise
        return dict(reply)
