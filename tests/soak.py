"""A run through injected faults, on loopback. It prints its figures, and fails if a promise is broken.

    python tests/soak.py [--faults 200] [--seed 0]

It needs Linux: the project stands on a small file system of its own, in a user namespace, so that its disk can fill.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from askfirst import AskfirstError, Project
from model import MODEL, Fault, Reply, ScriptedModel, call, say, stating
from support import COMMAND, askfirst_json, assert_tidy, git, make_project, processes_of, recorded, wait_for, write

BUDGET = 400


class Soak:
    def __init__(self, folder, model, faults, seed):
        self.folder, self.model, self.random = folder, model, random.Random(seed)
        self.count = faults
        files = {f"Demo/F{file}.lean": "" for file in range(2 + faults // 25)}
        for number in range(faults):
            name = list(files)[number % len(files)]
            files[name] += f"theorem t{number} (n : Nat) : {number} + n = n + {number} := sorry\n"
        files["askfirst.toml"] = 'stall_seconds = 1\nreplay = "worker"\nagents = 2\npatience = 50\n'
        self.project = make_project(folder / "project", files)
        self.troubles, self.answers, self.memory, self.disk = [], [], [], []
        self.process, self.starts, self.allowed = None, 0, set()
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        model.script = self.script

    def script(self, request):
        """It keeps pace with the faults: one more target may finish for each."""
        if self.troubles:
            return self.troubles.pop()
        if request.role == "researcher":
            return [say("Over.")] if request.turn else [stating()]
        if request.turn and request.target not in self.allowed:
            if len(self.allowed) >= len(self.memory):
                time.sleep(0.5)
                return Fault(429, "rate_limit_error", headers={"retry-after": "1"})
            self.allowed.add(request.target)
        return [call("submit_proof", proof="by omega")] if request.turn else [stating()]

    def keep_running(self):
        if not self.process or self.process.poll() is not None:
            flags = ["--resume", "--model", MODEL, "--budget", str(BUDGET), "--search-seconds", "0"]
            asked, self.starts = len(self.model.requests), self.starts + 1
            self.process = subprocess.Popen([*COMMAND, "run", self.project, *flags], stdout=self.log, stderr=self.log)
            if self.random.random() < 0.8:
                wait_for(lambda: len(self.model.requests) > asked or self.process.poll() is not None)

    def kill_the_orchestrator(self):
        self.process.send_signal(self.random.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
        self.process.wait(60)

    def kill_a_worker(self):
        with contextlib.suppress(psutil.Error, IndexError):
            self.random.choice([p for p in processes_of(self.project) if p.name() == "AskFirst_Worker"]).kill()

    def fail_a_call(self):
        self.troubles.append(Fault(self.random.choice([500, 529]), "overloaded_error"))

    def break_a_stream(self):
        self.troubles.append(Reply([say("Half")], breaks=self.random.choice(["stall", "drop", "error"])))

    def fill_the_disk(self):
        with contextlib.suppress(OSError), (self.folder / "ballast").open("wb", buffering=0) as ballast:
            for size in (2**20, 2**12):
                with contextlib.suppress(OSError):
                    while True:
                        ballast.write(bytes(size))
        time.sleep(0.8)
        (self.folder / "ballast").unlink()

    def leave_a_git_lock(self):
        for branch in (self.project / ".git" / "refs" / "heads" / "askfirst").glob("*-????"):
            Path(f"{branch}.lock").touch()

    def commit_and_switch(self):
        git(self.project, "switch", "-q", "-c", f"work-{len(self.memory)}")
        write(self.project, {"Demo/F0.lean": f"def edited := {len(self.memory)}\n"})
        git(self.project, "commit", "-qam", "Edit")

    def say_something(self):
        with contextlib.suppress(AskfirstError):
            text = f"Note {len(self.memory)}."
            Project(self.project).steer(f"t{self.random.randrange(self.count)}", "route", text)
            self.answers.append(text)

    def measure(self):
        with contextlib.suppress(psutil.Error):
            self.memory.append(0)
            self.memory[-1] = psutil.Process(self.process.pid).memory_info().rss
        self.disk.append(psutil.disk_usage(str(self.folder)).used)

    def run(self):
        kinds = [self.kill_the_orchestrator, self.kill_a_worker, self.fail_a_call, self.break_a_stream]
        kinds += [self.fill_the_disk, self.leave_a_git_lock, self.commit_and_switch]
        faults = (kinds * self.count)[: self.count]
        self.random.shuffle(faults)
        self.keep_running()
        wait_for(lambda: self.model.requests)
        for fault in faults:
            self.keep_running()
            time.sleep(self.random.uniform(0, 0.8))
            self.measure()
            self.say_something()
            fault()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(120 + self.count)
        assert self.process.poll() is not None, self.said()[-3000:]
        return Counter(fault.__name__ for fault in faults), askfirst_json("run", self.project, "--resume")

    def said(self):
        self.log.seek(0)
        return self.log.read()

    def check(self, result):
        """Gives the number of places at which the branch has stood."""
        assert "Traceback" not in (log := self.said()), log[log.find("Traceback") :][:20000]
        assert {target["status"] for target in result["targets"]} == {"proved"}, result
        assert not (blamed := recorded(self.project, "rejected") + recorded(self.project, "failed")), blamed
        assert set(self.answers) <= {event.text for event in recorded(self.project, "steered")}
        assert self.model.billed <= result["cost_usd"] + result["unconfirmed_usd"] <= BUDGET
        # A reply that was recorded is never asked for again, so each target has just its four.
        ((target, replies),) = Counter(event.target for event in recorded(self.project, "replied")).most_common(1)
        assert replies <= 4, [event for _, _, event in Project(self.project).trace(target.rpartition(":")[2])]
        assert git(self.project, "rev-parse", result["branch"]) == result["head"]
        assert git(self.project, "status", "--porcelain") == ""
        assert_tidy(self.project)
        git(self.folder, "clone", "-q", str(self.project), "clone")
        heads = [event.head for event in recorded(self.project, "merged")]
        for head in heads:
            git(self.folder / "clone", "checkout", "-q", head)
            assert Project(self.folder / "clone").verify(result["snapshot"]).ok
        return len(heads)


def soak(folder, faults, seed):
    started = time.monotonic()
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        del os.environ[name]
    with ScriptedModel() as model:
        os.environ |= {"ANTHROPIC_API_KEY": model.key, "ANTHROPIC_BASE_URL": model.url}
        os.environ["ANTHROPIC_CONFIG_DIR"] = str(folder / "no-profile")
        test = Soak(folder, model, faults, seed)
        try:
            injected, result = test.run()
        finally:
            test.process.kill()
        places, quarter = test.check(result), max(1, faults // 4)
    return {
        "faults": injected,
        "starts": test.starts,
        "proved": len(result["targets"]),
        "answers": len(test.answers),
        "branch_places_verified": places,
        "dollars": {
            "billed": round(model.billed, 2),
            "recorded": result["cost_usd"],
            "unconfirmed": result["unconfirmed_usd"],
        },
        "peak_mb_in_first_and_last_quarter": {
            name: [round(max(part) / 2**20) for part in (values[:quarter], values[-quarter:])]
            for name, values in (("memory", test.memory), ("disk", test.disk))
        },
        "seconds": round(time.monotonic() - started),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--on", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.on:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "soak", arguments.on], check=True)
        print(json.dumps(soak(arguments.on, arguments.faults, arguments.seed), indent=2))
        return
    with tempfile.TemporaryDirectory() as scratch:
        inner = [sys.executable, *sys.argv, "--on", scratch]
        sys.exit(subprocess.run(["unshare", "--map-root-user", "--mount", *inner]).returncode)


if __name__ == "__main__":
    main()
