"""What the search needs to know of a goal, guessed from the way in which Lean prints it. Pure."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from askfirst.lean import text
from askfirst.lean.wire import Definition, Goal, Local

_CONNECTIVES = {
    **{"↔": "Iff", "→": "∀", "∨": "Or", "∧": "And", "¬": "Not", "=": "Eq", "≠": "Ne", "≤": "LE.le", "<": "LT.lt"},
    **{"≥": "GE.ge", ">": "GT.gt", "∈": "Membership.mem", "∉": "Not", "∣": "Dvd.dvd", "×": "Prod"},
}
"""The loosest first."""
_NOTATION = {"ℕ": "Nat", "ℤ": "Int", "ℚ": "Rat", "ℝ": "Real", "Type": "Sort", "Prop": "Sort"}
_CONSTRUCTORS = {"And": 1, "Iff": 1, "Exists": 1, "Prod": 1, "Or": 2, "Bool": 2, "Option": 2, "Sum": 2, "Fin": 1}
_PROPOSITIONS = {*_CONNECTIVES.values(), "Exists", "True", "False"} - {"∀", "Prod"}
_WORD = re.compile(r"[^\W\d][\w'!?]*")
_HIDDEN = re.compile(r"[\w'!?]+✝[⁰¹²³⁴-⁹]*")


@dataclass(frozen=True)
class Defined:
    """A definition of the project."""

    name: str
    module: str
    words: frozenset[str]
    """Those that follow its name."""


def definitions_in(source: str, module: str) -> Iterator[Defined]:
    code = text.blanked(source)
    for piece in text.pieces(code):
        if piece.keyword in ("def", "abbrev") and piece.decl and piece.written:
            rest = code[piece.at + len(piece.written) : piece.stop]
            if not text.SORRY.search(rest):
                yield Defined(piece.decl, module, frozenset(_WORD.findall(rest)))


def goals_in(message: str) -> list[str]:
    """Lean runs the messages of one place together, with or without a blank line."""
    return re.findall(r"(?=\S).*?⊢.*?(?=\n(?! )|\Z)", message, re.DOTALL)


def head_of(type_: str) -> str:
    top = text.outermost(type_)
    bare = re.split(r"[∀∃]|\b(?:fun|if|match)\b", top)[0]
    if top[:1] in "∀∃":
        return "∀" if top[:1] == "∀" else "Exists"
    for sign, head in _CONNECTIVES.items():
        if bare.startswith(sign) if sign == "¬" else f" {sign} " in bare:
            return head
    first = match[0] if (match := re.match(text.NAME, top)) else ""
    return _NOTATION.get(first, first)


def view(id: int, printed: str, defined: Mapping[str, list[Defined]]) -> Goal:
    """`defined` is by the last part of each name. Hypotheses that have no name get one."""
    tag, printed = (
        (match[1], match[2]) if (match := re.match(r"case (\S+)\n(.*)", printed, re.DOTALL)) else ("", printed)
    )
    names, taken = dict[str, str](), set(_WORD.findall(_HIDDEN.sub("", printed)))
    for name, type_ in entries_of(printed):
        if "✝" in name:
            base = name.partition("✝")[0]
            stem = "ih" if "ih" in base else "h" if _is_proof(base, type_) else base
            taken.add(new := next(n for i in itertools.count() if (n := f"{stem}_{i}" if i else stem) not in taken))
            names[name] = new
    printed = _HIDDEN.sub(lambda hidden: names.get(hidden[0], hidden[0]), printed)
    entries, target = list(entries_of(printed)), " ".join(printed.rpartition("⊢")[2].split())
    facts = " ".join([target, *(type_ for name, type_ in entries if _is_proof(name, type_))])
    variables, mentioned = [name for name, _ in entries], set(_WORD.findall(facts))

    def local(name: str, type_: str) -> Local:
        head, is_proof = head_of(type_), _is_proof(name, type_)
        is_setting = head == "Sort" or name.startswith("inst")
        is_inductive = not (is_setting or head in ("", "∀", *variables, *_PROPOSITIONS))
        return Local(
            name=name,
            head=head,
            kind=head,
            is_proof=is_proof,
            constructors=_CONSTRUCTORS.get(head, 2 if is_inductive else None),
            recursive=is_inductive and head not in _CONSTRUCTORS,
            used=name in mentioned,
            fits=type_ == target,
            is_setting=is_setting,
            needs=tuple(word for word in variables if word in _WORD.findall(type_)),
            blocks=0,
        )

    definitions = tuple(_definitions(facts, variables, defined))
    return Goal(
        id=id,
        text=printed,
        tag=tag.rpartition(".")[2],
        names=tuple(names.values()),
        head=head_of(target),
        is_proof=True,
        entangled=bool(re.search(r"(?<![\w'\]])\?\w", printed)),
        branches=not mentioned.isdisjoint(("if", "bif", "match")),
        locals=tuple(itertools.starmap(local, entries)),
        definitions=definitions,
        conclusion=head_of(_conclusion(target)),
        subjects=tuple(definition.name for definition in definitions if not definition.depth),
        scrutinees=(),
        witnesses=(),
    )


def entries_of(printed: str) -> Iterator[tuple[str, str]]:
    for entry in re.split(r"\n(?=\S)", printed.rpartition("⊢")[0].rstrip()):
        names, _, type_ = " ".join(entry.split()).partition(" : ")
        yield from ((name, type_.partition(" := ")[0]) for name in names.split())


def _conclusion(type_: str) -> str:
    while head_of(type_) == "∀" and (cut := text.outermost(type_).find("," if type_[:1] == "∀" else "→")) >= 0:
        type_ = type_[cut + 1 :].strip()
    return type_


def _is_proof(name: str, type_: str) -> bool:
    return head_of(_conclusion(type_)) in _PROPOSITIONS or bool(re.match(r"i?h(?!ead|eap|eight)", name))


def _definitions(facts: str, variables: list[str], defined: Mapping[str, list[Defined]]) -> Iterator[Definition]:
    """Those that the facts mention, and those behind them."""
    seen, layer = set(variables), set(_WORD.findall(facts))
    arguments = "|".join(map(re.escape, variables)) or "(?!)"
    for depth in range(3):
        found = [(word, one) for word in sorted(layer - seen) for one in defined.get(word, ())[-1:]]
        seen, layer = seen | layer, {word for _, one in found for word in one.words}
        for word, one in found:
            calls = re.findall(rf"(?<![\w.']){re.escape(word)}(?: (?:{arguments})(?![\w.']))+", facts)
            yield Definition(
                name=one.name,
                module=one.module,
                recursive=word in one.words,
                depth=depth,
                calls=tuple(dict.fromkeys(calls)) if word in one.words else (),
            )
