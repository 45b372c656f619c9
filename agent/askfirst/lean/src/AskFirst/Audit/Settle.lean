import AskFirst.Audit.Sample
import AskFirst.Worker.Goal

/-! Proving or refuting a proposition about concrete values, where no `Decidable` instance does it. -/

namespace AskFirst
open Lean Meta

/-- Closes a goal by the first of some tactics that the file has, while the allowance lasts. -/
def byTactic? (p : Expr) (tactics : List String) : SampleM (Option Expr) := do
  if (← get).tactics == 0 then return none
  modify fun sampler => { sampler with tactics := sampler.tactics - 1 }
  for tactic in tactics do
    let goal ← mkFreshExprSyntheticOpaqueMVar p
    let limited := withTheReader Core.Context ({ · with maxHeartbeats := 2000 * 1000 }) <|
      withCurrHeartbeats (runTactics goal.mvarId! #[tactic] (screened := false))
    if (← attempt? limited) == some (1, []) then return ← instantiateMVars goal
    Core.resetMessageLog
  return none

def closers : List String := ["(intros; omega)", "norm_num", "(intros; simp_all)", "grind"]

/-- Whether two normal forms have different constructors or numerals in some place. -/
partial def differ (a b : Expr) : MetaM Bool := do
  if let (some m, some n) := (a.nat?, b.nat?) then return m != n
  let (some left, some right) := (← isConstructorApp? a, ← isConstructorApp? b) | return false
  if ← isProof a then return false
  return left.name != right.name || (← (a.getAppArgs.zip b.getAppArgs).anyM fun (x, y) => differ x y)

/-- A proof of `¬p` from a way to reach `False` from a proof of `p`. -/
def refuting (p : Expr) (absurd : Expr → MetaM Expr) : MetaM Expr :=
  withLocalDeclD `h p fun h => do mkLambdaFVars #[h] (← absurd h)

mutual

/-- A proof of `p` if `wanted`, and otherwise of `¬p`. -/
partial def settle? (p : Expr) (wanted : Bool) (fuel : Nat := 12) : SampleM (Option Expr) := do
  if let some (holds, proof) ← decide? p then return if holds == wanted then some proof else none
  if fuel == 0 || (← get).deadline.any (· < (← IO.getNumHeartbeats)) then return none
  let shape ← whnf p
  let decided ← if shape == p then pure none else decide? shape
  let proof? ← match decided with
    | some (holds, proof) => pure (if holds == wanted then some proof else none)
    | none => byShape? p shape wanted (fuel - 1)
  proof?.mapM (mkExpectedTypeHint · (if wanted then p else mkNot p))

/-- `p` is `written` with its definitions unfolded. Tactics know better what to do with `written`. -/
partial def byShape? (written p : Expr) (wanted : Bool) (fuel : Nat) : SampleM (Option Expr) := OptionT.run do
  let yes (q : Expr) : OptionT SampleM Expr := OptionT.mk (settle? q true fuel)
  let no (q : Expr) : OptionT SampleM Expr := OptionT.mk (settle? q false fuel)
  let orTactic (proof : OptionT SampleM Expr) := proof <|> OptionT.mk (byTactic? (if wanted then written else mkNot written) closers)
  let someValue (type : Expr) (use : Expr → OptionT SampleM Expr) : OptionT SampleM Expr :=
    (List.range 10).firstM fun round => do
      if ← isProp type then guard (round == 0); use (← yes type) else use (← OptionT.mk (sample? type (round / 2)))
  if let .forallE _ domain body _ := p then
    if !wanted then
      return ← someValue domain fun value => do
        let refutation ← no (body.instantiate1 value)
        refuting p fun h => return refutation.app (h.app value)
    unless ← isProp domain do return ← orTactic failure
    let vacuously : OptionT SampleM Expr := do
      let refutation ← no domain
      withLocalDeclD `h domain fun h => do mkLambdaFVars #[h] (← mkAbsurd (body.instantiate1 h) h refutation)
    return ← vacuously <|> do guard (!body.hasLooseBVars); return .lam `h domain (← yes body) .default
  let apply (lemma : Name) (arguments : Array Expr) := mkAppN (.const lemma []) arguments
  match_expr p with
  | And a b =>
    if wanted then return apply ``And.intro #[a, b, ← yes a, ← yes b]
    (return apply ``not_and_of_not_left #[a, b, ← no a]) <|> return apply ``not_and_of_not_right #[a, b, ← no b]
  | Or a b =>
    if !wanted then return apply ``not_or_intro #[a, b, ← no a, ← no b]
    (return apply ``Or.inl #[a, b, ← yes a]) <|> return apply ``Or.inr #[a, b, ← yes b]
  | Iff a b =>
    if wanted then
      return ← (return apply ``iff_of_true #[a, b, ← yes a, ← yes b]) <|> return apply ``iff_of_false #[a, b, ← no a, ← no b]
    [(a, b, ``Iff.mp), (b, a, ``Iff.mpr)].firstM fun (premise, conclusion, direction) => do
      let (proof, refutation) := (← yes premise, ← no conclusion)
      refuting p fun h => return refutation.app (apply direction #[a, b, h, proof])
  | Exists type property =>
    unless wanted do return ← orTactic failure
    someValue type fun value => do mkAppOptM ``Exists.intro #[type, property, value, ← yes (property.beta #[value])]
  | Eq type a b =>
    if (Kernel.isDefEq (← getEnv) {} a b).toOption == some true then guard wanted; return ← mkEqRefl a
    if let (.forallE _ domain _ _, false) := (← whnf type, wanted) then
      return ← someValue domain fun value => do
        let refutation ← no (← mkEq (a.beta #[value]) (b.beta #[value]))
        refuting p fun h => return refutation.app (← mkCongrFun h value)
    if type.isProp && !wanted then
      let refutation ← no (mkIff a b)
      return ← refuting p fun h => return refutation.app (apply ``iff_of_eq #[a, b, h])
    let (a, b) := (← normalForm a, ← normalForm b)
    unless ← differ a b do return ← orTactic failure
    guard !wanted
    OptionT.mk (byTactic? (mkNot (← mkEq a b)) ["nofun", "simp", "(intro h; cases h)"])
  | _ => orTactic (OptionT.mk (inductively? p wanted fuel))

/-- An inductive predicate holds by one of its constructors, or fails by each of them. -/
partial def inductively? (p : Expr) (wanted : Bool) (fuel : Nat) : SampleM (Option Expr) := do
  let some shape ← p.getAppFn.constName?.bindM (findInductive? ·) | return none
  let p := mkAppN p.getAppFn (← p.getAppArgs.mapM (normalForm ·))
  let close (goal : MVarId) (proof? : Option Expr) : SampleM Bool := do proof?.forM (goal.assign ·); return proof?.isSome
  if wanted then
    for constructor in shape.ctors do
      let goal ← mkFreshExprSyntheticOpaqueMVar p
      let some premises ← attempt? (goal.mvarId!.applyConst constructor) | continue
      let proved ← premises.allM fun premise => do
        let type ← instantiateMVars (← premise.getType)
        premise.isAssigned <||> (return !type.hasMVar) <&&> isProp type <&&> do close premise (← settle? type true fuel)
      if proved then return ← instantiateMVars goal
    return none
  let goal ← mkFreshExprSyntheticOpaqueMVar (mkNot p)
  let some cases ← attempt? (do let (h, inner) ← goal.mvarId!.intro `h; inner.cases h) | return none
  let refuted ← cases.allM fun case => case.mvarId.withContext <| case.fields.anyM fun field => do
    let type ← instantiateMVars (← inferType field)
    (return !type.hasFVar) <&&> isProp type <&&> do close case.mvarId ((← settle? type false fuel).map (·.app field))
  if refuted then instantiateMVars goal else return none

end

end AskFirst
