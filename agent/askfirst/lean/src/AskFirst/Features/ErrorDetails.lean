import AskFirst.Worker.Faults

/-! The optional feature `error details`: the goal and the type class that an error is about. -/

namespace AskFirst
open Lean Elab Meta

/-- The first term that a message displays. -/
partial def firstTerm? (context? : Option PPContext) : MessageData → IO (Option (PPContext × Expr))
  | .withContext { env, mctx, lctx, opts } inner => firstTerm? (some { env, mctx, lctx, opts }) inner
  | .compose left right => do (← firstTerm? context? left).elim (firstTerm? context? right) (pure ∘ some)
  | .withNamingContext _ inner | .nest _ inner | .group inner | .tagged _ inner => firstTerm? context? inner
  | .ofLazy make _ => do ((← make context?).get? MessageData).elim (pure none) (firstTerm? context?)
  | .ofFormatWithInfos shown => return do
    match ← shown.infos[SubExpr.Pos.root.asNat]? with
    | .ofTermInfo info => return (← context?, info.expr)
    | .ofDelabTermInfo info => return (← context?, info.expr)
    | _ => none
  | _ => return none

/-- The innermost tactic that ran over a position. -/
def tacticAt? (trees : Array InfoTree) (position : BytePosition) : Option (ContextInfo × TacticInfo) :=
  trees.foldl (init := none) fun best tree => tree.foldInfo (init := best) fun context info best =>
    match info, info.stx.getRange? (canonicalOnly := true) with
    | .ofTacticInfo tactic, some range =>
      let isInner := best.all fun (_, other) => other.stx.getRange?.all (·.includes range)
      if range.contains position && isInner && !tactic.goalsBefore.isEmpty then some (context, tactic) else best
    | _, _ => best

/-- Extends `note` with what the error `message` is about, from its terms and from the info `trees` of `text`. -/
def analyzeError (text : FileMap) (trees : Array InfoTree) (message : Message) (note : Note) : IO Fault := do
  let mut fault : Fault := { toNote := note }
  for (context, goal) in goalsShown none message.data do
    fault := { fault with goals := fault.goals.push (← context.runMetaM (markOf goal)) }
  unless fault.goals.isEmpty do return fault
  if let some (context, tactic) := tacticAt? trees (text.ofPosition message.pos) then
    fault := { fault with goals := #[← { context with mctx := tactic.mctxBefore }.runMetaM {} (markOf tactic.goalsBefore.head!)] }
  let some (context, term) ← firstTerm? none message.data | return fault
  let found := fault
  context.runMetaM do
    let some name ← isClass? term | return found
    let synthesis ← try some <$> synthesise term catch _ => pure none
    return { found with «class» := spell name, synthesis }

initialize errorAnalyzer.set (some analyzeError)

end AskFirst
