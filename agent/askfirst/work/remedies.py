"""The remedies for a failed candidate. Each changes the target's state, or what the agent is told."""

from collections.abc import Sequence

from askfirst.diagnosis.rules import families_of, side_goals
from askfirst.lean.library import clipped
from askfirst.protocol.unknowns import Kind, Unknown, question_id
from askfirst.trace import events
from askfirst.trace.events import Labelled
from askfirst.work.lookup import NAME, Lookup

_SUPPLIED_ROUNDS = 2
"""After the instances are supplied, an agent has this many more tries before the person is asked."""


async def apply(lookup: Lookup, labels: Sequence[Labelled]) -> list[str]:
    shop, known, said = lookup.shop, lookup.known, []
    for label in {label.mode: label for label in labels}.values():
        action: events.Action | None = None
        match label.mode:
            case "re-derivation-waste":
                ends = [known.inquiry.dead_ends[other.dead_end] for other in labels if other.dead_end]
                shop.record(
                    events.Noted(target=known.id, dead_ends=tuple(e.model_copy(update={"quiet": False}) for e in ends))
                )
                action, words = "prohibit", f"This is a dead end, met before. Do not try it again: {ends[0].text}"
            case "measurability-spiral":
                marks = [m for family in families_of(shop.run) for m in side_goals(_evidence(lookup, label), family)]
                question = f"This side goal has survived three ever longer attempts. Why does it hold?\n{marks[0].text}"
                action, words = "ask-research", _ask(lookup, "route", question)
            case "content-dropping":
                action = "explain"
                words = (
                    f"Nothing is kept, since {label.detail}. If the statement needs a repair, state an unknown of kind"
                    " `statement` with a `counterexample` and a `proposal`, which goes to the person."
                )
            case "instance-synthesis":
                action, words = await _about_instances(lookup, label)
            case "file-conflict":
                action = "send-back"
                words = (
                    "Only this hole's proof and new theorems with unused names can be written. Nothing else changes."
                )
        if action:
            shop.record(events.Remedied(target=known.id, mode=label.mode, action=action))
            said.append(words)
    return said


def _evidence(lookup: Lookup, label: Labelled) -> events.Tried:
    return dict(lookup.known.failed)[label.evidence[-1]]


def _ask(lookup: Lookup, kind: Kind, question: str) -> str:
    id = question_id(lookup.known.id, kind, question, str(lookup.known.rounds))
    unknown = Unknown(id=id, kind=kind, question=question, blocking=True, firm=True)
    lookup.shop.record(events.Stated(target=lookup.known.id, agent="askfirst", route=None, unknowns=(unknown,)))
    return f"Stop: more tactics will not settle this. It is now the blocking unknown {id}: {question}"


async def _about_instances(lookup: Lookup, label: Labelled) -> tuple[events.Action | None, str]:
    known, tried = lookup.known, _evidence(lookup, label)
    error = next(note for note in tried.messages if note.unfound and f"`{note.unfound}`" in label.detail)
    alike = {other.evidence[-1] for _, other in known.labels if other.detail == label.detail}
    earlier = len({one.round for number, one in known.failed if number in alike}) - 1
    if earlier == _SUPPLIED_ROUNDS:
        question = (
            f"Lean finds no instance of `{error.unfound}`. Is an assumption or an instance missing?\n{error.text}"
        )
        return "ask-person", _ask(lookup, "mathematics", question.partition("\n\nHint")[0])
    if earlier:
        return None, ""
    lines = [f"Synthesis of `{error.unfound}` has failed three times."]
    if error.synthesis:
        lines += ["Its trace:", clipped(error.synthesis.trace.splitlines(), 25)]
    fitting = await lookup.describe(error.synthesis.candidates[:8] if error.synthesis else ())
    instances = fitting or await lookup.instances_of(error.unfound or "")
    cited = await lookup.describe([name for name in dict.fromkeys(NAME.findall(tried.proof)) if len(name) > 3][:30])
    needing = [found for found in cited if "[" in found.signature][:8]
    lines += ["The instances that exist:", *(lookup.line(found, doc=False) for found in instances)] if instances else []
    lines += ["What you cited asks for:", *(lookup.line(found, doc=False) for found in needing)] if needing else []
    lookup.shop.record(events.Learnt(target=known.id, facts=tuple(map(lookup.fact_about, [*instances, *needing]))))
    return "supply", "\n".join(lines)
