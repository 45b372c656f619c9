import AskFirst.Library.Query
import AskFirst.Worker.File
import AskFirst.Worker.Goal

/-!
What the worker keeps between requests, and the tables in which optional features register their handlers.

No required module imports a feature. `lean/programs.py` links each one that compiles, and its initializer runs at startup.
-/

namespace AskFirst
open Lean Elab

structure Session where
  imports? : Option Environment := none
  files : Std.HashMap String File := {}
  /-- The project's own modules. -/
  own : Std.HashSet Name := {}
  /-- Where the held goals come from. -/
  origin? : Option (File × Point) := none
  goals : Array Goal := #[]

abbrev SessionM := ReaderT IO.CancelToken (StateRefT Session IO)

def found (what : String) (value? : Option α) : IO α :=
  value?.getDM (throw (.userError s!"no such {what}"))

def held (goal : Nat) : SessionM (File × Point × Goal) := do
  let (file, before) ← found "goal" (← get).origin?
  return (file, before, ← found "goal" (← get).goals[goal]?)

/-- Names a goal's hypotheses and describes it. -/
def present (own : Std.HashSet Name) (id : MVarId) (inducted := false) : TermElabM (Goal × Json) := do
  let unnamed := (← id.withContext do Meta.mkFreshExprSyntheticOpaqueMVar (← id.getType)).mvarId!
  let (id, names) ← nameHypotheses id inducted
  let view ← viewGoal own.contains id
  return ({ ← Goal.capture id with unnamed }, (toJson view).setObjVal! "names" (toJson names))

def hold : Goal × Json → SessionM Json
  | (goal, view) => modifyGet fun session =>
    (view.setObjVal! "id" (toJson session.goals.size), { session with goals := session.goals.push goal })

/-- Actions that clear a feature's cache when the held goals are dropped. -/
initialize releaseActions : IO.Ref (Array (IO Unit)) ← IO.mkRef #[]

/-- Drops the held goals, for those of another declaration. -/
def release (file : File) (before : Point) : SessionM Unit := do
  for action in ← releaseActions.get do action
  modify ({ · with goals := #[], origin? := (file, before) })

/-- Returns the file that was opened as `path`. -/
def getOpenFile (path : String) : SessionM File := do found "file" (← get).files[path]?

/-- Decodes the field `name` of the JSON object `arguments` as an `α`. -/
def getArgument (arguments : Json) (α : Type) [FromJson α] (name : String) : IO α :=
  IO.ofExcept (arguments.getObjValAs? α name)

/-- The input of a query's handler. -/
structure QueryContext where
  session : Session
  cancel : IO.CancelToken
  file : File
  /-- The state before the command that `goal` belongs to. -/
  before : Point
  goal : Goal
  arguments : Json

/-- Decodes the query's argument `name` as an `α`. -/
def QueryContext.getArgument (context : QueryContext) (α : Type) [FromJson α] (name : String) : IO α :=
  AskFirst.getArgument context.arguments α name

/-- Adds to the JSON of each of the `entries` the sorries and axioms that its constant depends on. -/
def QueryContext.addDependencies (context : QueryContext) (entries : Array (Name × Json)) : MetaM (Array Json) := do
  let walk ← context.file.walk context.before (← getEnv)
  entries.mapM fun (name, json) => return json.setObjVal! "restsOn" (toJson (context.file.supports (← walk.causes name)))

/-- Returns the description of each of the constants `names`, with the sorries and axioms that it depends on. -/
def QueryContext.describeAll (context : QueryContext) (names : Array Name) : MetaM (Array Json) := do
  context.addDependencies (← names.mapM fun name => return (name, toJson (← describe name)))

/-- Runs in the goal's local context. Returns the reply, and new goals to hold with their descriptions. -/
abbrev QueryHandler := QueryContext → TermElabM (Json × Array (Goal × Json))

initialize queryHandlers : IO.Ref (Array (String × QueryHandler)) ← IO.mkRef #[]

initialize requestHandlers : IO.Ref (Array (String × (Json → SessionM Json))) ← IO.mkRef #[]

/-- Makes `handler` answer the queries of this `kind`. -/
def registerQuery (kind : String) (handler : QueryHandler) : IO Unit := queryHandlers.modify (·.push (kind, handler))

/-- Makes `handler` answer the requests of this `kind`. It receives the request's arguments. -/
def registerRequest (kind : String) (handler : Json → SessionM Json) : IO Unit :=
  requestHandlers.modify (·.push (kind, handler))

/-- For a `message` of the form `{kind: arguments}`, returns the one of `handlers` for that kind, and the arguments. -/
def findHandler? (handlers : Array (String × α)) (message : Json) : Option (α × Json) :=
  handlers.findSome? fun (kind, handler) => (message.getObjVal? kind).toOption.map (handler, ·)

end AskFirst
