"""What a compiled module declares, as `Gate.lean` reports it from a process that runs none of its code."""

import hashlib
from typing import Annotated, Literal

from pydantic import AfterValidator, ValidationInfo

from askfirst.lean.wire import ModuleName, Position, Support, Wire

FROM_LEAN = "from Lean"
"""The validation context in which terms arrive written out, to be kept only as digests."""


def _digest(text: str, info: ValidationInfo) -> str:
    return hashlib.sha256(text.encode()).hexdigest() if info.context == FROM_LEAN else text


Digest = Annotated[str, AfterValidator(_digest)]
Place = tuple[ModuleName, str]
"""A module, and a name in it."""


class Entry(Wire):
    name: str
    """Unique in its module."""
    decl: str
    is_example: bool
    lines: tuple[int, int] | None
    """None for a constant that Lean generated."""
    columns: tuple[int, int]
    """The columns at which it starts and ends on its `lines`."""
    kind: str
    visibility: str
    universes: int
    type: Digest
    value: Digest
    binders: str
    """Whether each binder is explicit, implicit or an instance."""
    mentions: tuple[Place, ...]
    rests_on: frozenset[Support]
    through: tuple[Place, ...]

    @property
    def label(self) -> str:
        if self.is_example and self.lines:
            return f"the example at line {self.lines[0]}"
        holder, _, last = self.decl.rpartition(".")
        part = {"_default": "the default of", "_unsafe_rec": "the code of"}.get(last)
        return f"{part} `{holder}`" if part else f"`{self.decl}`"

    @property
    def start(self) -> Position | None:
        return Position(self.lines[0], self.columns[0]) if self.lines else None

    def contains_position(self, position: Position | None) -> bool:
        """Return whether `position` is in the source of this declaration."""
        return bool(
            position and self.start and self.lines and self.start <= position < (self.lines[1], self.columns[1])
        )

    def is_within(self, other: Entry) -> bool:
        """Return whether this is a `where` or `let rec` helper of `other`."""
        return self.decl.startswith(f"{other.decl}.") and other.contains_position(self.start)


class Hazard(Wire):
    """A declaration for which the kernel's acceptance is no evidence."""

    decl: str
    reason: str
    is_malformed: bool
    """False if it is well formed, but was not replayed since that would run compiled code."""


class SourceFact(Wire):
    """Something that a module's source says and that its constants do not."""

    kind: Literal["attribute", "keyword", "check", "example", "syntax", "rule"]
    """A `keyword` such as `instance` stands for an attribute. A `rule` is a macro or an elaborator."""
    text: str
    """Its tokens, without comments, layout or proofs."""
    position: Position
    name: str | None
    """The declaration that an `attribute` command names, or the syntax kind that is declared or interpreted."""
    is_local: bool
    shadows: str | None
    """For new syntax: a text that it matches and that already had a meaning."""


class FailedLine(Wire):
    """A line with an error that belongs to no declaration, so that what it was to declare is unknown."""

    number: int
    text: str


class Summary(Wire):
    module: ModuleName
    fault: str | None = None
    """Why the module cannot be read."""
    refusal: str | None = None
    """Why the kernel refuses it."""
    imports: frozenset[ModuleName] = frozenset()
    entries: tuple[Entry, ...] = ()
    sorries: tuple[str, ...] = ()
    """For each sorry, the name of the declaration that holds it."""
    hazards: tuple[Hazard, ...] = ()
    facts: tuple[SourceFact, ...] | None = None
    """None if its source was not inspected."""
    build_error: str | None = None
    """Why Lake could not build it. The entries are then those that Lean declared despite the errors."""
    failed_lines: tuple[FailedLine, ...] = ()

    def find_entry_at(self, position: Position) -> Entry | None:
        """Return the innermost declaration whose source contains `position`."""
        around = (entry for entry in self.entries if entry.contains_position(position))
        return max(around, key=lambda entry: (entry.start, -len(entry.name), entry.name), default=None)

    def with_examples_of(self, other: Summary) -> Summary:
        """Add the examples of the same source compiled so as to keep them."""
        examples = tuple(entry for entry in other.entries if entry.is_example)
        names = {entry.name for entry in examples}
        return self.model_copy(
            update={
                "fault": self.fault or other.fault,
                "refusal": self.refusal or other.refusal,
                "entries": self.entries + examples,
                "hazards": tuple(dict.fromkeys(self.hazards + other.hazards)),
                "sorries": self.sorries + tuple(name for name in other.sorries if name in names),
            }
        )
