"""Loading a stored experiment, which may have arrived with the project, in order to resume it."""

import math
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from askfirst.ablation.arms import Arm
from askfirst.ablation.design import Design
from askfirst.errors import AskfirstError
from askfirst.lean.toolchain import Say
from askfirst.orchestrator.provenance import restore_flags
from askfirst.settings import Settings
from askfirst.state import StateFolder
from askfirst.trust import UNRESTRICTED_SETTINGS


def sign_design(home: StateFolder, design: Design) -> None:
    """Record that the flags and arms of `design` are the user's own."""
    home.sign_values(*_list_signed_values(design))


def load_newest_design(home: StateFolder, given: Mapping[str, Any], say: Say) -> Design | None:
    """Return the newest experiment's design, with only the flags and arms that resuming it may take over.

    `given` are the flags of the command that resumes it.
    """
    if not (file := max(home.experiments.glob("*/design.json"), default=None)):
        return None
    try:
        design = Design.model_validate_json(file.read_bytes())
    except ValidationError:
        design = None
    if not design or design.id != file.parent.name or not 0 <= design.trial_budget < math.inf:
        raise AskfirstError(f"{file} is damaged; remove its directory, or drop --resume to start a new experiment.")
    is_signed = home.is_signed(*_list_signed_values(design))
    flags = restore_flags(home, f"Experiment {design.id}", design.flags, given, is_signed, say)
    if "model" in design.flags and "model" in given:  # The caller refuses a change of model.
        flags["model"] = design.flags["model"]
    settings = Settings.load(home.project, **flags | dict(given))
    arms = {
        name: arm
        if is_signed or arm.settings.keys() <= UNRESTRICTED_SETTINGS
        else Arm.named(name, settings, home.project)
        for name, arm in design.arms.items()
    }
    return design.model_copy(update={"flags": flags, "arms": arms})


def _list_signed_values(design: Design) -> list[object]:
    return ["experiment", design.model_dump(mode="json", include={"id", "flags", "arms", "trial_budget"})]
