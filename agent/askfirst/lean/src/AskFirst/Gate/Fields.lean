import Lean

/-!
Reads the constructor and fields of a value of one of Lean's own types, as that type is declared in the
Lean that compiles this file.

The gate matches on no such type exhaustively. A constructor or field that a later Lean adds is thus
compared like the others if its type is known here, and is otherwise `unsupported`, which the gate refuses.
-/

namespace AskFirst
open Lean Elab

/-- The value of one constructor field. -/
inductive Field where
  | term (value : Expr)
  | name (value : Name)
  | levels (values : List Level)
  /-- Data, as text that differs for different values. -/
  | data (text : String)
  | unsupported

/-- A constructor applied to its fields. -/
structure Node where
  constructor : String
  fields : List (String × Field)

class ToField (α : Type) where
  toField : α → Field

instance (priority := low) : ToField α := ⟨fun _ => .unsupported⟩
instance : ToField Expr := ⟨.term⟩
instance : ToField Name := ⟨.name⟩
instance : ToField Level := ⟨(.levels [·])⟩
instance : ToField (List Level) := ⟨.levels⟩
instance : ToField Nat := ⟨(.data <| toString ·)⟩
instance : ToField Int := ⟨(.data <| toString ·)⟩
instance : ToField Bool := ⟨(.data <| toString ·)⟩
instance : ToField String := ⟨(.data ·.quote)⟩
instance : ToField ByteArray := ⟨(.data <| toString ·.data)⟩

open Parser.Term in
/-- `to_node% T` is the function from the inductive type `T`, which has no parameters, to `Node`. -/
elab "to_node% " type:ident : term => do
  let alternatives ← (← getConstInfoInduct (← resolveGlobalConstNoOverload type)).ctors.toArray.mapM fun constructor => do
    let names ← Meta.forallTelescope (← getConstInfo constructor).type fun fields _ =>
      fields.mapM fun field => return toString (← field.fvarId!.getUserName).eraseMacroScopes
    let variables := (Array.range names.size).map fun index => mkIdent (.mkSimple s!"field{index}")
    let fields ← (names.zip variables).mapM fun (name, value) => `(($(quote name), ToField.toField $value))
    `(matchAltExpr| | @$(mkCIdent constructor) $variables* => Node.mk $(quote constructor.getString!) [$fields,*])
  Term.elabTerm (← `(fun (value : $type) => match value with $alternatives:matchAlt*)) none

/-- Returns `node` as one field, which is `unsupported` unless all of its own fields are data. -/
def Node.toField (node : Node) : Field :=
  let texts := node.fields.mapM fun | (_, .data text) => some text | _ => none
  texts.elim .unsupported fun texts => .data s!"{node.constructor} {texts}"

instance : ToField Literal := ⟨fun literal => ((to_node% Literal) literal).toField⟩

def describeExpr : Expr → Node := to_node% Expr

def describeConstant : ConstantInfo → Node := to_node% ConstantInfo

/-- Returns the counts and flags that the kernel has for the inductive type `info`. -/
def describeInductive (info : InductiveVal) : String :=
  let describe : InductiveVal → Node := to_node% InductiveVal
  toString <| (describe info).fields.filterMap fun | (_, .data text) => some text | _ => none

end AskFirst
