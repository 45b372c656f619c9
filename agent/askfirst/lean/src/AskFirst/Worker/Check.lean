import AskFirst.Worker.Faults
import AskFirst.Worker.File
import AskFirst.Worker.Goal
import AskFirst.Worker.Usage
import AskFirst.Worker.Witnesses

/-! Elaborating a declaration again with candidates in its holes. The gate has the last word. -/

namespace AskFirst
open Lean Elab

structure Edit where
  start : Position
  stop : Position
  text : String
  /-- The candidate by itself. It must be one term, or it could reach outside its hole. -/
  proof : Option String
  deriving FromJson

structure Checked where
  messages : Array Fault := #[]
  /-- The goals that errors show, and those that the candidates left to `sorry`. -/
  goals : Array String := #[]
  /-- How many goals the untouched holes now close. -/
  remaining : Nat := 0
  restsOn : Array Support := #[]
  /-- It parsed and passed the screen, so its errors are about its steps. -/
  ran : Bool := false
  /-- The names of the helper lemmas. -/
  helpers : Array String := #[]
  /-- One of them has a sorry. -/
  assumes : Bool := false
  /-- The goals of the candidates' sorries, even where there are errors too. -/
  gaps : Array Mark := #[]
  bound : Array String := #[]
  /-- Of its theorems, once they have no hole. -/
  usages : Array Usage := #[]
  /-- For the sorries of the candidates that stand for data. -/
  witnessGroups : Array WitnessGroup := #[]
  deriving ToJson

def Point.getNameScope (point : Point) : NameScope :=
  let scope := point.state.scopes.head!
  { env := point.state.env, namespaces := [scope.currNamespace], openDecls := scope.openDecls }

/-- Applies edits that are in source order, and returns where each one now stands. -/
def applyEdits (text : FileMap) (edits : Array Edit) : String × Array ByteRange := Id.run do
  let mut result := ""
  let mut copied : BytePosition := 0
  let mut ranges : Array ByteRange := #[]
  for edit in edits do
    result := result ++ extractText text.source copied (text.ofPosition edit.start)
    let start : BytePosition := ⟨result.utf8ByteSize⟩
    result := result ++ edit.text
    ranges := ranges.push ⟨start, ⟨result.utf8ByteSize⟩⟩
    copied := text.ofPosition edit.stop
  return (result ++ extractText text.source copied ⟨text.source.utf8ByteSize⟩, ranges)

/-- Parses a candidate alone, with the notation that is open at the command. -/
def syntaxError? (point : Point) (command : Syntax) (proof : String) : Option String :=
  -- `open X in` brings notation that is out of sight here. Only an unclosed comment must not pass even then.
  if command.isOfKind ``Parser.Command.in && !containsSubstring proof "/-" then none
  else match Parser.runParserCategory point.state.env `term proof "proof" with
    | .ok _ => none
    | .error message => some message

/-- An objection of the worker's own. Its kind is one of those in `lean/wire.py`. -/
def Fault.own (kind : String) (position : Position) (text : String) : Fault :=
  { severity := .error, position, text, kind := s!"askfirst.{kind}" }

def syntaxFaults (log : MessageLog) : IO (Array Fault) :=
  return (← notesOf log).map fun note => .own "syntax" note.position note.text

/-- Why declarations that elaborated without an error are still no proof. -/
def objection? (command : Command) (declared : Declared) (restated : Bool) : IO (Option (String × String)) := do
  if let some info := declared.constants.find? (· matches .axiomInfo _) then
    return ("axiom", s!"the proof adds the axiom `{spell info.name}`")
  for (name, type) in if restated then #[] else command.types do
    unless declared.constants.any fun info => info.name == name && info.type.getForallArity == type.getForallArity do
      return ("statement", s!"the proof changes the parameters of `{spell name}`")
  try
    discard <| replayInKernel command.before.state.env (.ofList (declared.constants.toList.map fun info => (info.name, info)))
    return none
  catch error => return ("kernel", s!"the kernel refuses the proof: {error}")

def barred (stx : Syntax) (otherwise : String) (position : Position) (what : String) : Fault :=
  .own (if assumes stx then "axiom" else otherwise) position s!"a submission may not hold {what}"

/-- Why helper lemmas may not run. All are parsed and screened before any of them does. -/
def screenHelpers (point : Point) (input : Parser.InputContext) (screened : Bool) : IO (Array Fault) := do
  let some start := point.atStartOf? input | return #[.own "syntax" ⟨1, 0⟩ "unterminated comment"]
  let mut current := start
  repeat
    let parsed := current.parse input
    if parsed.messages.hasErrors then return ← syntaxFaults parsed.messages
    if parsed.stx.isOfKind ``Parser.Command.eoi then break
    if let some what := screenHelper current.getNameScope parsed.stx then
      -- What is not screened may bring the notation that the rest is written in.
      let kind := if (theorem? input.fileMap parsed.stx).isSome then "screen" else "scope"
      return if screened then #[barred parsed.stx kind (input.fileMap.toPosition current.parser.pos) what] else #[]
    current := { current with parser := parsed.parser }
  return #[]

def addHelpers (point : Point) (input : Parser.InputContext) (cancel : IO.CancelToken) : IO (Except (Array Fault × Array String) Point) := do
  let mut current := (point.atStartOf? input).getD point
  repeat
    let parsed := current.parse input
    if parsed.stx.isOfKind ``Parser.Command.eoi && !parsed.messages.hasErrors then break
    current ← current.elaborate input parsed cancel (record := true)
    if current.state.messages.hasErrors then return .error (← faultsOf input.fileMap current.state, boundIn current.state)
  return .ok { current with parser := point.parser }

/--
Checks candidates, and returns the goal of each `sorry` in them with the index of its edit.
With `restated`, one of the edits changes the statement.
-/
def File.check (file : File) (command : Command) (edits : Array Edit) (helpers : String) (screened restated : Bool)
    (own : Name → Bool) (cancel : IO.CancelToken) : IO (Checked × Array (Nat × Goal)) := do
  let (source, ranges) := applyEdits file.input.fileMap edits
  let input := Parser.mkInputContext source file.input.fileName (normalizeLineEndings := false)
  let text := input.fileMap
  let here := (edits.find? (·.proof.isSome)).elim default (·.start)
  let refuse (messages : Array Fault) : IO (Checked × Array (Nat × Goal)) := return ({ messages }, #[])
  let parsed := command.before.parse input
  if let some message := edits.findSome? (·.proof.bind (syntaxError? command.before parsed.stx)) then
    return ← refuse #[.own "syntax" here message]
  if parsed.messages.hasErrors then return ← refuse (← syntaxFaults parsed.messages)
  if source.utf8ByteSize - parsed.parser.pos.byteIdx != command.bytesAfter then
    return ← refuse #[.own "scope" here "the proof reaches outside its hole"]
  let submitted := (ranges.zip edits).filter fun (_, edit) => screened && (restated || edit.proof.isSome)
  if let some what := submitted.findSome? (screenNodes command.before.getNameScope ·.1 parsed.stx #[parsed.stx]) then
    return ← refuse #[barred parsed.stx "screen" here what]
  let lemmas := Parser.mkInputContext helpers "lemmas"
  let inLemmas (notes : Array Fault) := notes.map fun note => { note with text := s!"in the lemmas: {note.text}" }
  let faults ← screenHelpers command.before lemmas screened
  unless faults.isEmpty do return ← refuse (inLemmas faults)
  let start ← match ← addHelpers command.before lemmas cancel with
    | .ok start => pure start
    | .error (notes, bound) => return ({ messages := inLemmas notes, ran := true, bound }, #[])
  let added := if helpers.isEmpty then #[] else addedConstants command.before.state.env start.state.env
  let written := added.map (·.name) |>.filter (declRangeExt.find? start.state.env · |>.isSome)
  if let some name := written.find? file.compiled.constants.contains then
    return ← refuse (inLemmas #[.own "taken" ⟨1, 0⟩ s!"the name `{spell name}` is taken, further down in the file"])
  let about : Checked := { ran := true, helpers := written.map spell, assumes := added.any (termsOf · |>.any mentionsSorry) }

  probes.set (some #[])
  let after ← try start.elaborate input parsed cancel (record := true) catch e => probes.set none; throw e
  let probed := (← probes.swap none).getD #[]
  let editAt (position : BytePosition) := ranges.findIdx? (·.contains position)
  let ours := probed.filterMap fun (position, goal) => (editAt position).map (·, goal)
  let gaps ← ours.filterMapM fun (_, goal) => return (← goal.run cancel (markOf goal.id)).toOption
  let (log, messages) := (after.state.messages, ← faultsOf text after.state)
  if log.hasErrors then
    let shown := log.toArray.filter (·.severity == .error) |>.flatMap (goalsShown none ·.data)
    let goals ← shown.mapM fun (context, goal) => return toString (← context.runMetaM (Meta.ppGoal goal))
    return ({ about with messages, goals, gaps, bound := boundIn after.state }, #[])

  let declared := declaredBy start after parsed.stx
  let holes ← holesOf text parsed.stx after declared
  let (left, untouched) := holes.partition fun hole => (editAt (text.ofPosition hole.start)).isSome
  let walk ← file.walk command.before declared.env
  let causes ← declared.constants.flatMapM (walk.causes ·.name)
  let (inside, outside) := causes.toList.eraseDups.toArray.partition fun
    | .hole constant _ => declared.constants.any (·.name == constant)
    | .assumption _ => false
  let sites := inside.toList.filterMap (fun | .hole _ site => some site | _ => none) |>.eraseDups
  let objection? ←
    if !left.isEmpty || sites.length > untouched.size then pure (some ("sorry", "the proof uses `sorry`"))
    else objection? command { declared with constants := added ++ declared.constants } restated
  let usages ← (if holes.isEmpty then declared.written else #[]).filterMapM fun
    | .thmInfo info => (PPContext.runMetaM { env := declared.env } (some <$> usageOf own declared info)).catchExceptions fun _ => pure none
    | _ => pure none
  let editOf? (e : Expr) := do
    let site ← site? e
    guard (e.getAppNumArgs == 3 && site.module == file.module)
    editAt (text.ofPosition site.start)
  return ({ about with
      witnessGroups := ← findWitnessGroups ours editOf? cancel
      usages, gaps, messages := messages ++ objection?.toArray.map fun (kind, text) => .own kind here text
      goals := left.flatMap (·.goals)
      remaining := (untouched.map (·.goals.size)).sum
      restsOn := file.supports outside },
    ours)

end AskFirst
