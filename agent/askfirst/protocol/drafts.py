"""What askfirst would write for one target."""

import difflib
import textwrap
from collections.abc import Mapping

from pydantic import Field

from askfirst.record import Record


class Restatement(Record):
    """A change to a theorem's signature: the text from its name to the end of its conclusion."""

    old: str
    new: str

    @property
    def diff(self) -> str:
        lines = difflib.ndiff(self.old.split("\n"), self.new.split("\n"))
        return "\n".join(line for line in lines if not line.startswith("?"))


class Draft(Record):
    fills: dict[str, str] = Field(default_factory=dict)
    """Proofs by hole id, for some or all of the holes."""
    lemmas: str = ""
    """Helper theorems, which go above the declaration."""
    names: tuple[str, ...] = ()
    """Theirs."""
    statement: Restatement | None = None
    """Only ever one that the person approved."""

    def adding(self, fills: Mapping[str, str], lemmas: str = "") -> Draft:
        joined = "\n\n".join(filter(None, (self.lemmas, textwrap.dedent(lemmas).strip())))
        return self.model_copy(update={"fills": self.fills | dict(fills), "lemmas": joined})
