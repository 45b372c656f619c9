"""The values to try in the data holes of a proof, such as the first sorry of `⟨sorry, sorry⟩`."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from askfirst.lean.wire import Checked, Goal
from askfirst.protocol.targets import Hole
from askfirst.provers.moves import witnesses

_MAX_GENERIC_CHOICES = 40


@dataclass(frozen=True)
class WitnessGroup:
    """Data holes, and the proof holes whose goals mention them."""

    data_holes: Sequence[Hole]
    proof_holes: Sequence[Hole]
    candidates: Sequence[Sequence[str]] = ()
    """Each has one term for each of `data_holes`. Lean derived them from the goals of `proof_holes`."""

    def list_choices(self, data_goals: Sequence[Goal]) -> Iterator[dict[str, str]]:
        """Yield values by hole id: `candidates`, then generic terms for `data_goals`, the goals of `data_holes`."""
        conclusions = " ".join(hole.goal.rpartition("⊢")[2] for hole in (*self.data_holes, *self.proof_holes))
        generic = itertools.product(*(witnesses(goal, conclusions) for goal in data_goals))
        choices = [*map(tuple, self.candidates), *itertools.islice(generic, _MAX_GENERIC_CHOICES)]
        for choice in dict.fromkeys(choices):
            if len(choice) == len(self.data_holes) and not any("✝" in term for term in choice):
                yield {hole.id: term for hole, term in zip(self.data_holes, choice, strict=True)}


def group_holes(holes: Sequence[Hole], probed: Checked, hole_by_edit: Mapping[int, Hole]) -> list[WitnessGroup]:
    """Return the groups that `probed`, a probe of all the `holes` at once, reports.

    If it reports none for some data hole, all the `holes` form one group.
    """
    data_holes = [hole for hole in holes if hole.kind == "data"]
    groups = [
        WitnessGroup(
            [hole_by_edit[e] for e in group.witnesses], [hole_by_edit[e] for e in group.proofs], group.candidates
        )
        for group in probed.witness_groups
    ]
    if {hole.id for group in groups for hole in group.data_holes} == {hole.id for hole in data_holes}:
        return groups
    return [WitnessGroup(data_holes, [hole for hole in holes if hole.kind == "proof"])]
