import AskFirst.Worker.Check
import AskFirst.Worker.State

/-! The requests that every worker answers, and the dispatch of the others to optional features. -/

namespace AskFirst
open Lean Elab

inductive Request where
  /-- Which of these compiled modules hold a sorry or an axiom? -/
  | survey (oleans : Array System.FilePath)
  | «open» (path : String) (text : String) (setup : ModuleSetup) (olean : Option System.FilePath) (own : Array Name)
  /-- Opens `text` under the name `path`, as if it stood before a command of the file `within`. -/
  | draft (path within : String) (command : Nat) (text : String)
  | outline (path : String) (command : Nat) (text : String)
  /-- A file's finished theorems. -/
  | theorems (path : String)
  /-- For each constant of these compiled modules: its declaration, whether it is a theorem, and which of them it uses. -/
  | uses (oleans : Array System.FilePath)
  /-- Which of these names does the file or one of its imports declare? -/
  | declares (path : String) (names : Array String)
  /-- `query` is `{kind: arguments}`, for a kind that was passed to `registerQuery`. -/
  | query (goal : Nat) (query : Json)
  /-- With `probe`, the goals of the sorries in the edits replace all goals held before. -/
  | check (path : String) (command : Nat) (edits : Array Edit) (helpers : String) (screened restated probe : Bool)
  | step (goal : Nat) (tactics : Array String) (screened quiet : Bool)
  /-- Which of these tactics parse at a goal? -/
  | knows (goal : Nat) (tactics : Array String)
  deriving FromJson

def answerSurvey (oleans : Array System.FilePath) : IO Json := do
  let holds ← oleans.mapM fun olean => do
    let compiled ← Compiled.read olean
    return !(← sitesOfModule compiled).isEmpty || compiled.constants.valuesArray.any (· matches .axiomInfo _)
  return json% { sorried: $holds }

def keep (path : String) (file : File) : SessionM Json := do
  let input := file.input
  modify fun session => { session with files := session.files.insert path file }
  let commands := file.commands.map fun command => json% {
    start: $(input.fileMap.toPosition command.range.start), stop: $(input.fileMap.toPosition command.range.stop),
    holes: $(command.holes) }
  let statements := file.statements.map fun statement => json% {
    decl: $(if isExampleName statement.name then none else some (spell statement.name)), position: $(statement.position) }
  return json% { commands: $commands, statements: $statements, errors: $(file.errors) }

def answerOpen (path text : String) (setup : ModuleSetup) (olean : Option System.FilePath) : SessionM Json := do
  let input := Parser.mkInputContext text path
  let (header, parser, _) ← Parser.parseHeader input
  let imports ← (← get).imports?.getDM (importHeader setup header)
  modify ({ · with imports? := imports })
  keep path (← File.open imports setup input parser olean (← read))

def answerUses (oleans : Array System.FilePath) : IO Json := do
  let modules ← oleans.mapM Compiled.read
  let known := Std.HashSet.ofArray (modules.flatMap (·.constants.keysArray))
  let uses := modules.flatMap fun compiled => compiled.constants.toArray.map fun (name, info) =>
    let used := ((termsOf info).flatMap Expr.getUsedConstants).filter known.contains
    json% [$(spell name), $(spell (holderOf compiled.ranges name)), $((info matches .thmInfo _) && compiled.ranges.any (·.1 == name)), $(used.map spell)]
  return json% { uses: $uses }

def answerCheck (file : File) (command : Command) (edits : Array Edit) (helpers : String) (screened restated probe : Bool) :
    SessionM Json := do
  let (checked, probed) ← file.check command edits helpers screened restated (← get).own.contains (← read)
  unless probe do return toJson checked
  release file command.before
  let views ← probed.mapM fun (edit, goal) => do
    let view ← hold (← IO.ofExcept (← goal.run (← read) (present (← get).own goal.id)))
    return json% { edit: $edit, goal: $view }
  return (toJson checked).setObjVal! "probes" (toJson views)

def answerStep (goal : Nat) (tactics : Array String) (screened quiet : Bool) : SessionM Json := do
  let (file, before, goal) ← held goal
  let own := (← get).own
  let result ← goal.run (← read) (quiet := quiet) do
    let (done, left) ← runTactics goal.id tactics screened
    let reply := json% {
      done: $done, suggestions: $(← suggestionsMade), restsOn: $(← file.broughtIn before goal.id),
      cites: $(← (if left.isEmpty then citedBy before goal.id else pure #[])) }
    return (reply, ← left.toArray.mapM (present own · (tactics.any (·.startsWith "induction"))))
  match result with
  | .ok (reply, left) => return reply.setObjVal! "goals" (toJson (← left.mapM hold))
  | .error message => return json% { error: $message }

-- Looks up the constants that `names` can mean. A name that means nothing is omitted.
initialize registerQuery "describe" fun context => do
  let names ← (← context.getArgument (Array String) "names").flatMapM (meaningsOf ·)
  return (json% { found: $(← context.describeAll names) }, #[])

initialize registerQuery "typeOf" fun context => do
  let term ← readTerm (← context.getArgument String "term") (loosely := true)
  return (json% { text: $(s!"{← Meta.ppExpr term} : {← Meta.ppExpr (← Meta.inferType term)}") }, #[])

initialize registerQuery "instance" fun context => do
  let type ← readTerm (← context.getArgument String "type") (loosely := false)
  let mentions ← definitionsAmong (subjectsOf (← getEnv) type)
  return (json% { synthesis: $(← synthesise type), mentions: $mentions }, #[])

-- Returns `statement` as a new goal in the same local context.
initialize registerQuery "claim" fun context => do
  let claim ← readTerm (← context.getArgument String "statement") (loosely := false)
  return (json% { mentions: $(← definitionsAmong (subjectsOf (← getEnv) claim)) }, #[← present context.session.own (← pose claim)])

-- Returns, for each of the `groups` of names, a digest of their definitions and those of the goal's constants.
initialize registerQuery "stamps" fun context => do
  let groups ← context.getArgument (Array (Array String)) "groups"
  let subjects ← goalSubjects context.goal.id
  return (json% { stamps: $(← groups.mapM (stampOf context.session.own.contains subjects ·)) }, #[])

-- Returns the goals before each of the `tactics` and after the last.
initialize registerQuery "replay" fun context => do
  let (states, error) ← runInTurn context.goal.unnamed (← context.getArgument (Array String) "tactics")
  return (json% { states: $states, error: $error }, #[])

/-- The reply to a request or query whose feature is not linked into this worker. -/
def unavailableReply : Json := json% { unavailable: true }

/-- Runs the handler for `query` in the context of the held goal with index `goalIndex`. -/
def answerQuery (goalIndex : Nat) (query : Json) : SessionM Json := do
  let some (handler, arguments) := findHandler? (← queryHandlers.get) query | return unavailableReply
  let (file, before, goal) ← held goalIndex
  match ← goal.run (← read) (handler { session := ← get, cancel := ← read, file, before, goal, arguments }) with
  | .ok (reply, goals) => return reply.setObjVal! "goals" (toJson (← goals.mapM hold))
  | .error message => return json% { error: $message }

def answer (request : Request) : SessionM Json := do
  let command (path : String) (index : Nat) : SessionM Command := do found "command" (← getOpenFile path).commands[index]?
  match request with
  | .survey oleans => answerSurvey oleans
  | .open path text setup olean own =>
    modify fun session => { session with own := session.own.insertMany own }
    answerOpen path text setup olean
  | .draft path within index text =>
    keep path (← (← getOpenFile within).draft (← command within index) (Parser.mkInputContext text path) (← read))
  | .outline path index text => return toJson ((← command path index).before.outline text)
  | .theorems path => return json% { theorems: $((← getOpenFile path).theorems), sequences: [], values: [] }
  | .uses oleans => answerUses oleans
  | .declares path names =>
    let env := (← getOpenFile path).last
    return json% { known: $(names.filter (env.contains ·.toName)) }
  | .query goal query => answerQuery goal query
  | .check path index edits helpers screened restated probe =>
    answerCheck (← getOpenFile path) (← command path index) edits helpers screened restated probe
  | .step goal tactics screened quiet => answerStep goal tactics screened quiet
  | .knows goal tactics =>
    let env := (← held goal).2.2.coreState.env
    return json% { known: $(tactics.filter (Parser.runParserCategory env `tactic · |>.isOk)) }

/-- The kinds of request, other than queries, that optional features pass to `registerRequest`. -/
def optionalRequestKinds : List String := ["questions", "refute", "shapes"]

/-- Answers `request`, which is `{kind: arguments}`, with a feature's handler or as a `Request`. -/
def dispatchRequest (request : Json) : SessionM Json := do
  if let some (handler, arguments) := findHandler? (← requestHandlers.get) request then return ← handler arguments
  if optionalRequestKinds.any (request.getObjVal? · |>.isOk) then return unavailableReply
  answer (← IO.ofExcept (fromJson? request))

end AskFirst
