"""leanblueprint and SorryDB."""

import json

import pytest

from askfirst import AskfirstError
from askfirst.exchange import blueprint
from support import askfirst_json, git, make_project, refusal, shell, write

SOURCE = """
    def twice (n : Nat) := n + n
    theorem twice_even (n : Nat) : twice n % 2 = 0 := by unfold twice; omega
    opaque Deep : Prop
    theorem deep : Deep := sorry
    theorem twice_le (n : Nat) : n ≤ twice n ∧ True := ⟨sorry, trivial⟩
    theorem top : Deep ∧ twice 1 % 2 = 0 := ⟨deep, twice_even 1⟩
    theorem doubled (xs : List Nat) : (xs ++ xs).length = twice xs.length ∧ ∃ n, xs.length < n := by
      sorry
"""
CONTENT = r"""
    % \begin{theorem}\lean{commented}\leanok\end{theorem}
    \begin{definition}\label{def:twice}\lean{twice}\leanok Twice $n$.\end{definition}
    \input{chapters/lemmas}
    \begin{theorem}[The top]
      \label{thm:top}\lean{top}\leanok
      \uses{lem:even, % and
        lem:deep, lem:planned}
      Both hold.
    \end{theorem}
    \begin{proof}\leanok Pair them.\end{proof}
    \begin{proof}\proves{lem:deep}\leanok By 100\% of \emph{nothing}.\end{proof}
"""
LEMMAS = r"""
    \begin{lemma}\label{lem:even}\lean{twice_even}\leanok\uses{def:twice} It is even.\end{lemma}
    \begin{proof}Count: \begin{equation}\label{eq:1} n + n = 2n \end{equation}\end{proof}
    \begin{lemma}\label{lem:deep}\lean{deep, Nat.add_comm}\leanok It is deep.\end{lemma}
    \begin{lemma}\label{lem:planned}\lean{planned}\leanok Not yet.\end{lemma}
    \begin{lemma}\label{lem:le}\lean{twice_le} It grows.\end{lemma}
"""
BLUEPRINT = {"blueprint/src/content.tex": CONTENT, "blueprint/src/chapters/lemmas.tex": LEMMAS}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("repos") / "owner" / "demo", {"Demo/A.lean": SOURCE} | BLUEPRINT)


def test_marks_that_disagree_with_lean_are_reported(project):
    found = askfirst_json("blueprint", project, status=1)
    assert [(one["file"].rpartition("/")[2], one["line"], one["decl"], one["kind"]) for one in found] == [
        ("lemmas.tex", 2, "twice_even", "understated"),
        ("content.tex", 11, "deep", "overstated"),
        ("lemmas.tex", 4, "planned", "overstated"),
        ("lemmas.tex", 5, "twice_le", "understated"),
    ]


def test_a_blueprint_is_a_mission(project):
    result = askfirst_json("run", project, "--mission", project / "blueprint", "--search-seconds", 0)
    assert [(stage["decl"], stage["status"], stage["is_goal"]) for stage in result["milestones"]] == [
        ("deep", "open", False),
        ("twice_even", "proved", False),
        ("top", "conditional", True),
    ]


@pytest.mark.parametrize(
    "saved", [lambda text: text.encode(), lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_a_nodes_prose_reaches_only_its_own_declarations(tmp_path, saved):
    write(tmp_path, {name: saved(text) for name, text in BLUEPRINT.items()})
    mission = blueprint.mission(blueprint.read(tmp_path, tmp_path))
    assert mission.prose_for(["deep"], []) == [r"Lemma: It is deep. Proof: By 100\% of \emph{nothing}."]
    assert mission.prose_for(["top"], [])[0].endswith("It uses `twice_even`, `deep`, `Nat.add_comm`, `planned`.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (r"\input{absent}", "not a file of the blueprint"),
        (
            r"\begin{lemma}\label{a}\lean{a}\uses{b}\end{lemma}\begin{lemma}\label{b}\uses{a}\end{lemma}",
            "use each other",
        ),
        ("{" * 5000, "too deeply"),
        ("Only words.", "names no goal"),
    ],
)
def test_a_faulty_blueprint_is_refused(tmp_path, text, message):
    write(tmp_path, {"blueprint/src/content.tex": text})
    with pytest.raises(AskfirstError, match=message):
        blueprint.mission(blueprint.read(tmp_path, tmp_path))


@pytest.mark.slow
def test_sorrydb_results_can_stand_in_place_of_their_sorries(project, tmp_path):
    rows = (project / "Demo" / "A.lean").read_text(encoding="utf-8").split("\n")

    def task(line, commit=None):
        column = rows[line - 1].find("sorry") % 100
        place = {"path": "Demo/A.lean", "start_line": line, "start_column": column, "end_column": column + 5}
        repo = {"remote": "https://example.invalid/demo", "commit": commit or git(project, "rev-parse", "HEAD")}
        return {"id": f"t{line}", "repo": repo, "location": place, "metadata": {"kept": True}}

    tasks = [task(8), task(5), task(4), task(1), task(5, "0" * 40)]
    write(tmp_path, {"tasks.json": json.dumps({"sorries": tasks}).encode("utf-8-sig")})
    command = ["sorrydb", tmp_path / "tasks.json", "--repos", project.parent.parent, "--output", tmp_path / "out.json"]
    results = askfirst_json(*command, "--search-seconds", 4)
    assert results == json.loads((tmp_path / "out.json").read_bytes())
    assert [result["sorry"] for result in results] == tasks
    assert [result["proof_verified"] for result in results] == [True, True, False, False, False]
    assert [result["feedback"][:20] for result in results[2:]] == [
        "open",
        "Lean finds no sorry ",
        "No repository here h",
    ]
    for result in results[:2]:
        at = result["sorry"]["location"]
        row = rows[at["start_line"] - 1]
        rows[at["start_line"] - 1] = row[: at["start_column"]] + result["proof"] + row[at["end_column"] :]
    write(tmp_path, {"Filled.lean": "\n".join(rows).encode()})
    assert shell(tmp_path, "lean", "Filled.lean").count("sorry") == 1
    assert "exists already" in refusal(*command)
