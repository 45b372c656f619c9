"""The commands that look at a whole premise: `audit`, `support` and `blueprint`."""

import asyncio
import json
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from askfirst import kept
from askfirst.audit.checks import GLANCE, THOROUGH, Auditor
from askfirst.audit.support import Overview, overview
from askfirst.errors import AskfirstError
from askfirst.gate.rules import standing
from askfirst.gate.summary import Summary
from askfirst.lean.back_end import require_features
from askfirst.lean.faults import Interrupted
from askfirst.lean.modules import Module
from askfirst.lean.wire import Statement
from askfirst.lean.worker import Source
from askfirst.orchestrator.selection import is_path
from askfirst.orchestrator.session import Session
from askfirst.protocol.findings import Finding
from askfirst.protocol.targets import names_file
from askfirst.record import digest
from askfirst.settings import suggest
from askfirst.tasks import together

if TYPE_CHECKING:
    from askfirst.agents.reader import Reader
    from askfirst.exchange.blueprint import Known


async def audit(session: Session, only: Sequence[str], reader: Reader | None = None) -> list[Finding]:
    """Check every theorem and axiom, finished or not, or those that are named.

    A reader also compares them with their prose. A file that cannot be checked gives a finding of its own.
    """
    session.require_worker("An audit")
    await require_features("An audit", ("questions", "refutation"), session.workspace.toolchain, session.workspace.say)
    baseline, say = session.baseline, session.workspace.say
    own = set(baseline.graph.names())
    decls = session.decls_among(only)
    seen: list[str] = []
    library, to_read = session.library, list[tuple[str, Statement, str]]()

    async def audit_file(module: Module) -> list[Finding]:
        source = Source.read(baseline.lake, module, True)
        whole = not only or any(names_file(name, module.file, module.name) for name in only)
        try:
            async with session.pool.lease(source) as worker:
                opened = await worker.open(source)
                if opened.errors:
                    broken[module.file] = f"Lake builds it, but the worker does not: {opened.errors[0]}"
                statements = opened.statements
                seen.extend(statement.decl for statement in statements if statement.decl)
                auditor = Auditor(worker, source, own, say)
                wanted = [statement for statement in statements if whole or statement.decl in decls]
                findings = [
                    finding for statement in wanted for finding in await auditor.check(statement, THOROUGH, True)
                ]
                for statement in wanted:
                    if reader and (prompt := await reader.prompt(library, worker, source, statement, seen)):
                        to_read.append((module.file, statement, prompt))
        except Interrupted as cause:
            broken[module.file] = f"the worker cannot read it: {cause}"
            return []
        if wanted:
            say(f"{module.file}: {len(wanted)} checked.")
        return findings

    selected = session.modules_for(only)
    broken = {module.file: session.broken[module.file] for module in selected if module.file in session.broken}
    likely = [module for module in selected if module.name not in baseline.broken]
    results = await together(map(audit_file, likely))
    if not all(map(is_path, decls.difference(seen))):  # An instance's name is not in its source.
        await session.build_modules(baseline.graph)
        results += await together(audit_file(module) for module in session.built if module not in likely)
    for name in () if broken else sorted(decls.difference(seen)):
        raise AskfirstError(f"`{name}` is not a theorem or a file of this project{suggest(name, seen) or '.'}")
    if reader:
        turns = asyncio.Semaphore(session.settings.agents or 4)
        stages = reader.mission.stages if reader.mission else ()

        async def read(file: str, statement: Statement, prompt: str) -> list[Finding]:
            async with turns:
                return await reader.read(file, statement, prompt, say)

        results += await together(read(*one) for one in sorted(to_read, key=lambda one: one[1].decl not in stages))
        say(f"A model was asked about {len(to_read)} with prose, for ${reader.purse.ceiling - reader.purse.left:.2f}.")
    unchecked = [
        Finding(file=file, line=1, decl=None, check="broken", verdict="error", evidence=f"The file is broken: {reason}")
        for file, reason in sorted(broken.items())
    ]
    return [*(finding for findings in results for finding in findings), *unchecked]


async def _summaries(session: Session) -> tuple[dict[str, Summary], dict[str, str]]:
    """Those of the sound modules, and why each other file is not among them."""
    graph, summaries = session.baseline.graph, await session.gate.replayed()
    faults = {graph[name].file: fault for name, s in summaries.items() if (fault := s.fault or s.refusal)}
    # What imports a module that the kernel refuses is not to be called proved either.
    doubted = {m.name: m.file for m in graph.downstream(graph.by_file[file].name for file in faults)}
    broken = dict.fromkeys(doubted.values(), "it imports a module that the kernel refuses") | faults | session.broken
    return {name: summary for name, summary in summaries.items() if name not in doubted}, broken


async def support(session: Session, decl: str | None) -> Overview:
    sound, broken = await _summaries(session)
    result = overview(sound, {module.name: module.file for module in session.baseline.graph}, broken, decl)
    if decl and not result.declarations:
        known = [entry.decl for summary in sound.values() for entry in summary.entries if entry.lines]
        raise AskfirstError(f"No module that compiles declares `{decl}`{suggest(decl, known) or '.'}")
    files = sorted({declaration.file for declaration in result.declarations})
    vacuous = await together(_list_vacuous(session, session.baseline.graph.by_file[file]) for file in files)
    return result.mark_vacuous(dict(zip(files, vacuous, strict=True)))


async def _list_vacuous(session: Session, module: Module) -> list[str]:
    """Return the theorems of `module` whose hypotheses contradict each other, whatever any sorry or axiom says."""
    cache_file, stamp = session.workspace.cache("vacuity") / digest(module.file), session.readings.stamps[module.name]
    if cached := kept.recall(cache_file, stamp):
        return list(json.loads(cached))
    source, say = Source.read(session.baseline.lake, module, True), session.workspace.say
    names, is_complete = [], True
    try:
        async with session.pool.lease(source) as worker:
            say(f"Checking the hypotheses in {module.file}.")
            auditor = Auditor(worker, source, session.library.own, say, is_barred=lambda _: True)
            for statement in (await worker.open(source)).statements:
                try:
                    if statement.decl and await auditor.check(statement, GLANCE, False, is_true=True, strict=True):
                        names.append(statement.decl)
                except Interrupted as cause:
                    is_complete = False
                    say(f"The hypotheses of {statement.decl} were not fully checked: {cause}.")
    except Interrupted as cause:
        raise AskfirstError(f"The worker cannot read {module.file}: {cause}.") from None
    if is_complete:
        kept.keep(cache_file, stamp, json.dumps(names))
    return names


async def statuses(session: Session, decls: Collection[str]) -> dict[str, Known]:
    """Those of the declarations that there are, in the project or in what it imports."""
    sound, broken = await _summaries(session)
    for file, reason in broken.items():
        session.workspace.say(f"{file} is broken: {reason}")
    known: dict[str, Known] = {
        entry.decl: standing(module, entry).status for module in sound for entry in sound[module].entries
    }
    graph = session.baseline.graph
    imported = {name for module in sound for name in graph[module].imports}
    for module in sorted(sound.keys() - imported):
        if missing := [decl for decl in decls if decl not in known]:
            source = Source.read(session.baseline.lake, graph[module], True)
            async with session.pool.lease(source) as worker:
                known |= dict.fromkeys(await worker.declares(source, missing), "elsewhere")
    return known
