import AskFirst.Audit.Refute
import AskFirst.Worker.State

/-! Guessing the lemma that a stuck goal needs. A guess counts only if no small counterexample refutes it. -/

namespace AskFirst
open Lean Meta

/-- A stuck goal, taken apart. -/
structure Stuck where
  target : Expr
  /-- The hypotheses that a lemma could take as premises. -/
  premises : Array Expr
  /-- What a lemma takes from its surroundings: types, instances, functions, and what is assumed of those alone. -/
  setting : Array FVarId

def Stuck.of (goal : MVarId) : MetaM Stuck := do
  let mut setting : CollectFVars.State := {}
  let locals ← visibleLocals
  for decl in locals do
    if !(← isProp decl.type) && (decl.type.isForall || decl.type.isSort) || (← isClass? decl.type).isSome then
      setting := setting.add decl.fvarId
  let given := (← setting.addDependencies).fvarIds
  let (laws, premises) := (← locals.filterM (isProp ·.type)).partition fun decl => !decl.type.hasAnyFVar (!given.contains ·)
  return {
    target := (← instantiateMVars (← goal.getType)).cleanupAnnotations
    premises := premises.map (·.type) |>.filter (!·.isForall), setting := given ++ laws.map (·.fvarId) }

def variableFor (type : Expr) : Name :=
  if type.isAppOf ``List || type.isAppOf ``Array then `l else if type.isConstOf ``Nat then `n else `t

/-- Runs `k` with a new variable for each of the terms, and a function that puts the variables in their place. -/
partial def generalising (terms : List Expr) (k : (Expr → Expr) → MetaM α) (pairs : List (Expr × Expr) := []) : MetaM α := do
  let term :: rest := terms | k (·.replace fun sub => pairs.lookup sub)
  let type ← inferType term
  withLocalDeclD ((← getLCtx).getUnusedName (variableFor type)) type fun x => generalising rest k ((term, x) :: pairs)

/-- A claim for all values of its variables, if it makes sense. -/
def Stuck.close (stuck : Stuck) (claim : Expr) : MetaM (Array Expr) := do
  unless ← isTypeCorrect claim do return #[]
  let variables ← sortFVarIds ((← (collectFVars {} claim).addDependencies).fvarIds.filter (!stuck.setting.contains ·))
  let context := variables.foldl (·.setBinderInfo · .default) (← getLCtx)
  withLCtx' context do return #[← mkForallFVars (variables.map .fvar) claim]

/-- A value that a function computes, as opposed to a type, a proof, an instance or a constructor's. -/
def isComputed (e : Expr) : MetaM Bool := do
  let some head := e.getAppFn.constName? | return false
  let type ← inferType e
  return !(type.isForall || type.isSort || (← isProp type) || (← isClass? type).isSome || (← isConstructorApp e)
    || ((← getEnv).getProjectionFnInfo? head).any (!·.fromClass))

def isRecursiveCall (e : Expr) : MetaM Bool := do
  let some head := e.getAppFn.constName? | return false
  isRecursiveDefinition head <&&> return !(← inferType e).isForall

partial def occurrences (term e : Expr) : Nat :=
  if e == term then 1 else match e with
    | .app f a => occurrences term f + occurrences term a
    | .forallE _ a b _ | .lam _ a b _ => occurrences term a + occurrences term b
    | .mdata _ inner | .proj _ _ inner => occurrences term inner
    | _ => 0

def implication (premises : Array Expr) (conclusion : Expr) : Expr :=
  premises.foldr (.forallE `h · · .default) conclusion

/--
The goal with repeated terms made into variables, also after an equation among its hypotheses has been
used up. Each group has the same conclusion, with more and more premises.
-/
def Stuck.generalisations (stuck : Stuck) : MetaM (Array (Array Expr)) := do
  let mut forms := #[]
  for premise in stuck.premises do
    if let some (_, left, right) := premise.eq? then
      for (old, new) in [(right, left), (left, right)] do
        if old.hasFVar && !old.isFVar && old.occurs stuck.target then
          forms := forms.push (stuck.target.replace (if · == old then some new else none), stuck.premises.erase premise)
  let mut groups := #[]
  for (target, premises) in forms.push (stuck.target, stuck.premises) do
    let repeated ← subterms target fun sub => pure (occurrences sub (implication premises target) > 1) <&&> isComputed sub
    let outermost := repeated.filter fun sub => repeated.all fun other => other == sub || !sub.occurs other
    let singles := if repeated.size > 1 then (repeated.take 3).map (#[·]) else #[]
    for terms in #[outermost] ++ singles do
      if terms.isEmpty && target == stuck.target then continue
      groups := groups.push <| ← generalising terms.toList fun put => do
        let (target, premises) := (put target, premises.map put)
        let relevant := premises.filter fun premise => !premise.hasAnyFVar (!target.containsFVar ·)
        let choices := #[#[]] ++ (relevant.take 3).map (#[·]) ++ #[relevant, premises]
        choices.toList.eraseDups.toArray.flatMapM (stuck.close <| implication · target)
  return groups

/-- For a function that starts from a constant: what it does from any other start. -/
def Stuck.accumulations (stuck : Stuck) : MetaM (Array (Array Expr)) := do
  let mut groups := #[]
  for call in ← subterms stuck.target isRecursiveCall do
    let binders := (← getFunInfo call.getAppFn).paramInfo
    for argument in call.getAppArgs, binder in binders, position in [0:binders.size] do
      let isConstant := argument.nat?.isSome || (← isConstructorApp? argument).any (·.numFields == 0)
      unless binder.isExplicit && isConstant do continue
      groups := groups ++ (← withLocalDeclD ((← getLCtx).getUnusedName `acc) (← inferType argument) fun start => do
        let started := mkAppN call.getAppFn (call.getAppArgs.set! position start)
        let joined (a b : Expr) : MetaM (Array Expr) :=
          #[``HAppend.hAppend, ``HAdd.hAdd, ``HMul.hMul].flatMapM fun operator =>
            #[#[a, b], #[b, a]].filterMapM (attempt? <| mkAppM operator ·)
        let mut sides := #[]
        if let .app (.app relation left) right := stuck.target then
          let put (new : Expr) := left.replace (if · == call then some new else none)
          if call.occurs left then
            sides := (← joined right (put start)).map (mkApp2 relation (put started) ·)
        let laws ← (← joined call start).filterMapM (attempt? <| mkEq started ·)
        let others := call.getAppArgs.filter (· != argument)
        let free ← generalising (← others.filterM isComputed).toList fun put => laws.flatMapM (stuck.close <| put ·)
        return #[← sides.flatMapM stuck.close, free])
  return groups

/-- For functions that are defined together: the goal for each of them at once. -/
def Stuck.siblings (stuck : Stuck) : MetaM (Array (Array Expr)) := do
  let families ← stuck.target.getUsedConstants.filterMapM fun name => do
    return (← unfoldable? name).bind fun info => if info.all.length > 1 then some (name, info.all) else none
  let some (name, family) := families[0]? | return #[]
  if family.all (stuck.target.getUsedConstants.contains ·) then return #[]
  let claims := family.map fun sibling => stuck.target.replace fun
    | .const other levels => if other == name then some (.const sibling levels) else none
    | _ => none
  return #[← stuck.close (mkAndN claims)]

/-- That a function keeps, or does not increase, what the goal measures or asserts of its result. -/
def Stuck.invariants (stuck : Stuck) (own : Name → Bool) : MetaM (Array (Array Expr)) := do
  let env ← getEnv
  let isOwnCall (e : Expr) := pure (e.getAppFn.constName?.any (own <| moduleOf env ·)) <&&> isRecursiveCall e
  let mut groups := #[]
  for whole in ← (#[stuck.target] ++ stuck.premises).flatMapM (subterms · fun _ => pure true) do
    let type ← inferType whole
    unless (type.isProp || type.isConstOf ``Nat) && !whole.getAppFn.constName?.any logic.contains do continue
    let arguments := whole.getAppArgs
    for result in arguments, position in [0:arguments.size] do
      let some call := (← subterms result isOwnCall)[0]? | continue
      let sort ← inferType result
      if sort.isProp || sort.isSort || sort.isConstOf ``Nat then continue
      let some input ← call.getAppArgs.findRevM? ((· == sort) <$> inferType ·) | continue
      let explicit := (call.getAppArgs.zip (← getFunInfo call.getAppFn).paramInfo).filter (·.2.isExplicit) |>.map (·.1)
      groups := groups.push <| ← generalising (← explicit.filterM fun e => return !e.isFVar && !(← isProof e)).toList fun put => do
        let (after, before) := (put whole, put (mkAppN whole.getAppFn (arguments.set! position input)))
        let claims ← if type.isProp then pure #[mkIff after before, implication #[after] before, implication #[before] after]
          else pure #[← mkEq after before, ← mkLE after before]
        claims.flatMapM stuck.close
  return groups

structure Conjecture where
  /-- After the functions that it is about. -/
  name : String
  statement : String
  /-- In how many trials it was seen to hold. -/
  evaluated : Nat
  /-- The locals that it has no use for. -/
  idle : Array String
  deriving ToJson

def nameFor (statement : Expr) : MetaM String := do
  let functions ← statement.getForallBody.getUsedConstants.filterM (Option.isSome <$> unfoldable? ·)
  let words := (functions.take 2).toList.map fun name => (toString name.componentsRev.head!).toList.filter Char.isAlphanum |>.foldl String.push ""
  return toString ((← getLCtx).getUnusedName (.mkSimple ("_".intercalate ("h" :: words))))

/-- The guesses that have been tested since the worker's goals were last replaced. -/
initialize hunts : IO.Ref (Std.HashMap Expr Hunt) ← IO.mkRef {}

initialize releaseActions.modify (·.push (hunts.set {}))

/-- The ways in which a guess could come to say just what a goal does. -/
def restatements (goal : MVarId) : MetaM (Array Expr) := do
  let stuck ← Stuck.of goal
  #[#[], stuck.premises].flatMapM (stuck.close <| implication · stuck.target)

/--
The first survivor of each group, each with its goal. `effort` is for one counterexample search, and
`stale` are statements that would lead nowhere.
-/
def conjecturesFor (own : Name → Bool) (goal : MVarId) (stale : Array Expr) (effort count : Nat) : Elab.TermElabM (Array (Conjecture × MVarId)) := do
  let stuck ← Stuck.of goal
  let guesses := #[stuck.siblings, stuck.generalisations, stuck.accumulations, stuck.invariants own]
  let groups ← guesses.flatMapM fun guess => return (← attempt? (m := MetaM) guess).getD #[]
  let (kept, idle) := (← visibleLocals).partition (stuck.setting.contains ·.fvarId)
  let context := idle.foldl (·.erase ·.fvarId) (← getLCtx)
  let mut verdicts : Std.HashMap Expr Bool := .ofList ((stale ++ (← visibleLocals).map (·.type)).toList.map (·, true))
  let mut found := #[]
  for group in groups do
    for statement in group do
      if found.size == count || verdicts.size > 12 * count || verdicts[statement]? == some true then break
      if verdicts.contains statement || statement.hasMVar then continue
      let closed ← mkForallFVars (kept.map (·.toExpr)) statement
      let hunt ← (← hunts.get)[closed]?.getDM (withLCtx {} #[] (refute closed effort #[]))
      hunts.modify (·.insert closed hunt)
      verdicts := verdicts.insert statement hunt.found?.isNone
      if hunt.found?.isSome then continue
      let text ← withOptions (pp.funBinderTypes.set · true) (oneLine statement)
      found := found.push ({
        name := ← nameFor statement, statement := text, evaluated := hunt.evaluated, idle := idle.map (toString ·.userName) },
        (← mkFreshExprMVarAt context (← getLocalInstances) statement .syntheticOpaque).mvarId!)
      break
  return found

-- Proposes up to `count` lemmas, each with its goal. None restates one of the held goals whose indices are in `above`.
initialize registerQuery "conjectures" fun context => do
  let ancestors := (← context.getArgument (Array Nat) "above").filterMap (context.session.goals[·]?)
  let stale ← ancestors.flatMapM fun other => return (← other.run context.cancel (restatements other.id)).toOption.getD #[]
  let found ← conjecturesFor context.session.own.contains context.goal.id stale
    (← context.getArgument Nat "effort") (← context.getArgument Nat "count")
  return (json% { conjectures: $(found.map (·.1)) }, ← found.mapM (present context.session.own ·.2))

end AskFirst
