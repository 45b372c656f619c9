"""Reading the text that people write, from files and pipes, within a size limit."""

import io
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from askfirst.errors import AskfirstError

_MAX_QUOTED_LENGTH = 80


def read_text(file: Path, limit: int = 2**24) -> str:
    """Return the text of `file`, which may be a pipe or a device. Raise if it has more than `limit` bytes."""
    try:
        with file.open("rb") as stream:
            return _read_stream(stream, file.name, limit)
    except OSError as error:
        raise AskfirstError(f"{file}: {error.strerror}.") from None


def read_standard_input(limit: int) -> str:
    """Return the text on standard input. Raise if it has more than `limit` bytes."""
    return _read_stream(sys.stdin.buffer, "Standard input", limit) if sys.stdin else ""


def read_lines(stream: IO[bytes], limit: int) -> Iterator[bytes]:
    """Yield each line of `stream`, cut to `limit + 1` bytes, so that the caller can tell if it was too long."""
    while line := stream.readline(limit + 1):
        yield line
        while len(line) > limit and not line.endswith(b"\n"):
            line = stream.readline(limit + 1)


def _read_stream(stream: IO[bytes], name: str, limit: int) -> str:
    content = stream.read(limit + 1)
    if len(content) > limit:
        raise AskfirstError(f"{name} is larger than the limit of {limit:,} bytes.")
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise AskfirstError(f"{name} is not UTF-8 text; save it as UTF-8.") from None


def parse_toml(text: str, name: str) -> dict[str, Any]:
    """Return the table that `text` holds. `name` names its file in error messages."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = error.doc.split("\n")[error.lineno - 1][:_MAX_QUOTED_LENGTH]
        raise AskfirstError(f"{name} is not valid TOML: {error}, in {line!r}.") from None
    except ValueError as error:
        raise AskfirstError(f"{name} is not valid TOML: {error}.") from None
    except RecursionError:
        raise AskfirstError(f"{name} is not valid TOML: its values are nested too deeply.") from None


def read_toml(file: Path) -> dict[str, Any]:
    return parse_toml(read_text(file), file.name)
