import AskFirst.Worker.Goal
import AskFirst.Worker.View

/-! Values for the data holes inside a proof, such as the first sorry of `⟨sorry, sorry⟩`, from the goals that mention them. -/

namespace AskFirst
open Lean Elab Meta

/-- Data holes, and the proof holes whose goals mention them. Each hole is given by the index of its edit. -/
structure WitnessGroup where
  witnesses : Array Nat
  proofs : Array Nat
  /-- Each has one term for each of `witnesses`. The likeliest comes first. -/
  candidates : Array (Array String) := #[]
  deriving ToJson

def maxEvaluatedTuples := 4000
def maxWitnessCandidates := 40

partial def splitConjuncts (p : Expr) : MetaM (Array Expr) := do
  let_expr And left right := (← whnfR p) | return #[p]
  return (← splitConjuncts left) ++ (← splitConjuncts right)

/-- Returns the values that unification gives `unknowns` in `condition`, from its equations and from `hypotheses`. -/
def solveByUnification (unknowns hypotheses : Array Expr) (condition : Expr) : MetaM (Array Expr) := do
  let (mvars, _, body) ← forallMetaBoundedTelescope (← mkForallFVars unknowns condition) unknowns.size
  let (direct, others) := (← splitConjuncts body).partition (·.eq?.any fun (_, left, right) => left.isMVar || right.isMVar)
  for conjunct in direct ++ others do
    unless (← instantiateMVars conjunct).hasExprMVar do continue
    let isSolved ← conjunct.eq?.elim (pure false) fun (_, left, right) => isDefEq left right
    unless isSolved do discard <| hypotheses.anyM (isDefEq conjunct ·)
  mvars.mapM instantiateMVars

/-- Returns small numerals of `type`, after those in `condition` and their sums, differences, products and quotients. -/
def listNumerals (type condition : Expr) : MetaM (Array Expr) := do
  let found ← IO.mkRef #[]
  condition.forEach fun subterm => subterm.rawNatLit?.forM fun literal => found.modify (·.push literal)
  let literals := (← found.get).toList.take 3
  let combined := literals.flatMap fun a => literals.flatMap fun b => [a - b, a + b, a / b, a * b]
  let numbers := ([0, 1] ++ literals ++ combined.filter (· ≤ 1000000) ++ List.range 33).eraseDups
  let numerals := (← attempt? (numbers.toArray.mapM (mkNumeral type))).getD #[]
  if (← attempt? (mkAppM ``Neg #[type] >>= synthInstance)).isNone then return numerals
  numerals.flatMapM fun numeral => return #[numeral, ← mkAppM ``Neg.neg #[numeral]]

/-- Returns the tuples with one element from each of `pools` whose indices add up to `total`. -/
def listTuples : List (Array Expr) → (total : Nat) → List (List Expr)
  | [], total => if total == 0 then [[]] else []
  | [pool], total => pool[total]?.toList.map ([·])
  | pool :: rest, total => (pool.toList.take (total + 1)).zipIdx.flatMap fun (value, index) =>
    (listTuples rest (total - index)).map (value :: ·)

/-- Returns, for each of `unknowns`, the terms that might make `condition` true, the likeliest first. -/
def listPools (unknowns : Array Expr) (condition : Expr) : MetaM (List (Array Expr)) := do
  let proofs ← (← visibleLocals).filterM (isProp ·.type)
  let hypotheses := proofs.map (·.type)
  let simplified? ← attempt? do
    let context ← Simp.mkContext {} #[← getSimpTheorems] (← getSimpCongrTheorems)
    return (← simp condition context #[← Simp.getSimprocs]).1.expr
  let solutions ← (simplified?.toArray.push condition).filterMapM (attempt? <| solveByUnification unknowns hypotheses ·)
  unknowns.toList.zipIdx.mapM fun (unknown, index) => do
    let type ← inferType unknown
    let existence ← mkAppM ``Exists #[.lam `x type (.const ``True []) .default]
    let inContext := (← attempt? (witnessesFor existence (hypotheses.push condition))).getD #[]
    let chosen ← proofs.filter (·.type.app2? ``Exists |>.any (·.1 == type)) |>.mapM (mkAppM ``Exists.choose #[·.toExpr])
    let pool := solutions.map (·[index]!) ++ inContext ++ chosen ++ (← listNumerals type condition)
    return pool.filter (fun term => !term.hasExprMVar && !unknowns.any (·.occurs term)) |>.toList.eraseDups.toArray

/--
Returns values for `unknowns`, as source text, under which no closed and decidable conjunct of `condition` is false.
Each value mentions only the variables of the corresponding one of `contexts`.
-/
def proposeWitnesses (unknowns : Array Expr) (contexts : Array LocalContext) (condition : Expr) : MetaM (Array (Array String)) := do
  let pools := ((← listPools unknowns condition).zip contexts.toList).map fun (pool, context) =>
    pool.filter fun term => !term.hasAnyFVar (!context.contains ·)
  let conjuncts ← splitConjuncts condition
  let closed := conjuncts.filter (!·.hasAnyFVar fun id => !unknowns.contains (.fvar id))
  let decidable ← closed.filterMapM fun conjunct => return (← decider? conjunct).map (conjunct, ·)
  let limit := if decidable.size == conjuncts.size then 2 else maxWitnessCandidates
  let mut candidates := #[]
  let mut evaluatedCount := 0
  for total in [0:(pools.map (·.size)).sum] do
    for tuple in listTuples pools total do
      Core.checkInterrupted
      if candidates.size ≥ limit || evaluatedCount ≥ maxEvaluatedTuples then return candidates
      evaluatedCount := evaluatedCount + 1
      let substitute (e : Expr) := e.replaceFVars unknowns tuple.toArray
      let isFalse ← decidable.anyM fun (conjunct, decider) =>
        return (← decideWith? (substitute conjunct) (substitute decider)).any (!·.1)
      unless isFalse do candidates := candidates.push (← tuple.toArray.mapM oneLine)
  return candidates

/-- Returns the candidates of `group`. `probes` has the goal of each edit, and `editOf?` gives the edit of a `sorry` term. -/
def findCandidates (group : WitnessGroup) (probes : Array (Nat × Goal)) (editOf? : Expr → Option Nat) (cancel : IO.CancelToken) :
    IO (Array (Array String)) := do
  let witnessGoals := group.witnesses.filterMap fun edit => (probes.find? (·.1 == edit)).map (·.2)
  let getContext (goal : Goal) := (goal.metaState.mctx.getDecl goal.id).lctx
  let some innermost := witnessGoals.getMax? (fun a b => (getContext a).numIndices < (getContext b).numIndices) | return #[]
  let context := getContext innermost
  let types ← witnessGoals.mapM fun goal => do IO.ofExcept (← goal.run cancel (do instantiateMVars (← goal.id.getType)))
  let conditions ← (probes.filter (group.proofs.contains ·.1)).mapM fun (_, goal) => do
    IO.ofExcept <| ← goal.run cancel do
      let inner := (← visibleLocals).filter (!context.contains ·.fvarId)
      instantiateMVars (← mkForallFVars (inner.map (·.toExpr)) (← goal.id.getType))
  let substitute (unknowns : Array Expr) (e : Expr) := e.replace fun subterm =>
    (editOf? subterm).bind group.witnesses.idxOf? |>.bind (unknowns[·]?)
  let unknowns := types.map fun type => (`witness, fun earlier => pure (substitute earlier type))
  IO.ofExcept <| ← innermost.run cancel <| withLocalDeclsD unknowns fun unknowns => do
    let condition := substitute unknowns (conditions.foldr mkAnd (.const ``True []))
    proposeWitnesses unknowns (witnessGoals.map getContext) (← zetaReduce condition)

/-- Groups the data goals among `probes` with the goals that mention them, and proposes values for each group. -/
def findWitnessGroups (probes : Array (Nat × Goal)) (editOf? : Expr → Option Nat) (cancel : IO.CancelToken) :
    IO (Array WitnessGroup) := do
  if probes.all (some ·.1 == probes[0]?.map (·.1)) then return #[]
  let described ← probes.filterMapM fun (edit, goal) => Except.toOption <$> goal.run cancel do
    return (edit, ← isProp (← goal.id.getType), ← closureOf goal.id)
  let dataEdits := (described.filter (!·.2.1) |>.map (·.1)).toList.eraseDups
  let mut components : List (List Nat) := dataEdits.map ([·])
  for (edit, _, closure) in described do
    -- A goal with a metavariable was elaborated before its witness, which could be any.
    let mentioned := dataEdits.filter fun data => closure.hasExprMVar || (closure.find? (editOf? · == some data)).isSome
    unless mentioned.isEmpty do
      let (joined, others) := components.partition (·.any (edit :: mentioned).contains)
      components := (edit :: joined.flatten).eraseDups :: others
  let groups := components.toArray.map fun edits =>
    let (witnesses, proofs) := edits.toArray.qsort.partition dataEdits.contains
    { witnesses, proofs : WitnessGroup }
  (groups.qsort (·.witnesses[0]! < ·.witnesses[0]!)).mapM fun group =>
    return { group with candidates := ← (findCandidates group probes editOf? cancel).catchExceptions fun _ => pure #[] }

end AskFirst
