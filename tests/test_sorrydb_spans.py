"""SorryDB tasks whose span is more than the word `sorry`, and tasks that point outside the named repositories."""

import json
import textwrap

from askfirst.api import sorrydb
from askfirst.lean.splice import position_of
from support import git, make_project, shell, write

# Each task's span is between ⟦ and ⟧.
SOLVABLE = """
    theorem whole (n : Nat) : n < n + 1 := by
      ⟦stop
      rw [missing]
      sorry⟧
    theorem two_goals (n : Nat) : n < n + 2 ∧ 0 + n = n := by
      constructor
      ⟦stop
      · rfl
      · rfl⟧
    theorem in_case (n : Nat) : n ≤ 2 * n := by
      induction n with
      | succ m ih =>
        ⟦stop
        exact ih⟧
      | zero => decide
    theorem wider (n : Nat) : n < n + 3 := ⟦by
      skip
      sorry -- Later.⟧
    theorem admitted (n : Nat) : n < n + 4 := by ⟦admit⟧
"""
UNUSABLE = """
    theorem part : True := by
      ⟦stop⟧
      rfl
    theorem both : True ∧ True := ⟦⟨sorry, sorry⟩⟧
"""


def find_locations(marked_text, path):
    text, locations = textwrap.dedent(marked_text).lstrip("\n"), []
    while "⟦" in text:
        offsets = text.index("⟦"), text.index("⟧") - 1
        text = text.replace("⟦", "", 1).replace("⟧", "", 1)
        positions = [number for offset in offsets for number in position_of(text, offset)]
        keys = ("start_line", "start_column", "end_line", "end_column")
        locations.append(({"path": path} | dict(zip(keys, positions, strict=True)), offsets))
    return text, locations


def solve_tasks(directory, repositories, commit, locations):
    tasks = [{"repo": {"remote": "https://example.invalid/r", "commit": commit}, "location": at} for at in locations]
    write(directory, {"tasks.json": json.dumps({"sorries": tasks})})
    return sorrydb(directory / "tasks.json", [repositories], directory / "results.json", replay="off")


def test_a_proof_replaces_exactly_the_span_or_the_result_says_why_not(tmp_path):
    text, solvable = find_locations(SOLVABLE, "./Demo/A.lean")
    other_text, unusable = find_locations(UNUSABLE, "Demo/B.lean")
    project = make_project(tmp_path / "project", {"Demo/A.lean": text, "Demo/B.lean": other_text})
    locations = [location for location, _ in solvable + unusable]
    locations += [locations[4] | {"end_column": 999}, locations[0] | {"path": "../Outside.lean"}]
    results = solve_tasks(tmp_path, project, git(project, "rev-parse", "HEAD"), locations)

    assert [result.feedback for result in results] == [
        *[None] * len(solvable),
        "Its span covers only a part of the sorry, which extends from 2:2 to 3:5.",
        "Its span contains 2 sorries; a task must have one.",
        "Its span starts or ends at a position that the file does not have.",
        "Its path leads out of the repository.",
    ]
    for (_, (start, end)), result in reversed(list(zip(solvable, results, strict=False))):
        assert result.proof_verified
        text = text[:start] + result.proof + text[end:]
    write(tmp_path, {"Filled.lean": text})
    assert "sorry" not in shell(tmp_path, "lean", "Filled.lean")


def test_a_symlink_in_a_repository_does_not_add_another_repository(tmp_path):
    private = make_project(tmp_path / "private", {"Demo/A.lean": "theorem t : True := sorry\n"})
    cloned = make_project(tmp_path / "repositories/cloned", {})
    (cloned / "link").symlink_to(private)
    location = {"path": "Demo/A.lean", "start_line": 1, "start_column": 20}
    (result,) = solve_tasks(tmp_path, cloned.parent, git(private, "rev-parse", "HEAD"), [location])
    assert result.feedback.startswith("No repository here has")
    assert not (private / ".askfirst").exists()
