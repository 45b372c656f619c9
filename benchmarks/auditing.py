"""How `audit` does on true theorems from Lean's library, and on false variants of them.

    python benchmarks/auditing.py [--count 200] [--seed 1]

A variant has a hypothesis dropped, a bound or value off by one, or two arguments swapped. Some are
still true. Those that the built-in search proves are left out, and all others count as false, so
the share refuted is a lower bound. Whether a variant can be evaluated is decided without the auditor.
"""

import argparse
import asyncio
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from askfirst import Project
from askfirst.lean import toolchain as toolchains

LAKEFILE = 'name = "bench"\ndefaultTargets = ["Bench"]\n[[lean_lib]]\nname = "Bench"\nglobs = ["Bench.+"]\n'


def say(message):
    print(message, file=sys.stderr)


def lay_out(folder, count, seed):
    """A project with the statements in `Same.lean` and `Spoilt.lean`. Returns their rows by declaration."""
    (folder / "Bench").mkdir()
    (folder / "lakefile.toml").write_text(LAKEFILE)
    shutil.copy(Path(__file__).with_name("Variants.lean"), folder / "Bench")
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    lake = asyncio.run(toolchains.resolve(folder, allow_other=False, say=say)).tool("lake")
    subprocess.run([lake, "build"], cwd=folder, check=True, capture_output=True)
    script = f"import Bench.Variants\nset_option maxHeartbeats 0 in\nrun_meta printSample {count} {seed}"
    listing = subprocess.check_output([lake, "env", "lean", "--stdin"], cwd=folder, input=script, text=True)
    rows = {f"s{index}": json.loads(line) for index, line in enumerate(listing.splitlines()) if line}
    for file, is_same in (("Same", True), ("Spoilt", False)):
        lines = [
            f'theorem {decl} : variant% `{row["name"]} "{row["kind"]}" := sorry\n'
            for decl, row in rows.items()
            if (row["kind"] == "same") == is_same
        ]
        (folder / "Bench" / f"{file}.lean").write_text("import Bench.Variants\n" + "".join(lines), encoding="utf-8")
    subprocess.run([lake, "build"], cwd=folder, check=True, capture_output=True)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = lay_out(Path(scratch), arguments.count, arguments.seed)
        project = Project(scratch, say=say, jobs=1)
        project.holes(only=["Bench.Same"])  # compiles the worker, if need be
        start = time.perf_counter()
        on_true = project.audit(only=["Bench.Same"])
        seconds = time.perf_counter() - start
        refuted = {finding.decl for finding in project.audit(only=["Bench.Spoilt"]) if finding.verdict == "refuted"}
        variants = {decl for decl, row in rows.items() if row["kind"] != "same"}
        evaluable = {decl for decl in variants if rows[decl]["evaluable"]}
        searched = Project(scratch, say=say, search_seconds=5).run(only=sorted(evaluable - refuted) or ["s0"])
        false = evaluable - {target.decl for target in searched.targets if target.status == "proved"}

    def names(decls):
        return sorted(f"{rows[decl]['name']} ({rows[decl]['kind']})" for decl in decls)

    figures = {
        "true": arguments.count,
        "true_refuted": names({f.decl for f in on_true if f.verdict == "refuted"}),
        "true_suspicious": names({f.decl for f in on_true if f.verdict == "suspicious" and f.check != "junk value"}),
        "true_with_junk_values": len({finding.decl for finding in on_true if finding.check == "junk value"}),
        "seconds_per_true_theorem": round(seconds / arguments.count, 3),
        "variants": Counter(rows[decl]["kind"] for decl in variants),
        "evaluable": len(evaluable),
        "evaluable_not_proved": len(false),
        "evaluable_refuted": len(false & refuted),
        "others_refuted": f"{len(refuted - evaluable)} of {len(variants - evaluable)}",
        "missed": names(false - refuted),
    }
    print(json.dumps(figures, indent=2, ensure_ascii=False))


if __name__ == "__main__":
    main()
