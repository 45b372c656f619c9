import AskFirst.Compat

/-! Evaluating closed terms in the kernel, which needs no compiled code and no `Repr` instance. -/

namespace AskFirst
open Lean Meta

/-- Gives `none` where Lean would throw, also for running out of heartbeats or stack. -/
def attempt? [Monad m] [MonadControlT CoreM m] (action : m α) : m (Option α) :=
  controlAt CoreM fun run => tryCatchRuntimeEx (run (some <$> action)) fun _ => run (pure none)

def reduce? (e : Expr) : MetaM (Option Expr) :=
  return (Kernel.whnf (← getEnv) {} e).toOption

def instance? (type : Expr) : MetaM (Option Expr) :=
  return (← attempt? (synthInstance? type)).join

def decider? (p : Expr) : MetaM (Option Expr) := instance? (mkApp (.const ``Decidable []) p)

/-- Whether `p` holds, with a proof of it or of its negation. -/
def decideWith? (p decider : Expr) : MetaM (Option (Bool × Expr)) := do
  let some value ← reduce? (mkApp2 (.const ``Decidable.decide []) p decider) | return none
  let proof (lemma : Name) := mkApp3 (.const lemma []) p decider (mkApp2 (.const ``Eq.refl [1]) (.const ``Bool []) value)
  if value.isConstOf ``Bool.true then return some (true, proof ``of_decide_eq_true)
  if value.isConstOf ``Bool.false then return some (false, proof ``of_decide_eq_false)
  return none

def decide? (p : Expr) : MetaM (Option (Bool × Expr)) := do (← decider? p).bindM (decideWith? p)

def evaluateNat? (e : Expr) : MetaM (Option Nat) := do
  let mut e := e
  for successors in [0:1000] do
    let some value ← reduce? e | break
    if let some n := value.rawNatLit? then return some (n + successors)
    if value.isConstOf ``Nat.zero then return some successors
    unless value.isAppOfArity ``Nat.succ 1 do break
    e := value.appArg!
  return none

/-- A value as constructors and numerals, as far as it can be computed. -/
partial def normalForm (e : Expr) : MetaM Expr := withIncRecDepth do
  if (← isProof e) || (← isType e) then return e
  if (← whnf (← inferType e)).isConstOf ``Nat then return ((← evaluateNat? e).map mkNatLit).getD e
  let some value ← reduce? e | return e
  let some constructor ← isConstructorApp? value | return e
  let args := value.getAppArgs
  return mkAppN value.getAppFn (args.take constructor.numParams ++ (← (args.drop constructor.numParams).mapM normalForm))

end AskFirst
