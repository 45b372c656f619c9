import AskFirst.Audit.Questions

/-! Measures and integrals of things that nothing says are measurable or integrable. They are known by name. -/

namespace AskFirst
open Lean Meta

def isIntegral (e : Expr) : Bool := (wordOf e).toLower.endsWith "integral"

def isMeasure (e : Expr) : MetaM Bool := return (wordOf (← inferType e)).endsWith "Measure"

/-- The set or function that `e` measures or integrates. -/
def measured? (e : Expr) : MetaM (Option Expr) := do
  if (← isType e) || (← whnf (← inferType e)).isForall then return none
  let parts := #[e.getAppFn] ++ e.getAppArgs
  let named := ["measure", "volume", "prob"].contains (wordOf e).toLower
  unless isIntegral e || named || (← parts.pop.anyM isMeasure) do return none
  e.getAppArgs.findRevM? fun argument => do
    let type ← whnf (← inferType argument)
    return !(← isMeasure argument) && !(← isTypeFormer argument <&&> return type.isSort) && (← isClass? type).isNone
      && (type.isForall || (wordOf type).endsWith "Set")

/-- Whether a hypothesis that names one of the `words` speaks of `subject`. -/
def vouchedFor (hypotheses : Array Expr) (words : List String) (subject : Expr) : Bool :=
  hypotheses.any fun hypothesis =>
    (hypothesis.find? fun sub => words.any (containsSubstring (wordOf sub)) && (subject.eta.occurs sub || subject.occurs sub)).isSome

partial def isCountable (scope : Array Expr) (type : Expr) : MetaM Bool := do
  if ← isProp type then return true
  let type ← whnfR type
  let classes := ["Countable", "Encodable", "Fintype", "Finite"]
  if vouchedFor (← scope.mapM inferType) classes type then return true
  if (← (← attempt? (mkAppM `Countable #[type])).bindM instance?).isSome then return true
  if ["Nat", "Int", "Rat", "Bool", "Fin", "PUnit", "String", "Char", "BitVec"].contains (wordOf type) then return true
  (return ["List", "Array", "Prod", "Sum", "Option"].contains (wordOf type)) <&&> type.getAppArgs.allM (isCountable scope)

/-- How `e` is built in a way that measurability does not survive, looking into the project's definitions. -/
def wildness? (own : Name → Bool) (scope : Array Expr) (e : Expr) : MetaM (Option String) := do
  let env ← getEnv
  let found ← IO.mkRef none
  discard <| Meta.transform e (pre := fun sub => do
    if ← isProof sub then return .done sub
    if [``Classical.choose, ``Exists.choose, ``Classical.choice, ``Classical.epsilon].any sub.isAppOf then
      found.set (some s!"by `{sub.getAppFn.constName!}`")
    else if let some (type, _) := sub.app2? ``Exists then
      unless ← isCountable scope type do found.set (some s!"by `∃` over `{← oneLine type}`, which may be uncountable")
    else if let .const name levels := sub.getAppFn then
      if let (some info, true, false) := (← unfoldable? name, own (moduleOf env name), ← isRecursiveDefinition name) then
        return .visit ((info.value.instantiateLevelParams info.levelParams levels).beta sub.getAppArgs)
    return .continue)
  found.get

def measureQuestions (own : Name → Bool) (xs : Array Expr) (conclusion : Expr) : MetaM (Array Question) := do
  let found ← IO.mkRef (#[] : Array Question)
  let note (kind : String) (e : Expr) (need : String) : MetaM Unit := do
    let subject ← oneLine e
    found.modify fun all => if all.any (fun q => q.kind == kind && q.subject == subject) then all
      else all.push { kind, subject, need, proposition? := none }
  let visit (scope : Array Expr) (e : Expr) : MetaM Unit := do
    let some subject ← measured? e | return
    let hypotheses ← hypothesesOf scope
    let integrable := ["Integrable", "Continuous", "MemLp"]
    unless vouchedFor hypotheses ("Measurable" :: integrable) subject do
      if let some how ← wildness? own scope subject then note "measurability" e how
    -- The lower integral is meaningful for any function.
    if isIntegral e && wordOf e != "lintegral" && !vouchedFor hypotheses integrable subject then
      for x in scope do
        if subject.containsFVar x.fvarId! && (← whnf (← inferType x)).isForall && !(← isProof x) && !(← isTypeFormer x)
            && !vouchedFor hypotheses integrable x then
          note "guard" e s!"{← oneLine x} to be integrable"
  ((← hypothesesOf xs).push conclusion).forM (visitAssuming visit xs)
  found.get

/-- Everything worth asking about a statement. The first question is the statement itself. -/
def questionsAbout (own : Name → Bool) (statement : Expr) (thorough : Bool) : MetaM (Array Question) :=
  forallTelescope statement fun xs conclusion => do
    let basic := #[{ kind := "whole", proposition? := statement }] ++ (← logicalQuestions xs conclusion)
    unless thorough do return basic
    return basic ++ (← predicateQuestions own statement) ++ (← junkQuestions xs conclusion) ++ (← measureQuestions own xs conclusion)

end AskFirst
