"""From a proof to a method's plan, and from a plan to the tactics for a goal. Pure."""

import difflib
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from askfirst.lean.wire import Goal, Shape
from askfirst.protocol.methods import DEFINITIONS, LEMMAS, SLOT, Method, Profile, words_of
from askfirst.record import digest

_MAX_PLAN = 1500
_MAX_ASSIGNMENTS = 2


def profile_of(goal: Goal) -> Profile:
    return Profile(conclusion=goal.conclusion, mentions=goal.subjects)


def mined(shape: Shape, lemmas: Sequence[str] = ()) -> Method:
    """`lemmas` are tactics to put first. A proof that is long, or by patterns, gives a method with no plan."""
    kinds, used = dict(shape.locals), {}

    def slotted(piece: str | int) -> str:
        if isinstance(piece, str):
            return piece
        word = shape.words[piece]
        if word.root in kinds and SLOT.fullmatch(f"${word.root}") and word.root not in (DEFINITIONS, LEMMAS):
            used[word.root] = kinds[word.root]
            return f"${word.text}"
        return f"${DEFINITIONS}" if word.unfolds else word.text

    steps = [_once(textwrap.dedent("".join(map(slotted, step)))) for step in shape.steps]
    plan = (*lemmas, *("exact " + step.replace("\n", "\n  ") if shape.is_term else step for step in steps))
    plan = plan if sum(map(len, plan)) <= _MAX_PLAN else tuple(lemmas)
    first = re.match(r"\w+", plan[0] if plan else "")
    return Method(
        name=f"{first[0] if first else 'proof'}-{digest(plan, sorted(used.items()))[:6]}",
        plan=plan,
        locals=used,
        profile=Profile(conclusion=shape.head, mentions=shape.subjects),
        source=shape.name,
        cites=tuple(dict.fromkeys(word.constant for word in shape.words if word.constant and word.is_theorem)),
    )


def _once(step: str) -> str:
    """A list needs the slot for the definitions only once."""
    return re.sub(rf"(\${DEFINITIONS}\b)([^\[\]]*)", lambda m: m[1] + re.sub(rf",\s*\${DEFINITIONS}\b", "", m[2]), step)


def analogy(source: str, decl: str) -> dict[str, str]:
    """The words in which two names differ, as `any` and `all` do in `any_append` and `all_append`."""
    old, new = words_of(source), words_of(decl)
    changes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    if not any(kind == "equal" for kind, *_ in changes):
        return {}
    swaps = (zip(old[a:b], new[c:d], strict=True) for kind, a, b, c, d in changes if b - a == d - c and kind != "equal")
    return {before: after for pairs in swaps for before, after in pairs}


def reworded(text: str, swaps: Mapping[str, str]) -> str:
    return re.sub(r"\$[\w']+|[^\W_][^\W_]*['?!]*", lambda word: swaps.get(word[0], word[0]), text)


def assignments(method: Method, goal: Goal) -> list[dict[str, str]]:
    """Locals for the slots, by the heads of their types. A slot that none fits stands for its own name."""
    options = {slot: [x.name for x in goal.locals if x.kind == kind] for slot, kind in method.locals.items()}
    found = []
    for turn in range(_MAX_ASSIGNMENTS):
        chosen = {slot: slot for slot in options if slot in options[slot] and not turn}
        for slot in options:
            free = [name for name in options[slot] if name not in chosen.values()]
            chosen.setdefault(slot, (free[-turn] if free else slot))
        found += [chosen] if chosen not in found else []
    return found


def filled(method: Method, goal: Goal, decl: str, lists: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, ...]]:
    """The ways to read a plan at a goal, the likeliest first."""
    swaps = analogy(method.source or "", decl)
    plans = dict.fromkeys([tuple(reworded(step, swaps) for step in method.plan), method.plan])
    for names in assignments(method, goal):
        values = names | {slot: ", ".join(items) for slot, items in lists.items()}
        for plan in plans:
            yield tuple(_fill(step, values) for step in plan)


def _fill(step: str, values: Mapping[str, str]) -> str:
    for slot in (slot for slot, value in values.items() if not value):
        step = re.sub(rf" ?\[\${slot}\]|\${slot},\s*|,\s*\${slot}\b", "", step)
    return SLOT.sub(lambda slot: values.get(slot[1], slot[0]), step)
