"""The method library: mined, written, barred, learnt and listed."""

import tomllib

import pytest

from askfirst import AskfirstError, Project
from askfirst.lean.wire import Goal, Local
from askfirst.method_book import FILE, as_text, read_book
from askfirst.protocol.methods import Book, Method, Profile, Records, Use, rules_on
from askfirst.provers import plans
from support import askfirst, askfirst_json, make_project, recorded, refusal, statuses, write

# Only these macros can open their definitions, so the search closes nothing here by itself.
TOOLS = """
    @[irreducible] def Red (n : Nat) : Prop := n = n
    @[irreducible] def Blue (n : Nat) : Prop := n = n
    @[irreducible] def Green (n : Nat) : Prop := n = n
    macro "paint_red" n:term : tactic => `(tactic| (have := $n; with_unfolding_all exact (rfl : $n = $n)))
    macro "paint_blue" n:term : tactic => `(tactic| (have := $n; with_unfolding_all exact (rfl : $n = $n)))
    macro "green" : tactic => `(tactic| with_unfolding_all exact Eq.refl _)
    theorem paint_red_self (k : Nat) : k = k ∧ Red k := by
      refine ⟨rfl, ?_⟩
      paint_red k
"""
USES = """
    import Demo.Tools
    theorem paint_blue_self (n : Nat) : n = n ∧ Blue n := sorry
    theorem written (n : Nat) : Green n := sorry
    theorem barred (n : Nat) : Green (n * n) := sorry
    theorem leaning (n : Nat) : Green (n * n) ∧ True := by
      refine ⟨?_, trivial⟩
      exact barred n
"""
BOOK = """
    [method.greenly]
    plan = "green"
    mentions = ["Green"]

    [method.cheat]
    plan = "native_decide"

    [[rule]]
    method = "*"
    mentions = ["HMul.hMul"]
    reason = "squares are special"
"""
NOTHING_ELSE = 'without = ["simp", "simp_all", "grind", "unfold", "exact?", "rfl", "premises", "conjectures"]\n'


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    files = {"Demo/Tools.lean": TOOLS, "Demo/Uses.lean": USES, FILE: BOOK}
    files["askfirst.toml"] = NOTHING_ELSE.replace('"rfl", ', "")
    project = make_project(tmp_path_factory.mktemp("methods"), files)
    return project, askfirst_json("run", project, "--search-seconds", 3, "--jobs", 1)


def test_a_proof_of_an_import_is_adapted_and_a_written_method_is_used(run):
    proofs = {target["decl"]: target["proofs"] for target in run[1]["targets"]}
    assert proofs == {
        "paint_blue_self": ["by\n  refine ⟨rfl, ?_⟩\n  paint_blue n"],
        "written": ["by\n  green"],
        "barred": [],
    }


def test_a_gap_says_why_each_method_was_refused(run):
    (gap,) = askfirst_json("methods", run[0], "--gaps")
    assert (gap["decl"], gap["goal"]) == ("barred", "n : Nat\n⊢ Green (n * n)")
    assert {"method": "greenly", "verdict": "barred", "why": "squares are special"} in gap["refused"]
    assert any("methods --gaps" in line for line in askfirst_json("questions", run[0])[0]["tried"])


def test_a_method_is_screened_like_any_proof(run):
    whys = [use.why for event in recorded(run[0], "consulted") for use in event.uses if use.method == "cheat"]
    assert "a proof may not hold `native_decide`" in whys


def test_the_listing_has_records_and_nothing_that_rests_on_a_sorry(run):
    entries = askfirst_json("methods", run[0])
    assert (entries[0]["name"], entries[0]["wins"], entries[0]["written"]) == ("greenly", 1, True)
    by_source = {source: entry for entry in entries for source in entry["sources"]}
    assert by_source.keys() == {"paint_red_self", "paint_blue_self"}
    mined = by_source["paint_red_self"]
    assert (mined["plan"], mined["locals"], mined["wins"]) == (["refine ⟨rfl, ?_⟩", "paint_red $k"], {"k": "Nat"}, 1)
    text = askfirst("methods", run[0], "--name", mined["name"], "--text").stdout
    assert tomllib.loads(text)["method"][mined["name"]]["plan"] == mined["plan"]
    assert "did you mean `greenly`" in refusal("methods", run[0], "--name", "greenli")


def test_an_open_target_is_tried_again_when_a_proof_about_its_definitions_lands(tmp_path):
    source = TOOLS.partition("    theorem")[0]
    files = {"Demo/A.lean": source + "    theorem first (n : Nat) : Red n := sorry\n"}
    files["Demo/A.lean"] += "    theorem second (m : Nat) : Red m := sorry\n"
    project = Project(make_project(tmp_path, files | {"askfirst.toml": NOTHING_ELSE}), search_seconds=3)
    assert [target.status for target in project.run().targets] == ["open", "open"]
    (question,) = [question for question in project.questions() if question.decl == "second"]
    project.answer(question.id, "paint_red m")
    first, _ = project.run(resume=True).targets
    assert (first.status, first.proofs) == ("proved", ("by\n  paint_red n",))
    assert [event.target for event in recorded(tmp_path, "searching") if event.is_retry] == ["Demo/A.lean:first"]


def test_with_methods_off_none_is_used(run):
    project, _ = run
    write(project, {"Demo/More.lean": "import Demo.Tools\ntheorem more (j : Nat) : Green (j + 1) := sorry\n"})
    result = Project(project, methods=False, search_seconds=1).run(["more"])
    assert statuses(result.model_dump()) == {"more": "open"}


def test_slots_take_locals_by_type_and_lists_may_be_empty():
    rest = {"head": "", "is_proof": False, "constructors": None, "recursive": False, "used": True, "fits": False}
    locals = [Local(name=name, kind="List", is_setting=False, needs=(), blocks=0, **rest) for name in ("as", "bs")]
    method = Method(
        name="m", plan=("induction $xs <;> simp [$definitions, foo]", "grind [$lemmas]"), locals={"xs": "List"}
    )
    filled = plans.filled(method, Goal.model_construct(locals=locals), "t", {"definitions": [], "lemmas": []})
    assert list(filled) == [(f"induction {name} <;> simp [foo]", "grind") for name in ("as", "bs")]


def test_a_mined_method_that_only_loses_on_a_kind_of_goal_is_barred_from_it():
    records, method = Records(), Method(name="m", plan=("simp",), source="t")
    for conclusion in ("Eq", "Iff"):
        records.add(Profile(conclusion=conclusion), [Use(method="m", verdict="lost")] * 12)
    records.add(Profile(conclusion="Iff"), [Use(method="m", verdict="won")])
    assert [rule.profile.conclusion for rule in rules_on(method, Book(), records)] == ["Eq"]
    assert rules_on(method.model_copy(update={"source": None}), Book(), records) == []


@pytest.mark.parametrize("step", ['cases $h\' with\n| inl h => exact h\n| inr h => simp ["\\n"]', "rw [h'']\nexact h'"])
def test_a_method_survives_being_written_out_and_saved_on_windows(tmp_path, step):
    method = Method(name="ünï code", plan=("intro x", step), locals={"h'": "Or"}, profile=Profile(conclusion="Eq"))
    text = as_text(method).replace("plan =", "Plan =").replace("[method.", "[Method.").replace("\n", "\r\n")
    write(tmp_path, {FILE: text.encode("utf-8-sig")})
    assert read_book(tmp_path) == Book(methods=(method,))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[method.a]\nplan = "cases $xs"', "does not say what `\\$xs` is"),
        ('[method.a]\nplan = "simp"\ngoal = "Eq"', "`method.a.goal`: there is no such key"),
        ('[[rule]]\nmethod = "a"', "`rule.1.reason`: it is missing"),
        ("[method.a", "not valid TOML"),
    ],
)
def test_a_faulty_file_is_refused_with_the_place(tmp_path, text, message):
    write(tmp_path, {FILE: text})
    with pytest.raises(AskfirstError, match=message):
        read_book(tmp_path)
