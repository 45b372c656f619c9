import AskFirst.Worker.DataHoles
import AskFirst.Worker.Layout

/-!
Finding the holes of an elaborated command. The declared terms say which sorries there are, and the
info trees say what each one has to prove.
-/

namespace AskFirst
open Lean Elab Meta

structure Hole where
  start : Position
  stop : Position
  /-- None for an `example`. -/
  decl : Option String
  isProof : Bool
  /-- Filling it would decide what a definition or a statement means. -/
  decides : Bool
  isTactic : Bool
  /-- Other goals are open while this tactic runs. -/
  crowded : Bool
  goals : Array String
  layout : Layout
  /-- For an axiom: where that word stands. Its hole is the empty place after its statement. -/
  keyword : Option Position := none
  /-- A data sorry that its goal, or the statement of its declaration, depends on. -/
  prerequisite : Option Prerequisite := none
  deriving ToJson

/-- The outermost nodes of a tree that satisfy `wanted`. -/
partial def outermost (wanted : Info → Bool) (context? : Option ContextInfo := none) :
    InfoTree → Array (ContextInfo × Info)
  | .context inner tree => outermost wanted (inner.mergeIntoOuter? context?) tree
  | .node info children =>
    match context?, wanted info with
    | some context, true => #[(context, info)]
    | _, _ => children.toArray.flatMap (outermost wanted (info.updateContext? context?))
  | .hole _ => #[]

def elaborates (range : ByteRange) : Info → Bool
  | .ofTermInfo info => info.stx.getRange? == some range
  | .ofTacticInfo info => info.stx.getRange? == some range && !isWrapper info.stx
  | _ => false

def writesSorryAx : Info → Bool
  | .ofTermInfo info => info.expr.isAppOf ``sorryAx && (site? info.expr).isNone && info.stx.isOfKind ``Parser.Term.app
  | _ => false

/-- Calls `visit` on each goal that the run `info` of a hole closed. -/
def visitClosedGoals (context : ContextInfo) (info : Info) (visit : MVarId → MetaM α) : IO (Array α) :=
  match info with
  | .ofTacticInfo info =>
    { context with mctx := info.mctxBefore }.runMetaM {} <|
      info.goalsBefore.toArray.filter (!info.goalsAfter.contains ·) |>.mapM visit
  | .ofTermInfo info => context.runMetaM info.lctx do
    let type ← info.expectedType?.getDM (inferType info.expr)
    return #[← visit (← mkFreshExprMVar type).mvarId!]
  | _ => return #[]

/--
Calls `visit` on the goal of each occurrence of the sorry at `site` in the terms of `declared`.
This serves the holes that leave no info tree, such as the discharger of `simp`.
-/
def visitGoalsInTerms (declared : Declared) (site : Site) (visit : MVarId → MetaM α) : IO (Array α) := do
  let results ← IO.mkRef #[]
  PPContext.runMetaM { env := declared.env } do
    for term in declared.constants.flatMap termsOf do
      forEachExpr' term fun subterm => do
        if subterm.getAppNumArgs == 3 && site? subterm == some site then
          let result ← visit (← mkFreshExprMVar (← inferType subterm)).mvarId!
          results.modify (·.push result)
        return mentionsSorry subterm
  results.get

/-- Returns the sorries in `declared` that are data in a statement, in a definition or in a `termination_by` of `command`. -/
def findDecidingSites (text : FileMap) (command : Syntax) (declared : Declared) (sites : Array (Option Site)) :
    IO (Array (Option Site)) := do
  let isMeasure (site : Site) := Option.isSome <| command.find? fun stx =>
    stx.isOfKind ``Parser.Termination.terminationBy && stx.getRange?.any (·.contains (text.ofPosition site.start))
  PPContext.runMetaM { env := declared.env } do
    return sites.filter (·.any isMeasure) ++ (← declared.constants.flatMapM fun info => do
      if !(← isProp info.type) then (termsOf info).flatMapM findDataSites
      else if declared.written.any (·.name == info.name) then findDataSites info.type
      else return #[])

/-- The sorries that a command's declarations hold, each with its constant. -/
def sorriesOf (declared : Declared) : IO (Array (Name × Option Site)) :=
  declared.constants.flatMapM fun info => return (← (termsOf info).flatMapM sitesIn).map (info.name, ·)

/-- Returns the holes of `command`. Their prerequisites are found only if there is a cache for them, `prerequisites?`. -/
def holesOf (text : FileMap) (command : Syntax) (after : Point) (declared : Declared)
    (prerequisites? : Option PrerequisiteCache := none) : IO (Array Hole) := do
  let sorries ← sorriesOf declared
  if sorries.isEmpty then return #[]
  let trees := after.state.infoState.substituteLazy.get.trees.toArray
  let deciding ← findDecidingSites text command declared (sorries.map (·.2))
  let mut holes : Array Hole := #[]
  for (constant, site) in sorries do
    let ranges : Array ByteRange := match site with
      | some site =>
        if site.module == declared.env.mainModule then #[⟨text.ofPosition site.start, text.ofPosition site.stop⟩] else #[]
      | none => trees.flatMap (outermost writesSorryAx none) |>.filterMap (·.2.stx.getRange?)
    for range in ranges do
      let (start, stop) := (text.toPosition range.start, text.toPosition range.stop)
      if holes.any (·.start == start) || !command.getRange?.any (·.includes range) then continue
      let runs := trees.flatMap (outermost (elaborates range) none)
      let home := (declarationAt? declared.ranges start).getD (holderOf declared.ranges constant)
      let findPrerequisiteOf (type : Expr) : MetaM (Option Prerequisite) :=
        prerequisites?.bindM (findPrerequisite · home (fun other => other != site && deciding.contains other) type)
      let describeGoal (goal : MVarId) : MetaM (String × Bool × Option Prerequisite) := goal.withContext do
        let type := (← instantiateMVars (← goal.getType)).cleanupAnnotations
        goal.setType type
        return (toString (← ppGoal goal), ← isProp type, ← findPrerequisiteOf type)
      let goals ← match runs.isEmpty, site with
        | true, some site => visitGoalsInTerms declared site describeGoal
        | _, _ => runs.flatMapM fun (context, info) => visitClosedGoals context info describeGoal
      let isProof := !goals.isEmpty && goals.all (·.2.1)
      let decides := !isProof && (goals.isEmpty || deciding.contains site)
      let ofStatement ← PPContext.runMetaM { env := declared.env } do
        let some info := declared.env.find? home | return none
        if ← pure (!decides) <&&> isProp info.type then findPrerequisiteOf info.type else return none
      holes := holes.push {
        start, stop, isProof, decides
        decl := if isExampleName home then none else spell home
        prerequisite := ofStatement <|> goals.findSome? (·.2.2)
        isTactic := runs.any (·.2 matches .ofTacticInfo _) || (runs.isEmpty && isInCategory declared.env command range [`tactic])
        crowded := runs.any fun | (_, .ofTacticInfo info) => !info.goalsAfter.isEmpty | _ => false
        goals := (goals.map (·.1)).toList.eraseDups.toArray
        layout := layoutOf declared.env text command range }
  return holes.qsort (·.start.lt ·.start)

/-- The place for a proof of the proposition that a command assumes. -/
def axiomHole? (text : FileMap) (command : Syntax) (declared : Declared) (prerequisites : PrerequisiteCache) :
    IO (Option Hole) := do
  let some stx := command.find? (·.isOfKind ``Parser.Command.axiom) | return none
  let some range := stx.getRange? | return none
  let some info := declared.constants.find? (· matches .axiomInfo _) | return none
  PPContext.runMetaM { env := declared.env } <| forallTelescope info.type fun _ conclusion => do
    unless ← isProp info.type do return none
    return some {
      start := text.toPosition range.stop, stop := text.toPosition range.stop, keyword := text.toPosition range.start
      decl := spell info.name, isProof := true, decides := false, isTactic := false, crowded := false
      goals := #[toString (← ppGoal (← mkFreshExprMVar conclusion).mvarId!)]
      prerequisite := ← findPrerequisite prerequisites info.name (fun _ => true) info.type
      layout := { parent := "declValSimple", first := false, alone := false, margin := 0, pinned := false } }

end AskFirst
