import AskFirst.Compat
import AskFirst.Worker.Frontend

/-! Sorries that stand for data and not for a proof. A goal that depends on one has no meaning until it is filled. -/

namespace AskFirst
open Lean Elab Meta

/-- A data sorry that has to be filled before another hole can be. -/
structure Prerequisite where
  /-- None for an `example`. -/
  decl : Option String
  module : String
  /-- None for a `sorryAx` that was written out. -/
  position : Option Position
  deriving ToJson

/-- Returns the sorries in `e` that are outside every proof. -/
def findDataSites (e : Expr) : MetaM (Array (Option Site)) := do
  unless mentionsSorry e do return #[]
  let sites ← IO.mkRef #[]
  forEachExpr' e fun subterm => do
    if !mentionsSorry subterm || (← (try isProof subterm catch _ => pure false)) then return false
    if subterm.isAppOf ``sorryAx then sites.modify (·.push (site? subterm))
    return true
  sites.get

/-- The results of `findInConstant` for one file. -/
abbrev PrerequisiteCache := IO.Ref (Std.HashMap Name (Option Prerequisite))

def Prerequisite.new (holder module : Name) (site? : Option Site) : Prerequisite :=
  { decl := if isExampleName holder then none else spell holder, module := toString module, position := site?.map (·.start) }

/-- Returns the terms that give the constant `info` its meaning. A termination measure is not among them. -/
def getDefiningTerms (env : Environment) (info : ConstantInfo) : Array Expr :=
  match info with
  | .defnInfo definition => #[info.type, (WF.eqnInfoExt.find? env info.name).elim definition.value (·.value)]
  | .opaqueInfo definition => #[info.type, definition.value]
  | .inductInfo type => #[info.type] ++ type.ctors.toArray.map (.const · [])
  | _ => #[info.type]

/-- Returns a data sorry that the meaning of the constant `name` depends on. `user` is the declaration that mentions it. -/
partial def findInConstant (cache : PrerequisiteCache) (user name : Name) : MetaM (Option Prerequisite) := do
  if let some cached := (← cache.get)[name]? then return cached
  let env ← getEnv
  let some info := env.find? name | return none
  cache.modify (·.insert name none)
  if (env.getModuleIdxFor? name).isSome then
    if (← getRecordedAxioms? env name).any (!·.contains ``sorryAx) then return none
  if ← isProp info.type then return none
  let holder := if (privateToUserName name).isInternalDetail then user else name
  let terms := getDefiningTerms env info
  let found ← match (← terms.flatMapM findDataSites)[0]? with
    | some site? => pure (some (.new holder (moduleOf env name) site?))
    | none => (terms.flatMap (·.getUsedConstants)).findSomeM? (findInConstant cache holder)
  cache.modify (·.insert name found)
  return found

/-- Returns `e` with the types and values of the local variables that it depends on. -/
def getTermsWithLocals (e : Expr) : MetaM (Array Expr) := do
  let mut terms := #[← instantiateMVars e]
  for decl in (← getLCtx).decls.toArray.reduceOption.reverse do
    if terms.any (·.containsFVar decl.fvarId) then
      terms := terms ++ (← (#[decl.type] ++ decl.value?.toArray).mapM instantiateMVars)
  return terms

/--
Returns a data sorry that the type `type`, in the declaration `holder`, depends on. A sorry in `type` itself
counts only if it satisfies `isDeciding`, which a witness inside a proof does not.
-/
def findPrerequisite (cache : PrerequisiteCache) (holder : Name) (isDeciding : Option Site → Bool) (type : Expr) :
    MetaM (Option Prerequisite) := do
  let terms ← getTermsWithLocals type
  if let some site? := (← terms.flatMapM findDataSites).find? isDeciding then
    return some (.new holder (← getEnv).mainModule site?)
  (terms.flatMap (·.getUsedConstants)).findSomeM? (findInConstant cache holder)

end AskFirst
