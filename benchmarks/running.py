"""Whole runs on easy targets in large files, gate included, beside one cold check for each target.

    python benchmarks/running.py [--files 10] [--targets 10] [--scaling]

The overhead is the CPU time of askfirst's own process, from its start, with the wall time of its git commands.
With `--scaling` it also runs a tenth as many files, and ten times as many targets in each file.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import library

RUN = """
import atexit, json, sys, time, git
execute, in_git = git.Git.execute, []
def timed(*arguments, **keywords):
    start = time.perf_counter()
    try:
        return execute(*arguments, **keywords)
    finally:
        in_git.append(time.perf_counter() - start)
git.Git.execute = timed
atexit.register(lambda: print(json.dumps({"python": time.process_time(), "git": sum(in_git)}), file=sys.stderr))
from askfirst.ui.cli import main
main()
"""


def timed(command, folder):
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, done


def best_of_five(command, folder):
    return round(min(timed([sys.executable, "-m", "askfirst", *command], folder)[0] for _ in range(5)), 3)


def measure(files, targets):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        lake = library.lay_out(folder, files, targets)
        (folder / "askfirst.toml").write_text('replay = "off"\n')
        cold = sum(timed([lake, "env", "lean", f"Bench/F{index}.lean"], folder)[0] for index in range(files)) * targets
        seconds, done = timed([sys.executable, "-c", RUN, "run", "--json"], folder)
        own = json.loads(done.stderr.splitlines()[-1])
        return {
            "targets": files * targets,
            "proved": sum(target["status"] == "proved" for target in json.loads(done.stdout)["targets"]),
            "run_seconds": round(seconds, 1),
            "cold_seconds": round(cold, 1),
            "ratio": round(cold / seconds, 1),
            "overhead_seconds": {name: round(value, 2) for name, value in own.items()},
            "overhead_percent": round(100 * sum(own.values()) / seconds, 1),
            "help_seconds": best_of_five(["--help"], folder),
            "status_seconds": best_of_five(["status"], folder),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=10)
    parser.add_argument("--targets", type=int, default=10, help="in each file")
    parser.add_argument("--scaling", action="store_true")
    arguments = parser.parse_args()
    files, targets = arguments.files, arguments.targets
    figures = {"run": measure(files, targets)}
    if arguments.scaling:
        figures |= {"fewer_files": measure(max(1, files // 10), targets), "more_targets": measure(files, 10 * targets)}
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
