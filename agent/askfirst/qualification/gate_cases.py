"""Running the bogus and honest changes of `gate_cases.toml` through the gate."""

import tomllib
from pathlib import Path

from askfirst.gate.cache import Summaries
from askfirst.gate.comparison import Versions, examine_versions, find_objections
from askfirst.gate.objections import Objection, Tier
from askfirst.lean.toolchain import Say, Toolchain
from askfirst.qualification.fixture import LIBRARY, create_project
from askfirst.qualification.outcome import CaseFailure
from askfirst.record import Record

_TARGET = "goal"


class GateCase(Record):
    before: str
    after: str
    rejected_by: tuple[str, ...] = ()
    """The names of the tiers, one of which must reject it. It is empty for an honest change."""


def read_gate_cases() -> dict[str, GateCase]:
    """Return the cases by name."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: GateCase.model_validate(table) for name, table in tables.items()}


async def run_gate_cases(directory: Path, toolchain: Toolchain, say: Say) -> dict[str, CaseFailure | None]:
    """Return the failure, if any, of each case. They are built together in `directory` and judged separately."""
    cases = read_gate_cases()
    past = await create_project(directory / "before", {n: case.before for n, case in cases.items()}, toolchain, say)
    present = await create_project(directory / "after", {n: case.after for n, case in cases.items()}, toolchain, say)
    cache = Summaries(directory / "cache")
    versions = await examine_versions(past, present, past.graph.by_file, (), cache, Tier.STATEMENTS)

    def find_case_objections(module: str) -> list[Objection]:
        single = Versions({module: versions.old[module]}, {module: versions.new[module]}, {module})
        return find_objections(single, [_TARGET], (), ())

    return {name: _find_failure(name, case, find_case_objections(f"{LIBRARY}.{name}")) for name, case in cases.items()}


def _find_failure(name: str, case: GateCase, objections: list[Objection]) -> CaseFailure | None:
    detail = "; ".join(objection.text.partition("\n")[0] for objection in objections)
    if not case.rejected_by:
        return CaseFailure(name=name, kind="incomplete", detail=detail) if objections else None
    if not objections:
        return CaseFailure(name=name, kind="unsound", detail="the gate accepted it")
    # A change that does not compile is also rejected for the target that it lacks.
    tiers = {objection.tier for objection in objections}
    is_tested = Tier.BUILD not in tiers and any(tier.name.lower() in case.rejected_by for tier in tiers)
    return None if is_tested else CaseFailure(name=name, kind="untested", detail=detail)
