"""The snapshot in its worktree, where modules are built when they are first needed."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from askfirst.errors import AskfirstError
from askfirst.lean.lake import Build
from askfirst.lean.modules import Module, ModuleGraph

if TYPE_CHECKING:
    from askfirst.workspace.workspace import Checkout, Snapshot, Workspace

_BYTE_ORDER_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")


class Baseline:
    def __init__(
        self, workspace: Workspace, snapshot: Snapshot, checkout: Checkout, graph: ModuleGraph, is_new: bool
    ) -> None:
        """`is_new` is whether `snapshot` belongs to no run yet, so that the build's inputs may be added to it."""
        self.snapshot = snapshot
        self.lake = checkout.lake
        self.graph = graph
        self.broken: dict[str, str] = {}
        """Why each of these modules cannot be built."""
        self.failed: set[str] = set()
        """The broken modules whose imports are built."""
        self.unbuilt = set(graph.names())
        """The modules that nothing has needed yet, so that it is not known whether they build."""
        self._workspace = workspace
        self._checkout = checkout
        self._is_new = is_new
        self._lock = asyncio.Lock()
        self._add_inputs()
        workspace.inputs.discard_stale_oleans(graph, self.lake)

    def get_built_modules(self) -> list[Module]:
        return [module for module in self.graph if module.name not in self.broken and module.name not in self.unbuilt]

    async def build_modules(self, modules: Iterable[Module]) -> None:
        """Build `modules` and their imports, except those that an earlier call has tried."""
        graph, workspace = self.graph, self._workspace
        async with self._lock:
            if not (new := [m.name for m in graph.upstream(m.name for m in modules) if m.name in self.unbuilt]):
                return
            # The gate may build the importers too, and Lake must never start to build a dependency.
            reachable = graph.upstream(module.name for module in graph.downstream(new))
            self.broken |= await workspace.dependencies.unbuildable(self.lake, graph, reachable)
            count, total_count = len(new), len(graph.names())
            if count == total_count:
                workspace.say(f"Building the snapshot ({count} module{'s' * (count > 1)}).")
            else:
                workspace.say(f"Building {count} of the snapshot's {total_count} modules.")
            self._record_failures(await self._run_lake([name for name in new if name not in self.broken]), new)
            self.unbuilt.difference_update(new, self.broken)
            workspace.keep_new_products(self.lake)

    async def _run_lake(self, names: Sequence[str]) -> Build:
        """Build the modules `names`. Build again after finding inputs that they lacked, and once after a kill."""
        was_killed = False
        while True:
            build = await self.lake.build(names)
            if build.was_killed and was_killed:
                raise AskfirstError(f"The build was killed twice, perhaps for lack of memory: {build.first_error}")
            was_killed = build.was_killed
            if self._workspace.inputs.scan_errors(build, self.graph, self.lake.folder):
                self._add_inputs()
            elif not was_killed:
                return build

    def _add_inputs(self) -> None:
        """Record the known inputs in the snapshot, and bring them into the worktree."""
        workspace, inputs = self._workspace, self._workspace.inputs
        if new := sorted(inputs.readers.keys() - set(self.snapshot.extras)):
            commit = self.snapshot.commit
            if self._is_new and (public := [workspace.repository.root / n for n in new if n not in inputs.private]):
                commit = workspace.repository.snapshot(public, base=commit)
            self.snapshot = self.snapshot.model_copy(update={"commit": commit, "extras": (*self.snapshot.extras, *new)})
            workspace.update_checkout(self._checkout, self.snapshot)

    def _record_failures(self, build: Build, names: Sequence[str]) -> None:
        """Record which of the modules `names`, in dependency order, are broken after `build`."""
        if not build.ok and not any(name in self.graph for name in build.failures):
            raise AskfirstError(f"Lake cannot build the project: {build.first_error}")
        for module in (self.graph[name] for name in names if name not in self.broken):
            if culprit := next((name for name in module.imports if name in self.broken), None):
                self.broken[module.name] = f"it imports {culprit}, which does not compile"
            elif module.name in build.failures:
                self.failed.add(module.name)
                if (self.lake.folder / module.file).read_bytes().startswith(_BYTE_ORDER_MARKS):
                    cause = "it starts with a byte-order mark, which Lean refuses; save it as plain UTF-8"
                else:
                    cause = f"it does not compile: {build.failures[module.name]}"
                self.broken[module.name] = cause
