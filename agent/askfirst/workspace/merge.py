"""The merge queue: the only way onto the result branch, and it leads through the gate."""

import asyncio
import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from askfirst.errors import AskfirstError
from askfirst.gate.errors import CheckerError
from askfirst.gate.evidence import Examiner
from askfirst.gate.gate import Claim, Gate, Verdict
from askfirst.gate.rules import Standing
from askfirst.lean.drafting import written
from askfirst.lean.holes import Sheet
from askfirst.markup import replace_control_characters
from askfirst.protocol.drafts import Draft
from askfirst.protocol.targets import Target
from askfirst.workspace.workspace import Checkout
from askfirst.workspace.worktrees import Staged

RETRY_DELAYS = (0.5, 2.0)
"""The seconds before each new attempt after the checker has failed."""


@dataclass(frozen=True)
class Proof:
    target: Target
    draft: Draft
    contradiction: str | None = None
    """For a vacuous statement that the person has approved: the evidence that its hypotheses contradict each other."""

    @property
    def sanitized_draft(self) -> Draft:
        """The draft as it is written and judged, with a space for each control character of its proofs and lemmas.

        Deleting one could join two tokens, such as the end of a comment, that the screen saw apart.
        """
        fills = {id: replace_control_characters(text, " ") for id, text in self.draft.fills.items()}
        return self.draft.model_copy(
            update={"fills": fills, "lemmas": replace_control_characters(self.draft.lemmas, " ")}
        )

    @property
    def is_complete(self) -> bool:
        return len(self.draft.fills) == len(self.target.holes)

    @property
    def claim(self) -> Claim:
        return Claim(self.target.module, self.target.decl, self.target.line, self.draft.statement is not None)


@dataclass(frozen=True)
class Admitted:
    head: str
    commits: dict[str, str]
    standings: dict[str, Standing]
    """By target id: those of the batch, and earlier ones that it may have settled."""
    drafts: dict[str, Draft]
    """Those of the batch, by target id."""


class MergeQueue:
    """A file on the branch is always its snapshot with the admitted proofs spliced in, so no proof goes stale."""

    def __init__(
        self,
        gate: Gate,
        checkout: Checkout,
        examiner: Examiner,
        sheets: Mapping[str, Sheet],
        on_admitted: Callable[[Admitted], None],
        on_rejected: Callable[[Proof, Verdict], None],
    ) -> None:
        self._gate = gate
        self._checkout = checkout
        self._examiner = examiner
        self._sheets = sheets
        self._on_admitted = on_admitted
        self._on_rejected = on_rejected
        self._order = {module.file: index for index, module in enumerate(examiner.graph)}
        self._admitted: dict[str, dict[str, Proof]] = {}
        """By file, then by target id."""
        self._standings: dict[str, Standing] = {}
        self.head = checkout.commit

    def restore(self, proof: Proof, standing: Standing) -> None:
        """Note a proof that the head has already."""
        self._admitted.setdefault(proof.target.file, {})[proof.target.id] = proof
        self._standings[proof.target.id] = standing

    def remember(self) -> None:
        self._gate.remember(self._examiner)

    def proofs_in(self, file: str) -> list[Proof]:
        return list(self._admitted.get(file, {}).values())

    async def admit(self, proofs: Sequence[Proof]) -> dict[str, Exception]:
        """Gate `proofs`, and commit those that pass in dependency order.

        Return the last error, by target id, of each proof on which the gate reached no verdict in any attempt.
        """
        batch = sorted(proofs, key=lambda proof: (self._order[proof.target.file], proof.target.line))
        errors = await self._admit_batch(batch)
        for delay in RETRY_DELAYS:
            if errors:
                await asyncio.sleep(delay)
                errors = await self._admit_batch([proof for proof in batch if proof.target.id in errors])
        return errors

    async def _admit_batch(self, batch: list[Proof]) -> dict[str, Exception]:
        """Make one attempt at `batch`, which is split until the proofs at fault are found. Return as `admit` does."""
        groups = _group_by_file(batch)
        files, parts = [group[0].target.file for group in groups], [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
        result = await self._try_judge(batch, files)
        if len(batch) == 1 and isinstance(result, Verdict) and result.fault == "build":
            result = await self._try_judge(batch, files)  # A worker compiled it, so the machine may be to blame.
        if isinstance(result, Exception):
            if len(groups) > 1:
                parts = groups
            elif len(batch) == 1 or isinstance(await self._try_judge([], files), Exception):
                # The gate fails on the file without any new proof too, so halving would find nothing.
                return {proof.target.id: result for proof in batch}
        elif not result.reasons:
            self._commit(batch, result)
            return {}
        elif len(batch) == 1:
            self._on_rejected(batch[0], result)
            return {}
        return {id: error for part in parts for id, error in (await self._admit_batch(part)).items()}

    async def _try_judge(self, batch: list[Proof], files: Collection[str]) -> Verdict | Exception:
        """Return the verdict on `files` with `batch` in them, or the error of the checker or of the gate's own code."""
        try:
            return await self._judge(batch, files)
        except Exception as error:
            if isinstance(error, AskfirstError | OSError) and not isinstance(error, CheckerError):
                raise  # Such as a full disk, which stops the whole command.
            return error

    async def _judge(self, batch: list[Proof], files: Collection[str]) -> Verdict:
        if link := next((file for file in files if (self._checkout.lake.folder / file).is_symlink()), None):
            return Verdict([f"{link} is a symbolic link, and askfirst writes through none"])
        earlier = [proof for proofs in self._admitted.values() for proof in proofs.values()]
        watched = {proof.target.module for proof in earlier if self._standings[proof.target.id].rests_on}
        claimed = {proof.target.id: proof for proof in (*earlier, *batch)}.values()
        try:
            for file in files:
                self._write(file, batch)
            changed = [self._examiner.graph.by_file[file] for file in files]
            claims = [proof.claim for proof in claimed]
            verdict = await self._gate.judge(self._examiner, changed, claims, watched, only_holes_filled=True)
        finally:
            for file in files:
                self._write(file, [])
        unproved = [
            f"{proof.target.label} still has a sorry"
            for proof in claimed
            if proof.is_complete
            and proof.claim in verdict.standings
            and verdict.standings[proof.claim].status == "open"
        ]
        return Verdict(unproved, fault="content") if unproved else verdict

    def _commit(self, batch: list[Proof], verdict: Verdict) -> None:
        changes: dict[str, tuple[Staged, str]] = {}
        files = _group_by_file(batch)
        for turn in itertools.zip_longest(*files):  # Starting git is what costs, so all files share each start.
            changes |= self._stage([proof for proof in turn if proof], verdict)
        ids = [proof.target.id for proof in batch]
        commits = dict(zip(ids, self._checkout.worktree.commit(self.head, [changes[id] for id in ids]), strict=True))
        self.head = commits[ids[-1]]
        standings = {
            id: verdict.standings[proof.claim]
            for proofs in self._admitted.values()
            for id, proof in proofs.items()
            if proof.claim in verdict.standings
            and (id in commits or verdict.standings[proof.claim] != self._standings[id])
        }
        self._standings |= standings
        self._on_admitted(Admitted(self.head, commits, standings, {proof.target.id: proof.draft for proof in batch}))

    def _stage(self, proofs: list[Proof], verdict: Verdict) -> dict[str, tuple[Staged, str]]:
        """Add proofs that are in different files. Gives each one's file and commit message, by target id."""
        messages = {}
        for proof in proofs:
            target = proof.target
            messages[target.id] = _message(proof, self._admitted.get(target.file, {}).get(target.id))
            self.restore(proof, verdict.standings[proof.claim])
            self._write(target.file, [])
        staged = self._checkout.worktree.stage([self._checkout.lake.folder / proof.target.file for proof in proofs])
        return {id: (file, messages[id]) for id, file in zip(messages, staged, strict=True)}

    def _write(self, file: str, batch: Sequence[Proof]) -> None:
        proofs = self._admitted.get(file, {}) | {proof.target.id: proof for proof in batch if proof.target.file == file}
        sheet = self._sheets[file]
        text = written(sheet, [(proof.target, proof.sanitized_draft) for proof in proofs.values()])
        lake = self._checkout.lake
        lake.inside(lake.folder / file).write_bytes(text.encode(errors="surrogateescape"))


def _group_by_file(batch: Sequence[Proof]) -> list[list[Proof]]:
    """Split `batch`, which is in dependency order, into the proofs of each file."""
    return [list(proofs) for _, proofs in itertools.groupby(batch, key=lambda proof: proof.target.file)]


def _message(proof: Proof, earlier: Proof | None) -> str:
    """Return the commit message for `proof`, which supersedes `earlier`. It has no control characters."""
    target, statement = proof.target, proof.draft.statement
    label = target.label.replace("\n", " ")
    if statement and not (earlier and earlier.draft.statement == statement):
        message = f"Restate {label}, as approved\n\n{statement.diff}"
    elif not proof.is_complete:
        message = f"Close {len(proof.draft.fills)} of the {len(target.holes)} sorries of {label}"
    elif proof.contradiction:
        message = f"Prove the vacuous {label}, as approved\n\n{proof.contradiction}"
    else:
        message = f"Prove {label}"
    return replace_control_characters(message)
