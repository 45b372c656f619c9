import AskFirst.Audit.Refute
import AskFirst.Worker.State

/-! The optional feature `refutation`: the search for a counterexample to a held goal. -/

namespace AskFirst
open Lean Elab

/-- Searches for a counterexample to `goal` for `effort` heartbeats, with the values in `given` fixed. -/
def answerRefute (goal effort : Nat) (given : Array (String × String)) : SessionM Json := do
  let (file, before, goal) ← held goal
  IO.ofExcept <| ← goal.run (← read) do
    let hunt ← Meta.withLCtx {} #[] (refute (← closureOf goal.id) effort given)
    let counterexample ← hunt.found?.mapM fun found => do
      let walk ← file.walk before (← getEnv)
      let restsOn := file.supports (← found.proof.getUsedConstants.flatMapM (walk.causes ·))
      let negation ← oneLine found.negation
      return json% { values: $(found.values), boundary: $(found.boundary), negation: $negation, restsOn: $restsOn }
    return json% { counterexample: $counterexample, evaluated: $(hunt.evaluated) }

initialize registerRequest "refute" fun arguments => do
  answerRefute (← getArgument arguments Nat "goal") (← getArgument arguments Nat "effort")
    (← getArgument arguments (Array (String × String)) "given")

end AskFirst
