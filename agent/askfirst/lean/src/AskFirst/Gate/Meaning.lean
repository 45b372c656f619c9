import AskFirst.Axioms
import AskFirst.Gate.Fields

/-!
What a term means, as text that is equal for two versions of a file exactly when it means the same.

Proofs, metadata, binder names and source positions are erased, universes are numbered by position,
and generated definitions such as matchers are inlined, since their names depend on their neighbours.
-/

namespace AskFirst
open Lean Meta

def erased : Expr := .const .anonymous []

/-- `generated` says which definitions to inline. -/
def normalise (generated : Name → Option DefinitionVal) (e : Expr) : MetaM Expr :=
  withTransparency .all <| Meta.transform e (skipConstInApp := false) (pre := fun e => do
    if e.isMData then return .visit e.consumeMData
    -- What cannot be seen to be a proof is kept, and so has to stay the same.
    if ← (try isProof e catch _ => pure false) then return .done erased
    if (site? e).isSome && e.getAppNumArgs == 3 then return .done (.const ``sorryAx [])
    -- A panic is its type's default value whatever it prints, and it prints its line.
    if e.isAppOfArity ``panicWithPosWithDecl 7 || e.isAppOfArity ``panicWithPos 6 then
      let args := e.getAppArgs
      return .visit (mkAppN (.const ``panic e.getAppFn.constLevels!) #[args[0]!, args[1]!, args.back!])
    if let .const name levels .. := e.getAppFn then
      if let some info := generated name then
        return .visit ((info.value.instantiateLevelParams info.levelParams levels).beta e.getAppArgs)
    return .continue)

structure Listing where
  numbers : ExprStructMap Nat := {}
  lines : Std.HashMap String Nat := {}
  text : String := ""
  /-- The constants mentioned, in order. A private name is listed without its module, so that it can move. -/
  constants : Array Name := #[]

abbrev ListingM := StateT Listing (Except String)

def mention (name : Name) : ListingM Nat := modifyGet fun listing =>
  match listing.constants.idxOf? name with
  | some index => (index, listing)
  | none => (listing.constants.size, { listing with constants := listing.constants.push name })

/-- Returns whether `field` of the constructor `constructor` of `Expr` has no effect on the term's meaning. -/
def isAnnotation (constructor field : String) : Bool :=
  match constructor with
  | "lam" | "forallE" => ["binderName", "binderInfo"].contains field
  | "letE" => ["declName", "nondep", "nonDep"].contains field
  | _ => false

def serialiseName (name : Name) : String :=
  toString <| name.components.map fun | .str _ part => part.quote | other => toString other

/-- Returns `level` as text, with each of the universe `parameters` replaced by its index. -/
def serialiseLevel (parameters : List Name) (level : Level) : String :=
  toString (level.instantiateParams parameters ((List.range parameters.length).map (.param <| .num `u ·))).normalize

/-- Returns `node` as one line. `listTerm` gives the number of a subterm. Throws on an unsupported field. -/
def serialiseNode (parameters : List Name) (listTerm : Expr → ListingM Nat) (node : Node) : ListingM String := do
  let mut line := node.constructor
  for (name, field) in node.fields do
    if isAnnotation node.constructor name then continue
    let text ← match field with
      | .term value => toString <$> listTerm value
      | .name value => pure s!"{← mention value} {serialiseName (privateToUserName value)}"
      | .levels values => pure (toString (values.map (serialiseLevel parameters)))
      | .data text => pure text
      | .unsupported => throw s!"the gate cannot compare the field `{name}` of a `{node.constructor}` term"
    line := s!"{line} {text}"
  return line

/-- Writes each distinct subterm once, so the text grows with the term as stored and not as a tree. -/
partial def list (parameters : List Name) (e : Expr) : ListingM Nat := do
  let e := e.consumeMData
  if let some number := (← get).numbers[ExprStructEq.mk e]? then return number
  let line ← serialiseNode parameters (list parameters) (describeExpr e)
  modifyGet fun { numbers, lines, text, constants } =>
    match lines[line]? with
    | some number => (number, ⟨numbers.insert e number, lines, text, constants⟩)
    | none => (lines.size, ⟨numbers.insert e lines.size, lines.insert line lines.size, text ++ line ++ ";", constants⟩)

/-- Returns the listing of `e`, whose universe parameters are `parameters`. -/
def createListing (parameters : List Name) (e : Expr) : IO Listing :=
  IO.ofExcept ((·.2) <$> (list parameters e).run {})

/-- Returns one character for each `∀` in the outer structure of `e`, which tells how its argument is passed. -/
partial def listBinderKinds (e : Expr) : String :=
  let e := e.consumeMData
  if e.isForall then
    let kind := e.binderInfo
    let mark := if kind.isExplicit then "(" else if kind.isInstImplicit then "[" else if kind.isImplicit then "{" else "⦃"
    mark ++ listBinderKinds e.bindingDomain! ++ ")" ++ listBinderKinds e.bindingBody!
  else if e.isLambda then listBinderKinds e.bindingBody!
  else ""

end AskFirst
