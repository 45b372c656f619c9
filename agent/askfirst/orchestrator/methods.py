"""The whole method library, for the person to read."""

from collections import defaultdict
from collections.abc import Iterable

from askfirst.lean.faults import persistently
from askfirst.lean.modules import Module
from askfirst.lean.worker import Source
from askfirst.method_book import as_text
from askfirst.orchestrator.session import Session
from askfirst.protocol.methods import Book, Method, Profile, rules_on
from askfirst.provers import plans
from askfirst.results import MethodEntry
from askfirst.tasks import together
from askfirst.trace.memory import Memory


async def mine(session: Session, modules: Iterable[Module]) -> list[Method]:
    """The methods of the finished proofs of these modules."""

    @persistently
    async def of(module: Module) -> list[Method]:
        source = Source.read(session.baseline.lake, module, True)
        async with session.pool.lease(source) as worker:
            return list(map(plans.mined, await worker.shapes(source, source)))

    built = [module for module in modules if module.name not in session.baseline.broken]
    return [method for methods in await together(map(of, built)) for method in methods]


def entries(book: Book, memory: Memory, mined: Iterable[Method]) -> list[MethodEntry]:
    """The person's methods first, then those that have won most, then those that most proofs share."""
    alike: defaultdict[str, list[Method]] = defaultdict(list)
    for method in (*book.methods, *mined, *memory.methods.methods.values()):
        if method.plan:
            alike[method.name].append(method)
    found = []
    for first, *others in alike.values():
        profiles = [first.profile, *(other.profile for other in others if first.source)]
        shared = Profile(
            conclusion=first.profile.conclusion if len({profile.conclusion for profile in profiles}) == 1 else "",
            mentions=tuple(name for name in first.profile.mentions if all(name in p.mentions for p in profiles)),
        )
        found.append(
            MethodEntry(
                name=first.name,
                written=not first.source,
                plan=first.plan,
                locals=first.locals,
                profile=shared,
                sources=tuple(dict.fromkeys(method.source for method in (first, *others) if method.source)),
                wins=memory.records.total(first.name, "won"),
                losses=memory.records.total(first.name, "lost"),
                rules=tuple(rules_on(first, book, memory.records)),
                text=as_text(first.model_copy(update={"profile": shared})),
            )
        )
    return sorted(found, key=lambda entry: (not entry.written, -entry.wins, -len(entry.sources), entry.name))
