"""How many of a Lake project's targets askfirst closes, beside Lean's `try?`, on the same machine.

    python benchmarks/closing.py PROJECT [--seconds 30] [--rival TACTIC] [--side askfirst|rival]
                                 [--back-end worker|server] [--model ID]

The project is copied first, so no earlier run helps and the folder stays as it is. Its dependencies,
if any, must be built. The rival closes a target if it closes each of its holes within the same CPU
time, on a warm worker with 16 threads and 8 GB. Neither side pays for indexing the library, and
both may use the project's other statements, proved or not.
"""

import argparse
import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from askfirst import Project
from askfirst.lean import toolchain as toolchains
from askfirst.orchestrator.session import Session
from askfirst.provers.context import WARMING
from askfirst.tasks import together


def say(message):
    print(message, file=sys.stderr)


def fresh_copy(folder, into):
    """A repository of its own, with the original's dependencies linked and none of askfirst's state."""
    shutil.copytree(folder, into, ignore=shutil.ignore_patterns(".git", ".askfirst", "askfirst.toml", "packages"))
    if (folder / ".lake" / "packages").is_dir():
        (into / ".lake" / "packages").symlink_to(folder / ".lake" / "packages")
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=into, check=True)
    return into


async def closed_by(folder, tactic, seconds):
    """The targets that the tactic closes."""
    os.environ["LEAN_NUM_THREADS"] = "16"  # With few, `try?` can wait for ever.
    project, closed = Project(folder, worker_memory_gb=8), set()
    async with Session.at(project.folder, project.settings, say) as session:
        await session.scan()

        async def try_file(sheet):
            async with session.pool.lease(sheet.source) as worker:
                for target in (target for target in sheet.targets if target.attempted == target.holes):

                    def everywhere(tactic, target=target):
                        return sheet.placed({hole.id: f"by {tactic}" for hole in target.holes})

                    await worker.open(sheet.source)
                    for index in WARMING.keys() - worker.warmed:
                        await worker.check(sheet.source, everywhere(WARMING[index]), 180)
                        worker.warmed.add(index)
                    if (await worker.check(sheet.source, everywhere(tactic), seconds)).ok:
                        closed.add((target.file, target.line))

        await together(map(try_file, session.sheets.values()))
    return closed


def lake_accepts(folder, branch):
    subprocess.run(["git", "checkout", "-q", "-f", branch], cwd=folder, check=True)
    toolchain = asyncio.run(toolchains.resolve(folder, allow_other=False, say=say))
    return subprocess.run([toolchain.tool("lake"), "build"], cwd=folder, capture_output=True).returncode == 0


def askfirst_side(folder, arguments):
    """The targets that a run closes, and its figures."""
    settings = {"search_seconds": arguments.seconds, "model": arguments.model, "budget": arguments.budget}
    result = Project(folder, say=say, replay="off", back_end=arguments.back_end, **settings).run()
    if arguments.save:
        arguments.save.write_text(result.model_dump_json(indent=2), encoding="utf-8")
    closed = [target for target in result.targets if target.status in ("proved", "conditional")]
    return {(target.file, target.line) for target in closed}, {
        "targets": len(result.targets),
        "askfirst": len(closed),
        "statuses": Counter(target.status for target in result.targets),
        "model": {
            "given": sum(target.cost_usd > 0 for target in result.targets),
            "closed": sum(target.cost_usd > 0 for target in closed),
            "cost_usd": result.cost_usd,
        },
        "run_seconds": result.seconds,
        "lake_build_accepts": lake_accepts(folder, result.branch),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("--seconds", type=float, default=30, help="CPU time per target, for each side")
    parser.add_argument("--rival", default="try?", help="the tactic to compare with")
    parser.add_argument("--side", choices=["askfirst", "rival"], help="measure only this one")
    parser.add_argument("--back-end", choices=["worker", "server"], default="worker", help="askfirst's")
    parser.add_argument("--model", help="also give what the search leaves to this model; that costs money")
    parser.add_argument("--budget", help="the most to spend, in dollars; default: 10")
    parser.add_argument("--save", type=Path, help="write the run's full result here")
    arguments = parser.parse_args()
    ours, figures = set(), {}
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.side != "rival":
            ours, figures = askfirst_side(fresh_copy(arguments.project.resolve(), Path(scratch) / "ours"), arguments)
        if arguments.side != "askfirst":
            folder = fresh_copy(arguments.project.resolve(), Path(scratch) / "theirs")
            theirs = asyncio.run(closed_by(folder, arguments.rival, arguments.seconds))
            figures |= {"rival": len(theirs), "only_rival": sorted(theirs - ours)}
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
