"""What is taken over from a stored run, which may have arrived with the project.

The flags of a run, and the changes of statement that were approved in it, count as the user's only if they are signed.
A run is signed when the user starts it, or approves it with `askfirst trust --run`.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from askfirst.errors import AskfirstError
from askfirst.lean.toolchain import Say
from askfirst.settings import Settings, split_restricted
from askfirst.state import StateFolder
from askfirst.trace.events import Answered
from askfirst.trace.state import RunState
from askfirst.trace.store import Trace
from askfirst.trace.target import TargetState
from askfirst.trust import Approval, RestrictedSetting, describe_settings, format_trust_command

_NEVER_RESTORED = ("time_limit", "cluster", "state_dir")
_UNSIGNED = "has no signature of yours (an earlier askfirst stored it, it was moved, or it came with the project)"


def split_stored_flags(home: StateFolder, stored: Mapping[str, Any]) -> tuple[dict[str, Any], list[RestrictedSetting]]:
    """Split the unsigned flags `stored` as if the project had supplied them: the harmless ones, and the rest."""
    return split_restricted(home.project, Settings.flags(_select_restorable(stored)))


def restore_flags(
    home: StateFolder, subject: str, stored: Mapping[str, Any], given: Mapping[str, Any], is_signed: bool, say: Say
) -> dict[str, Any]:
    """Return those of the `stored` flags that resuming `subject`, such as "Run 1", takes over.

    Raise if they are not signed and name a model, unless the flags `given` now name one too.
    """
    if is_signed:
        return _select_restorable(stored)
    allowed, restricted = split_stored_flags(home, stored)
    ignored = [setting for setting in restricted if not setting.is_set_in(given)]
    if any(setting.name == "model" for setting in ignored):
        raise AskfirstError(
            f"{subject} {_UNSIGNED}, so it cannot set {describe_settings(ignored)}. To resume it, pass --model again"
            " with any other flags that you want, or pass `--model none`."
        )
    remark = f" It cannot set {describe_settings(ignored)}; pass the flags that you want again." if ignored else ""
    say(f"{subject} {_UNSIGNED}. Its stored results are not checked again until they are applied.{remark}")
    return allowed


def _select_restorable(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in stored.items() if name not in _NEVER_RESTORED}


def has_signed_flags(home: StateFolder, run: RunState) -> bool:
    """Return whether the user gave, or has approved, the stored flags of `run`."""
    return home.is_signed("flags", run.id, run.flags)


def sign_flags(home: StateFolder, run_id: str, flags: Mapping[str, Any]) -> None:
    """Record that the user gave the run `run_id` these `flags`."""
    home.sign_values("flags", run_id, flags)


def sign_future_approvals(home: StateFolder, trace: Trace, run: RunState) -> None:
    """Record that each change of statement in `run` is the user's, provided that it has none yet."""
    has_approval = any(run_id == run.id and _is_approval(answer) for run_id, answer in trace.list_answers())
    if not has_approval and not _list_statement_changes(run.everyone.values()):
        home.sign_values("statements", run.id)


def require_signed_approvals(home: StateFolder, run: RunState, targets: Iterable[TargetState]) -> None:
    """Raise if `run` changes the statement of one of `targets`, and the approval of that may not be the user's."""
    if (changes := _list_statement_changes(targets)) and not home.is_signed("statements", run.id):
        raise AskfirstError(
            f"Run {run.id} {_UNSIGNED}, and it changes a statement: {describe_settings(changes)}. If you approved"
            f" that, run `{format_trust_command(home.project, '--run', run.id)}`."
        )


def select_repeatable_answers(home: StateFolder, trace: Trace) -> dict[str, Answered]:
    """Return the latest answer to each question in `trace`, passing over the approvals of runs that are not signed."""
    return {
        answer.id: answer
        for run_id, answer in trace.list_answers()
        if not _is_approval(answer) or home.is_signed("statements", run_id)
    }


def set_run_approval(home: StateFolder, run: RunState, is_approved: bool | None) -> Approval:
    """Sign `run` or remove its signatures, as `is_approved` says, and return its approval. None changes nothing."""
    settings = (*split_stored_flags(home, run.flags)[1], *_list_statement_changes(run.everyone.values()))
    records = [("flags", run.id, run.flags), ("statements", run.id)]
    for record in records if is_approved is not None else ():
        (home.sign_values if is_approved else home.remove_signature)(*record)
    is_signed = all(home.is_signed(*record) for record in records)
    return Approval(subject=f"run {run.id}", approved=is_signed, settings=settings)


def _is_approval(answer: Answered) -> bool:
    return bool(answer.statement) or answer.approves_vacuous


def _list_statement_changes(targets: Iterable[TargetState]) -> list[RestrictedSetting]:
    return [
        RestrictedSetting(key=(known.target.label,), value=statement, reason="replaces its statement")
        for known in targets
        for statement in dict.fromkeys(
            [*(draft.statement.new for draft in (known.merged, known.found) if draft.statement), known.approved]
        )
        if statement
    ]
