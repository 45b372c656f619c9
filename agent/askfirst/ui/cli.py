"""The command line."""

import gc
import signal
import sys
from typing import Annotated

import typer

from askfirst.errors import AskfirstError
from askfirst.ui.commands import asking, checking, measuring, proving, reviewing, serving, trusting
from askfirst.ui.commands.shared import say

_MAX_CAUSE_LENGTH = 200

app = typer.Typer(
    help="Close the sorries of a Lean 4 project, with every proof checked by the kernel.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (proving, asking, reviewing, checking, serving, measuring, trusting):
    app.add_typer(group.app)


def _version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib import metadata

        print(f"askfirst {metadata.version('askfirst')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(50_000)  # Imports and folding make many objects and few cycles.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:  # under nohup, a hang-up is ignored
            signal.signal(ending, _interrupt)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        app(prog_name="askfirst")
    except (AskfirstError, OSError) as error:
        about_file = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}."
        say(f"askfirst: {about_file or error}")
        sys.exit(2)
    except Exception as error:
        say(f"askfirst: {_report_internal_error(error)}")
        sys.exit(2)


def _report_internal_error(error: Exception) -> str:
    """Write the traceback of `error` to a log file that only the user can read, and return a sentence about it."""
    import tempfile
    import traceback

    summary = f"Internal error ({type(error).__name__}: {str(error).partition(chr(10))[0][:_MAX_CAUSE_LENGTH]})"
    try:
        with tempfile.NamedTemporaryFile(prefix="askfirst-error-", suffix=".log", delete=False) as log:
            log.write("".join(traceback.format_exception(error)).encode(errors="replace"))
    except OSError as cause:
        return f"{summary}; its traceback could not be saved: {cause.strerror}."
    return f"{summary}; please report it, with the traceback in {log.name}."


def _interrupt(*_: object) -> None:
    signal.raise_signal(signal.SIGINT)
