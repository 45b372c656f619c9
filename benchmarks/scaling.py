"""A run on many small files, and a second one after one file has changed.

    python benchmarks/scaling.py [--files 1000]

Each file has two easy sorries, and imports one of ten base files. The project is built first.
"""

import argparse
import json
import resource
import tempfile
import time
from pathlib import Path

import library

from askfirst import Project


def timed_run(folder):
    started, cpu, firsts = time.perf_counter(), time.process_time(), {}

    def watch(_, event):
        firsts.setdefault(event.kind, round(time.perf_counter() - started, 1))

    result = Project(folder, replay="off").run(watch=watch)
    return {
        "proved": sum(target.status == "proved" for target in result.targets),
        "searched": sum(target.search_seconds > 0 for target in result.targets),
        "first_found_seconds": firsts["searched"],
        "first_merged_seconds": firsts["merged"],
        "seconds": round(time.perf_counter() - started, 1),
        "python_cpu_seconds": round(time.process_time() - cpu, 1),
        "python_peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=1000)
    texts = {f"Base{n}": f"def base{n} := {n}\n" for n in range(10)}
    for n in range(parser.parse_args().files):
        texts[f"F{n}"] = f"import Bench.Base{n % 10}\n{library.target(2 * n)}{library.target(2 * n + 1)}"
    with tempfile.TemporaryDirectory() as scratch:
        library.build(Path(scratch), texts)
        first = timed_run(scratch)
        (Path(scratch) / "Bench" / "F0.lean").write_text(texts["F0"] + library.target(10**6), encoding="utf-8")
        print(json.dumps({"first": first, "second": timed_run(scratch)}, indent=2))


if __name__ == "__main__":
    main()
