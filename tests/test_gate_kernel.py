"""The gate on input crafted against Lean's kernel, and on terms that a later Lean can have."""

import re
import subprocess

from askfirst import Project
from askfirst.lean.programs import SOURCES
from support import make_project, write

BASE = """
    import Lean
    def flag := true
    theorem evaluated : flag = true := Lean.ofReduceBool flag true rfl
    theorem goal : 1 < 2 := sorry
    theorem cites : flag = true := sorry
"""
HONEST_TYPES = """
    def Predicate (α : Type) := α → Prop
    inductive Even : Predicate Nat | zero : Even 0 | step {n} : Even n → Even (n + 2)
    inductive Rose (α : Type u) | node (value : α) (children : Array (Rose α)) (more : Nat → List (Rose α))
    mutual
    inductive Left (α : Type) : Nat → Type | stop : Left α 0 | step {n} : Right α → Left α (n + 1)
    inductive Right (α : Type) | wrap {n} : Left α n → Right α
    end
    inductive Never : Prop
    structure Wrapper (α : Sort u) : Sort (max 1 u) where value : α
"""
CRAFTED_TYPES = """
    def Reduced (h : True = True) : Type := @Eq.rec Prop True (fun _ _ => Type) Prop True h
    def First (α _ : Type) := α
    open Lean in
    run_meta do
      let hypothesis ← Meta.mkEq (mkConst ``True) (mkConst ``True)
      let type := mkForall `h .default hypothesis (mkApp (mkConst ``Reduced) (.bvar 0))
      addDecl (.inductDecl [] 1 [{ name := `Stuck, type, ctors := [] }] false)
      let sort := mkSort 1
      let erased := mkApp2 (mkConst ``First) (mkConst ``Nat) (mkApp (mkConst `Uneven) (mkConst ``Bool))
      let constructor := mkForall `α .default sort (mkForall `n .default erased (mkApp (mkConst `Uneven) (.bvar 1)))
      let uneven := { name := `Uneven, type := mkForall `α .default sort sort, ctors := [⟨`Uneven.mk, constructor⟩] }
      addDecl (.inductDecl [] 1 [uneven] false)
"""


def test_only_new_declarations_that_the_kernel_cannot_vouch_for_are_rejected(tmp_path):
    project = make_project(tmp_path, {"Demo/A.lean": BASE})
    proved = BASE.replace("2 := sorry", "2 := by decide").replace("true := sorry", "true := evaluated")
    write(project, {"Demo/A.lean": proved + HONEST_TYPES + CRAFTED_TYPES})
    reasons = Project(project).verify(targets=["goal", "cites"]).reasons
    assert reasons[0].startswith("Demo.A: `cites` rests on the axiom `Lean.ofReduceBool`")
    assert reasons[1:] == (
        "Demo.A: `Stuck` has a type that does not unfold to a sort",
        "Demo.A: `Uneven` occurs in a constructor with other parameters than its own",
    )


def run_with_gate_sources(tmp_path, modules, text):
    """Return what Lean prints for `text`, placed below the sources of the gate's `modules`."""
    sources = ((SOURCES / "AskFirst" / f"{module}.lean").read_text() for module in modules)
    body = re.sub(r"(?m)^import .*$", "", "\n".join(sources))
    (file := tmp_path / "Test.lean").write_text(f"import Lean\n{body}\nopen Lean AskFirst\n{text}")
    done = subprocess.run(["lean", file], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    return re.findall(r"(?m)^result: (.*)$", done.stdout)


def test_the_checks_on_terms_that_this_kernel_does_not_produce(tmp_path):
    modules = ["Compat", "Compiled", "Axioms", "Gate/Fields", "Gate/Meaning", "Gate/Inductives", "Gate/Replay"]
    text = """
        inductive LaterLiteral | natVal (val : Nat) | byteArrayVal (val : ByteArray) | floatVal (val : Float)
        inductive LaterExpr | lit (value : LaterLiteral) | lam (binderName : Name) (body : Expr) (isLinear : Bool)
        instance : ToField LaterLiteral := ⟨fun literal => ((to_node% LaterLiteral) literal).toField⟩
        def serialise (e : LaterExpr) : Option String :=
          ((serialiseNode [] (list []) ((to_node% LaterExpr) e)).run' {}).toOption
        def terms : List LaterExpr := [.lit (.natVal 1), .lit (.byteArrayVal ⟨#[1]⟩), .lit (.byteArrayVal ⟨#[2]⟩),
          .lam `a (.bvar 0) true, .lam `b (.bvar 0) true, .lam `a (.bvar 0) false]
        #eval IO.println s!"result: {(terms.filterMap serialise).eraseDups.length} {serialise (.lit (.floatVal 1))}"

        -- The rule for `Nat.succ` without its induction hypothesis.
        run_meta do
          let info ← getConstInfoRec ``Nat.rec
          let rule := info.rules[1]!
          let rhs ← Meta.lambdaTelescope rule.rhs fun arguments body => Meta.mkLambdaFVars arguments body.appFn!
          let env ← getEnv
          IO.println s!"result: {preservesType env info rule} {preservesType env info { rule with rhs }}"

        -- Constants that differ from what the kernel makes of them.
        inductive Chain | link (next : Chain)
        run_meta do
          let imports ← importModules #[{ module := `Init }] {}
          let info ← getConstInfoInduct ``Chain
          let honest := [ConstantInfo.inductInfo info, ← getConstInfo ``Chain.link]
          let forged := ConstantInfo.quotInfo ⟨⟨`forged, [], mkConst ``False⟩, .ind⟩
          for constants in [honest, .inductInfo { info with isRec := false } :: honest.tail, [forged]] do
            let constants := Std.HashMap.ofList (constants.map fun info => (info.name, info))
            IO.println s!"result: {(← (replayModule imports constants {} fun _ => pure true).toBaseIO).isOk}"
    """
    results = run_with_gate_sources(tmp_path, modules, text.replace("\n        ", "\n"))
    assert results == ["5 none", "true false", "true", "false", "false"]
