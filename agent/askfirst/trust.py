"""Which settings a project may make by itself, and the user's approval of the others.

An approval is for one project directory and one content of its settings file, and is stored outside the project.
"""

import hashlib
import json
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from askfirst import kept, paths
from askfirst.errors import AskfirstError
from askfirst.record import Record, digest

UNRESTRICTED_SETTINGS = frozenset(
    {
        *("jobs", "search_seconds", "candidate_seconds", "salvage_seconds", "worker_memory_gb", "leave", "without"),
        *("allow_other_lean", "back_end", "replay", "methods", "spiral_families", "edits"),
        *("target_time", "agents", "patience", "effort", "thinking", "max_tokens", "stall_seconds", "outage_limit"),
        *("remedies", "protocol", "researcher", "plan_first", "similar_proofs"),
    }
)
"""A project may give these any value. A setting that is in none of the sets here always needs approval."""
LIMIT_SETTINGS = frozenset({"budget", "target_budget", "time_limit"})
"""A project may lower these."""
PATH_SETTINGS = frozenset({"state_dir", "mission", "prompts"})
"""A project may point these into its repository."""
TABLE_SETTINGS = frozenset({"prices", "arms"})
"""Each entry of these is merged, and judged, by itself."""

MODEL_ROLES = ("model", "research_model", "writer_model")
MODEL_SETTINGS = frozenset({"research_model", "writer_model", "prices", "budget", "target_budget", "prompts"})
"""These have no effect on a run that has no model."""

_DEFAULT_TARGET_SHARE = 0.25
_MAX_VALUE_LENGTH = 200


class RestrictedSetting(Record):
    """A setting that takes effect only with the user's approval."""

    key: tuple[str, ...]
    """Its name, followed by the keys of the entry if it is in a table."""
    value: Any
    reason: str

    @property
    def name(self) -> str:
        return ".".join(self.key)

    def format_value(self) -> str:
        """Return the whole value as one line of JSON."""
        return json.dumps(self.value, ensure_ascii=False)

    def is_set_in(self, values: Mapping[str, Any]) -> bool:
        """Return whether `values` has its own value for this setting, or for this entry of a table."""
        name, *entry = self.key
        return name in values and (not entry or entry[0].lower() in map(str.lower, values[name]))


class Approval(Record):
    """The outcome of `askfirst trust`."""

    subject: str
    """The path of the settings file, or `run` and the id of a run."""
    approved: bool
    """Whether it is approved now."""
    settings: tuple[RestrictedSetting, ...]
    """What in it needs approval."""


def split_restricted(
    project: Path, values: Mapping[str, Any], user_settings: Mapping[str, Any]
) -> tuple[dict[str, Any], list[RestrictedSetting]]:
    """Split the settings `values` that `project` supplies into those that need no approval, and the rest.

    `user_settings` has a value for every setting: the user's own, or the default.
    """
    allowed: dict[str, Any] = {}
    restricted: list[RestrictedSetting] = []

    def is_allowed(key: tuple[str, ...], value: Any, reason: str | None) -> bool:
        if reason:
            restricted.append(RestrictedSetting(key=key, value=value, reason=reason))
        return not reason

    for name, value in values.items():
        if name == "prices":
            for model, price in value.items():
                rates = {kind: rate for kind, rate in price.items() if rate is not None}
                is_allowed((name, model), rates, _describe_setting(name))
        elif name == "arms":
            # A key that is no setting is either a switch of the arm, or an error when the arm is used.
            guarded = user_settings.keys() - UNRESTRICTED_SETTINGS
            allowed[name] = {
                arm: {
                    key: entry
                    for key, entry in table.items()
                    if is_allowed((name, arm, key), entry, _describe_setting(key) if key in guarded else None)
                }
                for arm, table in value.items()
            }
        elif is_allowed((name,), value, _find_restriction(project, name, value, user_settings)):
            allowed[name] = value
    return allowed, restricted


def _find_restriction(project: Path, name: str, value: Any, user_settings: Mapping[str, Any]) -> str | None:
    """Return why `project` needs approval to give the setting `name` this `value`, or None if it does not."""
    if name in UNRESTRICTED_SETTINGS or (name == "model" and value in (None, "none")):
        return None
    if name in LIMIT_SETTINGS:
        limit = user_settings[name]
        if name == "target_budget" and limit is None:
            limit = user_settings["budget"] * _DEFAULT_TARGET_SHARE
        return None if limit is None or value <= limit else f"raises your limit of {limit:g}"
    if name in PATH_SETTINGS:
        # No approval covers a symlink, whose target can change. It is refused where the path is used.
        is_outside = not paths.is_inside_repository(project, value) and not paths.find_escaping_symlink(project, value)
        return "is outside the repository's working tree" if is_outside else None
    return _describe_setting(name)


def _describe_setting(name: str) -> str:
    if name in MODEL_ROLES:
        return "chooses a model"
    return "sets a price" if name == "prices" else "can affect spending, or reach outside the repository"


def refuse_unapproved(project: Path, file: str, settings: Sequence[RestrictedSetting]) -> None:
    """Raise an error that names `settings` of `file`, and the command that approves them, unless there are none."""
    if settings:
        raise AskfirstError(
            f"{file} cannot set {describe_settings(settings)} without your approval. Review the file, then run"
            f" `{format_trust_command(project)}` to approve it as it stands."
        )


def describe_settings(settings: Sequence[RestrictedSetting]) -> str:
    """Return the names, values and restrictions of `settings`, for a message."""
    return ", ".join(
        f"`{setting.name}` ({setting.format_value()[:_MAX_VALUE_LENGTH]}, which {setting.reason})"
        for setting in settings
    )


def format_trust_command(project: Path, *options: str) -> str:
    """Return the `askfirst trust` command line for `project`, with `options`."""
    return shlex.join(["askfirst", "trust", *([] if project == Path.cwd() else [str(project)]), *options])


def is_approved(project: Path, text: str) -> bool:
    """Return whether the user has approved `text` as the settings file of `project`."""
    return kept.recall(_locate_approval(project), _hash_text(text)) is not None


def approve_file(project: Path, text: str) -> None:
    """Record the user's approval of `text` as the settings file of `project`, replacing any earlier approval."""
    file = _locate_approval(project)
    file.parent.mkdir(parents=True, exist_ok=True)
    kept.replace(file, f"{_hash_text(text)}\n{project.resolve()}\n".encode(errors="replace"))


def revoke_approval(project: Path) -> None:
    """Remove the approval of the settings file of `project`, if there is one."""
    _locate_approval(project).unlink(missing_ok=True)


def _locate_approval(project: Path) -> Path:
    return paths.get_config_directory() / "approvals" / digest(str(project.resolve()))


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
