"""Compiling a module a second time with the plugin `Inspect`, for what its olean omits or an error withholds."""

import contextlib
import dataclasses
import json
import re
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from askfirst.errors import AskfirstError
from askfirst.gate.errors import CheckerError
from askfirst.gate.summary import FailedLine, SourceFact, Summary
from askfirst.lean.lake import Lake
from askfirst.lean.modules import Module, ModuleGraph
from askfirst.lean.programs import Program
from askfirst.lean.wire import Position

INSPECT = Program("AskFirst.Inspect", is_plugin=True)

_FACT_WORDS = re.compile(
    r"@\[|#guard|#check_failure|assert_not_|attribute|instance|abbrev|class|protected|example"
    r"|notation|infix|prefix|postfix|macro|syntax|elab|binder_predicate"
)


def may_have_facts(text: str) -> bool:
    """Return False only if the source `text` has no word that begins an attribute, a check or notation."""
    return bool(_FACT_WORDS.search(text))


@dataclass(frozen=True)
class Inspection:
    olean: Path | None
    """The module with its examples. None if Lean did not reach the end of the source, as when an import is missing."""
    facts: tuple[SourceFact, ...]
    errors: dict[Position, str]

    def find_failed_lines(self, summary: Summary, source: str) -> tuple[FailedLine, ...]:
        """Return the lines of `source` with an error that is in none of the declarations of `summary`."""
        lines = source.split("\n")
        spans = [entry.lines for entry in summary.entries if entry.lines]
        numbers = {line for line, _ in self.errors if not any(first <= line <= last for first, last in spans)}
        return tuple(FailedLine(number=n, text="".join(lines[n - 1 : n]).strip()) for n in sorted(numbers))


async def inspect_module(
    lake: Lake, plugin: Path, module: Module, setup: dict[str, Any], directory: Path, *options: str
) -> Inspection:
    """Compile `module` with Lake's `setup` and the further Lean `options`, writing only into `directory`."""
    shutil.rmtree(lake.inside(directory), ignore_errors=True)
    directory.mkdir(parents=True)
    output, setup_file = directory / "module", directory / "setup.json"
    setup_file.write_text(json.dumps(setup), encoding="utf-8")
    definitions = [f"-D{option}" for option in (f"askfirst.output={output}", "weak.maxErrors=0", *options)]
    arguments = [*module.library.lean_arguments, *definitions, f"--setup={setup_file}", f"--plugin={plugin}"]
    done = await lake.run_lean(*arguments, "--json", module.file)
    errors = dict(_parse_errors(done.out))
    facts_file = output.with_suffix(".jsonl")
    lines = facts_file.read_text(encoding="utf-8", errors="replace").split("\n") if facts_file.is_file() else []
    is_complete = lines[-2:] == ["end", ""]
    if done.status != int(bool(errors)) or not (is_complete or errors):
        detail = done.err.strip().partition("\n")[0]
        raise CheckerError(f"Lean stopped with status {done.status} while the gate inspected {module.name}. {detail}")
    if not is_complete:
        return Inspection(None, (), errors)
    try:
        return Inspection(output.with_suffix(".olean"), tuple(map(SourceFact.model_validate_json, lines[:-2])), errors)
    except ValidationError:
        raise CheckerError(f"The gate's inspection of {module.name} gave unreadable output.") from None


async def get_setup(lake: Lake, graph: ModuleGraph, module: Module, failed: Collection[str] = ()) -> dict[str, Any]:
    """Return the options and plugins with which Lake builds `module`. The modules in `failed` do not build."""
    try:
        if module.name not in failed:
            return await lake.setup(module)
        # Lake sets up only a file whose imports build, so it is shown one that has just those.
        upstream = graph.upstream([module.name])
        imports = tuple(dict.fromkeys(n for m in upstream for n in m.imports if n not in failed))
        with contextlib.suppress(AskfirstError), _replace_source(lake, module, imports):
            return await lake.setup(dataclasses.replace(module, imports=imports))
        with _replace_source(lake, module, ()):  # An import does not exist.
            return await lake.setup(dataclasses.replace(module, imports=()))
    except (AskfirstError, ValueError) as error:
        raise CheckerError(f"The gate cannot inspect {module.name}: {error}") from None


@contextlib.contextmanager
def _replace_source(lake: Lake, module: Module, imports: Collection[str]) -> Iterator[None]:
    file = lake.inside(lake.folder / module.file)
    source = file.read_bytes()
    file.write_text("".join(f"import {name}\n" for name in imports), encoding="utf-8")
    try:
        yield
    finally:
        lake.inside(file).write_bytes(source)


def _parse_errors(output: str) -> Iterator[tuple[Position, str]]:
    """Yield the position and first line of each error in the `output` of `lean --json`."""
    for line in output.split("\n"):
        with contextlib.suppress(ValueError, KeyError, TypeError):  # The module's own code can print too.
            if (message := json.loads(line))["severity"] == "error":
                yield Position(**message["pos"]), message["data"].partition("\n")[0]
