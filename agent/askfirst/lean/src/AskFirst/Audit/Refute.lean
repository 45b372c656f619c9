import AskFirst.Audit.Settle
import AskFirst.Worker.View

/-! Looking for a counterexample to a statement. What is found comes with a proof that the kernel has checked. -/

namespace AskFirst
open Lean Meta

structure Counterexample where
  values : Array (String × String)
  /-- It took an empty or a one-element type. -/
  boundary : Bool
  negation : Expr
  proof : Expr

structure Hunt where
  found? : Option Counterexample := none
  /-- In how many trials the statement could be evaluated. -/
  evaluated : Nat := 0

/-- A statement with its type variables chosen, and its conditions made ready to evaluate. -/
structure Specialised where
  /-- For each binder: its name, and a closed term or one of `unknowns`. -/
  arguments : Array (Name × Expr) := #[]
  unknowns : Array Expr := #[]
  conclusion : Expr := default

def isTypeVariable (type : Expr) : MetaM Bool :=
  forallTelescopeReducing type fun _ result => return result.isSort && !result.isProp

partial def specialise (statement : Expr) (so : Specialised) (k : Specialised → SampleM Hunt) : SampleM Hunt := do
  let .forallE name type body binder := statement.cleanupAnnotations | k { so with conclusion := statement }
  let next (value : Expr) (so : Specialised) :=
    specialise (body.instantiateBetaRevRange 0 1 #[value]) { so with arguments := so.arguments.push (name, value) } k
  if !type.hasFVar && (binder.isInstImplicit || (← isTypeVariable type)) then
    let some value ← if binder.isInstImplicit then instance? type else fresh? type 0 | return {}
    next value so
  else withLocalDecl name binder type.cleanupAnnotations fun x => next x { so with unknowns := so.unknowns.push x }

inductive Role where
  | value | «instance»
  | condition (decider? : Option Expr)

inductive Trial where
  | unknown | passed
  | failed (values : Array Expr) (refutation : Expr)

def withoutTactics (action : SampleM α) : SampleM α := do
  let allowance ← modifyGet fun sampler => (sampler.tactics, { sampler with tactics := 0 })
  try action finally modify ({ · with tactics := allowance })

/-- Draws values. A hypothesis that is dear to prove is put off until the conclusion has failed. -/
def trial (so : Specialised) (roles : Array Role) (decider? : Option Expr) (size : Nat)
    (given : FVarId → Expr → SampleM (Option Expr)) : SampleM Trial := do
  modify ({ · with drawn := #[] })
  let mut values := #[]
  let mut postponed := #[]
  for x in so.unknowns, role in roles do
    let fill (e : Expr) := (e.abstractRange values.size so.unknowns).instantiateBetaRevRange 0 values.size values
    let type := fill (← inferType x)
    let value? ← match role with
      | .value => do (← given x.fvarId! type).elim (sample? type size) (pure ∘ some)
      | .instance => instance? type
      | .condition decider? =>
        match ← decider?.bindM (decideWith? type <| fill ·) with
        | some (true, proof) => pure (some proof)
        | some (false, _) => return .unknown
        | none => postponed := postponed.push (values.size, type); some <$> mkSorry type false
    let some value := value? | return .unknown
    values := values.push value
  let fill (e : Expr) := (e.abstract so.unknowns).instantiateBetaRevRange 0 values.size values
  let conclusion := fill so.conclusion
  let decided ← decider?.bindM (decideWith? conclusion <| fill ·)
  if decided.any (·.1) then return .passed
  if decided.isNone && (← withoutTactics (settle? conclusion true)).isSome then return .passed
  if ← postponed.anyM (return Option.isSome <| ← withoutTactics <| settle? ·.2 false) then return .unknown
  let some refutation ← (decided.map (·.2)).elim (settle? conclusion false) (pure ∘ some) | return .unknown
  let mut proved := values
  let mut refutation := refutation
  for (index, type) in postponed do
    let some proof ← settle? type true | return .unknown
    let real (e : Expr) := e.replace fun sub => if sub == values[index]! then some proof else none
    proved := proved.map real
    refutation := real refutation
  return .failed proved refutation

/-- Has the kernel check that these values refute the statement. -/
def certify? (statement : Expr) (so : Specialised) (values : Array Expr) (refutation : Expr) (boundary : Bool) :
    MetaM (Option Counterexample) := do
  let arguments := so.arguments.map fun (name, argument) => (name, argument.replaceFVars so.unknowns values)
  let proof ← instantiateMVars (← refuting statement fun h => return refutation.app (mkAppN h (arguments.map (·.2))))
  let negation := mkNot statement
  let declaration := Declaration.thmDecl { name := `_refutation, levelParams := [], type := negation, value := proof }
  if proof.hasSorry || !isAcceptedByKernel (← getEnv) declaration then return none
  let shown ← arguments.filterM fun (_, value) => return !(← isProof value) && (← isClass? (← inferType value)).isNone
  let values ← shown.mapM fun (name, value) =>
    return (toString name.eraseMacroScopes, ← oneLine value)
  return some { values, boundary, negation, proof }

def elements : Array (Expr × Bool) :=
  let fin (n : Nat) := mkApp (.const ``Fin []) (mkNatLit n)
  #[(.const ``Nat [], false), (fin 3, false), (.const ``Int [], false), (.const ``Bool [], false),
    (.const `Rat [], false), (.const ``Unit [], true), (.const ``Empty [], true)]

/-- The lowest universes in which each type variable can be a type of data. -/
def lowered (statement : Expr) : Expr :=
  let parameters := (collectLevelParams {} statement).params.toList
  statement.instantiateLevelParams parameters <| parameters.map fun name =>
    if (statement.find? (· == .sort (.param name))).isSome then 1 else 0

/--
Tries small values first. `effort` is in heartbeats, as `maxHeartbeats` counts them, so the outcome
does not depend on the machine. `given` fixes values by name, as source text.
-/
def refute (statement : Expr) (effort : Nat) (given : Array (String × String)) : Elab.TermElabM Hunt := do
  let statement := lowered (← instantiateMVars statement)
  let polymorphic ← forallTelescope statement fun xs _ => xs.anyM fun x => do isTypeVariable (← inferType x)
  let env ← getEnv
  let rounds := if polymorphic then elements.filter (env.contains ·.1.getAppFn.constName!) else elements.take 1
  let parsed (x : FVarId) (type : Expr) : SampleM (Option Expr) := do
    let some (_, text) := given.find? (·.1 == toString (← x.getUserName).eraseMacroScopes) | return none
    let .ok stx := Parser.runParserCategory env `term text | return none
    attempt? (do instantiateMVars (← Elab.Term.withSynthesize (Elab.Term.elabTermEnsuringType stx type)))
  let found ← IO.mkRef #[]
  -- A much larger number could be the length of a list that the kernel would then build.
  statement.forEach fun e => do if let some n := e.rawNatLit?.filter (fun n => 3 < n && n ≤ 2000) then found.modify (·.push n)
  let numerals ← found.get
  let mut evaluated := 0
  for (element, boundary) in rounds, index in [0:rounds.size] do
    let share := if !polymorphic then effort else if index == 0 then effort / 2 else effort / 10
    let search := specialise statement {} fun so => do
      let roles ← so.unknowns.mapM fun x => do
        let type ← inferType x
        if ← isProp type then return Role.condition (← decider? type)
        return if (← x.fvarId!.getBinderInfo).isInstImplicit then .instance else .value
      let decider? ← decider? so.conclusion
      let start ← IO.getNumHeartbeats
      -- Nested quantifiers make one trial as long as thousands.
      modify ({ · with deadline := some (start + 2 * share * 1000) })
      let trials := if so.unknowns.isEmpty then 1 else share / 4
      let mut hunt : Hunt := {}
      for number in [0:trials] do
        Core.checkInterrupted
        if (← IO.getNumHeartbeats) - start > share * 1000 then break
        let size := if number < 40 then number / 10 else 1 + number % 6
        match ← attempt? (withCurrHeartbeats (trial so roles decider? size parsed)) with
        | some .passed => hunt := { hunt with evaluated := hunt.evaluated + 1 }
        | some (.failed values refutation) =>
          if let some found ← certify? statement so values refutation boundary then return { hunt with found? := found }
        | _ => pure ()
      return hunt
    let hunt := (← attempt? (search.run' { element, numerals, tactics := share / 100 })).getD {}
    evaluated := evaluated + hunt.evaluated
    if hunt.found?.isSome then return { hunt with evaluated }
  return { evaluated }

end AskFirst
