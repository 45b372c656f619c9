"""askfirst's own Lean programs, compiled once per toolchain and cached."""

import asyncio
import contextlib
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from filelock import AsyncFileLock

from askfirst.errors import AskfirstError
from askfirst.lean.compilation import Compiler, DoesNotCompile, SourceModule
from askfirst.lean.toolchain import Say, Toolchain
from askfirst.paths import get_cache_directory
from askfirst.tasks import together

SOURCES = Path(__file__).parent / "src"


def folder() -> Path:
    return get_cache_directory() / "programs"


@dataclass(frozen=True)
class Program:
    main: str
    is_plugin: bool = False
    borrowed: tuple[tuple[str, str], ...] = ()
    """Modules that it imports and that are not ours, each with its source."""
    features: Mapping[str, str] = field(default_factory=dict)
    """The module of each optional feature, by the feature's name. It is linked in if it compiles."""

    def path(self, toolchain: Toolchain) -> Path:
        """Return where the program is cached for `toolchain`. The path changes with any of its sources."""
        main, features = self._load_sources()
        # Lean derives a plugin's entry point from its file name.
        name = self.main.replace(".", "_") + (".so" if self.is_plugin else "")
        return folder() / Compiler(toolchain, folder()).get_cache_key([main, *features.values()]) / name

    async def ensure(self, toolchain: Toolchain, say: Say) -> Path:
        """Return the program's path, and compile it with `toolchain` first if it is not cached."""
        path = self.path(toolchain)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            async with AsyncFileLock(path.with_suffix(".lock")):
                if cause := self.refusal(toolchain):
                    raise DoesNotCompile(cause)
                if not path.exists():
                    say(f"Compiling {self.main} for Lean {toolchain.version}, once.")
                    try:
                        await self._build_program(Compiler(toolchain, folder()), path)
                    except AskfirstError as error:
                        message = f"{self.main} does not compile with Lean {toolchain.version}: {error}"
                        if isinstance(error, DoesNotCompile):
                            path.with_suffix(".refused").write_text(message, encoding="utf-8")
                        raise type(error)(message) from error
        return path

    def refusal(self, toolchain: Toolchain) -> str | None:
        """Why it did not compile when that was tried."""
        file = self.path(toolchain).with_suffix(".refused")
        return file.read_text(encoding="utf-8") if file.exists() else None

    def get_unavailable_features(self, toolchain: Toolchain) -> dict[str, str]:
        """Return the compile error of each feature that `toolchain` rejected, by name. It is empty before `ensure`."""
        path = self.path(toolchain)
        return dict(json.loads(path.with_suffix(".unavailable").read_bytes())) if path.exists() else {}

    def _load_sources(self) -> tuple[SourceModule, dict[str, SourceModule]]:
        """Return the main module, and the module of each feature by the feature's name."""
        borrowed, loaded = dict(self.borrowed), dict[str, SourceModule]()

        def load_module(name: str) -> SourceModule:
            if name not in loaded:
                file = SOURCES.joinpath(*name.split(".")).with_suffix(".lean")
                text = borrowed[name] if name in borrowed else file.read_text(encoding="utf-8")
                imports = re.findall(r"^import (AskFirst\S+)", text, re.MULTILINE)
                loaded[name] = SourceModule(name, text.encode(), tuple(map(load_module, imports)))
            return loaded[name]

        return load_module(self.main), {feature: load_module(name) for feature, name in self.features.items()}

    async def _build_program(self, compiler: Compiler, path: Path) -> None:
        """Write the program to `path`, and the errors of its unavailable features beside it."""
        main, features = self._load_sources()
        errors = dict[str, str]()
        elaborated = defaultdict[str, asyncio.Event](asyncio.Event)

        @contextlib.contextmanager
        def evict_on_failure(module: SourceModule) -> Iterator[None]:
            """A failure that is not an error in a source may come from a corrupt file in the cache."""
            try:
                yield
            except AskfirstError as error:
                if not isinstance(error, DoesNotCompile):
                    compiler.evict_modules(module.closure.values())
                raise

        async def build_module(module: SourceModule) -> None:
            """A module starts as soon as its imports are elaborated, while their C is still being compiled."""
            try:
                for imported in module.imports:
                    await elaborated[imported.name].wait()
                    if imported.name in errors:
                        raise DoesNotCompile(errors[imported.name])
                with evict_on_failure(module):
                    await compiler.elaborate_module(module)
                    elaborated[module.name].set()
                    await compiler.compile_object(module)
            except DoesNotCompile as error:
                errors[module.name] = str(error)
                elaborated[module.name].set()
                if module.name in main.closure:
                    raise

        async def build_entry_point() -> SourceModule:
            """Build `main` with an import of each feature that compiles, so that its initializer runs at startup."""
            for module in features.values():
                await elaborated[module.name].wait()
            available = [module for module in features.values() if module.name not in errors]
            header = "".join(f"import {module.name} " for module in available)  # On line 1, to keep line numbers.
            entry_point = SourceModule(main.name, header.encode() + main.text, (*available, *main.imports))
            await build_module(entry_point)
            return entry_point

        modules = {name: module for root in (main, *features.values()) for name, module in root.closure.items()}
        del modules[main.name]
        entry_task = asyncio.ensure_future(build_entry_point())
        await together([*map(build_module, modules.values()), entry_task])
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch, evict_on_failure(entry_task.result()):
            await compiler.link_program(entry_task.result(), self.is_plugin, linked := Path(scratch) / "linked")
            unavailable = {name: errors[module.name] for name, module in features.items() if module.name in errors}
            path.with_suffix(".unavailable").write_text(json.dumps(unavailable), encoding="utf-8")
            linked.rename(path)


WORKER = Program(
    "AskFirst.Worker",
    features={
        "library search": "AskFirst.Library.Search",
        "premises": "AskFirst.Search.Premises",
        "conjectures": "AskFirst.Search.Conjectures",
        "shapes": "AskFirst.Search.Shapes",
        "questions": "AskFirst.Features.Questions",
        "refutation": "AskFirst.Features.Refutation",
        "usage": "AskFirst.Features.Usage",
        "error details": "AskFirst.Features.ErrorDetails",
    },
)
GATE = Program("AskFirst.Gate")
