"""Outside agents at a run: the same tools, order, worktrees, gate and trace as askfirst's own agents have."""

import contextlib
import dataclasses
import functools
import time
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from askfirst.agents import tools
from askfirst.agents.briefing import brief_for
from askfirst.agents.prompt_samples import get_switches
from askfirst.agents.prompts import Prompts
from askfirst.agents.toolbox import Toolbox
from askfirst.agents.tools import Misuse, Text, Tool
from askfirst.audit.checks import THOROUGH
from askfirst.errors import AskfirstError
from askfirst.gate.rules import describe
from askfirst.lean.faults import Interrupted
from askfirst.orchestrator.background_run import BackgroundRun
from askfirst.orchestrator.claims import OutsideAgent, SharedClaims
from askfirst.orchestrator.launch import Launch
from askfirst.orchestrator.person import target_named
from askfirst.orchestrator.run import Orchestrator
from askfirst.record import MAX_NESTING, is_too_deep
from askfirst.settings import Settings
from askfirst.state import StateFolder
from askfirst.trace import plan
from askfirst.trace.questions import open_unknowns
from askfirst.trace.state import RunState
from askfirst.trace.target import TargetState
from askfirst.work import searching

_MAX_LISTED = 60
_MAX_WORKTREES = 8
_TARGET = "The target, as `list_targets` names it. Default: the one that you used last."


class ListTargets(Tool):
    """List the declarations that still have sorries, the most valuable first, with the questions that wait for the
    person. Start here. The first call builds the project, which can take a while."""

    name = "list_targets"
    match: Text = Field("", description="List only those whose name or file holds this text. At most 60 are shown.")
    refresh: bool = Field(False, description="Read the project's files again, after they have been edited.")


class OpenTarget(Tool):
    """Get a target's brief: its goal, definitions, related lemmas, the person's answers and all that was tried. The
    statement is checked for falsity first, and the built-in search is given its chance, which may close it."""

    name = "open_target"
    target: Text = Field(
        "", description="As `list_targets` names it. Default: the most valuable one that no other agent has."
    )
    search: bool = Field(True, description="False skips the built-in search, which takes 15 CPU seconds when it fails.")


def definitions(search: bool) -> list[dict[str, Any]]:
    shared = [tool.definition(search) for tool in tools.WRITER]
    for definition in shared:
        definition["input_schema"]["properties"]["target"] = {"type": "string", "description": _TARGET}
    return [ListTargets.definition(), OpenTarget.definition(), *shared]


class Desk:
    """Serves the tools to any number of agents. The run starts at the first call."""

    def __init__(self, launch: Launch) -> None:
        settings = Settings.load(launch.folder, **launch.flags)
        self.prompts = Prompts(launch.folder / settings.prompts)
        self.instructions = self.prompts.render("outside", **get_switches(settings, settings.search_seconds > 0))
        self.tools = definitions(settings.search_seconds > 0)
        self.run = BackgroundRun(launch, self._close_toolboxes)
        self._locate_state = functools.partial(StateFolder.of, launch.folder, settings)
        self._toolboxes: dict[str, tuple[Toolbox, contextlib.ExitStack]] = {}
        self._default_agent = OutsideAgent()
        self._agents: set[OutsideAgent] = set()

    async def call(self, name: str, given: dict[str, Any], agent: OutsideAgent | None = None) -> tuple[str, bool]:
        """Return the result of the tool `name` on the arguments `given`, and whether it is an error.

        `agent` is the caller, where several share this desk.
        """
        caller = agent or self._default_agent
        caller.last_call_time = time.monotonic()
        self._agents.add(caller)
        try:
            if is_too_deep(given):
                raise Misuse(f"The arguments nest deeper than the limit of {MAX_NESTING} levels.")
            if name == ListTargets.name:
                if (listing := ListTargets.read(given)).refresh:
                    caller.current_target = None
                    await self.close()
                return await self.run.execute(lambda running: self._list(running, caller, listing.match.lower())), False
            if name not in (names := [OpenTarget.name, *(tool.name for tool in tools.WRITER)]):
                raise Misuse(f"There is no tool `{name}`. The tools are {', '.join([ListTargets.name, *names])}.")
            return await self.run.execute(lambda running: self._on_target(running, caller, name, given))
        except (Misuse, AskfirstError, Interrupted) as cause:
            return str(cause), True

    async def close(self) -> None:
        """End the run. What was found goes through the gate first."""
        await self.run.close()

    def remove_agent(self, agent: OutsideAgent) -> None:
        """Release the target of `agent`, which has disconnected."""
        self._agents.discard(agent)

    def describe_progress(self) -> str:
        """Return a sentence or two on what a call that has no result yet is waiting for."""
        if self.run.is_ready:
            return "Lean or the gate is still working."
        return f"askfirst is still building the project. {self.run.progress}".rstrip()

    def _close_toolboxes(self) -> None:
        while self._toolboxes:
            self._toolboxes.popitem()[1][1].close()

    @contextlib.contextmanager
    def _lock_claims(self, run: RunState, agent: OutsideAgent) -> Iterator[set[str]]:
        """Yield the ids of the targets that agents other than `agent` have, then publish the claims of `run`.

        A target that is complete stays claimed, since the project's other runs do not have its proof.
        """
        shared = SharedClaims(self._locate_state(), run.id)

        def list_claims(agents: set[OutsideAgent]) -> set[str]:
            claimed = {id for other in agents if (id := other.claimed_target) and id in run.everyone}
            return claimed | {run.everyone[id].root.id for id in claimed}

        with shared.lock_claims() as claimed_elsewhere:
            yield claimed_elsewhere | list_claims(self._agents - {agent})
            shared.publish_claims(
                list_claims(self._agents) | {id for id, known in run.targets.items() if known.is_complete}
            )

    def _select_target(
        self, orchestrator: Orchestrator, agent: OutsideAgent, name: str, is_opening: bool
    ) -> tuple[TargetState, bool]:
        """Make the target `name`, or a default, the current one of `agent`. Return it, and whether another has it."""
        run = orchestrator.shop.run
        with self._lock_claims(run, agent) as claimed:
            if chosen := name or (not is_opening and agent.current_target):
                known = target_named(run, chosen)
            else:
                known = _select_default(self._open_ones(orchestrator), claimed, is_opening)
            if known.error or not known.target.attempted:
                raise Misuse(f"{known.target.label} cannot be worked on: {known.reason}.")
            agent.current_target = known.id
            return known, known.id in claimed

    def _open_ones(self, orchestrator: Orchestrator) -> list[TargetState]:
        run = orchestrator.shop.run
        unfinished = [k for k in run.everyone.values() if k.is_wanted and not k.is_complete and not k.error]
        worth = plan.worth(run)
        return sorted(
            unfinished, key=lambda known: (-known.depth, not known.split, known.status != "open", worth(known))
        )

    async def _list(self, orchestrator: Orchestrator, agent: OutsideAgent, match: str) -> str:
        run = orchestrator.shop.run
        orchestrator.shop.journal.catch_up()
        await orchestrator.until(lambda: orchestrator.is_idle)
        unfinished = [known for known in self._open_ones(orchestrator) if match in known.id.lower()]
        holds_up, lines = plan.holds_up(run), []
        with self._lock_claims(run, agent) as claimed:
            taken = {known.id for known in unfinished} & claimed
        for known in unfinished[:_MAX_LISTED]:
            above = holds_up(known)
            remarks = [f"{known.target.file}:{known.root.target.line}", known.status]
            remarks += ["another agent has it"] if known.id in taken else []
            remarks += (
                [f"a helper lemma for {above[0]}"] if known.parent else [f"{len(above)} rest on it"] if above else []
            )
            remarks += (
                [f"split into {', '.join(helper.target.label for helper in known.helpers)}"] if known.split else []
            )
            remarks += [f"{u.id} waits for the person" for u in open_unknowns(run, known) if u.blocking]
            lines.append(f"{known.target.decl or known.id}  ({'; '.join(remarks)})")
        lines += (
            [f"… and {len(unfinished) - _MAX_LISTED} more; `match` narrows the list."]
            if unfinished[_MAX_LISTED:]
            else []
        )
        if alone := [known.target.label for known in run.targets.values() if known.status == "skipped"]:
            lines.append(f"Left alone: {', '.join(alone[:_MAX_LISTED])}.")
        if held := [k.target.label for k in run.targets.values() if k.status == "vacuous" and k.is_complete]:
            lines.append(f"Vacuous, and waiting for the person's approval: {', '.join(held[:_MAX_LISTED])}.")
        lines += [f"{file} is broken: {reason}" for file, reason in run.broken.items()]
        closed = f"{run.sorries - run.sorries_left} of {run.sorries} sorries are closed, on the branch {run.branch}."
        return "\n".join(
            [
                *lines,
                closed,
                "Next, call `open_target`."
                if any(known.status == "open" and known.id not in taken for known in unfinished)
                else "No " + "other " * bool(taken) + "target is open" + f" under `{match}`" * bool(match) + ".",
            ]
        )

    async def _on_target(
        self, orchestrator: Orchestrator, agent: OutsideAgent, name: str, given: dict[str, Any]
    ) -> tuple[str, bool]:
        is_opening = name == OpenTarget.name
        known, is_shared = self._select_target(orchestrator, agent, str(given.get("target") or ""), is_opening)
        if is_opening:
            brief = await self._open(orchestrator, known, OpenTarget.read(given))
            return brief + "\nAnother agent has this target too." * (is_shared and not known.is_complete), False
        async with orchestrator.holding(known):
            before = known.found, known.splits
            arguments = {key: value for key, value in given.items() if key != "target"}
            used = await self._toolbox(orchestrator, known, agent).use(name, arguments)
        if (known.found, known.splits) == before:
            return used.result, used.is_error
        return f"{used.result}\n{await self._verdict(orchestrator, known)}", False

    async def _open(self, orchestrator: Orchestrator, known: TargetState, tool: OpenTarget) -> str:
        shop = orchestrator.shop
        async with orchestrator.holding(known):
            opening = "It has a proof already:" if known.is_complete else "The built-in search has found a proof:"
            if not (known.searched or known.is_refuted or known.is_complete):
                if tool.search:
                    await searching.search(shop, known)
                else:
                    async with shop.bench(known) as bench:
                        await searching.is_refuted(shop, known, bench, THOROUGH)
        verdict = await self._verdict(orchestrator, known)
        if known.is_complete:
            return "\n".join(filter(None, [opening, known.found.lemmas, *known.found.fills.values(), verdict]))
        async with orchestrator.holding(known), shop.bench(known) as bench:
            brief = self.prompts.render("brief", brief=await brief_for(shop, known, bench), role="writer", turns=0)
        return f"{brief}\n{verdict}" if known.split else brief

    async def _verdict(self, orchestrator: Orchestrator, known: TargetState) -> str:
        """Once the gate, and the search for any new helper lemmas, have had their say."""
        line = [known, *filter(None, [known.parent, known.root])]
        await orchestrator.until(lambda: all(map(orchestrator.is_at_rest, [*line, *known.helpers])))
        root, label = known.root, known.root.target.label
        if known.is_complete and known.id in self._toolboxes:
            self._toolboxes.pop(known.id)[1].close()
        if left := [k.target.label for k in self._open_ones(orchestrator) if k.parent and k.root is root]:
            return f"{label} waits for these helper lemmas: {', '.join(left)}. Call `open_target` on each."
        if root.rejection:
            return f"{label} is still open: {root.rejection}"
        if root.status == "conditional" and root.standing:
            return f"The gate accepts it: {label} is conditional on {', '.join(map(describe, root.standing.rests_on))}."
        doubts = "".join(f"Tell the person: {finding.evidence} " for finding in root.findings)
        if root.status == "proved":
            return f"{doubts}The gate accepts it: {label} is proved."
        reason = f": {root.reason.rstrip('.')}" if root.reason else ""
        advice = " Tell the person; only they can approve the proof (`askfirst questions`)."
        return f"{label} is {root.status}{reason}.{advice * (root.status == 'vacuous')}"

    def _toolbox(self, orchestrator: Orchestrator, known: TargetState, agent: OutsideAgent) -> Toolbox:
        """Return the toolbox of `agent` on `known`. The worktrees of the targets that were used last are kept."""
        if known.id not in self._toolboxes:
            idle = [id for id, (box, _) in self._toolboxes.items() if orchestrator.is_at_rest(box.known)]
            for id in idle[: max(0, len(self._toolboxes) + 1 - _MAX_WORKTREES)]:
                self._toolboxes.pop(id)[1].close()
            stack = contextlib.ExitStack()
            opened = Toolbox.open(
                orchestrator.shop, orchestrator.session.workspace, known, agent.trace_name, tools.WRITER
            )
            self._toolboxes[known.id] = stack.enter_context(opened), stack
        self._toolboxes[known.id] = self._toolboxes.pop(known.id)
        return dataclasses.replace(self._toolboxes[known.id][0], agent=agent.trace_name)


def _select_default(unfinished: list[TargetState], claimed: set[str], is_opening: bool) -> TargetState:
    """Return the first of `unfinished` that is not `claimed`. Unless `is_opening`, it must be the only target."""
    if not unfinished:
        raise Misuse("Nothing is left to prove.")
    if not is_opening and unfinished[1:]:
        raise Misuse("Say which `target`, or call `open_target` first.")
    if not (available := [known for known in unfinished if known.id not in claimed]):
        labels = ", ".join(known.target.label for known in unfinished[:_MAX_LISTED])
        raise Misuse(
            f"Other agents have all the remaining targets: {labels}. To work on one as well, name it as `target`."
        )
    return available[0]
