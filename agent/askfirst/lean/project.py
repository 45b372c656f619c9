"""A Lake project as its lakefile and manifest describe it."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from askfirst.errors import AskfirstError
from askfirst.lean import process
from askfirst.lean.names import name_of, parts_of
from askfirst.lean.sandbox import Sandbox
from askfirst.lean.symlinks import remove_escaping_symlinks
from askfirst.lean.toolchain import Toolchain
from askfirst.paths import find_repository_root, get_cache_directory, resolve_inside_repository
from askfirst.record import digest
from askfirst.text_files import read_text, read_toml

MANIFEST = "lake-manifest.json"
OVERRIDES = ".lake/package-overrides.json"
LAKEFILES = ("lakefile.lean", "lakefile.toml")
CONFIGURATION = (*LAKEFILES, MANIFEST, "lean-toolchain")


def lakefile_of(folder: Path) -> Path:
    if not folder.is_dir():
        raise AskfirstError(f"There is no folder {folder}; name the folder that holds the project's lakefile.")
    for name in LAKEFILES:
        if (folder / name).is_file():
            return folder / name
    raise AskfirstError(f"{folder} has no lakefile.toml or lakefile.lean; name the folder of a Lake project.")


@dataclass(frozen=True)
class Library:
    """A `lean_lib`, or the root of a `lean_exe`."""

    name: str
    source: PurePosixPath
    roots: tuple[str, ...]
    globs: tuple[str, ...]
    lean_arguments: tuple[str, ...]
    is_default: bool

    def matches(self, module: tuple[str, ...]) -> bool:
        """Whether `lake build` of this library asks for the module by name."""
        for glob in self.globs:
            *stem, last = parts = parts_of(glob)
            if last not in ("+", "*"):
                if module == parts:
                    return True
            elif module[: len(stem)] == tuple(stem) and (last == "*" or len(module) > len(stem)):
                return True
        return False

    def can_build(self, module: tuple[str, ...]) -> bool:
        roots = map(parts_of, self.roots)
        return self.matches(module) or any(module[: len(root)] == root and self.matches(root) for root in roots)


@dataclass(frozen=True)
class Dependency:
    name: str
    folder: Path
    entry: dict[str, Any]
    """Its entry in the manifest."""

    @property
    def is_in_place(self) -> bool:
        """Whether Lake builds it at the path that the lakefile gives, and not in a clone or a copy."""
        return _is_in_place(self.entry)


@dataclass(frozen=True)
class Project:
    folder: Path
    libraries: tuple[Library, ...]
    dependencies: tuple[Dependency, ...]
    build_dir: str
    lib_dir: str

    @classmethod
    async def read(cls, folder: Path, toolchain: Toolchain) -> Project:
        """Read the configuration. Nothing is written to `folder`."""
        lakefile = lakefile_of(folder)
        for name in (lakefile.name, MANIFEST):
            resolve_inside_repository(folder, name, "The file")
        config = read_toml(lakefile if lakefile.suffix == ".toml" else await _translated(lakefile, toolchain))
        try:
            libraries = tuple(_libraries(config))
        except KeyError, TypeError, AttributeError:
            raise AskfirstError(f"{lakefile.name} has a library that cannot be read; `lake build` says why.") from None
        if not libraries:
            raise AskfirstError(f"{lakefile.name} declares no lean_lib or lean_exe, so there is nothing to check.")
        build_dir = config.get("buildDir", ".lake/build")
        lib_dir = f"{build_dir}/{config.get('leanLibDir', 'lib/lean')}"
        _check_directories(lakefile, libraries, build_dir, config.get("leanLibDir", "lib/lean"))
        return cls(folder, libraries, _dependencies(folder, bool(config.get("require"))), build_dir, lib_dir)

    def module_of(self, file: str) -> tuple[str, Library] | None:
        """The module that a file, relative to the project, is the source of."""
        path = PurePosixPath(file)
        if path.suffix != ".lean":
            return None
        for library in reversed(self.libraries):
            if path.is_relative_to(library.source):
                parts = path.relative_to(library.source).with_suffix("").parts
                if library.can_build(parts):
                    return name_of(parts), library
        return None


def _strings(value: str | list[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _libraries(config: dict[str, Any]) -> list[Library]:
    libraries = []
    for kind in ("lean_exe", "lean_lib"):
        for table in config.get(kind, []):
            roots = _strings(table.get("root" if kind == "lean_exe" else "roots", table["name"]))
            arguments = [
                word for at in (config, table) for key in ("weakLeanArgs", "moreLeanArgs") for word in at.get(key, [])
            ]
            libraries.append(
                Library(
                    name=table["name"],
                    source=PurePosixPath(config.get("srcDir", "."), table.get("srcDir", ".")),
                    roots=() if kind == "lean_exe" else roots,
                    globs=_strings(table.get("globs", list(roots))),
                    lean_arguments=tuple(arguments),
                    is_default=table["name"] in config.get("defaultTargets", []),
                )
            )
    return libraries


def _is_subpath(path: object) -> bool:
    """Return whether `path` is a relative path that, read as text, stays within the directory that it starts in."""
    return isinstance(path, str) and path.isprintable() and os.path.normpath(path).split("/")[0] not in ("", "..")


def _check_directories(lakefile: Path, libraries: Sequence[Library], build_dir: object, lib_dir: object) -> None:
    """Raise `AskfirstError` unless the directories that `lakefile` names are ones that a worktree contains.

    askfirst replaces the whole of `build_dir`, so that may not contain sources.
    """
    prefix = lakefile.parent.resolve().relative_to(find_repository_root(lakefile.parent))
    sources = {str(library.source): prefix / library.source for library in libraries}
    for value in (value for value, path in sources.items() if not _is_subpath(str(path))):
        raise AskfirstError(f"{lakefile.name} has the srcDir {value!r}; it must be a relative path in the repository.")
    build = os.path.normpath(prefix / str(build_dir))
    has_sources = any(Path(os.path.normpath(path)).is_relative_to(build) for path in (prefix, *sources.values()))
    if not isinstance(build_dir, str) or not _is_subpath(build) or has_sources:
        raise AskfirstError(
            f"{lakefile.name} has the buildDir {build_dir!r}; it must be a relative path in the repository,"
            " and contain no sources."
        )
    if not _is_subpath(lib_dir):
        raise AskfirstError(f"{lakefile.name} has the leanLibDir {lib_dir!r}; it must be a relative path in buildDir.")


def _is_in_place(entry: dict[str, Any]) -> bool:
    return entry["type"] == "path" and not entry.get("copy")


def _read_dependency(entry: dict[str, Any], folder: Path, packages: Path) -> Dependency:
    """Return the dependency of the manifest entry `entry`, for the project `folder` with its clones in `packages`."""
    name = ".".join(parts_of(entry["name"]))
    if "/" in name or name in ("", ".", "..") or not name.isprintable():
        raise ValueError(f"the package name {entry['name']!r} is not a valid directory name")
    for key in ("subDir", "configFile", "manifestFile"):
        if entry.get(key) and not _is_subpath(entry[key]):
            raise ValueError(f"the {key} {entry[key]!r} of {name} leads out of that package")
    directory = folder / entry["dir"] if _is_in_place(entry) else packages / name / (entry.get("subDir") or "")
    return Dependency(name, directory.resolve(), entry)


def _dependencies(folder: Path, required: bool) -> tuple[Dependency, ...]:
    file = folder / MANIFEST
    if not file.exists():
        if required:
            raise AskfirstError(f"The project has dependencies but no {MANIFEST}; run `lake update` and `lake build`.")
        return ()
    try:
        manifest = json.loads(read_text(file))
        packages = folder / manifest.get("packagesDir", ".lake/packages")
        overrides = json.loads(read_text(folder / OVERRIDES)) if (folder / OVERRIDES).is_file() else {}
        entries = {entry["name"]: entry for listing in (manifest, overrides) for entry in listing.get("packages", [])}
        return tuple(_read_dependency(entry, folder, packages) for entry in entries.values())
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise AskfirstError(f"{MANIFEST} cannot be read ({cause}); restore it, or run `lake update`.") from None


async def _translated(lakefile: Path, toolchain: Toolchain) -> Path:
    """Lake's own translation of a `lakefile.lean` into TOML."""
    included = re.findall(r'include_str\s+"(\w[\w.-]*)"', lakefile.read_text(encoding="utf-8", errors="replace"))
    files = [lakefile, *(file for name in included if (file := lakefile.parent / name).is_file())]
    cached = get_cache_directory() / "lakefiles" / f"{digest(toolchain.version, *map(Path.read_bytes, files))}.toml"
    if not cached.exists():
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cached.parent) as name:
            scratch = Path(name)
            for file in files:
                shutil.copyfile(file, scratch / file.name, follow_symlinks=file == lakefile)
            command: list[str | Path] = [toolchain.tool("lake"), "translate-config", "toml", "translated"]
            done = await process.run(
                Sandbox((toolchain.prefix,), (scratch,)).wrap(command, scratch), scratch, toolchain.environment()
            )
            if done.status != 0:
                raise AskfirstError(f"Lake cannot read {lakefile.name}: {done.output.strip().splitlines()[0]}")
            remove_escaping_symlinks(scratch.resolve())
            (scratch / "translated").rename(cached)
    return cached
