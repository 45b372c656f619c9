"""Gathering a brief. Every name and fact in it has just been checked by Lean, at the target's own goal."""

import contextlib
import itertools
import re
from collections.abc import Sequence

from askfirst.lean.drafting import declaration
from askfirst.lean.faults import Interrupted
from askfirst.lean.library import clipped
from askfirst.lean.wire import Described
from askfirst.protocol.brief import Brief
from askfirst.protocol.methods import DEFINITIONS
from askfirst.protocol.unknowns import Fact
from askfirst.provers import plans
from askfirst.provers.bench import Bench
from askfirst.provers.moves import LIBRARY_CLOSERS, Unfolding
from askfirst.trace import events, plan
from askfirst.trace.target import TargetState
from askfirst.work import dead_ends
from askfirst.work.lookup import NAME, Lookup
from askfirst.work.shop import Shop

_FACTS = 24
_RELATED = 15
_DEFINITIONS = 12
_SIMILAR = 2
_METHODS = 3
_PROMISING = 0.3
_SOURCE_LINES = 25


async def brief_for(shop: Shop, known: TargetState, bench: Bench) -> Brief:
    library, inquiry, module = shop.library, known.inquiry, bench.sheet.source.module
    holes = bench.open_holes
    goals = {hole.id: "\n\n".join(goal.text for goal in await bench.goals(hole)) for hole in reversed(holes)}
    lookup = await Lookup.at(shop, known, bench, holes[0])
    related = await lookup.related(_RELATED)
    definitions = related.notable[:_DEFINITIONS]
    prose = _prose(shop, known, [found.name for found in definitions])
    await dead_ends.review(lookup)
    await _recall_facts(lookup, related.mentions)
    cited = re.findall(f"`({NAME.pattern})`", "\n".join([bench.text, *prose]))[:_RELATED]
    lemmas = [*(found for found in await (await lookup.anew()).describe(cited) if found.is_theorem), *related.found]
    usable = [found for found in dict.fromkeys(lemmas) if not any(map(shop.is_barred, found.rests_on))]
    parent, shows_methods = known.parent, shop.settings.similar_proofs and not known.is_tight
    proofs = (_proof_of(shop, found) for found in usable if found.module in library.own)
    brief = Brief(
        label=known.target.label,
        file=known.target.file,
        line=known.root.target.line,
        lean=library.lean,
        imports=tuple(name for name in module.imports if name != "Init"),
        tactics=tuple(sorted(await bench.worker.knows((await lookup.anew()).goal, list(LIBRARY_CLOSERS)))),
        source="\n\n".join(filter(None, [bench.draft.lemmas, bench.text])),
        goals={hole.id: goals[hole.id] for hole in holes},
        findings=tuple(finding.evidence for finding in known.findings),
        serves=f"{parent.target.label}, whose route is: {parent.inquiry.route or 'not stated'}" if parent else None,
        prose=tuple(prose),
        definitions=tuple(library.sources_of(definitions, _SOURCE_LINES)),
        route=inquiry.route,
        facts=tuple(fact.evidence for fact in inquiry.facts.values())[-2 * _FACTS :],
        related=tuple(lookup.line(found) for found in usable if ("signature", found.name) not in inquiry.facts)[
            :_RELATED
        ],
        similar=tuple(itertools.islice(filter(None, proofs), _SIMILAR if shows_methods else 0)),
        methods=await _methods(shop, known, await lookup.anew()) if shows_methods else (),
        has_gap=shows_methods and known.gap is not None,
        unknowns=tuple(u for u in inquiry.unknowns.values() if not u.answer or u.answer.by == "agent"),
        advice=tuple(
            advice
            for helped in dict.fromkeys([known.root.id, known.id])
            for advice in shop.run.everyone[helped].inquiry.advice
        ),
        dead_ends=tuple(inquiry.prohibitions),
        notes=inquiry.notes,
        failures=known.failures,
        is_parked=known.status in ("waiting", "refuted"),
        searched=known.spent > 0,
        last_outcome=known.last_outcome,
    )
    tight = {"related": brief.related[:4], "failures": brief.failures[-1:], "facts": brief.facts[-10:]}
    return brief.model_copy(update=tight) if known.is_tight else brief


async def _recall_facts(lookup: Lookup, mentions: Sequence[str]) -> None:
    """Facts of other targets and earlier runs, where they still hold here."""
    shop, known = lookup.shop, lookup.known
    recalled = [f for f in shop.journal.memory.facts_for(known, mentions, _FACTS) if f.key not in known.inquiry.facts]
    facts: list[Fact] = []
    for fact in reversed(recalled):
        with contextlib.suppress(Interrupted):
            facts += await (await lookup.anew()).recheck(fact)
    if facts:
        shop.record(events.Learnt(target=known.id, facts=tuple(facts)))


async def _methods(shop: Shop, known: TargetState, lookup: Lookup) -> tuple[str, ...]:
    advisor, goal, quoted = shop.advisor(known, lookup.bench), lookup.goal, []
    lists = {DEFINITIONS: Unfolding.of(goal, shop.library.own).direct}
    for promise, method in (await advisor.ranked(goal))[:_METHODS] if advisor else ():
        plan = "\n".join(next(plans.filled(method, goal, known.target.label, lists)))
        origin = f"As in the proof of {method.source}" if method.source else f"The person's method {method.name}"
        fate = f". The search tried it: {use.why}" if (use := known.uses.get(method.name)) and use.why else ""
        if promise >= _PROMISING:
            quoted.append(f"-- {origin}{fate}\n{clipped(plan.splitlines(), _SOURCE_LINES)}")
    return tuple(quoted)


def _prose(shop: Shop, known: TargetState, definitions: Sequence[str]) -> list[str]:
    """What the mission says of the target, of its definitions, of the first stage that it serves, and of everything."""
    run, root = shop.run, known.root
    if not run.mission:
        return []
    served = {root.target.decl, *plan.holds_up(run)(root)}
    about = [root.target.label, *definitions, *[stage for stage in run.mission.stages if stage in served][:1]]
    return run.mission.prose_for(about, run.weighed.spoken_of if run.weighed else ())


def _proof_of(shop: Shop, found: Described) -> str | None:
    """A theorem of the project with its proof, if it has a short one."""
    if (other := shop.target_at(found.module, found.name)) and other.parent:
        return None
    if other and other.is_closed:
        rows = declaration(shop.sheets[other.target.file], other.target, other.merged).split("\n")
    else:
        rows = [] if found.rests_on else shop.library.source_of(found)
    return "\n".join(rows) if len(rows) <= _SOURCE_LINES else None
