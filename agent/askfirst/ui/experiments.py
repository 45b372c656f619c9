"""Benchmarks and experiments, in the terminal."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.text import Text

from askfirst.ui.text import as_argument, count, plain

if TYPE_CHECKING:
    from askfirst.ablation.findings import Findings
    from askfirst.ablation.knockout import KnockedOut
    from askfirst.ablation.runner import Watch
    from askfirst.ablation.trials import Trial


def knockout_lines(result: KnockedOut) -> Iterator[Text]:
    for proof in result.proofs:
        yield plain(proof.decl, "bold") + plain(
            f"  {proof.file}, {count(proof.lines, 'line')}, depth {proof.depth}", "not bold dim"
        )
    yield from (plain(f"{file} no longer builds: {why}", "red") for file, why in result.broken.items())
    helpers = f", and {count(len(result.helpers), 'helper lemma')} removed" if result.helpers else ""
    yield plain(
        f"{len(result.proofs)} of {count(result.eligible, 'eligible proof')} replaced by sorry{helpers}.", "bold"
    )
    yield plain(f"askfirst ablate{as_argument(result.project)}", "cyan", indent=2)


@contextlib.contextmanager
def progress(console: Console) -> Iterator[Watch]:
    """A line for each trial, above a bar if there is a terminal."""
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task = bar.add_task("trials")

    def watch(done: int, total: int, trials: list[Trial]) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()
        for trial in trials:
            outcome = f"lost ({trial.lost})" if trial.lost else "proved" if trial.proved else "not proved"
            console.print(
                plain(f"[{done}/{total}] {trial.arm}: {trial.target.partition(':')[2]} {outcome}, ${trial.dollars:.2f}")
            )

    try:
        yield watch
    finally:
        if bar.live.is_started:
            bar.stop()


def findings_lines(found: Findings) -> Iterator[Text]:
    if found.state == "planned":
        yield plain(f"No trial was run. It would cost at most ${found.most_usd:.2f}.")
        return
    width = max(map(len, ["arm", *found.arms]))
    yield plain(f"{'arm':{width}}    proved  first try  broke  dropped  asked  lost  $/proof  s/proof", "dim")
    for name, arm in found.arms.items():
        each = f"{arm.dollars_per_proof:8.3f} {arm.seconds_per_proof:8.1f}" if arm.proved else ""
        counts = f"{arm.first_attempt:10} {arm.broken_builds:6} {arm.content_dropped:8} {arm.questions:6} {arm.lost:5}"
        yield plain(f"{name:{width}} {f'{arm.proved}/{arm.trials}':>9} {counts} {each}")
    yield plain("Attempts that broke the build or dropped content; questions asked; trials lost to a fault.", "dim")
    for name, arm in found.arms.items():
        if arm.failure_modes:
            yield plain(f"{name} met " + ", ".join(f"{mode} in {n}" for mode, n in arm.failure_modes.items()), "dim")
    yield Text()
    for one in found.comparisons:
        low, high = one.interval
        yield plain(
            f"{one.a} − {one.b}: {one.difference:+.0%} ({low:+.0%} to {high:+.0%}), p = {one.p_adjusted:.3f}",
            "bold" * one.significant,
        )
        yield plain(one.verdict, indent=2)
    if found.note:
        yield plain(found.note, "yellow")
    yield plain(f"Experiment {found.experiment} has cost ${found.cost_usd:.2f}.", "bold")
    yield plain(f"The report is {found.report}\nThe trials are in {found.csv}")
