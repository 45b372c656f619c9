"""What a run has lost to damaged trace rows, and whether its spend is still known."""

from dataclasses import dataclass, field

from askfirst.trace import events


@dataclass
class DamageLog:
    rows: list[events.Damaged] = field(default_factory=list)
    skipped_event_count: int = 0
    """The intact events that could not be applied, because they depend on a lost one."""
    lost_reservation_count: int = 0
    """The lost `calling` events for which no intact event gives the cost."""
    has_lost_budget: bool = False
    """Whether a lost row may have held the budget, or the target that a cost belongs to."""

    @property
    def is_budget_unknown(self) -> bool:
        return self.has_lost_budget or self.lost_reservation_count > 0

    def add_row(self, row: events.Damaged) -> None:
        """Record that `row` is unreadable."""
        self.rows.append(row)
        self.lost_reservation_count += row.lost_kind == "calling"
        self.has_lost_budget |= row.lost_kind in ("started", None)

    def settle_lost_reservation(self) -> None:
        """Record that an intact event gives the cost of a call whose `calling` event is lost."""
        self.lost_reservation_count = max(0, self.lost_reservation_count - 1)

    def describe_damage(self) -> list[str]:
        """Return a sentence for each damaged row, and for each consequence of the damage."""
        sentences = [row.description for row in self.rows]
        if self.skipped_event_count:
            sentences.append(f"Events left out because they depend on a damaged row: {self.skipped_event_count}.")
        if self.is_budget_unknown:
            sentences.append(
                "The remaining budget of this run is unknown, so it makes no more model calls. "
                "A new run reuses its proofs."
            )
        return sentences
