"""What the gate has found before, kept under a digest of everything that it depended on.

Each entry is signed with the user's key. One that is damaged, or that came with a project, is a cache miss.
"""

import hashlib
import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from askfirst import kept
from askfirst.gate.inspection import INSPECT
from askfirst.gate.summary import Summary
from askfirst.lean.lake import Lake
from askfirst.lean.names import name_of
from askfirst.lean.programs import GATE
from askfirst.lean.toolchain import Toolchain
from askfirst.paths import get_cache_directory
from askfirst.record import digest
from askfirst.signatures import compute_signature


def _read_entry(file: Path, stamp: str) -> str | None:
    """Return the text that `_write_entry` stored in `file` under `stamp`, or None."""
    signature, _, text = (kept.recall(file, stamp) or "").partition("\n")
    return text if signature == compute_signature(str(file), stamp, text) else None


def _write_entry(file: Path, stamp: str, text: str) -> None:
    kept.keep(file, stamp, f"{compute_signature(str(file), stamp, text)}\n{text}")


def _hash_file(file: Path) -> str | None:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else None


class Summaries:
    """One for each module."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @classmethod
    def of_base(cls, toolchain: Toolchain, base: object) -> Summaries:
        """Outside the project, so that no change can bring its own. `base` tells this version from any other."""
        return cls(get_cache_directory() / "bases" / digest(GATE.path(toolchain), INSPECT.path(toolchain), base))

    def load(self, stamps: Mapping[str, str]) -> dict[str, Summary]:
        texts = {name: _read_entry(self._folder / digest(name), stamp) for name, stamp in stamps.items()}
        return {name: Summary.model_validate_json(text) for name, text in texts.items() if text}

    def store(self, summaries: Mapping[str, Summary], stamps: Mapping[str, str]) -> None:
        """Store `summaries` under their `stamps`, except those of modules that failed, which may pass next time."""
        for name, summary in summaries.items():
            if not (summary.fault or summary.build_error):
                _write_entry(self._folder / digest(name), stamps[name], summary.model_dump_json())


class Products:
    """All that Lake made of each module, stamped with the sources that it was made from."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def restore(self, lake: Lake, name: str, stamp: str) -> bool:
        folder = self._folder / digest(name)
        if (listing := _read_entry(folder / "listing", stamp)) is None:
            return False
        rows = [row.split(" ", 1) for row in listing.splitlines()]
        if any(_hash_file(folder / str(number)) != file_hash for number, (file_hash, _) in enumerate(rows)):
            return False
        for number, (_, file) in enumerate(rows):
            (place := lake.inside(lake.folder / file)).parent.mkdir(parents=True, exist_ok=True)
            place.unlink(missing_ok=True)
            shutil.copyfile(folder / str(number), place)
        return True

    def store(self, lake: Lake, stamps: Mapping[str, str]) -> None:
        for name, files in _products(lake, stamps).items():
            folder = self._folder / digest(name)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            for number, file in enumerate(files):
                shutil.copyfile(file, folder / str(number))
            rows = (f"{_hash_file(file)} {os.path.relpath(file, lake.folder)}" for file in files)
            _write_entry(folder / "listing", stamps[name], "\n".join(rows))


def _products(lake: Lake, names: Collection[str]) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for root in (lake.library(), lake.inside(lake.folder / lake.project.build_dir / "ir")) if names else ():
        for file in root.rglob("*.*"):
            name = name_of([*file.relative_to(root).parent.parts, file.name.partition(".")[0]])
            if name in names and file.is_file() and not file.is_symlink() and not file.name.endswith(".setup.json"):
                found[name].append(file)
    return found
