"""A project laid out as real ones are."""

import json

import pytest

from support import askfirst_json, commit_all, contents, git, make_project, shell, statuses

LAKEFILE = """
    import Lake
    open Lake DSL
    package demo where
      leanOptions := #[⟨`warningAsError, true⟩, ⟨`warn.sorry, false⟩, ⟨`autoImplicit, false⟩]
    require base from "vendor" / "base"
    @[default_target] lean_lib Core where srcDir := "core src"
    @[default_target] lean_lib Extra where srcDir := "extra"
"""
BASE = {
    "lakefile.toml": 'name = "base"\n[[lean_lib]]\nname = "Base"\n',
    "Base.lean": "module\n@[expose] public def thrice (n : Nat) := 3 * n\n",
}
CORE = """
    module
    public import Base
    public section
    namespace Core
    scoped notation:max "⟪" n "⟫" => thrice n
    theorem by_notation (n : Nat) : ⟪n⟫ % 3 = 0 := sorry
    private theorem hidden (n : Nat) : n ≤ ⟪n⟫ := by
      sorry
"""
LONG = "import Core\n" + "".join(f"\n/-- Number {n}. -/\ndef d{n} : Nat := {n}\n" for n in range(2500))


@pytest.mark.slow
def test_a_submodule_libraries_notation_a_long_file_and_warnings_as_errors(tmp_path):
    base = make_project(tmp_path / "base", BASE)
    files = {"lakefile.lean": LAKEFILE, "core src/Core.lean": CORE}
    files["extra/Extra.lean"] = LONG + "theorem far_down : thrice d2499 = 7497 := sorry\n"
    project = make_project(tmp_path / "demo", files)
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(base), "vendor/base")
    shell(project, "lake", "build")
    commit_all(project)
    before = contents(project)
    result = askfirst_json("run", project)
    assert statuses(result) == dict.fromkeys(["Core.by_notation", "Core.hidden", "far_down"], "proved"), json.dumps(
        result
    )
    assert contents(project) == before
    assert [one["outcome"] for one in askfirst_json("apply", project)] == ["applied"] * 3
    shell(project, "lake", "build")
