"""`state_unknowns`: Lean answers what it can, the names are checked, and the rest is routed."""

import re

from askfirst.agents.tools import Misuse, StatedUnknown, StateUnknowns
from askfirst.protocol.unknowns import FOR_PERSON, Answer, DeadEnd, Fact, Unknown, question_id
from askfirst.trace import events
from askfirst.work import repair, steps
from askfirst.work.lookup import Lookup

_QUALIFIED = re.compile(r"(?<![\w.])[A-Z]\w+(?:\.[^\W\d][\w'!?]*)+")


async def state_unknowns(lookup: Lookup, agent: str, stated: StateUnknowns) -> str:
    shop, known = lookup.shop, lookup.known
    facts: list[Fact] = []
    remarks: dict[str, str] = {}
    unknowns = [await _settle(lookup, given, facts, remarks) for given in stated.unknowns]

    lookup = await lookup.anew()
    route, missing = stated.route.strip(), []
    local = {variable.name for variable in lookup.goal.locals}
    cited = [
        name for name in _QUALIFIED.findall(route) if name.split(".")[0] not in local and not name.endswith(".lean")
    ]
    for name in dict.fromkeys([*(name.strip("` ") for name in stated.names), *cited]):
        found = await lookup.describe([name])
        facts += map(lookup.fact_about, found)
        if not found and name.split(".")[0] not in local and not await _is_projection(lookup, name):
            missing.append(await lookup.absence(name))
            route = re.sub(rf"(?<![\w.]){re.escape(name)}(?![\w'!?]|\.\w)", "(a name that does not exist)", route)

    steps.state(shop, known, agent, route, unknowns)
    dead_ends = [*(DeadEnd(text=text, by="agent") for text in stated.dead_ends), *missing]
    if facts:
        shop.record(events.Learnt(target=known.id, facts=tuple(facts)))
    if dead_ends:
        shop.record(events.Noted(target=known.id, dead_ends=tuple(dead_ends)))

    lines = [_worded(known.inquiry.unknowns[unknown.id], remarks.get(unknown.id)) for unknown in unknowns]
    named = [
        fact.evidence for fact in facts if fact.kind == "signature" and not any(fact.evidence in line for line in lines)
    ]
    lines += ["\n".join(["These names exist:", *dict.fromkeys(named)])] if named else []
    return "\n\n".join(
        [*lines, *(end.text for end in missing), known.inquiry.refusal(agent) or "Recorded. Nothing blocks a proof."]
    )


async def _is_projection(lookup: Lookup, name: str) -> bool:
    """As `Nat.le_iff.mp` is."""
    return any(found.is_theorem for found in await lookup.describe([name.rpartition(".")[0]]))


async def _settle(lookup: Lookup, given: StatedUnknown, facts: list[Fact], remarks: dict[str, str]) -> Unknown:
    known = lookup.known
    old = known.inquiry.unknowns.get(given.id)
    question = old.question if old else given.question.strip() or given.query.strip()
    if not question:
        raise Misuse(
            "Nothing was recorded: each unknown needs a `question`, or the `id` of one that was stated before."
        )
    kind = old.kind if old else given.kind
    proposal = old.proposal if old else None
    if given.proposal:
        if kind != "statement" or not given.counterexample or known.parent:
            raise Misuse(
                "Nothing was recorded: a `proposal` needs kind `statement` and a `counterexample`,"
                " and is not for helper lemmas."
            )
        try:
            proposal = await repair.restatement(lookup.bench, given.proposal)
        except repair.Unfit as cause:
            raise Misuse(f"Nothing was recorded, because of the proposal: {cause}") from None
    id = (
        old.id
        if old and not given.proposal
        else question_id(known.id, kind, question, proposal.new if proposal else "")
    )
    answer = Answer(by="agent", text=given.answer) if given.answer else old.answer if old else None
    if kind not in ("route", "mathematics", "statement") and (given.query or not (old or answer)):
        quoted = re.findall(r"`([^`]+)`", question)
        reply = await lookup.ask(kind, given.query or (quoted[0] if len(quoted) == 1 else question))
        facts += reply.facts
        answer = Answer(by="lean", text=reply.text) if reply.settled else answer
        remarks[id] = reply.text
    return Unknown(
        id=id,
        kind=kind,
        question=question,
        blocking=given.blocking,
        answer=answer,
        assumption=given.assumption or (old.assumption if old else None),
        deferred=bool(old and old.deferred),
        proposal=proposal,
        counterexample=f"An agent's, not checked by Lean: {given.counterexample}"
        if given.counterexample
        else old.counterexample
        if old
        else None,
    )


def _worded(unknown: Unknown, remark: str | None) -> str:
    if unknown.answer:
        return f"{unknown.id} {unknown.question}\nAnswered by {unknown.answer.by}:\n{unknown.answer.text}"
    fate = "It is queued for the person." if unknown.kind in FOR_PERSON else f"It is {unknown.state}."
    return f"{unknown.id} {unknown.question}\n" + "\n".join(filter(None, [remark, fate]))
