import AskFirst.Worker.Frontend

/-! Where the parts of some source text stand. The text is parsed, and none of it runs. -/

namespace AskFirst
open Lean

abbrev Span := Position × Position

structure Theorem where
  name : String
  span : Span
  /-- From its name to the end of its conclusion. -/
  signature : Span
  /-- Where another hypothesis would go. -/
  bindersStop : Position
  conclusion : Span
  /-- The operator, if the conclusion is a relation between two terms. -/
  relation : Option Span
  /-- What follows `:=`. -/
  proof : Option Span
  /-- All that follows the signature. -/
  value : Option Span
  hasAttributes : Bool
  deriving ToJson

structure Outline where
  theorems : Array Theorem := #[]
  /-- The steps of each tactic sequence. -/
  sequences : Array (Array Span) := #[]
  /-- The proofs of stated facts and what follows a `<;>`, each of which can be replaced without disturbing what follows. -/
  values : Array Span := #[]
  deriving ToJson

def spanOf (text : FileMap) (stx : Syntax) : Option Span :=
  stx.getRange?.map fun range => (text.toPosition range.start, text.toPosition range.stop)

def declaration? (command : Syntax) : Option Syntax :=
  command.find? fun stx => stx[1].isOfKind ``Parser.Command.declId && stx[2].isOfKind ``Parser.Command.declSig

def theorem? (text : FileMap) (command : Syntax) : Option Theorem := do
  let stx ← declaration? command
  let (name, binders, conclusion) := (stx[1], stx[2][0], stx[2][1][1])
  return {
    name := toString name[0].getId, span := ← spanOf text command
    signature := ((← spanOf text name).1, (← spanOf text conclusion).2)
    bindersStop := (← spanOf text binders <|> spanOf text name).2, conclusion := ← spanOf text conclusion
    relation := if conclusion.getNumArgs == 3 && conclusion[1].isAtom then spanOf text conclusion[1] else none
    value := spanOf text stx[3], hasAttributes := (command.find? (·.isOfKind ``Parser.Term.attributes)).isSome
    proof := if stx[3].isOfKind ``Parser.Command.declValSimple then spanOf text stx[3][1] else none }

def valueOf? (stx : Syntax) : Option Syntax :=
  if stx.isOfKind ``Parser.Command.declValSimple then some stx[1]
  else if stx.isOfKind ``Parser.Term.letIdDecl || stx.isOfKind ``Parser.Term.letPatDecl then
    if stx[2].isNone then none else some stx[4]
  else if stx.isOfKind ``calcStep || stx.isOfKind ``Parser.Tactic.«tactic_<;>_» then some stx[2]
  else if stx.isOfKind ``calcFirstStep then some stx[1][1]
  else none

def Point.outline (point : Point) (source : String) : Outline := Id.run do
  let input := Parser.mkInputContext source "text"
  let text := input.fileMap
  let some start := point.atStartOf? input | return {}
  let mut point := start
  let mut outline : Outline := {}
  repeat
    let parsed := point.parse input
    if parsed.stx.isOfKind ``Parser.Command.eoi then break
    point := { point with parser := parsed.parser }
    outline := { outline with theorems := outline.theorems ++ (theorem? text parsed.stx).toArray }
    for stx in parsed.stx.topDown (firstChoiceOnly := true) do
      if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented then
        outline := { outline with sequences := outline.sequences.push (stx[0].getSepArgs.filterMap (spanOf text)) }
      outline := { outline with values := outline.values ++ ((valueOf? stx).bind (spanOf text)).toArray }
  return outline

end AskFirst
