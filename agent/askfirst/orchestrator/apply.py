"""Bringing a run's proofs into the person's checkout, as it is now."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from askfirst import kept
from askfirst.audit.vacuity import VacuityCheck
from askfirst.gate.gate import Verdict
from askfirst.lean.drafting import list_edits, statement_edit
from askfirst.lean.relocation import relocate_edits
from askfirst.lean.splice import apply_edits
from askfirst.orchestrator.internal_errors import report_exception
from askfirst.orchestrator.session import Session
from askfirst.paths import is_inside_repository
from askfirst.protocol.drafts import Draft
from askfirst.protocol.targets import Target
from askfirst.provers.bench import Bench
from askfirst.provers.builtin import BuiltinProver
from askfirst.provers.context import Budget, Context
from askfirst.results import Application
from askfirst.tasks import together
from askfirst.trace.state import RunState
from askfirst.trace.target import TargetState
from askfirst.workspace.merge import Proof
from askfirst.workspace.repository import run_git


@dataclass(frozen=True)
class _Refusal:
    reason: str
    outcome: Literal["unneeded", "refused", "vacuous", "error"] = "refused"


async def apply_proofs(
    session: Session, run: RunState, proved: Sequence[TargetState], write: bool
) -> list[Application]:
    """Find each proof's hole in a fresh snapshot, gate the proofs there, and write the files that pass."""
    files = {state.target.file for state in proved}
    session.axioms = [state.target.decl for state in proved if state.target.decl]
    await session.scan(lambda module: module.file in files)
    if any(_counterpart(state.target, session.targets, run) is None for state in proved):
        await session.scan(lambda module: module.file not in files)
    gate = session.gate
    snapshot = session.baseline.snapshot.commit
    is_edited = not session.workspace.repository.same_files(run.snapshot or snapshot, snapshot)
    placed = await together(_place(session, run, state, is_edited) for state in proved)
    refusals: dict[str, _Refusal] = {}

    def reject(proof: Proof, verdict: Verdict) -> None:
        refusals[proof.target.id] = _Refusal(f"the gate rejects it here: {'; '.join(verdict.reasons)}")

    if proofs := [proof for proof in placed if isinstance(proof, Proof)]:
        with session.merge_queue(gate, snapshot, lambda _: None, reject) as queue:
            for id, error in (await queue.admit(proofs)).items():
                refusals[id] = _Refusal(f"the gate reached no verdict: {report_exception(session, error)}", "error")
        for file in {proof.target.file for proof in proofs} if write else ():
            if (admitted := queue.proofs_in(file)) and (obstacle := _write_proofs(session, file, admitted)):
                refusals |= {proof.target.id: _Refusal(obstacle) for proof in admitted}

    results = []
    for state, proof in zip(proved, placed, strict=True):
        refusal = proof if isinstance(proof, _Refusal) else refusals.get(proof.target.id)
        target = proof.target if isinstance(proof, Proof) else state.target
        draft = proof.draft if isinstance(proof, Proof) and not refusal else Draft()
        results.append(
            Application(
                file=target.file,
                decl=target.decl,
                line=target.line,
                outcome=refusal.outcome if refusal else "applied",
                reason=refusal.reason if refusal else _describe_limits(state, target, draft),
                restated=draft.statement.new if draft.statement else None,
                lemmas=state.merged.names if draft.lemmas else (),
                closed_holes=len(draft.fills),
            )
        )
    return results


def _describe_limits(state: TargetState, target: Target, draft: Draft) -> str | None:
    """Return why writing `draft` into `target`, whose state in the run is `state`, is less than a proof, or None."""
    if state.is_vacuous and not state.is_vacuity_approved:
        return "it is still vacuous, so its proof waits for your approval"
    if open_count := len(target.holes) - len(draft.fills):
        return f"it still has {open_count} {'sorry' if open_count == 1 else 'sorries'}"
    return "vacuous, as you approved" if state.is_vacuity_approved else None


def _counterpart(old: Target, targets: Sequence[Target], run: RunState) -> Target | None:
    """The same declaration now: by its name, in its own file or in the one that it has moved to, or else renamed."""
    holes, goals = {hole.id for hole in old.holes}, [hole.goal for hole in old.holes]
    same = [t for t in targets if t.decl == old.decl and (t.decl or any(hole.id in holes for hole in t.holes))]
    if here := [target for target in same if target.file == old.file]:
        return here[0]
    unknown = [target for target in same or targets if target.id not in run.targets]
    found = unknown if same else [t for t in unknown if t.file == old.file and [h.goal for h in t.holes] == goals]
    return found[0] if len(found) == 1 else None


async def _place(session: Session, run: RunState, state: TargetState, is_edited: bool) -> Proof | _Refusal:
    """Fit the proof of `state` to the checkout. If that `is_edited` since `run`, its statement is checked again."""
    old = state.target
    target = _counterpart(old, session.targets, run)
    if broken := session.broken.get(target.file if target else old.file):
        return _Refusal(f"its file is broken: {broken}")
    if not target or not target.attempted:
        return _Refusal("no declaration with its name or its goals has a sorry now", "unneeded")
    if state.is_vacuous and not state.commit:
        return _Refusal(f"{state.reason}; `askfirst questions` shows how to give it", "vacuous")
    fills, sheet = state.merged.fills, session.sheets[target.file]
    statement = state.merged.statement if statement_edit(sheet, target, state.merged.statement) else None
    # A hole is known by its goal. If the person has reworded that, its place among the others is the best guess.
    by_goal = {hole.goal: fills[hole.id] for hole in old.holes if hole.id in fills}
    by_place = zip(old.holes, target.holes, strict=True) if len(old.holes) == len(target.holes) else ()
    offered = {new.id: fills[was.id] for was, new in by_place if was.id in fills}
    offered |= {hole.id: by_goal[hole.goal] for hole in target.holes if hole.goal in by_goal} | fills
    if not any(hole.id in offered for hole in target.attempted):
        gone = "the sorries that it closed are gone" if fills else "it no longer has the statement that was changed"
        return Proof(target, Draft(statement=statement)) if statement else _Refusal(gone, "unneeded")
    async with session.pool.lease(sheet.source) as worker:
        context = Context(worker, Budget(worker, 0), (), lambda _: False, lambda _: False)
        # The person may have the lemmas already.
        for lemmas in dict.fromkeys([state.merged.lemmas, ""]):
            draft = Draft(lemmas=lemmas, statement=statement)
            bench = Bench(worker, sheet, target, session.settings.candidate_seconds, draft)
            if reused := await BuiltinProver(context, bench).reuse(offered):
                proof = Proof(target, draft.adding(reused))
                is_approved = state.is_vacuity_approved and [h.goal for h in target.holes] == [
                    h.goal for h in old.holes
                ]
                if is_edited and proof.is_complete and not is_approved:
                    own_modules, say = session.library.own, session.workspace.say
                    check = VacuityCheck(bench.holding(proof.draft), own_modules, lambda _: True, say)
                    if found := await check.find_contradiction():
                        return _Refusal(f"{found.finding.evidence} A new run asks for your approval.", "vacuous")
                return proof
    return _Refusal("the proof does not work for the declaration as it is now")


def _write_proofs(session: Session, file: str, proofs: Sequence[Proof]) -> str | None:
    """Splice `proofs` into the person's own bytes of `file`, or return why that cannot be done.

    Git may have converted the snapshot's copy: its line endings, its `ident` keywords, or by a filter.
    """
    sheet, project = session.sheets[file], session.workspace.project.folder
    path, source = project / file, sheet.source.text
    if not is_inside_repository(project, path):
        return "its file is a symbolic link out of the repository"
    text = path.read_bytes().decode(errors="surrogateescape") if path.is_file() else ""
    drafts = [(proof.target, proof.sanitized_draft) for proof in proofs]
    if text.replace("\r\n", "\n") == source.replace("\r\n", "\n"):
        edits = list_edits(sheet, drafts, text)
    elif _has_changed(session, path):
        return "its file changed meanwhile; apply again"
    elif (relocated := relocate_edits(list_edits(sheet, drafts, source), source, text)) is not None:
        edits = relocated
    else:
        return "a git attribute of its file rewrites the text at a proof; take the proofs from the result branch"
    kept.replace(path, apply_edits(text, edits).encode(errors="surrogateescape"))
    return None


def _has_changed(session: Session, path: Path) -> bool:
    """Return whether git would now store `path` otherwise than the snapshot of `session` has it."""
    old = session.baseline.snapshot
    new, root = session.workspace.snapshot(old.extras), session.workspace.repository.root
    return bool(run_git(root, "diff-tree", "-r", "--name-only", old.commit, new.commit, "--", str(path)))
