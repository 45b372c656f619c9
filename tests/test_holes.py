import json

import pytest

from askfirst import Project
from askfirst.lean.examples import may_have_examples
from support import CASES, askfirst_json, build_branch, git, make_project, show, write

FILES = {file.name: file.read_bytes() for file in (CASES / "holes").glob("*.lean")}
EXPECTED = json.loads((CASES / "holes" / "expected.json").read_bytes())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The cases twice over: as they are, and with Windows line endings. The path has a space in it."""
    files = {f"Demo/{name}": text for name, text in FILES.items()}
    files |= {f"Demo/Crlf/{name}": text.replace(b"\n", b"\r\n") for name, text in FILES.items()}
    return make_project(tmp_path_factory.mktemp("holes") / "my pröject", files)


@pytest.fixture(scope="module")
def holes(project):
    return askfirst_json("holes", project)


@pytest.fixture(scope="module")
def result(project):
    return askfirst_json("run", project)


@pytest.mark.parametrize("folder", ["Demo", "Demo/Crlf"])
@pytest.mark.parametrize("name", EXPECTED)
def test_holes_are_those_that_lean_sees(holes, folder, name):
    found = [
        {key: hole[key] for key in ("decl", "line", "kind")} for hole in holes if hole["file"] == f"{folder}/{name}"
    ]
    assert found == EXPECTED[name]


def test_holes_have_goals_and_distinct_ids(holes):
    assert len({hole["id"] for hole in holes}) == len(holes)
    goals = {hole["decl"]: hole["goal"] for hole in holes}
    assert goals["by_term"] == "n : Nat\n⊢ n + 0 = n"
    assert goals["two_goals"].count("⊢") == 2


def test_every_hole_but_a_definitions_data_is_closed(result):
    left = {t["decl"]: t["status"] for t in result["targets"] if t["status"] != "proved"}
    assert left == dict.fromkeys(["answer", "headOr", "Claim", "decideSmall", None], "skipped")
    assert result["sorries_left"] == 10


def test_the_branch_builds_and_has_one_commit_per_proof(project, result, tmp_path):
    assert build_branch(project, result["branch"], tmp_path / "clone").count("declaration uses `sorry`") == 10
    proved = [target for target in result["targets"] if target["status"] == "proved"]
    assert set(git(project, "rev-list", f"main..{result['branch']}").split()) == {target["commit"] for target in proved}


@pytest.mark.parametrize("name", EXPECTED)
def test_text_and_line_endings_around_holes_are_kept(project, result, name):
    unix = show(project, result["branch"], f"Demo/{name}")
    assert show(project, result["branch"], f"Demo/Crlf/{name}") == unix.replace(b"\n", b"\r\n")
    hole_lines = {hole["line"] for hole in EXPECTED[name]}
    remaining = iter(unix.split(b"\n"))
    assert all(line in remaining for n, line in enumerate(FILES[name].split(b"\n"), 1) if n not in hole_lines)


def test_awkward_holes(tmp_path):
    source = """
        theorem with_helper (n : Nat) : n ≤ n + 1 := helper n
        where helper (k : Nat) : k ≤ k + 1 := sorry
        def steps (a b : Nat) : Nat := if a < b then steps (a + 1) b + 1 else 0
        termination_by b - a
        decreasing_by sorry
        theorem written_out : 1 < 2 := sorryAx _ false
        theorem not_reached : 1 < 2 := by first | decide | sorry
        theorem backtracked : 1 < 2 := by first | (sorry; fail) | decide
        theorem in_statement : (sorry : Nat) = 0 → True := fun _ => trivial
        theorem unfolds_data : steps 0 0 = 0 := by rw [steps]; rfl
        mutual
        theorem ping : ∀ n : Nat, n ≤ n + 1 | 0 => by decide | _ + 1 => by omega
        theorem pong : ∀ n : Nat, n ≤ n + 2 | 0 => sorry | _ + 1 => by omega
        end
        set_option warn.sorry false in
        example : 2 < 3 := sorry
        theorem stopped (n : Nat) : n = n ∧ 0 < n + 1 := by
          constructor
          stop rfl
        theorem beyond : ∃ n : Nat, n > 7 := sorry
        -- askfirst: leave
        theorem marked : 1 < 2 := sorry
        theorem listed : 1 < 2 := sorry
        def noisy (n : Nat) : Nat := if n = 0 then panic! "zero" else n
    """
    project = make_project(tmp_path, {"Demo/A.lean": source, "askfirst.toml": 'leave = ["listed"]'})
    holes = Project(project).holes()
    assert [(hole.decl, hole.left is None) for hole in holes] == [
        ("with_helper.helper", True),
        ("steps", True),
        ("written_out", True),
        ("in_statement", False),
        ("pong", True),
        (None, True),
        ("stopped", True),
        ("beyond", True),
        ("marked", False),
        ("listed", False),
    ]
    result = Project(project).run()
    assert [target.status for target in result.targets] == ["skipped" if hole.left else "proved" for hole in holes]


def test_a_hole_that_cannot_be_filled_as_it_stands_says_why(tmp_path):
    source = "/-- warning: declaration uses `sorry` -/\n#guard_msgs in theorem pinned : 2 + 2 = 4 := sorry"
    (target,) = Project(make_project(tmp_path, {"Demo/A.lean": source})).run().targets
    assert target.status == "open"
    assert "#guard_msgs" in target.reason


def test_a_file_with_examples_is_read_only_if_one_may_have_a_hole(tmp_path):
    files = {
        "Demo/Macro.lean": 'macro "later" : tactic => `(tactic| sorry)\n',
        "Demo/Hidden.lean": "import Demo.Macro\nexample : 1 < 2 := by later\n",
        "Demo/Quiet.lean": "set_option warn.sorry false\nexample : 1 < 3 := sorry\n",
        "Demo/Done.lean": "example : 1 < 4 := by decide -- no sorry\n",
    }
    said = []
    holes = Project(make_project(tmp_path, files), say=said.append).holes()
    assert [hole.file for hole in holes] == ["Demo/Hidden.lean", "Demo/Quiet.lean"]
    assert "Looking for holes in 2 files." in said


def test_ids_survive_edits_elsewhere(tmp_path):
    theorem = "theorem both (n : Nat) : n = n ∧ n ≤ n := ⟨{}, sorry⟩\n"
    project = make_project(tmp_path, {"Demo/A.lean": theorem.format("sorry")})
    before = Project(project).holes()
    write(project, {"Demo/A.lean": "def added := 1\n\n" + theorem.format("rfl")})
    (after,) = Project(project).holes()
    assert (after.id, after.line) == (before[1].id, 3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('/-- For example /- nested -/ example. -/ def examples := "example" -- example', False),
        ("/- a -/ example : True := trivial", True),
        ('def s := "/-" example : True := trivial def t := "-/"', True),
        ('def s := "\\" /-"\nexample : True := trivial -- -/', True),
        ("def c := '\"' example : True := trivial def d := '\"'", True),
        ('def r := r#"a" /- "# example : True := trivial -- -/', True),
        ("def « /-» := 1example : True := trivial -- -/", True),
    ],
)
def test_only_a_file_that_surely_has_no_example_is_passed_over(text, expected):
    assert may_have_examples(text) == expected
