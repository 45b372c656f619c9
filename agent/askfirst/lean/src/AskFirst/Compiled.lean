import AskFirst.Compat

/-! Reading a compiled module as data. None of its code runs. -/

namespace AskFirst
open Lean

abbrev Ranges := Array (Name × DeclarationRanges)

/-- What one module adds to its imports. -/
structure Compiled where
  isModule : Bool := false
  imports : Array Import := #[]
  constants : Std.HashMap Name ConstantInfo := {}
  /-- The constants that have a source range: those that a person declared. -/
  ranges : Ranges := #[]
  /-- The constants that an importer sees. -/
  exported : Std.HashMap Name ConstantInfo := {}

def constantsOf (data : ModuleData) : Std.HashMap Name ConstantInfo :=
  data.constants.foldl (fun map info => map.insert info.name info) {}

def rangesOf (data : ModuleData) : Ranges :=
  match data.entries.find? (·.1 == declRangeExt.name) with
  | some (_, entries) => unsafe unsafeCast entries
  | none => #[]

/-- Reads an olean. A `module` keeps its proofs in the private part, which must exist. -/
def Compiled.read (olean : System.FilePath) : IO Compiled := do
  let server := OLeanLevel.server.adjustFileName olean
  let files := if ← server.pathExists then #[olean, server, OLeanLevel.private.adjustFileName olean] else #[olean]
  let parts := (← readModuleDataParts files).map (·.1)
  let (some outside, some inside) := (parts[0]?, parts.back?) | throw (.userError s!"{olean} is empty")
  if outside.isModule != (parts.size == 3) then
    throw (.userError s!"{olean} does not match the parts beside it")
  for part in parts do
    if part.constNames != part.constants.map (·.name) || (constantsOf part).size != part.constants.size then
      throw (.userError s!"{olean} lists its constants under wrong or repeated names")
  checkConstantTrie outside
  checkConstantTrie inside
  return {
    isModule := outside.isModule, imports := outside.imports
    constants := constantsOf inside, ranges := rangesOf inside, exported := constantsOf outside }

/-- The declaration that a generated constant such as `f._proof_1` belongs to. -/
def holderOf (ranges : Ranges) (constant : Name) : Name :=
  let holders := ranges.map (·.1) |>.filter fun name =>
    (privateToUserName name).isPrefixOf (privateToUserName constant)
  (holders.getMax? fun a b => (privateToUserName a).getNumParts < (privateToUserName b).getNumParts).getD constant

/-- The innermost declaration written around `position`. -/
def declarationAt? (ranges : Ranges) (position : Position) : Option Name :=
  let around := ranges.filter fun (_, r) => !position.lt r.range.pos && position.lt r.range.endPos
  around.getMax? (fun a b => a.2.range.pos.lt b.2.range.pos) |>.map (·.1)

/-- The module that declares a constant. -/
def moduleOf (env : Environment) (name : Name) : Name :=
  (env.getModuleIdxFor? name).elim env.mainModule (getModuleName env ·.toNat)

def isExampleName (name : Name) : Bool := name.anyS (·.startsWith "_example")

/-- A name as its author writes it. -/
def spell (name : Name) : String := toString (privateToUserName name)

end AskFirst
