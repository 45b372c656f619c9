"""The project's modules and the imports between them."""

import graphlib
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from askfirst.errors import AskfirstError
from askfirst.lean import process
from askfirst.lean.names import canonical, parts_of
from askfirst.lean.project import Library, Project
from askfirst.lean.toolchain import Toolchain
from askfirst.record import digest


@dataclass(frozen=True)
class Module:
    name: str
    file: str
    library: Library
    imports: tuple[str, ...]
    header: str
    """Equal for two modules exactly when they import the same things in the same way."""


class ModuleGraph:
    """Iterates in dependency order."""

    def __init__(self, modules: Iterable[Module]) -> None:
        by_name = {module.name: module for module in sorted(modules, key=lambda module: module.file)}
        self._imports = {name: [i for i in module.imports if i in by_name] for name, module in by_name.items()}
        self._importers: dict[str, list[str]] = {name: [] for name in by_name}
        for name, imports in self._imports.items():
            for imported in imports:
                self._importers[imported].append(name)
        try:
            order = list(graphlib.TopologicalSorter(self._imports).static_order())
        except graphlib.CycleError as error:
            raise AskfirstError(f"These modules import each other: {' → '.join(error.args[1])}.") from None
        self._modules = {name: by_name[name] for name in order}
        self.by_file = {module.file: module for module in self}

    @classmethod
    async def read(cls, project: Project, folder: Path, files: Iterable[str], toolchain: Toolchain) -> ModuleGraph:
        """Have Lean parse the headers of those `files` in `folder` that are modules of the project."""
        found = {file: known for file in files if (known := project.module_of(file)) and (folder / file).is_file()}
        command: list[str | Path] = [toolchain.tool("lean"), "--deps-json", "--stdin"]
        done = await process.run(command, folder, toolchain.environment(), "".join(f"{f}\n" for f in found))
        modules = []
        for (file, (name, library)), parsed in zip(found.items(), json.loads(done.out)["imports"], strict=True):
            header = parsed.get("result") or {"imports": []}
            imports = dict.fromkeys(canonical(entry["module"]) for entry in header["imports"])
            modules.append(Module(name, file, library, tuple(imports), json.dumps(header)))
        return cls(modules)

    def __iter__(self) -> Iterator[Module]:
        return iter(self._modules.values())

    def __contains__(self, name: str) -> bool:
        return name in self._modules

    def __getitem__(self, name: str) -> Module:
        return self._modules[name]

    def names(self) -> list[str]:
        return list(self._modules)

    def upstream(self, names: Iterable[str]) -> list[Module]:
        """These modules and all that they import."""
        return self._closure(names, self._imports)

    def nearest(self, name: str, count: int) -> list[Module]:
        """This module and those that it imports, the most direct first."""
        found = [name]
        for importer in found:
            found += [other for other in reversed(self._imports[importer]) if other not in found][: count - len(found)]
        return [self[other] for other in found]

    def downstream(self, names: Iterable[str]) -> list[Module]:
        """These modules and all that import them."""
        return self._closure(names, self._importers)

    def stamps(self, content: Callable[[Module], object]) -> dict[str, str]:
        """For each module: a digest of its content, and of that of all that it imports."""
        stamps: dict[str, str] = {}
        for module in self:
            stamps[module.name] = digest(module.file, content(module), *map(stamps.get, module.imports))
        return stamps

    def built_by_default(self) -> list[Module]:
        """What a plain `lake build` builds."""
        return self.upstream(m.name for m in self if m.library.is_default and m.library.matches(parts_of(m.name)))

    def _closure(self, names: Iterable[str], edges: dict[str, list[str]]) -> list[Module]:
        seen = set(names) & self._modules.keys()
        waiting = list(seen)
        while waiting:
            new = set(edges[waiting.pop()]) - seen
            seen |= new
            waiting += new
        return [module for module in self if module.name in seen]
