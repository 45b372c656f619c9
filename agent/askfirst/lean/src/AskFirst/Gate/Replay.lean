import AskFirst.Axioms
import AskFirst.Gate.Fields

/-! Replaying a module's constants in the kernel, without running any compiled code. -/

namespace AskFirst
open Lean

/-- The constants that the kernel evaluates by running compiled code. Until Lean 4.29, `native_decide` uses them. -/
def nativeEvaluators : List Name := [`Lean.reduceBool, `Lean.reduceNat]

/--
Returns whether checking `terms` could make the kernel run compiled code. It follows types, and the values of
definitions. `walk` rules out the constants that do not depend on the compiler at all.
-/
def reachesNativeEvaluator (env : Environment) (walk : Walk) (terms : Array Expr) : IO Bool := do
  let mut seen : NameSet := {}
  let mut pending := terms.flatMap (·.getUsedConstants)
  while let some name := pending.back? do
    pending := pending.pop
    if nativeEvaluators.contains name then return true
    if seen.contains name || !(← walk.causes name).contains (.assumption `Lean.trustCompiler) then continue
    seen := seen.insert name
    let some info := env.find? name | continue
    let inner ← if info matches .thmInfo _ then pure #[info.type] else walk.terms info
    pending := pending ++ inner.flatMap (·.getUsedConstants)
  return false

/-- Returns whether the kernel made of `stored` the constant `replayed`, which importers take `stored` to be. -/
def matchesReplayed (stored replayed : ConstantInfo) : Bool :=
  (describeConstant stored).constructor == (describeConstant replayed).constructor &&
  stored.type == replayed.type && stored.levelParams == replayed.levelParams &&
  match stored, replayed with
  | .inductInfo a, .inductInfo b => describeInductive a == describeInductive b && a.all == b.all && a.ctors == b.ctors
  | _, _ => true

/--
Replays the safe ones of `constants` on top of `imports`, and throws if the kernel refuses one or declares it differently.
Those in `unchecked` would run compiled code: a theorem among them is assumed if `isAssumable` accepts its
statement, and the others are left out.
-/
def replayModule (imports : Environment) (constants : Std.HashMap Name ConstantInfo) (unchecked : NameSet)
    (isAssumable : Expr → IO Bool) : IO Unit := do
  let mut submitted := constants.filter fun _ info => !info.isUnsafe && !info.isPartial
  for name in unchecked do
    submitted := submitted.erase name
    if let some (.thmInfo info) := constants[name]? then
      if ← isAssumable info.type then
        submitted := submitted.insert name (.axiomInfo { info.toConstantVal with isUnsafe := false })
  let replayed ← replayInKernel imports submitted
  for (name, info) in submitted do
    unless (replayed.find? name).any (matchesReplayed info) do
      throw (.userError s!"since `{spell name}` is not the constant that its declaration gives")

end AskFirst
