"""The reasons for which the gate rejects a change."""

from dataclasses import dataclass
from enum import IntEnum


class Tier(IntEnum):
    BUILD = 0
    AXIOMS = 1
    REPLAY = 2
    STATEMENTS = 3


@dataclass(frozen=True, order=True)
class Objection:
    tier: Tier
    module: str
    text: str
    subject: str = ""
    """The text with which the person can allow this change. It is empty if the change can never be allowed."""

    def __str__(self) -> str:
        return f"{self.module}: {self.text}" if self.module else self.text
