import AskFirst.Gate.Inductives
import AskFirst.Gate.Meaning
import AskFirst.Gate.Replay

/-!
The Lean half of the gate. It reads compiled modules as data, replays them in the kernel, and says
what each declaration means and rests on. No initializer, macro or tactic of theirs runs here.

It reads one `Request` from standard input and writes one `Summary` line for each module.
-/

namespace AskFirst
open Lean

structure Subject where
  module : Name
  olean : System.FilePath
  deriving FromJson

structure Request where
  subjects : Array Subject
  /-- The project's own modules. -/
  own : Array Name
  replay : Bool
  deriving FromJson

structure Entry where
  /-- Unique in its module. -/
  name : String
  decl : String
  isExample : Bool
  /-- Its first and last line, if a person wrote it. -/
  lines : Option (Nat × Nat)
  /-- The columns at which it starts and ends on those lines. -/
  columns : Nat × Nat
  kind : String
  /-- How an importer sees it: `hidden`, `opaque` or `exposed`. -/
  visibility : String
  universes : Nat
  type : String
  /-- A definition's value, or an inductive type's constructors. -/
  value : String
  /-- Whether each binder of `type` and `value` is explicit, implicit or an instance. -/
  binders : String
  /-- The module and name of each constant that `type` and `value` mention. -/
  mentions : Array (String × String)
  restsOn : Array Support
  /-- The module and declaration of each thing that it uses directly and that rests on something. -/
  through : Array (String × String)
  deriving ToJson

/-- A declaration for which the kernel's acceptance is no evidence. -/
structure Hazard where
  decl : String
  reason : String
  /-- False if it is well formed, but was not replayed since that would run compiled code. -/
  isMalformed : Bool
  deriving ToJson, BEq

structure Summary where
  module : String
  /-- Why the module cannot be read. -/
  fault : Option String := none
  /-- Why the kernel refuses it. -/
  refusal : Option String := none
  imports : Array String := #[]
  entries : Array Entry := #[]
  /-- One name for each sorry: the declaration that holds it. -/
  sorries : Array String := #[]
  hazards : Array Hazard := #[]
  deriving ToJson

/-- Adds a constant without checking it, so that types can be inferred. Lake uses the same export. -/
@[extern "lake_environment_add"]
opaque addUnchecked (env : Environment) (info : ConstantInfo) : Environment

def kindOf (info : ConstantInfo) : String :=
  let safety := if info.isUnsafe then "unsafe " else if info.isPartial then "partial " else ""
  safety ++ match (describeConstant info).constructor with
    | "thmInfo" => "theorem" | "defnInfo" => "definition" | "axiomInfo" => "axiom"
    | "opaqueInfo" => "opaque constant" | "inductInfo" => "inductive type" | "ctorInfo" => "constructor"
    | "recInfo" => "recursor" | "quotInfo" => "quotient" | _ => "unknown"

/-- Generated constants are compared through what uses them, where they can be erased or inlined. -/
def speaksForItself : ConstantInfo → Bool
  | .thmInfo _ => false
  | .defnInfo info => info.safety != .safe || info.name.componentsRev.head? == `_default
  | _ => true

def keyOf (name : Name) : String := (if isPrivateName name then "private " else "") ++ spell name

/-- A module on top of its imports. -/
structure Examined where
  module : Name
  compiled : Compiled
  imports : Environment
  env : Environment
  own : Std.HashSet Name
  ranges : Std.HashMap Name DeclarationRanges
  walk : Walk

namespace Examined

/-- Whether it is a declaration that a person wrote. What a notation consists of has a range too, but is none. -/
def isWritten (self : Examined) (name : Name) : Bool :=
  let ranged := if self.imports.contains name then (declRangeExt.find? self.imports name (level := .server)).isSome
    else self.ranges.contains name
  let isNotation (info : ConstantInfo) := (info matches .defnInfo _) &&
    (name.anyS (·.startsWith "_aux_") || [``ParserDescr, ``TrailingParserDescr].any info.type.isConstOf)
  ranged && !(self.env.find? name).any isNotation

def generated? (self : Examined) (name : Name) : Option DefinitionVal := do
  let .defnInfo info ← self.env.find? name | none
  guard (info.safety == .safe && self.own.contains (moduleOf self.env name) && !self.isWritten name)
  return info

/-- The written declarations under `name` that rest on something, looking through generated ones. -/
def through (self : Examined) (name : Name) : IO (Array Name) := do
  let mut seen : NameSet := .insert {} name
  let mut waiting := #[name]
  let mut found := #[]
  while let some next := waiting.back? do
    waiting := waiting.pop
    let some info := self.env.find? next | continue
    for used in (← self.walk.terms info).flatMap (·.getUsedConstants) do
      if seen.contains used || (← self.walk.causes used).isEmpty then continue
      seen := seen.insert used
      if self.isWritten used then found := found.push used else waiting := waiting.push used
  return found

def runMeta (self : Examined) (action : MetaM α) : IO α :=
  PPContext.runMetaM { env := self.env, opts := maxHeartbeats.set (maxRecDepth.set {} 20000) 0 } action

/-- Returns the constants of the module that the kernel could check only by running compiled code. -/
def findNativeConstants (self : Examined) : IO NameSet := do
  let mut found : NameSet := {}
  for (name, info) in self.compiled.constants do
    if ← reachesNativeEvaluator self.env self.walk (← self.walk.terms info) then found := found.insert name
  return found

/-- Returns the hazards of the module, whose constants in `native` are not replayed. -/
def findHazards (self : Examined) (native : NameSet) : IO (Array Hazard) := do
  let mut hazards := #[]
  for (name, info) in self.compiled.constants do
    if native.contains name then
      hazards := hazards.push ⟨spell (holderOf self.compiled.ranges name), "has the kernel run compiled code", false⟩
    else if let some reason ← self.runMeta (findMalformation? info) then
      hazards := hazards.push ⟨spell name, reason, true⟩
  return hazards.toList.eraseDups.toArray

def entry (self : Examined) (info : ConstantInfo) : IO Entry := do
  let name := info.name
  let means (e : Expr) : IO Listing := do
    -- Erasing proofs reduces types, which must not run compiled code either.
    let isNative ← reachesNativeEvaluator self.env self.walk #[e]
    createListing info.levelParams (← (if isNative then pure e else self.runMeta (normalise self.generated? e)))
  let range? := self.ranges[name]?.filter (fun _ => self.isWritten name) |>.map (·.range)
  let type ← means info.type
  let value : Listing ← match info with
    | .defnInfo { value, .. } | .opaqueInfo { value, .. } => means value
    | .inductInfo shape => pure { text := s!"{describeInductive shape} {shape.all.map keyOf} {shape.ctors.map keyOf}" }
    | _ => pure {}
  let causes ← self.walk.causes name
  return {
    name := keyOf name, decl := spell name, isExample := isExampleName name
    lines := range?.map fun range => (range.pos.line, range.endPos.line)
    columns := range?.elim (0, 0) fun range => (range.pos.column, range.endPos.column)
    binders := listBinderKinds info.type ++ ";" ++ (if let .defnInfo { value, .. } := info then listBinderKinds value else "")
    kind := kindOf info, universes := info.levelParams.length, type := type.text, value := value.text
    visibility := match self.compiled.exported[name]? with
      | none => "hidden"
      | some (.defnInfo _) => "exposed"
      | some _ => "opaque"
    mentions := (type.constants ++ value.constants).filter (!·.isAnonymous) |>.map fun c => (toString (moduleOf self.env c), keyOf c)
    restsOn := (causes.map (·.support self.imports self.module self.compiled.ranges)).toList.eraseDups.toArray
    through := ← (if causes.isEmpty then pure #[] else
      (·.map fun used => (toString (moduleOf self.env used), spell used)) <$> self.through name) }

end Examined

def Examined.new (request : Request) (module : Name) (compiled : Compiled) (imports : Environment)
    (imported : Walk) : IO Examined := do
  -- The replay passes over a theorem that an import has already, so the import's proof is the one that counts.
  let added := compiled.constants.filter fun name _ => !imports.contains name
  let walk : Walk := { ← Walk.new (pure added[·]?) with outside := imported.causes }
  return {
    module, compiled, imports, walk, own := .ofArray request.own, ranges := .ofList compiled.ranges.toList
    env := added.fold (fun env _ info => addUnchecked env info) (imports.setMainModule module) }

def Examined.summary (self : Examined) : IO Summary := do
  let { module, compiled, imports, .. } := self
  let mut entries := #[]
  let mut sorries := #[]
  for (name, info) in compiled.constants do
    if kindOf info == "unknown" then throw (.userError s!"`{name}` is of a kind that the gate does not know")
    sorries := sorries ++ (← self.walk.introduced name).map (holderOf compiled.ranges name, ·)
    if compiled.exported[name]?.any (·.type != info.type) then throw (.userError s!"`{name}` is exported with another type")
    if self.isWritten name || speaksForItself info then entries := entries.push (← self.entry info)
  if (Std.HashSet.ofArray (entries.map (·.name))).size != entries.size then
    throw (.userError "two of its constants are spelt alike")
  return {
    module := toString module, imports := imports.header.moduleNames.map toString, entries
    sorries := sorries.toList.eraseDups.toArray.map (keyOf ·.1) }

def summariseAll (request : Request) : IO Unit := do
  let mut loaded? : Option (Array Import × Environment × Walk) := none
  for subject in request.subjects do
    let mut summary : Summary := { module := toString subject.module }
    try
      let compiled ← Compiled.read subject.olean
      unless loaded?.any (·.1.map (·.module) == compiled.imports.map (·.module)) do
        let env ← importModules compiled.imports {} (leakEnv := true) (loadExts := false) (level := .private)
        loaded? := some (compiled.imports, env, ← Walk.new (pure <| env.find? ·))
      if let some (_, imports, imported) := loaded? then
        let examined ← Examined.new request subject.module compiled imports imported
        let native ← examined.findNativeConstants
        let isAssumable (type : Expr) := not <$> reachesNativeEvaluator examined.env examined.walk #[type]
        if request.replay then
          if let .error refusal ← (replayModule imports compiled.constants native isAssumable).toBaseIO then
            summary := { summary with refusal := toString refusal }
        let hazards ← if summary.refusal.isSome then pure #[] else examined.findHazards native
        summary := { ← examined.summary with refusal := summary.refusal, hazards }
    catch error => summary := { summary with fault := toString error }
    IO.println (toJson summary).compress

end AskFirst

open Lean in
def main : IO Unit := do
  initSearchPath (← findSysroot)
  AskFirst.summariseAll (← IO.ofExcept (Json.parse (← (← IO.getStdin).readToEnd) >>= fromJson?))
