import AskFirst.Audit.Evaluate

/-! Small random values of any type that is built from constructors, numerals and functions. -/

namespace AskFirst
open Lean Meta

structure Sampler where
  random : StdGen := mkStdGen 1
  /-- What a type variable stands for. -/
  element : Expr := .const ``Nat []
  /-- The values of this trial, with their types. Counterexamples often need the same value twice. -/
  drawn : Array (Expr × Expr) := #[]
  /-- The larger numbers in the statement. It is apt to go wrong at or beside one. -/
  numerals : Array Nat := #[]
  /-- How many more goals may be handed to tactics. -/
  tactics : Nat := 0
  /-- The count of heartbeats from which only `Decidable` instances settle anything. -/
  deadline : Option Nat := none
  numeric : ExprMap Bool := {}

abbrev SampleM := StateRefT Sampler Elab.TermElabM

def below (bound : Nat) : SampleM Nat := modifyGet fun sampler =>
  let (n, random) := randNat sampler.random 0 (bound - 1)
  (n, { sampler with random })

def pick? (options : Array α) : SampleM (Option α) := return options[← below options.size]?

def isNumeric (type : Expr) : SampleM Bool := do
  if let some known := (← get).numeric[type]? then return known
  let numeric := (← attempt? (mkNumeral type 2)).isSome
  modify fun sampler => { sampler with numeric := sampler.numeric.insert type numeric }
  return numeric

/-- The width of a machine integer type. -/
def widthOf? (type : Expr) : Option Nat :=
  if type.isAppOfArity ``BitVec 1 then type.appArg!.nat?
  else [8, 16, 32, 64].find? fun width => [s!"UInt{width}", s!"Int{width}"].any (type.isConstOf <| .mkSimple ·)

def sampleNumber (type : Expr) (size : Nat) : SampleM Expr := do
  let bound := if type.isAppOf ``BitVec || (← below 12) == 0 then 2 ^ min size 4 + 2 else size + 2
  let edges := (widthOf? type).elim #[] fun width => #[width, 2 ^ (width - 1), 2 ^ (width - 1), 2 ^ width - 1]
  let landmark? := (← pick? ((← get).numerals ++ edges)).filter fun _ => size > 1
  let small ← below bound
  let number ← mkNumeral type <| if (← below 3) == 0 then landmark?.elim small (· + small % 3 - 1) else small
  if type.isConstOf ``Nat || type.isAppOf ``Fin || (← below 3) != 0 then return number
  return (← attempt? (mkAppM ``Neg.neg #[number])).getD number

mutual

partial def sample? (type : Expr) (size : Nat) : SampleM (Option Expr) := do
  if (← below 4) == 0 then
    if let some (_, value) ← pick? ((← get).drawn.filter (·.1 == type)) then return value
  let some value ← fresh? type size | return none
  unless value.hasFVar do modify fun sampler => { sampler with drawn := sampler.drawn.push (type, value) }
  return value

partial def fresh? (type : Expr) (size : Nat) : SampleM (Option Expr) := withIncRecDepth do
  let mut type := type.cleanupAnnotations.headBeta
  if type.isAppOfArity ``Fin 1 || type.isAppOfArity ``BitVec 1 then
    let some bound ← evaluateNat? type.appArg! | return none
    type := .app type.appFn! (mkNatLit bound)
    if type.isAppOf ``Fin then return ← (if bound == 0 then pure none else do some <$> mkNumeral type (← below bound))
  let shape ← whnf type
  if shape.isProp then return Expr.const (if (← below 2) == 0 then ``True else ``False) []
  if shape.isSort then return (← get).element
  if shape.isForall then return ← function? shape size
  if shape.isConstOf ``Char then return toExpr (Char.ofNat (97 + (← below 3)))
  if shape.isConstOf ``String then return (← pick? #["", "a", "b", "ab", " a"]).map toExpr
  if ← isNumeric type then return ← sampleNumber type size
  construct? shape size

/-- Applies a random constructor. Recursive ones get rarer as the size runs out. -/
partial def construct? (type : Expr) (size : Nat) : SampleM (Option Expr) := do
  let .const name levels := type.getAppFn | return none
  let some shape ← findInductive? name | return none
  let recurs (field : Expr) := field.getUsedConstants.any shape.all.contains
  let constructors ← shape.ctors.toArray.mapM fun constructor => do
    let head := mkAppN (.const constructor levels) (type.getAppArgs.take shape.numParams)
    let branches ← forallTelescope (← getConstInfo constructor).type fun fields _ =>
      (·.size) <$> (fields.drop shape.numParams).filterM (recurs <$> inferType ·)
    return (head, branches)
  let (leaves, nodes) := constructors.partition (·.2 == 0)
  for _ in [0:4] do
    let grow := !nodes.isEmpty && size > 0 && (leaves.isEmpty || (← below (size + 1)) > 0)
    let some (head, branches) ← pick? (if grow then nodes else leaves) | return none
    let mut value? := some head
    while let some value := value? do
      let .forallE _ field _ binder ← whnf (← inferType value) | break
      let inner := if branches == 0 || !recurs field then size else if branches == 1 then size - 1 else size / 2
      let argument? ← if binder.isInstImplicit then instance? field
        else if ← isProp field then pure ((← decide? field).filter (·.1) |>.map (·.2))
        else sample? field inner
      value? := argument?.map value.app
    if let some value := value? then
      if shape.numIndices == 0 || (← isDefEq (← inferType value) type) then return value
  return none

partial def function? (type : Expr) (size : Nat) : SampleM (Option Expr) := do
  if type == .forallE `_ (.sort 1) (.sort 1) .default then return Expr.const ``Option [0]
  forallTelescopeReducing type fun arguments result => do
    (← body? arguments result size).mapM (mkLambdaFVars arguments ·)

/-- A decidable condition on a function's arguments. -/
partial def condition? (arguments : Array Expr) (size : Nat) : SampleM (Option Expr) := do
  let some left ← pick? arguments | return none
  let type ← inferType left
  let others ← arguments.filterM fun other => return other != left && (← inferType other) == type
  let some right ← if !others.isEmpty && (← below 3) > 0 then pick? others else sample? type size | return none
  let relation := (← pick? #[``Eq, ``Eq, ``LE.le, ``LT.lt, ``Ne]).getD ``Eq
  let some condition ← attempt? (mkAppM relation #[left, right]) | return none
  return (← decider? condition).map fun _ => condition

partial def body? (arguments : Array Expr) (result : Expr) (size : Nat) : SampleM (Option Expr) := do
  let fitting ← arguments.filterM fun argument => return (← inferType argument) == result
  let choice ← below 6
  if choice < 3 && !result.isSort || result.isProp && choice < 5 then
    if let some condition ← condition? arguments size then
      if result.isProp then return condition
      if result.isConstOf ``Bool then return ← attempt? (mkDecide condition)
      let (some yes, some no) := (← sample? result size, ← body? arguments result (size / 2)) | return none
      return ← attempt? (mkAppM ``ite #[condition, yes, no])
  if let some argument := (← pick? fitting).filter fun _ => choice < 5 then
    let some other ← if (← below 2) == 0 then pick? fitting else sample? result 1 | return argument
    return (← (if choice == 3 then attempt? (mkAdd argument other) else pure none)).getD argument
  sample? result size

end

end AskFirst
