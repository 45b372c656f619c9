"""A snapshot of the person's project, checked out and built away from their checkout."""

import contextlib
import functools
import os
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from filelock import FileLock, Timeout

from askfirst import signatures
from askfirst.errors import AskfirstError
from askfirst.lean import programs
from askfirst.lean import toolchain as toolchains
from askfirst.lean.lake import Lake
from askfirst.lean.modules import Module, ModuleGraph
from askfirst.lean.programs import GATE, WORKER
from askfirst.lean.project import CONFIGURATION, Project
from askfirst.lean.sandbox import Sandbox, require_confinement
from askfirst.lean.toolchain import Say, Toolchain
from askfirst.qualification.runner import require_qualified
from askfirst.record import Record, digest
from askfirst.settings import FILE, Settings
from askfirst.state import StateFolder
from askfirst.workspace import artifacts, sharing
from askfirst.workspace.baseline import Baseline
from askfirst.workspace.dependencies import Dependencies
from askfirst.workspace.inputs import BuildInputs
from askfirst.workspace.repository import Repository, commit_of, run_git
from askfirst.workspace.worktrees import Worktree, WorktreePool, format_pattern, sweep

MAX_SOURCE_BYTES = 50_000_000

type ModuleSelector = Callable[[ModuleGraph, Path], Iterable[Module]]
"""Chooses modules from a graph, given the directory that their files are relative to."""


class Snapshot(Record):
    commit: str
    extras: tuple[str, ...] = ()
    """The other files that the build reads, relative to the repository. The commit lacks the private ones."""


@dataclass(frozen=True)
class Checkout:
    """The project in a worktree, ready for Lake."""

    commit: str
    worktree: Worktree
    lake: Lake


class Workspace:
    def __init__(
        self,
        project: Project,
        toolchain: Toolchain,
        state: StateFolder,
        pool: WorktreePool,
        settings: Settings,
        say: Say,
    ) -> None:
        self.project = project
        self.toolchain = toolchain
        self.repository = pool.repository
        self.say = say
        self.is_worker_qualified = True
        self._state = state
        self._pool = pool
        self._cached_build = state.cache / f"build-{digest(project.folder)[:8]}"
        self.dependencies = Dependencies(project, self.repository, state.cache / "dependencies")
        self.inputs = BuildInputs(project, self.repository, self.cache("inputs"), settings.share_ignored, say)
        packages = (project.folder, *self.dependencies.inner)
        self._packages = [package.relative_to(self.repository.root) for package in packages]
        self._configuration = [str(package / name) for package in self._packages for name in CONFIGURATION]
        self._build_directory = Path(os.path.normpath(self._packages[0] / project.build_dir))
        self._first: Worktree | None = None

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, folder: Path, settings: Settings, name: str, say: Say) -> AsyncIterator[Workspace]:
        """A workspace whose worktrees go by `name`, which one process can hold at a time."""
        repository = Repository(folder)
        require_confinement()
        toolchain = await toolchains.resolve(folder, settings.allow_other_lean, say)
        qualification = await require_qualified(toolchain, say)
        project = await Project.read(folder, toolchain)
        state = StateFolder.of(folder, settings)
        state.create()
        sweep(repository, state)
        try:
            lock = state.lock(name).acquire(timeout=1)
        except Timeout:
            raise AskfirstError(
                f"Run {name} is still going in another process; `askfirst status --run {name}` shows it."
            ) from None
        pool = WorktreePool(repository, state.worktrees, name)
        with lock:
            try:
                workspace = cls(project, toolchain, state, pool, settings, say)
                workspace.is_worker_qualified = not (qualification and qualification.list_failed_names("worker"))
                yield workspace
            finally:
                pool.remove()
                (state.worktrees / f"{name}.lock").unlink(missing_ok=True)

    def snapshot(self, extras: Sequence[str] = ()) -> Snapshot:
        """The tracked files as they are on disk, and the untracked ones that the build needs."""
        folder, root = self.project.folder, self.repository.root
        sources = {str(library.source) for library in self.project.libraries}
        needed = [
            folder / file
            for file in self.repository.files(folder, *sources, untracked_only=True)
            if self.project.module_of(file)
        ]
        for package in self.dependencies.inner:
            untracked = self.repository.files(package, untracked_only=True)
            needed += [package / file for file in untracked if file.endswith(".lean") and ".lake/" not in file]
        self.inputs.classify_inputs([*self._configuration, *extras])
        needed += [root / name for name in (*self._configuration, *extras) if name not in self.inputs.private]
        files = [Path(os.path.normpath(file)) for file in needed if file.is_file()]
        return Snapshot(commit=self.repository.snapshot(files), extras=tuple(extras))

    @contextlib.asynccontextmanager
    async def baseline(
        self, snapshot: Snapshot | None = None, select: ModuleSelector = lambda graph, _: graph
    ) -> AsyncIterator[Baseline]:
        """Check out `snapshot`, or a new one, and build the modules that `select` returns with their imports."""
        if snapshot and not commit_of(self.repository.root, snapshot.commit):
            raise AskfirstError("The run's snapshot is no longer in the repository; start a new run.")
        is_new = snapshot is None
        snapshot = snapshot or self.snapshot()
        with self.checkout(snapshot) as checkout:
            graph = await self.load_graph(checkout, self.project)
            if not graph.names():
                raise AskfirstError("The lakefile's libraries have no Lean files, or git ignores them all.")
            baseline = Baseline(self, snapshot, checkout, graph, is_new)
            await checkout.lake.load()
            await baseline.build_modules(select(graph, checkout.lake.folder))
            yield baseline
            self.keep_new_products(checkout.lake)  # The gate may have built more of the snapshot.

    def keep_new_products(self, lake: Lake) -> None:
        """Keep the build of `lake` for the next command, if it has changed."""
        if lake.has_new_products:
            self.keep_build(lake)
            lake.has_new_products = False

    def keep_build(self, lake: Lake) -> None:
        """For the next command to start from."""
        with FileLock(f"{self._cached_build}.lock"):
            sharing.copy_build(lake.folder / self.project.build_dir, self._cached_build)

    def cache(self, name: str) -> Path:
        """A folder of this project's, in a state folder that several may share."""
        return Path(f"{self._cached_build}-{name}")

    def ground(self, baseline: Baseline) -> str:
        """A digest of all that a snapshot's modules are built with, other than each other."""
        root, folder = self.repository.root, baseline.lake.folder
        inner = [f"{baseline.snapshot.commit}:./{folder.relative_to(root)}" for folder in self.dependencies.inner]
        trees = run_git(root, "rev-parse", *inner) if inner else ""
        extras = [os.path.relpath(root / name, self.project.folder) for name in baseline.snapshot.extras]
        files = [(folder / name).read_bytes() for name in (*CONFIGURATION, *extras) if (folder / name).is_file()]
        ours = metadata.version("askfirst"), WORKER.path(self.toolchain), GATE.path(self.toolchain)
        # The user's key makes the digest one that a trace from elsewhere cannot contain.
        return digest(ours, signatures.get_user_key(), *files, self.dependencies.identity(), trees)

    @contextlib.contextmanager
    def sources(self, snapshot: Snapshot, whole: bool = False, clean: bool = False) -> Iterator[tuple[Worktree, Path]]:
        """A worktree with the project and its path dependencies, or the `whole` repository, and where it is."""
        with self._pool.lease(snapshot.commit) as worktree:
            self._check_out(worktree, snapshot, whole)
            if clean:
                worktree.git("clean", "--quiet", "-ffdx")
            yield worktree, worktree.root / self._packages[0]

    def _check_out(self, worktree: Worktree, snapshot: Snapshot, whole: bool) -> None:
        root, project = self.repository.root, self.project
        sources = [(project.folder / library.source).resolve() for library in project.libraries]
        directories = [*self._packages, *(path.relative_to(root) for path in sources if path.is_relative_to(root))]
        paths = [Path()] if whole else [*directories, *map(Path, snapshot.extras)]
        worktree.check_out(snapshot.commit, paths, self._build_directory)

    def _prepare_for_lake(self, worktree: Worktree, snapshot: Snapshot) -> None:
        self.inputs.classify_inputs([*self._configuration, *snapshot.extras])
        self.inputs.copy_private(worktree.root)
        for package in self._packages:
            artifacts.unset_cache_option(worktree.root / package)

    def update_checkout(self, checkout: Checkout, snapshot: Snapshot) -> None:
        """Move `checkout` to `snapshot`, which has more extras than the one that it was made from."""
        self._check_out(checkout.worktree, snapshot, whole=False)
        self._prepare_for_lake(checkout.worktree, snapshot)
        self.dependencies.share_with(checkout.lake.folder)

    @contextlib.contextmanager
    def checkout(
        self, snapshot: Snapshot, whole: bool = False, seed: bool = True, clean: bool = False
    ) -> Iterator[Checkout]:
        """The same with a build, ready for Lake.

        The first one must hold the person's own code: only it may write to the shared dependencies, and the
        others start from its build. A `clean` one has nothing left of an earlier lease.
        """
        project, dependencies = self.project, self.dependencies
        with self.sources(snapshot, whole, clean) as (worktree, folder):
            self._prepare_for_lake(worktree, snapshot)
            if self._first is None:
                self._first = worktree
                dependencies.place(worktree.root)
            dependencies.share_with(folder)
            configured = project.folder / ".lake" / "config"
            if self._has_own_build and configured.is_dir():  # Spares compiling each lakefile.lean.
                sharing.copy_build(configured, folder / ".lake" / "config")
            build = self._build_directory
            if seed and not (worktree.root / build).exists():
                newest = [self.repository.root / build] * self._has_own_build + [self._cached_build]
                with FileLock(f"{self._cached_build}.lock"):
                    if built := sharing.newest_build(newest if worktree is self._first else [self._first.root / build]):
                        sharing.copy_build(built, worktree.root / build)
            readable = (self.toolchain.prefix, programs.folder(), *dependencies.originals)
            if worktree is self._first:
                sandbox = Sandbox(readable, (worktree.root, *dependencies.places))
            else:
                sandbox = Sandbox((*readable, *dependencies.places), (worktree.root,))
            yield Checkout(snapshot.commit, worktree, Lake(self.toolchain, project, folder, sandbox, self.say))

    @functools.cached_property
    def _has_own_build(self) -> bool:
        """Whether the build products in the person's checkout are theirs, and did not come with the repository."""
        return sharing.find_tracked_product(self.project.folder, self.project.build_dir) is None

    def export(self, snapshot: Snapshot) -> tuple[dict[str, bytes], str]:
        """Return the files of `snapshot` for a copy with no history, and the project's directory among them.

        Symlinks, askfirst's settings and the hidden files that the build does not read are left out. The private inputs
        that a copy may have are included, with a `.gitignore` that lists them.
        """
        with self.sources(snapshot) as (worktree, folder):
            root, exportable = worktree.root, self.inputs.get_exportable()
            excluded = {folder / FILE, *(root / name for name in self.inputs.private)}
            files = [file for file in worktree.files() if file.is_file(follow_symlinks=False) and file not in excluded]
            private = {root / name: content for name, content in exportable.items()}
            top = Path(os.path.commonpath([folder, *(file.parent for file in (*files, *private))]))
            extras = {root / name for name in snapshot.extras}
            contents = private | {
                file: file.read_bytes()
                for file in files
                if file in extras or not any(part.startswith(".") for part in file.relative_to(top).parts)
            }
            patterns = "".join(f"{format_pattern(file.relative_to(top))}\n" for file in private)
            named = {file.relative_to(top).as_posix(): content for file, content in contents.items()}
            return named | {".gitignore": os.fsencode(patterns)}, folder.relative_to(top).as_posix()

    async def graph(self, checkout: Checkout, project: Project) -> ModuleGraph:
        """Return the modules of `project` in `checkout`. A symlink to a file that Lean may not see is not one."""
        lake, root = checkout.lake, checkout.worktree.root
        paths = [*checkout.worktree.files(), *(root / name for name in self.inputs.private)]
        files = []
        for path in (path for path in paths if path.suffix == ".lean"):
            file = os.path.relpath(path, lake.folder)
            if path.is_file(follow_symlinks=False) or lake.is_visible_source(path):
                files.append(file)
            elif project.module_of(file) and (self.project.folder / file).is_symlink():
                self.say(f"{file} is left out: it is a symlink, and not to one of the project's Lean files.")
        graph = await ModuleGraph.read(project, lake.folder, files, self.toolchain)
        for file in (module.file for module in graph if (lake.folder / module.file).stat().st_size > MAX_SOURCE_BYTES):
            raise AskfirstError(f"{file} is larger than the limit of {MAX_SOURCE_BYTES:,} bytes; split it.")
        return graph

    async def load_graph(self, checkout: Checkout, project: Project) -> ModuleGraph:
        """Return the same as `graph`, after copying into `checkout` the private inputs that its modules read."""
        while True:
            graph, known = await self.graph(checkout, project), set(self.inputs.private)
            self.inputs.scan_sources(graph, checkout.lake.folder)
            self.inputs.copy_private(checkout.worktree.root)
            if not any(name.endswith(".lean") for name in self.inputs.private.keys() - known):
                return graph
