import AskFirst.Compat
import AskFirst.SectionVariables

/-!
Part of the plugin `Inspect`. An olean omits `example`s, so this declares a copy of each one as a private
definition `_example_N`, which the gate can then replay and compare like any other.
-/

namespace AskFirst
open Lean Elab Command

partial def unusedExampleName (env : Environment) (number := 1) : Name :=
  let name := Name.mkSimple s!"_example_{number}"
  if env.contains (mkPrivateName env name) then unusedExampleName env (number + 1) else name

def keepExample : CommandElab := fun stx => do
  let declaration := stx[1]
  unless declaration.isOfKind ``Parser.Command.example do throwUnsupportedSyntax
  elabDeclaration stx
  let saved ← get
  let name := mkIdentFrom declaration[0] (rootNamespace ++ unusedExampleName saved.env)
  let signature : TSyntax ``Parser.Command.optDeclSig := ⟨declaration[1]⟩
  -- The original has said all there is to say. A copy that fails although the original did not leaves nothing behind.
  let declareCopy (value : TSyntax ``Parser.Command.declVal) : CommandElabM Bool := do
    let copy ← if stx[0].find? (·.isOfKind ``Parser.Command.unsafe) |>.isSome then
        `(private noncomputable unsafe def $name:ident $signature:optDeclSig $value:declVal)
      else `(private noncomputable def $name:ident $signature:optDeclSig $value:declVal)
    modify ({ · with messages := {} })
    withScope (fun scope => clearMetaFlag { scope with opts := Elab.async.set scope.opts false }) do
      withReader ({ · with snap? := none }) (withLogging (elabCommand copy))
    let hasFailed := (← get).messages.hasErrors && !saved.messages.hasErrors
    modify fun state => if hasFailed then saved else { saved with env := state.env }
    return !hasFailed
  -- With every section variable, the type of the copy does not depend on which of them its proof uses.
  unless (← getScope).varDecls.isEmpty do
    if ← declareCopy ⟨← useSectionVariables declaration[2]⟩ then return
  discard <| declareCopy ⟨declaration[2]⟩

initialize commandElabAttribute.addBuiltin ``Parser.Command.declaration ``keepExample keepExample

end AskFirst
