"""A built snapshot with warm workers on it: what every command that runs Lean starts from."""

import asyncio
import contextlib
import functools
import itertools
import re
from collections import deque
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from askfirst.errors import AskfirstError
from askfirst.gate.evidence import Examiner
from askfirst.gate.gate import Gate, Verdict
from askfirst.lean.back_end import host_for
from askfirst.lean.examples import may_have_examples
from askfirst.lean.faults import Interrupted, persistently
from askfirst.lean.holes import Sheet, sheet_of
from askfirst.lean.host import LocalHost
from askfirst.lean.lake import Lake
from askfirst.lean.library import Library
from askfirst.lean.modules import Module
from askfirst.lean.pool import WorkerPool, affordable_jobs
from askfirst.lean.project import CONFIGURATION
from askfirst.lean.splice import excerpts
from askfirst.lean.text import blanked
from askfirst.lean.toolchain import Say
from askfirst.lean.worker import Source, Worker
from askfirst.orchestrator.selection import is_path, list_declaration_names, select_modules
from askfirst.protocol.targets import Target, names_target
from askfirst.record import encodable
from askfirst.settings import Settings, suggest
from askfirst.state import new_name
from askfirst.tasks import together
from askfirst.trace import events
from askfirst.trace.journal import Journal
from askfirst.work.shop import Shop
from askfirst.workspace.baseline import Baseline
from askfirst.workspace.merge import Admitted, MergeQueue, Proof
from askfirst.workspace.readings import Readings
from askfirst.workspace.workspace import Snapshot, Workspace

_SCANNED_FIRST = 16
_ADMITTING = re.compile(r"sorry|\b(?:admit|stop)\b")


def _require_shared_inputs(workspace: Workspace, settings: Settings, outside: bool) -> None:
    """Refuse if a private input could leave the machine. Lean can show what it has read in any goal or message."""
    if settings.cluster:
        workspace.inputs.require_shared("the cluster")
    if settings.model or outside:
        workspace.inputs.require_shared("a model", exempt_file_names=CONFIGURATION)
        workspace.dependencies.require_confirmed("a model", settings.share_ignored)


@dataclass
class Session:
    workspace: Workspace
    baseline: Baseline
    pool: WorkerPool
    settings: Settings
    has_worker: bool
    """False where the language server stands in."""
    has_outside_agents: bool = False
    axioms: Collection[str] = ()
    """The axioms that the person has named, and that are therefore targets."""
    sheets: dict[str, Sheet] = field(default_factory=dict)
    """The scanned files that have holes, in dependency order."""
    broken: dict[str, str] = field(default_factory=dict)
    """Why each of these files cannot be worked on."""
    unread: deque[Source] = field(default_factory=deque)
    """Files that may have holes, and that a run reads when it gets to them."""

    @classmethod
    @contextlib.asynccontextmanager
    async def open(
        cls,
        workspace: Workspace,
        settings: Settings,
        snapshot: Snapshot | None = None,
        only: Collection[str] = (),
        outside: bool = False,
    ) -> AsyncIterator[Session]:
        """Open `snapshot`, or a new one, with the files or declarations in `only` built, or all if it is empty.

        `outside` is whether agents outside askfirst will see what Lean says.
        """
        select = functools.partial(select_modules, only)
        async with workspace.baseline(snapshot, select) as baseline, contextlib.AsyncExitStack() as stack:
            _require_shared_inputs(workspace, settings, outside)
            memory, own = int(settings.worker_memory_gb * 2**30), baseline.graph.names()
            has_worker = True
            if settings.cluster:
                from askfirst.cluster.coordinator import Cluster

                cluster = await stack.enter_async_context(Cluster.open(workspace, baseline, settings))
                pool = WorkerPool(lambda: Worker(cluster.host(), own), settings.jobs or cluster.threads, memory)
            else:
                wants_server = settings.back_end == "server" or not workspace.is_worker_qualified
                host = await host_for(baseline.lake, baseline.graph, memory, wants_server, workspace.say)
                has_worker = isinstance(host, LocalHost)
                pool = WorkerPool(lambda: Worker(host, own), affordable_jobs(settings.jobs), memory)
            session = cls(workspace, baseline, pool, settings, has_worker, outside)
            session._record_broken_files()
            try:
                yield session
            finally:
                await pool.close()

    @classmethod
    @contextlib.asynccontextmanager
    async def at(
        cls, folder: Path, settings: Settings, say: Say, snapshot: Snapshot | None = None, only: Collection[str] = ()
    ) -> AsyncIterator[Session]:
        """In a workspace of its own."""
        async with (
            Workspace.open(folder, settings, new_name(), say) as workspace,
            cls.open(workspace, settings, snapshot, only) as session,
        ):
            yield session

    @property
    def targets(self) -> list[Target]:
        return [target for sheet in self.sheets.values() for target in sheet.targets]

    @property
    def built(self) -> list[Module]:
        """The modules that have been built so far."""
        return self.baseline.get_built_modules()

    async def build_modules(self, modules: Iterable[Module]) -> None:
        """Build those of `modules` and their imports that the session has not needed so far."""
        await self.baseline.build_modules(modules)
        _require_shared_inputs(self.workspace, self.settings, self.has_outside_agents)
        self._record_broken_files()

    def _record_broken_files(self) -> None:
        self.broken |= {self.baseline.graph[name].file: reason for name, reason in self.baseline.broken.items()}

    @functools.cached_property
    def library(self) -> Library:
        return Library(self.baseline.lake, self.baseline.graph)

    @functools.cached_property
    def readings(self) -> Readings:
        ground = self._ground, self.has_worker
        return Readings(self.workspace.cache("readings"), self.baseline.lake, self.baseline.graph, ground)

    @functools.cached_property
    def _ground(self) -> str:
        return self.workspace.ground(self.baseline)

    def require_worker(self, job: str) -> None:
        if not self.has_worker:
            why = "the setting `back_end` turns off" if self.settings.back_end == "server" else "does not compile here"
            raise AskfirstError(f"{job} needs askfirst's own worker, which {why}.")

    def examiner(self, lake: Lake) -> Examiner:
        return Examiner(
            lake, self.baseline.graph, asyncio.Semaphore(affordable_jobs(self.settings.jobs)), self.workspace.say
        )

    @functools.cached_property
    def gate(self) -> Gate:
        """Ask for it before any candidate runs."""
        baseline, cache = self.baseline, self.workspace.cache("gate")
        return Gate(self.examiner(baseline.lake), baseline.broken, cache, self._ground, baseline.unbuilt)

    @contextlib.contextmanager
    def merge_queue(
        self,
        gate: Gate,
        head: str,
        on_admitted: Callable[[Admitted], None],
        on_rejected: Callable[[Proof, Verdict], None],
    ) -> Iterator[MergeQueue]:
        """A queue that commits on top of `head`, in a worktree of its own."""
        with self.workspace.checkout(Snapshot(commit=head, extras=self.baseline.snapshot.extras)) as checkout:
            checkout.lake.load_like(self.baseline.lake)
            yield MergeQueue(gate, checkout, self.examiner(checkout.lake), self.sheets, on_admitted, on_rejected)

    def shop(self, journal: Journal, settings: Settings) -> Shop:
        return Shop(journal, self.pool, self.sheets, self.library, self.readings.stamps, settings, self.workspace.say)

    def enlist(self, targets: Sequence[Target], journal: Journal) -> None:
        """Make them a run's targets, with what earlier runs knew of them."""
        state, snapshot, sources = journal.state, self.baseline.snapshot, dict[str, str]()
        new = [target for target in targets if target.id not in state.targets]
        for file, group in itertools.groupby(new, key=lambda target: target.file):
            sheet, here = self.sheets[file], list(group)
            texts = excerpts(sheet.source.text, map(sheet.span_of, here))
            sources |= {target.id: encodable(text) for target, text in zip(here, texts, strict=True)}
        journal.record(
            events.Prepared(
                snapshot=snapshot.commit,
                extras=snapshot.extras,
                targets=tuple(new),
                broken=self.broken,
                sources=sources,
            )
        )
        for target in new:
            if recalled := journal.memory.recall(state.targets[target.id]):
                journal.record(recalled)

    async def scan(self, wanted: Callable[[Module], bool] = lambda _: True) -> None:
        """Find the holes of the wanted modules."""
        await self.read(await self._suspects(wanted))

    async def scan_first(self, needed: Collection[str]) -> None:
        """Find the holes of the needed files and of the first few others. The rest are left `unread`."""
        sources = await self._suspects(lambda _: True)
        later = [source for source in sources[_SCANNED_FIRST:] if source.module.file not in needed]
        self.unread.extend(later)
        waiting = {source.key for source in later}
        await self.read([source for source in sources if source.key not in waiting])
        self._check_leave()

    async def _suspects(self, wanted: Callable[[Module], bool]) -> list[Source]:
        """The wanted files that may have holes, in dependency order."""
        baseline = self.baseline
        await self.build_modules(filter(wanted, baseline.graph))
        # A proof in a file that git ignores could not be committed.
        names = {m.name for m in baseline.graph if wanted(m) and not self.workspace.inputs.is_private(m)}
        built = [module for module in self.built if module.name in names]
        sorried = {module.name for module, holds in zip(built, await self._survey(built), strict=True) if holds}
        readable = [*built, *(baseline.graph[name] for name in sorted(baseline.failed & names))]
        sources = [Source.read(baseline.lake, module, module.name not in baseline.failed) for module in readable]
        sources = [s for s in sources if s.module.name in sorried or not s.compiled or self._may_hide_a_hole(s)]
        if sources:
            self.workspace.say(f"Looking for holes in {len(sources)} file{'s' * (len(sources) != 1)}.")
        return sources

    def _may_hide_a_hole(self, source: Source) -> bool:
        """An olean omits examples. Lake's log tells of a sorry in one, unless that warning is off or was caught."""
        if not may_have_examples(source.text):
            return False
        log = self.baseline.lake.olean(source.module).with_suffix(".trace")
        return not log.exists() or b"sorry" in log.read_bytes() or bool(_ADMITTING.search(blanked(source.text)))

    async def read(self, sources: Sequence[Source]) -> list[Target]:
        sheets = [sheet for sheet in await together(map(self._read, sources)) if sheet and sheet.targets]
        found = self.sheets | {sheet.source.module.file: sheet for sheet in sheets}
        self.sheets.clear()
        self.sheets |= {module.file: found[module.file] for module in self.baseline.graph if module.file in found}
        return [target for sheet in sheets for target in sheet.targets]

    def decls_among(self, names: Collection[str]) -> set[str]:
        """The names that are not those of files, folders or modules."""
        return list_declaration_names(names, self.baseline.graph)

    def modules_for(self, names: Collection[str]) -> list[Module]:
        """Return the modules that `names` refer to, as `select_modules` does."""
        return select_modules(names, self.baseline.graph, self.baseline.lake.folder)

    async def scan_for(self, names: Sequence[str]) -> None:
        """Find the holes of these files and declarations, or of all if there are none. Refuse a name that has none."""
        self.axioms, decls = names, self.decls_among(names)
        likely = {module.name for module in self.modules_for(names)}
        await self.scan(lambda module: module.name in likely)
        missing = decls - {target.decl for target in self.targets}
        if not all(map(is_path, missing)):  # An instance's name is not in its source.
            await self.scan(lambda module: module.name not in likely)
        self.require_known(decls)
        if not names:
            self._check_leave()

    def _check_leave(self) -> None:
        for name in () if self.unread else self.settings.leave:
            if not any(names_target(name, target) for target in self.targets):
                self.workspace.say(f"The setting `leave` names `{name}`, which has no sorry.")

    def require_known(self, names: Collection[str]) -> None:
        targets = self.targets
        for name in sorted(names):
            if not any(names_target(name, target) for target in targets):
                known = [target.decl for target in targets if target.decl] + list(self.baseline.graph.by_file)
                unread = f", unless it is in a file that does not compile, such as {min(self.broken, default='')}."
                end = suggest(name, known) or (unread if self.broken else "; `askfirst holes` lists them.")
                raise AskfirstError(
                    f"`{name}` is not a declaration with a sorry, an axiom or a file of this project{end}"
                )

    @persistently
    async def _survey(self, modules: Sequence[Module]) -> list[bool]:
        async with self.pool.spare() as surveyor:
            return await surveyor.survey(modules)

    @persistently
    async def _read(self, source: Source) -> Sheet | None:
        file = source.module.file
        try:
            if not (opened := self.readings.get(source.module)):
                async with self.pool.lease(source, in_passing=not self.unread) as worker:
                    opened = await worker.open(source)
                if source.compiled and not opened.errors:
                    self.readings.put(source.module, opened)
        except (Interrupted, AskfirstError) as cause:
            self.broken.setdefault(file, f"the worker cannot read it: {cause}")
            return None
        if opened.errors:
            self.broken.setdefault(file, f"Lake builds it, but the worker does not: {opened.errors[0]}")
        return sheet_of(source, opened, self.settings.leave, self.axioms)
