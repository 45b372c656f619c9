import AskFirst.Lean4Repl

/-!
A plugin that starts LeanDojo's own loop at the tactic `fail "lean_dojo_repl"`. Importing that loop
would bring all of Lean into the file, and could change what its statements mean.
-/

namespace AskFirst
open Lean Elab Tactic

/-- Lean redirects the streams of the thread that elaborates, so they are taken from a new one. -/
def withRealStreams (action : TacticM α) : TacticM α := do
  let task ← IO.asTask (prio := .dedicated) do return (← IO.getStdin, ← IO.getStdout)
  let (input, output) ← IO.ofExcept task.get
  IO.withStdin input (IO.withStdout output action)

def startDojo : Tactic := fun stx => do
  unless stx[1][0].isStrLit? == some "lean_dojo_repl" do throwUnsupportedSyntax
  modifyEnv (·.unlockAsync)
  withTheReader Term.Context ({ · with tacSnap? := none }) (withRealStreams LeanDojo.TacticRepl.repl)

initialize tacticElabAttribute.addBuiltin ``Parser.Tactic.fail ``startDojo startDojo

end AskFirst
