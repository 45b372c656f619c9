import AskFirst.Compat

/-! The syntax around a hole, as far as it decides how a proof may be laid out there. -/

namespace AskFirst
open Lean

structure Layout where
  /-- The last component of the kind of syntax that holds the hole. -/
  parent : String
  /-- The hole is the first, or the only, tactic of a sequence. -/
  first : Bool
  alone : Bool
  /-- The column that a block opened on this line has to be indented past. -/
  margin : Nat
  /-- An aligned block starts later on this line, so the rest of the line must keep its columns. -/
  pinned : Bool
  /-- The hole is a step of `conv` or `grind`, where ordinary tactics have to follow `tactic =>`. -/
  needsTacticMode : Bool := false
  deriving ToJson

def isSequence (stx : Syntax) : Bool :=
  stx.isOfKind ``Parser.Tactic.tacticSeq1Indented || stx.isOfKind ``Parser.Tactic.tacticSeqBracketed

def isWrapper (stx : Syntax) : Bool :=
  stx.isOfKind nullKind || stx.isOfKind ``Parser.Tactic.tacticSeq || isSequence stx

/-- The items of a block whose items Lean tells apart by their column. -/
def alignedItems (stx : Syntax) : Array Syntax :=
  if stx.isOfKind ``Parser.Tactic.tacticSeq1Indented || stx.isOfKind ``Parser.Term.structInstFields then
    stx[0].getSepArgs
  else if stx.isOfKind ``Parser.Tactic.tacticSeqBracketed then stx[1].getSepArgs
  else if stx.isOfKind ``Parser.Term.doSeqIndent || stx.isOfKind ``Parser.Term.matchAlts then stx[0].getArgs
  else if stx.isOfKind ``calcSteps then #[stx[0]] ++ stx[1].getArgs
  else #[]

/-- The nodes around the hole, outermost first, without the hole itself. -/
partial def ancestors (hole : ByteRange) (stx : Syntax) : List Syntax :=
  if stx.getRange? == some hole && !isWrapper stx then []
  else match stx.getArgs.find? (·.getRange?.any (·.includes hole)) with
    | some child => stx :: ancestors hole child
    | none => [stx]

/-- Returns whether the `range` of `command` is syntax of one of the parser `categories`. -/
def isInCategory (env : Environment) (command : Syntax) (range : ByteRange) (categories : List Name) : Bool :=
  let kinds := categories.filterMap (findParserCategory? env) |>.map (·.kinds)
  (command.find? fun stx => kinds.any (·.contains stx.getKind) && stx.getRange? == some range).isSome

def layoutOf (env : Environment) (text : FileMap) (command : Syntax) (hole : ByteRange) : Layout :=
  let around := (ancestors hole command).filter (!·.isOfKind nullKind)
  let parent := around.getLastD .missing
  let siblings := if isSequence parent then alignedItems parent else #[]
  let start (stx : Syntax) := text.toPosition (stx.getPos?.getD 0)
  let line := (text.toPosition hole.start).line
  let openers := around.flatMap (alignedItems · |>.toList) |>.filter fun item =>
    (start item).line == line && item.getRange?.any fun range => range.start < hole.start && range.includes hole
  let opensLater (stx : Syntax) := !stx.isOfKind ``calcSteps && (alignedItems stx)[0]?.any fun item =>
    item.getPos?.any (hole.stop ≤ ·) && (start item).line == (text.toPosition hole.stop).line
      && (start item).line < (text.toPosition (stx.getTailPos?.getD 0)).line
  { parent := parent.getKind.componentsRev.headD .anonymous |>.toString (escape := false)
    first := siblings[0]?.any (·.getPos? == some hole.start)
    alone := siblings.size == 1
    margin := openers.foldl (fun margin item => max margin (start item).column) 0
    pinned := (command.find? opensLater).isSome
    needsTacticMode := isInCategory env command hole [`conv, `grind] }

end AskFirst
