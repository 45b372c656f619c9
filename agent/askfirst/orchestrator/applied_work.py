"""Decides whether the checkout contains a run's work on a target. Work that cannot be located counts as unapplied."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from askfirst.lean.modules import Module
from askfirst.lean.names import may_mean
from askfirst.lean.splice import excerpt, position_of
from askfirst.lean.text import SORRY, blanked, outline, pieces
from askfirst.lean.worker import Source
from askfirst.orchestrator.session import Session
from askfirst.protocol.drafts import Draft
from askfirst.trace.target import TargetState

_SPLICING_TOKENS = {"by", "exact", "focus", "(", ")", "·"}


@dataclass(frozen=True)
class Declaration:
    """A declaration in a module of the checkout that compiles."""

    file: str
    name: str | None
    """None for an `example`."""
    text: str
    open_goals: frozenset[str]
    """The goals of its own holes."""
    dependencies: frozenset[str]
    """The axioms, and the other declarations with a sorry, that it depends on."""


def get_drafts(known: TargetState) -> list[Draft]:
    """Return the drafts of the target `known` that contain a proof, a helper lemma or an approved statement."""
    drafts = (known.merged, known.found, known.tentative, known.to_reapply)
    return [draft for draft in drafts if draft and (draft.fills or draft.lemmas or draft.statement)]


async def read_declarations(session: Session, targets: Sequence[TargetState]) -> list[Declaration]:
    """Return the declarations of the modules in `session` that may contain `targets` or their helper lemmas."""
    if not targets:
        return []
    names = {known.target.decl for known in targets if known.target.decl}
    names |= {name for known in targets for draft in get_drafts(known) for name in draft.names}
    files = {known.target.file for known in targets}
    files |= {module.file for module in session.modules_for(names)} if names else set()
    await session.scan(lambda module: module.file in files)
    modules = [module for module in session.built if module.file in files and module.file not in session.broken]
    return [declaration for module in modules for declaration in await _read_module(session, module)]


async def _read_module(session: Session, module: Module) -> list[Declaration]:
    """Return the declarations of `module`. Its olean omits examples, so those are located in its source."""
    summary = (await session.gate.before([module.name])).get(module.name)
    if summary is None or summary.fault:
        return []
    text = Source.read(session.baseline.lake, module, True).text
    holes = [hole for target in session.targets if target.file == module.file for hole in target.holes]
    lines = text.split("\n")

    def build_declaration(name: str | None, first_line: int, last_line: int, supports: Iterable[str]) -> Declaration:
        goals = frozenset(hole.goal for hole in holes if hole.decl == name and first_line <= hole.line <= last_line)
        dependencies = frozenset(support for support in supports if support != name or not goals)
        return Declaration(module.file, name, "\n".join(lines[first_line - 1 : last_line]), goals, dependencies)

    named = [
        build_declaration(entry.decl, *entry.lines, (support.decl for support in entry.rests_on))
        for entry in summary.entries
        if entry.lines and not entry.is_example
    ]
    examples = [
        build_declaration(None, position_of(text, piece.start).line, position_of(text, piece.stop).line, ())
        for piece in pieces(blanked(text))
        if piece.keyword == "example"
    ]
    return named + examples


def is_applied(known: TargetState, original_source: str | None, declarations: Sequence[Declaration]) -> bool:
    """Return whether `declarations` contain all the work on the target `known`.

    `original_source` is the target's declaration in the run's snapshot, which identifies an `example`.
    """
    if known.split or (known.commit and not get_drafts(known)):
        return False
    candidates = list(_find_counterparts(known, original_source, declarations))
    return any(
        _contains_in_order(candidate.text, [known.approved or ""])
        and all(_contains_draft(candidate, known, draft, declarations) for draft in get_drafts(known))
        for candidate in candidates
    )


def _find_counterparts(
    known: TargetState, original_source: str | None, declarations: Sequence[Declaration]
) -> Iterator[Declaration]:
    """Yield the `declarations` that the target `known` may be now: in its own file or, failing that, in another."""
    matches = [declaration for declaration in declarations if declaration.name == known.target.decl]
    if known.target.decl is None:
        header = SORRY.split(blanked(original_source or ""))[0]
        matches = [match for match in matches if header and _contains_in_order(match.text, [header])]
    yield from [match for match in matches if match.file == known.target.file] or matches


def _contains_draft(
    declaration: Declaration, known: TargetState, draft: Draft, declarations: Sequence[Declaration]
) -> bool:
    """Return whether `declaration` has the statement and proofs of `draft`, and `declarations` have its lemmas."""
    filled_holes = [hole for hole in known.target.holes if hole.id in draft.fills]
    unfilled_goals = {hole.goal for hole in known.target.holes} - {hole.goal for hole in filled_holes}
    expected_dependencies = {support.decl for support in known.standing.rests_on} if known.standing else set()
    if filled_holes and (declaration.open_goals - unfilled_goals or declaration.dependencies - expected_dependencies):
        return False
    parts = [draft.statement.new if draft.statement else "", *(draft.fills[hole.id] for hole in filled_holes)]
    return _contains_in_order(declaration.text, parts) and _contains_lemmas(declarations, draft.lemmas)


def _contains_lemmas(declarations: Sequence[Declaration], lemmas: str) -> bool:
    """Return whether each theorem in the text `lemmas` is one of `declarations`, with the same statement and proof."""
    theorems = outline(lemmas).theorems
    return len(theorems) == sum(piece.declares for piece in pieces(blanked(lemmas))) and all(
        any(
            may_mean(theorem.name, declaration.name)
            and _contains_in_order(declaration.text, [excerpt(lemmas, (theorem.signature[0], theorem.span[1]))])
            for declaration in declarations
        )
        for theorem in theorems
    )


def _contains_in_order(text: str, parts: Iterable[str]) -> bool:
    """Return whether the tokens of `text` contain those of each of `parts`, one part after the other."""
    remainder = _join_tokens(text)
    for part in filter(None, map(_join_tokens, parts)):
        _, match, remainder = remainder.partition(part)
        if not match:
            return False
    return True


def _join_tokens(text: str) -> str:
    """Return the tokens of `text`, each between spaces, without comments and the tokens that splicing changes."""
    tokens = re.findall(r"[\w.'!?]+|[^\s§]", blanked(text))
    return "".join(f" {token} " for token in tokens if token not in _SPLICING_TOKENS)
