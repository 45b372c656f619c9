"""Drives `lean_dojo.Dojo`, offline. A line of JSON comes in for each proof, and one goes out.

It runs as a script of its own, since importing LeanDojo changes the whole process. It never traces a
repository: LeanDojo is shown an empty one, whose cache entry is there already.
"""

import json
import os
import sys
import termios
import tty
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import git
import lean_dojo

_UNSUPPORTED = ("declaration has free variables", "[fatal]")


class Session(lean_dojo.Dojo):  # type: ignore[misc]
    text = ""

    def _locate_traced_file(self, root: Path) -> SimpleNamespace:
        return SimpleNamespace(abs_path=root / "Replay.lean", has_prelude=False)

    def _get_modified_proof(self, _: object) -> str:
        return self.text


def empty_repository() -> Any:
    folder = Path("project").resolve()
    repository = git.Repo.init(folder)
    (folder / "lean-toolchain").write_text("leanprover/lean4:v4.20.0\n", encoding="utf-8")
    repository.index.add(["lean-toolchain"])
    author = git.Actor("askfirst", "askfirst@localhost")
    known = lean_dojo.LeanGitRepo(str(folder), repository.index.commit("Empty", author=author, committer=author).hexsha)
    entry = Path(os.environ["CACHE_DIR"], known.get_cache_dirname(), known.name)
    entry.mkdir(parents=True)
    (entry / "Lean4Repl.lean").touch()
    return known


def goals_of(state: Any) -> list[str]:
    return [goal for goal in str(state.pp).split("\n\n") if goal]


def walk(repository: Any, request: dict[str, Any]) -> dict[str, Any]:
    session = Session(lean_dojo.Theorem(repository, Path("Replay.lean"), "replayed"), timeout=request["loading"])
    session.text = request["text"]
    try:
        _, state = session.__enter__()
        # In its usual mode the terminal drops what goes beyond 4 kB in a line. Waiting for the terminal to drain
        # would wait for ever, if Lean has more to print about the text above than it holds.
        tty.setcbreak(session.proc.child_fd, termios.TCSANOW)
        session.proc.delaybeforesend, session.proc.timeout = None, request["seconds"]
        start, steps, failure = goals_of(state), list[dict[str, Any]](), "goals are left"
        for tactic in request["tactics"]:
            state = session.run_tac(state, "(" + tactic.replace("\n", "\n ") + "\n)")
            if isinstance(state, lean_dojo.TacticState):
                steps.append({"tactic": tactic, "goals": goals_of(state)})
                continue
            error = None if isinstance(state, lean_dojo.ProofFinished) else getattr(state, "error", "it has a sorry")
            if error and any(words in error for words in _UNSUPPORTED):
                return {"fault": "the proof is recursive, or its goal is not one proposition"}
            return {
                "start": start,
                "steps": [*steps, {"tactic": tactic, "goals": [], "error": error}],
                "failure": error,
            }
        return {"start": start, "steps": steps, "failure": failure}
    except lean_dojo.DojoInitError:
        return {"fault": "it found no goal to start from, as happens when that is not a proposition"}
    except Exception as error:
        return {"fault": f"it stopped with {type(error).__name__} {error}".strip()}
    finally:
        if hasattr(session, "proc"):
            session.__exit__(None, None, None)
            session.proc.close(force=True)


if __name__ == "__main__":
    os.nice(10)
    shown = empty_repository()
    for line in sys.stdin:
        print(json.dumps(walk(shown, json.loads(line))), flush=True)
