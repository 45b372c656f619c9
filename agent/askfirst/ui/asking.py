"""Questions, for a person to read."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from askfirst.trace.questions import Question
from askfirst.ui.text import count, plain, shortened

_MAX_NAMED = 5
_MAX_IN_FULL = 20


def _headline(question: Question) -> Text:
    name = plain(question.decl or "example", "bold default") + plain(
        f"  {question.file}:{question.line}", "not bold dim"
    )
    return plain(f"{question.id}  ", "cyan") + name + plain("  blocking" * question.blocking, "not bold yellow")


def headlines(questions: Sequence[Question]) -> Iterator[Text]:
    yield from (
        _headline(q) + plain(f"  {q.question.partition(chr(10))[0][:70]}", "not bold default") for q in questions
    )
    yield plain(f"{count(len(questions), 'question')}.")


def question_lines(question: Question) -> Iterator[Text]:
    yield _headline(question)
    if question.counterexample:
        yield plain(question.counterexample, "magenta", indent=2)
    yield plain(question.question, "bold", indent=2)
    yield plain(shortened(question.goal, 20), indent=4)
    for line in (question.diff or "").splitlines():
        yield plain(line, {"-": "red", "+": "green"}.get(line[:1], ""), indent=4)
    if question.proof:
        yield plain(shortened(question.proof, 12, head=True), indent=4)
    if names := question.unblocks:
        more = f" and {len(names) - _MAX_NAMED} more" if names[_MAX_NAMED:] else ""
        yield plain(f"It unblocks {', '.join(names[:_MAX_NAMED])}{more}.", indent=2)
    yield from (
        plain("· " + shortened(tried, 12, head=True).replace("\n", "\n  "), "dim", indent=2) for tried in question.tried
    )


def questions_lines(questions: Sequence[Question], where: str) -> Iterator[Text]:
    """`where` holds the arguments of `answer` that name the project and the run, each after a space."""
    for question in questions[:_MAX_IN_FULL]:
        yield from question_lines(question)
        yield plain(f"askfirst answer{where} --id {question.id} {question.answer_options}\n", "cyan", indent=2)
    yield from map(_headline, questions[_MAX_IN_FULL:])
    yield plain(
        f"{count(len(questions), 'question')}, the most valuable first." if questions else "No question is waiting."
    )
