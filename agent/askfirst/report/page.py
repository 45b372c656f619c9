"""The HTML report: one file, with no script and nothing to fetch."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from askfirst.errors import AskfirstError
from askfirst.markup import replace_control_characters
from askfirst.protocol.targets import Status
from askfirst.report import discovery, graph
from askfirst.state import StateFolder
from askfirst.trace import events
from askfirst.trace.events import Event
from askfirst.trace.outcome import result_of
from askfirst.trace.questions import questions
from askfirst.trace.state import RunState
from askfirst.trace.story import Entry, entry
from askfirst.workspace.repository import GitError, run_git

_MARK = "<!doctype html><!-- askfirst -->"
_MAX_ENTRIES = 120
_MAX_BODY = 6_000
_ORDER = ("waiting", "refuted", "vacuous", "error", "open", "conditional", "proved", "skipped")


def render(name: str, **values: object) -> str:
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return _MARK + replace_control_characters(templates.get_template(name).render(values))


def save(page: str, file: Path) -> Path:
    if file.is_file() and file.stat().st_size and not file.read_bytes().startswith(_MARK.encode()):
        raise AskfirstError(f"{file} was not written by askfirst; name another file.")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(page, encoding="utf-8", errors="replace")
    return file


def write_report(home: StateFolder, id: str, history: Sequence[tuple[float, Event]], file: Path | None = None) -> Path:
    run, curve, sources = RunState(id), list[tuple[float, int]](), dict[str, str]()
    stories: defaultdict[str, list[tuple[int, Entry]]] = defaultdict(list)
    by_role: defaultdict[str, float] = defaultdict(float)
    remedies: Counter[tuple[str, bool]] = Counter()
    for at, event in history:
        if not run.apply_stored(at, event):
            continue
        if isinstance(event, events.Prepared | events.Merged | events.Ended) and run.snapshot:
            curve.append((run.seconds, run.sorries_left))
        if isinstance(event, events.Prepared):
            sources |= event.sources
        elif isinstance(event, events.Assessed):
            remedies[event.mode, event.helped] += 1
        elif isinstance(event, events.Replied | events.CallFailed) and (
            talk := run.everyone[event.target].conversation
        ):
            by_role[talk.began.role] += event.cost
        if isinstance(event, events.OnTarget) and (told := entry(event)):
            known = run.everyone[event.target]
            title = f"{known.target.label}: {told.title}" if known.parent else told.title
            stories[known.root.id].append((run.count, Entry(title, told.body[:_MAX_BODY], told.tone)))
    edges = graph.edges_of(run, (event for _, event in history))
    targets = sorted(run.targets.values(), key=lambda known: _ORDER.index(known.status))
    page = render(
        "run.html.j2",
        run=run,
        result=result_of(run).seen_in(home),
        project=home.project.name,
        folder=shlex.quote(str(home.project)),
        questions=questions(run),
        discoveries=list(discovery.notes(run)),
        targets=targets,
        anchors={known.id: f"t{index}" for index, known in enumerate(targets)},
        tally={
            status: count for status in get_args(Status) if (count := sum(known.status == status for known in targets))
        },
        sources=sources,
        stories={id: story[-_MAX_ENTRIES:] for id, story in stories.items()},
        diffs=_diffs(home.project, run),
        curve=curve,
        edges=edges,
        nodes={node.id: node for node in graph.laid_out(edges)},
        modes=Counter(label.mode for known in targets for _, label in known.labels).most_common(),
        remedies=remedies,
        by_role=sorted(by_role.items(), key=lambda pair: -pair[1]),
        dearest=sorted((known for known in targets if known.cost), key=lambda known: -known.cost)[:12],
    )
    return save(page, file or home.report(id))


def _diffs(folder: Path, run: RunState) -> dict[str, list[str]]:
    """By commit, from one call of git. There are none if the branch's commits are gone."""
    try:
        options = ["--format=%x00%H", "--patch", "--unified=2", "--no-ext-diff", "--no-textconv", "--no-color"]
        log = run_git(folder, "log", *options, f"{run.snapshot}..{run.head}") if run.head != run.snapshot else ""
    except GitError:
        return {}
    commits = (re.split(r"\r?\n", part.partition("\n@@")[2].rstrip()) for part in log.split("\0")[1:])
    return {part.split()[0]: rows[1:] for part, rows in zip(log.split("\0")[1:], commits, strict=True)}
