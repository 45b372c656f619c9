"""Lake's artifact cache, which askfirst reads for the dependencies and never writes."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from askfirst.lean.lake import Lake
from askfirst.lean.project import LAKEFILES, MANIFEST, Dependency
from askfirst.lean.toolchain import Toolchain

_CACHE_OPTIONS = {
    ".toml": (re.compile(rb"^([ \t]*enableArtifactCache[ \t]*=[ \t]*true)", re.MULTILINE), rb"# \1"),
    ".lean": (re.compile(rb"(enableArtifactCache\??\s*:=\s*)(?:some\s+)?true"), rb"\1none"),
}


def unset_cache_option(package: Path) -> None:
    """Unset `enableArtifactCache` in the lakefile of `package`, which is in a worktree or a mirror.

    With that option Lake changes the permissions of the package's build products, and leaves its oleans in the cache,
    where `LEAN_PATH` does not reach. The lakefile is replaced, because in a mirror it is a symlink to the original.
    """
    for lakefile in (package / name for name in LAKEFILES if (package / name).is_file()):
        pattern, replacement = _CACHE_OPTIONS[lakefile.suffix]
        content, match_count = pattern.subn(replacement, lakefile.read_bytes())
        if match_count:
            lakefile.unlink()
            lakefile.write_bytes(content)


def find_artifact_cache(project: Path, toolchain: Toolchain) -> Path | None:
    """Return the artifact cache that the person's own Lake uses for `project`, or None if it holds nothing."""
    if (configured := os.environ.get("LAKE_CACHE_DIR")) is not None:
        candidates = [project / (configured or ".lake/cache")]
    else:
        user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        candidates = [toolchain.prefix / "lake" / "cache", user_cache / "lake"]  # Under elan Lake uses the first.
    return next((directory.resolve() for directory in candidates if (directory / "artifacts").is_dir()), None)


def format_package_list(locations: Mapping[str, Path], dependencies: Iterable[Dependency]) -> list[dict[str, object]]:
    """Return manifest entries that give `dependencies` by their `locations`. Lake runs no git in such a package."""
    fields = ("name", "scope", "inherited", "configFile", "manifestFile")
    return [
        {key: dependency.entry[key] for key in fields if key in dependency.entry}
        | {"type": "path", "dir": str(locations[dependency.name]), "copy": False}
        for dependency in dependencies
    ]


async def restore_artifacts(
    lake: Lake, cache: Path, locations: Mapping[str, Path], dependencies: Sequence[Dependency], modules: Iterable[str]
) -> None:
    """Have Lake copy what `cache` has of `modules` and their imports into the `locations` of `dependencies`.

    Lake runs in an empty package that requires those. So none of the project's code sees the cache, and none of the
    project's modules is taken from it.
    """
    with tempfile.TemporaryDirectory(prefix="askfirst-restore-") as name:
        package, entries = Path(name).resolve(), format_package_list(locations, dependencies)
        quoted = [[json.dumps(entry[key], ensure_ascii=False) for key in ("name", "dir")] for entry in entries]
        requirements = "".join("[[require]]\nname = {}\npath = {}\n".format(*values) for values in quoted)
        (package / "lakefile.toml").write_text(f'name = "askfirstRestore"\n{requirements}', encoding="utf-8")
        (package / MANIFEST).write_text(json.dumps({"version": "1.1.0", "packages": entries}), encoding="utf-8")
        await lake.create_cache_reader(package, cache).build(modules, "--no-build")
