"""The tools, as every agent sees them. Each class's docstring and fields are what a model reads."""

import inspect
import re
from typing import Annotated, Any, ClassVar, Self

from pydantic import AliasChoices, BaseModel, Field, ValidationError, model_validator
from pydantic.json_schema import GenerateJsonSchema

from askfirst.protocol.unknowns import Kind
from askfirst.record import ANY_CASE
from askfirst.work.lookup import QueryKind

Text = Annotated[str, Field(max_length=4_000)]
Code = Annotated[str, Field(max_length=100_000)]


class Misuse(Exception):
    """A call that was not carried out. The message tells the agent what to do."""


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class Arguments(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


class Tool(Arguments):
    name: ClassVar[str]

    @classmethod
    def definition(cls, search: bool = True) -> dict[str, Any]:
        """Where the built-in search is off, nothing is said of it."""
        schema = cls.model_json_schema(schema_generator=_Untitled)
        del schema["title"], schema["description"]
        description = re.sub(r"(?<=\S)\n(?=[^-\n])\s*", " ", inspect.cleandoc(cls.__doc__ or ""))
        if not search:
            description = re.sub(
                r" [^.]*built-in search[^.]*\.| and salvaged| for a proof and(?= for)", "", description
            )
            schema["properties"].pop("search", None)
        return {"name": cls.name, "description": description, "input_schema": schema}

    @classmethod
    def read(cls, given: object) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, fault['loc'])) or 'input'}: {fault['msg']}" for fault in error.errors()[:4]]
            raise Misuse(f"`{cls.name}` was not run. {'; '.join(faults)}.") from None


class OnHole(Tool):
    hole: Text = Field("", description="The id of a hole. Needed only if several are open.")


class Offering(OnHole):
    lemmas: Code = Field(
        "", description="Helper theorems to go above the declaration, in its namespace and with its `variable`s."
    )
    search: bool = Field(True, description="False skips the built-in search, which adds some seconds to a failure.")


class StatedUnknown(Arguments):
    kind: Annotated[Kind, ANY_CASE] = Field(
        "name",
        description="Lean answers name, signature, instance and claim at once. A route unknown is for research, and"
        " then for the person. mathematics and statement go to the person.",
    )
    question: Text = Field("", validation_alias=AliasChoices("question", "text"), description="In plain words.")
    query: Text = Field("", description="For the kinds that Lean answers: the query, as `ask_lean` takes it.")
    blocking: bool = Field(False, description="True only if no proof is worth trying until it is answered.")
    assumption: Text = Field("", description="What you would go on under, should nobody answer.")
    id: Text = Field("", description="To update an unknown that was stated before.")
    answer: Text = Field("", description="Your own answer to a route unknown or an undecided claim.")
    proposal: Text = Field("", description="For kind statement: the whole new signature, for the person to approve.")
    counterexample: Text = Field("", description="Required with a proposal: why the present statement is false.")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        return {"question": given} if isinstance(given, str) else given


class StateUnknowns(Tool):
    """State your route, and what you do not know. Proofs are refused until you have, and while a blocking unknown is
    open. Lean's answers come back in the result. An empty list is fine for an easy goal. Call it again when the route
    changes or a new unknown turns up; earlier unknowns stay until they are settled."""

    name = "state_unknowns"
    route: Text = Field(description="One plan, concrete enough to write the proof from.")
    unknowns: list[StatedUnknown] = Field(default_factory=list, max_length=20)
    names: list[Text] = Field(
        default_factory=list,
        max_length=30,
        description="The lemmas that it needs. Lean checks these, and those in the route.",
    )
    dead_ends: list[Text] = Field(default_factory=list, max_length=20, description="What you saw fail, and why.")


class Query(Arguments):
    kind: Annotated[QueryKind, ANY_CASE]
    query: Text = ""


class AskLean(OnHole):
    """Ask Lean about everything that the file imports, in the context of the goal, whose variables you may use. It is
    quick, so ask several things at once. The kinds:
    - name: a name or a guess at one, such as `List.length_fliter_le`. Finds misspelt and renamed ones.
    - words: such as `length of filtered list`.
    - pattern: a term with `_` that occurs in the statement, such as `(List.filter _ _).length ≤ _`.
    - goal: lemmas that fit the goal, or the proposition that you give.
    - signature: the exact type of a name or a term. For a definition, its source too.
    - instance: such as `DecidableEq α`. Gives the synthesis trace.
    - claim: a proposition. Lean looks for a proof and for a counterexample. Bind new variables with `∀`."""

    name = "ask_lean"
    queries: list[Query] = Field(min_length=1, max_length=20)


class ReadFile(Tool):
    """Read a file of the project, or the source of a module that the target's file imports."""

    name = "read_file"
    path: Text = Field(description="Such as `Demo/Basic.lean` or `Init.Data.List.Lemmas`. A folder is listed.")
    start: int = Field(1, ge=1, description="The first line.")
    lines: int = Field(120, ge=1, description="At most 400 are shown.")


class TryProofs(Offering):
    """Check up to 8 candidates for the hole, in order, and see their errors and goals. The first that works is kept as
    the proof. Write `sorry` for a step to see its goal. Failing steps and sorries are given to the built-in search,
    which often finishes a proof whose outline is right."""

    name = "try_proofs"
    proofs: list[Code] = Field(min_length=1, max_length=8, description="Each replaces the `sorry`: a term, or `by …`.")


class SubmitProof(Offering):
    """Submit one proof for the hole. It is checked and salvaged as in `try_proofs`, and kept if it works. To split a
    hard target, give `lemmas` whose proofs are `sorry`, and a proof that uses them: each is checked for falsity and
    becomes a target of its own, and the whole is kept once all are proved."""

    name = "submit_proof"
    proof: Code = Field(description="What replaces the `sorry`: a term, or `by …`. Not the declaration.")


class SaveNotes(Tool):
    """Leave notes for whoever takes this target up next, who sees nothing else of your work. They replace the earlier
    notes."""

    name = "save_notes"
    notes: Annotated[str, Field(max_length=8_000)] = Field(
        description="The steps that work, verbatim, and the goal left."
    )
    dead_ends: list[Text] = Field(default_factory=list, max_length=20, description="What fails, and why.")


RESEARCHER: tuple[type[Tool], ...] = (StateUnknowns, AskLean, ReadFile, TryProofs)
WRITER: tuple[type[Tool], ...] = (*RESEARCHER, SubmitProof, SaveNotes)
