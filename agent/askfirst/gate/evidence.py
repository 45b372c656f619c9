"""Building modules afresh and summarising what came out, in an order that leaves their code no say."""

import asyncio
import hashlib
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from askfirst.gate.checker import run_checker
from askfirst.gate.errors import CheckerError
from askfirst.gate.inspection import INSPECT, Inspection, get_setup, inspect_module, may_have_facts
from askfirst.gate.summary import Summary
from askfirst.lean import oleans
from askfirst.lean.examples import may_have_examples
from askfirst.lean.lake import Lake
from askfirst.lean.modules import Module, ModuleGraph
from askfirst.lean.programs import GATE
from askfirst.lean.toolchain import Say
from askfirst.record import digest
from askfirst.tasks import together


@dataclass(frozen=True)
class Examiner:
    lake: Lake
    graph: ModuleGraph
    turns: asyncio.Semaphore
    """Bounds the Lean processes that run at once."""
    say: Say

    def fingerprints(self, names: Collection[str]) -> dict[str, str]:
        """Return a digest of each of the modules `names` that is compiled.

        Oleans that are no module's are deleted, so that none can take the place of a library's module.
        """
        modules = {self.lake.olean(module): module.name for module in self.graph}
        for file in list(self.lake.library().rglob("*")):
            if file.is_symlink() or (file.suffix == ".olean" and file not in modules and file.is_file()):
                file.unlink()
        return {name: _hash_olean(olean) for olean, name in modules.items() if name in names and olean.is_file()}

    async def rebuild(
        self, modules: Sequence[Module], fresh: Sequence[Module], require_cause: bool = False
    ) -> dict[str, str]:
        """Build `modules`, those in `fresh` whatever Lake believes, and return why each one that failed did.

        Raises CheckerError if the build was killed or, with `require_cause`, failed without a module that is to blame.
        """
        for module in fresh:
            oleans.discard(self.lake.inside(self.lake.olean(module)))
        build = await self.lake.build(module.name for module in modules)
        failed = {
            name: f"it does not compile: {errors}" for name, errors in build.failures.items() if name in self.graph
        }
        if build.was_killed or (require_cause and not (build.ok or failed)):
            raise CheckerError(f"The gate's build did not finish, so there is no verdict: {build.first_error}")
        for module in modules:
            if culprit := next((name for name in module.imports if name in failed), None):
                failed[module.name] = f"it imports {culprit}, which does not compile"
            elif not self.lake.olean(module).is_file():
                failed.setdefault(module.name, f"it was not compiled: {build.first_error}")
        if not build.ok and not failed:
            return {module.name: f"the build failed: {build.first_error}" for module in modules}
        return failed

    async def summarise(
        self,
        names: Collection[str],
        expected: Mapping[str, str],
        replay: bool,
        examples: bool = True,
        inspected: Collection[str] = (),
        failed: Mapping[str, str] | None = None,
    ) -> dict[str, Summary]:
        """Return a summary for each of the modules `names`, which may import only the `expected` oleans, unchanged.

        Those in `inspected` get their source facts. Those in `failed`, which maps each to its build error, are
        summarised as far as Lean declares them despite their errors.
        """
        modules, failed = [module for module in self.graph if module.name in names], failed or {}
        # Inspecting runs the modules' code once more, so it comes before anything is looked at.
        copied = [m for m in modules if m.name not in failed and examples and self.may_have_examples(m.name)]
        selected = [m for m in modules if m in copied or (m.name in inspected and m.name not in failed)]
        results = await together(self._inspect_built(module, module in copied) for module in selected)
        inspections, expected = dict(zip(selected, results, strict=True)), dict(expected)
        for module in (module for module in modules if module.name in failed):
            inspections[module] = await self._recover_olean(module, failed)
            if inspections[module].olean:
                expected[module.name] = _hash_olean(self.lake.olean(module))
        if not modules:
            return {}
        now = self.fingerprints(expected)
        if rewritten := [name for name in expected if now.get(name) != expected[name]]:
            return {
                m.name: Summary(module=m.name, fault=f"something rewrote the olean of {rewritten[0]}") for m in modules
            }

        subjects = [(m, self.lake.olean(m)) for m in modules if m.name not in failed or inspections[m].olean]
        subjects += [(module, olean) for module in copied if (olean := inspections[module].olean)]
        summaries = await self._check_oleans(subjects, replay)
        for module, inspection in inspections.items():
            summary = summaries.get(module.name) or Summary(module=module.name)
            update: dict[str, object] = {"facts": inspection.facts}
            if module.name in failed:
                lines = inspection.find_failed_lines(summary, self.read_source(module.name))
                update |= {"build_error": failed[module.name], "failed_lines": lines}
            summaries[module.name] = summary.model_copy(update=update)
        for name, summary in summaries.items():
            read = summary.imports if summary.build_error else summary.imports | {name}
            if unchecked := sorted(other for other in read if other in self.graph and other not in expected):
                summaries[name] = Summary(module=name, fault=f"the olean of {unchecked[0]} was not built here")
        return summaries

    def read_source(self, name: str) -> str:
        """Return the source text of the module `name`."""
        return (self.lake.folder / self.graph[name].file).read_text(encoding="utf-8", errors="replace")

    def may_have_examples(self, name: str) -> bool:
        return may_have_examples(self.read_source(name))

    async def _inspect_source(self, module: Module, failed: Collection[str], *options: str) -> Inspection:
        plugin = await INSPECT.ensure(self.lake.toolchain, self.say)
        directory = self.lake.folder / ".lake" / "inspections" / digest(module.name)
        async with self.turns:
            setup = await get_setup(self.lake, self.graph, module, failed)
            return await inspect_module(self.lake, plugin, module, setup, directory, *options)

    async def _inspect_built(self, module: Module, with_examples: bool) -> Inspection:
        """Inspect `module`, which Lake has built. Only examples need the proofs, and a check can fail without those."""
        inspection = await self._inspect_source(module, (), *([] if with_examples else ["debug.proofAsSorry=true"]))
        if not inspection.olean or (with_examples and inspection.errors):
            error = next(iter(inspection.errors.values()))
            raise CheckerError(f"Lake builds {module.name}, but the gate's inspection does not: {error}")
        return inspection

    async def _recover_olean(self, module: Module, failed: Collection[str]) -> Inspection:
        """Inspect `module`, one of the `failed` ones, and put its olean where its importers find it."""
        oleans.discard(olean := self.lake.inside(self.lake.olean(module)))
        inspection = await self._inspect_source(module, failed, "Elab.async=false")
        if not inspection.errors and not any(name in failed for name in module.imports):
            raise CheckerError(f"Lake failed to build {module.name}, which compiles, so there is no verdict.")
        if inspection.olean:
            olean.parent.mkdir(parents=True, exist_ok=True)
            for part in inspection.olean.parent.glob(f"{inspection.olean.stem}.[oi]*"):
                (target := olean.with_name(f"{olean.stem}{''.join(part.suffixes)}")).unlink(missing_ok=True)
                shutil.copyfile(self.lake.inside(part), target)
        return inspection

    async def _check_oleans(self, subjects: Sequence[tuple[Module, Path]], replay: bool) -> dict[str, Summary]:
        """Summarise each module in `subjects`. A second olean of the same module adds its examples."""
        program = await GATE.ensure(self.lake.toolchain, self.say)

        async def check_group(group: list[tuple[str, Path]]) -> list[Summary]:
            async with self.turns:
                return await run_checker(self.lake, program, group, self.graph.names(), replay)

        # Modules with the same imports share a process, which then loads those once.
        groups: dict[tuple[str, ...], list[tuple[str, Path]]] = {}
        for module, olean in subjects:
            groups.setdefault(module.imports, []).append((module.name, olean))
        summaries: dict[str, Summary] = {}
        for summary in (summary for group in await together(map(check_group, groups.values())) for summary in group):
            first = summaries.get(summary.module)
            summaries[summary.module] = first.with_examples_of(summary) if first else summary
        return summaries


def select_for_inspection(edited: Collection[str], *versions: Examiner) -> set[str]:
    """Return those of the `edited` modules whose source may have facts in one of the `versions`."""
    return {n for n in edited for one in versions if n in one.graph and may_have_facts(one.read_source(n))}


def _hash_olean(olean: Path) -> str:
    return hashlib.sha256(b"".join(part.read_bytes() for part in oleans.parts(olean) if part.is_file())).hexdigest()
