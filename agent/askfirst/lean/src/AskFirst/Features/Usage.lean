import AskFirst.Worker.Usage
import AskFirst.Worker.View

/-! The optional feature `usage`: which hypotheses a finished proof uses. -/

namespace AskFirst
open Lean Meta

/-- Computes the `Usage` of `info`, one of the `declared` constants. `own` tests whether a module is the project's. -/
def analyzeUsage (own : Name → Bool) (declared : Declared) (info : TheoremVal) : MetaM Usage :=
  forallTelescope info.type fun xs conclusion => do
    let proof := info.value.beta xs
    let types ← xs.mapM inferType
    let mut unused := #[]
    let mut properties := #[]
    for x in xs, type in types do
      let decl ← x.fvarId!.getDecl
      unless (← isProp type) && !decl.binderInfo.isInstImplicit do continue
      unless (types ++ #[conclusion, proof]).any (·.containsFVar x.fvarId!) do
        unused := unused.push (← (if decl.userName.hasMacroScopes then oneLine type else pure (toString decl.userName)))
      let subjects ← (collectFVars {} type).fvarIds.filterM fun id => do
        return !(← id.getType).isSort && (← isClass? (← id.getType)).isNone
      if let #[subject] := subjects then
        let said ← withLCtx' ((← getLCtx).setUserName subject `x) (oneLine type)
        properties := properties.push (toString (← subject.getUserName), said)
    let isNew (name : Name) := declared.constants.any (·.name == name)
    let used := declared.constants.flatMap fun info => (termsOf info).flatMap (·.getUsedConstants)
    return { name := spell info.name, unused, properties, isStandalone := used.all fun c => isNew c || !own (moduleOf declared.env c) }

initialize usageAnalyzer.set (some analyzeUsage)

end AskFirst
