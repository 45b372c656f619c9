import AskFirst.Library.Index
import AskFirst.Worker.State

/-! Choosing the theorems that a proof of a goal is likely to use, and finding out how each of them fits. -/

namespace AskFirst
open Lean Meta

structure Fit where
  /-- Its left side occurs in the goal or a hypothesis. -/
  rewrites : Bool := false
  /-- Its right side does. -/
  unwrites : Bool := false
  /-- Its conclusion is the goal. -/
  applies : Bool := false
  /-- It, applied to hypotheses, as a term. -/
  consequence : Option String := none
  deriving ToJson, Inhabited

/-- The subterms that could be rewritten, by their head. -/
def redexesOf (terms : Array Expr) : MetaM (Std.HashMap Name (Array Expr)) := do
  let found ← IO.mkRef {}
  for term in terms do
    term.forEach fun sub => do
      if let (some head, false) := (sub.getAppFn.constName?, sub.hasLooseBVars) then
        found.modify (Std.HashMap.alter · head fun known => (known.getD #[]).push sub)
  found.get

/-- `a + b` and `a ≤ b` fit almost anything, and so tell nothing. -/
def isTelling (pattern : Expr) : MetaM Bool := do
  let some head := pattern.getAppFn.constName? | return false
  unless logic.contains head || (← isProjectionFn head) do return true
  let binders := (← getFunInfo pattern.getAppFn).paramInfo
  return (pattern.getAppArgs.zip binders).any fun (argument, binder) => binder.isExplicit && !argument.isMVar
    || binder.isImplicit && !logic.contains head && (argument.getAppFn.constName?.any (![``Nat, ``Int].contains ·))

def fitOf (target : Expr) (hypotheses : Array LocalDecl) (redexes : Std.HashMap Name (Array Expr)) (name : Name) :
    MetaM Fit := withoutModifyingState <| withNewMCtxDepth <| withReducibleAndInstances do
  let (arguments, binders, conclusion) ← forallMetaTelescope (← inferType (← mkConstWithFreshMVarLevels name))
  let meets (pattern term : Expr) := withoutModifyingState (isDefEq pattern term)
  let occurs (pattern : Expr) : MetaM Bool := do
    let some head := pattern.getAppFn.constName? | return false
    unless ← isTelling pattern do return false
    ((redexes.getD head #[]).filter (·.getAppNumArgs == pattern.getAppNumArgs) |>.take 12).anyM (meets pattern)
  let (left, right?) := match conclusion.eq?, conclusion.iff? with
    | some (_, left, right), _ | _, some (left, right) => (left, some right)
    | _, _ => (conclusion, none)
  let fit : Fit := {
    rewrites := ← occurs left, unwrites := ← right?.elim (pure false) occurs
    applies := ← isTelling conclusion <&&> meets conclusion target }
  let mut given := #[]
  for argument in arguments, binder in binders do
    unless binder.isExplicit do continue
    let type ← inferType argument
    unless ← isProp type do given := given.push "_"; continue
    let some hypothesis ← hypotheses.findM? fun h => pure type.getAppFn.isConst <&&> isDefEq type h.type | return fit
    argument.mvarId!.assign hypothesis.toExpr
    given := given.push (toString hypothesis.userName)
  let isFixed ← (arguments.zip binders).allM fun (a, binder) => pure binder.isInstImplicit <||> a.mvarId!.isAssigned
  return { fit with consequence := if isFixed && given.any (· != "_") then " ".intercalate given.toList else none }

def demandsOf : Expr → Array Expr
  | .forallE _ type body _ => (demandsOf body).push type
  | _ => #[]

def isUsableByGrind (name : Name) : MetaM Bool := do
  [Grind.EMatchTheoremKind.default false, .eqLhs false, .fwd].anyM fun kind => do
    return (← attempt? (Grind.mkEMatchTheoremForDecl name kind (← Grind.getGlobalSymbolPriorities))).isSome

structure Premise extends Fit where
  name : String
  /-- How much of the goal it is about, up to about 1. -/
  relevance : Float
  isSimp : Bool
  grinds : Bool
  deriving ToJson

/--
The theorems that share the rarest constants with a goal, and bring in the fewest others, then ranked again
by whether they match a part of it. `cited` are those that proofs of similar statements use.
-/
def premisesFor (own : Name → Bool) (goal : MVarId) (cited : Array Name) (count : Nat) : MetaM (Array (Name × Premise)) := do
  let (env, index) := (← getEnv, ← getIndex)
  let target := (← instantiateMVars (← goal.getType)).cleanupAnnotations
  let hypotheses ← (← visibleLocals).filterM (isProp ·.type)
  let wanted := subjectsOf env target
  let subjects := index.byRarity (← goalSubjects goal) |>.filter (!logic.contains ·)
  let weight (subject : Name) : Float :=
    if logic.contains subject then 0 else Float.log (index.size.toFloat / (4 + (index.at subject).size.toFloat))
  let shares := Std.HashMap.ofList <| subjects.toList.map fun s => (s, (if wanted.contains s then 1 else 0.7) * weight s)
  let whole := (subjects.map fun s => (if wanted.contains s then 1 else 0.5) * weight s).sum + 4
  let mut pool := (← localEntries) ++ cited.filterMap fun name => (env.find? name).bind (Entry.of? env)
  for subject in subjects do
    if pool.size < 9000 then pool := pool ++ (index.at subject).take 3000
  let mut seen : Std.HashSet Name := {}
  let mut scored := #[]
  for entry in pool do
    if seen.contains entry.name || !entry.isTheorem then continue
    seen := seen.insert entry.name
    let (shared, extra) := entry.subjects.foldl (init := (0.0, 0.0)) fun (shared, extra) s =>
      if let some share := shares[s]? then (shared + share, extra) else (shared, extra + weight s)
    let isCited := cited.contains entry.name
    unless isCited || shared > 0.15 * whole do continue
    let nearness := (if isCited then 6 else 0) + (if own (moduleOf env entry.name) then 2 else 0)
    if !isReservedName env entry.name && (nearness > 0 || !isMachinery entry.name) then
      scored := scored.push (shared - 0.6 * extra + nearness, extra, entry)
  let best := scored.qsort (fun a b => a.1 > b.1 || (a.1 == b.1 && Name.lt a.2.2.name b.2.2.name)) |>.take (3 * count)
  let redexes ← redexesOf (hypotheses.map (·.type) |>.push target)
  let fitted ← best.filterMapM fun (score, extra, entry) => do
    unless ← isProp entry.type do return none
    let fit := (← attempt? (withLittleEffort (fitOf target hypotheses redexes entry.name))).getD {}
    -- What a theorem concludes may well be new to the goal, but what it demands should not be.
    let demanded := (demandsOf entry.type).flatMap (subjectsOf env) |>.filter (!subjects.contains ·) |>.toList.eraseDups
    let forgiven := 0.4 * (extra - (demanded.map weight).sum)
    let bonus := if fit.rewrites || fit.applies then 4 + forgiven
      else if fit.unwrites || fit.consequence.isSome then 2 + 0.5 * forgiven else 0
    return some (score + bonus, entry.name, fit)
  let simp ← getSimpTheorems
  (fitted.insertionSort (·.1 > ·.1) |>.take count).mapM fun (score, name, fit) =>
    return (name, { fit with
      name := toString (← unresolveNameGlobalAvoidingLocals name), relevance := score / max whole 1, isSimp := simp.isLemma (.decl name)
      grinds := ← isUsableByGrind name })

initialize registerQuery "premises" fun context => do
  let cited ← (← context.getArgument (Array String) "cited").flatMapM (meaningsOf ·)
  let premises ← premisesFor context.session.own.contains context.goal.id cited (← context.getArgument Nat "count")
  return (json% { premises: $(← context.addDependencies (premises.map fun (name, premise) => (name, toJson premise))) }, #[])

end AskFirst
