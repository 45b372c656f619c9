"""The methods and failure rules that the person writes, in `askfirst-methods.toml` beside the lakefile."""

import json
import textwrap
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError

from askfirst.errors import AskfirstError
from askfirst.paths import resolve_inside_repository
from askfirst.protocol.methods import DEFINITIONS, LEMMAS, SLOT, Book, Method, Profile, Rule
from askfirst.record import Record
from askfirst.settings import spelt_alike
from askfirst.text_files import read_toml

FILE = "askfirst-methods.toml"
MAX_METHODS = 500

_Several = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class _Profiled(Record):
    model_config = ConfigDict(extra="forbid")

    conclusion: str = ""
    mentions: _Several = ()

    @property
    def profile(self) -> Profile:
        return Profile(conclusion=self.conclusion, mentions=self.mentions)


class _Method(_Profiled):
    plan: _Several = Field(min_length=1)
    locals: dict[str, str] = Field(default_factory=dict)


class _Rule(_Profiled):
    method: str
    reason: str


class _File(Record):
    model_config = ConfigDict(extra="forbid")

    method: dict[str, _Method] = Field(default_factory=dict, max_length=MAX_METHODS)
    rule: tuple[_Rule, ...] = Field(default=(), max_length=MAX_METHODS)


def _alike(table: Any) -> Any:
    return spelt_alike(table, FILE) if isinstance(table, dict) else table


def read_book(folder: Path) -> Book:
    if not (folder / FILE).is_file():
        return Book()
    resolve_inside_repository(folder, FILE, "The method file")
    tables = _alike(read_toml(folder / FILE))
    if isinstance(tables.get("method"), dict):
        tables["method"] = {name: _alike(table) for name, table in tables["method"].items()}
    if isinstance(tables.get("rule"), list):
        tables["rule"] = list(map(_alike, tables["rule"]))
    try:
        file = _File.model_validate(tables)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
        causes = {"extra_forbidden": "there is no such key", "missing": "it is missing"}
        cause = causes.get(fault["type"], fault["msg"].lower().replace("tuple", "list"))
        raise AskfirstError(f"In {FILE}, at `{place}`: {cause}. docs/methods.md has the format.") from None
    return Book(
        methods=tuple(_checked(name, written) for name, written in file.method.items()),
        rules=tuple(Rule(method=rule.method, profile=rule.profile, reason=rule.reason) for rule in file.rule),
    )


def _checked(name: str, written: _Method) -> Method:
    plan = tuple(textwrap.dedent(step).strip() for step in written.plan)
    for slot in (slot for step in plan for slot in SLOT.findall(step)):
        if slot not in (*written.locals, DEFINITIONS, LEMMAS):
            example = f'`locals = {{ {slot} = "List" }}`'
            raise AskfirstError(f"In {FILE}, the method `{name}` does not say what `${slot}` is, as {example} would.")
    return Method(name=name, plan=plan, locals=written.locals, profile=written.profile)


def as_text(method: Method) -> str:
    """An entry for the file. There it takes the place of a mined method of the same name."""

    def quoted(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    def step(text: str) -> str:
        is_block = "\n" in text and "''" not in text + "'"
        return "'''\n" + textwrap.indent(text, "  ") + "'''" if is_block else quoted(text)

    lines = [f"[method.{quoted(method.name)}]", "plan = [", *(f"  {step(text)}," for text in method.plan), "]"]
    if method.locals:
        lines.append(f"locals = {{ {', '.join(f'{quoted(k)} = {quoted(v)}' for k, v in method.locals.items())} }}")
    lines += [f"{key} = {quoted(value)}" for key, value in method.profile.model_dump().items() if value]
    return "\n".join(lines)
