import AskFirst.Library.Query

/-! The declarations that a person could cite, by the constants in their statements. -/

namespace AskFirst
open Lean Meta

def isCitable (env : Environment) (name : Name) : Bool :=
  let plain := privateToUserName name
  !plain.isInternalDetail && (!isPrivateName name || env.getModuleIdxFor? name matches none)
    && (isPrivateName name || allowCompletion env name)
    && ![`inj, `injEq, `sizeOf_spec, `ctorIdx, `congr_simp].contains (plain.componentsRev.headD .anonymous)

structure Entry where
  name : Name
  type : Expr
  isTheorem : Bool
  subjects : Array Name
  deriving Inhabited

def Entry.of? (env : Environment) (info : ConstantInfo) : Option Entry := do
  guard (isCitable env info.name && !Linter.isDeprecated env info.name)
  return ⟨info.name, info.type, !(info matches .defnInfo _ | .inductInfo _ | .recInfo _), subjectsOf env info.type⟩

/-- What the file itself has declared so far. -/
def localConstants (env : Environment) : Array ConstantInfo :=
  env.toKernelEnv.constants.foldStage2 (s := #[]) fun all _ info => all.push info

structure Index where
  size : Nat
  /-- The plainest statements come first. -/
  mentioning : Std.HashMap Name (Array Entry)

/-- Of the imports, which are the same for all that a worker does. -/
initialize builtIndex : IO.Ref (Option Index) ← IO.mkRef none

def getIndex : CoreM Index := do
  if let some index ← builtIndex.get then return index
  let env ← getEnv
  let longest := 40
  let mut byLength : Array (Array Entry) := .replicate (longest + 1) #[]
  for data in env.header.moduleData do
    for info in data.constants do
      if let some entry := Entry.of? env info then
        byLength := byLength.modify (min entry.subjects.size longest) (·.push entry)
  let mut mentioning : Std.HashMap Name (Array Entry) := {}
  for entries in byLength do
    for entry in entries do
      for subject in entry.subjects do
        mentioning := mentioning.alter subject fun known => (known.getD #[]).push entry
  let index : Index := ⟨(byLength.map (·.size)).sum, mentioning⟩
  builtIndex.set index
  return index

def Index.at (index : Index) (subject : Name) : Array Entry := index.mentioning.getD subject #[]

def Index.byRarity (index : Index) (subjects : Array Name) : Array Name :=
  subjects.qsort fun a b => (index.at a).size < (index.at b).size

def localEntries : CoreM (Array Entry) := do
  let env ← getEnv
  return (localConstants env).filterMap (Entry.of? env)

/-- It belongs to the inner workings of a tactic or a data structure. -/
def isMachinery (name : Name) : Bool := name.getRoot == `Lean || name.anyS (["Internal", "Simproc", "Tactic", "Meta"].contains ·)

/-- The types and definitions in and behind a goal that a reader cannot be expected to know, the nearest first. -/
def notableIn (own : Name → Bool) (goal : MVarId) : MetaM (Array Name) := goal.withContext do
  let (env, index) := (← getEnv, ← getIndex)
  let types := (← visibleLocals).flatMap (·.type.getUsedConstants)
  let mut layer := (← goalSubjects goal) ++ types
  let mut found := #[]
  for depth in [0:3] do
    let mut next := #[]
    for name in layer do
      let isOwn := own (moduleOf env name)
      let isBasic := [`Init.Prelude, `Init.Core].contains (moduleOf env name)
      if found.contains name || !(isOwn || (depth < 2 && (index.at name).size < 60 && !isBasic)) then continue
      if let some info ← unfoldable? name then
        found := found.push name
        if isOwn || depth == 0 then
          next := next ++ (← viewDefinitions.bodyOf info (← isRecursiveDefinition name)).flatMap (·.getUsedConstants)
      else if (← isInductive name) && (isOwn || !isClass env name) then found := found.push name
    layer := next
  return found

/--
The theorems that share the rarest constants with a goal, and bring in the fewest others. Those about
something `notable` are given apart, since nobody knows them by heart.
-/
def relatedTo (goal : MVarId) (notable : Array Name) : MetaM (Array Name × Array Name) := do
  let (env, index) := (← getEnv, ← getIndex)
  let subjects := index.byRarity (← goalSubjects goal) |>.filter (!logic.contains ·)
  let isAlias (name : Name) := getReducibilityStatusCore env name matches .reducible
  let telling := notable.filter (!isAlias ·)
  let weight (subject : Name) :=
    if logic.contains subject || (notable.contains subject && isAlias subject) then 0
    else Float.log (index.size.toFloat / (1 + (index.at subject).size.toFloat))
  let mut pool := (← localEntries) ++ telling.flatMap index.at
  for subject in subjects do
    if pool.size < 12000 then pool := pool ++ (index.at subject).take 4000
  let scored := pool.filterMap fun entry => do
    let isNotable := entry.subjects.any telling.contains
    let share (s : Name) : Float :=
      if subjects.contains s then 1 else if !isNotable then -0.6 else if telling.contains s then 0.7 else -0.2
    let score := entry.subjects.foldl (init := 0) fun sum s => sum + weight s * share s
    guard (entry.isTheorem && score > 3 && (isNotable || !isMachinery entry.name))
    return (score, entry.name, isNotable)
  let best := scored.qsort (fun a b => a.1 > b.1 || (a.1 == b.1 && a.2.1.quickLt b.2.1)) |>.map (·.2)
  let (near, others) := best.eraseReps.partition (·.2)
  return (near.map (·.1), others.map (·.1))

def withLittleEffort (action : MetaM α) : MetaM α :=
  withCurrHeartbeats <| withTheReader Core.Context ({ · with maxHeartbeats := 200000 }) action

/-- Whether the conclusion of a theorem, or a side of it, fits the goal. -/
def appliesTo (goal : MVarId) (name : Name) : MetaM Bool := withoutModifyingState do
  tryCatchRuntimeEx (handler := fun _ => pure false) <| withLittleEffort do
    let (_, _, conclusion) ← forallMetaTelescope (← inferType (← mkConstWithFreshMVarLevels name))
    let target ← instantiateMVars (← goal.getType)
    let sides := (conclusion.iff?.map fun (a, b) => [a, b]).getD []
    (conclusion :: sides).anyM fun side => pure (isSpecific side) <&&> withReducibleAndInstances (isDefEq side target)
where
  /-- `n ≤ m` fits every inequality, and so tells nothing. -/
  isSpecific (side : Expr) := side.getAppFn.isConst &&
    (!(side.isEq || side.isAppOf ``LE.le || side.isAppOf ``LT.lt) || !(side.appArg!.isMVar && side.appFn!.appArg!.isMVar))

end AskFirst
