"""The tactics worth trying on a goal, and how unlikely each is to help. Pure.

Costs add up along a proof, like negative logarithms of chances.
"""

import dataclasses
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from askfirst.lean.wire import Conjecture, Goal, Local, Premise

_MAX_UNFOLDED = 12
_MAX_SPLITS = 4
_LOGIC = {"Not", "Ne", "ite", "dite", "cond", "GE.ge", "GT.gt", "id", "outParam", "optParam", "autoParam"}
_NUMBERS = ("Int", "Nat.le", "Int.NonNeg", "Fin", "BitVec", "Real", "Rat")

LIBRARY_CLOSERS = {
    "ring": 0.45,
    "linarith": 0.5,
    "positivity": 0.55,
    "norm_num": 0.6,
    "abel": 1.2,
    "tauto": 1.3,
    "nlinarith": 1.5,
    "gcongr": 1.6,
    "field_simp": 1.7,
    "fun_prop": 1.8,
    "aesop": 1.9,
}
"""Used only where the file's own imports have them."""

_CORE = (
    "rfl assumption contradiction decide omega simp simp? simp_all grind grind? exact? intro intros constructor"
    " left right ext refine split fun_induction unfold cases induction apply rw have congr subst_vars revert"
)
TACTICS = (*_CORE.split(), *LIBRARY_CLOSERS)
"""The first word of every move."""


@dataclass(frozen=True)
class Move:
    tactic: str
    cost: float
    lemmas: tuple[str, ...] = ()
    onward: float | None = None
    """The extra cost of going on with the goals that it leaves. With none, it has to close its goal."""
    seconds: float = 0.6
    risky: bool = False
    """The goals that it leaves may be false."""
    suggests: bool = False
    """It is a search, so the proof gets the script that it suggests."""
    index: str | None = None
    """An index of the library that a worker builds the first time."""
    is_crowded: bool = False
    """It has many premises."""
    normalises: bool = False
    """What it leaves is the same goal in a better form."""
    conjecture: tuple[Conjecture, Goal] | None = None
    plan: tuple[str, ...] = ()
    method: str | None = None
    """The method whose plan it is."""

    @property
    def text(self) -> str:
        return f"{self.tactic} [{', '.join(self.lemmas)}]" if self.lemmas else self.tactic

    @property
    def kind(self) -> str:
        """Moves of one kind take about as long as each other."""
        return self.method or self.tactic.partition(" ")[0] + "+" * self.is_crowded


def _step(tactic: str, cost: float, risky: bool = False) -> Move:
    return Move(tactic, cost, onward=0, risky=risky)


@dataclass(frozen=True)
class Unfolding:
    """The definitions to give to `simp` and `grind`."""

    near: tuple[str, ...]
    """The project's, in the goal itself."""
    deep: tuple[str, ...]
    """Those, and the project's that are behind them."""
    every: tuple[str, ...]
    """Those, and the libraries' in the goal."""
    direct: tuple[str, ...]
    """All in the goal itself."""

    @classmethod
    def of(cls, goal: Goal, own: Collection[str]) -> Unfolding:
        def names(shallow: bool, ours: bool) -> tuple[str, ...]:
            found = (d for d in goal.definitions if not (shallow and d.depth) and (d.module in own or not ours))
            return tuple(d.name for d in found if d.name not in _LOGIC)[:_MAX_UNFOLDED]

        return cls(names(True, True), names(False, True), names(False, False), names(True, False))


def moves_for(goal: Goal, own: Collection[str], library: Collection[str], hints: Mapping[str, int]) -> list[Move]:
    """`own` are the project's modules, and `library` those of LIBRARY_CLOSERS that are available."""
    unfolding = Unfolding.of(goal, own)
    moves = [*_closers(goal, unfolding, library), *_hinted(goal, hints, unfolding.near)]
    if goal.head == "∀":  # All else can wait until its variables have names.
        moves = [move for move in moves if (move.onward is None and move.cost < 1.5) or move.cost < 0.6]
        moves = [*(dataclasses.replace(move, onward=None) for move in moves), _step("intros", 0.3)]
    else:
        moves += [*_by_conclusion(goal), *_by_definitions(goal, own), *_by_locals(goal)]
    unique: dict[str, Move] = {}
    for move in sorted(moves, key=lambda move: move.cost):
        unique.setdefault(move.text, move)
    return list(unique.values())


def _simplifier(goal: Goal) -> str:
    return "simp_all" if any(local.is_proof for local in goal.locals) else "simp"


def _closers(goal: Goal, unfolding: Unfolding, library: Collection[str]) -> Iterator[Move]:
    simp_all, near, deep, every = _simplifier(goal), unfolding.near, unfolding.deep, unfolding.every
    yield Move("rfl", 0.1, seconds=0.3)
    if simp_all != "simp":
        yield Move("assumption", 0.15)
        yield Move("contradiction", 0.35)
    if not any(local.used for local in goal.locals):
        yield Move("decide", 0.2)
    yield Move("omega", 0.25)
    if simp_all != "simp":
        yield Move("simp", 0.55, deep, onward=2.2)
    if deep:
        yield Move("simp", 0.3, onward=2.2)
    yield Move(simp_all, 0.5, deep, onward=0.0, normalises=True)
    yield Move("grind", 0.6, deep, seconds=1)
    yield Move(simp_all, 0.9, onward=0.7)
    yield Move(simp_all, 1.1, near, onward=0.4)
    yield Move(simp_all, 1.2, every, onward=1.2)
    yield Move("grind", 1.3, seconds=1)
    yield Move("exact?", 1.4, seconds=2, suggests=True, index="exact?")
    yield Move("grind", 1.9, near, seconds=1)
    yield Move("grind", 2.0, every, seconds=1)
    yield Move("grind? +suggestions", 3.0, deep, seconds=3, suggests=True, index="suggestions")
    yield from (Move(tactic, cost, seconds=2) for tactic, cost in LIBRARY_CLOSERS.items() if tactic in library)


def _hinted(goal: Goal, hints: Mapping[str, int], near: tuple[str, ...]) -> Iterator[Move]:
    """The hints together, and each alone, since one that `grind` or `simp` cannot use spoils the rest."""
    groups = [tuple(hints), *((hint,) for hint in hints if len(hints) > 1)] if hints else []
    for index, group in enumerate(groups):
        unfolding, extra = tuple(dict.fromkeys([*near, *group])), 1.0 if index else 0.0
        yield Move("simp_all", 0.5 + extra, unfolding)
        yield Move("grind", 0.55 + extra, unfolding, seconds=2)
        yield Move("simp_all", 0.6 + extra, group)
        yield Move("grind", 0.65 + extra, group, seconds=2)
    # Unfolding all the definitions can remove the very terms that a hint is about.
    for definition in near if hints and near[1:] else ():
        yield Move("grind", 0.75, tuple(dict.fromkeys([definition, *hints])), seconds=1)
    for hint, arity in hints.items():
        name = "h_" + hint.rpartition(".")[2]
        if 0 < arity <= _MAX_SPLITS and all(local.name != name for local in goal.locals):
            yield _step(f"have {name} := {hint}{' ‹_›' * arity}", 0.7)
        yield _step(f"apply {hint}", 1.0, risky=True)
        yield _step(f"rw [{hint}]", 1.3)
        yield _step(f"rw [← {hint}]", 2.0)
        yield Move(f"apply {hint} <;> assumption", 1.1)


def _by_conclusion(goal: Goal) -> Iterator[Move]:
    if goal.head in ("Not", "Ne"):
        yield _step("intro", 1.8)
    elif goal.head in ("And", "Iff"):
        yield _step("constructor", 1.3)
    elif goal.head == "Or":
        yield from (_step("left", 2.4, risky=True), _step("right", 2.4, risky=True))
    elif goal.head == "Eq":
        yield _step("ext", 1.8)
        yield _step("congr 1", 2.6, risky=True)
    elif goal.head == "Exists":
        numeric = witnesses(goal, goal.text.rpartition("⊢")[2], any_type=True)
        for rank, witness in enumerate(dict.fromkeys([*goal.witnesses, *numeric])):
            yield _step(f"refine ⟨{witness}, ?_⟩", 1.5 + 0.05 * rank, risky=True)
    elif goal.head == "False":  # As `grind` and `by_contra` leave it. Library lemmas match the original conclusion.
        for rank, local in enumerate([local for local in reversed(goal.locals) if local.is_proof][:2]):
            yield _step(f"revert {local.name}; simp", 1.2 + 0.8 * rank)
    else:
        is_numeric = goal.head in ("LE.le", "LT.lt") and not {"Nat", "Int"}.isdisjoint(goal.subjects)
        yield _step("constructor", 4.5 if is_numeric else 2.0, risky=True)
    if goal.branches:
        yield _step("split", 0.9)


def _by_definitions(goal: Goal, own: Collection[str]) -> Iterator[Move]:
    again = 1.3 * has_induction_hypothesis(goal)
    for definition in goal.definitions:
        extra = 0.0 if definition.module in own else 1.0 + 0.5 * any(d.module in own for d in goal.definitions)
        for index, call in enumerate(definition.calls[:2]):
            cost, words = 1.5 + again + extra + 0.3 * index, set(re.findall(r"[\w'!?]+", call))
            yield _step(f"fun_induction {call}", cost)
            if others := _generalisable(goal, [local for local in goal.locals if local.name in words]):
                yield _step(f"fun_induction {call} generalizing {' '.join(others)}", cost + 0.2)
        if definition.depth == 0 and definition.name not in _LOGIC:
            yield _step(f"unfold {definition.name}", 2.6 + 0.7 * extra)
    for index, term in enumerate(goal.scrutinees):
        yield _step(f"cases {_fresh(goal, 'hc')} : {term}", 2.9 + 0.3 * index)


def _by_locals(goal: Goal) -> Iterator[Move]:
    """A variable that a call is stuck on is the one to take apart."""
    inductive = [local for local in goal.locals if local.constructors is not None]
    data = sorted((x for x in inductive if x.used and not x.is_proof), key=lambda local: -local.blocks)
    facts = [x for x in inductive if x.is_proof and x.head not in ("Eq", "Nat.le", "Int.NonNeg")]
    again = has_induction_hypothesis(goal)
    for local in data[:_MAX_SPLITS] + facts[-_MAX_SPLITS:]:
        idle = 0.0 if local.blocks else 0.3 if local.is_proof else 0.9 if again or data[0].blocks else 0.3
        if local.head in _NUMBERS:
            yield _step(f"cases {local.name}", 3.0)
        elif not local.recursive:
            yield _step(f"cases {local.name}", 0.9 if local.constructors == 1 else 1.2 + idle)
        else:
            yield _step(f"cases {local.name}", (1.3 if again else 2.2) + 1.5 * idle)
            cost = (3.2 if again else 1.5) + idle + 0.1 * (local.head == "Nat")
            yield _step(f"induction {local.name}", cost)
            if others := _generalisable(goal, [local]):
                yield _step(f"induction {local.name} generalizing {' '.join(others)}", cost + 0.1)
    if any(local.kind == "Eq" for local in goal.locals):
        yield _step("subst_vars", 2.0)


def has_induction_hypothesis(goal: Goal) -> bool:
    return any(local.name.startswith("ih") for local in goal.locals)


def _generalisable(goal: Goal, majors: Sequence[Local]) -> list[str]:
    """The variables that an induction on `majors` neither depends on nor takes along."""
    fixed = {major.name for major in majors}
    for local in goal.locals:
        fixed |= {local.name} if not local.is_proof and not fixed.isdisjoint(local.needs) else set()
    for local in reversed(goal.locals):
        fixed |= {local.name, *local.needs} if local.is_setting or local.name in fixed else set()
    return [x.name for x in goal.locals if x.used and not x.is_proof and x.name not in fixed]


def _fresh(goal: Goal, stem: str) -> str:
    names = {local.name for local in goal.locals}
    return next(name for index in range(len(names) + 1) if (name := f"{stem}{index or ''}") not in names)


def with_premises(goal: Goal, unfolding: Unfolding, premises: Sequence[Premise]) -> Iterator[Move]:
    """Many together for `grind`, which picks its own instances, and few at a time for the rest."""

    def ranked(chosen: Iterable[Premise], count: int) -> Iterator[tuple[float, str]]:
        return ((_doubt(premise) + 0.08 * rank, premise.name) for rank, premise in enumerate(list(chosen)[:count]))

    simp_all, near = _simplifier(goal), unfolding.near
    finished = [premise for premise in premises if not premise.rests_on]
    for rank, pool in enumerate([finished, premises][: 1 + (len(finished) < len(premises))]):
        usable = [premise for premise in pool if premise.grinds]
        for count, unfolded, cost in ((4, near, 0.0), (12, near, 0.3), (8, (), 0.6), (30, near, 0.9)) if usable else ():
            lemmas = (*unfolded, *(premise.name for premise in usable[:count]))
            yield Move("grind", cost + rank + _doubt(usable[0]), lemmas, is_crowded=True)
    rules = [premise for premise in premises if premise.rewrites and not premise.is_simp]
    if rules[1:]:
        yield Move(simp_all, 0.3 + _doubt(rules[1]), (*near, *(premise.name for premise in rules[:4])), onward=1.5)
    for cost, name in ranked(rules, 10):
        yield Move(simp_all, cost + 0.1, (name,), onward=0.7, seconds=0.3)
        if near:
            yield Move(simp_all, cost + 0.5, (*near, name), onward=0.9, seconds=0.3)
        yield _step(f"rw [{name}]", cost + 1.0, risky=True)
    for cost, name in ranked((premise for premise in premises if premise.unwrites), 5):
        yield _step(f"rw [← {name}]", cost + 1.4, risky=True)
    for cost, name in ranked((premise for premise in premises if premise.applies), 6):
        yield _step(f"apply {name}", cost + 0.6, risky=True)
        yield from (Move(f"apply {name} <;> {closer}", cost + 0.8) for closer in ("assumption", "omega", simp_all))
    given = {premise.name: premise.consequence for premise in premises}
    for cost, name in ranked((premise for premise in premises if premise.consequence), 4):
        yield _step(f"have {_fresh(goal, 'hp')} := {name} {given[name]}", cost + 1.2)


def _doubt(premise: Premise) -> float:
    return 3.5 * max(0, 0.75 - premise.relevance)


def conjectured(goal: Goal, conjectures: Iterable[tuple[Conjecture, Goal]]) -> Iterator[Move]:
    for rank, (conjecture, posed) in enumerate(conjectures):
        cost = 0.35 * rank + (0 if conjecture.evaluated else 1.2)
        tactic = f"have {conjecture.name} : {conjecture.statement} := ?_"
        if all(local.name != conjecture.name for local in goal.locals):
            yield Move(tactic, cost, onward=0, conjecture=(conjecture, posed))


def witnesses(goal: Goal, about: str, any_type: bool = False) -> list[str]:
    """Terms to try where a proof needs a piece of data. `about` is the text of what must then hold of it."""
    near = [x.name for x in goal.locals if x.fits or (any_type and not x.is_proof and x.head != "Sort")][-_MAX_SPLITS:]
    numbers = [int(digits) for digits in re.findall(r"\b\d{1,9}\b", about)[:2]]
    beside = [str(number + offset) for number in numbers for offset in (0, 1, -1) if number + offset > 1]
    successors = [f"{x.name} + 1" for x in goal.locals if x.name in near and x.head in ("Nat", "Int")]
    others = [] if any_type else ["2", "3", "[]", "default", "inferInstance"]
    return list(dict.fromkeys([*near, "0", "1", *beside, *successors, *others]))
