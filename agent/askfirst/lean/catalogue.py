"""Finding declarations by a half-remembered name, or by words. One catalogue serves all of a session's files."""

import heapq
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable

_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_FILLER = re.compile(
    "an?|the|is|are|be|there|for|to|that|this|with|in|on|its?|as|by|what|which|does|do|any|lemma|theorem|about"
    "|exist|how|we|i|can|from|name|called|given|return|of|if|then|than|at"
)
_SPELT_IN_NAMES = {
    "add": "addition plus sum +",
    "sub": "subtraction minus difference -",
    "mul": "multiplication times product multiply *",
    "div": "division divide divided quotient /",
    "mod": "modulo remainder %",
    "pow": "power exponent exponential ^",
    "neg": "negation negative",
    "inv": "inverse",
    "le": "most ≤ ≥ bound bounded least",
    "lt": "less smaller greater larger strictly < >",
    "eq": "equal equals equality =",
    "ne": "unequal different distinct nonzero ≠",
    "iff": "equivalent equivalence ↔",
    "mem": "member membership element belongs ∈",
    "comm": "commutative commutativity commute commutes",
    "assoc": "associative associativity",
    "distrib": "distributive distributivity distributes",
    "trans": "transitive transitivity",
    "symm": "symmetric symmetry",
    "refl": "reflexive reflexivity",
    "mono": "monotone monotonic monotonicity",
    "inj": "injective injectivity",
    "pos": "positive",
    "nonneg": "nonnegative",
    "succ": "successor",
    "pred": "predecessor",
    "nil": "empty []",
    "append": "concatenation concatenate ++",
    "cons": "::",
    "dvd": "divides divisible divisor ∣",
    "perm": "permutation",
    "nodup": "duplicate duplicates",
    "nat": "natural",
    "int": "integer",
    "abs": "absolute",
    "max": "maximum",
    "min": "minimum",
    "card": "cardinality",
    "inter": "intersection ∩",
    "subset": "⊆",
    "ext": "extensionality",
    "log": "logarithm",
    "sqrt": "root",
    "zero": "0",
    "one": "1",
    "two": "2 twice double",
}
"""How the library's naming convention writes what people say."""
_SHORT_FOR = {word: short for short, words in _SPELT_IN_NAMES.items() for word in words.split()}


def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", word)


def _parts(text: str) -> list[str]:
    return _PART.findall(text)


class Catalogue:
    def __init__(self) -> None:
        self._names: list[str] = []
        self._modules: list[str] = []
        self._sizes: list[int] = []
        self._named: defaultdict[str, list[int]] = defaultdict(list)
        self._documented: defaultdict[str, list[int]] = defaultdict(list)
        self._stems: dict[str, str] = {}
        self._listed: dict[str, set[str]] = {}

    @property
    def modules(self) -> list[str]:
        return list(self._listed)

    def add(self, module: str, listing: str) -> None:
        """`listing` has a line for each declaration: its name, a tab and its docstring."""
        known = self._listed.setdefault(module, set())
        for line in listing.split("\n")[:-1]:
            name, _, doc = line.partition("\t")
            if name not in known:
                known.add(name)
                number, words = len(self._names), self._words(name)
                self._names.append(name)
                self._modules.append(module)
                self._sizes.append(len(_parts(name)))
                for word in words:
                    self._named[word].append(number)
                for word in self._words(doc) - words if doc else ():
                    self._documented[word].append(number)

    def by_words(self, text: str, visible: Container[str], count: int) -> list[str]:
        """Rare words count most, and more in a name than in a docstring. Of equals, the shorter name wins."""
        said = [word.lower() for token in text.split() for word in _parts(token) or [token]]
        wanted = [
            {_stem(word), _stem(_SHORT_FOR.get(word, word))}
            for word in dict.fromkeys(said)
            if not _FILLER.fullmatch(word)
        ]
        return self._ranked(wanted[:12], visible, count)

    def by_name(self, name: str, visible: Container[str], count: int) -> list[str]:
        """The nearest names: in another namespace, in another letter case or order, or misspelt."""
        from rapidfuzz import fuzz, process

        def spellings(word: str) -> set[str]:
            near = [] if word in self._named else process.extract(word, list(self._named), scorer=fuzz.ratio, limit=3)
            return {word, _stem(_SHORT_FOR.get(word, word)), *(other for other, score, _ in near if score >= 70)}

        def closeness(other: str) -> float:
            ours, theirs = (re.sub(r"[^\w.]|_", "", text.lower()) for text in (name, other))
            tail = ".".join(theirs.split(".")[-1 - ours.count(".") :])
            words = fuzz.token_sort_ratio(*(" ".join(_parts(text)).lower() for text in (name, other)))
            return 2 * fuzz.ratio(ours, tail) + words + fuzz.ratio(name, other) / 2

        candidates = self._ranked([spellings(word) for word in sorted(self._words(name))[:12]], visible, 300)
        return heapq.nlargest(count, candidates, key=closeness)

    def _words(self, text: str) -> set[str]:
        stems = self._stems
        return {stems.get(part) or stems.setdefault(part, _stem(part.lower())) for part in _parts(text)}

    def _ranked(self, wanted: Iterable[Collection[str]], visible: Container[str], count: int) -> list[str]:
        scores: Counter[int] = Counter()
        for spellings in wanted:
            named, documented = (
                set(itertools.chain.from_iterable(index.get(word, ()) for word in spellings))
                for index in (self._named, self._documented)
            )
            weight = round(10 * math.log(1 + len(self._names) / (1 + len(named) + len(documented))))
            scores.update(dict.fromkeys(named, weight))
            scores.update(dict.fromkeys(documented - named, weight // 2))
        modules, sizes = self._modules, self._sizes
        ranked = ((score - 6 * sizes[n], -n) for n, score in scores.items() if modules[n] in visible)
        return [self._names[-n] for _, n in heapq.nlargest(count, ranked)]
