import AskFirst.Audit.Evaluate
import AskFirst.Worker.View

/-! The propositions whose truth tells whether a statement is false, vacuous or about junk values. -/

namespace AskFirst
open Lean Meta

structure Question where
  kind : String
  /-- The part of the statement that it is about. -/
  subject : String := ""
  /-- For a guard: what would make the subject meaningful. -/
  need : String := ""
  /-- Without one, nothing in the statement answers the question. -/
  proposition? : Option Expr

/-- The last part of a constant's name, which is all that libraries and stand-ins agree on. -/
def wordOf (e : Expr) : String :=
  match e.getAppFn with
  | .const (.str _ word) _ => word
  | _ => ""

def hypothesesOf (xs : Array Expr) : MetaM (Array Expr) := do (← xs.mapM inferType).filterM isProp

def logicalQuestions (xs : Array Expr) (conclusion : Expr) : MetaM (Array Question) := do
  let ask (kind : String) (xs : Array Expr) (body : Expr) : MetaM Question :=
    return { kind, proposition? := ← mkForallFVars xs body }
  let mut questions := #[]
  if let some (a, b) := conclusion.iff? then
    questions := #[← ask "forward" xs (← mkArrow a b), ← ask "backward" xs (← mkArrow b a)]
  let types ← xs.mapM inferType
  let assumed ← xs.filterM fun x => isProof x <&&> return !(← x.fvarId!.getBinderInfo).isInstImplicit
  -- To conclude `False` is to say on purpose that the hypotheses cannot hold.
  if assumed.isEmpty || conclusion.isFalse then return questions
  questions := questions.push (← ask "contradiction" xs (.const ``False []))
  let idle := assumed.filter fun h => !(types.push conclusion).any (·.containsFVar h.fvarId!)
  if idle.isEmpty then return questions
  return questions.push (← ask "bare" (xs.filter (!idle.contains ·)) conclusion)

/-- For each of the project's predicates in a statement: does it hold of everything, or of nothing? -/
def predicateQuestions (own : Name → Bool) (statement : Expr) : MetaM (Array Question) :=
  statement.getUsedConstants.flatMapM fun name => do
    let some info ← unfoldable? name | return #[]
    unless own (moduleOf (← getEnv) name) do return #[]
    forallTelescopeReducing info.type fun xs result => do
      if !result.isProp || (xs.isEmpty && !info.value.isTrue) then return #[]
      let holds := mkAppN (.const name (info.levelParams.map .param)) xs
      #[("always", holds), ("never", mkNot holds)].mapM fun (kind, body) =>
        return { kind, subject := spell name, proposition? := ← mkForallFVars xs body }

/-- If `e` applies a total function that is meaningless somewhere: the argument, and what it has to satisfy. -/
def guard? (e : Expr) : MetaM (Option (Expr × MetaM Expr)) := do
  let some x := e.getAppArgs.back? | return none
  let type ← inferType x
  let zero := mkNumeral type 0
  let isNat := (← whnfR type).isConstOf ``Nat
  if e.isAppOfArity ``HDiv.hDiv 6 || e.isAppOfArity ``HMod.hMod 6 || e.isAppOfArity ``Inv.inv 3 then
    if x.nat?.any (· > 0) || (← attempt? zero).isNone then return none
    return some (x, do mkAppM ``Ne #[x, ← zero])
  if e.isAppOfArity ``List.head! 3 || e.isAppOfArity ``List.getLast! 3 then
    return some (x, do mkAppM ``Ne #[x, ← mkListLit (← inferType e) []])
  match_expr e with
  | HSub.hSub _ _ _ _ a _ => return if isNat && (← inferType a) == type then some (x, mkLE x a) else none
  | Nat.pred _ => return some (x, do mkLT (← zero) x)
  | GetElem?.getElem! _ _ _ valid _ _ xs _ => return some (x, pure (valid.beta #[xs, x]))
  | Option.get! _ _ _ => return some (x, do mkEq (← mkAppM ``Option.isSome #[x]) (toExpr true))
  | _ =>
    if isNat || (← whnf (← inferType e)).isForall then return none
    match wordOf e with
    | "log" => return some (x, do mkLT (← zero) x)
    | "sqrt" => return some (x, do mkLE (← zero) x)
    | "sInf" | "sSup" =>
      let element ← inferType e
      if (← (← attempt? (mkAppM `CompleteLattice #[element])).bindM instance?).isSome then return none
      return some (x, withLocalDeclD `x element fun y => do
        let member ← (← attempt? (mkAppM ``Membership.mem #[x, y])).getDM (mkAppM' x #[y])
        mkAppM ``Exists #[← mkLambdaFVars #[y] member])
    | _ => return none

/--
Visits the applications in a statement, each with what may be assumed where it stands. A function's
body is passed over, since the values that it is called on are unknown.
-/
partial def visitAssuming (visit : Array Expr → Expr → MetaM Unit) (scope : Array Expr) (e : Expr) : MetaM Unit := do
  let go := visitAssuming visit
  let assuming (p inner : Expr) := withLocalDeclD `h p fun h => go (scope.push h) (inner.beta #[])
  let opening (name : Name) (type body : Expr) :=
    go scope type *> withLocalDeclD name type fun x => go (scope.push x) (body.instantiate1 x)
  if ← isProof e then return
  match_expr e with
  | And a b => go scope a *> assuming a b
  | Or a b => go scope a *> assuming (mkNot a) b
  | ite _ c _ a b => go scope c *> assuming c a *> assuming (mkNot c) b
  | Exists _ body => if let .lam name type inner _ := body then opening name type inner
  | _ =>
    match e with
    | .forallE name type body _ => opening name type body
    | .letE _ _ value body _ => go scope (body.instantiate1 value)
    | .mdata _ inner | .proj _ _ inner => go scope inner
    | .app .. => visit scope e *> e.getAppArgs.forM (go scope)
    | _ => return

def junkQuestions (xs : Array Expr) (conclusion : Expr) : MetaM (Array Question) := do
  let found ← IO.mkRef (#[] : Array Question)
  let hypotheses ← hypothesesOf xs
  let visit (scope : Array Expr) (e : Expr) : MetaM Unit := do
    let some (argument, guard) ← guard? e | return
    let subject ← oneLine e
    let question : Question ← match ← attempt? guard with
      | some need => pure { kind := "guard", subject, need := ← oneLine need, proposition? := ← mkForallFVars scope need }
      | none =>
        if hypotheses.any (argument.occurs ·) then return
        pure { kind := "guard", subject, need := s!"a hypothesis about {← oneLine argument}", proposition? := none }
    found.modify fun all => if all.any (fun q => q.subject == subject && q.proposition? == question.proposition?) then all else all.push question
  (hypotheses.push conclusion).forM (visitAssuming visit xs)
  found.get

end AskFirst
