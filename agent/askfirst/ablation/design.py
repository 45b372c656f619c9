"""What an experiment is to run, and in what order. It is stored, so that the experiment can be resumed."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from askfirst.ablation.arms import Arm
from askfirst.protocol.unknowns import Advice
from askfirst.record import Record
from askfirst.workspace.workspace import Snapshot


@dataclass(frozen=True)
class Job:
    """One run of the orchestrator: a trial, or all of a repeat's trials for an arm with the whole project."""

    arm: str
    repeat: int
    targets: tuple[str, ...]

    def run_id(self, retry: int) -> str:
        return f"{self.arm} {self.repeat} {retry} {'all' if self.targets[1:] else self.targets[0]}"


class Design(Record):
    format: int = 1
    id: str
    snapshot: Snapshot
    only: tuple[str, ...]
    flags: dict[str, Any]
    seed: int
    arms: dict[str, Arm]
    repeats: int
    targets: tuple[str, ...]
    sorries: int
    refuted: tuple[str, ...]
    trial_budget: float
    answers: dict[str, tuple[Advice, ...]]

    def ceiling(self, job: Job) -> float:
        return self.trial_budget * len(job.targets) * self.arms[job.arm].agents_work

    def blocks(self) -> Iterator[list[Job]]:
        """Jobs that run all or none, so that every arm has the same trials. More repeats only add blocks."""
        whole = [name for name, arm in self.arms.items() if arm.edits == "project"]
        for repeat in range(1, self.repeats + 1):
            chance, blocks = random.Random(f"{self.seed} {repeat}"), []
            for target in chance.sample(self.targets, len(self.targets)):
                jobs = [Job(name, repeat, (target,)) for name in self.arms if name not in whole]
                blocks.append(chance.sample(jobs, len(jobs)))
            if whole:
                blocks += [[Job(name, repeat, self.targets)] for name in whole]
                blocks = [[job for block in chance.sample(blocks, len(blocks)) for job in block]]
            yield from blocks
