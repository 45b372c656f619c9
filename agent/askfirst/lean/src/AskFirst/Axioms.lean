import AskFirst.Compiled

/-! What a constant rests on, found by walking its terms. No stored summary is believed. -/

namespace AskFirst
open Lean

/-- Where a `sorry` was written, as its label records. -/
structure Site where
  module : Name
  start : Position
  stop : Position
  deriving BEq, Inhabited

inductive Cause where
  /-- A `sorry` that `constant` introduces. `sorryAx` written out by hand has no site. -/
  | hole (constant : Name) (site? : Option Site)
  | assumption (name : Name)
  deriving BEq, Inhabited

def standardAxioms : List Name := [``propext, ``Classical.choice, ``Quot.sound]

def site? (e : Expr) : Option Site := do
  let location ← (← Meta.isLabeledSorry? e).module?
  return ⟨location.module, location.range.pos, location.range.endPos⟩

def mentionsSorry (e : Expr) : Bool := (e.find? (·.isConstOf ``sorryAx)).isSome

/-- The distinct sorries in a term. Not empty if the term mentions `sorryAx` in any way. -/
def sitesIn (e : Expr) : IO (Array (Option Site)) := do
  unless mentionsSorry e do return #[]
  let found ← IO.mkRef #[]
  let note (site : Option Site) : IO Unit :=
    found.modify fun all => if all.contains site then all else all.push site
  e.forEach fun sub => do
    if let some site := site? sub then note site
    else if sub.isAppOfArity ``sorryAx 2 && !takesLabel sub.appFn!.appArg! then note none
  if (← found.get).isEmpty then note none
  found.get
where
  takesLabel (type : Expr) : Bool := type.isForall && type.bindingName! == `tag

def termsOf (info : ConstantInfo) : Array Expr :=
  #[info.type] ++ (info.value? (allowOpaque := true)).toArray

structure Walk where
  find : Name → IO (Option ConstantInfo)
  /-- The causes under a constant that `find` does not give. -/
  outside : Name → IO (Array Cause) := fun _ => pure #[]
  known : IO.Ref (Std.HashMap Name (Array Cause))

def Walk.new (find : Name → IO (Option ConstantInfo)) : IO Walk := return { find, known := ← IO.mkRef {} }

/-- An inductive type rests on all that the types and constructors of its block mention. -/
def Walk.terms (walk : Walk) (info : ConstantInfo) : IO (Array Expr) := do
  let .inductInfo value := info | return termsOf info
  let mut terms := #[]
  for name in value.all do
    if let some (.inductInfo sibling) ← walk.find name then
      terms := terms.push sibling.type
      for constructor in sibling.ctors do
        terms := terms ++ ((← walk.find constructor).map (·.type)).toArray
  return terms

/-- Every sorry and non-standard axiom under `name`. -/
partial def Walk.causes (walk : Walk) (name : Name) : IO (Array Cause) := do
  if let some causes := (← walk.known.get)[name]? then return causes
  if name == ``sorryAx || standardAxioms.contains name then return #[]
  let some info ← walk.find name | walk.outside name
  walk.known.modify (·.insert name #[])
  let terms ← walk.terms info
  let used := terms.flatMap (·.getUsedConstants)
  let mut causes : Array Cause := if info matches .axiomInfo _ then #[.assumption name] else #[]
  for constant in used do
    for cause in ← walk.causes constant do
      unless causes.contains cause do causes := causes.push cause
  if used.contains ``sorryAx then
    for site in ← terms.flatMapM sitesIn do
      -- Unfolding a definition copies its sorry. The copy is not a new one.
      let copied := site.isSome && causes.any fun | .hole _ other => other == site | _ => false
      unless copied || causes.contains (.hole name site) do causes := causes.push (.hole name site)
  unless causes.isEmpty do walk.known.modify (·.insert name causes)
  return causes

/-- The sorries that `name` itself introduces. -/
def Walk.introduced (walk : Walk) (name : Name) : IO (Array (Option Site)) :=
  return (← walk.causes name).filterMap fun
    | .hole constant site => if constant == name then some site else none
    | _ => none

/-- The declaration in which a person would look for this sorry. -/
def homeOf (ranges : Ranges) (constant : Name) (site? : Option Site) : Name :=
  (site?.bind (declarationAt? ranges ·.start)).getD (holderOf ranges constant)

/-- A cause in a person's terms. -/
structure Support where
  module : String
  decl : String
  isAxiom : Bool
  deriving ToJson, BEq

/-- Names a cause. Constants that `imports` lacks belong to `module`, whose ranges are `ranges`. -/
def Cause.support (imports : Environment) (module : Name) (ranges : Ranges) (cause : Cause) : Support :=
  let constant := match cause with | .hole constant _ | .assumption constant => constant
  let (module, ranges) := match imports.getModuleIdxFor? constant with
    | some index => (imports.header.moduleNames[index.toNat]!, declRangeExt.getModuleEntries imports index (level := .server))
    | none => (module, ranges)
  match cause with
  | .hole _ site => ⟨toString module, spell (homeOf ranges constant (site.filter (·.module == module))), false⟩
  | .assumption _ => ⟨toString module, spell constant, true⟩

end AskFirst
