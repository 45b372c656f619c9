import AskFirst.Worker.Frontend

/-! What a finished proof shows about its statement. -/

namespace AskFirst
open Lean Meta

structure Usage where
  name : String
  /-- The hypotheses that the proof does not mention. -/
  unused : Array String
  /-- Neither the statement nor the proof mentions anything of the project. -/
  isStandalone : Bool
  /-- The hypotheses that are about one variable: that variable, and what they say of `x`. -/
  properties : Array (String × String)
  deriving ToJson

/-- Set by the optional feature `usage`. -/
initialize usageAnalyzer : IO.Ref (Option ((Name → Bool) → Declared → TheoremVal → MetaM Usage)) ← IO.mkRef none

/-- Returns the `Usage` of the theorem `info`. Throws if the feature is not linked into this worker. -/
def usageOf (own : Name → Bool) (declared : Declared) (info : TheoremVal) : MetaM Usage := do
  let some analyzeUsage ← usageAnalyzer.get | throwError "the feature `usage` is unavailable"
  analyzeUsage own declared info

end AskFirst
