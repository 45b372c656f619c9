"""The Python API. The command line is a thin layer over it."""

from __future__ import annotations  # `inspect.signature` would evaluate names that are imported only for typing.

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from askfirst.errors import AskfirstError
from askfirst.gate.objections import Tier
from askfirst.lean.project import lakefile_of
from askfirst.paths import refuse_escaping_symlink
from askfirst.protocol.findings import Finding
from askfirst.protocol.targets import Hole, Target, chosen, names_file, names_target
from askfirst.results import (
    Application,
    Attempt,
    Cleaned,
    DeadEndEntry,
    Gap,
    MethodEntry,
    Receipt,
    Replay,
    Rerun,
    Verification,
)
from askfirst.run_result import RunResult
from askfirst.settings import Settings, set_file_approval, suggest
from askfirst.state import StateFolder
from askfirst.status import newest_result
from askfirst.trace.events import Answered, Event, Revised, Steered, Steering
from askfirst.trace.outcome import result_of
from askfirst.trace.questions import Question, questions
from askfirst.trace.state import RunState
from askfirst.trust import Approval

if TYPE_CHECKING:
    from askfirst.ablation.findings import Findings
    from askfirst.ablation.knockout import KnockedOut
    from askfirst.audit.support import Overview
    from askfirst.exchange.blueprint import Disagreement
    from askfirst.exchange.sorrydb import Result
    from askfirst.orchestrator.desk import Desk
    from askfirst.orchestrator.run import Companion
    from askfirst.orchestrator.session import Session
    from askfirst.protocol.methods import Method


class Project:
    """A Lake project in a git repository.

    Keyword arguments override its settings. `say` is given one-line messages about progress.
    Every method raises `AskfirstError` when it cannot do its job.
    """

    def __init__(
        self, folder: str | os.PathLike[str] = ".", *, say: Callable[[str], None] = lambda _: None, **settings: Any
    ) -> None:
        self.folder = Path(folder).resolve()
        lakefile_of(self.folder)
        self.settings = Settings.load(self.folder, **settings)
        self._flags = Settings.flags(settings)
        self._say = say

    @property
    def _home(self) -> StateFolder:
        return StateFolder.of(self.folder, self.settings)

    def trust(self, *, revoke: bool = False, write: bool = True, run: str | None = None) -> Approval:
        """Approve the project's settings file as it stands, or `revoke` the approval, and return what needs it.

        With `run`, that stored run is approved instead. Nothing is changed unless `write` is true.
        """
        from askfirst.orchestrator import provenance

        is_approved = not revoke if write else None
        if run is not None:
            return provenance.set_run_approval(self._home, self._state(run), is_approved)
        approval = set_file_approval(self.folder, is_approved)
        self.settings = Settings.load(self.folder, **self._flags)
        return approval

    def holes(self, only: Sequence[str] = ()) -> list[Hole]:
        """Every sorry, with its goal. Files that do not compile are reported to `say`."""

        async def find(session: Session) -> list[Hole]:
            await session.scan_for(names := self._names(only))
            for file, reason in session.broken.items():
                self._say(f"{file} is broken: {reason}")
            holes = [hole for target in chosen(session.targets, names) for hole in target.holes]
            return sorted(holes, key=lambda hole: (hole.file, hole.line, hole.column))

        return self._in_session(find, self._names(only))

    def run(
        self,
        only: Sequence[str] = (),
        *,
        resume: bool = False,
        run: str | None = None,
        watch: Callable[[RunState, Event], None] = lambda *_: None,
        companion: Companion | None = None,
    ) -> RunResult:
        """Search for proofs and put them on a result branch. `watch` is called after each event.

        `resume` goes on with the newest run, and `run` with the run that has this id.
        """
        from askfirst.orchestrator.launch import Launch

        launch = Launch(self.folder, self._flags, self._names(only), self._say, watch, companion)
        state = asyncio.run(launch.run(resume if run is None else self._load_state(run)))
        newest = newest_result(self._home)  # So that the next `status` finds it ready.
        return newest if newest and newest.run == state.id else result_of(state).seen_in(self._home)

    def status(self, run: str | None = None) -> RunResult:
        """The newest run or the named one, also while it is going."""
        return (newest_result(self._home) if run is None else None) or result_of(self._load_state(run)).seen_in(
            self._home
        )

    def questions(self, run: str | None = None) -> list[Question]:
        """What waits for the person, the most valuable first."""
        return questions(self._state(run))

    def answer(
        self, id: str, text: str = "", *, approve: bool = False, statement: str = "", run: str | None = None
    ) -> Receipt:
        """A run that is going takes the answer up at once, and any other when it is resumed."""
        from askfirst.orchestrator import person

        state = self._state(run)
        return self._tell(state, person.answer(state, id, text, approve, statement))

    def steer(self, target: str, action: Steering, text: str = "", *, run: str | None = None) -> Receipt:
        """Put a target `next`, `skip` it, pick its `route`, or `forbid` a route."""
        from askfirst.orchestrator import person

        state = self._state(run)
        return self._tell(state, person.steer(state, target, action, text))

    def dead_ends(self, target: str | None = None, *, run: str | None = None) -> list[DeadEndEntry]:
        from askfirst.orchestrator.person import target_named

        state = self._state(run)
        return [
            DeadEndEntry(id=end.id, decl=known.target.decl, by=end.by, text=end.text)
            for known in ([target_named(state, target)] if target else state.everyone.values())
            for end in known.inquiry.dead_ends.values()
        ]

    def forget(self, id: str, *, run: str | None = None) -> Receipt:
        """Remove a dead end. `steer` with `forbid` adds one."""
        from askfirst.orchestrator import person

        state = self._state(run)
        return self._tell(state, person.forget(state, id))

    def methods(self, only: Sequence[str] = ()) -> list[MethodEntry]:
        """The person's methods, those of earlier runs, and those of the proofs in all files or some."""
        from askfirst.method_book import read_book
        from askfirst.orchestrator import methods
        from askfirst.trace import memory

        async def mine(session: Session) -> list[Method]:
            graph, names = session.baseline.graph, self._names(only)
            named = {name: [m for m in graph if names_file(name, m.file, m.name)] for name in names or ["."]}
            for name in (name for name in names if not named[name]):
                end = suggest(name, list(graph.by_file)) or "."
                raise AskfirstError(f"`{name}` is not a file of this project{end}")
            return await methods.mine(session, dict.fromkeys(m for modules in named.values() for m in modules))

        book, mined = read_book(self.folder), self._in_session(mine, self._names(only))
        with self._home.trace() as trace:
            return methods.entries(book, memory.Memory(trace.of_kinds(memory.KINDS)), mined)

    def gaps(self, run: str | None = None) -> list[Gap]:
        """The open goals for which the method library has nothing."""
        return [
            Gap(decl=k.target.decl, file=k.target.file, goal=seen.goal, profile=seen.profile, refused=tuple(k.gap))
            for k in self._state(run).everyone.values()
            if (seen := k.consulted) and k.gap is not None and k.is_wanted
        ]

    def trace(self, target: str | None = None, *, run: str | None = None) -> list[tuple[int, float, Event]]:
        """A run's events with their numbers and times, or those about one target and its helpers."""
        from askfirst.orchestrator.person import target_named
        from askfirst.trace.story import about

        state = self._state(run)
        with self._home.trace() as trace:
            numbered = [(number, at, event) for number, (at, event) in enumerate(trace.history(state.id), 1)]
        id = target_named(state, target).id if target else None
        return [row for row in numbered if id is None or about(row[2], id)]

    def replay(self, only: Sequence[str] = (), *, run: str | None = None) -> list[Replay]:
        """A run's proofs, tactic by tactic."""
        from askfirst.orchestrator.again import replay

        return asyncio.run(replay(self.folder, self.settings, self._state(run), self._names(only), self._say))

    def rerun(self, run: str | None = None) -> Rerun:
        """Repeat a run from its recorded replies, offline and for nothing."""
        from askfirst.orchestrator.again import rerun

        state = self._state(run)
        if state.damage:
            raise AskfirstError(f"Run {state.id} has damaged trace rows, so it cannot be repeated.")
        return asyncio.run(rerun(self.folder, self.settings, state, self._say))

    def report(self, output: str | os.PathLike[str] | None = None, *, run: str | None = None) -> Path:
        """Write a run's HTML report, by default among the logs."""
        from askfirst.report.page import write_report

        id = self._state(run).id
        if output:
            refuse_escaping_symlink(self.folder, Path(output).absolute(), "The report")
        with self._home.trace() as trace:
            return write_report(self._home, id, trace.history(id), Path(output) if output else None)

    def summary(self, run: str | None = None) -> str:
        """The run in Markdown, for a pull request."""
        from askfirst.report.markdown import summary

        return summary(self._state(run))

    def knockout(self, output: str | os.PathLike[str], only: Sequence[str] = (), **choice: Any) -> KnockedOut:
        """Copy the project to a new repository, with a sample of its proofs replaced by `sorry`."""
        from askfirst.ablation.knockout import Choice, knock_out

        refuse_escaping_symlink(self.folder, Path(output).absolute(), "The output directory")
        wanted, folder = Choice.of(only=tuple(self._names(only)), **choice), Path(output).resolve()
        return self._in_session(
            lambda session: knock_out(session, wanted, folder), () if wanted.remove_helpers else wanted.only
        )

    def ablate(self, arms: Sequence[str] = (), only: Sequence[str] = (), **design: Any) -> Findings:
        """Run an experiment. The keywords are the fields of `ablation.experiment.Request`."""
        from askfirst.ablation.experiment import Request, run_experiment

        request = Request(
            self.folder, self._flags, [arms] if isinstance(arms, str) else arms, self._names(only), self._say, **design
        )
        return asyncio.run(run_experiment(request))

    def desk(self, only: Sequence[str] = ()) -> Desk:
        """The tools, for an agent of your own: `await desk.call(name, arguments)`, then `await desk.close()`."""
        from askfirst.orchestrator.desk import Desk
        from askfirst.orchestrator.launch import Launch

        self.settings.require_approval(self.folder, "prompts", "share_ignored")
        return Desk(Launch(self.folder, self._flags, self._names(only), self._say, lambda *_: None))

    @contextlib.contextmanager
    def trying(
        self, decl: str | None = None, *, hole: str | None = None, screened: bool = True
    ) -> Iterator[Callable[..., Attempt]]:
        """A function `attempt(proof, hole=None, lemmas="")` that checks candidates for one target on a warm worker."""
        from askfirst.orchestrator.trying import attempts

        with asyncio.Runner() as runner:
            stack = contextlib.AsyncExitStack()
            try:
                session = runner.run(stack.enter_async_context(self._session([decl] if decl else ())))
                attempt = runner.run(stack.enter_async_context(attempts(session, decl, hole, screened)))
                yield lambda proof, hole=None, lemmas="": runner.run(attempt(proof, hole, lemmas))
            finally:
                runner.run(stack.aclose())

    def apply(self, only: Sequence[str] = (), *, run: str | None = None, write: bool = True) -> list[Application]:
        """Bring a run's proofs into the checkout, gated again against it as it is now."""
        from askfirst.orchestrator import provenance
        from askfirst.orchestrator.apply import apply_proofs

        state, names = self._state(run), self._names(only)
        proved = [k for k in state.targets.values() if (k.commit and not k.undermined_by) or k.status == "vacuous"]
        targets: list[Target] = [known.target for known in proved]
        for name in names:
            if not any(names_target(name, target) for target in targets):
                end = suggest(name, [target.decl for target in targets if target.decl]) or "."
                raise AskfirstError(f"Run {state.id} has no proof for `{name}`{end}")
        proved = [known for known in proved if chosen([known.target], names)]
        provenance.require_signed_approvals(self._home, state, proved)
        files = sorted({known.target.file for known in proved})
        return self._in_session(lambda session: apply_proofs(session, state, proved, write), files) if proved else []

    def verify(
        self,
        base: str = "HEAD",
        targets: Sequence[str] = (),
        *,
        tier: int = 3,
        restated: Sequence[str] = (),
        allow: Sequence[str] = (),
    ) -> Verification:
        """Judge the working tree against a commit. Each target must be proved, on the standard axioms alone.

        The declarations in `restated` may have another statement, value or attributes. Each item of `allow` permits
        the change that a rejection names.
        """
        from askfirst.orchestrator.verify import verify

        if tier not in list(Tier):
            raise AskfirstError(f"There is no tier {tier}; the tiers are 0 to 3.")
        decls, changed, allowed = ([names] if isinstance(names, str) else names for names in (targets, restated, allow))
        return asyncio.run(
            verify(self.folder, self.settings, base, decls, changed, Tier(tier), self._say, allowed=allowed)
        )

    def audit(self, only: Sequence[str] = ()) -> list[Finding]:
        """Look for statements that are false, vacuous or about junk values."""
        from askfirst.orchestrator import premise

        unused = ("time_limit", "target_budget", "writer_model", *(() if self.settings.model else ["mission"]))
        self.settings.require_approval_for_run(self.folder, unused)

        async def audit() -> list[Finding]:
            async with contextlib.AsyncExitStack() as stack:
                reader = None
                if self.settings.model:
                    from askfirst.agents.reader import Reader

                    reader = await stack.enter_async_context(Reader.open(self.folder, self.settings))
                session = await stack.enter_async_context(self._session(self._names(only), calls_model=True))
                return await premise.audit(session, self._names(only), reader)

        return asyncio.run(audit())

    def support(self, decl: str | None = None) -> Overview:
        """The open sorries and custom axioms under one declaration, with the path to each, or under every theorem."""
        from askfirst.orchestrator import premise

        return self._in_session(lambda session: premise.support(session, decl))

    def blueprint(self, path: str | os.PathLike[str] = "blueprint") -> list[Disagreement]:
        """Where a leanblueprint's marks disagree with Lean. The path is relative to the project."""
        from askfirst.exchange import blueprint
        from askfirst.orchestrator import premise

        refuse_escaping_symlink(self.folder, Path(path), "The blueprint")
        nodes = blueprint.read(self.folder / path, self.folder)
        decls = [decl for node in nodes for decl in node.decls]
        return list(blueprint.disagreements(nodes, self._in_session(lambda session: premise.statuses(session, decls))))

    def clean(self, keep: int = 1, *, remove: bool = True) -> list[Cleaned]:
        """Remove the runs before the newest `keep`, except those with a proof that is not applied."""
        from askfirst.orchestrator.cleaning import clean

        if keep < 1:
            raise AskfirstError("At least the newest run is kept.")
        newest = self._state(None).id
        with self._home.trace() as trace:
            old = [trace.state(run) for run in trace.runs()[keep:] if run != newest]
        old = [run for run in old if run.branch == f"askfirst/{run.id}"]  # A stored run may name any branch.
        return self._in_session(lambda session: clean(session, self._home, old, remove)) if old else []

    def page(self, file: str | os.PathLike[str] = "STATUS.md", *, check: bool = False) -> bool:
        """Write the status page, at a path relative to the project, unless `check`. True if it was up to date."""
        from askfirst.audit import page

        refuse_escaping_symlink(self.folder, Path(file), "The status page")
        path = self.folder / file
        old = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
        if old.strip() and not old.startswith(page.MARK):
            raise AskfirstError(f"{path} was not written by `askfirst page`; name another file with --output.")
        new = page.render(self.support())
        if new != old and not check:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(new, encoding="utf-8")
        return new == old

    def _tell(self, state: RunState, event: Answered | Steered | Revised) -> Receipt:
        from askfirst.orchestrator import provenance

        with self._home.trace() as trace:
            provenance.sign_future_approvals(self._home, trace, state)
            trace.append(state.id, event)
        return Receipt.of(state, event, self._home.is_alive(state.id))

    def _in_session[T](self, work: Callable[[Session], Awaitable[T]], only: Sequence[str] = ()) -> T:
        async def within() -> T:
            async with self._session(only) as session:
                return await work(session)

        return asyncio.run(within())

    def _session(
        self, only: Sequence[str] = (), calls_model: bool = False
    ) -> contextlib.AbstractAsyncContextManager[Session]:
        """Return a session that builds what `only` needs. It has the settings' model only if it `calls_model`."""
        from askfirst.orchestrator.session import Session

        settings = self.settings if calls_model else self.settings.model_copy(update={"model": None})
        return Session.at(self.folder, settings, self._say, only=only)

    def _state(self, run: str | None) -> RunState:
        """Return the run with the id `run`, or the newest, and report its damaged trace rows."""
        state = self._load_state(run)
        for line in state.damage:
            self._say(line)
        return state

    def _load_state(self, run: str | None) -> RunState:
        newest = self._home.newest_run()
        if newest is None:
            raise AskfirstError("This project has had no run yet; `askfirst run` starts one.")
        if run is None:
            return newest
        with self._home.trace() as trace:
            if (run := run.removeprefix("askfirst/")) not in trace.runs():
                raise AskfirstError(f"There is no run {run}; the newest is {newest.id}.")
            return trace.state(run)

    def _names(self, only: Sequence[str]) -> list[str]:
        """A file may be named from the project or, as the shell completes it, from the current folder."""

        def within(name: str) -> str:
            path = Path(name).resolve()
            is_file = path.exists() and path.is_relative_to(self.folder) and path != self.folder
            return path.relative_to(self.folder).as_posix() if is_file else name

        return [within(name) for name in ([only] if isinstance(only, str) else only)]


def sorrydb(
    tasks: str | os.PathLike[str],
    repositories: Sequence[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    say: Callable[[str], None] = lambda _: None,
    **settings: Any,
) -> list[Result]:
    """Work on a SorryDB list of sorries. Keyword arguments override each repository's settings."""
    from askfirst.exchange.sorrydb import read_tasks, write_results
    from askfirst.orchestrator.sorrydb import solve

    listed, file = read_tasks(Path(tasks)), Path(output)
    flags = Settings.flags(settings)
    if file.exists() or not file.parent.is_dir():
        raise AskfirstError(f"{file} exists already, or its folder does not; name a new file.")
    results = solve(listed, list(map(Path, repositories)), flags, say, lambda so_far: write_results(file, so_far))
    write_results(file, results)
    return results
