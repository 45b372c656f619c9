"""askfirst closes the sorries of a Lean 4 project. Start from `Project`."""

from askfirst.errors import AskfirstError

TYPE_CHECKING = False  # Not from `typing`: under `python -m askfirst`, the current directory could still shadow that.
if TYPE_CHECKING:
    from askfirst.api import Project

__all__ = ["AskfirstError", "Project"]


def __getattr__(name: str) -> object:
    """`Project` is imported when first used, so that `askfirst --help` does not wait for it."""
    if name == "Project":
        from askfirst.api import Project

        return Project
    raise AttributeError(name)
