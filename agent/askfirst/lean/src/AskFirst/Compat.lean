import Lean

/-!
Every use of a Lean interface that differs between the supported versions. See `docs/lean-versions.md`.

Each `versioned_def` lists its bodies newest first, and gets the first one that compiles. If none does, it
is left undeclared, so that only the modules that use it fail to compile. The gate imports this module:
the last body of each definition that it uses needs no unstable interface, and throws where it cannot do the job.
-/

namespace AskFirst
open Lean Elab
set_option linter.unusedVariables false

open Command in
/-- Declares `name` with the first of `bodies` that elaborates and compiles, and logs the index of that body. -/
local elab modifiers:declModifiers "versioned_def " name:ident signature:optDeclSig bodies:(ppLine "| " term)+ : command => do
  let saved ← get
  let mut index : Nat := 0
  for alternative in bodies do
    let body : Term := ⟨alternative.raw.getArgs.back!⟩
    let declaration ← `($modifiers:declModifiers def $name:ident $signature:optDeclSig := $body)
    modify ({ · with messages := {} })
    withScope (fun scope => { scope with opts := Elab.async.set scope.opts false }) do
      withReader ({ · with snap? := none }) (withLogging (elabCommand declaration))
    if !(← get).messages.hasErrors then
      modify ({ · with messages := saved.messages })
      logInfo s!"{name.getId}: alternative {index}"
      return
    set saved
    index := index + 1
  logWarning s!"{name.getId}: no alternative compiles"

/-! ## Used by the gate -/

/-- Sends `constants` to the kernel on top of `env`, and returns the result. Throws if the kernel rejects one. -/
versioned_def replayInKernel (env : Environment) (constants : Std.HashMap Name ConstantInfo) : IO Kernel.Environment
  -- From 4.34.
  | Lean.Kernel.Environment.replay constants env.toKernelEnv
  | Environment.toKernelEnv <$> Lean.Environment.replay constants env
  | throw (.userError "this version of Lean has no known interface to replay constants in the kernel")

/-- Returns `scope` with the effect of an enclosing `meta section` removed. -/
versioned_def clearMetaFlag (scope : Command.Scope) : Command.Scope
  -- From 4.25.
  | { scope with isMeta := false }
  | scope

/--
Throws unless the prefix tree of `data`, from which importers read its constants, maps exactly the names in
`data.constants` to those same objects. Does nothing if this version of Lean has no such tree.
-/
versioned_def checkConstantTrie (data : ModuleData) : IO Unit
  -- From 4.37. An olean stores each constant once, so the tree and the array hold the same pointer.
  | do
    let trie? : Option (Lean.ConstTrie ConstantInfo) := data.constTrie?
    let entryCount : Nat ← match trie? with
      | some trie => trie.foldlM (m := IO) (fun count _ _ => pure (count + 1)) 0
      | none => pure 0
    let isListed (info : ConstantInfo) : Bool :=
      (trie?.bind (·.find? info.name)).any fun (found : ConstantInfo) => unsafe ptrEq found info
    unless entryCount == data.constants.size && data.constants.all isListed do
      throw (.userError "its constant prefix tree differs from its array of constants")
  -- Exactly the fields of 4.24 to 4.36. Any further field could be another source of constants.
  | let _ : Bool → Array Import → Array Name → Array ConstantInfo → Array Name →
      Array (Name × Array EnvExtensionEntry) → ModuleData := @Lean.ModuleData.mk
    pure ()
  -- The same tree read by its constructors, whatever its type and functions are called.
  | do
    let mut pending := data.constTrie?.toArray
    let mut entries : Array (Name × ConstantInfo) := #[]
    while let some tree := pending.back? do
      let (entry?, children) := (match tree with
        | .leaf key value => (some (key, value), #[])
        | .inner _ children => (none, children)
        | .node key value children => (some (key, value), children))
      entries := entries ++ entry?.toArray
      pending := pending.pop ++ children
    let byName := entries.foldl (init := ({} : NameMap ConstantInfo)) fun map (key, value) => map.insert key value
    let isListed (info : ConstantInfo) : Bool :=
      (byName.find? info.name).any fun (found : ConstantInfo) => unsafe ptrEq found info
    unless entries.size == data.constants.size && data.constants.all isListed do
      throw (.userError "its constant prefix tree differs from its array of constants")
  | throw (.userError "this version of Lean stores module data in fields that the gate cannot check")

/-- Returns `text` without leading and trailing ASCII whitespace. -/
versioned_def trimWhitespace (text : String) : String
  -- From 4.27.
  | (String.trimAscii text).copy
  | let dropSpaces (characters : List Char) := (characters.dropWhile Char.isWhitespace).reverse
    (dropSpaces (dropSpaces text.toList)).foldl String.push ""

/-- Returns the name of the imported module of `env` that has this `index`. -/
versioned_def getModuleName (env : Environment) (index : Nat) : Name
  -- Where `modules` exists, `moduleNames` copies the whole array on each call.
  | (env.header.modules[index]?.map (·.module)).getD .anonymous
  | env.header.moduleNames[index]!

/-! ## Used by the worker -/

/-- A byte offset into a string. -/
@[reducible] versioned_def BytePosition : Type
  -- From 4.25.
  | String.Pos.Raw
  | String.Pos

/-- A pair of byte offsets, `start` and `stop`. -/
@[reducible] versioned_def ByteRange : Type
  -- From 4.26.
  | Lean.Syntax.Range
  | String.Range

/-- Returns the part of `text` between the byte offsets `start` and `stop`. -/
versioned_def extractText (text : String) (start stop : BytePosition) : String
  -- From 4.25.
  | String.Pos.Raw.extract text start stop
  | String.extract text start stop

/-- Returns the longest prefix of `text` whose characters satisfy `predicate`. -/
versioned_def takeLeading (text : String) (predicate : Char → Bool) : String
  -- From 4.27 the result is a slice.
  | (String.takeWhile text predicate).copy
  | String.takeWhile text predicate

/-- Returns `text` without the longest prefix whose characters satisfy `predicate`. -/
versioned_def dropLeading (text : String) (predicate : Char → Bool) : String
  | (String.dropWhile text predicate).copy
  | String.dropWhile text predicate

/-- Returns the first `count` characters of `text`. -/
versioned_def takeCharacters (text : String) (count : Nat) : String
  | (String.take text count).copy
  | String.take text count

/-- Returns whether `pattern`, which must not be empty, occurs in `text`. -/
versioned_def containsSubstring (text pattern : String) : Bool
  -- From 4.27.
  | String.contains text pattern
  | (text.splitOn pattern).length > 1

/-- Ends the process with `status`, where possible without running exit handlers, which a busy thread could block. -/
versioned_def exitProcess (status : UInt8) : IO Unit
  | IO.Process.forceExit status
  | IO.Process.exit status

/-- Returns `env` with the package that `setup` names, which prefixes the symbols of compiled code. -/
versioned_def setPackageFromSetup (env : Environment) (setup : Lean.ModuleSetup) : Environment
  | Lean.Environment.setModulePackage setup.package? env
  | env

/-- Returns the scripts that `info` offers as "Try this". Empty if it is another kind of node. -/
versioned_def getSuggestionTexts (info : CustomInfo) : CoreM (Array String)
  -- From 4.25 there is one node for each suggestion.
  | (info.value.get? Lean.Meta.Tactic.TryThis.TryThisInfo).toArray.mapM fun offer =>
      return (← offer.suggestion.suggestion.pretty).pretty (width := 1000)
  | pure ((info.value.get? Lean.Meta.Tactic.TryThis.TryThisInfo).toArray.flatMap (·.suggestionTexts.map (·.1)))
  | pure #[]

/--
Returns the axioms that the imported constant `name` depends on, as its olean records them. Only 4.30 to 4.37
record them. Elsewhere the result is none, since `collectAxioms` would traverse all dependencies or start Lake.
-/
versioned_def getRecordedAxioms? (env : Environment) (name : Name) : IO (Option (Array Name))
  | do
    -- The extension is private, so it is looked up by name.
    unless (← persistentEnvExtensionsRef.get).any (privateToUserName ·.name == `Lean.exportedAxiomsExt) do return none
    some <$> PPContext.runCoreM { env } (Lean.collectAxioms name)
  | pure none

/-- Returns whether `info` is a theorem or definition that `env` has as an axiom, because its `module` hides the body. -/
versioned_def hasHiddenBody (env : Environment) (info : ConstantInfo) : Bool
  | (info matches .axiomInfo _) && (Lean.getOriginalConstKind? env info.name).any fun kind => !(kind matches .axiom)
  | false

/-- Returns the declaration of the inductive type `name`, if it is one. -/
versioned_def findInductive? (name : Name) : CoreM (Option InductiveVal)
  | Lean.isInductive? name
  | return if let some (.inductInfo info) := (← getEnv).find? name then some info else none

/-- Returns the parsers of the syntax category `name`, such as `command`. -/
versioned_def findParserCategory? (env : Environment) (name : Name) : Option Parser.ParserCategory
  | Lean.Parser.getParserCategory? env name
  | (Lean.Parser.parserExtension.getState env).categories.find? name

/-- Returns the constants that `name` can mean in `currentNamespace` with `openDecls`, each with its trailing fields. -/
versioned_def resolveNameInScope (env : Environment) (currentNamespace : Name) (openDecls : List OpenDecl) (name : Name) :
    List (Name × List String)
  | Lean.ResolveName.resolveGlobalName env {} currentNamespace openDecls name
  | Lean.ResolveName.resolveGlobalName env currentNamespace openDecls name

/-- Returns whether the kernel accepts `declaration` on top of `env`, with no resource limit. -/
versioned_def isAcceptedByKernel (env : Environment) (declaration : Declaration) : Bool
  -- From 4.33 there is a recursion limit after the heartbeat limit.
  | (Lean.Kernel.Environment.addDeclCore env.toKernelEnv 0 0 declaration none).isOk
  | (Lean.Kernel.Environment.addDeclCore env.toKernelEnv 0 declaration none).isOk

end AskFirst
