import AskFirst.Compat
import AskFirst.Compiled
import AskFirst.Worker.BarredWords

/-!
Which identifiers a submission may not contain. Lean's own `System.FilePath` is barred and a project's
`System.total` is not, so an identifier is judged by the constants that it can resolve to.
-/

namespace AskFirst
open Lean

/-- The context in which identifiers are resolved. A `mutual` block can have several current namespaces. -/
structure NameScope where
  env : Environment
  namespaces : List Name := [.anonymous]
  openDecls : List OpenDecl := []

def isOpenDeclaration (stx : Syntax) : Bool :=
  open Parser.Command in [``openSimple, ``openScoped, ``openOnly, ``openHiding, ``openRenaming].contains stx.getKind

/--
Returns `scope` with the namespaces that `stx` opens or declares a name in, counting only the nodes that
satisfy `isIncluded`. Each `open` is taken to cover all of `stx` and to hide nothing.
-/
def NameScope.extend (scope : NameScope) (stx : Syntax) (isIncluded : Syntax → Bool) : NameScope := Id.run do
  let mut prefixes := []
  for node in stx.topDown do
    if node.isOfKind ``Parser.Command.declId && isIncluded node then prefixes := node[0].getId.getPrefix :: prefixes
  let namespaces := if prefixes.isEmpty then scope.namespaces else scope.namespaces.flatMap fun outer => prefixes.map (outer ++ ·)
  let mut openDecls := scope.openDecls
  for node in stx.topDown do
    unless isOpenDeclaration node && isIncluded node do continue
    for word in node.topDown do
      if word.isIdent then
        let opened := namespaces.flatMap (ResolveName.resolveNamespace scope.env · openDecls word.getId)
        openDecls := opened.map (OpenDecl.simple · []) ++ openDecls
  return { scope with namespaces, openDecls }

/-- Returns each constant that `name` can mean in `scope`, with the field names that follow it. -/
def NameScope.resolve (scope : NameScope) (name : Name) : List (Name × List String) :=
  scope.namespaces.flatMap fun current => resolveNameInScope scope.env current scope.openDecls name

def isBarredComponent (component : String) : Bool :=
  barredWords.nameComponents.contains component || barredWords.nameComponentPrefixes.any (component.startsWith ·)

def hasBarredComponent (name : Name) : Bool := (privateToUserName name).anyS isBarredComponent

def isBarredToolchainConstant (env : Environment) (name : Name) : Bool :=
  hasBarredComponent name && [`Init, `Std, `Lean, `Lake].contains (moduleOf env name).getRoot

/-- Returns whether `name` has a barred component and is the toolchain's, is unsafe, or has such a constant in its type. -/
def isBarredConstant (env : Environment) (name : Name) : Bool :=
  isBarredToolchainConstant env name || hasBarredComponent name && (env.find? name).any fun info =>
    info.isUnsafe || info.type.getUsedConstants.any (isBarredToolchainConstant env)

/-- Returns whether `field` is the last component of some constant, and only of barred constants. -/
def isBarredField (env : Environment) (field : String) : Bool :=
  isBarredComponent field &&
    let constants := env.constants.fold (init := []) fun found name _ =>
      match name with
      | .str _ last => if last == field then name :: found else found
      | _ => found
    !constants.isEmpty && constants.all (isBarredConstant env)

/--
Returns whether the identifier `name` can mean a barred constant. `outer` is the scope around the submission, and
`inner` also has the namespaces that the submission opens.
-/
def isBarredIdentifier (outer inner : NameScope) (name : Name) : Bool :=
  let env := outer.env
  let (outside, inside) := (outer.resolve name, inner.resolve name)
  if !hasBarredComponent name then
    inside.any fun meaning => !outside.contains meaning && isBarredConstant env meaning.1
  else
    -- A type has no fields, so `IO.total` is not `IO`: it is a helper lemma that is yet to be declared, or unknown.
    let meanings := (outside ++ inside).filter fun (constant, fields) =>
      fields.isEmpty || !(env.find? constant).any (·.type.getForallBody.isSort)
    let components := name.components.map (·.toString (escape := false))
    let fields := if !meanings.isEmpty then meanings.flatMap (·.2) else if name.isAtomic then components else components.drop 1
    meanings.any (isBarredConstant env ·.1) || fields.any (isBarredField env)

end AskFirst
