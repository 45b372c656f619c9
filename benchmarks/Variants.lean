import Lean

/-! Statements taken from the library, unchanged or spoilt in one place. `auditing.py` uses this. -/

open Lean Meta Elab

/-- Drops the last hypothesis that nothing else mentions. -/
def dropHypothesis (xs : Array Expr) (conclusion : Expr) : MetaM (Option Expr) := do
  let types ← xs.mapM inferType
  let idle (x : Expr) := !(types.push conclusion).any (·.containsFVar x.fvarId!)
  let some h ← (xs.filter idle).findRevM? fun x => isProof x <&&> return (← x.fvarId!.getBinderInfo).isExplicit
    | return none
  mkForallFVars (xs.erase h) conclusion

/-- Rewrites the first subterm of the conclusion that `change` accepts and that leaves it well typed. -/
def spoil (xs : Array Expr) (conclusion : Expr) (change : Expr → MetaM (Option Expr)) : MetaM (Option Expr) := do
  let done ← IO.mkRef false
  let result ← Meta.transform conclusion (pre := fun e => do
    if (← done.get) || (← isProof e) then return .done e
    let some changed ← change e | return .continue
    done.set true
    return .done changed)
  if (← done.get) && (← isTypeCorrect result) then mkForallFVars xs result else return none

def offByOne (e : Expr) : MetaM (Option Expr) := do
  match_expr e with
  | LE.le type _ a b => if type.isConstOf ``Nat || type.isConstOf ``Int then mkLT a b else return none
  | LT.lt type _ a b => if type.isConstOf ``Nat || type.isConstOf ``Int then mkLT (← mkAdd a (← mkNumeral type 1)) b else return none
  | Eq type a b => if type.isConstOf ``Nat || type.isConstOf ``Int then mkEq a (← mkAdd b (← mkNumeral type 1)) else return none
  | _ => return none

/-- Swaps the last two arguments of an operation, unless it is known to commute. -/
def swapArguments (e : Expr) : MetaM (Option Expr) := do
  let .app (.app f a) b := e | return none
  let commutes := [``Eq, ``Ne, ``Iff, ``And, ``Or, ``HAdd.hAdd, ``HMul.hMul, ``Max.max, ``Min.min, ``BEq.beq, ``List.Perm,
    ``Nat.gcd, ``Nat.lcm, ``Bool.and, ``Bool.or]
  if a == b || commutes.any e.isAppOf || (← isType a) || (← inferType a) != (← inferType b) then return none
  return mkApp2 f b a

def variant? (name : Name) (kind : String) : MetaM (Option Expr) := do
  let info ← getConstInfo name
  let statement := info.type.instantiateLevelParams info.levelParams <| info.levelParams.map fun u =>
    if (info.type.find? (· == .sort (.param u))).isSome then 1 else 0
  forallTelescope statement fun xs conclusion => match kind with
    | "dropped" => dropHypothesis xs conclusion
    | "shifted" => spoil xs conclusion offByOne
    | "swapped" => spoil xs conclusion swapArguments
    | _ => return statement

elab "variant% " name:name kind:str : term => do
  (← variant? name.getName kind.getString).getDM (throwError "no such variant")

/-- With `Nat` for each type variable, are the hypotheses and the conclusion all decidable? -/
partial def canBeEvaluated (statement : Expr) : MetaM Bool := do
  let decidable (p : Expr) := return (← synthInstance? (mkApp (.const ``Decidable []) p)).isSome
  let .forallE name type body binder := statement | decidable statement
  if type.isSort && !type.isProp then canBeEvaluated (body.instantiate1 (.const ``Nat []))
  else if binder.isInstImplicit && !type.hasFVar then
    (← synthInstance? type).elim (pure false) fun value => canBeEvaluated (body.instantiate1 value)
  else if (← isProp type) && !binder.isInstImplicit && !(← decidable type) then return false
  else withLocalDecl name binder type fun x => canBeEvaluated (body.instantiate1 x)

/-- Prints a seeded sample of the theorems that people wrote in `Init.Data`, each with its variants. -/
def printSample (count seed : Nat) : MetaM Unit := do
  let env ← getEnv
  let mut names := #[]
  for module in env.header.moduleNames, data in env.header.moduleData do
    if (`Init.Data).isPrefixOf module then
      for info in data.constants do
        if info matches .thmInfo _ && !info.name.isInternalDetail && !isPrivateName info.name then
          if (← findDeclarationRangesCore? info.name).isSome then names := names.push info.name
  for name in (names.qsort fun a b => hash (seed, toString a) < hash (seed, toString b)).take count do
    for kind in ["same", "dropped", "shifted", "swapped"] do
      if let some statement ← (try variant? name kind catch _ => pure none) then
        -- The width of `USize` is opaque to Lean, so nothing about it can be computed in the kernel.
        let isOpaque := statement.getUsedConstants.any fun c => [``USize, ``ISize].contains c.getRoot
        let evaluable ← try (return !isOpaque) <&&> canBeEvaluated statement catch _ => pure false
        IO.println (json% { name: $(toString name), kind: $kind, evaluable: $evaluable }).compress
