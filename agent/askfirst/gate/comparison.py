"""Comparing two versions of a project, of which the later one is not trusted."""

import asyncio
import re
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from askfirst.gate import rules, targets
from askfirst.gate.cache import Summaries
from askfirst.gate.checker import require_readable
from askfirst.gate.evidence import Examiner, select_for_inspection
from askfirst.gate.objections import Objection, Tier
from askfirst.gate.summary import Summary
from askfirst.lean import sandbox
from askfirst.lean.project import LAKEFILES
from askfirst.tasks import together

_FILE_READING_WORDS = re.compile(r"include_|\bFS\b|readFile|readBinFile")


@dataclass(frozen=True)
class Versions:
    """The modules that the change can have touched, before and after."""

    old: dict[str, Summary]
    new: dict[str, Summary]
    edited: set[str]


async def examine_versions(
    past: Examiner, present: Examiner, changed: Collection[str], also: Collection[str], cache: Summaries, tier: Tier
) -> Versions:
    """Summarise, up to `tier`, the modules that the `changed` files can affect and those in `also`, in both versions.

    `cache` holds the summaries of `past`. Raises CheckerError if a step fails for a cause that is not the change.
    """
    graphs = past.graph, present.graph
    edited = {module.name for graph in graphs for module in graph if module.file in changed}
    touched = {
        *also,
        *(name for side in (past, present) for name in _find_touched_modules(side, edited, changed)),
    }
    needed = {module.name for graph in graphs for module in graph.upstream(touched)} - touched
    present.say(f"Verifying {sum(name in present.graph for name in touched)} of {len(present.graph.names())} modules.")

    # What the change cannot have touched is built once, by the base, before any new code runs.
    touched |= (await past.rebuild([module for module in past.graph if module.name in needed], fresh=[])).keys()
    built, copy = (version.lake.folder / past.lake.project.build_dir for version in (past, present))
    shutil.rmtree(present.lake.inside(copy), ignore_errors=True)
    if built.is_dir():
        shutil.copytree(built, copy, ignore=shutil.ignore_patterns("*.setup.json"))
    settled = present.fingerprints(needed - touched)
    inspected = select_for_inspection(edited, past, present)

    async def build_afresh(version: Examiner) -> tuple[set[str], dict[str, str], dict[str, str]]:
        """Return the touched modules of `version`, their build errors, and the fingerprints of all that is built."""
        modules = [module for module in version.graph if module.name in touched]
        failed, names = await version.rebuild(modules, fresh=modules), {module.name for module in modules}
        return names, failed, version.fingerprints(names - failed.keys()) | settled

    async def examine_base() -> dict[str, Summary]:
        stamps = {name: str(name in inspected) for name in touched if name in past.graph}
        if len(summaries := cache.load(stamps)) < len(stamps):
            names, failed, expected = await build_afresh(past)
            summaries = await past.summarise(names, expected, replay=False, inspected=inspected, failed=failed)
            require_readable(summaries, "base")
            cache.store(summaries, stamps)
        return summaries

    async def examine_change() -> dict[str, Summary]:
        names, failed, expected = await build_afresh(present)
        # A module that did not build before, and that the change leaves as it was, is not the change's fault.
        tolerated = {name for name, summary in (await base).items() if summary.build_error} - edited if failed else ()
        faults = {name: Summary(module=name, fault=error) for name, error in failed.items() if name not in tolerated}
        if faults or tier == Tier.BUILD:
            # Their importers are not to blame, and the others are compared so that all objections are shown at once.
            names -= {module.name for module in present.graph.downstream(failed)}
            faults |= {name: Summary(module=name, fault=failed[name]) for name in failed if faults}
        if tier == Tier.BUILD:
            return faults | {name: Summary(module=name) for name in names}
        replay = tier >= Tier.REPLAY
        return faults | await present.summarise(names, expected, replay, inspected=inspected, failed=failed)

    base = asyncio.ensure_future(examine_base())
    # Only a sandbox keeps the new code from the base's oleans. Without one, those are read first.
    if sandbox.why_unconfined():
        await base
    old, new = await together([base, examine_change()])
    return Versions(old, new, edited)


def _find_touched_modules(version: Examiner, edited: set[str], changed: Collection[str]) -> list[str]:
    """Return the modules of `version` that the `changed` files, among them the `edited` modules, can affect."""
    graph = version.graph
    if any(name in changed for name in LAKEFILES):
        return graph.names()
    roots = [module.name for module in graph if module.name in edited or edited.intersection(module.imports)]
    if any(file not in graph.by_file for file in changed):
        roots += [name for name in graph.names() if _FILE_READING_WORDS.search(version.read_source(name))]
    if changed:  # The target of a symbolic link changes without the link.
        roots += [module.name for module in graph if (version.lake.folder / module.file).is_symlink()]
    return [module.name for module in graph.downstream(roots)]


def find_objections(
    versions: Versions, decls: Sequence[str], restated: Sequence[str], allowed: Sequence[str]
) -> list[Objection]:
    """Return why the change is rejected, given that `decls` must be proved and that those in `restated` may differ.

    Each text in `allowed` permits the changes whose objections have it as their subject.
    """
    old, new = versions.old, versions.new
    found = rules.objections(old, new, {(module, decl) for module in old for decl in (*restated, *allowed)})
    found += [objection for decl in decls for objection in targets.objections_to(decl, old, new, versions.edited)]
    subjects = {"".join(text.split()) for text in allowed} - {""}
    return [objection for objection in found if "".join(objection.subject.split()) not in subjects]
