import AskFirst.Worker.State

/-! Reading finished proofs as material for methods. They are parsed, and none of them runs. -/

namespace AskFirst
open Lean Elab Meta

/-- A name in a proof. -/
structure Word where
  /-- Its first component, which may be a local. -/
  root : String
  text : String
  /-- The constant that it names. -/
  constant : Option String
  isTheorem : Bool
  /-- It stands alone in the list of a `simp` or a `grind`, and is a definition that the statement mentions. -/
  unfolds : Bool
  deriving ToJson

structure Shape where
  name : String
  head : String
  subjects : Array String
  /-- The statement's variables and hypotheses, each with the head of its type. -/
  locals : Array (String × String)
  /-- Its tactics, or its term, each as pieces of text and numbers of `words`. None if it is by cases on patterns. -/
  steps : Array (Array Json)
  isTerm : Bool
  words : Array Word
  deriving ToJson

partial def bindersOf : Expr → Array (String × String)
  | .forallE name type body binder =>
    (if name.hasMacroScopes || binder.isInstImplicit || type.isSort then #[] else #[(toString name, headOf type)]) ++ bindersOf body
  | _ => #[]

/-- The text of a range, at its own indentation, with a number in each of the `places`. -/
def piecesOf (text : FileMap) (places : Array ByteRange) (range : ByteRange) : Array Json := Id.run do
  let mut pieces := #[toJson ("".pushn ' ' (text.toPosition range.start).column)]
  let mut copied := range.start
  for place in places, number in [0:places.size] do
    if copied ≤ place.start && place.stop ≤ range.stop then
      pieces := pieces ++ #[toJson (extractText text.source copied place.start), toJson number]
      copied := place.stop
  return pieces.push (toJson (extractText text.source copied range.stop))

def shapeOf (text : FileMap) (name : String) (type : Expr) (proof : Syntax) : MetaM Shape := do
  let env ← getEnv
  let subjects := subjectsOf env type
  let mut listed := #[]
  let mut words := #[]
  let mut places := #[]
  for stx in proof.topDown (firstChoiceOnly := true) do
    if [``Parser.Tactic.simpLemma, ``Parser.Tactic.grindLemma].contains stx.getKind && stx.getArgs.pop.all (·.isNone) then
      listed := listed.push stx.getArgs.back!.getPos?
    if let (.ident _ _ word _, some place) := (stx, stx.getRange? (canonicalOnly := true)) then
      if word.isAnonymous then continue
      let constant? := (← resolveGlobalName word).findSome? fun (full, fields) => if fields.isEmpty then some full else none
      places := places.push place
      words := words.push {
        root := toString word.getRoot, text := extractText text.source place.start place.stop, constant := constant?.map spell
        isTheorem := ← constant?.elim (pure false) fun name => (env.find? name).elim (pure false) (isProp ·.type)
        unfolds := listed.contains place.start && constant?.any subjects.contains : Word }
  let isTactic := proof.isOfKind ``Parser.Term.byTactic
  let steps := if isTactic then proof[1][0][0].getSepArgs else if proof.isOfKind ``Parser.Command.declValEqns then #[] else #[proof]
  return {
    name, head := headOf type.getForallBody, subjects := tellingSubjects subjects, locals := bindersOf type
    steps := (steps.filterMap (·.getRange?)).map (piecesOf text places), isTerm := !isTactic, words }

/--
The proofs in a module that rest on no sorry. The module is the file's own, or one that it imports. Only
the commands that open and close scopes are run, so that names and notation mean what they did.
-/
def File.shapes (file : File) (input : Parser.InputContext) (compiled : Compiled) (cancel : IO.CancelToken) : IO (Array Shape) := do
  let (_, parser, _) ← Parser.parseHeader input
  let mut point : Point := ⟨parser, Command.mkState file.last {} {}⟩
  let mut shapes := #[]
  repeat
    let parsed := point.parse input
    if Parser.isTerminalCommand parsed.stx then break
    if [``Parser.Command.namespace, ``Parser.Command.section, ``Parser.Command.end, ``Parser.Command.open].contains parsed.stx.getKind then
      point ← point.elaborate input parsed cancel (record := false)
      continue
    point := { point with parser := parsed.parser }
    let (some stx, some range) := (declaration? parsed.stx, parsed.stx.getRange?) | continue
    let some info := (compiled.ranges.startingIn input.fileMap range)[0]?.bind compiled.constants.get? | continue
    unless (info matches .thmInfo _) && !parsed.messages.hasErrors && isPlainTheorem parsed.stx && (← file.settled.causes info.name).isEmpty do continue
    let proof := if stx[3].isOfKind ``Parser.Command.declValSimple then stx[3][1] else stx[3]
    shapes := shapes.push (← point.run input (shapeOf input.fileMap (spell info.name) info.type proof))
  return shapes

/-- The same for a new proof of a goal. -/
def shapeAt (goal : MVarId) (name proof : String) : MetaM Shape := do
  let stx ← ofExcept (Parser.runParserCategory (← getEnv) `term proof)
  shapeOf proof.toFileMap name (← closureOf goal) stx

-- Returns the finished proofs of the module with this `text` and `olean`, which the file at `path` is or imports.
initialize registerRequest "shapes" fun arguments => do
  let path ← getArgument arguments String "path"
  let input := Parser.mkInputContext (← getArgument arguments String "text") path
  let compiled ← Compiled.read (← getArgument arguments System.FilePath "olean")
  return json% { shapes: $(← (← getOpenFile path).shapes input compiled (← read)) }

initialize registerQuery "shape" fun context => do
  let shape ← shapeAt context.goal.id (← context.getArgument String "name") (← context.getArgument String "proof")
  return (json% { shapes: [$shape] }, #[])

end AskFirst
