"""Lake, run in one of askfirst's worktrees and never in the person's checkout."""

import asyncio
import json
import re
import shutil
import signal
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from askfirst.errors import AskfirstError
from askfirst.lean import oleans, process
from askfirst.lean.modules import Module
from askfirst.lean.names import canonical, parts_of
from askfirst.lean.progress import report_progress
from askfirst.lean.project import MANIFEST, Project
from askfirst.lean.sandbox import Sandbox
from askfirst.lean.symlinks import remove_escaping_symlinks
from askfirst.lean.toolchain import Say, Toolchain

_TOOLCHAIN = ("Init", "Std", "Lean")
_NO_ROOM = re.compile(r"error code: 28\b|no space left on device", re.IGNORECASE)
_BUILDS = 4
"""The most that it may take until all oleans are known to be whole."""
_DISK_FULL = "The disk is full, so Lake cannot build; make room and go on."
_JOB = re.compile(r"^[✖⚠ℹ✔] \[\d+/\d+\](?: \(Optional\))? (\w+) (.*?)(?: \([\d.]+m?s\))?$", re.MULTILINE)
_EXIT_CODE = re.compile(r"^error: (?:Lean|external command .*) exited with code (\d{1,3})$", re.MULTILINE)
_KILLED_CODES = {offset + number for number in (signal.SIGKILL, signal.SIGTERM) for offset in (0, 128)}


@dataclass(frozen=True)
class Build:
    ok: bool
    failures: dict[str, str]
    """The errors of each job that failed, by its module or target."""
    compiled: frozenset[str]
    """The modules and targets for which there was something to do."""
    log: str
    was_killed: bool = False
    """Whether a signal ended Lake or one of its jobs, in which case `failures` says nothing about the sources."""

    @property
    def first_error(self) -> str:
        errors = [*self.failures.values(), *re.findall(r"^error: (.*)", self.log, re.MULTILINE), self.log]
        return errors[0].strip().partition("\n")[0]


class Lake:
    def __init__(self, toolchain: Toolchain, project: Project, folder: Path, sandbox: Sandbox, say: Say) -> None:
        self.toolchain = toolchain
        self.project = project
        self.folder = folder
        self._sandbox = sandbox
        self._say = say
        self._env = toolchain.environment() | {
            process.OWNER: str(folder),
            "LAKE_NO_CACHE": "true",  # never download
            "LAKE_ARTIFACT_CACHE": "false",
            "LAKE_CACHE_DIR": str(folder / ".lake" / "cache"),
            "LAKE_RESTORE_ARTIFACTS": "true",
        }
        self.has_new_products = False
        """Whether a build has compiled a module since this was last reset."""
        self._paths: dict[str, str] = {}
        self._setups: dict[tuple[str, ...], dict[str, Any]] = {}

    async def load(self) -> None:
        """Load the workspace, and learn where its modules are."""
        done = await self._lake("env")
        if done.status != 0:
            raise AskfirstError(f"Lake cannot load the project: {self._parse(done).first_error}")
        variables = dict(line.split("=", 1) for line in done.out.splitlines() if "=" in line)
        self._paths = {name: value for name, value in variables.items() if re.match(r"LEAN_(SRC_)?PATH|(DY)?LD_", name)}

    def load_like(self, other: Lake) -> None:
        """Take another worktree's word for where the modules are, and not that of the lakefile in this one."""
        own = str(other.folder / self.project.build_dir), str(self.folder / self.project.build_dir)
        self._paths = {name: value.replace(*own) for name, value in other._paths.items()}

    def create_cache_reader(self, package: Path, cache: Path) -> Lake:
        """Return a Lake for the directory `package` that may read the artifact cache `cache`, but not write to it."""
        sandbox = Sandbox((*self._sandbox.readable, cache), (package, *self._sandbox.writable))
        reader = Lake(self.toolchain, self.project, package, sandbox, self._say)
        reader._env = self._env | {"LAKE_CACHE_DIR": str(cache)}
        del reader._env["LAKE_ARTIFACT_CACHE"]  # `false` forbids reading too, and `true` allows writing.
        return reader

    def inside(self, path: Path) -> Path:
        """A path that is safe to write or delete: code that ran here cannot have linked it elsewhere."""
        if not any(path.resolve().is_relative_to(folder) for folder in self._sandbox.writable):
            raise AskfirstError(f"{path.name} in askfirst's worktree leads outside it, through a symbolic link.")
        return path

    def is_visible_source(self, file: Path) -> bool:
        """Return whether `file`, with symlinks followed, is a Lean file that the sandbox shows and is not hidden."""
        resolved = file.resolve()
        roots = filter(resolved.is_relative_to, self._sandbox.read_only().readable)
        is_visible = any(not any(part.startswith(".") for part in resolved.relative_to(root).parts) for root in roots)
        return is_visible and resolved.suffix == ".lean" and resolved.is_file()

    def library(self) -> Path:
        return self.inside(self.folder / self.project.lib_dir)

    def sources(self) -> list[Path]:
        return [Path(folder) for folder in self._paths["LEAN_SRC_PATH"].split(":")]

    def olean(self, module: Module) -> Path:
        return self._olean(module.name)

    async def build(self, names: Iterable[str], *flags: str) -> Build:
        """It leaves no olean that a full disk has cut short, since Lake would take that for up to date."""
        if not (modules := list(dict.fromkeys(names))):
            return Build(ok=True, failures={}, compiled=frozenset(), log="")
        command = ["build", "--no-ansi", "--log-level=error", *flags, *(f"+{name}" for name in modules)]
        inspector = oleans.Inspector(self._is_full)
        for _ in range(_BUILDS):
            async with report_progress(self._say) as on_output:
                build = self._parse(await self._lake(*command, on_output=on_output))
            self.has_new_products |= bool(build.compiled) and "--no-build" not in flags
            if not (doubted := list(filter(inspector.doubts, map(self._olean, build.compiled.intersection(modules))))):
                return build
            for olean in doubted:
                oleans.discard(self.inside(olean))
        raise AskfirstError(_DISK_FULL)

    async def run_lean(self, *arguments: str | Path) -> process.Finished:
        """Run `lean` with `arguments` and the project's search paths. Unlike Lake, it builds no imports."""
        return await self._run_writing([self.toolchain.tool("lean"), *arguments], self._paths)

    async def setup(self, module: Module) -> dict[str, Any]:
        """The options and plugins that Lake builds a module with."""
        # Only a package's modules can bring libraries to load.
        key = (module.library.name, *(name for name in module.imports if parts_of(name)[0] not in _TOOLCHAIN))
        if key not in self._setups:
            done = await self._lake("setup-file", module.file, "--quiet")
            if done.status != 0:
                raise AskfirstError(f"Lake cannot set up {module.file}: {self._parse(done).first_error}")
            setup = json.loads(done.out.rstrip().rpartition("\n")[2])  # A lakefile.lean can print before the JSON.
            options = _defined(module.library.lean_arguments) | setup.get("options", {})
            # Several modules share this entry, so Lean takes the imports and the `module` keyword from each header.
            self._setups[key] = setup | {"importArts": {}, "imports": None, "isModule": False, "options": options}
        return self._setups[key] | {"name": module.name}

    async def start(self, program: Path) -> asyncio.subprocess.Process:
        """Start one of askfirst's programs where it can import the project's modules, and write nothing."""
        command = self._sandbox.read_only().wrap([program], self.folder, self._paths)
        return await process.start(command, self.folder, self._env, asyncio.subprocess.DEVNULL)

    def server_command(self, env: Mapping[str, str]) -> list[str]:
        """The language server, confined as a worker is, for a client that would pass its own environment on."""
        serve: list[str | Path] = [self.toolchain.tool("lake"), "serve", "--", "-Dserver.reportDelayMs=0"]
        variables = (f"{name}={value}" for name, value in (self._env | dict(env)).items())
        return ["env", "-i", *variables, *self._sandbox.read_only().wrap(serve, self.folder)]

    async def start_beside(
        self, argv: Sequence[str | Path], readable: Sequence[Path], scratch: Path, env: Mapping[str, str]
    ) -> asyncio.subprocess.Process:
        """Start another tool where it can import the project's modules, and write only to `scratch`."""
        sandbox = Sandbox((*self._sandbox.read_only().readable, *readable), (scratch,))
        command = sandbox.wrap(argv, scratch, {**self._paths, **env, "PATH": f"{scratch}:{self._env['PATH']}"})
        return await process.start(command, scratch, self._env, asyncio.subprocess.DEVNULL)

    async def run(self, program: Path, stdin: str, memory_limit: int | None = None) -> process.Finished:
        """Run `program`, which reads oleans as data, with none of the libraries that the build made.

        It is killed once it holds more than `memory_limit` bytes of private memory.
        """
        command = self._sandbox.read_only().wrap([program], self.folder)
        env = self._env | {"LEAN_PATH": self._paths["LEAN_PATH"]}
        return await process.run(command, self.folder, env, stdin, None, memory_limit)

    async def _lake(self, *arguments: str, on_output: Callable[[str], None] | None = None) -> process.Finished:
        if (manifest := self.folder / MANIFEST).is_file() and not manifest.stat().st_size:
            manifest.unlink()  # Lake writes one where there is none, and does not notice if that finds no room.
        done = await self._run_writing([self.toolchain.tool("lake"), *arguments], {}, on_output)
        if done.status != 0 and (_NO_ROOM.search(done.output) or self._is_full()):
            raise AskfirstError(_DISK_FULL)
        return done

    async def _run_writing(
        self, argv: Sequence[str | Path], variables: Mapping[str, str], on_output: Callable[[str], None] | None = None
    ) -> process.Finished:
        """Run `argv` with write access to the worktree, and then remove the symlinks out of it that it made."""
        command = self._sandbox.wrap(argv, self.folder, variables)
        try:
            return await process.run(command, self.folder, self._env, "", on_output)
        finally:
            remove_escaping_symlinks(self._sandbox.writable[0])

    def _is_full(self) -> bool:
        return shutil.disk_usage(self.folder).free < 2**20

    def _olean(self, module: str) -> Path:
        *folders, name = parts_of(module)
        return self.folder.joinpath(self.project.lib_dir, *folders, f"{name}.olean")

    def _parse(self, done: process.Finished) -> Build:
        log = done.output.replace(f"{self.folder}/", "")
        jobs = list(_JOB.finditer(log))
        ends = [job.start() for job in jobs[1:]] + [len(log)]
        failures, compiled = {}, set()
        for job, end in zip(jobs, ends, strict=False):
            name = canonical(job[2].partition(":")[0])
            if job[1] == "Built":
                compiled.add(name)
            if job[0].startswith("✖"):
                report = log[job.end() : end].partition("\nSome required")[0]
                entries = re.split(r"^(?=(?:error|warning|info|trace)[:(])", report, flags=re.MULTILINE)
                errors = [entry.removeprefix("error: ") for entry in entries if entry.startswith("error")]
                failures[name] = "".join(errors[:3]).strip()
        exit_codes = {int(code) for code in _EXIT_CODE.findall(log)}
        was_killed = not 0 <= done.status <= 128 or (done.status != 0 and not _KILLED_CODES.isdisjoint(exit_codes))
        return Build(done.status == 0, failures, frozenset(compiled), log, was_killed)


def _defined(arguments: Sequence[str]) -> dict[str, str]:
    """The options that `-Dname=value` or `-D name=value` arguments set."""
    joined = "\0".join(arguments).replace("-D\0", "-D").split("\0")
    return dict(word[2:].split("=", 1) for word in joined if word.startswith("-D") and "=" in word)
