"""Progress during a run: a live table on a terminal, and plain lines anywhere else."""

import time
from collections import Counter
from collections.abc import Mapping

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from askfirst.trace import events, plan
from askfirst.trace.events import Event
from askfirst.trace.state import RunState
from askfirst.trace.target import TargetState
from askfirst.ui.text import STYLES, count, duration, plain

_AT_WORK = ("searching", "researching", "writing")
_PHASES = {**dict.fromkeys(_AT_WORK, "cyan"), "splitting": "blue", "merging": "blue", "queued": "dim"}


class Progress:
    def __init__(self, console: Console, table: bool = True) -> None:
        self._console = console
        self._table = table and console.is_terminal
        self._started = time.monotonic()
        self._targets: list[TargetState] = []
        self._trouble = ""
        self._since: dict[str, float] = {}
        self.state: RunState | None = None
        self._live = Live(console=console, get_renderable=self._render, transient=True, refresh_per_second=4)

    def watch(self, state: RunState, event: Event) -> None:
        self.state = state
        if isinstance(event, events.Prepared | events.Split | events.Found | events.Abandoned):
            self._targets = [known for known in state.everyone.values() if known.is_wanted or not known.parent]
            if self._table:
                self._live.start()
        if isinstance(event, events.Searching | events.Began):
            self._since[event.target] = time.monotonic()
        if isinstance(event, events.CallFailed | events.Replied):
            self._trouble = f"waiting for the API: {event.cause}" if isinstance(event, events.CallFailed) else ""
        if not self._table:
            for line in _lines(state, event):
                self._console.print(plain(f"[{duration(time.monotonic() - self._started)}] {line}"))

    def close(self) -> None:
        if self._live.is_started:
            self._live.stop()

    def _render(self) -> RenderableType:
        run, targets, now = self.state, self._targets, time.monotonic()
        if run is None:
            return ""
        phases = {known.id: plan.phase(run, known) for known in targets}
        words = {known.id: known.status if phases[known.id] == "done" else phases[known.id] for known in targets}
        heading = Table.grid(padding=(0, 2))
        heading.add_row(
            ProgressBar(total=len(targets) or 1, completed=list(phases.values()).count("done"), width=24),
            plain(f"{run.sorries_left} of {count(run.sorries, 'sorry', 'sorries')} left", "bold"),
            plain(duration(now - self._started)),
            plain(f"${run.cost:.2f} of ${run.settings['budget']:.2f}" if run.settings.get("model") else ""),
            plain(self._trouble, "yellow"),
        )
        table = Table(box=None, pad_edge=False, header_style="dim")
        for column in ("state", "target", "sorries", "time", "proof"):
            table.add_column(column, no_wrap=True, max_width=max(20, self._console.width // 2 - 15))
        for known in self._visible(words, max(3, self._console.height - 5)):
            word = words[known.id]
            spent = now - self._since.get(known.id, now) if word in _AT_WORK else known.spent + known.seconds
            table.add_row(
                plain(word, STYLES.get(word) or _PHASES[word]),
                plain("↳ " * known.depth + known.target.label),
                str(len(known.target.holes) - len(known.merged.fills)),
                f"{spent:.1f}s" if spent else "",
                plain(" ".join(next(iter(known.found.fills.values()), known.inquiry.route or "").split()), "dim"),
            )
        tally = ", ".join(f"{n} {word}" for word, n in sorted(Counter(words.values()).items()))
        return Group(heading, plain(tally, "dim"), table)

    def _visible(self, words: Mapping[str, str], rows: int) -> list[TargetState]:
        """As many as fit, in order: those in work, then the latest started, then the next in line."""
        targets = [known for known in self._targets if known.id in words]
        ranked = sorted(targets, key=lambda known: (words[known.id] not in _AT_WORK, -self._since.get(known.id, 0)))
        shown = {known.id for known in ranked[:rows]}
        return [known for known in targets if known.id in shown]


def _lines(state: RunState, event: Event) -> list[str]:
    def outcome(id: str) -> str:
        known = state.everyone[id]
        reason = f" ({known.reason.splitlines()[0]})" if known.reason else ""
        return f"{known.status}: {known.target.label}{reason}"

    if isinstance(event, events.Started):
        return [f"run {state.id}"]
    if isinstance(event, events.Prepared):
        return [f"{count(len(state.targets), 'target')}, with {count(state.sorries_left, 'sorry', 'sorries')} left"]
    if isinstance(event, events.Merged):
        return [
            *(outcome(id) for id in event.standings if id in state.targets),
            f"{count(state.sorries_left, 'sorry', 'sorries')} left",
        ]
    if not isinstance(event, events.OnTarget):
        return []
    known = state.everyone[event.target]
    label = known.target.label
    match event:
        case events.Audited(covers_proof=True) if not known.is_vacuous:
            return []
        case events.Audited(covers_proof=True):
            return [outcome(event.target)]
        case events.Audited():
            return [f"{finding.verdict}: {label}. {finding.evidence}" for finding in event.findings]
        case events.Searched() if known.found != known.merged:
            return [f"found: {label}"]
        case events.Searched() | events.Failed() | events.Rejected() | events.Halted():
            return [outcome(event.target)]
        case events.Began():
            return [f"{event.role}: {label}"]
        case events.Finished():
            how = "found a proof" if event.outcome == "proved" else event.outcome
            return [f"{how}: {label} (${state.cost:.2f} so far){f'. {event.cause}' if event.cause else ''}"]
        case events.Split():
            return [f"{label} is split into {', '.join(helper.label for helper in event.helpers)}"]
        case events.Stated() if known.status == "waiting":
            return [
                f"question {unknown.id}: {label}. {unknown.question}" for unknown in event.unknowns if unknown.blocks
            ]
        case events.CallFailed():
            return [f"a call failed: {event.cause}"]
    return []
