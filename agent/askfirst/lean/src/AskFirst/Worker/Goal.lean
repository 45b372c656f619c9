import AskFirst.Audit.Evaluate
import AskFirst.Worker.Holes
import AskFirst.Worker.Screen

/-! Goals that tactics can be tried on, each with the whole elaborator state that it lives in. -/

namespace AskFirst
open Lean Elab Meta

structure Goal where
  id : MVarId
  /-- The same before its hypotheses were given names. -/
  unnamed : MVarId := id
  core : Core.Context
  coreState : Core.State
  metaContext : Meta.Context
  metaState : Meta.State
  term : Term.Context
  termState : Term.State

def Goal.capture (id : MVarId) : TermElabM Goal :=
  return {
    id, core := ← readThe Core.Context, coreState := ← getThe Core.State
    metaContext := ← readThe Meta.Context, metaState := ← getThe Meta.State
    term := ← read, termState := ← get }

/-- Runs `action` from the goal's state, under a fresh allowance of heartbeats. Wording an error can cost more than making it. -/
def Goal.run (goal : Goal) (cancel : IO.CancelToken) (action : TermElabM α) (quiet := false) : IO (Except String α) := do
  let core := { goal.core with cancelTk? := cancel, initHeartbeats := ← IO.getNumHeartbeats }
  let term := { goal.term with errToSorry := false, tacSnap? := none }
  let inMeta := (goal.id.withContext action).run' term { goal.termState with pendingMVars := [] }
  let inCore := inMeta.run' goal.metaContext goal.metaState
  let state := { goal.coreState with messages := {}, infoState := { enabled := true } }
  match ← (·.2) <$> IO.FS.withIsolatedStreams (inCore.run' core state).toBaseIO with
  | .ok value => return .ok value
  | .error (.error _ message) => return .error (← (if quiet then pure "" else message.toString))
  | .error _ => return .error "interrupted"

/-- Runs `action` as a command at `point` would, so that it can capture goals there. -/
def Point.run (point : Point) (input : Parser.InputContext) (action : TermElabM α) : IO α := do
  let context : Command.Context := { fileName := input.fileName, fileMap := input.fileMap, snap? := none, cancelTk? := none }
  match ← (Command.liftTermElabM (withoutExporting action) context).run' point.state |>.toBaseIO with
  | .ok value => return value
  | .error error => throw (.userError (← error.toMessageData.toString))

/-- While set, the goal of each `sorry` that is elaborated is added here with its position. -/
initialize probes : IO.Ref (Option (Array (BytePosition × Goal))) ← IO.mkRef none

/--
Watches `sorry` being elaborated, and leaves the work to Lean's own elaborator. An info tree would
not do: its environment can already hold the theorem that is being proved.
-/
def probe : Term.TermElab := fun _ expected? => do
  if let (some found, some type, some position) := (← probes.get, expected?, (← getRef).getPos?) then
    let goal ← mkFreshExprSyntheticOpaqueMVar (← instantiateMVars type).cleanupAnnotations
    probes.set (found.push (position, ← Goal.capture goal.mvarId!))
  throwUnsupportedSyntax

initialize Term.termElabAttribute.addBuiltin ``Parser.Term.sorry ``probe probe

/-- A name for a hypothesis that has none, in the style that people use. Going by its type makes equal goals read alike. -/
def suggestName (decl : LocalDecl) (inducted : Bool) : MetaM Name := do
  let base := decl.userName.eraseMacroScopes
  if (toString base).endsWith "ih" || (toString base).startsWith "ih" then return `ih
  if ← isProp decl.type then return if inducted && base == `a then `ih else `h
  let context ← getLCtx
  let type := (← instantiateMVars decl.type).cleanupAnnotations
  let usual := if type.isAppOf ``List then [`xs, `ys, `zs, `ws] else if type.isConstOf ``Nat then [`n, `m, `k, `i, `j]
    else if type.isFVar then [`a, `b, `c, `d] else []
  if let some name := usual.find? (!context.usesUserName ·) then return name
  if let .str .anonymous word := base then
    if word != "_" && !Parser.isTokenLike word (← getEnv) then return base
  return `x
where
  Parser.isTokenLike (word : String) (env : Environment) : Bool := (Parser.getTokenTable env).find? word |>.isSome

/-- Names the hypotheses that a tactic cannot refer to, and returns the names in the order `rename_i` takes them. -/
def nameHypotheses (goal : MVarId) (inducted : Bool) : MetaM (MVarId × Array String) := goal.withContext do
  let original ← getLCtx
  let mut context := original
  let mut names := #[]
  for decl in original do
    let shadowed := (original.findFromUserName? decl.userName).any (·.fvarId != decl.fvarId)
    if !decl.isImplementationDetail && (decl.userName.hasMacroScopes || shadowed) then
      let name := context.getUnusedName (← withLCtx' context (suggestName decl inducted))
      context := context.setUserName decl.fvarId name
      names := names.push (toString name)
  if names.isEmpty then return (goal, names)
  let renamed ← mkFreshExprMVarAt context (← getLocalInstances) (← goal.getType) .syntheticOpaque (← goal.getTag)
  goal.assign renamed
  return (renamed.mvarId!, names)

def parseTactics (source : String) : CoreM Syntax := do
  match Parser.runParserCategory (← getEnv) `tactic s!"({source.replace "\n" "\n "})" with
  | .ok stx => return stx
  | .error message => throwError message

/-- The scripts that search tactics offered as "Try this". -/
def suggestionsMade : CoreM (Array String) := do
  let customInfos := (← getInfoTrees).foldl (init := #[]) fun infos tree => tree.foldInfo (init := infos) fun _ info infos =>
    if let .ofCustomInfo custom := info then infos.push custom else infos
  customInfos.flatMapM getSuggestionTexts

/-- Refuses what the screen does, and the name of the theorem that is being proved, which would pass for a hypothesis. -/
def requireAdmissible (stx : Syntax) : TermElabM Unit := do
  if let some what ← screenInCurrentScope stx then throwError "a proof may not hold {what}"
  for word in stx.topDown do
    if let some (.fvar id, _) ← if word.isIdent then resolveLocalName word.getId else pure none then
      if (← id.getDecl).isAuxDecl then throwError "it cites the theorem itself"

/--
Runs the search of `exact?` on the main goal, and suggests its proof in several forms, the later ones more explicit.
`exact?` itself fails if its one form does not elaborate, as happens when it uses one direction of an `↔`.
-/
def runLibrarySearch (ref : Syntax) : Tactic.TacticM Unit := do
  let goal ← Tactic.getMainGoal
  Tactic.evalTactic (← parseTactics "exact exact?%")
  let proof ← instantiateMVars (.mvar goal)
  if proof.hasSorry then return
  goal.withContext do
    let reduced ← Core.betaReduce proof
    for (term, option?) in [(reduced, none), (proof, none), (reduced, some `pp.analyze), (reduced, some `pp.explicit)] do
      discard <| attempt? <| withOptions (fun options => option?.elim options (options.setBool · true)) do
        Meta.Tactic.TryThis.addExactSuggestion ref term

/--
Runs tactics on a goal for as long as they work, and gives how many did. The first has to. A tactic
fails rather than leave an error or a new `sorry` behind, and with `screened`, rather than be inadmissible.
-/
def runTactics (goal : MVarId) (sources : Array String) (screened : Bool) : TermElabM (Nat × List MVarId) := withSaveInfoContext do
  let start ← getEnv
  let run (goals : List MVarId) (source : String) : TermElabM (List MVarId) := do
    let stx ← parseTactics source
    if screened then requireAdmissible stx
    let tactic := if source == "exact?" then runLibrarySearch stx else Tactic.evalTactic stx
    let left ← Term.withSynthesize <| Tactic.run goal (Tactic.setGoals goals *> Tactic.withoutRecover tactic)
    if let some error := (← Core.getMessageLog).toList.find? (·.severity == .error) then
      throwError error.data
    let proof ← instantiateMVars (.mvar goal)
    -- `grind` puts its proof, and any sorry in that, into a lemma of its own.
    let added := proof.getUsedConstants.filter (!start.contains ·) |>.filterMap (← getEnv).find?
    let hidden := added.any fun info => (info.value? (allowOpaque := true)).any mentionsSorry && !mentionsSorry info.type
    if proof.hasSyntheticSorry || (left.isEmpty && proof.isSorry) || hidden then throwError "the tactic gave up"
    return left
  let mut left ← run [goal] sources[0]!
  for done in [1:sources.size] do
    let before ← saveState
    let some next ← if left.isEmpty then pure none else attempt? (run left sources[done]!) | before.restore; return (done, left)
    left := next
  return (sources.size, left)

/-- Runs tactics one after another. Gives the goals after each, and the error of the first that fails. -/
def runInTurn (goal : MVarId) (tactics : Array String) : TermElabM (Array (Array String) × Option String) := do
  let states ← IO.mkRef #[]
  let note (goals : List MVarId) : TermElabM Unit := do
    states.modify (·.push (← goals.toArray.mapM fun goal => return toString (← ppGoal goal)))
  let run : Tactic.TacticM Unit := Tactic.withoutRecover do
    note [goal]
    for tactic in tactics do
      Term.withSynthesize (Tactic.evalTactic (← parseTactics tactic))
      if let some error := (← Core.getMessageLog).toList.find? (·.severity == .error) then throwError error.data
      let left ← Tactic.getUnsolvedGoals
      if left.isEmpty && (← instantiateMVars (.mvar goal)).hasSorry then throwError "it has a sorry"
      note left
  let error? ← tryCatchRuntimeEx (Tactic.run goal run *> pure none) fun error => some <$> error.toMessageData.toString
  return (← states.get, error?)

end AskFirst
