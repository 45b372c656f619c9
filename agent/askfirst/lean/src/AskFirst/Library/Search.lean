import AskFirst.Library.Index
import AskFirst.Worker.State

/-!
The optional feature `library search`: finding statements by name, subject or shape. Matching is first-order
and ignores instances, so it is quick enough to try on every statement that has the pattern's constants.
-/

namespace AskFirst
open Lean Elab Meta

inductive Pattern where
  | any
  /-- It stands for the same term wherever it occurs. -/
  | «variable» (id : Name)
  /-- An implicit type: this one, or a variable. -/
  | type (head : Name)
  | literal (value : Literal)
  | app (head : Name) (arguments : Array Pattern)
  deriving Inhabited

/-- One spelling for `a ≥ b` and `b ≤ a`, and for `a > b` and `b < a`. -/
def oriented (e : Expr) : Expr :=
  match_expr e.cleanupAnnotations with
  | GE.ge α i a b => mkApp4 (.const ``LE.le []) α i b a
  | GT.gt α i a b => mkApp4 (.const ``LT.lt []) α i b a
  | _ => e.cleanupAnnotations

partial def Pattern.of (e : Expr) : MetaM Pattern := do
  let e := oriented e
  match e.getAppFn with
  | .lit value => return .literal value
  | .fvar id => return if e.isApp then .any else .variable id.name
  | .mvar id => return if e.isApp then .any else .variable id.name
  | .const head _ =>
    let binders := (← getFunInfo (← mkConstWithLevelParams head)).paramInfo
    return .app head <| ← e.getAppArgs.mapIdxM fun i argument => do
      if binders[i]?.all (·.isExplicit) then return ← Pattern.of argument
      unless binders[i]!.isImplicit && (← isType argument) do return .any
      return ((← whnfR argument).getAppFn.constName?.map .type).getD .any
  | _ => return .any

partial def Pattern.heads : Pattern → Array Name
  | .app head arguments => (arguments.flatMap heads).push head
  | _ => #[]

partial def Pattern.fits (pattern : Pattern) (e : Expr) : StateT (NameMap Expr) Option Unit := do
  let e := oriented e
  match pattern with
  | .any => return
  | .variable id => if let some earlier := (← get).find? id then guard (earlier == e) else modify (·.insert id e)
  | .type head => guard (e.getAppFn.constName?.all (· == head))
  | .literal value => guard (e == .lit value)
  | .app head patterns =>
    guard (e.isAppOf head && patterns.size ≤ e.getAppNumArgs)
    let each (arguments : Array Expr) := (patterns.zip arguments).forM fun (inner, argument) => inner.fits argument
    let arguments := e.getAppArgs
    let isSymmetric := (head == ``Eq || head == ``Iff) && arguments.size ≥ 2
    each arguments <|> (guard isSymmetric *> each (arguments.swapIfInBounds (arguments.size - 1) (arguments.size - 2)))

def Pattern.occursIn (pattern : Pattern) (e : Expr) : Bool := (e.find? (pattern.fits · {} |>.isSome)).isSome

/-- The statements that hold each of a term's hypotheses anywhere, and its conclusion in theirs. -/
def matching (term : Expr) (count : Nat) : MetaM (Array Name) := do
  let (hypotheses, conclusion) ← forallTelescope term fun xs body => do
    return (← (← xs.filterM isProof).mapM (inferType · >>= Pattern.of), ← Pattern.of body)
  let index ← getIndex
  let heads := (hypotheses.push conclusion).flatMap (·.heads)
  let some rarest := (index.byRarity (heads.filter (![``LE.le, ``LT.lt].contains ·)))[0]? <|> heads[0]?
    | throwError "the pattern has no constant to look for"
  let needed := heads.filter (![``LE.le, ``LT.lt].contains ·)
  let mut found := #[]
  for entries in [← localEntries, index.at rarest] do
    for entry in entries do
      if found.size == count then break
      if needed.all entry.subjects.contains && hypotheses.all (·.occursIn entry.type)
          && conclusion.occursIn (if hypotheses.isEmpty then entry.type else entry.type.getForallBody) then
        found := found.push entry.name
  return found

/-- A line for each citable constant: its name, a tab, and the start of its docstring. -/
def catalogueOf (env : Environment) (names : Array Name) : IO String :=
  (names.filter (isCitable env)).foldlM (init := "") fun text name => do
    let doc := takeCharacters ((← findSimpleDocString? env name).getD "") 200
    return text ++ s!"{spell name}\t{doc.map fun c => if c == '\n' then ' ' else c}\n"

-- Lists the citable names of the file so far, and of the imported modules that are not in `known`.
initialize registerQuery "catalogue" fun context => do
  let env ← getEnv
  let known := Std.HashSet.ofArray (← context.getArgument (Array String) "known")
  let modules := env.header.moduleNames.map toString
  let fresh := (modules.zip env.header.moduleData).filter (!known.contains ·.1)
  let listed ← fresh.mapM fun (module, data) => return (module, ← catalogueOf env data.constNames)
  let here ← catalogueOf env ((localConstants env).map (·.name))
  return (json% { modules: $modules, listed: $listed, here: $here }, #[])

initialize registerQuery "pattern" fun context => do
  let (term, count) := (← context.getArgument String "term", ← context.getArgument Nat "count")
  let names ← withOptions (autoImplicit.set · true) <| Term.withAutoBoundImplicit do
    matching (← readTerm term (loosely := true)) count
  return (json% { found: $(← context.describeAll names) }, #[])

-- Finds up to `count` theorems about the goal's constants. Those that apply to the goal come first.
initialize registerQuery "related" fun context => do
  let (goal, count) := (context.goal.id, ← context.getArgument Nat "count")
  let notable ← notableIn context.session.own.contains goal
  let (near, others) ← relatedTo goal notable
  let names := near.take (count * 3 / 4) ++ others.take (8 * count)
  let fitting := (← names.filterM (appliesTo goal ·)).take (count / 3)
  let found ← context.describeAll (fitting ++ names.filter (!fitting.contains ·) |>.take count)
  let mentions ← definitionsAmong (← goalSubjects goal)
  return (json% { found: $found, fitting: $(fitting.size), notable: $(← context.describeAll (notable.take count)), mentions: $mentions }, #[])

-- Finds up to `count` instances of the class `name`.
initialize registerQuery "instances" fun context => do
  let (className, count) := ((← context.getArgument String "name").toName, ← context.getArgument Nat "count")
  let env ← getEnv
  let entries := (← localEntries) ++ (← getIndex).at className
  let fitting := entries.filter fun entry => isInstanceCore env entry.name && entry.type.getForallBody.isAppOf className
  return (json% { found: $(← context.describeAll ((fitting.take count).map (·.name))) }, #[])

end AskFirst
