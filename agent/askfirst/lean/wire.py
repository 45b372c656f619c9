"""What askfirst's Lean programs answer. Each class mirrors a structure under `src/`."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from askfirst.lean.names import canonical
from askfirst.record import Record

ModuleName = Annotated[str, AfterValidator(canonical)]
IN_LEMMAS = "in the lemmas: "
"""How the worker begins a message whose position is in the helper lemmas."""


class Wire(Record):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class Position(NamedTuple):
    """Lines count from 1 and columns, in code points, from 0. Line endings change neither."""

    line: int
    column: int


Span = tuple[Position, Position]


class Mark(Wire):
    """A goal, as the diagnosis compares it with others."""

    text: str
    key: str
    head: str


class Synthesis(Wire):
    found: str | None = None
    trace: str
    candidates: tuple[str, ...]


class Note(Wire):
    severity: Literal["information", "warning", "error"]
    position: Position
    text: str
    kind: str | None = None
    """Lean's tag, or the worker's own: `askfirst.` and one of syntax, scope, screen, taken, axiom, sorry, statement,
    kernel, limit, timeout, barred and unwritten."""
    goals: tuple[Mark, ...] = ()
    unfound: str | None = Field(default=None, alias="class")
    """The class of an instance that was not found."""
    synthesis: Synthesis | None = None

    def __str__(self) -> str:
        return f"{self.position.line}:{self.position.column}: {self.severity}: {self.text}"


class Support(Wire):
    """An open sorry, by its declaration, or a non-standard axiom."""

    module: ModuleName
    decl: str
    is_axiom: bool


class Layout(Wire):
    parent: str
    first: bool
    alone: bool
    margin: int
    pinned: bool
    needs_tactic_mode: bool = False
    """The hole is a step of `conv` or `grind`, where ordinary tactics have to follow `tactic =>`."""


class Prerequisite(Wire):
    """A data sorry that has to be filled before another hole can be."""

    decl: str | None
    module: ModuleName
    position: Position | None


class Slot(Wire):
    """A sorry in the source."""

    start: Position
    stop: Position
    decl: str | None
    is_proof: bool
    decides: bool
    is_tactic: bool
    crowded: bool
    goals: tuple[str, ...]
    layout: Layout
    keyword: Position | None = None
    """For an axiom: where that word stands. Its hole is the empty place after its statement."""
    prerequisite: Prerequisite | None = None
    """A data sorry that its goal, or the statement of its declaration, depends on."""


class Command(Wire):
    start: Position
    stop: Position
    holes: tuple[Slot, ...]


class Statement(Wire):
    decl: str | None
    position: Position


class Opened(Wire):
    statements: tuple[Statement, ...]
    commands: tuple[Command, ...]
    errors: tuple[Note, ...]


class Local(Wire):
    name: str
    head: str
    kind: str
    is_proof: bool
    constructors: int | None
    recursive: bool
    used: bool
    fits: bool
    is_setting: bool
    needs: tuple[str, ...]
    blocks: int


class Definition(Wire):
    name: str
    module: ModuleName
    recursive: bool
    depth: int
    calls: tuple[str, ...]


class Goal(Wire):
    id: int
    text: str
    tag: str
    names: tuple[str, ...]
    """The names given to hypotheses that had none, as `rename_i` takes them."""
    head: str
    is_proof: bool
    entangled: bool
    branches: bool
    locals: tuple[Local, ...]
    definitions: tuple[Definition, ...]
    conclusion: str
    subjects: tuple[str, ...]
    scrutinees: tuple[str, ...]
    witnesses: tuple[str, ...]


class Probe(Wire):
    edit: int
    goal: Goal


class Usage(Wire):
    name: str
    unused: tuple[str, ...]
    is_standalone: bool
    properties: tuple[tuple[str, str], ...]


class WitnessGroup(Wire):
    """Data holes, and the proof holes whose goals mention them. Each hole is given by the index of its edit."""

    witnesses: tuple[int, ...]
    proofs: tuple[int, ...]
    candidates: tuple[tuple[str, ...], ...]


class Checked(Wire):
    messages: tuple[Note, ...]
    goals: tuple[str, ...] = ()
    remaining: int = 0
    rests_on: tuple[Support, ...] = ()
    probes: tuple[Probe, ...] = ()
    ran: bool = False
    helpers: tuple[str, ...] = ()
    assumes: bool = False
    gaps: tuple[Mark, ...] = ()
    bound: tuple[str, ...] = ()
    usages: tuple[Usage, ...] = ()
    witness_groups: tuple[WitnessGroup, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.errors

    @property
    def probed(self) -> list[Goal]:
        """Each distinct goal, once."""
        return list({probe.goal.text: probe.goal for probe in self.probes}.values())

    @classmethod
    def refusing(cls, kind: str, position: Position, text: str) -> Checked:
        return cls(messages=(Note(severity="error", position=position, text=text, kind=f"askfirst.{kind}"),))

    @property
    def errors(self) -> list[Note]:
        return [message for message in self.messages if message.severity == "error"]


class Stepped(Wire):
    error: str | None = None
    done: int = 0
    """How many of the tactics worked."""
    goals: tuple[Goal, ...] = ()
    suggestions: tuple[str, ...] = ()
    cites: tuple[str, ...] = ()
    """The constants in the proof, if it is complete."""
    rests_on: tuple[Support, ...] = ()


class Question(Wire):
    kind: Literal["whole", "forward", "backward", "contradiction", "bare", "always", "never", "guard", "measurability"]
    subject: str
    need: str
    goal: Goal | None


class Counterexample(Wire):
    values: tuple[tuple[str, str], ...]
    boundary: bool
    negation: str
    rests_on: tuple[Support, ...]


class Hunt(Wire):
    counterexample: Counterexample | None
    evaluated: int


class Theorem(Wire):
    name: str
    span: Span
    signature: Span
    binders_stop: Position
    conclusion: Span
    relation: Span | None = None
    proof: Span | None = None
    value: Span | None = None
    has_attributes: bool = False


class Outline(Wire):
    theorems: tuple[Theorem, ...]
    sequences: tuple[tuple[Span, ...], ...]
    values: tuple[Span, ...]


class Use(NamedTuple):
    constant: str
    holder: str
    """The declaration that it belongs to."""
    is_theorem: bool
    used: list[str]


class Described(Wire):
    name: str
    signature: str
    is_theorem: bool
    arity: int
    doc: str | None = None
    module: ModuleName
    lines: tuple[int, int] | None = None
    replaced_by: str | None = None
    mentions: tuple[str, ...]
    rests_on: tuple[Support, ...]


class Premise(Wire):
    name: str
    rewrites: bool
    unwrites: bool
    applies: bool
    consequence: str | None = None
    relevance: float
    is_simp: bool
    grinds: bool
    rests_on: tuple[Support, ...]


class Conjecture(Wire):
    name: str
    statement: str
    evaluated: int
    idle: tuple[str, ...]


class Word(Wire):
    root: str
    text: str
    constant: str | None = None
    is_theorem: bool
    unfolds: bool


class Shape(Wire):
    name: str
    head: str
    subjects: tuple[str, ...]
    locals: tuple[tuple[str, str], ...]
    steps: tuple[tuple[str | int, ...], ...]
    is_term: bool
    words: tuple[Word, ...]


class Queried(Wire):
    """Each kind of query fills in its own fields."""

    error: str | None = None
    found: tuple[Described, ...] = ()
    fitting: int = 0
    notable: tuple[Described, ...] = ()
    text: str = ""
    mentions: tuple[str, ...] = ()
    synthesis: Synthesis | None = None
    goals: tuple[Goal, ...] = ()
    modules: tuple[str, ...] = ()
    listed: tuple[tuple[str, str], ...] = ()
    here: str = ""
    stamps: tuple[str, ...] = ()
    states: tuple[tuple[str, ...], ...] = ()
    premises: tuple[Premise, ...] = ()
    conjectures: tuple[Conjecture, ...] = ()
    shapes: tuple[Shape, ...] = ()
