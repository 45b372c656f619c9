"""Files that are written whole or not at all, and results that are kept for as long as their stamp fits."""

import contextlib
import shutil
import tempfile
from pathlib import Path


def replace(file: Path, content: bytes) -> None:
    """A kill leaves the old file or the new one. It keeps its permissions."""
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        (draft := Path(scratch, file.name)).write_bytes(content)
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)


def recall(file: Path, stamp: str) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        found, _, text = file.read_text(encoding="utf-8").partition("\n")
        return text if found == stamp else None
    return None


def keep(file: Path, stamp: str, text: str) -> None:
    """What cannot be kept is only worked out again."""
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        replace(file, f"{stamp}\n{text}".encode())
