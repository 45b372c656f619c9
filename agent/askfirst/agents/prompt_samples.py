"""Sample variables for every template, with which a project's overrides are rendered before anything is built."""

from askfirst.protocol.brief import Brief, Failure
from askfirst.protocol.drafts import Restatement
from askfirst.protocol.targets import Hole, Target
from askfirst.protocol.unknowns import Advice, Answer, DeadEnd, Unknown
from askfirst.settings import Settings

_TEXT = "text"


def get_switches(settings: Settings, has_search: bool) -> dict[str, bool]:
    """Return the variables of a system prompt under `settings`. `has_search` is whether the built-in search is on."""
    return {
        "search": has_search,
        **{name: getattr(settings, name) for name in ("protocol", "researcher", "plan_first")},
    }


def create_samples(is_populated: bool) -> dict[str, dict[str, object]]:
    """Return the variables of each template, by its name.

    If `is_populated`, every flag is true and every list and optional value is set. Otherwise none is.
    """
    texts = (_TEXT, _TEXT) if is_populated else ()
    role = "writer" if is_populated else "researcher"
    switches: dict[str, object] = dict.fromkeys(get_switches(Settings(), True), is_populated)
    briefing = {"brief": _create_brief(is_populated), "role": role, "turns": 10 if is_populated else 0}
    hole = Hole(id="h1", file="Demo.lean", line=1, column=1, decl="other", kind="proof", goal="⊢ True")
    other = Target(file=hole.file, module="Demo", decl=hole.decl, line=1, holes=(hole,))
    return {
        **dict.fromkeys(("researcher", "writer", "bare", "outside", "lean"), switches),
        **{name: {"role": role, "stated": is_populated} for name in ("nudge", "wrap-up")},
        "brief": briefing,
        "task": briefing | {"others": [other] if is_populated else [], "rejection": _TEXT if is_populated else None},
        "advice": {"said": [_TEXT]},
        "auditor": {},
        "reading": {"decl": "sample", "signature": _TEXT, "definitions": texts, "prose": [_TEXT]},
    }


def _create_brief(is_populated: bool) -> Brief:
    text = _TEXT if is_populated else None
    question = Unknown(id="q1", kind="route", question=_TEXT, blocking=True)
    details = {
        "answer": Answer(by="agent", text=_TEXT),
        "proposal": Restatement(old=_TEXT, new=_TEXT),
        **dict.fromkeys(("assumption", "counterexample"), _TEXT),
    }
    lists = {
        **dict.fromkeys(("findings", "prose", "definitions", "facts", "related", "similar", "methods"), (_TEXT, _TEXT)),
        "tactics": ("ring", "linarith"),
        "unknowns": (question, question.model_copy(update=details), question.model_copy(update={"deferred": True})),
        "advice": (Advice(text=_TEXT, question=_TEXT), Advice(text=_TEXT)),
        "dead_ends": (DeadEnd(text=_TEXT, by="person"), DeadEnd(text=_TEXT, by="lean")),
        "failures": (Failure(proof=_TEXT, reason=_TEXT, step=_TEXT), Failure(proof=_TEXT, reason=_TEXT)),
    }
    return Brief.model_validate(
        {
            **(lists if is_populated else dict.fromkeys(lists, ())),
            **{"label": "sample", "file": "Demo.lean", "line": 1, "lean": "4", "imports": ("Demo.Basic",)},
            **{"source": _TEXT, "goals": {"h1": "⊢ True"}, "serves": text, "route": text, "notes": text or ""},
            **{"has_gap": is_populated, "searched": is_populated, "is_parked": False},
            "last_outcome": "cut-off" if is_populated else None,
        }
    )
