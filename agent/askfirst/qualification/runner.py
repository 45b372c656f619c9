"""Qualifying a toolchain on its first use, and remembering the outcome."""

import platform
import tempfile
from importlib import metadata
from pathlib import Path

from filelock import AsyncFileLock

from askfirst import gate, kept
from askfirst.errors import AskfirstError
from askfirst.gate.inspection import INSPECT
from askfirst.lean import sandbox
from askfirst.lean.programs import GATE, WORKER
from askfirst.lean.toolchain import TESTED_VERSION, Say, Toolchain
from askfirst.paths import get_cache_directory
from askfirst.qualification.gate_cases import run_gate_cases
from askfirst.qualification.outcome import Qualification
from askfirst.qualification.worker_contract import run_worker_contract
from askfirst.record import digest

_PROGRAMS = GATE, INSPECT, WORKER


def needs_qualification(toolchain: Toolchain) -> bool:
    """Return whether `toolchain` is of another version than the one that askfirst's tests run on."""
    return toolchain.version != TESTED_VERSION


async def require_qualified(toolchain: Toolchain, say: Say) -> Qualification | None:
    """Return the outcome for `toolchain`, or None if it needs none. Raises AskfirstError if its gate is unsound."""
    if not needs_qualification(toolchain):
        return None
    outcome = load_qualification(toolchain) or await qualify_toolchain(toolchain, say, force=False)
    advice = "`askfirst doctor` gives the text for a bug report"
    if outcome.list_failed_names("unsound"):
        raise AskfirstError(f"No verdict can be trusted, since {outcome.describe_outcome()}. {advice}.")
    if outcome.failures:
        say(f"{outcome.describe_outcome()}. {advice}.")
    return outcome


def load_qualification(toolchain: Toolchain) -> Qualification | None:
    """Return the stored outcome for `toolchain` and this askfirst, or None."""
    text = kept.recall(_locate_outcome(toolchain), _compute_stamp(toolchain))
    try:
        return Qualification.model_validate_json(text) if text else None
    except ValueError:
        return None


async def qualify_toolchain(toolchain: Toolchain, say: Say, force: bool) -> Qualification:
    """Run the cases on `toolchain`, unless another process has just done so and not `force`, and store the outcome.

    A failure of the machinery raises AskfirstError, and stores nothing.
    """
    (file := _locate_outcome(toolchain)).parent.mkdir(parents=True, exist_ok=True)
    async with AsyncFileLock(f"{file}.lock"):
        if not force and (outcome := load_qualification(toolchain)):
            return outcome
        say(f"Checking the gate and the worker on bogus and honest proofs with Lean {toolchain.version}, once.")
        with tempfile.TemporaryDirectory(dir=file.parent) as name:
            directory = Path(name).resolve()
            try:
                results = await run_gate_cases(directory, toolchain, say)
                results |= await run_worker_contract(directory / "worker", toolchain, say)
            except AskfirstError as error:
                raise AskfirstError(f"Lean {toolchain.version} could not be qualified: {error}") from None
        failures = tuple(filter(None, results.values()))
        outcome = Qualification(lean_version=toolchain.version, case_count=len(results), failures=failures)
        kept.keep(file, _compute_stamp(toolchain), outcome.model_dump_json())
        return outcome


def format_bug_report(toolchain: Toolchain, errors: list[str]) -> str | None:
    """Return text to paste into a bug report, or None if there are no `errors` and nothing failed with `toolchain`."""
    outcome = load_qualification(toolchain)
    problems = [*errors, *filter(None, (program.refusal(toolchain) for program in _PROGRAMS))]
    problems += [f"feature {name}: {error}" for name, error in WORKER.get_unavailable_features(toolchain).items()]
    problems += [f"{one.kind} {one.name}: {one.detail}" for one in (outcome.failures if outcome else ())]
    if not problems:
        return None
    versions = [
        f"askfirst {metadata.version('askfirst')}, Python {platform.python_version()}",
        f"Lean {toolchain.version} ({toolchain.commit or 'no commit'}) from {toolchain.origin}",
        f"{platform.system()} {platform.machine()}, sandbox: {sandbox.get_mechanism() or 'none'}",
    ]
    return "\n".join([*versions, *(f"- {problem}" for problem in problems)]).replace(str(Path.home()), "~")


def _locate_outcome(toolchain: Toolchain) -> Path:
    return get_cache_directory() / "qualifications" / digest(str(toolchain.prefix), toolchain.version, toolchain.commit)


def _compute_stamp(toolchain: Toolchain) -> str:
    """Return a digest that changes with the programs for `toolchain`, the gate's rules and the cases."""
    directories = Path(gate.__file__).parent, Path(__file__).parent
    files = sorted(file for directory in directories for file in directory.iterdir() if file.is_file())
    return digest(*(program.path(toolchain) for program in _PROGRAMS), *map(Path.read_bytes, files))
