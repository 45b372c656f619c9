"""Budgets as ceilings: a call's worst case is set aside before the call is made. Pure."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

FEWEST_TOKENS = 4_000
"""The lowest `max_tokens` that a call is reduced to. Thinking counts towards it, so less rarely holds a tool call."""
MIN_SHARE_DOLLARS = 0.25
"""The smallest default share of a budget for one target or trial. A smaller one would not pay for a useful call."""


@dataclass(frozen=True)
class Reservation:
    target: str
    max_tokens: int
    dollars: float


class Purse:
    def __init__(
        self, ceiling: float, each: Callable[[], float], spent: Mapping[str, float], unconfirmed: float = 0
    ) -> None:
        """`each` gives the ceiling of one target. `unconfirmed` may have been billed for calls that broke off."""
        self.ceiling = ceiling
        self.each = each
        self._spent = defaultdict(float, spent)
        self._total = sum(spent.values()) + unconfirmed
        self._held: list[Reservation] = []

    @property
    def left(self) -> float:
        return self.ceiling - self._total

    def left_for(self, target: str) -> float:
        return min(self.left, self.each() - self._spent[target])

    def reserve(
        self, target: str, worst_case: Callable[[int], float], wanted: int, min_tokens: int = FEWEST_TOKENS
    ) -> Reservation | Literal["wait", "run", "target"]:
        """Room for `wanted` output tokens, or as many as fit. Otherwise `wait`, or whose budget has run out.

        A call is shortened only if it would not fit even were the calls in flight to cost nothing, and never below
        `min_tokens`.
        """
        own = self.each() - self._spent[target]
        room = min(self.left, own)
        least = min(min_tokens, wanted)
        if worst_case(least) > room:
            return "run" if self.left <= own else "target"
        tokens = least - 1 + bisect.bisect_right(range(least, wanted + 1), room, key=worst_case)
        held, held_here = (sum(r.dollars for r in self._held if only in (None, r.target)) for only in (None, target))
        if worst_case(tokens) > min(self.left - held, own - held_here):
            return "wait"
        self._held.append(Reservation(target, tokens, worst_case(tokens)))
        return self._held[-1]

    def settle(self, reservation: Reservation, cost: float, unconfirmed: float = 0) -> None:
        self._held.remove(reservation)
        self.charge(reservation.target, cost, unconfirmed)

    def charge(self, target: str, cost: float, unconfirmed: float = 0) -> None:
        self._spent[target] += cost
        self._total += cost + unconfirmed
