"""Projects for the speed benchmarks: copies of large files of Lean's own library, with easy targets at their ends."""

import asyncio
import re
import subprocess

from askfirst.lean import toolchain as toolchains

MODULES = [
    "List/Nat/TakeDrop",
    "List/Sort/Lemmas",
    "List/Perm",
    "List/MapIdx",
    "List/Erase",
    "List/Attach",
    "Array/Erase",
    "Array/MapIdx",
    "Array/Attach",
    "Vector/Attach",
]
PROOF = "by\n  simp\n  omega"


def target(number):
    statement = f"(h : xs.length ≤ {number}) : (xs ++ ys.reverse).length < ys.length + {number + 1}"
    return f"\ntheorem easy{number} (xs ys : List Nat) {statement} := sorry\n"


def _toolchain(folder):
    return asyncio.run(toolchains.resolve(folder, allow_other=False, say=print))


def lay_out(folder, files, targets):
    """A built project with `targets` targets in each of `files` files. Gives the path of `lake`."""
    sources, texts = _toolchain(folder).prefix / "src/lean/Init/Data", {}
    for index in range(files):
        text = (sources / f"{MODULES[index % len(MODULES)]}.lean").read_text(encoding="utf-8")
        text = (
            re.sub(r"(?m)^prelude$", "prelude\nimport Init.Omega", text) + "\nset_option linter.listVariables false\n"
        )
        texts[f"F{index}"] = text + "".join(target(index * targets + number + 1) for number in range(targets))
    return build(folder, texts)


def build(folder, texts):
    """A built and committed project with these modules. Gives the path of `lake`."""
    (folder / "Bench").mkdir(parents=True)
    (folder / "lakefile.toml").write_text(
        'name = "bench"\ndefaultTargets = ["Bench"]\n[[lean_lib]]\nname = "Bench"\nglobs = ["Bench.+"]\n'
    )
    (folder / ".gitignore").write_text(".lake\n")
    for name, text in texts.items():
        (folder / "Bench" / f"{name}.lean").write_text(text, encoding="utf-8")
    lake = _toolchain(folder).tool("lake")
    subprocess.run([lake, "build"], cwd=folder, check=True, capture_output=True)
    author = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for command in (["init", "-q", "-b", "main"], ["add", "-A"], [*author, "commit", "-q", "-m", "Premise"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return lake
