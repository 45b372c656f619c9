import AskFirst.Compiled

/-!
Recognises the malformed inductive types with which kernels before Lean 4.33.1 can be made to accept `False`.
Lean's `inductive` command does not produce them from ordinary source.
-/

namespace AskFirst
open Lean Meta

/--
Returns the level of the sort in which `type` ends, using only reductions that substitution preserves.
A sort that is reached through a recursor can be `Prop` for a variable and stuck for its value.
-/
partial def findResultLevel? (type : Expr) : MetaM (Option Level) := do
  let type := type.consumeMData.headBeta
  if type.isSort then return some type.sortLevel!
  if type.isForall then return ← findResultLevel? type.bindingBody!
  let head := type.getAppFn.consumeMData
  if head.isLet then return ← findResultLevel? (mkAppN (head.letBody!.instantiate1 head.letValue!) type.getAppArgs)
  if head.isLambda then return ← findResultLevel? (head.beta type.getAppArgs)
  let some (.defnInfo info) := head.constName?.bind (← getEnv).find? | return none
  findResultLevel? ((info.value.instantiateLevelParams info.levelParams head.constLevels!).beta type.getAppArgs)

/-- Returns whether the constructors of `info` apply the types of its block only to the block's own parameters. -/
def hasUniformParameters (info : InductiveVal) : MetaM Bool :=
  info.ctors.allM fun constructor => do
    forallBoundedTelescope (← getConstInfo constructor).type info.numParams fun parameters body => do
      let uniform := info.all.map fun name => mkAppN (mkConst name (info.levelParams.map mkLevelParam)) parameters
      let rest := body.replace fun e => if uniform.contains e then some (mkSort 0) else none
      return !rest.getUsedConstants.any info.all.contains

/-- Returns whether `rule` of the recursor `info` is well typed, and gives the motive at its own constructor. -/
def preservesType (env : Environment) (info : RecursorVal) (rule : RecursorRule) : Bool := Id.run do
  let .ok type := Kernel.check env {} rule.rhs | return false
  let mut result := type
  for _ in [:info.numParams + info.numMotives + info.numMinors + rule.nfields] do
    unless result.isForall do return false
    result := result.bindingBody!
  let motive := result.getAppFn
  let firstMotiveIndex := rule.nfields + info.numMinors
  return result.isApp && result.appArg!.isAppOf rule.ctor && motive.isBVar &&
    firstMotiveIndex ≤ motive.bvarIdx! && motive.bvarIdx! < firstMotiveIndex + info.numMotives

/-- Returns what is malformed in `constant`, which the kernel has accepted, or `none`. -/
def findMalformation? (constant : ConstantInfo) : MetaM (Option String) := do
  if constant.isUnsafe then return none
  if let .inductInfo info := constant then
    let some level ← findResultLevel? info.type | return some "has a type that does not unfold to a sort"
    if level.normalize.isZero && !level.isZero then return some "is a proposition whose sort is not written as `Prop`"
    unless ← hasUniformParameters info do return some "occurs in a constructor with other parameters than its own"
  if let .recInfo info := constant then
    unless info.rules.all (preservesType (← getEnv) info) do return some "has a computation rule of the wrong type"
  return none

end AskFirst
