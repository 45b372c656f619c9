"""How long `status`, `questions` and `report` take on a large run, and the report in a browser.

    python benchmarks/reporting.py [--targets 1000]

The trace is synthetic: half the targets are proved and rest on another, and each of the rest has had ten
turns of a model with a failed candidate. The browser's time needs Chromium and the `test` extra.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from askfirst.gate.rules import Standing
from askfirst.lean.wire import Support
from askfirst.protocol.targets import Hole, Target
from askfirst.settings import Settings
from askfirst.state import StateFolder
from askfirst.trace import events

GOAL = "xs ys : List Nat\nh : xs.length ≤ ys.length\n" * 3 + "⊢ (xs ++ ys).reverse.length ≤ 2 * ys.length"


def history(count):
    places = [{"file": f"F{n // 10}.lean", "decl": f"t{n}", "line": n} for n in range(count)]
    holes = [Hole(id=str(n), column=0, kind="proof", goal=GOAL, **place) for n, place in enumerate(places)]
    targets = [Target(module="F", holes=[hole], **place) for hole, place in zip(holes, places, strict=True)]
    yield events.Started(branch="b", only=(), flags={}, settings={}, version="0", lean="4")
    yield events.Prepared(snapshot="0" * 40, extras=(), targets=targets, broken={})
    for n, target in enumerate(targets):
        on = {"target": target.id}
        yield events.Searched(**on, fills={str(n): "by simp"} if n % 2 else {}, stuck=(), allowed=1, spent=1)
        if n % 2:
            standing = Standing(status="conditional", rests_on=[Support(module="F", decl=f"t{n // 2}", is_axiom=False)])
            yield events.Merged(head="0" * 40, commits={target.id: "c"}, standings={target.id: standing})
            continue
        model = {"agent": "writer 1", "role": "writer", "model": "m", "effort": "low", "max_tokens": 1, "turns": 10}
        yield events.Began(**on, **model, system=GOAL * 20, prompt=GOAL * 20)
        for _ in range(10):
            call = {"type": "tool_use", "id": "c", "name": "try_proofs", "input": {"proofs": ["by simp"]}}
            yield events.Calling(**on, reserved=1)
            yield events.Replied(**on, content=[call], stop_reason="tool_use", usage={}, cost=0.01, seconds=1)
            yield events.Tried(
                **on, agent="a", hole="0", proof="by simp", lemmas="", ok=False, messages=(), goals=[GOAL]
            )
            yield events.Used(**on, agent="a", call="c", tool="t", input={}, result=GOAL * 3, is_error=False, seconds=1)
        yield events.Finished(**on, outcome="turns")
    yield events.Ended(how="finished")


def timed(action):
    started = time.perf_counter()
    action()
    return round(time.perf_counter() - started, 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--targets", type=int, default=1000)
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "lakefile.toml").touch()
        home = StateFolder.of(Path(scratch), Settings())
        home.create()
        with home.trace() as trace:
            figures = {"events": len([trace.append("run", event) for event in history(parser.parse_args().targets)])}
        for name in ("status", "questions", "report"):
            command = [sys.executable, "-m", "askfirst", name, scratch]
            figures[name] = timed(lambda command=command: subprocess.run(command, check=True, capture_output=True))
        figures["megabytes"] = round(home.report("run").stat().st_size / 1e6, 1)
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            figures["load"] = timed(lambda: page.goto(home.report("run").as_uri()))
            figures["follow"] = timed(lambda: page.click(".question a"))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
