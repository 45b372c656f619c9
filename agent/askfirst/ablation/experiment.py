"""Starting, resuming and summing up an experiment."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from askfirst import kept
from askfirst.ablation.arms import BUILT_IN, Arm
from askfirst.ablation.design import Design
from askfirst.ablation.findings import ArmResult, Findings
from askfirst.ablation.resuming import load_newest_design, sign_design
from askfirst.ablation.runner import Runner, Watch
from askfirst.ablation.statistics import compare
from askfirst.agents.prompts import Prompts
from askfirst.audit.checks import THOROUGH, Auditor
from askfirst.errors import AskfirstError
from askfirst.lean import sandbox
from askfirst.lean.faults import persistently
from askfirst.lean.holes import Sheet
from askfirst.lean.toolchain import Say
from askfirst.method_book import read_book
from askfirst.orchestrator.session import Session
from askfirst.protocol.purse import MIN_SHARE_DOLLARS
from askfirst.protocol.targets import chosen
from askfirst.settings import Settings, merge_settings
from askfirst.state import StateFolder, new_name
from askfirst.tasks import together
from askfirst.trace import memory
from askfirst.trace.memory import Memory
from askfirst.trace.store import Trace
from askfirst.workspace.workspace import Workspace


@dataclass(frozen=True)
class Request:
    folder: Path
    flags: dict[str, Any]
    arms: Sequence[str]
    only: Sequence[str]
    say: Say
    repeats: int | None = None
    trial_budget: float | None = None
    seed: int = 0
    resume: bool = False
    dry_run: bool = False
    watch: Watch = lambda *_: None


async def run_experiment(request: Request) -> Findings:
    folder, say = request.folder, request.say
    home = StateFolder.of(folder, Settings.load(folder, **request.flags))
    earlier = load_newest_design(home, request.flags, say) if request.resume else None
    flags = _flags(request, earlier)
    settings = Settings.load(folder, **flags)
    arms = _arms(request, settings, earlier)
    settings.require_approval_for_run(folder, unused=("mission", "time_limit", "target_budget"), arms=arms)
    id = earlier.id if earlier else new_name()
    prompts = Prompts(folder / settings.prompts) if any(arm.agents_work for arm in arms.values()) else None
    async with contextlib.AsyncExitStack() as stack:
        client = None
        if prompts and not request.dry_run:
            from askfirst.agents.client import Client

            client = await stack.enter_async_context(Client.open(settings))
            for arm in (arm for arm in arms.values() if arm.agents_work):  # An arm can have its own models.
                await client.under(Settings.model_validate(arm.apply_to(settings))).check_models()
        workspace = await stack.enter_async_context(Workspace.open(folder, settings, id, say))
        if (reason := sandbox.why_unconfined()) and any(arm.edits != "target" for arm in arms.values()):
            say(f"Lean is not sandboxed, since {reason}. So free edits may hold no metaprogram.")
        snapshot, only = (earlier.snapshot, earlier.only) if earlier else (None, request.only)
        session = await stack.enter_async_context(Session.open(workspace, settings, snapshot, only))
        await _scan_with_imports(session, only)
        design = earlier or await _design(request, session, home, id, arms)
        design = design.model_copy(
            update={"arms": arms, "flags": flags, "repeats": max(design.repeats, request.repeats or 1)}
        )
        most = min(settings.budget, sum(design.ceiling(job) for block in design.blocks() for job in block))
        size = f"Arms: {', '.join(arms)}. Targets: {len(design.targets)}. Repeats: {design.repeats}."
        each = f" A model has ${design.trial_budget:.2f} for a trial." if most else ""
        say(f"{size}{each} The most that it can cost is ${most:.2f}.")
        place = home.experiments / id
        if not request.dry_run:
            place.mkdir(parents=True, exist_ok=True)
            sign_design(home, design)
            kept.replace(place / "design.json", design.model_dump_json().encode())
        trace = stack.enter_context(Trace.open(place / "trace.sqlite" if place.is_dir() else ":memory:", "."))
        runner = Runner(design, session, trace, client, prompts, request.watch, read_book(request.folder))
        if not request.dry_run:
            await runner.run()
    return _findings(runner, most, None if request.dry_run else place)


async def _scan_with_imports(session: Session, only: Sequence[str]) -> None:
    """Find the holes of the targets in `only`, and of their imports, where a false statement would void a proof."""
    modules = session.baseline.graph.upstream(module.name for module in session.modules_for(only))
    names = {module.name for module in modules}
    await session.scan(lambda module: module.name in names)
    if not all(chosen(session.targets, [name]) for name in only):  # An instance's name is not in its source.
        await session.scan(lambda module: module.name not in names)


def _flags(request: Request, earlier: Design | None) -> dict[str, Any]:
    for option, number in {"--repeats": request.repeats, "--trial-budget": request.trial_budget}.items():
        if number is not None and not 0 < number < math.inf:
            raise AskfirstError(f"{option} should be greater than 0 and finite, but it is {number:g}.")
    if not earlier:
        return request.flags
    asked = request.flags | {"only": tuple(request.only) or None, "trial_budget": request.trial_budget}
    fixed = {
        "only": earlier.only,
        "trial_budget": earlier.trial_budget,
        "search_seconds": earlier.flags.get("search_seconds"),
    }
    fixed |= {"model": earlier.flags["model"]} if "model" in earlier.flags else {}
    for name, value in fixed.items():
        if asked.get(name) not in (None, value):
            raise AskfirstError(
                f"A resumed experiment keeps its --{name.replace('_', '-')}, or its trials would differ."
            )
    return merge_settings(earlier.flags, request.flags)


def _arms(request: Request, settings: Settings, earlier: Design | None) -> dict[str, Arm]:
    old = earlier.arms if earlier else {}
    names = [name.lower().replace(" ", "") for name in request.arms] or list(
        old or (BUILT_IN if settings.model else ["search"])
    )
    arms = old | {name: Arm.named(name, settings, request.folder) for name in names if name not in old}
    if not settings.model and (name := next((name for name, arm in arms.items() if arm.agents_work), None)):
        settings.require_approval(request.folder, "model")
        raise AskfirstError(f"The arm `{name}` needs a model; name one with --model.")
    return arms


async def _design(request: Request, session: Session, home: StateFolder, id: str, arms: dict[str, Arm]) -> Design:
    """False statements are no targets, and a proof that rests on one is no proof."""

    @persistently
    async def false_in(sheet: Sheet) -> list[str | None]:
        async with session.pool.lease(sheet.source) as worker:
            auditor, decls = (
                Auditor(worker, sheet.source, session.library.own, request.say),
                {t.decl for t in sheet.targets},
            )
            statements = [s for s in (await worker.open(sheet.source)).statements if s.decl and s.decl in decls]
            findings = [finding for s in statements for finding in await auditor.check(s, THOROUGH, thorough=False)]
        return [finding.decl for finding in findings if finding.verdict == "refuted"]

    if request.only:
        session.require_known([name for name in request.only if not chosen(session.targets, [name])])
    refuted = [decl for decls in await together(map(false_in, session.sheets.values())) for decl in decls if decl]
    usable = [
        t for t in chosen(session.targets, request.only) if t.attempted == t.holes and t.file not in session.broken
    ]
    if not (targets := [target for target in usable if target.decl not in refuted]):
        raise AskfirstError("There is no sorry to run trials on; `askfirst knockout` makes some.")
    if refuted:
        request.say(f"Left out, since they are false: {', '.join(refuted)}.")
    with home.trace() as trace:
        remembered = Memory(trace.of_kinds(memory.KINDS))
    paying, budget = max(1, sum(arm.agents_work for arm in arms.values())), session.settings.budget
    share = max(budget / (paying * len(targets) * (request.repeats or 1)), min(MIN_SHARE_DOLLARS, budget / paying))
    return Design(
        id=id,
        snapshot=session.baseline.snapshot,
        only=tuple(request.only),
        flags={},
        seed=request.seed,
        arms=arms,
        repeats=1,
        targets=tuple(target.id for target in targets),
        sorries=sum(len(target.holes) for target in targets),
        refuted=tuple(refuted),
        trial_budget=share if request.trial_budget is None else request.trial_budget,
        answers={target.id: advice for target in targets if (advice := remembered.advice_for(target.id))},
    )


def _findings(runner: Runner, most: float, place: Path | None) -> Findings:
    """Only whole blocks count, so that every arm is judged on the same trials."""
    design, results = runner.design, runner.results
    whole = [block for block in design.blocks() if all(job in results for job in block)]
    trials = [trial for block in whole for job in block for trial in results[job]]
    short = "The budget has no room for another whole set of trials; --resume with a larger --budget goes on."
    findings = Findings(
        experiment=design.id,
        state="planned"
        if not place
        else "paused"
        if runner.pause
        else "out-of-money"
        if runner.is_out_of_money
        else "finished",
        note=runner.pause or (short if runner.is_out_of_money else None),
        model=runner.session.settings.model,
        targets=len(design.targets),
        repeats=design.repeats,
        trial_budget=design.trial_budget,
        most_usd=most,
        cost_usd=sum(cost for cost, _ in runner.spent.values()),
        arms={name: ArmResult.of([t for t in trials if t.arm == name], design.sorries) for name in design.arms},
        comparisons=tuple(compare(trials, list(design.arms))),
        trials=tuple(trials),
        report=str(place / "report.html") if place else None,
        csv=str(place / "trials.csv") if place else None,
    )
    if place:
        findings.write()
    return findings
