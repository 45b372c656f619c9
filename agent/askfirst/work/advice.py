"""Making use of the person's answers with no model: their lemma names, tactics, sketches and theorems."""

import re
import textwrap

from askfirst.lean.names import may_mean
from askfirst.lean.text import blanked, pieces
from askfirst.lean.wire import IN_LEMMAS, Checked, Note
from askfirst.protocol.targets import Hole
from askfirst.provers.bench import Bench
from askfirst.trace import events
from askfirst.trace.target import TargetState
from askfirst.work.answer_text import Snippet, extract_snippets, normalize_pasted_text
from askfirst.work.declarations import Declarations, declarations
from askfirst.work.errors import unknown_tactic
from askfirst.work.lookup import NAME, Lookup
from askfirst.work.offers import Offer
from askfirst.work.shop import Shop

_REFUSALS = ("askfirst.screen", "askfirst.axiom")
_THEOREM_KEYWORDS = ("theorem", "lemma")
_MAX_NAMES = 200
_MAX_SNIPPETS = 6
_MAX_REASON_LINES = 8


async def follow(shop: Shop, known: TargetState, bench: Bench, text: str) -> None:
    """Use the answer `text` for the target `known`: record its names as hints, and offer its code for each hole.

    If the target stays open, record why the code could not be used, unless a newer answer has such a reason.
    """
    text = normalize_pasted_text(text)
    await _record_names(shop, known, bench, text)
    snippets, reasons = extract_snippets(text), list[str]()
    for snippet in snippets[:_MAX_SNIPPETS]:
        if not (known.is_complete or known.split) and (reason := await _use_snippet(shop, known, bench, snippet)):
            reasons.append("\n".join(reason.splitlines()[:_MAX_REASON_LINES]))
    if any(snippet.origin == "lean-block" for snippet in snippets[_MAX_SNIPPETS:]):
        reasons.append(f"only its first {_MAX_SNIPPETS} code blocks were tried.")
    if reasons and not (known.is_complete or known.split or known.answer_error):
        reason = "The Lean in your answer could not be used: " + "\nAlso: ".join(dict.fromkeys(reasons))
        shop.record(events.Refused(target=known.id, agent="person", tool="answer", reason=reason))


async def _record_names(shop: Shop, known: TargetState, bench: Bench, text: str) -> None:
    """Record the declarations that `text` names as facts about `known`, and misspelt names as dead ends."""
    lookup = await Lookup.at(shop, known, bench, bench.open_holes[0])
    quoted = set(NAME.findall(" ".join(re.findall(r"`([^`]+)`", text))))
    for word in reversed(list(dict.fromkeys(NAME.findall(text)))[:_MAX_NAMES]):
        # An English word can be a constant too, as `and` and `absurd` are.
        is_deliberate = word in quoted or not word.isalpha() or word == text.strip()
        found = [d for d in await lookup.describe([word]) if is_deliberate or d.module in shop.library.own]
        if found:
            shop.record(events.Learnt(target=known.id, facts=tuple(map(lookup.fact_about, found))))
        elif re.search(r"\w\w[._]\w\w", word) and not await _is_known_word(lookup, word, text):
            shop.record(events.Noted(target=known.id, dead_ends=(await lookup.absence(word),)))


async def _is_known_word(lookup: Lookup, word: str, text: str) -> bool:
    """A tactic, a local, or part of code, whose own errors will tell more."""
    is_local = word.split(".")[0] in {local.name for local in lookup.goal.locals}
    return is_local or "\n" in text or bool(await lookup.bench.worker.knows(lookup.goal, [word, f"{word} x"]))


async def _use_snippet(shop: Shop, known: TargetState, bench: Bench, snippet: Snippet) -> str | None:
    """Offer `snippet` for each open hole of `known`. Return why it is unusable, or None if it is kept or is prose."""
    parsed = await declarations(bench, snippet.text)
    lemmas, reasons, is_kept = parsed.lemmas if parsed else "", list[str](), False
    for hole in bench.open_holes:
        current = bench.holding(known.basis)
        if known.split or hole not in current.open_holes:
            continue
        if parsed:
            proofs, reason = [parsed.proof_of(hole) or "by\n  sorry"], None
        else:
            proofs, reason = await _select_proofs(current, hole, snippet)
        if proofs:
            previous_round = known.rounds
            offer = Offer(shop, known, current, hole, "person", True, shop.settings.search_seconds)
            response = await offer.make(proofs, lemmas)
            if response.kept:
                lemmas, is_kept = "", True
            errors = [
                note
                for _, tried in known.failed
                for note in tried.messages
                if tried.agent == "person" and tried.round > previous_round and note.severity == "error"
            ]
            reason = _describe_error(errors[0]) if errors else response.text
        reasons += [reason] if reason else []
    if is_kept:
        return None
    return await _find_declaration_error(bench, snippet, parsed) or next(iter(reasons), None)


async def _select_proofs(bench: Bench, hole: Hole, snippet: Snippet) -> tuple[list[str], str | None]:
    """Return the readings of `snippet`, as tactics and as a term, that are worth offering for `hole`.

    If there are none, also return Lean's error, unless `snippet` may be prose.
    """
    text, is_block = snippet.text, snippet.origin == "lean-block"
    readings = [text] if re.match(r"\s*by\b", text) else ["by\n" + textwrap.indent(text, "  "), text]
    results = {proof: await bench.check({hole.id: proof}) for proof in readings}
    first_word = re.match(r"[\w'!?]*", text.lstrip())
    unknown = unknown_tactic(readings[0], results[readings[0]])
    starts_with_tactic = bool(first_word and first_word[0] and first_word[0] != unknown)
    # Prose and tactics often parse as a term, which is then no failed attempt.
    is_term = is_block and not starts_with_tactic
    if proofs := [proof for proof in readings if _is_attempt(results[proof], is_term or proof == readings[0])]:
        return proofs, None
    is_prose = text.endswith(".") or (snippet.origin == "inline" and " " not in text)
    if not (is_block or (snippet.origin != "other-block" and starts_with_tactic and not is_prose)):
        return [], None
    if unknown and (starts_with_tactic or "\n" in text):
        return readings[:1], None  # Salvage replaces a tactic that the file lacks.
    return [], _describe_error(results[readings[0 if starts_with_tactic or text[0] == "·" else -1]].errors[0])


def _is_attempt(checked: Checked, is_code: bool) -> bool:
    """Return whether `checked` is the result of a proof attempt. `is_code` is false for what may be prose."""
    return checked.ok or (checked.ran and is_code) or checked.errors[0].kind in _REFUSALS


def _describe_error(error: Note) -> str:
    """Return the text of `error` for the person, without positions in texts that askfirst generated."""
    if error.kind == "askfirst.sorry":
        return "the search could not close the goals that it leaves."
    if error.kind == "askfirst.syntax":
        return "it does not parse: " + re.sub(r"^proof:\d+:\d+: ", "", error.text.removeprefix(IN_LEMMAS))
    return " ".join(error.text.split("\n\n")[0].split())


async def _find_declaration_error(bench: Bench, snippet: Snippet, parsed: Declarations | None) -> str | None:
    """Return why the declarations in `snippet` cannot be used on `bench`. `parsed` holds those that Lean outlined."""
    text, code = snippet.text, blanked(snippet.text)
    found = [piece for piece in pieces(code) if piece.declares]
    if snippet.origin != "lean-block":  # A line of prose can start with a keyword too.
        found = [piece for piece in found if re.search(r":=|=>|\bwhere$", code[piece.start : piece.stop], re.MULTILINE)]
    if not found:
        return None
    existing = {(piece.keyword, piece.written) for piece in pieces(blanked(bench.sheet.source.text))}
    theorems = [piece for piece in found if piece.keyword in _THEOREM_KEYWORDS]
    for piece in found:
        label = " ".join(filter(None, (piece.keyword, piece.written)))
        if piece.keyword == "example" and not theorems:
            return "it is an `example`; give only the proof."
        if piece not in theorems and piece.keyword != "example" and (piece.keyword, piece.written) not in existing:
            return (
                f"it declares `{label}`, and an answer can add only theorems. "
                "Add that to your file and start a new run, or use `let` in the proof."
            )
    lemmas = "\n\n".join(text[piece.start : piece.stop] for piece in theorems)
    checked = await bench.holding(bench.draft.adding({}, lemmas)).probe(bench.open_holes[0])
    if syntax_errors := [error for error in checked.errors if error.kind == "askfirst.syntax"]:
        return _describe_error(syntax_errors[0])
    if not (parsed and (parsed.lemmas or parsed.signature)):
        is_target = any(may_mean(piece.written or "", bench.target.decl) for piece in found)
        return "it repeats the declaration; give only the proof." if is_target else "it has no new theorem."
    original = await declarations(bench, bench.text) if parsed.signature else None
    if original and (original.signature or "").split() != (parsed.signature or "").split():
        return "its proof is of another statement, and fails for this one. `answer --statement` changes a statement."
    return None
