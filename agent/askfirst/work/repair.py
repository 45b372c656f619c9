"""Changes of statement: proposing one for a false theorem, and checking anyone's. None is made here."""

import contextlib
import re
from collections.abc import Iterator

from askfirst.audit.checks import THOROUGH
from askfirst.audit.vacuity import read_current_declaration
from askfirst.lean.faults import Interrupted
from askfirst.lean.names import may_mean
from askfirst.lean.splice import excerpt
from askfirst.lean.wire import Theorem
from askfirst.markup import find_control_characters
from askfirst.protocol.drafts import Draft, Restatement
from askfirst.protocol.findings import Finding
from askfirst.provers.bench import Bench
from askfirst.work.shop import Shop

_WEAKER = {"<": ["≤"], ">": ["≥"], "=": ["≤", "≥"]}
_MAX_TRIED = 10


class Unfit(Exception):
    """A text cannot be the target's new statement."""


async def _theorem(bench: Bench) -> tuple[str, Theorem]:
    """The declaration as the snapshot has it."""
    text = bench.holding(Draft()).text
    for theorem in (await bench.outline(text)).theorems:
        if may_mean(theorem.name, bench.target.decl):
            return text, theorem
    raise Unfit("only a named theorem can be restated")


async def restatement(bench: Bench, typed: str) -> Restatement:
    """From a signature as someone would type it: with or without `theorem`, its name and a proof."""
    text, theorem = await _theorem(bench)
    typed = typed.strip()
    for whole in (typed, f"theorem {typed}", f"theorem {theorem.name} {typed}"):
        for new in (await bench.outline(f"{whole} := sorry")).theorems:
            if new.name != theorem.name:
                raise Unfit(f"it must keep the name `{theorem.name}`")
            change = Restatement(old=excerpt(text, theorem.signature), new=excerpt(whole, new.signature))
            if change.old.split() == change.new.split():
                raise Unfit("it is the same as the old one")
            if added := find_control_characters(change.new) - find_control_characters(change.old):
                raise Unfit(f"it has the control character U+{ord(min(added)):04X}")
            checked = await bench.holding(Draft(statement=change)).probe(bench.target.holes[0])
            if errors := [error for error in checked.errors if error.kind != "askfirst.sorry"]:
                raise Unfit(f"Lean does not accept it: {errors[0].text}")
            return change
    raise Unfit(f"it is not a signature, such as `{excerpt(text, theorem.signature)}`")


async def doubts(shop: Shop, bench: Bench, effort: int, strict: bool = False) -> list[Finding]:
    """About the statement that the bench has, which may be a new one."""
    target = bench.target
    if not bench.draft.statement:
        return await shop.doubts(bench, bench.sheet, target, effort, strict=strict)
    findings = await shop.doubts(bench, *await read_current_declaration(bench), effort, strict=strict)
    return [finding.model_copy(update={"line": target.line}) for finding in findings]


def _conditions(values: dict[str, str]) -> Iterator[str]:
    """Hypotheses that would exclude a counterexample."""
    numbers = {name: int(value) for name, value in values.items() if re.fullmatch(r"-?\d+", value)}
    for name, value in values.items():
        if value == "Empty":
            yield f"[Nonempty {name}]"
        elif value == "[]":
            yield f"(h{name} : {name} ≠ [])"
        elif numbers.get(name, 1) <= 0:
            yield from (
                f"(h{name} : {condition})" for condition in (f"0 ≤ {name}" * (value != "0"), f"0 < {name}") if condition
            )
    for a in numbers:
        yield from (f"(h{a}{b} : {a} ≤ {b})" for b in numbers if numbers[a] > numbers[b])
        yield from (f"(h{a}{b} : {a} ≠ {b})" for b in numbers if numbers[a] == numbers[b] and a < b)


def _variants(text: str, theorem: Theorem, finding: Finding) -> Iterator[str]:
    start, stop = theorem.signature
    for binder in _conditions(finding.values):
        yield f"{excerpt(text, (start, theorem.binders_stop))} {binder}{excerpt(text, (theorem.binders_stop, stop))}"
    if relation := theorem.relation:
        head, operator = excerpt(text, (start, theorem.conclusion[0])), excerpt(text, relation)
        left, right = excerpt(text, (theorem.conclusion[0], relation[0])), excerpt(text, (relation[1], stop))
        if operator != "↔":
            yield from (f"{head}{left}{weaker}{right}" for weaker in _WEAKER.get(operator, ()))
        else:
            yield from (f"{head}({a.strip()}) → ({b.strip()})" for a, b in ((left, right), (right, left)))


async def propose(shop: Shop, bench: Bench, finding: Finding) -> Restatement | None:
    """The first small change after which the statement is neither refuted nor vacuous. That does not make it true."""
    with contextlib.suppress(Unfit, Interrupted):
        for typed in list(_variants(*await _theorem(bench), finding))[:_MAX_TRIED]:
            with contextlib.suppress(Unfit, Interrupted):
                change = await restatement(bench, typed)
                if not await doubts(shop, bench.holding(Draft(statement=change)), THOROUGH, strict=True):
                    return change
    return None
