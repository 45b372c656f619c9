"""The gate in front of a result branch: it builds each change, and judges it against the snapshot."""

import asyncio
import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock

from askfirst.gate import rules
from askfirst.gate.cache import Products, Summaries
from askfirst.gate.checker import require_readable
from askfirst.gate.errors import CheckerError
from askfirst.gate.evidence import Examiner, select_for_inspection
from askfirst.gate.objections import Tier
from askfirst.gate.summary import Entry, Summary
from askfirst.lean.modules import Module
from askfirst.tasks import together

_MANY = 50


@dataclass(frozen=True)
class Claim:
    """A declaration whose standing is asked for. An example is found by its line in the version before."""

    module: str
    decl: str | None
    line: int = 0
    restated: bool = field(default=False, compare=False)
    """The person has approved another statement for it."""


@dataclass(frozen=True)
class Verdict:
    reasons: list[str]
    """Why the change is rejected. Empty if it is not."""
    standings: dict[Claim, rules.Standing] = field(default_factory=dict)
    fault: Literal["build", "content"] | None = None
    sorries: int = 0
    """How many more there are than before, if the change builds."""


def _get_names(summary: Summary) -> set[str]:
    return {entry.name for entry in summary.entries}


class Gate:
    """Judges versions of a project against one built version, `before`.

    Make it before any new code runs: it notes what the oleans are, and will not use one that has changed.
    """

    def __init__(
        self, before: Examiner, broken: Collection[str], cache: Path, ground: str, unbuilt: Collection[str] = ()
    ) -> None:
        """`ground` is a digest of all that the modules are built with.

        The modules of `before` in `broken` do not compile. Those in `unbuilt` are built when a change can affect them.
        """
        self._before = before
        self._broken = set(broken)
        self._built = before.fingerprints(set(before.graph.names()).difference(broken, unbuilt))
        self._summaries: dict[str, Summary] = {}
        self._summarising = asyncio.Lock()
        self._passed = dict(self._built)
        """For each module, the last olean against which there was no objection."""
        self._ground = ground
        self._before_stamps = self._stamps(before, self._built)
        self._kept = {side: Summaries(cache / side) for side in ("before", "bare", "replayed", "after")}
        self._products = Products(cache / "products")
        self._lock = FileLock(f"{cache}.lock")
        self._accepted: dict[str, tuple[str, Summary]] = {}
        """What has passed and is not kept yet, with its stamp."""

    async def judge(
        self,
        after: Examiner,
        changed: Sequence[Module],
        claims: Sequence[Claim],
        watched: Collection[str] = (),
        only_holes_filled: bool = False,
    ) -> Verdict:
        """Build all that `changed` can affect, and compare those modules and any others that came out differently.

        The standings are those of the claims in the compared modules, which include the `watched` ones.
        `only_holes_filled` says that the caller spliced proofs into the sources, and so left their other commands.
        Raises CheckerError if a step fails for a cause that is not the change.
        """
        names = {module.name for module in changed}
        affected = {module.name for module in after.graph.downstream(names)} - self._broken
        await self._build_before({*affected, *watched})
        if unbuilt := sorted(names - self._built.keys()):
            raise CheckerError(
                f"The gate has nothing to compare {unbuilt[0]} with: it did not compile in the snapshot."
            )
        # Lake is asked for the imports too, since the worktree may hold oleans of a change that was rejected.
        modules = after.graph.upstream(self._built.keys() & {*affected, *watched})
        inspected = set() if only_holes_filled else select_for_inspection(names, self._before, after)
        restored = self._restore(after, names)
        building = asyncio.ensure_future(after.rebuild(modules, fresh=[m for m in changed if m.name not in restored]))
        await together([building, self._summarise_before(names, inspected)])
        if failed := building.result():
            return Verdict([f"{name}: {reason}" for name, reason in failed.items()], fault="build")

        oleans = after.fingerprints({module.name for module in modules})
        stamps, summaries, new = self._stamps(after, oleans), dict[str, Summary](), dict[str, Summary]()

        async def summarise_both(selected: set[str]) -> None:
            await self._summarise_before(selected)
            summaries.update(self._kept["after"].load({name: stamps[name] for name in selected - inspected}))
            new.update(await after.summarise(selected - summaries.keys(), oleans, replay=True, inspected=inspected))
            summaries.update(new)

        await summarise_both(
            {*names, *watched, *(m.name for m in modules if oleans.get(m.name) != self._passed[m.name])}
        )
        # An olean omits examples, so it stays the same when a new declaration captures a name in one.
        if any(_get_names(summaries[name]) - _get_names(self._summaries[name]) for name in summaries):
            await summarise_both({name for name in affected & oleans.keys() if after.may_have_examples(name)})
        previous = {name: self._summaries[name] for name in summaries}
        sorries = sum(len(summaries[name].sorries) - len(previous[name].sorries) for name in summaries)
        theorems = {
            (name, e.decl) for name, summary in previous.items() for e in summary.entries if e.kind == "theorem"
        }
        restated = theorems.intersection((claim.module, claim.decl) for claim in claims if claim.restated)
        if objections := rules.objections(previous, summaries, restated):
            is_content = any(objection.tier != Tier.BUILD for objection in objections)
            return Verdict(list(map(str, objections)), fault="content" if is_content else "build", sorries=sorries)
        standings = {}
        for claim in claims:
            if claim.module in summaries:
                if not (entry := self._entry(claim, summaries[claim.module])):
                    return Verdict(
                        [f"{claim.module}: {claim.decl or 'the example'} is not among its declarations"],
                        fault="content",
                    )
                standings[claim] = rules.standing(claim.module, entry)
        self._passed |= oleans
        self._accepted |= {name: (stamps[name], summary) for name, summary in new.items()}
        return Verdict([], standings, sorries=sorries)

    def remember(self, after: Examiner) -> None:
        """Keep what has passed, where this version still has those very sources and oleans, for later runs."""
        stamps, sources = self._stamps(after, after.fingerprints(self._built)), self._stamps(after, {})
        current = {name: summary for name, (stamp, summary) in self._accepted.items() if stamp == stamps[name]}
        self._kept["after"].store(current, stamps)
        with contextlib.suppress(OSError), self._lock:
            self._products.store(after.lake, {name: sources[name] for name in current})

    async def before(self, names: Collection[str]) -> dict[str, Summary]:
        """What those of these modules that are built declare, perhaps without their examples."""
        known = {name: summary for name, summary in self._summaries.items() if name in names}
        rest = self._built.keys() & set(names) - known.keys()
        return known | await self._of_before(rest, "bare")

    async def replayed(self) -> dict[str, Summary]:
        """The same for all of them, once the kernel has been through them again."""
        summaries = await self._of_before(self._built, "replayed")
        for name, summary in summaries.items():
            if hazard := next((hazard for hazard in summary.hazards if hazard.is_malformed), None):
                summaries[name] = summary.model_copy(update={"refusal": f"`{hazard.decl}` {hazard.reason}"})
        return summaries

    async def _build_before(self, names: Collection[str]) -> None:
        """Build those of the modules `names`, and of their imports, that `before` has not built yet."""
        async with self._summarising:
            known = self._built.keys() | self._broken
            if missing := [module for module in self._before.graph.upstream(names) if module.name not in known]:
                self._before.say(f"Building {len(missing)} more of the snapshot's modules, which a proof can affect.")
                self._broken |= (await self._before.rebuild(missing, fresh=[], require_cause=True)).keys()
                built = self._before.fingerprints({module.name for module in missing} - self._broken)
                self._built |= built
                self._passed |= built
                self._before_stamps = self._stamps(self._before, self._built)

    async def _summarise_before(self, names: Collection[str], inspected: Collection[str] = ()) -> None:
        """Summarise the modules `names` of `before`, with the source facts of those in `inspected`."""
        async with self._summarising:
            summaries = await self._of_before(set(names) - self._summaries.keys(), "before")
            known = self._summaries | summaries
            uninspected = [name for name in inspected if known[name].facts is None]
            summaries |= await self._before.summarise(uninspected, self._built, replay=False, inspected=uninspected)
            require_readable(summaries, "snapshot")
            self._summaries |= summaries

    async def _of_before(self, names: Collection[str], how: str) -> dict[str, Summary]:
        kept, replay, examples = self._kept[how], how == "replayed", how == "before"
        known = kept.load({name: self._before_stamps[name] for name in names})
        if len(unknown := set(names) - known.keys()) > _MANY:
            self._before.say(f"Reading what {len(unknown)} modules rest on. That is kept until they change.")
        new = await self._before.summarise(unknown, self._built, replay, examples)
        kept.store(new, self._before_stamps)
        return known | new

    def _stamps(self, version: Examiner, oleans: Mapping[str, str]) -> dict[str, str]:
        folder = version.lake.folder
        return version.graph.stamps(lambda m: (self._ground, (folder / m.file).read_bytes(), oleans.get(m.name)))

    def _restore(self, after: Examiner, changed: Collection[str]) -> set[str]:
        """Put back what an earlier run built of the same sources, so that it need not be built again."""
        sources = self._stamps(after, {})
        with self._lock:
            reached = (module.name for module in after.graph.downstream(changed))
            return {name for name in reached if self._products.restore(after.lake, name, sources[name])}

    def _entry(self, claim: Claim, after: Summary) -> Entry | None:
        def is_claimed(entry: Entry) -> bool:
            if claim.decl is None:
                return entry.is_example and entry.lines is not None and entry.lines[0] <= claim.line <= entry.lines[1]
            return entry.decl == claim.decl

        names = [entry.name for entry in self._summaries[claim.module].entries if is_claimed(entry)]
        candidates = [entry for entry in after.entries if entry.name in names]
        return max(candidates, key=lambda entry: len(entry.rests_on), default=None)
