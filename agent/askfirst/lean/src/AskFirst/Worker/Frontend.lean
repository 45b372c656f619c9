import AskFirst.Axioms
import AskFirst.Compat

/-! Elaborating a file one command at a time, as `lean` does but synchronously. -/

namespace AskFirst
open Lean Elab

/-- Imports a file's header as `lake build` would. A process can do this once. -/
def importHeader (setup : ModuleSetup) (header : HeaderSyntax) : IO Environment := do
  unsafe enableInitializersExecution
  setup.dynlibs.forM (loadDynlib ·)
  importModules header.imports setup.options.toOptions (trustLevel := 1024) (plugins := setup.plugins)
    (leakEnv := true) (loadExts := true) (level := if header.isModule then .exported else .private)

def initialState (imports : Environment) (setup : ModuleSetup) : IO Command.State := do
  let options ← Language.Lean.reparseOptions setup.options.toOptions
  let env := setPackageFromSetup (imports.setMainModule setup.name) setup
  return Command.mkState env {} (Elab.async.set options false)

/-- A point between two commands. -/
structure Point where
  parser : Parser.ModuleParserState
  state : Command.State

structure Parsed where
  stx : Syntax
  parser : Parser.ModuleParserState
  messages : MessageLog

def Point.parse (point : Point) (input : Parser.InputContext) : Parsed :=
  let scope := point.state.scopes.head!
  let context : Parser.ParserModuleContext := {
    env := point.state.env, options := scope.opts
    currNamespace := scope.currNamespace, openDecls := scope.openDecls }
  let (stx, parser, messages) := Parser.parseCommand input context point.parser {}
  ⟨stx, parser, messages⟩

/-- The same state, about to read another text. None if that starts with a comment that never ends. -/
def Point.atStartOf? (point : Point) (input : Parser.InputContext) : Option Point :=
  let blank := Parser.whitespace.run input { env := point.state.env, options := {} } {} (Parser.mkParserState input.inputString)
  if blank.hasError then none else some { point with parser := { pos := blank.pos } }

/-- Sets whether theorems' proofs are skipped. -/
def skipProofs (skip : Bool) (state : Command.State) : Command.State :=
  { state with scopes := state.scopes.modifyHead fun scope =>
      { scope with opts := scope.opts.setBool `debug.proofAsSorry skip } }

/--
Elaborates one command, with its printed output among its messages. Linters are left out: they
decide nothing and can cost more than the proof.
-/
def Point.elaborate (point : Point) (input : Parser.InputContext) (parsed : Parsed)
    (cancel : IO.CancelToken) (record : Bool) : IO Point := do
  let ref ← IO.mkRef { point.state with
    messages := parsed.messages, traceState := {}, snapshotTasks := #[], infoState := { enabled := record } }
  let context : Command.Context := {
    fileName := input.fileName, fileMap := input.fileMap, cmdPos := point.parser.pos
    snap? := none, cancelTk? := cancel, ref := parsed.stx }
  let (output, result) ← IO.FS.withIsolatedStreams <| EIO.toBaseIO <|
    withLogging (Command.elabCommand parsed.stx) context ref
  if result matches .error _ then throw (.userError "interrupted")
  let mut state ← ref.get
  unless output.isEmpty do
    state := { state with messages := state.messages.add {
      fileName := input.fileName, pos := input.fileMap.toPosition point.parser.pos
      severity := .information, data := output } }
  return ⟨parsed.parser, state⟩

def addedConstants (before after : Environment) : Array ConstantInfo :=
  let old := before.toKernelEnv
  after.toKernelEnv.constants.foldStage2 (s := #[]) fun added name info =>
    if old.constants.map₂.contains name then added else added.push info

/-- The environments that hold an `example`, which Lean drops once it is checked. -/
partial def exampleEnvironments (before : Environment) : InfoTree → Array Environment
  | .context (.commandCtx context) tree =>
    if (addedConstants before context.env).any (isExampleName ·.name) then #[context.env]
    else exampleEnvironments before tree
  | .context _ tree => exampleEnvironments before tree
  | .node _ children => children.toArray.flatMap (exampleEnvironments before)
  | .hole _ => #[]

/-- What a command declared, examples included. -/
structure Declared where
  env : Environment
  constants : Array ConstantInfo
  ranges : Ranges

/-- The constants that stand in the source, as opposed to those that Lean generated. -/
def Declared.written (declared : Declared) : Array ConstantInfo :=
  declared.constants.filter fun info =>
    declared.ranges.any (·.1 == info.name) || info.name.componentsRev.head? == `_example

def declaredBy (before after : Point) (stx : Syntax) : Declared :=
  let old := before.state.env
  let examples :=
    if (stx.find? (·.isOfKind ``Parser.Command.example)).isSome then
      after.state.infoState.trees.toArray.flatMap (exampleEnvironments old)
    else #[]
  let env := examples.back?.getD after.state.env
  let constants := addedConstants old env
  let ranges := constants.filterMap fun info => (declRangeExt.find? env info.name).map (info.name, ·)
  { env, constants, ranges }

structure Note where
  severity : MessageSeverity
  position : Position
  text : String
  /-- Lean's own tag for this kind of message, such as `Tactic.unsolvedGoals`. -/
  kind : Option String
  deriving ToJson

def noteOf (message : Message) : IO Note :=
  return ⟨message.severity, message.pos, ← message.data.toString, if message.kind.isAnonymous then none else toString message.kind⟩

def notesOf (log : MessageLog) : IO (Array Note) := log.toArray.filter (!·.isSilent) |>.mapM noteOf

/-- The goals that a message displays. -/
partial def goalsShown (context? : Option PPContext) : MessageData → Array (PPContext × MVarId)
  | .ofGoal goal => context?.toArray.map (·, goal)
  | .withContext { env, mctx, lctx, opts } inner =>
    goalsShown (some { context?.getD { env } with env, mctx, lctx, opts }) inner
  | .withNamingContext { currNamespace, openDecls } inner =>
    (goalsShown context? inner).map fun (context, goal) => ({ context with currNamespace, openDecls }, goal)
  | .compose left right => goalsShown context? left ++ goalsShown context? right
  | .nest _ inner | .group inner | .tagged _ inner => goalsShown context? inner
  | _ => #[]

end AskFirst
