import AskFirst.Audit.Evaluate
import AskFirst.Compat
import AskFirst.Compiled

/-! What a search needs to know about a goal in order to choose its moves. -/

namespace AskFirst
open Lean Meta

structure Local where
  name : String
  /-- The head constant of its type, once definitions are unfolded. -/
  head : String
  /-- The same as it is written. -/
  kind : String
  isProof : Bool
  /-- For an inductive type that is not a class: how many constructors it has. -/
  constructors : Option Nat
  recursive : Bool
  /-- The goal or another hypothesis mentions it. -/
  used : Bool
  /-- It has the type of the goal. -/
  fits : Bool
  /-- It is a type or an instance. -/
  isSetting : Bool
  /-- The locals that its type mentions. -/
  needs : Array String
  /-- How many calls in the goal and the hypotheses are stuck on it. -/
  blocks : Nat
  deriving ToJson

structure Definition where
  name : String
  module : String
  recursive : Bool
  /-- How many definitions have to be unfolded before it shows. -/
  depth : Nat
  /-- Its full applications in the goal and the hypotheses. -/
  calls : Array String
  deriving ToJson

structure View where
  text : String
  tag : String
  /-- The head constant of the goal, or `∀`. -/
  head : String
  isProof : Bool
  /-- It shares unknowns with other goals. -/
  entangled : Bool
  /-- The goal or a hypothesis holds an `if` or a `match`. -/
  branches : Bool
  locals : Array Local
  definitions : Array Definition
  /-- The head constant of the goal, under its binders. -/
  conclusion : String
  subjects : Array String
  /-- The terms, other than variables, that a call or a `match` is stuck on. -/
  scrutinees : Array String
  /-- For `∃`: the terms at hand that have the right type. -/
  witnesses : Array String
  deriving ToJson

def visibleLocals : MetaM (Array LocalDecl) :=
  return ← (← getLCtx).decls.toArray.reduceOption.filter (!·.isImplementationDetail) |>.mapM fun decl =>
    return decl.setType (← instantiateMVars decl.type).cleanupAnnotations

/-- The goal as a statement by itself. -/
def closureOf (goal : MVarId) : MetaM Expr := do
  instantiateMVars (← mkForallFVars ((← visibleLocals).map (·.toExpr)) (← goal.getType))

/-- The constants that tell what a term is about. -/
def subjectsOf (env : Environment) (e : Expr) : Array Name := e.getUsedConstants.filter (!isInstanceCore env ·)

/-- Sharing one of these says nothing. -/
def logic : List Name :=
  [``Eq, ``Iff, ``Not, ``And, ``Or, ``Ne, ``Exists, ``True, ``False, ``Bool, ``true, ``false, ``BEq.beq, ``BEq, ``Decidable,
   ``DecidableEq, ``Decidable.decide, ``ite, ``dite, `letFun, ``OfNat.ofNat, ``autoParam, ``optParam]

def tellingSubjects (subjects : Array Name) : Array String :=
  subjects.filter (fun name => !logic.contains name && !(privateToUserName name).isInternalDetail) |>.map spell

def oneLine (e : Expr) : MetaM String := return (← ppExpr e).pretty (width := 1000)

def headOf (type : Expr) : String :=
  let type := type.cleanupAnnotations
  if type.isForall then "∀" else if type.isSort then "Sort" else (type.getAppFn.constName?.map toString).getD ""

def viewLocal (target : Expr) (terms stuckOn : Array Expr) (decl : LocalDecl) : MetaM Local := do
  let type ← whnfD decl.type
  let shape? ← if (← isClass? type).isSome then pure none else type.getAppFn.constName?.bindM (findInductive? ·)
  return {
    name := toString decl.userName, head := headOf type, kind := headOf decl.type, isProof := ← isProp decl.type
    constructors := shape?.map (·.ctors.length), recursive := shape?.any (·.isRec)
    used := terms.any (·.containsFVar decl.fvarId)
    fits := decl.type == target, isSetting := (type.getForallBody.isSort && !type.getForallBody.isProp) || (← isClass? type).isSome
    needs := ← (collectFVars {} decl.type).fvarIds.mapM (toString <$> ·.getUserName)
    blocks := stuckOn.count decl.toExpr }

/-- A definition that a person wrote and that tactics can unfold. -/
def unfoldable? (name : Name) : MetaM (Option DefinitionVal) := do
  let some (.defnInfo info) := (← getEnv).find? name | return none
  let generated := (privateToUserName name).isInternalDetail || isAuxRecursor (← getEnv) name
  if generated || (← isMatcher name) || (← isProjectionFn name) || (← isInstance name) || info.value.hasSorry then
    return none
  return info

def discriminantsOf (e : Expr) : MetaM (Array Expr) := do
  if e.isAppOfArity ``cond 4 then return #[e.getArg! 1]
  let some info ← e.getAppFn.constName?.bindM getMatcherInfo? | return #[]
  return if e.getAppNumArgs == info.arity then e.getAppArgs.extract info.getFirstDiscrPos info.getFirstAltPos else #[]

def callsOf (info : DefinitionVal) (terms : Array Expr) : MetaM (Array String) := do
  let arity := info.type.getForallArity
  let found ← IO.mkRef #[]
  for term in terms do
    term.forEach fun sub => do
      if sub.isAppOfArity info.name arity && !sub.hasLooseBVars && sub.getAppArgs.any (·.isFVar) then
        found.modify fun calls => if calls.contains sub then calls else calls.push sub
  (← found.get).mapM fun call =>
    withOptions (pp.fieldNotation.set · false) (oneLine call)

/-- The definitions that the terms mention, and those behind them in the modules that `own` accepts. -/
def viewDefinitions (own : Name → Bool) (terms : Array Expr) : MetaM (Array Definition) := do
  let env ← getEnv
  let mut seen : NameSet := {}
  let mut layer := terms.flatMap (·.getUsedConstants)
  let mut found := #[]
  for depth in [0:3] do
    let mut next := #[]
    for name in layer do
      if seen.contains name then continue
      seen := seen.insert name
      let module := moduleOf env name
      let some info ← unfoldable? name | continue
      if depth > 0 && !own module || info.type.getForallBody.isSort && !info.type.getForallBody.isProp && !own module then continue
      let recursive ← isRecursiveDefinition name
      found := found.push {
        name := toString (← unresolveNameGlobalAvoidingLocals name), module := toString module, recursive, depth
        calls := ← (if recursive && depth == 0 then callsOf info terms else pure #[]) }
      if own module then next := next ++ (← bodyOf info recursive).flatMap (·.getUsedConstants)
    layer := next
  return found
where
  bodyOf (info : DefinitionVal) (recursive : Bool) : MetaM (Array Expr) := do
    if !recursive then return #[info.value]
    let env ← getEnv
    return #[Elab.Structural.eqnInfoExt.find? env info.name |>.map (·.value),
      Elab.WF.eqnInfoExt.find? env info.name |>.map (·.value)].reduceOption

/-- The positions of the arguments that a definition takes apart. -/
def matchedPositions (info : DefinitionVal) : MetaM (Array Nat) := do
  (← viewDefinitions.bodyOf info (← isRecursiveDefinition info.name)).flatMapM fun body => lambdaTelescope body fun parameters body => do
    let found ← IO.mkRef #[]
    body.forEach fun sub => do found.modify (· ++ (← discriminantsOf sub).filterMap parameters.idxOf?)
    return (← found.get).toList.eraseDups.toArray

/--
The arguments that keep a call or a `match` from being unfolded, once for each call. A call that an
induction hypothesis speaks of is meant to stay.
-/
def blockersOf (terms hypotheses : Array Expr) : MetaM (Array Expr) := do
  let positions := Std.HashMap.ofList <| ← (terms.flatMap (·.getUsedConstants)).toList.eraseDups.filterMapM fun name => do
    (← unfoldable? name).mapM fun info => return (name, info.type.getForallArity, ← matchedPositions info)
  let found ← IO.mkRef #[]
  for term in terms do
    term.forEach fun sub => do
      let (arity, matched) := (sub.getAppFn.constName?.bind (positions[·]?)).getD (0, #[])
      let arguments := if arity == sub.getAppNumArgs && !hypotheses.any (sub.occurs ·) then matched.filterMap (sub.getAppArgs[·]?) else #[]
      for argument in arguments ++ (← discriminantsOf sub) do
        unless argument.hasFVar && !argument.hasLooseBVars do continue
        let tails ← argument.getAppArgs.filterM fun field => pure field.isFVar <&&> return (← inferType field) == (← inferType argument)
        let isBuilt := (← isConstructorApp'? argument).isSome
        found.modify (· ++ if !isBuilt then #[argument] else tails)
  found.get

/-- The applications in a term that have a variable of the context, and none that is bound around them. -/
def subterms (e : Expr) (wanted : Expr → MetaM Bool) : MetaM (Array Expr) := do
  let found ← IO.mkRef #[]
  e.forEach fun sub => do
    if ← pure (sub.isApp && sub.hasFVar && !sub.hasLooseBVars) <&&> wanted sub then found.modify (·.push sub)
  found.get

def localsOfType (type : Expr) : MetaM (Array Expr) :=
  return (← visibleLocals).reverse.filter (·.type == type) |>.map (·.toExpr)

def witnessesFor (target : Expr) (terms : Array Expr) : MetaM (Array Expr) := do
  let_expr Exists type _ := target | return #[]
  let found ← terms.flatMapM (subterms · fun sub => return (← inferType sub) == type)
  let constructors := ((← type.getAppFn.constName?.bindM (findInductive? ·)).map (·.ctors)).getD []
  let isNumber := type.isConstOf ``Nat || type.isConstOf ``Int
  let mut built ← (if isNumber then found.take 3 else #[]).mapM fun term => do mkAdd term (← mkNumeral type 1)
  for name in if isNumber then [] else constructors do
    let constructor := mkAppN (.const name type.getAppFn.constLevels!) type.getAppArgs
    let mut partials := #[constructor]
    for _ in [0:(← getConstInfoCtor name).numFields] do
      partials := (← partials.flatMapM fun f => do
        let wanted := (← whnf (← inferType f)).bindingDomain!
        return (← localsOfType wanted).map f.app).take 4
    built := built ++ partials
  return ((← localsOfType type) ++ found ++ built).toList.eraseDups.toArray

def viewGoal (own : Name → Bool) (goal : MVarId) : MetaM View := goal.withContext do
  let env ← getEnv
  let target := (← instantiateMVars (← goal.getType)).cleanupAnnotations
  let decls ← visibleLocals
  let terms := #[target] ++ (← decls.map (·.type) |>.filterM isProp)
  let tag := (← goal.getTag).eraseMacroScopes.componentsRev.head?
  let stuckOn ← blockersOf terms (decls.filter ((toString ·.userName |>.startsWith "ih")) |>.map (·.type))
  goal.setTag .anonymous
  return {
    text := toString (← ppGoal goal), tag := (tag.map toString).getD ""
    head := headOf target, isProof := ← isProp target, entangled := terms.any (·.hasExprMVar)
    branches := terms.any fun term => term.getUsedConstants.any fun name =>
      name == ``ite || name == ``dite || name == ``cond || isMatcherCore env name
    locals := ← decls.mapM (viewLocal target terms stuckOn)
    conclusion := headOf target.getForallBody
    subjects := tellingSubjects (subjectsOf env (mkAppN target (decls.map (·.type))))
    scrutinees := ← (stuckOn.filter (!·.isFVar) |>.toList.eraseDups.take 3).toArray.mapM oneLine
    witnesses := ← (((← attempt? (witnessesFor target terms)).getD #[]).take 10).mapM oneLine
    definitions := ← viewDefinitions own terms }

end AskFirst
