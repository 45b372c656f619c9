"""The method library, as one target's search consults it."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field

from askfirst.lean.wire import Goal
from askfirst.protocol.methods import Book, Method, Records, Shelf, Use, resembling, rules_on
from askfirst.provers import plans
from askfirst.provers.moves import Move

_MAX_MINED = 14
_MAX_CITING = 5
_MAX_CITED = 30


@dataclass
class Advisor:
    decl: str
    book: Book
    records: Records
    fetch: Callable[[], Awaitable[Sequence[Shelf]]]
    """The mined methods. Mining is put off until a goal has resisted the cheapest tactics."""
    passed_over: Collection[str] = ()
    """The methods that an earlier search of this target has tried."""
    uses: dict[str, Use] = field(default_factory=dict)
    goal: Goal | None = None
    """The first that it was consulted on."""
    cited: list[str] = field(default_factory=list)
    """The theorems that the proofs of the likest statements use."""

    async def ranked(self, goal: Goal, mined: bool = True) -> list[tuple[float, Method]]:
        """The methods that fit and are not barred, each with its promise, the best first."""
        self.goal, profile = self.goal or goal, plans.profile_of(goal)
        near = resembling(await self.fetch(), profile, self.decl) if mined else []
        for _, method in near[:_MAX_CITING]:
            swaps = plans.analogy(method.source or "", self.decl)
            names = (name for cited in method.cites for name in (plans.reworded(cited, swaps), cited))
            self.cited = list(dict.fromkeys([*self.cited, *names]))[:_MAX_CITED]
        seen, found = set(self.passed_over), list[tuple[float, Method]]()
        for likeness, method in [*((1.0, method) for method in self.book.methods), *near]:
            if method.name in seen or not method.plan or len(found) == len(self.book.methods) + _MAX_MINED:
                continue
            seen.add(method.name)
            rules = [rule for rule in rules_on(method, self.book, self.records) if not rule.profile.lack_in(profile)]
            if not method.source and (lack := method.profile.lack_in(profile)):
                self.uses.setdefault(method.name, Use(method=method.name, verdict="unfit", why=lack))
            elif rules:
                self.uses.setdefault(method.name, Use(method=method.name, verdict="barred", why=rules[0].reason))
            else:
                found.append((likeness * self.records.promise(method.name), method))
        return sorted(found, key=lambda pair: -pair[0])

    def moves(self, goal: Goal, ranked: Sequence[tuple[float, Method]], lists: dict[str, Sequence[str]]) -> list[Move]:
        return [
            Move(
                "\n".join(plan),
                max(0, 1 - promise) + 0.08 * rank + 0.4 * variant,
                onward=0.5 + 2.5 * max(0, 0.7 - promise),
                seconds=2,
                risky=True,
                plan=plan,
                method=method.name,
            )
            for rank, (promise, method) in enumerate(ranked)
            for variant, plan in enumerate(dict.fromkeys(plans.filled(method, goal, self.decl, lists)))
        ]

    def tried(self, method: str, why: str) -> None:
        if method not in self.uses or self.uses[method].verdict not in ("lost", "won"):
            self.uses[method] = Use(method=method, verdict="lost", why=why)

    def won(self, method: str) -> None:
        self.uses[method] = Use(method=method, verdict="won")
