"""SorryDB's list of tasks, and its list of results."""

import json
import posixpath
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, ValidationError

from askfirst import kept
from askfirst.errors import AskfirstError
from askfirst.record import Record
from askfirst.text_files import read_text

MAX_BYTES = 200_000_000


class _Open(Record):
    """Fields that askfirst has no use for go into the results as they came."""

    model_config = ConfigDict(extra="allow")


class Repo(_Open):
    remote: str
    commit: str = Field(pattern=r"^[0-9a-fA-F]{7,64}$")


class Location(_Open):
    path: str
    start_line: int
    start_column: int
    end_line: int | None = Field(default=None, exclude_if=lambda value: value is None)
    end_column: int | None = Field(default=None, exclude_if=lambda value: value is None)

    @property
    def file(self) -> str:
        """The `path` in the spelling that git has."""
        return posixpath.normpath(self.path.replace("\\", "/"))


class Task(_Open):
    repo: Repo
    location: Location


class Result(Record):
    sorry: Task
    proof: str | None = None
    """The text that replaces the span of the task's location."""
    proof_verified: bool = False
    feedback: str | None = None
    strategy_name: str = "askfirst"


class _Tasks(_Open):
    sorries: list[Task]


def read_tasks(file: Path) -> list[Task]:
    try:
        return _Tasks.model_validate_json(read_text(file, MAX_BYTES)).sorries
    except ValidationError as error:
        fault = error.errors()[0]
        place = f"at `{'.'.join(map(str, fault['loc']))}`, " if fault["loc"] else ""
        raise AskfirstError(f"{file.name} is not a SorryDB list of sorries: {place}{fault['msg'].lower()}.") from None


def write_results(file: Path, results: list[Result]) -> None:
    rows: list[dict[str, Any]] = [result.model_dump() for result in results]
    kept.replace(file, json.dumps(rows, indent=2).encode() + b"\n")
