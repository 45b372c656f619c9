"""The files of a compiled module, each named by the path of its olean."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

_PAGE = 4096


def parts(olean: Path) -> list[Path]:
    return [Path(f"{olean}{suffix}") for suffix in ("", ".server", ".private")]


def discard(olean: Path) -> None:
    """Lake builds the module again, whatever it believed."""
    for file in [*parts(olean), olean.with_suffix(".trace")]:
        file.unlink(missing_ok=True)


@dataclass
class Inspector:
    """Looks for files that are cut short. Lean does not notice a write that finds no room, which ends with a page.

    So does one whole file in 512, and only building it again, with room and to the same size, tells the two apart.
    """

    is_full: Callable[[], bool]
    earlier: dict[Path, list[int]] = field(default_factory=dict)

    def doubts(self, olean: Path) -> bool:
        """Whether a module that has just been built must be built again."""
        files = [file for file in (*parts(olean), olean.with_suffix(".ir")) if file.is_file()]
        if not (sizes := [size for file in files if (size := file.stat().st_size) % _PAGE == 0]):
            return False
        before, self.earlier[olean] = self.earlier.get(olean), sizes
        return sizes != before or 0 in sizes or self.is_full()
