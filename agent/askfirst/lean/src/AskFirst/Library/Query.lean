import AskFirst.Axioms
import AskFirst.Compat
import AskFirst.Worker.Screen
import AskFirst.Worker.View

/-! Questions about the environment, each asked in the context of a goal. -/

namespace AskFirst
open Lean Elab Meta

/-- Elaborates a term from outside, once the screen has passed it. With `loosely`, parts of it may stay unknown. -/
def readTerm (source : String) (loosely : Bool) : TermElabM Expr := do
  let env ← getEnv
  let stx ← ofExcept (Parser.runParserCategory env `term source "query")
  if let some what ← screenInCurrentScope stx then throwError "a query may not hold {what}"
  let term ← withTheReader Term.Context ({ · with ignoreTCFailures := loosely }) do
    let term ← Term.elabTerm stx none
    Term.synthesizeSyntheticMVars (postpone := .no) (ignoreStuckTC := loosely)
    instantiateMVars term
  if let some error := (← Core.getMessageLog).toList.find? (·.severity == .error) then throwError error.data
  if term.hasSorry then throwError "a query may not hold `sorry`"
  if !loosely && term.hasExprMVar then throwError "Lean cannot infer all of{indentExpr term}\nGive the variables their types."
  return term

/-- The definitions that terms are about, without those of logic and notation. -/
def definitionsAmong (names : Array Name) : MetaM (Array String) := do
  let plain := [``Not, ``Ne, ``ite, ``dite, ``cond, ``GE.ge, ``GT.gt, ``outParam, ``optParam, ``autoParam]
  return (← names.filterM fun name => do
    return !plain.contains name && ((← unfoldable? name).isSome || (← isInductivePredicate name) && name.getNumParts > 1)).map spell

structure Described where
  name : String
  signature : String
  isTheorem : Bool
  /-- How many explicit arguments it takes. -/
  arity : Nat
  doc : Option String
  module : String
  lines : Option (Nat × Nat)
  replacedBy : Option String
  mentions : Array String
  deriving ToJson

def describe (name : Name) : MetaM Described := withLCtx {} #[] do
  let env ← getEnv
  let info ← getConstInfo name
  return {
    name := spell name, signature := (← PrettyPrinter.ppSignature name).fmt.pretty 110, isTheorem := ← isProp info.type
    arity := ← forallTelescope info.type fun xs _ => return (← xs.filterM (return BinderInfo.isExplicit <| ← ·.fvarId!.getBinderInfo)).size
    doc := ← findSimpleDocString? env name, module := toString (moduleOf env name)
    lines := (← findDeclarationRanges? name).map fun found => (found.range.pos.line, found.range.endPos.line)
    replacedBy := (Linter.getDeprecatedNewName env name).map spell
    mentions := ← definitionsAmong (subjectsOf env info.type) }

/-- The constants that a name can mean here. -/
def meaningsOf (text : String) : MetaM (Array Name) := do
  let name := text.toName
  if name.isAnonymous then return #[]
  let found := (← realizeGlobalName name).toArray.filterMap fun (full, fields) => if fields.isEmpty then some full else none
  return if found.isEmpty && (← getEnv).contains name then #[name] else found

def goalSubjects (goal : MVarId) : MetaM (Array Name) := goal.withContext do
  let hypotheses ← (← visibleLocals).filterM (isProp ·.type)
  let terms ← (#[← goal.getType] ++ hypotheses.map (·.type)).mapM instantiateMVars
  return (terms.flatMap (subjectsOf (← getEnv))).toList.eraseDups.toArray

/--
A digest of what some names mean, down through the project's own definitions. It changes when one
of those does, and when a name that meant nothing comes to mean something.
-/
def stampOf (own : Name → Bool) (given : Array Name) (names : Array String) : MetaM String := do
  let env ← getEnv
  let mut waiting := given ++ (← names.flatMapM (meaningsOf ·))
  let mut seen : NameSet := {}
  let mut digest : UInt64 := 0
  while let some name := waiting.back? do
    waiting := waiting.pop
    let some info := (env.find? name).filter fun _ => !seen.contains name | continue
    seen := seen.insert name
    let terms := if info matches .thmInfo _ then #[info.type] else termsOf info
    digest := digest + hash (name, terms.map (·.hash))
    if own (moduleOf env name) then
      waiting := waiting ++ terms.flatMap (·.getUsedConstants) ++ (if let .inductInfo value := info then value.ctors.toArray else #[])
  return toString digest

structure Synthesis where
  found : Option String
  trace : String
  /-- The instances whose shape could fit. -/
  candidates : Array String
  deriving ToJson

def synthesise (type : Expr) : MetaM Synthesis := do
  let type ← instantiateMVars type
  if (← isClass? type).isNone then throwError "this is not a type class:{indentExpr type}"
  resetSynthInstanceCache
  resetTraceState
  let found? ← withOptions (·.setBool `trace.Meta.synthInstance true) (synthInstance? type)
  let lines ← (← getTraces).toArray.mapM (·.msg.toString)
  return {
    found := ← found?.mapM fun e => return toString (← ppExpr e), trace := takeCharacters ("\n".intercalate lines.toList) 4000
    candidates := (← SynthInstance.getInstances type).reverse.filterMap (·.val.getAppFn.constName?.map spell) }

/-- A claim as a goal beside the given one. -/
def pose (claim : Expr) : MetaM MVarId := do
  unless ← isProp claim do throwError "this is not a proposition:{indentExpr claim}"
  return (← mkFreshExprSyntheticOpaqueMVar claim).mvarId!

end AskFirst
