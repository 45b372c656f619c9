"""The failures of the gate's own machinery."""

from askfirst.errors import AskfirstError


class CheckerError(AskfirstError):
    """A step of the gate crashed, was killed or gave incomplete output, so the change has no verdict."""
