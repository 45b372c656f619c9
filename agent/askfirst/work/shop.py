"""What all work on a run's targets shares."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from askfirst.audit.checks import Auditor
from askfirst.audit.vacuity import find_statement
from askfirst.lean.holes import Sheet
from askfirst.lean.library import Library
from askfirst.lean.pool import WorkerPool
from askfirst.lean.toolchain import Say
from askfirst.lean.wire import Support
from askfirst.protocol.drafts import Draft
from askfirst.protocol.findings import Finding
from askfirst.protocol.methods import Shelf
from askfirst.protocol.targets import Hole, Target
from askfirst.provers import plans
from askfirst.provers.advisor import Advisor
from askfirst.provers.bench import Bench
from askfirst.provers.context import Budget, Context
from askfirst.record import digest
from askfirst.settings import Settings
from askfirst.trace.events import Event
from askfirst.trace.journal import Journal
from askfirst.trace.state import RunState
from askfirst.trace.target import TargetState

_MAX_HINTS = 8
_MAX_MINED_MODULES = 12


@dataclass(frozen=True)
class Submission:
    target: str
    sheet: Sheet
    subject: Target
    draft: Draft
    hole: Hole


@dataclass
class Shop:
    journal: Journal
    pool: WorkerPool
    sheets: Mapping[str, Sheet]
    library: Library
    stamps: Mapping[str, str]
    """By module: a digest of all that it is read with."""
    settings: Settings
    say: Say
    submitted: asyncio.Queue[Submission | None] = field(default_factory=asyncio.Queue)
    """The proofs that wait to be replayed."""
    _shelves: dict[str, Shelf] = field(default_factory=dict)
    """The methods of the snapshot's proofs, by module."""

    @property
    def run(self) -> RunState:
        return self.journal.state

    def record(self, event: Event) -> None:
        self.journal.record(event)

    def submit(self, known: TargetState, bench: Bench, holes: Collection[str]) -> None:
        """Have the bench's proofs of these holes replayed, when there is time."""
        for hole in bench.target.holes if self.settings.replay != "off" else ():
            if hole.id in holes:
                self.submitted.put_nowait(Submission(known.id, bench.sheet, bench.target, bench.draft, hole))

    def circumstances(self, known: TargetState) -> str:
        """A digest of what a first search of the target depends on."""
        settings = self.settings.model_dump(include={"without", "methods", "candidate_seconds", "worker_memory_gb"})
        return digest(self.stamps[known.target.module], settings, self.run.book)[:16]

    def target_at(self, module: str, decl: str) -> TargetState | None:
        """A target of the project, or a helper lemma of a split that is not over."""
        owner = self.run.targets.get(self.run.helper_names.get(decl, ""))
        helpers = [h for helper in owner.helpers for h in (helper, *helper.helpers)] if owner else []
        return next(
            (h for h in helpers if (h.target.module, h.target.decl) == (module, decl)),
            self.run.by_place.get((module, decl)),
        )

    @contextlib.asynccontextmanager
    async def bench(self, known: TargetState) -> AsyncIterator[Bench]:
        """A helper lemma is worked on in the text of its parent's split, which Lean reads above that parent."""
        sheet = self.sheets[known.target.file]
        line = [known]
        while line[0].parent:
            line.insert(0, line[0].parent)
        async with self.pool.lease(sheet.source) as worker:
            for parent in line[:-1]:
                above = Bench(worker, sheet, parent.target, self.settings.candidate_seconds)
                sheet = await above.read(parent.id, parent.split.lemmas if parent.split else "")
            yield Bench(worker, sheet, known.target, self.settings.candidate_seconds, known.basis)

    def context(self, known: TargetState, bench: Bench, seconds: float, hints: Sequence[str] = ()) -> Context:
        lemmas = {fact.query: fact.arity for fact in reversed(known.inquiry.facts.values()) if fact.usable}
        barred = set(self.settings.without)
        return Context(
            bench.worker,
            Budget(bench.worker, seconds),
            self.library.own,
            self.is_open,
            self.is_barred,
            hints=dict(list((dict.fromkeys(hints, 0) | lemmas).items())[:_MAX_HINTS]),
            is_forbidden=lambda tactic: (
                not barred.isdisjoint(re.findall(r"[\w?]+", tactic)) or known.inquiry.forbidden_in(tactic)
            ),
        )

    def advisor(self, known: TargetState, bench: Bench) -> Advisor | None:
        source, memory = self.sheets[known.target.file].source, self.journal.memory

        async def fetch() -> list[Shelf]:
            modules = self.library.graph.nearest(source.module.name, _MAX_MINED_MODULES)
            for module in modules:
                if module.name not in self._shelves:
                    shapes = await self.library.shapes(bench.worker, source, module)
                    self._shelves[module.name] = Shelf(map(plans.mined, shapes))
            return [memory.methods, *(self._shelves[module.name] for module in modules)]

        return Advisor(known.target.label, self.run.book, memory.records, fetch) if self.settings.methods else None

    def is_open(self, support: Support) -> bool:
        known = self.target_at(support.module, support.decl)
        return known is None or known.is_vacuous or len(known.found.fills) < len(known.target.holes)

    def open_under(self, supports: Sequence[Support]) -> list[Support]:
        """What is open among these, or under the proofs that they have been given since the snapshot."""
        found = []
        for support in supports:
            known = self.target_at(support.module, support.decl)
            found += [support, *(known.standing.rests_on if known and known.standing else ())]
        return list(filter(self.is_open, dict.fromkeys(found)))

    def is_barred(self, support: Support) -> bool:
        """Workers hold the snapshot, where a restated theorem still has its old statement."""
        known = self.target_at(support.module, support.decl)
        return known is not None and (known.is_refuted or known.found.statement is not None)

    def is_doubtful(self, support: Support) -> bool:
        """Return whether `support` may be false: it is barred or open, or its proof depends on something open."""
        return self.is_barred(support) or bool(self.open_under([support]))

    async def doubts(
        self, bench: Bench, sheet: Sheet, target: Target, effort: int, is_true: bool = False, strict: bool = False
    ) -> list[Finding]:
        """Whether the statement of a target of `sheet` is false, or its hypotheses contradict each other."""
        if not (statement := await find_statement(bench.worker, sheet, target)):
            return []
        auditor = Auditor(
            bench.worker,
            sheet.source,
            self.library.own,
            self.say,
            is_barred=self.is_doubtful,
            search_seconds=self.settings.search_seconds,
        )
        return await auditor.check(statement, effort, thorough=False, is_true=is_true, strict=strict)

    def owner_of(self, names: Collection[str], known: TargetState) -> tuple[str, TargetState] | None:
        """One of these names, if another target has a helper lemma of that name, with that target."""
        for name in names:
            if (owner := self.run.helper_names.get(name)) and owner != known.root.id:
                return name, self.run.targets[owner]
        return None
