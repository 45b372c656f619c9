import AskFirst.Inspect.Facts
import AskFirst.KeepExamples

/-!
A plugin for `lean` that records what an olean omits. The option `askfirst.output` names a path without extension.

* `.jsonl` gets one `SourceFact` a line, and `end` as its last line.
* `.olean` gets the module with its examples. It is written even if the source has errors, so that the
  statements of a module with failing proofs can be compared.
-/

namespace AskFirst
open Lean Elab Command

register_option askfirst.output : String := { defValue := "", descr := "where askfirst's gate collects its output" }

def getOutputPath (extension : String) : CommandElabM System.FilePath :=
  return askfirst.output.get (← getOptions) ++ extension

def appendLines (lines : Array String) : CommandElabM Unit := do
  IO.FS.withFile (← getOutputPath ".jsonl") .append fun file => lines.forM file.putStrLn

/-- Records the facts that `findFacts` gives for a command, and then leaves the command to its own elaborator. -/
def recordFacts (findFacts : Syntax → CommandElabM (Array SourceFact)) : CommandElab := fun stx => do
  let facts ← findFacts stx
  unless facts.isEmpty do appendLines (facts.map (toJson · |>.compress))
  throwUnsupportedSyntax

def writeOutput : CommandElab := fun _ => do
  writeModule (← getEnv) (← getOutputPath ".olean")
  appendLines #["end"]
  throwUnsupportedSyntax

/-- The commands whose only effect is to fail unless something holds. A version of Lean may lack some of them. -/
def checkKinds : List Name :=
  [`Lean.guardMsgsCmd, `Lean.guardPanicCmd] ++
  [`guardCmd, `guardExprCmd, `check_failure, `assertNotExists, `assertNotImported].map (`Lean.Parser.Command ++ ·)

initialize
  let addElaborator (kinds : List Name) (elaborator : CommandElab) : IO Unit :=
    kinds.forM (commandElabAttribute.addBuiltin · ``recordFacts elaborator)
  addElaborator [``Parser.Command.declaration, ``Parser.Command.mutual, ``Parser.Command.attribute]
    (recordFacts findDeclarationFacts)
  addElaborator checkKinds (recordFacts fun stx => return #[← createFact "check" stx (withDocstrings := true)])
  addElaborator [``Parser.Command.eoi, ``Parser.Command.exit] writeOutput

end AskFirst
