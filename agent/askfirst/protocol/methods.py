"""Methods: plans over tactics, the goals that they fit, and the rules that bar them. Pure."""

import fnmatch
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import Field

from askfirst.record import Record

Verdict = Literal["won", "lost", "barred", "unfit"]

SLOT = re.compile(r"\$([\w']+)")
DEFINITIONS, LEMMAS = "definitions", "lemmas"
"""The slots that take lists: the goal's definitions, and the premises that the search selects."""

_MAX_PER_SUBJECT = 300
_HOPELESS = 12
"""A mined method that has lost this often on one kind of goal, and never won there, is barred from it."""


class Profile(Record):
    """A goal, or what is asked of one."""

    conclusion: str = ""
    """The head constant of the goal, under its binders."""
    mentions: tuple[str, ...] = ()

    def lack_in(self, goal: Profile) -> str | None:
        """What a goal lacks of this, if anything."""
        if self.conclusion not in ("", goal.conclusion):
            return f"the goal is not `{self.conclusion}`"
        missing = (name for name in self.mentions if name not in goal.mentions)
        return next((f"the goal does not mention `{name}`" for name in missing), None)


class Method(Record):
    name: str
    plan: tuple[str, ...]
    """Tactics with slots, run in turn for as long as they work."""
    locals: dict[str, str] = Field(default_factory=dict)
    """For each slot that takes a local: the head of its type."""
    profile: Profile = Field(default_factory=Profile)
    """A person's method needs all of it. A mined one fits the goals that resemble it."""
    source: str | None = None
    """The declaration that it was mined from."""
    cites: tuple[str, ...] = ()


class Rule(Record):
    method: str
    """A name, in which `*` stands for anything."""
    profile: Profile
    reason: str


class Book(Record):
    """What the person has written."""

    methods: tuple[Method, ...] = ()
    rules: tuple[Rule, ...] = ()


class Use(Record):
    """What became of a method on one goal."""

    method: str
    verdict: Verdict
    why: str = ""

    def __str__(self) -> str:
        return f"{self.method} {'is ' * (self.verdict in ('barred', 'unfit'))}{self.verdict}: {self.why}"


class Records:
    """Wins and losses, by method and by the conclusion of the goal."""

    def __init__(self) -> None:
        self._counts: defaultdict[str, Counter[tuple[str, Verdict]]] = defaultdict(Counter)

    def add(self, goal: Profile, uses: Iterable[Use]) -> None:
        for use in uses:
            self._counts[use.method][goal.conclusion, use.verdict] += 1

    def total(self, method: str, verdict: Verdict) -> int:
        return sum(count for (_, which), count in self._counts.get(method, Counter()).items() if which == verdict)

    def promise(self, method: str) -> float:
        """1 for a method with no record, and between 0.5 and 1.5 for any other."""
        wins, losses = self.total(method, "won"), self.total(method, "lost")
        return 0.5 + (3 * wins + 3) / (3 * wins + losses + 6)

    def rules_for(self, method: Method) -> Iterator[Rule]:
        counts = self._counts.get(method.name, Counter()) if method.source else Counter()
        for (conclusion, verdict), count in counts.items():
            if verdict == "lost" and count >= _HOPELESS and not counts[conclusion, "won"]:
                reason = f"it has lost {count} times on such goals, and never won"
                yield Rule(method=method.name, profile=Profile(conclusion=conclusion), reason=reason)


def rules_on(method: Method, book: Book, records: Records) -> list[Rule]:
    return [*(rule for rule in book.rules if fnmatch.fnmatchcase(method.name, rule.method)), *records.rules_for(method)]


class Shelf:
    """Mined methods, by what the goals that they came from mention."""

    def __init__(self, methods: Iterable[Method] = ()) -> None:
        self.methods: dict[tuple[str, str | None], Method] = {}
        self._mentioning: defaultdict[str, list[Method]] = defaultdict(list)
        self.add(methods)

    def add(self, methods: Iterable[Method]) -> None:
        for method in methods:
            if self.methods.setdefault((method.name, method.source), method) is method:
                for name in method.profile.mentions:
                    self._mentioning[name].append(method)

    def count(self, name: str) -> int:
        return len(self._mentioning.get(name, ()))

    def near(self, goal: Profile) -> Iterator[Method]:
        for name in goal.mentions:
            yield from self._mentioning.get(name, [])[-_MAX_PER_SUBJECT:]


def resembling(shelves: Iterable[Shelf], goal: Profile, decl: str) -> list[tuple[float, Method]]:
    """Each with a likeness up to 1, the likest first. Rare constants count most, and so do the words of the names."""
    shelves = list(shelves)
    size, weights = sum(len(shelf.methods) for shelf in shelves), dict[str, float]()

    def weight(names: Iterable[str]) -> float:
        for name in (names := set(names)) - weights.keys():
            weights[name] = math.log(2 + size / (1 + sum(shelf.count(name) for shelf in shelves)))
        return math.fsum(map(weights.__getitem__, names))

    def likeness(method: Method) -> float:
        theirs, named = set(method.profile.mentions), set(words_of(method.source or ""))
        terms = weight(ours & theirs) / weight(ours | theirs)
        names = len(words & named) / max(1, len(words | named))
        return 0.6 * terms + 0.3 * names + 0.1 * (method.profile.conclusion == goal.conclusion)

    ours, words = set(goal.mentions), set(words_of(decl))
    near = {(method.name, method.source or ""): method for shelf in shelves for method in shelf.near(goal)}
    ranked = sorted((-likeness(method), key) for key, method in near.items())
    return [(-score, near[key]) for score, key in ranked]


def words_of(decl: str) -> list[str]:
    """Those of a declaration's own name, without its namespace."""
    return [word for word in decl.rpartition(".")[2].split("_") if word]
