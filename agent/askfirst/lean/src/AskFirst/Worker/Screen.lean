import AskFirst.Compat
import AskFirst.Worker.BarredNames

/-!
Screening a submission by its syntax tree, before any of it is elaborated.

A proof needs no way to run code of its own. So the screen refuses each way in which a term or tactic
can have Lean evaluate what it says: metaprograms, `unsafe`, native evaluation, computed
configurations, attributes, commands, and options that change what is checked.
-/

namespace AskFirst
open Lean

def allowedAttributes : List String := ["simp", "grind", "ext", "local", "scoped"]

def isCommand (env : Environment) (stx : Syntax) : Bool :=
  (findParserCategory? env `command).any (·.kinds.contains stx.getKind)

/-- A configuration is evaluated, so it may hold only literals and the names of its fields and cases. -/
partial def isLiteral (stx : Syntax) : Bool :=
  match stx with
  | .node _ kind children =>
    (kind == nullKind || kind == groupKind || kind == numLitKind || kind == hygieneInfoKind
      || [``Parser.Term.dotIdent, ``Parser.Term.optEllipsis].contains kind
      || (toString kind).startsWith "Lean.Parser.Term.structInst") && children.all isLiteral
  | _ => true

/-- Returns whether `stx` is an item of a tactic configuration. Its identifiers name fields, whatever else they resolve to. -/
def isConfiguration (stx : Syntax) : Bool :=
  stx.getKind.componentsRev.head?.any [`posConfigItem, `negConfigItem, `valConfigItem, `config].contains

/-- Returns what is barred in the node `stx` itself. `outer` and `inner` are as for `isBarredIdentifier`. -/
def objectionTo? (outer inner : NameScope) (stx : Syntax) : Option String :=
  let env := outer.env
  let describeName (word : Syntax) := s!"the name `{word.getId}`"
  match stx with
  | .atom _ word =>
    let isHashCommand := word.startsWith "#" && (word.toList.filter Char.isAlpha).length > 1
    let isBarred := (barredWords.keywordPrefixes ++ barredWords.keywords).any (word.startsWith ·)
    if isBarred || isHashCommand then some s!"`{word}`" else none
  | .ident _ _ name _ => if isBarredIdentifier outer inner name then describeName stx else none
  | .node _ kind children =>
    if kind == ``Parser.Term.set_option || kind == ``Parser.Tactic.set_option then
      let option := children[1]!.getId
      if barredWords.allowedOptions.any (Name.mkSimple · |>.isPrefixOf option) then none else some s!"the option `{option}`"
    else if kind == ``Parser.Term.attrInstance then
      let word := takeLeading (dropLeading (stx[1].reprint.getD "") Char.isWhitespace) Char.isAlpha
      if allowedAttributes.contains word then none else some s!"the attribute `{word}`"
    else if kind.componentsRev.head? == `valConfigItem && !isLiteral stx[3] then
      some "a configuration that is not a literal"
    else if isConfiguration stx then (stx.find? (hasBarredComponent ·.getId)).map describeName
    else if isOpenDeclaration stx then
      -- Opening a namespace also activates its scoped syntax, so the namespace has to belong to an allowed constant.
      (stx.find? fun word => hasBarredComponent word.getId && !(inner.resolve word.getId).any (·.2.isEmpty)).map describeName
    else if isCommand env stx then some "a command"
    else none
  | .missing => none

/-- Returns the first thing that is barred in the parts of `nodes` within `range`. `whole` is the syntax that contains them. -/
partial def screenNodes (scope : NameScope) (range : ByteRange) (whole : Syntax) (nodes : Array Syntax) : Option String :=
  let outer := scope.extend whole (!·.getPos?.any range.contains)
  nodes.findSome? (visit outer (outer.extend whole (·.getPos?.any range.contains)))
where
  visit (outer inner : NameScope) (stx : Syntax) : Option String := do
    let here ← stx.getRange?
    guard (range.start < here.stop && here.start < range.stop)
    guard ![``Parser.Command.docComment, strLitKind, numLitKind].contains stx.getKind
    (if range.start ≤ here.start then objectionTo? outer inner stx else none) <|> stx.getArgs.findSome? (visit outer inner)

/-- Returns the first thing in `stx` that a submission may not contain, resolving names in the current scope. -/
def screenInCurrentScope (stx : Syntax) : CoreM (Option String) := do
  let scope : NameScope := { env := ← getEnv, namespaces := [← getCurrNamespace], openDecls := ← getOpenDecls }
  return stx.getRange?.bind (screenNodes scope · stx #[stx])

/-- Whether a submission would bring an axiom with it, as native evaluation does. -/
def assumes (stx : Syntax) : Bool :=
  Option.isSome <| stx.find? fun
    | .atom _ word => ["axiom", "native", "bv_decide", "bv_check"].any (word.startsWith ·)
    | .ident _ _ name _ => name.anyS (["native", "ofReduceBool", "ofReduceNat", "lcProof"].contains ·)
    | _ => false

/-- A helper is one theorem, and nothing in it is barred. -/
def screenHelper (scope : NameScope) (stx : Syntax) : Option String :=
  let isTheorem := stx.isOfKind ``Parser.Command.declaration && stx[1].isOfKind ``Parser.Command.theorem
  if isTheorem || stx.getKind.componentsRev.head? == `lemma then
    stx.getRange?.bind (screenNodes scope · stx stx.getArgs)
  else some "a command other than a theorem"

end AskFirst
