"""Each alternative of `Compat.lean`, reached by imitating the interfaces of other versions of Lean.

A stand-in has the signature that another release has. So these tests show that an alternative is selected and
correct for that signature. They cannot show that the release compiles askfirst.
"""

import re
import subprocess

from askfirst.lean.programs import SOURCES

COMPAT = SOURCES / "AskFirst" / "Compat.lean"

HELPERS = """
open Lean Elab AskFirst
def expect (label : String) (condition : Bool) : IO Unit :=
  unless condition do throw (.userError s!"failed: {label}")
def expectError (fragment : String) (action : IO α) : IO Unit := do
  let .error error ← action.toBaseIO | throw (.userError s!"no error, expected: {fragment}")
  expect s!"{error} mentions {fragment}" (((toString error).splitOn fragment).length > 1)
def makeTheorem (name type : Name) : TheoremVal :=
  { name, levelParams := [], type := .const type [], value := .const ``True.intro [] }
def makeData (constants : Array ConstantInfo) (tag : Name := .anonymous) : ModuleData :=
  { (default : ModuleData) with constants, constNames := constants.map (·.name), extraConstNames := #[tag] }
"""

REPLAY_CHECKS = """
#eval show CoreM Unit from do
  let replay (type : Name) : CoreM (IO Kernel.Environment) :=
    return replayInKernel (← getEnv) (.ofList [(`fresh, .thmInfo (makeTheorem `fresh type))])
  expect "the replayed constant is in the result" ((← (← replay ``True)).find? `fresh).isSome
  expectError "type mismatch" (← replay ``False)
"""

COMMON_CHECKS = """
#guard trimWhitespace " \\t a é\\r\\n" == "a é" && trimWhitespace "  " == ""
#guard takeLeading "é1 b" (· != ' ') == "é1" && dropLeading "é1 b" (· != ' ') == " b"
#guard takeCharacters "éab" 2 == "éa" && takeCharacters "a" 2 == "a"
#guard containsSubstring "a /- b" "/-" && containsSubstring "/-" "/-" && !containsSubstring "/ -" "/-"
#guard extractText "éab" ⟨2⟩ ⟨3⟩ == "a"
#guard (⟨⟨1⟩, ⟨3⟩⟩ : ByteRange).contains (⟨2⟩ : BytePosition)
#eval show CoreM Unit from do
  let env ← getEnv
  expect "valid proof" (isAcceptedByKernel env (.thmDecl (makeTheorem `fresh ``True)))
  expect "invalid proof" (!isAcceptedByKernel env (.thmDecl (makeTheorem `fresh ``False)))
  expect "module name" (getModuleName env (env.getModuleIdxFor? ``Nat).get!.toNat == `Init.Prelude)
  expect "inductive" ((← findInductive? ``Nat).any (·.ctors.length == 2) && (← findInductive? ``Nat.add).isNone)
  expect "name resolution" (resolveNameInScope env `Lean [] `Expr == [(``Lean.Expr, [])])
  expect "category" ((findParserCategory? env `command).isSome && (findParserCategory? env `absent).isNone)
  let offer : Meta.Tactic.TryThis.TryThisInfo :=
    { edit := { range := default, newText := "simp" }, codeActionTitle := "", suggestion := { suggestion := "simp" } }
  expect "suggestion" ((← getSuggestionTexts ⟨.missing, .mk offer⟩) == #["simp"])
  expect "other node" (← getSuggestionTexts ⟨.missing, .mk (m!"other" : MessageData)⟩).isEmpty
  checkConstantTrie (makeData #[.thmInfo (makeTheorem `a ``True)])
"""


def run_compat(toolchain, checks, stand_ins="", renames=None):
    """Compile Compat.lean after `stand_ins` and with `renames` applied to its text, and then run `checks`.

    Return the index of the selected alternative of each definition, or None where no alternative compiles.
    """
    source = COMPAT.read_text(encoding="utf-8")
    for name, replacement in (renames or {}).items():
        assert name in source
        source = source.replace(name, replacement)
    source = source.replace("import Lean\n", f"import Lean\nsection\nopen Lean\n{stand_ins}\nend\n") + HELPERS + checks
    finished = subprocess.run([toolchain.tool("lean"), "--stdin"], input=source, capture_output=True, encoding="utf-8")
    assert finished.returncode == 0, finished.stdout
    selected = re.findall(r"(\S+): (?:alternative (\d)|no alternative compiles)", finished.stdout)
    return {name: int(index) if index else None for name, index in selected}


def test_the_installed_version_selects_its_own_interfaces(toolchain):
    checks = """
#guard !(clearMetaFlag { header := "", isMeta := true }).isMeta
#eval show CoreM Unit from do
  let env ← getEnv
  expect "recorded axioms" ((← getRecordedAxioms? env ``Classical.em).any (·.contains ``Classical.choice))
  expect "package" ((setPackageFromSetup env { name := `M, package? := some "p" }).getModulePackage? == some "p")
  let exported ← importModules #[{ module := `Init }] {} (level := .exported)
  let isHidden (name : Name) := hasHiddenBody exported (exported.find? name).get!
  expect "only the theorem has a hidden body" (isHidden ``Nat.add_comm && !isHidden ``propext && !isHidden ``Nat)
"""
    selected = run_compat(toolchain, REPLAY_CHECKS + COMMON_CHECKS + checks)
    assert {name: index for name, index in selected.items() if index != 0} == {
        "replayInKernel": 1,
        "checkConstantTrie": 1,
    }


def test_the_interfaces_of_old_versions(toolchain):
    stand_ins = """
abbrev Old.Pos := String.Pos.Raw
abbrev Old.Range := Syntax.Range
def Old.extract (text : String) (start stop : Old.Pos) : String := String.Pos.Raw.extract text start stop
def Old.takeWhile (text : String) (predicate : Char → Bool) : String := (text.takeWhile predicate).copy
def Old.dropWhile (text : String) (predicate : Char → Bool) : String := (text.dropWhile predicate).copy
def Old.take (text : String) (count : Nat) : String := (text.take count).copy
def Old.contains (text : String) (character : Char) : Bool := text.contains character
def Old.addDeclCore (env : Kernel.Environment) (maxHeartbeats : USize) (declaration : Declaration)
    (cancel? : Option IO.CancelToken) := env.addDeclCore maxHeartbeats 0 declaration cancel?
def Old.resolveGlobalName (env : Environment) (currentNamespace : Name) (openDecls : List OpenDecl) (name : Name) :=
  ResolveName.resolveGlobalName env {} currentNamespace openDecls name
def Lean.Meta.Tactic.TryThis.TryThisInfo.suggestionTexts (info : Meta.Tactic.TryThis.TryThisInfo) :
    Array (String × Option String) := #[(info.edit.newText, none)]
"""
    absent = [
        *("String.Pos.Raw\n", "String.Pos.Raw.extract", "Lean.Syntax.Range", "String.trimAscii", "isMeta"),
        *("header.modules", "forceExit", "setModulePackage", "offer.suggestion", "exportedAxiomsExt"),
        *("getOriginalConstKind?", "Lean.isInductive?", "getParserCategory?"),
    ]
    renames = {name: f"absent_{name}" for name in absent}
    renames |= {
        f"String.{name}": f"Old.{name}" for name in ("Pos\n", "Range", "extract", "take", "dropWhile", "contains")
    }
    renames["Lean.ResolveName.resolveGlobalName"] = "Old.resolveGlobalName"
    renames["Lean.Kernel.Environment.addDeclCore"] = "Old.addDeclCore"
    checks = """
#guard (clearMetaFlag { header := "kept" }).header == "kept"
#eval show CoreM Unit from do
  let env ← getEnv
  expect "no recorded axioms" (← getRecordedAxioms? env ``Classical.em).isNone
  expect "no package" (setPackageFromSetup env { name := `M, package? := some "p" }).getModulePackage?.isNone
  expect "an axiom stays one" (!hasHiddenBody env (env.find? ``propext).get!)
"""
    selected = run_compat(toolchain, COMMON_CHECKS + checks, stand_ins, renames)
    assert selected.pop("getRecordedAxioms?") == 0  # It looks for the extension at run time.
    assert set(selected.values()) == {1}, selected


def test_the_interfaces_of_new_versions(toolchain):
    """The stand-in for `constTrie?` derives a tree from the constants, and corrupts it as `extraConstNames` says."""
    stand_ins = """
def Lean.Kernel.Environment.replay (constants : Std.HashMap Name ConstantInfo) (env : Kernel.Environment) :
    IO Kernel.Environment := Environment.toKernelEnv <$> (Environment.ofKernelEnv env).replay constants
structure Lean.ConstTrie (α : Type) where
  entries : Array (Name × α)
def Lean.ConstTrie.find? (trie : ConstTrie α) (name : Name) : Option α := trie.entries.toList.lookup name
def Lean.ConstTrie.foldlM [Monad m] (trie : ConstTrie α) (f : σ → Name → α → m σ) (init : σ) : m σ :=
  trie.entries.foldlM (fun state (name, value) => f state name value) init
def Lean.ModuleData.constTrie? (data : ModuleData) : Option (ConstTrie ConstantInfo) :=
  let entries := data.constants.map fun info => (info.name, info)
  let forge (name : Name) : Name × ConstantInfo :=
    (name, .axiomInfo { name, levelParams := [], type := .const ``False [], isUnsafe := false })
  match data.extraConstNames[0]! with
  | `absent => none
  | `extra => some ⟨entries.push (forge `c)⟩
  | `missing => some ⟨entries.pop⟩
  | `replaced => some ⟨entries.pop.push (forge `b)⟩
  | `renamed => some ⟨entries.pop.push (`c, entries.back!.2)⟩
  | _ => some ⟨entries⟩
"""
    checks = """
#eval show IO Unit from do
  let constants : Array ConstantInfo := #[`a, `b].map (.thmInfo <| makeTheorem · ``True)
  checkConstantTrie (makeData constants)
  checkConstantTrie (makeData #[])
  for corruption in [`absent, `extra, `missing, `replaced, `renamed] do
    expectError "prefix tree differs" (checkConstantTrie (makeData constants corruption))
"""
    selected = run_compat(toolchain, REPLAY_CHECKS + checks, stand_ins)
    assert (selected["replayInKernel"], selected["checkConstantTrie"]) == (0, 0)


def test_a_prefix_tree_is_checked_without_its_functions(toolchain):
    stand_ins = """
inductive Tree (α : Type)
  | leaf (key : Name) (value : α)
  | inner (key : Name) (children : Array (Tree α))
  | node (key : Name) (value : α) (children : Array (Tree α))
def Lean.ModuleData.constTrie? (data : ModuleData) : Option (Tree ConstantInfo) :=
  let (first, second) := (data.constants[0]!, data.constants[1]!)
  let children : Array (Tree ConstantInfo) := match data.extraConstNames[0]! with
    | `extra => #[.leaf `a.b second, .leaf `a.c second]
    | `missing => #[]
    | `replaced => #[.leaf `a.b first]
    | _ => #[.leaf `a.b second]
  some (.inner .anonymous #[.node `a first children])
"""
    checks = """
#eval show IO Unit from do
  let constants : Array ConstantInfo := #[`a, `a.b].map (.thmInfo <| makeTheorem · ``True)
  checkConstantTrie (makeData constants)
  for corruption in [`extra, `missing, `replaced] do
    expectError "prefix tree differs" (checkConstantTrie (makeData constants corruption))
"""
    assert run_compat(toolchain, checks, stand_ins, {"Lean.ModuleData.mk": "absent"})["checkConstantTrie"] == 2


def test_unknown_interfaces_fail_closed_and_do_not_stop_the_module_from_compiling(toolchain):
    stand_ins = """
def Future.mk (isModule : Bool) (imports : Array Import) (constNames : Array Name) (constants : Array ConstantInfo)
    (extraConstNames : Array Name) (entries : Array (Name × Array EnvExtensionEntry)) (_constTrie : Unit) :=
  ModuleData.mk isModule imports constNames constants extraConstNames entries
"""
    absent = ["Environment.replay", "addDeclCore", "String.Pos", "TryThisInfo", "Lean.collectAxioms"]
    renames = {name: f"absent_{name}" for name in absent} | {"Lean.ModuleData.mk": "Future.mk"}
    checks = """
#eval show CoreM Unit from do
  let env ← getEnv
  expectError "no known interface" (replayInKernel env {})
  expectError "cannot check" (checkConstantTrie (makeData #[]))
  expect "undeclared" (!env.contains `AskFirst.isAcceptedByKernel)
  expect "no suggestions" (← getSuggestionTexts ⟨.missing, .mk (m!"" : MessageData)⟩).isEmpty
  expect "no recorded axioms" (← getRecordedAxioms? env ``Classical.em).isNone
"""
    selected = run_compat(toolchain, checks, stand_ins, renames)
    undeclared = {name for name, index in selected.items() if index is None}
    assert undeclared == {"BytePosition", "extractText", "isAcceptedByKernel"}


def test_no_other_source_uses_an_interface_that_differs_between_versions():
    interfaces = re.compile(
        r"String\.Pos|Syntax\.Range|rawEndPos|\.copy\b|trimAscii|String\.ofList|addDeclCore|\.replay (?!then)|isMeta\b"
        r"|info\.is(?:Theorem|Definition)|``letFun|HashMap\.ofArray|isInductive\?|getParserCategory\?|TryThisInfo"
        r"|collectAxioms|forceExit|setModulePackage|header\.modules\b|constTrie|\.contains \""
        r"|ResolveName\.resolveGlobalName"
        # Before 4.32 a nested action is a term. In parentheses it is one in every version.
        r"|(?:\(|:= |<\| |\bif |\breturn )← (?:if|try|match) "
    )
    uses = [
        f"{file.name}:{number}: {match[0]}"
        for file in SOURCES.rglob("*.lean")
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1)
        if file != COMPAT and (match := interfaces.search(line))
    ]
    assert uses == []
