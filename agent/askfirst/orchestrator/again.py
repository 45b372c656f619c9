"""Going over a recorded run again, on its own snapshot: its proofs step by step, or all of it from its replies."""

import contextlib
import difflib
import itertools
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from askfirst.diagnosis.rules import consequences
from askfirst.errors import AskfirstError
from askfirst.lean.toolchain import Say
from askfirst.orchestrator.conduct import conduct, hiring
from askfirst.orchestrator.provenance import has_signed_flags
from askfirst.orchestrator.run import Orchestrator
from askfirst.orchestrator.session import Session
from askfirst.protocol.targets import chosen
from askfirst.replay import dojo
from askfirst.replay.replayer import Replayer
from askfirst.results import Divergence, Replay, Rerun
from askfirst.settings import Settings
from askfirst.state import StateFolder
from askfirst.trace import events, memory
from askfirst.trace.events import Event
from askfirst.trace.journal import Journal
from askfirst.trace.memory import Memory
from askfirst.trace.state import RunState, is_the_persons
from askfirst.trace.store import Trace
from askfirst.work.shop import Submission
from askfirst.workspace.workspace import Snapshot


@contextlib.asynccontextmanager
async def _session(folder: Path, settings: Settings, run: RunState, say: Say) -> AsyncIterator[Session]:
    if not run.snapshot:
        raise AskfirstError(f"Run {run.id} ended before it had a snapshot.")
    snapshot = Snapshot(commit=run.snapshot, extras=run.extras)
    offline = settings.model_copy(update={"model": None})  # No model is called, so no source leaves the machine.
    async with Session.at(folder, offline, say, snapshot, () if run.mission else run.only) as session:
        await session.scan_for(run.only)
        yield session


async def replay(folder: Path, settings: Settings, run: RunState, only: Sequence[str], say: Say) -> list[Replay]:
    """What the run has replayed is not replayed again, unless LeanDojo can now do better."""
    if unknown := [name for name in only if not chosen([known.target for known in run.targets.values()], [name])]:
        raise AskfirstError(f"Run {run.id} has no target `{unknown[0]}`.")
    proved = [known for known in run.targets.values() if chosen([known.target], only)]
    wanted = [(known, hole) for known in proved for hole in known.target.holes if hole.id in known.merged.fills]
    replays = {(k.id, hole.id): k.replays.get((hole.id, k.merged.fills[hole.id])) for k, hole in wanted}
    has_dojo = settings.replay != "worker" and dojo.is_installed()
    if stale := {key for key, done in replays.items() if not done or (has_dojo and done.engine == "worker")}:
        settings = settings.model_copy(update={"replay": "worker" if settings.replay == "worker" else "dojo"})
        with StateFolder.of(folder, settings).trace() as trace:
            async with _session(folder, settings, run, say) as session:
                journal = Journal(trace, run.id, consequences)
                shop = session.shop(journal, settings)
                async with Replayer(shop, session.baseline.lake) as replayer:
                    for known, hole in wanted:
                        if (known.id, hole.id) in stale:
                            sheet = session.sheets[known.target.file]
                            submission = Submission(known.id, sheet, known.target, known.merged, hole)
                            replays[known.id, hole.id] = await replayer.replay(submission)
    return [
        Replay(decl=known.target.decl, file=known.target.file, **done.model_dump(include=set(Replay.model_fields)))
        for known, hole in wanted
        if (done := replays[known.id, hole.id])
    ]


async def rerun(folder: Path, now: Settings, run: RunState, say: Say) -> Rerun:
    """With the run's settings and what it remembered, and today's askfirst and prompts. Nothing is stored."""
    from askfirst.agents.prompts import Prompts
    from askfirst.agents.recording import Recording

    with StateFolder.of(folder, now).trace() as trace:
        rows = list(trace.events(run.id))
        remembered = Memory(trace.of_kinds(memory.KINDS, before=rows[0][0]))
    recorded = [event for _, _, event in rows]
    started = [event for event in recorded if isinstance(event, events.Started)]
    if any(start.outside for start in started):
        raise AskfirstError(f"Outside agents worked on run {run.id}, and their replies are not recorded.")
    model = next((start.settings["model"] for start in reversed(started) if start.settings.get("model")), None)
    here = {"state_dir": now.state_dir, "allow_other_lean": now.allow_other_lean, "replay": "off", "cluster": None}
    if not has_signed_flags(StateFolder.of(folder, now), run) or "prompts" not in run.flags:
        here["prompts"] = now.prompts
        now.require_approval(folder, *(["prompts"] if model else []))
    settings = Settings.model_validate(run.settings | here | {"model": model})
    recording = Recording(recorded)

    async def person(orchestrator: Orchestrator) -> None:
        for event in filter(is_the_persons, recorded):
            await orchestrator.until(lambda: orchestrator.is_idle)
            if isinstance(event, events.OnTarget) and event.target in orchestrator.shop.run.everyone:
                orchestrator.shop.record(event)

    with Trace.open(":memory:", ".") as scratch:
        async with _session(folder, settings, run, say) as session:
            journal = Journal(scratch, run.id, consequences, remembered)
            journal.record(started[-1].model_copy(update={"branch": "", "settings": settings.model_dump(mode="json")}))
            hire = hiring(recording, Prompts(folder / settings.prompts)) if model else None
            await conduct(session, chosen(session.targets, run.only), settings, journal, hire, person)
        repeated = [event for _, event in journal.history()]
    stories = [_stories(history, state) for history, state in ((recorded, run), (repeated, journal.state))]
    found = (_divergence(known.target.decl, *(s.get(id, []) for s in stories)) for id, known in run.everyone.items())
    statuses = {known.target.label: known.status for known in journal.state.targets.values()}
    return Rerun(run=run.id, replies=recording.used, statuses=statuses, divergences=tuple(filter(None, found)))


def _stories(history: Sequence[Event], run: RunState) -> dict[str, list[tuple[str, str]]]:
    """For each target, what a repetition should get the same: each thing that happened, and its text."""
    stories: dict[str, list[tuple[str, str]]] = {id: [] for id in run.everyone}
    for event in history:
        match event:
            case events.Began():
                stories[event.target] += [
                    (f"the prompt of {event.agent}", event.system),
                    (f"the brief of {event.agent}", event.prompt),
                ]
            case events.Used():
                stories[event.target].append((f"the result of {event.tool} for {event.agent}", event.result))
            case events.Finished():
                stories[event.target].append(("the end of an attempt", event.outcome))
    for id, known in run.everyone.items():
        stories[id] += [("its status", known.status), ("its proof", "\n".join(sorted(known.merged.fills.values())))]
    return stories


def _divergence(decl: str | None, old: list[tuple[str, str]], new: list[tuple[str, str]]) -> Divergence | None:
    for (what, was), (other, text) in itertools.zip_longest(old, new, fillvalue=("its end", "")):
        if what != other:
            return Divergence(decl=decl, what=what, recorded=what, now=other)
        if was != text:
            rows = was.splitlines(), text.splitlines()
            changes = (c for c in difflib.SequenceMatcher(None, *rows).get_opcodes() if c[0] != "equal")
            _, a, b, c, d = next(changes, ("", 0, 1, 0, 1))
            return Divergence(decl=decl, what=what, recorded=" ".join(rows[0][a:b][:2]), now=" ".join(rows[1][c:d][:2]))
    return None
