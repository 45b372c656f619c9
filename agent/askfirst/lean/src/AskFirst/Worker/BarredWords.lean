import Lean

/-! The words that a submission may not contain. `lean/barred_words.py` loads the same JSON text. -/

namespace AskFirst
open Lean

structure BarredWords where
  /-- Prefixes of keywords that evaluate their argument, read files or call another program. -/
  keywordPrefixes : List String
  /-- Keywords of the same kind that are also prefixes of ordinary identifiers. -/
  keywords : List String
  /-- Name components of programs with effects. -/
  nameComponents : List String
  nameComponentPrefixes : List String
  /-- Prefixes of the only options that a submission may set. They limit effort or change what is printed. -/
  allowedOptions : List String
  deriving FromJson, Inhabited

def barredWordsJson : String := r#"{
  "keywordPrefixes": ["run_", "by_elab", "eval_", "eval%", "unsafe", "native", "builtin_", "include_", "dbg", "idbg",
    "bv_decide", "bv_check", "elab_rules", "macro_rules", "simproc", "dsimproc", "implemented_by", "slim_check"],
  "keywords": ["elab", "macro", "meta", "partial", "extern", "initialize", "attribute", "sleep", "plausible", "polyrith"],
  "nameComponents": ["IO", "EIO", "BaseIO", "EST", "Void", "System", "Elab", "Meta", "Core", "Compiler", "UV", "Async",
    "native", "reduceBool", "reduceNat", "ofReduceBool", "ofReduceNat", "dbgTrace", "dbgSleep", "lcProof"],
  "nameComponentPrefixes": ["unsafe"],
  "allowedOptions": ["maxHeartbeats", "maxRecDepth", "maxSynthPendingDepth", "synthInstance", "exponentiation",
    "pp", "linter", "backward"]
}"#

def parseBarredWords : Except String BarredWords := Json.parse barredWordsJson >>= fromJson?

#guard parseBarredWords.isOk

def barredWords : BarredWords := parseBarredWords.toOption.get!

end AskFirst
