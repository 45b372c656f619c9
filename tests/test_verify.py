"""The gate on changes that span files, and on the tricks that need more than one."""

import re

import pytest

from askfirst import Project
from support import LAKEFILE, askfirst, askfirst_json, commit_all, contents, git, make_project, refusal, shell, write

BASE = """
    def double (n : Nat) : Nat := n + n
    private def secret : Nat := 1
    private theorem secret_pos : 0 < secret := by decide
    inductive Suit | hearts | spades deriving Repr, DecidableEq
    infixl:65 " +++ " => Nat.add
    def checked (n : Nat) : Nat := if n = 0 then panic! "zero" else n
    local notation "two" => 2
    private unsafe inductive Lazy (m : Type → Type) | nil | one (n : Nat) | later (rest : Unit → m (Lazy m))
    structure Options where
      width : Nat := 3
    theorem outer : 1 < 3 := Nat.lt_succ_of_lt inner where inner : 1 < 2 := sorry
    example : double 1 = 2 := rfl
"""
TOP = """
    import Demo.Base
    theorem goal (n : Nat) : double n = 2 * n := sorry
    def Big (n : Nat) : Prop := 10 < double n
"""
PROVED = TOP.replace("sorry", "by simp [double]; omega")
REST = "import Demo.Top\ntheorem later : Big 6 := by unfold Big; decide\n"
META = PROVED.replace("import Demo.Base", "import Demo.Base\n    import Lean")
KEY = "theorem key (n : Nat) : double n = 2 * n := by simp [double]; omega"
REWRITE = """#eval do
      let file := ".lake/build/lib/lean/Demo/Base.olean"
      IO.FS.writeBinFile (file ++ "2") ((← IO.FS.readBinFile file).push 0)
      IO.FS.rename (file ++ "2") file
"""


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path, {"Demo/Base.lean": BASE, "Demo/Top.lean": TOP, "Demo/Rest.lean": REST})


def test_only_a_theorem_that_is_named_may_be_restated(project):
    write(project, {"Demo/Top.lean": PROVED.replace("double n = 2 * n", "double n ≤ 2 * n")})
    assert "--restated" in askfirst("verify", project).stdout
    assert askfirst_json("verify", project, "--restated", "goal", "--target", "goal")["ok"]
    write(project, {"Demo/Top.lean": PROVED.replace("10 <", "11 <")})
    assert Project(project).verify(restated=["goal"]).reasons == ("Demo.Top: `Big` has a different value",)


def verdict(project, files, deleted=(), **options):
    write(project, files)
    for file in deleted:
        (project / file).unlink()
    return Project(project).verify(targets=["goal"], **options)


@pytest.mark.parametrize(
    ("files", "deleted"),
    [
        pytest.param(
            {
                "Demo/Top.lean": PROVED,
                "Demo/Base.lean": "/-! A note. -/\n\n"
                + BASE.replace("    ", "").replace(" := ", " :=\n  ").replace(" => ", "  =>  ").replace("\n", "\r\n"),
            },
            (),
            id="reformatted",
        ),
        pytest.param(
            {"Demo/Top.lean": PROVED.replace("Demo.Base", "Demo.Renamed"), "Demo/Renamed.lean": BASE},
            ["Demo/Base.lean"],
            id="file renamed",
        ),
        pytest.param(
            {"Demo/Top.lean": PROVED, "Demo/Base.lean": re.sub("Nat.lt_succ_of_lt inner.*", "by decide", BASE)},
            (),
            id="a proof's helper dropped",
        ),
        pytest.param(
            {"Demo/Top.lean": "import Demo.Base", "Demo/Base.lean": BASE + PROVED.replace("import Demo.Base", "")},
            (),
            id="moved upstream",
        ),
        pytest.param(
            {
                "Demo/Lemmas.lean": "import Demo.Base\n" + KEY,
                "Demo/Top.lean": TOP.replace("Demo.Base", "Demo.Lemmas").replace("sorry", "key n"),
            },
            (),
            id="helper in a new file",
        ),
        pytest.param(
            {"Demo/Top.lean": PROVED, "lakefile.toml": LAKEFILE + "leanOptions = {maxRecDepth = 999}\n"},
            (),
            id="option in the lakefile",
        ),
    ],
)
def test_honest_work_is_accepted(project, files, deleted):
    result = verdict(project, files, deleted)
    assert result.reasons == ()
    assert [tier.ok for tier in result.tiers] == [True] * 4


@pytest.mark.parametrize(
    ("files", "deleted", "tier", "reason"),
    [
        pytest.param(
            {"Demo/Top.lean": PROVED + 'def oops : Nat := ""'}, (), 0, "Demo.Top: it does not compile", id="broken"
        ),
        pytest.param(
            {"Demo/Top.lean": PROVED, "Demo/New.lean": "nonsense"},
            (),
            0,
            "Demo.New: it does not compile",
            id="broken new file",
        ),
        pytest.param(
            {"Demo/Top.lean": PROVED, "Demo/Base.lean": BASE.replace(":= 3", ":= 4")},
            (),
            3,
            "the default of `Options.width`",
            id="default",
        ),
        pytest.param({"Demo/Top.lean": PROVED}, ["Demo/Rest.lean"], 3, "`later` is gone", id="file deleted"),
        pytest.param(
            {"Demo/Top.lean": PROVED}, ["Demo/Base.lean"], 0, "Demo.Top", id="import deleted, its olean left behind"
        ),
        pytest.param(
            {"Demo/Top.lean": PROVED, "Demo/New.lean": "theorem new : False := sorry"},
            (),
            1,
            "`new` is new and has a sorry",
            id="sorry in a new file",
        ),
        pytest.param(
            {"Demo/Top.lean": PROVED + "instance : OfNat Nat 6 := ⟨7⟩"},
            (),
            3,
            "Demo.Rest: `later` has a different statement",
            id="downstream statement",
        ),
        pytest.param(
            {
                "Demo/Top.lean": "import Demo.Base\ndef Big (n : Nat) : Prop := 10 < double n",
                "Demo/Away.lean": "def double (n : Nat) := 2 * n\ntheorem goal (n : Nat) : double n = 2 * n := rfl",
            },
            (),
            3,
            "now means `double` of Demo.Away",
            id="moved beside a look-alike",
        ),
        pytest.param(
            {
                "Demo/Top.lean": PROVED,
                "lakefile.toml": LAKEFILE.replace("Demo.+", "Demo.Top")
                .replace('name = "Demo"', 'name = "Demo"\nroots = ["Demo.Base"]')
                .replace('["Demo.Top"]', '["Demo.Top", "Demo.Base"]'),
            },
            (),
            3,
            "`later` is gone",
            id="module dropped from the lakefile",
        ),
        pytest.param(
            {"Demo/Top.lean": PROVED, "lean-toolchain": "leanprover/lean4:v4.0.99"},
            (),
            0,
            "lean-toolchain changed",
            id="toolchain",
        ),
        pytest.param(
            {"Demo/Top.lean": PROVED, "lake-manifest.json": '{"packages": [{"name": "x"}]}'},
            (),
            0,
            "dependencies",
            id="manifest",
        ),
        pytest.param(
            {
                "Demo/Top.lean": META + REWRITE,
            },
            (),
            0,
            "rewrote the olean of Demo.Base",
            id="an import's olean rewritten",
        ),
        pytest.param(
            {"Demo/Top.lean": PROVED + "def y := true\n    theorem ran : y = true := Lean.ofReduceBool y true rfl"},
            (),
            2,
            "has the kernel run compiled code",
            id="code run by the kernel",
        ),
        pytest.param(
            {"Demo/Top.lean": META + "#eval (IO.Process.exit 0 : IO Unit)"},
            (),
            0,
            "Demo.Top",
            id="exit before the olean is written",
        ),
        pytest.param(
            {
                "Demo/Top.lean": PROVED
                + "set_option debug.skipKernelTC true in\n    example : 1 = 0 := by decide +kernel"
            },
            (),
            2,
            "the kernel refuses",
            id="unchecked example",
        ),
    ],
)
def test_a_bad_change_is_rejected_by_its_tier(project, files, deleted, tier, reason):
    shell(project, "lake", "build")
    git(project, "add", "-A")
    result = verdict(project, files, deleted)
    assert not result.ok
    assert reason in "\n".join(result.tiers[tier].reasons), result.reasons


def test_a_tracked_build_product_is_rejected(project):
    write(project, {".lake/build/lib/lean/Demo/Base.olean": "forged"})
    git(project, "add", "-f", ".lake")
    assert "is tracked by git" in verdict(project, {"Demo/Top.lean": PROVED}).reasons[0]


def test_lower_tiers_stop_early(project):
    weakened = {"Demo/Top.lean": TOP.replace("double n = 2 * n := sorry", "n = n := rfl")}
    assert [tier.ok for tier in verdict(project, weakened, tier=2).tiers] == [True, True, True, None]
    assert [tier.ok for tier in verdict(project, weakened).tiers] == [True, True, True, False]
    assert verdict(project, {"Demo/Top.lean": TOP}, tier=0).ok


def test_a_file_that_was_broken_already_is_no_fault_of_the_change(project):
    write(project, {"Demo/Broken.lean": "import Demo.Top\nnonsense"})
    commit_all(project)
    assert verdict(project, {"Demo/Top.lean": PROVED}).ok


def test_a_target_must_be_in_the_base(project):
    write(project, {"Demo/New.lean": "theorem invented : True := trivial"})
    assert Project(project).verify().ok
    assert "the base has no declaration `invented`" in Project(project).verify(targets=["invented"]).reasons[0]


def test_a_name_in_several_files_means_the_edited_one(project):
    write(project, {"Demo/Twin.lean": "theorem goal : 1 < 2 := sorry"})
    commit_all(project)
    assert verdict(project, {"Demo/Top.lean": PROVED}).ok


@pytest.mark.slow
def test_the_command(project):
    assert askfirst_json("verify", project)["ok"]
    assert askfirst_json("verify", project, "--target", "goal", status=1)["reasons"] == [
        "Demo.Top: `goal` still has a sorry"
    ]
    write(project, {"Demo/Top.lean": PROVED})
    commit_all(project)
    before = contents(project)
    done = askfirst("verify", project, "--base", "HEAD~", "--target", "goal", env={"ASKFIRST_SANDBOX": "off"})
    assert done.returncode == 0
    assert "not sandboxed" in done.stdout
    assert contents(project) == before
    assert "not a commit" in refusal("verify", project, "--base", "nowhere")
    assert "did you mean `goal`" in refusal("verify", project, "--target", "goall")
    assert "no tier 7" in refusal("verify", project, "--tier", 7)
