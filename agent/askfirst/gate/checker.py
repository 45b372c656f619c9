"""Running the checker, the Lean program that reads oleans as data, and accepting only its complete output."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from askfirst.gate.errors import CheckerError
from askfirst.gate.summary import FROM_LEAN, Summary
from askfirst.lean.lake import Lake

MEMORY_LIMIT = 12 * 2**30
"""Overflowing a reference count in Lean's runtime, which can corrupt the kernel, takes more than 16 GB."""

_REQUIRED_FIELDS = {"imports", "entries", "sorries", "hazards"}


async def run_checker(
    lake: Lake, program: Path, subjects: Sequence[tuple[str, Path]], own_modules: Sequence[str], replay: bool
) -> list[Summary]:
    """Return a summary for each module and olean in `subjects`, in order. Raises CheckerError for anything less."""
    names = [name for name, _ in subjects]
    request = {
        "subjects": [{"module": name, "olean": str(olean)} for name, olean in subjects],
        "own": own_modules,
        "replay": replay,
    }

    def create_error(cause: str) -> CheckerError:
        return CheckerError(f"The gate's checker {cause} on {names[0]}, so there is no verdict.")

    try:
        done = await lake.run(program, json.dumps(request), MEMORY_LIMIT)
    except OSError as error:
        raise create_error(f"could not start ({error.strerror})") from None
    # After a panic, Lean code goes on with a default value.
    if done.status != 0 or "PANIC" in done.err:
        detail = done.err.strip().partition("\n")[0]
        raise create_error(f"stopped with status {done.status}" + f" ({detail})" * bool(detail))
    try:
        summaries = [Summary.model_validate_json(line, context=FROM_LEAN) for line in done.out.split("\n") if line]
    except ValidationError:
        raise create_error("gave unreadable output") from None
    if [summary.module for summary in summaries if summary.model_fields_set >= _REQUIRED_FIELDS] != names:
        raise create_error("gave incomplete output")
    return summaries


def require_readable(summaries: Mapping[str, Summary], version_name: str) -> None:
    """Raise CheckerError unless all `summaries` of the version to compare with, called `version_name`, were read."""
    for name, summary in summaries.items():
        if summary.fault:
            raise CheckerError(f"The gate cannot read {name} in the {version_name}: {summary.fault}")
