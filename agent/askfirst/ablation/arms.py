"""An arm is a set of settings for the one orchestrator."""

from pathlib import Path
from typing import Any

from askfirst.errors import AskfirstError
from askfirst.provers.moves import TACTICS
from askfirst.provers.sources import PARTS
from askfirst.record import Record
from askfirst.settings import FILE, Settings, merge_settings, spelt_alike, suggest

_UNKNOWNS: dict[str, Any] = {"researcher": False, "remedies": False, "similar_proofs": False}
_BARE = _UNKNOWNS | {"edits": "free", "protocol": False}
BUILT_IN: dict[str, dict[str, Any]] = {
    "search": {"search": True, "agents_work": False},
    "bare": _BARE,
    "plan": _BARE | {"plan_first": True},
    "unknowns": _UNKNOWNS,
    "research": _UNKNOWNS | {"researcher": True},
    "full": {},
}
_WHOLE = {"bare-project": _BARE | {"edits": "project"}}
_SWITCHES = ("search", "answers")
_PARTS = {
    "protocol": True,
    "researcher": True,
    "plan_first": False,
    "remedies": True,
    "similar_proofs": True,
    "methods": True,
}
"""As in `full`, whatever the project's own settings say."""
_SHARED = {"model", "budget", "target_budget", "cluster", "jobs", "state_dir", "arms", "mission", "time_limit", "leave"}


class Arm(Record):
    search: bool
    answers: bool
    agents_work: bool
    settings: dict[str, Any]

    @property
    def edits(self) -> str:
        return str(self.settings.get("edits", "target")).lower()

    def apply_to(self, base: Settings) -> dict[str, Any]:
        """Return the values of `base`, overridden by the arm's settings other than those that all arms share."""
        return merge_settings(base.model_dump(), {k: v for k, v in self.settings.items() if k not in _SHARED})

    @classmethod
    def named(cls, name: str, base: Settings, folder: Path) -> Arm:
        """`full+search` is the arm `full` with the built-in search on, and `bare+answers` has the person's answers."""
        stem, *extras = name.split("+")
        own = {key.lower(): spelt_alike(table) for key, table in base.arms.items()}
        known = BUILT_IN | _WHOLE
        table = own.get(stem, {"like": stem})
        if (like := str(table.get("like", "full")).lower()) not in known:
            end = suggest(like, [*known, *own]) or f"; the arms are {', '.join([*known, *own])}."
            raise AskfirstError(f"There is no arm `{like}`, built in or in this project's {FILE}{end}")
        if odd := [extra for extra in extras if extra not in _SWITCHES]:
            raise AskfirstError(f"An arm can take +search and +answers, but not +{odd[0]}.")
        if shared := sorted(_SHARED & table.keys()):
            raise AskfirstError(f"The arm `{stem}` cannot set `{shared[0]}`, which is the same for all arms.")
        settings = _PARTS | known[like] | table | dict.fromkeys(extras, True)
        switches = {switch: settings.pop(switch, False) for switch in _SWITCHES}
        agents_work = settings.pop("agents_work", True)
        settings.pop("like", None)
        if not all(isinstance(value, bool) for value in (*switches.values(), agents_work)):
            raise AskfirstError(f"In the arm `{stem}`, `search` and `answers` should be true or false.")
        checked = Settings.load(folder, **settings)
        for word in set(checked.without).difference(TACTICS, PARTS):
            end = suggest(word, [*TACTICS, *PARTS]) or f"; it uses {', '.join([*TACTICS, *PARTS])}."
            raise AskfirstError(f"The arm `{stem}` is without `{word}`, which the search does not use{end}")
        if checked.edits != "target" and (checked.protocol or checked.researcher or checked.remedies):
            raise AskfirstError(
                f'The arm `{stem}` has free edits, so make it `like = "bare"`, with no protocol or remedies.'
            )
        return cls(**switches, agents_work=agents_work, settings=settings)
