"""An experiment's results, and the files that hold them."""

import csv
import itertools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from askfirst.ablation.statistics import Comparison
from askfirst.ablation.trials import Trial
from askfirst.record import Record
from askfirst.report.page import render, save


class ArmResult(Record):
    trials: int
    proved: int
    lost: int
    share: float | None
    first_attempt: int
    broken_builds: int
    content_dropped: int
    questions: int
    failure_modes: dict[str, int]
    """The trials that met each."""
    dollars: float
    seconds: float
    dollars_per_proof: float | None
    seconds_per_proof: float | None
    sorries_over_time: tuple[tuple[float, float], ...]
    """Seconds and sorries, as if one repeat's trials had run one after another. The mean of the repeats."""
    success_by_budget: tuple[tuple[float, float], ...]
    """Dollars for a trial, and the share proved for no more than that."""

    @classmethod
    def of(cls, everything: Sequence[Trial], sorries: int) -> ArmResult:
        trials = [trial for trial in everything if not trial.lost]
        costs = sorted(trial.dollars for trial in trials if trial.proved)
        dollars, seconds = sum(trial.dollars for trial in trials), sum(trial.seconds for trial in trials)
        repeats = len({trial.repeat for trial in trials}) or 1
        elapsed = itertools.accumulate((trial.seconds / repeats for trial in trials), initial=0.0)
        left = itertools.accumulate((trial.sorries / repeats for trial in trials), initial=float(sorries))
        return cls(
            trials=len(trials),
            proved=len(costs),
            lost=len(everything) - len(trials),
            share=len(costs) / len(trials) if trials else None,
            first_attempt=sum(trial.first_attempt for trial in trials),
            broken_builds=sum(trial.broken_builds for trial in trials),
            content_dropped=sum(trial.content_dropped for trial in trials),
            questions=sum(trial.questions for trial in trials),
            failure_modes=Counter(mode for trial in trials for mode in trial.failure_modes),
            dollars=dollars,
            seconds=seconds,
            dollars_per_proof=dollars / len(costs) if costs else None,
            seconds_per_proof=seconds / len(costs) if costs else None,
            sorries_over_time=tuple((round(at, 2), round(count, 2)) for at, count in zip(elapsed, left, strict=True)),
            success_by_budget=tuple({cost: rank / len(trials) for rank, cost in enumerate(costs, 1)}.items()),
        )


class Findings(Record):
    experiment: str
    state: Literal["planned", "finished", "out-of-money", "paused"]
    note: str | None
    model: str | None
    targets: int
    repeats: int
    trial_budget: float
    most_usd: float
    """The most that it could cost."""
    cost_usd: float
    arms: dict[str, ArmResult]
    comparisons: tuple[Comparison, ...]
    trials: tuple[Trial, ...]
    report: str | None
    csv: str | None

    def write(self) -> None:
        assert self.report and self.csv
        save(render("experiment.html.j2", found=self), Path(self.report))
        with Path(self.csv).open("w", encoding="utf-8", newline="") as file:
            rows = ([_cell(value) for value in trial.model_dump().values()] for trial in self.trials)
            csv.writer(file).writerows([list(Trial.model_fields), *rows])


def _cell(value: object) -> object:
    """A spreadsheet would run a text that starts as a formula does."""
    value = " ".join(value) if isinstance(value, tuple) else value
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
