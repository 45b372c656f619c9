"""Settings: the user's own file, overridden by `askfirst.toml` beside the lakefile, overridden by flags."""

import difflib
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, PrivateAttr, ValidationError

from askfirst import paths, trust
from askfirst.errors import AskfirstError
from askfirst.protocol.mission import MAX_BYTES, Mission
from askfirst.record import ANY_CASE, Record
from askfirst.text_files import parse_toml, read_text

FILE = "askfirst.toml"
USER_FILE = "settings.toml"
_MAX_FILE_BYTES = 1_000_000
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1}
_PART = r"(\d+(?:\.\d+)?)\s*([dhms]|$)\s*"


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError("should be a duration such as 90s, 45m, 8h or 1h30m")
    return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_PART, text))


Duration = Annotated[float, BeforeValidator(_seconds), Field(allow_inf_nan=False)]


Dollars = Annotated[
    float,
    BeforeValidator(lambda value: value.strip().removeprefix("$") if isinstance(value, str) else value),
    Field(ge=0, allow_inf_nan=False),
]
Effort = Annotated[
    Literal["low", "medium", "high", "xhigh", "max"],
    ANY_CASE,
]
PathText = Annotated[
    str, BeforeValidator(lambda value: paths.expand_path(str(value)) if isinstance(value, str | Path) else value)
]


class Price(Record):
    """Dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid")

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class Settings(Record):
    """Each field is described in docs/settings.md."""

    model_config = ConfigDict(extra="forbid", validate_default=True)

    jobs: int | None = Field(default=None, ge=1)
    search_seconds: Duration = Field(default=15, ge=0)
    candidate_seconds: Duration = Field(default=20, gt=0)
    time_limit: Duration | None = Field(default=None, gt=0)
    worker_memory_gb: float = Field(default=4, gt=0, allow_inf_nan=False)
    leave: tuple[str, ...] = ()
    state_dir: PathText = ".askfirst"
    allow_other_lean: bool = False
    back_end: Annotated[Literal["worker", "server"], ANY_CASE] = "worker"
    salvage_seconds: Duration = Field(default=5, ge=0)
    replay: Annotated[Literal["dojo", "worker", "off"], ANY_CASE] = Field(
        default_factory=lambda: os.environ.get("ASKFIRST_REPLAY", "dojo"), validate_default=True
    )
    mission: PathText | None = None

    model: Annotated[str | None, BeforeValidator(lambda name: None if str(name).lower() in ("", "none") else name)] = (
        None
    )
    research_model: str | None = None
    writer_model: str | None = None
    budget: Dollars = 10
    target_budget: Dollars | None = None
    target_time: Duration = Field(default=3600, gt=0)
    agents: int | None = Field(default=None, ge=1)
    patience: int = Field(default=3, ge=1)
    effort: Effort | None = None
    thinking: bool = True
    max_tokens: int | None = Field(default=None, ge=1)
    prices: dict[str, Price] = Field(default_factory=dict)
    stall_seconds: Duration = Field(default=180, gt=0)
    outage_limit: Duration = Field(default=7200, ge=0)
    prompts: PathText = "prompts"
    remedies: bool = True
    protocol: bool = True
    researcher: bool = True
    plan_first: bool = False
    similar_proofs: bool = True
    methods: bool = True
    without: tuple[str, ...] = ()
    edits: Annotated[Literal["target", "free", "project"], ANY_CASE] = "target"
    arms: dict[str, dict[str, Any]] = Field(default_factory=dict)
    cluster: str | None = None
    cluster_packages: str | None = None
    spiral_families: tuple[str, ...] = ()
    share_ignored: tuple[str, ...] = ()

    _unapproved: tuple[trust.RestrictedSetting, ...] = PrivateAttr(default=())
    """The settings of the project's file that were left out, since the user has not approved it."""

    @classmethod
    def load(cls, folder: Path | None, /, **overrides: Any) -> Settings:
        """Return the settings of the project in `folder`, or the user's alone. An override of None has no effect.

        A setting of the project's file that needs approval and lacks it is left out, so the result is always safe to
        use. `require_approval` reports those that a command would have used.
        """
        user_values, flags = read_user_settings(), cls.flags(overrides)
        project_values: dict[str, Any] = {}
        unapproved: list[trust.RestrictedSetting] = []
        if folder and (text := read_project_file(folder)):
            project_values = parse_settings(text, FILE)
            if not trust.is_approved(folder, text):
                project_values, unapproved = split_restricted(folder, project_values)
        settings = cls.model_validate(merge_settings(user_values, project_values, flags))
        settings._unapproved = tuple(setting for setting in unapproved if not setting.is_set_in(flags))
        return settings

    @classmethod
    def flags(cls, overrides: dict[str, Any]) -> dict[str, Any]:
        """Return `overrides`, validated and without those that are None, in the form in which a run stores them."""
        given = _validate_settings({name: value for name, value in overrides.items() if value is not None}, "")
        return {name: "none" if value is None and name == "model" else value for name, value in given.items()}

    def require_approval(self, folder: Path, *names: str) -> None:
        """Raise if the project in `folder` has one of the settings `names` without approval.

        For a setting that is a path, also raise if a symlink of the project redirects it out of the repository.
        """
        trust.refuse_unapproved(folder, FILE, [setting for setting in self._unapproved if setting.key[0] in names])
        for name in sorted(trust.PATH_SETTINGS.intersection(names)):
            if path := getattr(self, name):
                paths.refuse_escaping_symlink(folder, path, f"The setting `{name}`")

    def require_approval_for_run(self, folder: Path, unused: Collection[str] = (), arms: Collection[str] = ()) -> None:
        """Raise if a run, an experiment or a model's audit would use a setting that lacks approval.

        `unused` names the settings that the command ignores, and `arms` the arms of the experiment.
        """
        unused = {
            *unused,
            *(() if self.model else trust.MODEL_SETTINGS),
            *(() if self.cluster else ["cluster_packages"]),
        }
        if not self.model and not self.cluster:
            unused.add("share_ignored")
        stems = {arm.partition("+")[0] for arm in arms}
        tables = [self.model_dump(), *(self.arms.get(stem, {}) for stem in stems)]
        models = {str(table.get(role)).lower() for table in tables for role in trust.MODEL_ROLES}
        used_entries = {"arms": stems, "prices": models | {model.partition(":")[2] for model in models}}
        relevant = [
            setting
            for setting in self._unapproved
            if (name := setting.key[0]) not in unused
            and (name not in used_entries or setting.key[1].lower() in used_entries[name])
        ]
        trust.refuse_unapproved(folder, FILE, relevant)
        self.require_approval(folder, *trust.PATH_SETTINGS.difference(unused))

    def read_mission(self, folder: Path) -> Mission | None:
        self.require_approval(folder, "mission")
        if not self.mission:
            return None
        path = folder / self.mission
        if path.is_dir() or path.suffix.lower() == ".tex":
            from askfirst.exchange import blueprint

            return blueprint.mission(blueprint.read(path, folder))
        return Mission.parse(read_text(path, MAX_BYTES))

    @property
    def agent_search_seconds(self) -> float:
        """How long the built-in search may work on a goal that an agent hands it."""
        return min(self.salvage_seconds, self.search_seconds)


def read_project_file(folder: Path) -> str:
    """Return the text of the settings file of the project in `folder`, which is empty if there is none."""
    if not (folder / FILE).is_file():
        return ""
    paths.resolve_inside_repository(folder, FILE, "The settings file")
    return read_text(folder / FILE, _MAX_FILE_BYTES)


def read_user_settings() -> dict[str, Any]:
    """Return the settings in the user's own file, which need no approval."""
    file = paths.get_config_directory() / USER_FILE
    return parse_settings(read_text(file, _MAX_FILE_BYTES), str(file)) if file.is_file() else {}


def set_file_approval(folder: Path, is_approved: bool | None) -> trust.Approval:
    """Approve the settings file in `folder` or revoke that, as `is_approved` says. None changes nothing."""
    if is_approved is False:
        trust.revoke_approval(folder)
    text = read_project_file(folder)
    restricted = split_restricted(folder, parse_settings(text, FILE))[1]
    if is_approved:
        if not (folder / FILE).is_file():
            raise AskfirstError(f"{folder} has no {FILE}, so there is nothing to approve.")
        trust.approve_file(folder, text)
    is_approved = trust.is_approved(folder, text)
    return trust.Approval(subject=str(folder / FILE), approved=is_approved, settings=tuple(restricted))


def parse_settings(text: str, file: str) -> dict[str, Any]:
    """Return the validated settings that `text` sets, as JSON values. `file` names it in error messages."""
    values = spelt_alike(parse_toml(text, file), file)
    if "cluster" in values:
        raise AskfirstError(f"{file} cannot set `cluster`: only the flag `--cluster` sends source to a cluster.")
    if "edits" in values:
        raise AskfirstError(f"In {file}, `edits` belongs to an arm: only an experiment lets agents edit freely.")
    for name in trust.TABLE_SETTINGS:
        if isinstance(table := values.get(name), dict):
            values[name] = {
                key.lower(): spelt_alike(row, file) if isinstance(row, dict) else row for key, row in table.items()
            }
            if len(values[name]) < len(table):
                raise AskfirstError(f"{file} has an entry of `{name}` twice, in different spellings.")
    return _validate_settings(values, f" in {file}")


def split_restricted(folder: Path, values: dict[str, Any]) -> tuple[dict[str, Any], list[trust.RestrictedSetting]]:
    """Split the validated `values` that the project in `folder` supplies: those that need no approval, and the rest."""
    return trust.split_restricted(folder, values, Settings.model_validate(read_user_settings()).model_dump())


def merge_settings(*layers: dict[str, Any]) -> dict[str, Any]:
    """Return the union of `layers`, where a later one wins. Prices and arms are merged entry by entry."""
    merged: dict[str, Any] = {}
    for layer in layers:
        tables = {
            name: merged.get(name, {}) | {key.lower(): row for key, row in layer[name].items()}
            for name in trust.TABLE_SETTINGS.intersection(layer)
        }
        merged |= layer | tables
    return merged


def _validate_settings(values: dict[str, Any], where: str) -> dict[str, Any]:
    """Return `values` as JSON values, or raise an error that says `where` the invalid one is."""
    try:
        return Settings.model_validate(values).model_dump(mode="json", include=set(values))
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(part for part in fault["loc"] if isinstance(part, str))
        where = where if fault["loc"][0] in values else " from the environment"
        if len(fault["loc"]) > 1 and fault["loc"][0] == "prices" and fault["type"] != "greater_than_equal":
            example = '`prices."my-model" = { input = 3, output = 15 }`'
            raise AskfirstError(f"The setting `{name}`{where} is wrong; a price reads {example}.") from None
        if fault["type"] == "extra_forbidden":
            known = list(Settings.model_fields)
            hint = suggest(name, known) or f"; the settings are {', '.join(known)}."
            raise AskfirstError(f"There is no setting `{name}`{where}{hint}") from None
        rule = fault["msg"].removeprefix("Value error, ").removeprefix("Input ").replace("tuple", "list")
        raise AskfirstError(f"The setting `{name}`{where} {rule}, but it is {fault['input']!r}.") from None
    except ValueError:  # The values of an arm have no declared type, so only the serializer sees them.
        raise AskfirstError(f"The setting `arms`{where} has a value that no setting can have.") from None


def spelt_alike(table: dict[str, Any], file: str = FILE) -> dict[str, Any]:
    """Let `Search-Seconds` mean `search_seconds`."""
    result: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in result:
            raise AskfirstError(f"{file} sets `{name}` twice, in different spellings.")
        result[name] = value
    return result


def suggest(name: str, known: list[str]) -> str:
    """The end of a sentence that offers the nearest known name, or nothing."""
    near = [other for other in known if other.lower().endswith("." + name.lower())]
    near = near or difflib.get_close_matches(name, known, n=1, cutoff=0.75)
    return f"; did you mean `{near[0]}`?" if near else ""
