"""Describing the exceptions that cost a target, and keeping the tracebacks of those that are bugs in askfirst."""

import tempfile
import traceback

from askfirst.errors import AskfirstError
from askfirst.lean.faults import Interrupted
from askfirst.orchestrator.session import Session
from askfirst.record import encodable
from askfirst.state import StateFolder


def report_exception(session: Session, error: Exception) -> str:
    """Return the cause to show for `error`. An unexpected error's traceback goes to a new log file of `session`."""
    if isinstance(error, AskfirstError | Interrupted):
        return encodable(str(error))
    logs = StateFolder.of(session.workspace.project.folder, session.settings).logs
    with tempfile.NamedTemporaryFile(dir=logs, prefix="error-", suffix=".log", delete=False) as log:
        log.write(encodable("".join(traceback.format_exception(error))).encode())
    return encodable(f"a fault in askfirst: {error!r}; its traceback is in {log.name}")
