"""What one candidate costs on a warm worker, beside a cold `lake env lean` and the language server.

    python benchmarks/checking.py [PROJECT --decl NAME --proof PROOF]

Without a project it takes a library file from `library.py`. A project must be built, and the declaration
must have one sorry, as a term. CPU times are those of all the processes on each side, Python's included.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import library
import psutil
from leanclient import DocumentContentChange, LeanLSPClient
from mcp import Client, StdioServerParameters

from askfirst import Project
from askfirst.lean import toolchain as toolchains
from askfirst.lean.worker import Source
from askfirst.orchestrator.session import Session
from askfirst.tasks import together


def cpu():
    """Of this process and all under it, running or ended."""
    this = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (this, *this.children(recursive=True)))


def timed(action, repeats):
    """Milliseconds: the mean of the CPU's, and the median of the wall clock's."""
    before, walls = cpu(), []
    for number in range(repeats):
        start = time.perf_counter()
        action(number)
        walls.append(1000 * (time.perf_counter() - start))
    return {"cpu": round(1000 * (cpu() - before) / repeats, 1), "wall": round(statistics.median(walls), 1)}


def distinct(proof, number):
    """No side can answer from what it remembers of the last candidate."""
    return "(" + " " * (number % 2) + proof.replace("\n", "\n" + " " * (1 + number % 2)) + ")"


def language_server(project, hole, proof):
    client = LeanLSPClient(str(project.folder), prevent_cache_get=True)
    start = (hole.line - 1, hole.column)
    end = [(start[0], start[1] + len("sorry"))]

    def check(number):
        text = distinct(proof, number)
        client.update_file(hole.file, [DocumentContentChange(text, start, end[0])])
        rows = text.split("\n")
        end[0] = (start[0] + len(rows) - 1, len(rows[-1]) + (0 if rows[1:] else start[1]))
        assert not [message for message in client.get_diagnostics(hole.file) if message["severity"] == 1]

    try:
        first = timed(lambda _: (client.open_file(hole.file), client.get_diagnostics(hole.file)), 1)
        return first, timed(check, 30)
    finally:
        client.close()


def command_line(project, hole, proof):
    command = [sys.executable, "-m", "askfirst", "try", str(project.folder), "--decl", hole.decl]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as process:

        def ask(number):
            print(json.dumps({"proof": distinct(proof, number)}), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["ok"]

        return timed(ask, 1), timed(ask, 300)


async def over_mcp(project, hole, proof):
    """The proof has one step too many, since a proof that works would end the target. Nothing salvages it."""
    (project.folder / "askfirst.toml").write_text('search_seconds = 0\nreplay = "off"\n')
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "askfirst", "mcp", str(project.folder)], env=dict(os.environ)
    )
    async with Client(server) as client:
        on = {"target": hole.decl}
        await client.call_tool("state_unknowns", on | {"route": "simp and omega", "unknowns": []})
        walls = []
        for number in range(40):
            start = time.perf_counter()
            await client.call_tool("try_proofs", on | {"proofs": [f"{proof}\n  exact {number}"]})
            walls.append(1000 * (time.perf_counter() - start))
    return {"wall": round(statistics.median(walls), 1)}


async def on_workers(project, hole, proof, candidates):
    async with Session.at(project.folder, project.settings, lambda _: None) as session:
        await session.scan_for([hole.decl])
        sheet, workers, firsts = session.sheets[hole.file], [], []
        for _ in range(5):
            workers.append(session.pool.new_worker())
            before, start = cpu(), time.perf_counter()
            await workers[-1].open(Source.read(session.baseline.lake, sheet.source.module, True))
            firsts.append((1000 * (cpu() - before), 1000 * (time.perf_counter() - start)))

        async def per_second(count, each):
            async def work(worker):
                for number in range(each):
                    assert (await worker.check(sheet.source, sheet.placed({hole.id: distinct(proof, number)}), 20)).ok

            start = time.perf_counter()
            await together(map(work, workers[:count]))
            return count * each / (time.perf_counter() - start)

        await per_second(2, 100)
        rates = [statistics.median([await per_second(count, 200) for _ in range(3)]) for count in (1, 2)]
        memory = workers[0].memory()
        await per_second(1, candidates)
        growth = (workers[0].memory() - memory) / 2**20
        await together(worker.close() for worker in workers)
    first = {key: round(statistics.median(times), 1) for key, times in zip(("cpu", "wall"), zip(*firsts), strict=True)}  # noqa: B905
    return first, {"one": round(rates[0], 1), "two": round(rates[1], 1)}, round(growth, 1)


def measure(folder, decl, proof, candidates):
    project = Project(folder, replay="off")
    hole = project.holes(only=[decl])[0]
    lake = asyncio.run(toolchains.resolve(project.folder, allow_other=False, say=print)).tool("lake")
    os.environ["PATH"] = f"{lake.parent}{os.pathsep}{os.environ['PATH']}"
    cold = timed(lambda _: subprocess.run([lake, "env", "lean", hole.file], cwd=folder, capture_output=True), 5)
    with project.trying(decl) as attempt:
        assert attempt(proof).ok
        python = timed(lambda number: attempt(distinct(proof, number)), 300)
    first_answer, shell = command_line(project, hole, proof)
    server_first, server = language_server(project, hole, proof)
    first, rates, growth = asyncio.run(on_workers(project, hole, proof, candidates))
    return {
        "lines": len((folder / hole.file).read_bytes().splitlines()),
        "candidate_ms": {"cold": cold, "leanclient": server, "python": python, "command_line": shell},
        "mcp_ms": asyncio.run(over_mcp(project, hole, proof)),
        "cpu_ratio": {
            "cold": round(cold["cpu"] / python["cpu"]),
            "leanclient": round(server["cpu"] / python["cpu"], 1),
        },
        "first_goal_ms": {"worker": first, "leanclient": server_first, "command_line": first_answer},
        "first_goal_ratio": {key: round(cold[key] / first[key], 2) for key in first},
        "candidates_per_second": rates | {"ratio": round(rates["two"] / rates["one"], 2)},
        "growth_mb": {"candidates": candidates, "mb": growth},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path, nargs="?")
    parser.add_argument("--decl", default="easy1")
    parser.add_argument("--proof", default=library.PROOF)
    parser.add_argument("--candidates", type=int, default=10_000, help="how many to measure a worker's growth over")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.project:
            library.lay_out(Path(scratch), files=1, targets=1)
        folder = (arguments.project or Path(scratch)).resolve()
        print(json.dumps(measure(folder, arguments.decl, arguments.proof, arguments.candidates), indent=2))


if __name__ == "__main__":
    main()
