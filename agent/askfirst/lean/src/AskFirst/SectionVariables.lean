import Lean

/-!
An `example` takes only the section variables that its proof uses, so `example : q := sorry` has no hypotheses
and its type changes once it is proved. Making it take all of them gives it a type that no proof changes.
-/

namespace AskFirst
open Lean Elab

def sectionVariablesKind : SyntaxNodeKind := `AskFirst.sectionVariables

/-- Elaborates the only child of `stx` under an unused `let` for each section variable. No tactic sees those. -/
def elabWithSectionVariables : Term.TermElab := fun stx expectedType? => do
  let sectionVariables := (← read).sectionFVars.toList.map (·.2)
  let locals := (← getLCtx).getFVars.filter sectionVariables.contains
  let typed ← locals.mapM fun fvar => return (fvar, ← instantiateMVars (← Meta.inferType fvar))
  let value ← Term.elabTermEnsuringType stx[0] (expectedType?.map (·.consumeMData))
  return typed.foldr (init := value) fun (fvar, type) body =>
    if type.hasExprMVar then body else .letE `_ type fvar body true

initialize Term.termElabAttribute.addBuiltin sectionVariablesKind ``elabWithSectionVariables elabWithSectionVariables

/-- Returns the declaration value `value`, changed so that its declaration takes every section variable. -/
def useSectionVariables [Monad m] [MonadQuotation m] (value : Syntax) : m Syntax := do
  let assemble (body : Term) (whereDecls? : Option Syntax) : m Syntax := do
    let marked : Term := ⟨mkNode sectionVariablesKind #[body]⟩
    let simple ← `(Parser.Command.declValSimple| := no_implicit_lambda% $marked)
    return simple.raw.setArg 3 (mkOptionalNode whereDecls?)
  if value.isOfKind ``Parser.Command.declValSimple then
    assemble ⟨value[1]⟩ value[3].getOptional?
  else if value.isOfKind ``Parser.Command.declValEqns then
    let alternatives : TSyntax ``Parser.Term.matchAlts := ⟨value[0][0]⟩
    assemble (← `(@fun $alternatives:matchAlts)) value[0][2].getOptional?
  else if let `(Parser.Command.whereStructInst| where $[$fields];* $[$whereDecls?:whereDecls]?) := value then
    assemble (← `({ $fields:structInstField,* })) (whereDecls?.map (·.raw))
  else return value

end AskFirst
