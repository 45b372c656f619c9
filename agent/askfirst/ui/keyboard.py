"""`run --interactive`: the person answers and steers while the run goes on."""

import asyncio
import contextlib
import signal
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import cast, get_args

from rich.console import Console

from askfirst.errors import AskfirstError
from askfirst.orchestrator import person
from askfirst.orchestrator.run import Orchestrator
from askfirst.paths import expand_path, refuse_escaping_symlink
from askfirst.results import Receipt
from askfirst.tasks import stop
from askfirst.text_files import read_lines, read_text
from askfirst.trace.events import Steering
from askfirst.trace.outcome import result_of
from askfirst.trace.questions import Question, questions
from askfirst.ui import asking, summary
from askfirst.ui.text import plain

HELP = """\
Type an answer to the question above: lemma names, tactics, a sketch or prose. Or:
  /file PATH           answer with a file
  /approve             approve the proposed statement
  /statement TEXT      give a statement of your own
  /later               come back to this question after the others
  /list, /show ID      list the questions, or turn to one
  /next TARGET         work on this target next
  /route TARGET TEXT   pick its route
  /forbid TARGET TEXT  forbid a route; a tactic or lemma in backticks is then refused
  /skip [TARGET]       leave it alone in this run
  /status, /help
  /leave               let the run go on without you (Ctrl-D); Ctrl-C stops it
For TARGET, `.` is the question's own. End a line with \\ to go on to the next."""

_TICK = 0.3
_MAX_LINE_BYTES = 4 * person.MAX_ANSWER + 100
"""A line that is cut at this length is still too long for an answer, so it is refused and not misread."""
_MAX_QUEUED_LINES = 100

Reader = Callable[[], Awaitable[str | None]]


class Keyboard:
    def __init__(self, console: Console, project: str) -> None:
        self._console = console
        self._project = project
        self._shown: Question | None = None
        self._later: list[str] = []

    async def attend(self, orchestrator: Orchestrator) -> None:
        """Until the person leaves, or the run has nothing to do and nothing to ask."""
        self._console.print(plain("Questions will appear here. /help lists what else you can do.", "cyan"))
        async with _lines() as read:
            typing: asyncio.Task[str | None] | None = None
            try:
                while True:
                    self._turn_to_next(orchestrator)
                    if orchestrator.is_idle and not self._shown:
                        return
                    # Piped lines are for questions, so they wait until there is one.
                    if self._shown or sys.stdin.isatty():
                        typing = typing or asyncio.create_task(_whole(read))
                    await (asyncio.wait([typing], timeout=_TICK) if typing else asyncio.sleep(_TICK))
                    if typing and typing.done():
                        line, typing = typing.result(), None
                        if line is None or line.strip().lower() in ("/leave", "/quit"):
                            self._console.print(plain("The run goes on without you.", "cyan"))
                            return
                        try:
                            self._obey(orchestrator, line)
                        except AskfirstError as error:
                            self._console.print(plain(str(error), "red"))
            finally:
                await stop([typing] if typing else [])

    def _turn_to_next(self, orchestrator: Orchestrator) -> None:
        """A question stays until it is answered or no longer open, so that what is typed goes where it was meant."""
        waiting = questions(orchestrator.shop.run)
        if not self._shown or all(question.id != self._shown.id for question in waiting):
            order = {id: index + 1 for index, id in enumerate(self._later)}
            self._show(min(waiting, key=lambda question: order.get(question.id, 0), default=None))

    def _show(self, question: Question | None) -> None:
        self._shown = question
        if question:
            self._console.print(plain(""), *asking.question_lines(question), sep="\n")

    def _obey(self, orchestrator: Orchestrator, line: str) -> None:
        run, record = orchestrator.shop.run, orchestrator.shop.record
        word, _, rest = line.strip().partition(" ") if line.startswith("/") and line[1:2] != "-" else ("", "", line)
        word, rest = word.lower().removeprefix("/"), rest.strip() if word else rest
        if word in get_args(Steering):
            name, _, text = rest.partition(" ")
            name = self._question().target if name in ("", ".") else name
            record(steered := person.steer(run, name, cast(Steering, word), text))
            self._console.print(plain(Receipt.of(run, steered, True).message, "cyan"))
        elif word in ("file", "approve", "statement") or (not word and rest.strip()):
            path = _locate_answer_file(orchestrator, rest.strip("'\"")) if word == "file" else None
            text = read_text(path, 4 * person.MAX_ANSWER) if path else "" if word else rest
            record(
                answered := person.answer(
                    run, self._question().id, text, word == "approve", rest * (word == "statement")
                )
            )
            self._console.print(plain(Receipt.of(run, answered, True).message, "cyan"))
            self._shown = None
        elif word == "later":
            self._later.append(self._question().id)
            self._shown = None
        elif word == "list":
            self._console.print(*asking.headlines(questions(run)), sep="\n")
        elif word == "show" and (found := [question for question in questions(run) if question.id == rest.lower()]):
            self._show(found[0])
        elif word == "status":
            self._console.print(
                *summary.run_lines(
                    result_of(run).model_copy(update={"state": "running"}), self._project, name_run=True
                ),
                sep="\n",
            )
        elif word == "help":
            self._console.print(plain(HELP))
        elif word:
            raise AskfirstError(
                f"There is no question `{rest}`." if word == "show" else f"There is no /{word}; try /help."
            )

    def _question(self) -> Question:
        if not self._shown:
            raise AskfirstError("No question is waiting. /route TARGET TEXT gives advice without one.")
        return self._shown


def _locate_answer_file(orchestrator: Orchestrator, name: str) -> Path:
    """Return the file that `/file` names by `name`, relative to the current directory."""
    try:
        path = Path(expand_path(name)).absolute()
    except ValueError as error:
        raise AskfirstError(f"The path of /file {error}, but it is {name!r}.") from None
    refuse_escaping_symlink(orchestrator.session.workspace.project.folder, path, "The file")
    return path


async def _whole(read: Reader) -> str | None:
    text = await read()
    while text is not None and text.endswith("\\") and len(text) <= _MAX_LINE_BYTES:
        text = f"{text[:-1]}\n{await read() or ''}"
    return text


@contextlib.asynccontextmanager
async def _lines() -> AsyncIterator[Reader]:
    """Lines as they are typed, with progress printed above them, or from a pipe. None at the end."""
    if sys.stdin.isatty():
        from prompt_toolkit import PromptSession
        from prompt_toolkit.patch_stdout import patch_stdout

        async def typed() -> str | None:
            try:
                return await session.prompt_async("> ", handle_sigint=False)
            except KeyboardInterrupt:
                signal.raise_signal(signal.SIGINT)
            except EOFError:
                pass
            return None

        with contextlib.redirect_stdout(sys.stderr), patch_stdout(raw=True):
            session = PromptSession[str]()
            yield typed
        return

    loop, lines = asyncio.get_running_loop(), asyncio.Queue[str | None]()
    capacity = threading.Semaphore(_MAX_QUEUED_LINES)

    async def read_piped_line() -> str | None:
        line = await lines.get()
        capacity.release()
        return line

    def pump() -> None:
        # Unbuffered, since a daemon thread must hold no lock when Python exits.
        with contextlib.suppress(RuntimeError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as pipe:
            for line in read_lines(pipe, _MAX_LINE_BYTES):
                capacity.acquire()
                loop.call_soon_threadsafe(lines.put_nowait, line.decode("utf-8-sig", "replace").rstrip("\r\n"))
            for _ in range(2):
                loop.call_soon_threadsafe(lines.put_nowait, None)

    threading.Thread(target=pump, daemon=True).start()
    yield read_piped_line
