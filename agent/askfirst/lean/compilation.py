"""Compiling and linking Lean modules, with each module's output cached by content."""

import contextlib
import functools
import hashlib
import re
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from filelock import AsyncFileLock

from askfirst.errors import AskfirstError
from askfirst.lean import process
from askfirst.lean.toolchain import Toolchain

# A truncated or deleted olean is reported at a source position too, but says nothing about the source.
_SOURCE_ERROR = re.compile(r"\w+\.lean:\d+:\d+: error(?!: (?:failed to read file|object file)).*")

_HOT_MODULES = (
    "AskFirst.Axioms",
    "AskFirst.Gate.Meaning",
    "AskFirst.Library.Index",
    "AskFirst.Library.Search",
    "AskFirst.Search.Premises",
)
"""Modules that loop over whole libraries. The others mostly call into Lean, and GCC's `-Og` compiles twice as fast."""


class DoesNotCompile(AskfirstError):
    """This version of Lean reports an error in one of askfirst's sources."""


@dataclass(frozen=True, eq=False)
class SourceModule:
    """A Lean module, with those of its direct imports that are not part of the toolchain."""

    name: str
    text: bytes
    imports: tuple[SourceModule, ...]

    @functools.cached_property
    def digest(self) -> str:
        """A hash of the name and text of this module and of all its transitive imports."""
        header = " ".join([self.name, *(imported.digest for imported in self.imports)])
        return hashlib.sha256(f"{header}\n".encode() + self.text).hexdigest()

    @functools.cached_property
    def closure(self) -> Mapping[str, SourceModule]:
        """The transitive imports and then this module, by name. Each comes after its own imports."""
        transitive = {name: module for imported in self.imports for name, module in imported.closure.items()}
        return transitive | {self.name: self}


@dataclass(frozen=True)
class Compiler:
    """Runs the tools of `toolchain`, and keeps their output under `cache_directory` for all programs and processes."""

    toolchain: Toolchain
    cache_directory: Path

    def get_cache_key(self, modules: Iterable[SourceModule]) -> str:
        """Return a directory name that changes with the toolchain and with the content of `modules`."""
        toolchain = self.toolchain
        parts = [str(toolchain.prefix), toolchain.version, toolchain.commit, *(module.digest for module in modules)]
        return f"{toolchain.version}-{hashlib.sha256(' '.join(parts).encode()).hexdigest()[:16]}"

    async def elaborate_module(self, module: SourceModule) -> None:
        """Produce the olean and the C file of `module`, whose imports must have been elaborated.

        Raises `DoesNotCompile` with the first error in its source. That outcome is cached too.
        """
        olean, c_file, error_file = (self._get_artifact(module, suffix) for suffix in ("olean", "c", "error"))
        async with self._lock_artifact(olean) as scratch:
            if error_file.exists():
                raise DoesNotCompile(error_file.read_text(encoding="utf-8"))
            if olean.exists() and c_file.exists():
                return
            for dependency in module.closure.values():
                stem = scratch.joinpath(*dependency.name.split("."))
                stem.parent.mkdir(parents=True, exist_ok=True)
                if dependency is not module:
                    stem.with_suffix(".olean").symlink_to(self._get_artifact(dependency, "olean"))
            source = scratch.joinpath(*module.name.split(".")).with_suffix(".lean")
            source.write_bytes(module.text)
            try:
                await self._run_tool(scratch, "lean", f"--root={scratch}", source, "-o", olean.name, "-c", c_file.name)
            except DoesNotCompile as error:
                (scratch / error_file.name).write_text(str(error), encoding="utf-8")
                (scratch / error_file.name).rename(error_file)
                raise
            for artifact in (c_file, olean):
                (scratch / artifact.name).rename(artifact)

    async def compile_object(self, module: SourceModule) -> None:
        """Produce the object file of `module`, which must have been elaborated."""
        c_file, object_file = self._get_artifact(module, "c"), self._get_artifact(module, "o")
        async with self._lock_artifact(object_file) as scratch:
            if not object_file.exists():
                flags = "-c", "-O1" if module.name in _HOT_MODULES else "-Og", "-DNDEBUG", "-DLEAN_EXPORTING"
                await self._run_tool(scratch, "leanc", *flags, c_file, "-o", object_file.name)
                (scratch / object_file.name).rename(object_file)

    async def link_program(self, main: SourceModule, is_plugin: bool, output: Path) -> None:
        """Link `main` and its imports into the executable or plugin `output`."""
        object_files = [self._get_artifact(module, "o") for module in main.closure.values()]
        kind = "-shared" if is_plugin else "-rdynamic"
        runtime = "-lleanshared", f"-Wl,-rpath,{self.toolchain.prefix / 'lib' / 'lean'}"
        await self._run_tool(output.parent, "leanc", kind, *object_files, "-o", output, *runtime)

    def evict_modules(self, modules: Iterable[SourceModule]) -> None:
        """Delete the cached output of `modules`, which may be corrupt."""
        for module in modules:
            for suffix in ("olean", "c", "o"):
                self._get_artifact(module, suffix).unlink(missing_ok=True)

    def _get_artifact(self, module: SourceModule, suffix: str) -> Path:
        return self.cache_directory / "modules" / self.get_cache_key([module]) / f"{module.name}.{suffix}"

    @contextlib.asynccontextmanager
    async def _lock_artifact(self, artifact: Path) -> AsyncIterator[Path]:
        """Hold the lock of `artifact`, and yield a temporary directory on the same file system."""
        artifact.parent.mkdir(parents=True, exist_ok=True)
        async with AsyncFileLock(f"{artifact}.lock"):
            with tempfile.TemporaryDirectory(dir=artifact.parent) as scratch:
                yield Path(scratch)

    async def _run_tool(self, directory: Path, tool: str, *arguments: str | Path) -> None:
        env = self.toolchain.environment() | {"LEAN_PATH": str(directory)}
        finished = await process.run([self.toolchain.tool(tool), *arguments], directory, env)
        if finished.status != 0:
            if error := _SOURCE_ERROR.search(finished.output):
                raise DoesNotCompile(error[0])
            # Any other failure, such as a full disk, may be transient.
            lines = (line for line in finished.output.splitlines() if line.strip() and "warning:" not in line)
            raise AskfirstError(next(lines, f"{tool} exited with status {finished.status}"))
