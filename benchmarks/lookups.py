"""How long Lean takes to answer an agent's queries, through Python, MCP and the shell.

    python benchmarks/lookups.py PROJECT --decl NAME

NAME is any declaration with a sorry. What matters is how much its file imports.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import mcp

from askfirst import Project

QUERIES = {
    "name": ["List.length_fliter_le", "nat.add_comm", "Array.size_pussh", "mul_le_mul_lefft", "Int.emod_emod"],
    "words": ["length of filtered list", "sum is less than or equal", "reverse append", "power is positive", "map"],
    "pattern": ["(List.filter _ _).length ≤ _", "a * b ≤ a * c", "_ ++ _ = []", "_ + _ = _ + _", "_ ≤ _ → _ < _ / 7"],
    "goal": ["", "∀ xs : List Nat, xs.reverse.length = xs.length", "∀ a b : Nat, a * b ≤ a * (b + 1)"],
    "signature": ["List.Perm.length_eq", "List.foldl", "Nat.mul_le_mul_left 2"],
    "instance": ["DecidableEq (List Nat)", "Inhabited (Nat → Empty)"],
}


async def measure(call, decl):
    """Milliseconds. Each query is timed the first time that it is asked, once the indexes are built."""

    async def timed(*queries):
        started = time.perf_counter()
        await call("ask_lean", {"target": decl, "queries": [{"kind": kind, "query": text} for kind, text in queries]})
        return round(1000 * (time.perf_counter() - started))

    await timed(("signature", "Nat"))
    figures = {"indexes": await timed(("name", "Nat.zero_ad"), ("pattern", "_ % 2"))}
    for kind, queries in QUERIES.items():
        times = [await timed((kind, query)) for query in queries]
        figures[kind] = {"median": statistics.median(times), "worst": max(times)}
    return figures


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("--decl", required=True)
    arguments = parser.parse_args()
    folder, decl = str(arguments.project), arguments.decl

    desk = Project(folder).desk()
    figures = {"python": await measure(desk.call, decl)}
    await desk.close()

    command = ["-m", "askfirst", "mcp", folder]
    async with mcp.Client(
        mcp.StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    ) as client:
        figures["mcp"] = await measure(client.call_tool, decl)

    async def in_shell(tool, given):
        command = [sys.executable, "-m", "askfirst", "tool", "--project", folder, tool, json.dumps(given)]
        subprocess.run(command, check=True, capture_output=True)

    figures["shell"] = await measure(in_shell, decl)
    await in_shell("stop", {})
    print(json.dumps(figures))


if __name__ == "__main__":
    asyncio.run(main())
