import AskFirst.Library.Query
import AskFirst.Worker.Holes

/-! What an error is about, read from the terms in it and around it rather than from its wording. -/

namespace AskFirst
open Lean Elab Meta

/-- A goal, as the diagnosis compares it with others. -/
structure Mark where
  text : String
  /-- Equal for goals that differ only in the names of their variables. -/
  key : String
  /-- The head constant of its conclusion. -/
  head : String
  deriving ToJson

def markOf (goal : MVarId) : MetaM Mark := goal.withContext do
  let target := (← instantiateMVars (← goal.getType)).cleanupAnnotations
  let visible := (← getLCtx).decls.toArray.reduceOption.filter (!·.isImplementationDetail)
  let types := (← visible.mapM (instantiateMVars ·.type)).push target
  let key := hash (types.map fun type => (type.cleanupAnnotations.abstract (visible.map (·.toExpr))).hash)
  return { text := toString (← ppGoal goal), key := toString key, head := headOf target.getForallBody }

structure Fault extends Note where
  /-- The goals that the message shows, or else the one on which the failing step ran. -/
  goals : Array Mark := #[]
  /-- The class, if the error is that an instance was not found. -/
  «class» : Option String := none
  synthesis : Option Synthesis := none
  deriving ToJson

/-- Set by the optional feature `error details`. -/
initialize errorAnalyzer : IO.Ref (Option (FileMap → Array InfoTree → Message → Note → IO Fault)) ← IO.mkRef none

/-- The messages of a command. The first few errors come with what they are about. -/
def faultsOf (text : FileMap) (state : Command.State) : IO (Array Fault) := do
  let trees := state.infoState.substituteLazy.get.trees.toArray
  let mut faults : Array Fault := #[]
  for message in state.messages.toArray.filter fun message => !message.isSilent && message.kind != `hasSorry do
    let plain : Fault := { toNote := ← noteOf message }
    let isWanted := message.severity == .error && (faults.filter (·.severity == .error)).size < 8
    let fault ← match isWanted, ← errorAnalyzer.get with
      | true, some analyzeError => analyzeError text trees message plain.toNote <|> pure plain
      | _, _ => pure plain
    faults := faults.push fault
  return faults

/-- The names that a command binds. -/
def boundIn (state : Command.State) : Array String :=
  let names := state.infoState.trees.foldl (init := #[]) fun names tree => tree.foldInfo (init := names) fun _ info names =>
    match info with
    | .ofTermInfo term => if term.isBinder && term.expr.isFVar && term.stx.isIdent then names.push term.stx.getId else names
    | _ => names
  (names.filter (!·.hasMacroScopes)).toList.eraseDups.toArray.map toString

end AskFirst
