import AskFirst.Audit.Measure
import AskFirst.Worker.State

/-! The optional feature `questions`: the propositions that an audit tests for a statement. -/

namespace AskFirst
open Lean Elab

/-- Returns the questions about `statement`. Their goals replace all goals held before. -/
def answerQuestions (file : File) (statement : Statement) (thorough : Bool) : SessionM Json := do
  let own := (← get).own
  release file statement.before
  let posed : Array (Question × Option (Goal × Json)) ← { statement.before with state.env := statement.env }.run file.input do
    let some info := statement.env.find? statement.name | return #[]
    unless ← Meta.isProp info.type do return #[]
    (← questionsAbout own.contains info.type thorough).mapM fun (question : Question) => do
      let goal? ← question.proposition?.mapM fun p => do present own (← Meta.mkFreshExprSyntheticOpaqueMVar p).mvarId!
      return (question, goal?)
  let questions ← posed.mapM fun (question, goal?) => do
    let view? ← goal?.mapM hold
    return json% { kind: $(question.kind), subject: $(question.subject), need: $(question.need), goal: $view? }
  return json% { questions: $questions }

initialize registerRequest "questions" fun arguments => do
  let file ← getOpenFile (← getArgument arguments String "path")
  let index ← getArgument arguments Nat "statement"
  answerQuestions file (← found "statement" file.statements[index]?) (← getArgument arguments Bool "thorough")

end AskFirst
