import shutil

import pytest

from support import askfirst_json, git, make_project, refusal, shell, write

A = """
    theorem first (a b : Nat) : a + b = b + a := by
      sorry

    theorem second (n : Nat) : n ≤ n + 1 ∧ n = n := ⟨sorry, sorry⟩

    example : 1 < 2 := sorry
"""
B = "theorem third : 2 < 3 := sorry\n"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("apply"), {"Demo/A.lean": A, "Demo/B.lean": B})
    assert askfirst_json("run", project)["sorries_left"] == 0
    return project


@pytest.fixture
def project(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def outcomes(project, *arguments, status=0):
    return {item["decl"]: item["outcome"] for item in askfirst_json("apply", project, *arguments, status=status)}


def test_all_proofs_are_written_and_nothing_is_staged(project):
    assert set(outcomes(project, "--dry-run").values()) == {"applied"}
    assert git(project, "status", "--porcelain") == ""
    assert set(outcomes(project).values()) == {"applied"}
    assert git(project, "diff", askfirst_json("status", project)["branch"]) == ""
    assert git(project, "diff", "--cached") == ""
    assert set(outcomes(project).values()) == {"unneeded"}


def test_only_the_chosen_proofs_are_written(project):
    assert outcomes(project, "--only", "third") == {"third": "applied"}
    assert git(project, "diff", "--name-only") == "Demo/B.lean"
    assert "did you mean `third`" in refusal("apply", project, "--only", "thrid")


def test_proofs_find_their_holes_after_edits(project):
    edited = (
        "-- a new line\r\nexample : 1 < 2 := sorry\r\n"
        "theorem third : 2 < 3 :=\r\n  sorry\r\n"
        "theorem second (n : Nat) : n ≤ n + 1 ∧ n = n := ⟨Nat.le_succ n, sorry⟩\r\n"
        "theorem first (x y : Nat) : x + y = y + x := by sorry\r\n"
    )
    git(project, "config", "core.autocrlf", "input")
    write(project, {"Demo/A.lean": edited.encode(), "Demo/B.lean": ""})
    assert set(outcomes(project).values()) == {"applied"}
    expected = edited
    for proof in ("by decide", "by decide", "by rfl", "omega"):
        expected = expected.replace("sorry", proof, 1)
    assert (project / "Demo/A.lean").read_bytes() == expected.encode()
    assert "sorry" not in shell(project, "lake", "build")


def test_a_proof_follows_a_renamed_declaration(project):
    write(project, {"Demo/B.lean": "namespace N\n" + B.replace("third", "renamed")})
    assert outcomes(project, "--only", "third") == {"N.renamed": "applied"}


def test_a_proof_that_no_longer_fits_is_refused_and_the_rest_are_written(project):
    write(project, {"Demo/A.lean": A.replace("b + a", "b + a + 1"), "Demo/B.lean": B + "def oops : Nat := ()"})
    assert outcomes(project, status=1) == {"first": "refused", "second": "applied", None: "applied", "third": "refused"}
    assert (project / "Demo/A.lean").read_text().count("sorry") == 1
    assert (project / "Demo/B.lean").read_text().startswith(B)
