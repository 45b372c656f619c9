"""What a check of a statement can say. It never says that a statement is right."""

from typing import Literal

from pydantic import Field

from askfirst.record import Record

Check = Literal["false", "boundary", "vacuous", "junk value", "measurability", "prose", "displaced", "broken"]


class Finding(Record):
    file: str
    line: int
    decl: str | None
    check: Check
    verdict: Literal["refuted", "suspicious", "error"]
    """`error` goes with the check `broken`: the statements of `file` could not be checked."""
    evidence: str
    values: dict[str, str] = Field(default_factory=dict)
    """A counterexample, by the names of the statement's variables."""
    negation: str | None = None
    """For `refuted`: the proposition that the kernel accepted a proof of."""

    @property
    def is_failure(self) -> bool:
        """Whether the finding makes `audit` fail."""
        return self.verdict != "suspicious"
