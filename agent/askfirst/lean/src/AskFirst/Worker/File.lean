import AskFirst.SectionVariables
import AskFirst.Worker.Holes
import AskFirst.Worker.Outline

/-! A file held open: the state before each command that has a hole. -/

namespace AskFirst
open Lean Elab

/-- A command with holes. -/
structure Command where
  before : Point
  range : ByteRange
  /-- How much of the file follows it. No candidate may change that. -/
  bytesAfter : Nat
  holes : Array Hole
  /-- The types that it declared, which a candidate must not change. An example may take more section variables. -/
  types : Array (Name × Expr)

/-- A theorem, axiom or example, with the state before it. -/
structure Statement where
  before : Point
  name : Name
  position : Position
  /-- An environment that holds it. -/
  env : Environment

structure Reading where
  commands : Array Command := #[]
  statements : Array Statement := #[]
  errors : Array Note := #[]
  /-- Those whose proofs could be taken out without a trace. -/
  theorems : Array Theorem := #[]
  /-- What there is after the last command. -/
  last : Environment

structure File extends Reading where
  input : Parser.InputContext
  imports : Environment
  module : Name
  /-- The module as Lake built it, with the proofs that were skipped here. -/
  compiled : Compiled
  /-- A walk over the imports and `compiled`, which remembers what it has seen. -/
  settled : Walk
  /-- Its text is not the module's, so `compiled` does not know its positions. -/
  isDraft : Bool := false

def sitesOfModule (compiled : Compiled) : IO (Array (Option Site)) :=
  compiled.constants.valuesArray.flatMapM fun info => (termsOf info).flatMapM sitesIn

/-- Whether a command is a theorem whose proof declares nothing that later commands can name. -/
def isPlainTheorem (stx : Syntax) : Bool :=
  let has (kind : SyntaxNodeKind) := (stx.find? (·.isOfKind kind)).isSome
  (has ``Parser.Command.theorem || has `lemma) && !has ``Parser.Term.letRecDecl && !has ``guardMsgsCmd

def Ranges.startingIn (ranges : Ranges) (text : FileMap) (range : ByteRange) : Array Name :=
  let (start, stop) := (text.toPosition range.start, text.toPosition range.stop)
  ranges.filterMap fun (name, r) => if !r.range.pos.lt start && r.range.pos.lt stop then some name else none

/--
Returns what the command `parsed` declares at `point` if its examples take every section variable, as their proofs may.
Returns `declared`, the result without that change, if the command has no example.
-/
def declareWithSectionVariables (point : Point) (input : Parser.InputContext) (parsed : Parsed) (declared : Declared)
    (cancel : IO.CancelToken) : IO Declared := do
  unless declared.written.any (isExampleName ·.name) do return declared
  let stx := Unhygienic.run <| parsed.stx.replaceM fun node => do
    unless node.isOfKind ``Parser.Command.example do return none
    return node.setArg 2 (← useSectionVariables node[2])
  let after ← point.elaborate input { parsed with stx } cancel (record := true)
  return if after.state.messages.hasErrors then { declared with constants := #[] } else declaredBy point after stx

/-- Elaborates a file, without the proofs of the theorems that `finished` accepts. -/
def elaborateFile (input : Parser.InputContext) (start : Point) (names : Ranges) (finished : ByteRange → Bool)
    (cancel : IO.CancelToken) : IO Reading := do
  let mut point := start
  let mut commands := #[]
  let mut statements := #[]
  let mut errors := #[]
  let mut theorems := #[]
  let prerequisites : PrerequisiteCache ← IO.mkRef {}
  repeat
    let parsed := point.parse input
    let range := parsed.stx.getRange?.getD ⟨point.parser.pos, parsed.parser.pos⟩
    let skip := isPlainTheorem parsed.stx && finished range
    if skip && (parsed.stx.find? (·.isOfKind ``Parser.Command.mutual)).isNone then
      theorems := theorems ++ (theorem? input.fileMap parsed.stx).toArray
    let after ← { point with state := skipProofs skip point.state }.elaborate input parsed cancel (record := !skip)
    errors := errors ++ (← notesOf after.state.messages).filter (·.severity == .error)
    if !skip && !after.state.messages.hasErrors then
      let declared := declaredBy point after parsed.stx
      let holes := (← holesOf input.fileMap parsed.stx after declared prerequisites)
        ++ (← axiomHole? input.fileMap parsed.stx declared prerequisites).toArray
      let stated ← if holes.isEmpty then pure declared else declareWithSectionVariables point input parsed declared cancel
      let unlisted := stated.written.filter fun info => isExampleName info.name || (names.isEmpty && (info matches .thmInfo _))
      for name in unlisted.map (·.name) do
        statements := statements.push { before := point, name, env := stated.env, position := input.fileMap.toPosition range.start }
      unless holes.isEmpty do
        commands := commands.push {
          before := point, range, holes
          types := declared.written.filter (!isExampleName ·.name) |>.map fun info => (info.name, info.type)
          bytesAfter := input.fileMap.source.utf8ByteSize - parsed.parser.pos.byteIdx }
    for name in names.startingIn input.fileMap range do
      statements := statements.push { before := point, name, env := after.state.env, position := input.fileMap.toPosition range.start }
    point := { after with state := { skipProofs false after.state with infoState := {} } }
    if Parser.isTerminalCommand parsed.stx then break
  return { commands, statements, errors, theorems, last := point.state.env }

/--
Opens a file. Its olean, if it has one, tells which theorems are finished. Skipping their proofs
can upset a later command that looks into one, and then the file is read again in full.
-/
def File.open (imports : Environment) (setup : ModuleSetup) (input : Parser.InputContext)
    (parser : Parser.ModuleParserState) (olean? : Option System.FilePath) (cancel : IO.CancelToken) : IO File := do
  let start : Point := ⟨parser, ← initialState imports setup⟩
  let compiled := (← olean?.mapM Compiled.read).getD {}
  let sites ← sitesOfModule compiled
  let finished (range : ByteRange) := olean?.isSome && sites.all fun
    | some site => site.module != setup.name || !range.contains (input.fileMap.ofPosition site.start)
    | none => false
  let names := compiled.ranges.filter fun (name, _) => compiled.constants[name]? matches some (.thmInfo _) | some (.axiomInfo _)
  let mut result ← elaborateFile input start names finished cancel
  if olean?.isSome && !result.errors.isEmpty then
    result ← elaborateFile input start names (fun _ => false) cancel
  -- For speed, imports are passed over where Lean's summary calls them clean. The gate does not do so.
  let settled ← Walk.new fun name => do
    unless imports.contains name do return compiled.constants[name]?
    if let some axioms ← getRecordedAxioms? imports name then
      return if axioms.all standardAxioms.contains then none else imports.find? name
    return (imports.find? name).filter (!hasHiddenBody imports ·)
  return { input, imports, module := setup.name, compiled, settled, toReading := result }

/-- Opens a draft: text that is read as if it stood just before one of a file's commands. -/
def File.draft (file : File) (command : Command) (input : Parser.InputContext) (cancel : IO.CancelToken) : IO File := do
  let some start := command.before.atStartOf? input | throw (.userError "unterminated comment")
  return { file with input, isDraft := true, toReading := ← elaborateFile input start #[] (fun _ => false) cancel }

/-- A walk over `env`, an environment that has grown from `before`. -/
def File.walk (file : File) (before : Point) (env : Environment) : IO Walk := do
  let earlier (name : Name) := file.imports.contains name ||
    (file.compiled.constants.contains name && before.state.env.contains name)
  let walk ← Walk.new fun name => return if earlier name then none else env.toKernelEnv.find? name
  return { walk with outside := file.settled.causes }

def File.supports (file : File) (causes : Array Cause) : Array Support :=
  let name (cause : Cause) : Support := match cause with
    | .hole constant site =>
      let ranges := if file.compiled.constants.contains constant then file.compiled.ranges else #[]
      (Cause.hole constant (if file.isDraft then none else site)).support file.imports file.module ranges
    | _ => cause.support file.imports file.module #[]
  (causes.map name).toList.eraseDups.toArray

/-- The constants in a goal's proof, and in the lemmas that tactics have added for it since `before`. -/
def citedBy (before : Point) (goal : MVarId) : MetaM (Array String) := do
  let env ← getEnv
  let direct := (← instantiateMVars (.mvar goal)).getUsedConstants
  let added := direct.filter (!before.state.env.contains ·) |>.filterMap (env.find? ·)
  return (direct ++ (added.flatMap termsOf).flatMap (·.getUsedConstants)).map spell

/-- The sorries and axioms that a tactic brought in, beyond those that its goal mentions. -/
def File.broughtIn (file : File) (before : Point) (goal : MVarId) : MetaM (Array Support) := do
  let walk ← file.walk before (← getEnv)
  let under (e : Expr) : MetaM (Array Cause) := do (← instantiateMVars e).getUsedConstants.flatMapM (walk.causes ·)
  let causes ← under (.mvar goal)
  if causes.isEmpty then return #[]
  let given ← (#[← goal.getType] ++ (← getLCtx).decls.toArray.reduceOption.map (·.type)).flatMapM under
  return file.supports (causes.filter (!given.contains ·))

end AskFirst
