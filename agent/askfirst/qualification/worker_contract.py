"""What every command relies on the worker to do. Its optional features are not part of this."""

from collections.abc import AsyncIterator
from pathlib import Path

from askfirst.errors import AskfirstError
from askfirst.lean.compilation import DoesNotCompile
from askfirst.lean.faults import Interrupted
from askfirst.lean.host import LocalHost
from askfirst.lean.programs import WORKER
from askfirst.lean.toolchain import Say, Toolchain
from askfirst.lean.worker import Source, Worker
from askfirst.qualification.fixture import LIBRARY, create_project
from askfirst.qualification.outcome import CaseFailure

_SOURCE = """-- Positions count code points: ∀ 𝔽
theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p := sorry
theorem assumed : 1 = 0 := by sorry
def unknown : Nat := sorry"""
_EXPECTED_HOLES = [("swap", 2, 49, True), ("assumed", 3, 30, True), ("unknown", 4, 21, False)]
_TIMEOUT_SECONDS = 30
_MEMORY_LIMIT = 4 * 2**30


async def run_worker_contract(directory: Path, toolchain: Toolchain, say: Say) -> dict[str, CaseFailure | None]:
    """Return the failure, if any, of each clause of the contract, using a project in `directory`."""
    try:
        program = await WORKER.ensure(toolchain, say)
    except DoesNotCompile as error:
        return {"compiles": CaseFailure(name="compiles", kind="worker", detail=str(error))}
    examiner = await create_project(directory, {"Holes": _SOURCE}, toolchain, say)
    lake, module = examiner.lake, examiner.graph[f"{LIBRARY}.Holes"]
    await examiner.rebuild([module], fresh=[])
    worker, results = Worker(LocalHost(program, lake, _MEMORY_LIMIT), [module.name]), dict[str, CaseFailure | None]()
    try:
        async for name, holds, observed in _check_clauses(worker, Source.read(lake, module, True)):
            results[name] = None if holds else CaseFailure(name=name, kind="worker", detail=repr(observed)[:300])
    except (Interrupted, AskfirstError, ValueError, LookupError) as error:
        results["answers"] = CaseFailure(name="answers", kind="worker", detail=repr(error)[:300])
    finally:
        await worker.close()
    return results


async def _check_clauses(worker: Worker, source: Source) -> AsyncIterator[tuple[str, bool, object]]:
    """Yield each clause's name, whether `worker` meets it on `source`, and what it answered."""
    survey = await worker.survey([source.module])
    yield "finds_modules_with_sorries", survey == [True], survey
    holes = [hole for command in (await worker.open(source)).commands for hole in command.holes]
    found = [(hole.decl, *hole.start, hole.is_proof) for hole in holes]
    yield "finds_holes", found == _EXPECTED_HOLES, found
    yield "shows_goals", holes[0].goals[0].endswith("h : p ∧ q\n⊢ q ∧ p"), holes[0].goals

    candidates = {
        "accepts_a_proof": ("⟨h.2, h.1⟩", True),
        "accepts_a_tactic_block": ("by\n  obtain ⟨a, b⟩ := h\n  exact ⟨b, a⟩", True),
        "rejects_a_wrong_proof": ("h", False),
        "rejects_a_sorry": ("by constructor <;> sorry", False),
        "screens_options": ("set_option debug.skipKernelTC true in h.symm", False),
        "screens_native_code": ("(fun (_ : 1 < 2) => h.symm) (by native_decide)", False),
    }
    for name, (proof, is_valid) in candidates.items():
        checked = await worker.check(source, {holes[0]: proof}, _TIMEOUT_SECONDS)
        yield name, checked.ok == is_valid, [str(message) for message in checked.messages]

    checked = await worker.check(source, {holes[2]: "absurd assumed (by decide)"}, _TIMEOUT_SECONDS)
    yield "names_open_dependencies", [support.decl for support in checked.rests_on] == ["assumed"], checked.rests_on
    (goal,) = (await worker.check(source, {holes[0]: "by sorry"}, _TIMEOUT_SECONDS, probe=True)).probed
    stepped = await worker.step(goal, "constructor", _TIMEOUT_SECONDS)
    conclusions = [goal.text.rpartition("⊢ ")[2] for goal in stepped.goals]
    yield "runs_tactics", conclusions == ["q", "p"], stepped.error or conclusions
