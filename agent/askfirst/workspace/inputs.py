"""The files that a build reads besides the snapshot's modules, such as those of `include_str`.

An input is *private* if git ignores it, or if it is hidden and untracked. A private input is copied into the worktrees
that Lake runs in, and never enters a git object.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from askfirst import kept
from askfirst.errors import AskfirstError
from askfirst.lean import oleans
from askfirst.lean.lake import Build, Lake
from askfirst.lean.modules import Module, ModuleGraph
from askfirst.lean.names import parts_of
from askfirst.lean.project import CONFIGURATION, Project
from askfirst.lean.text import blanked
from askfirst.lean.toolchain import Say
from askfirst.paths import is_inside_repository
from askfirst.record import digest
from askfirst.workspace.repository import Repository, list_tracked_files

# A hint only. The build's errors name the files that this misses.
_INCLUDE = re.compile(r'\binclude_str\s*\(?\s*("[^"\\\n]*"(?:\s*/\s*"[^"\\\n]*")*)')
_MISSING_FILE = re.compile(r"no such file or directory[^\n]*\n\s*file: ([^\n]+)")


class BuildInputs:
    """The inputs of `project` that are known so far, each named by its path relative to the repository's root."""

    def __init__(self, project: Project, repository: Repository, cache: Path, shared: Sequence[str], say: Say) -> None:
        """`shared` lists the private inputs, relative to the project, that may leave the machine."""
        self._project = project
        self._repository = repository
        self._cache = cache
        self._shared = {self._get_name(path) for path in shared}
        self._say = say
        self._classified: set[str] = set()
        self.readers: defaultdict[str, set[str]] = defaultdict(set)
        """The names of the modules that read each input."""
        self.private: dict[str, bytes] = {}
        """The content of each private input. It is read once, so that every worktree gets the same."""

    def classify_inputs(self, names: Iterable[str]) -> None:
        """Read those of `names` that are private, and tell the person about them."""
        root, folder = self._repository.root, self._project.folder
        if not (new := sorted(filter(self._is_repository_file, set(names) - self._classified))):
            return
        self._classified.update(new)
        unignored, tracked = set(self._repository.files(root, *new)), set(list_tracked_files(root, *new))
        for name in new:
            path = Path(os.path.relpath(root / name, folder))
            is_hidden = any(part.startswith(".") and part != ".." for part in path.parts)
            if name not in tracked and (is_hidden or name not in unignored):
                self.private[name] = (root / name).read_bytes()
                cause = "is hidden and untracked" if name in unignored else "git ignores"
                self._say(f"The build reads {path}, which {cause}. It is left out of every commit.")

    def copy_private(self, worktree_root: Path) -> None:
        """Write the private inputs into the worktree at `worktree_root`, except those that it has already."""
        for name, content in self.private.items():
            file = worktree_root / name
            if not file.exists(follow_symlinks=False) and file.resolve().is_relative_to(worktree_root):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)

    def is_private(self, module: Module) -> bool:
        return self._get_name(module.file) in self.private

    def scan_sources(self, graph: ModuleGraph, folder: Path) -> None:
        """Find the inputs of the modules of `graph`, whose sources are in `folder`, without building them."""
        for module in graph:
            source = (folder / module.file).read_bytes()
            recorded = kept.recall(self._cache / digest(module.file), digest(source)) or ""
            self._add_reader(module, [*_find_includes(module.file, source), *recorded.splitlines()])
        for name in {name for module in graph for name in module.imports if name not in graph}:
            files = (f"{library.source.joinpath(*parts_of(name))}.lean" for library in self._project.libraries)
            for path in filter(self._is_repository_file, map(self._get_name, filter(self._project.module_of, files))):
                self.readers.setdefault(path, set())
        self.classify_inputs(self.readers)

    def scan_errors(self, build: Build, graph: ModuleGraph, folder: Path) -> bool:
        """Find the inputs that `build`, which ran in `folder`, could not open. Return whether any is new.

        They are recorded in the cache, because a later command that starts from this build gets no such errors.
        """
        known_count = len(self.readers)
        missing = [os.path.relpath(folder / path, folder) for path in _MISSING_FILE.findall(build.log)]
        for module in (graph[name] for name in build.failures if missing and name in graph):
            self._add_reader(module, missing)
            names = [name for name, readers in self.readers.items() if module.name in readers]
            paths = (os.path.relpath(self._repository.root / name, self._project.folder) for name in names)
            kept.keep(self._cache / digest(module.file), digest((folder / module.file).read_bytes()), "\n".join(paths))
        self.classify_inputs(self.readers)
        return len(self.readers) > known_count

    def discard_stale_oleans(self, graph: ModuleGraph, lake: Lake) -> None:
        """Delete each olean of `lake` that is older than an input of its module, since Lake does not track those."""
        for name, readers in self.readers.items():
            for olean in (lake.olean(graph[reader]) for reader in readers if reader in graph):
                if olean.exists() and olean.stat().st_mtime < (self._repository.root / name).stat().st_mtime:
                    oleans.discard(lake.inside(olean))

    def get_exportable(self) -> dict[str, bytes]:
        """Return the private inputs that a copy of the project gets: the shared ones, and Lake's configuration."""
        return {
            name: content
            for name, content in self.private.items()
            if name in self._shared or Path(name).name in CONFIGURATION
        }

    def require_shared(self, recipient: str, exempt_file_names: Collection[str] = ()) -> None:
        """Raise `AskfirstError` if `recipient` could get a private input that the person has not shared."""
        names = [name for name in self.private if name not in self._shared and Path(name).name not in exempt_file_names]
        if paths := [os.path.relpath(self._repository.root / name, self._project.folder) for name in names]:
            flags = " ".join(f"--share-ignored {path}" for path in paths)
            raise AskfirstError(
                f"The build reads {', '.join(paths)}, which git does not track, so {recipient} could get the content; "
                f"pass `{flags}` to allow that."
            )

    def _add_reader(self, module: Module, paths: Iterable[str]) -> None:
        """Record that `module` reads `paths`, which are relative to the project, and the targets of those symlinks."""
        for path in filter(str.isprintable, paths):
            for name in (self._get_name(path), self._get_name((self._project.folder / path).resolve())):
                if self._is_repository_file(name):
                    self.readers[name].add(module.name)

    def _get_name(self, path: str | Path) -> str:
        return os.path.relpath(self._project.folder / path, self._repository.root)

    def _is_repository_file(self, name: str) -> bool:
        file, parts = self._repository.root / name, Path(name).parts
        is_candidate = name.isprintable() and not {"..", ".lake"}.intersection(parts) and file.is_file()
        return is_candidate and is_inside_repository(self._repository.root, file)


def _find_includes(file: str, source: bytes) -> Iterator[str]:
    """Yield the literal paths that `source`, the content of `file`, passes to `include_str`, relative like `file`."""
    if b"include_str" in source:
        text = source.decode(errors="replace")
        code = blanked(text)
        for match in _INCLUDE.finditer(text):
            path = Path(*match[1].split('"')[1::2])
            if code.startswith("include_str", match.start()) and not path.is_absolute():
                yield str(Path(file).parent / path)
