"""What `verify` costs, beside `lake build` of the changed modules, on the same machine.

    python benchmarks/verifying.py PROJECT FILE...

In a built copy of the project, a comment is added to each FILE, and both commands are timed on that
change: `verify` first against a base that it has not seen, then against the same base again.
"""

import argparse
import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from closing import fresh_copy, say

from askfirst.lean import toolchain as toolchains


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    times = {"lake_build": [], "verify": [], "verify_cached": []}
    with tempfile.TemporaryDirectory() as scratch:
        folder = fresh_copy(arguments.project.resolve(), Path(scratch) / "project")
        lake = asyncio.run(toolchains.resolve(folder, allow_other=False, say=say)).tool("lake")

        def timed(*command):
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            return time.perf_counter() - start

        timed(lake, "build", *arguments.files)
        for _ in range(arguments.repeats):
            timed("git", "add", "-A")
            timed("git", "-c", "user.name=b", "-c", "user.email=b@example.invalid", "commit", "-m", uuid.uuid4().hex)
            for name in arguments.files:
                with (folder / name).open("a", encoding="utf-8") as file:
                    file.write(f"\n-- {uuid.uuid4().hex}\n")
            for kind in ("verify", "verify_cached"):
                times[kind].append(timed(sys.executable, "-m", "askfirst", "verify"))
            times["lake_build"].append(timed(lake, "build", *arguments.files))
    seconds = {kind: round(statistics.median(values), 2) for kind, values in times.items()}
    ratios = {f"{kind}_ratio": round(seconds[kind] / seconds["lake_build"], 2) for kind in ("verify", "verify_cached")}
    print(json.dumps(seconds | ratios, indent=2))


if __name__ == "__main__":
    main()
