"""The words that a submission may not contain, and a scan for them where there is no syntax tree to screen."""

import re
from collections.abc import Iterable
from importlib import resources

from askfirst.lean.wire import Wire


class BarredWords(Wire):
    """The structure of the same name in `Worker/BarredWords.lean`, which documents each field."""

    keyword_prefixes: tuple[str, ...]
    keywords: tuple[str, ...]
    name_components: tuple[str, ...]
    name_component_prefixes: tuple[str, ...]
    allowed_options: tuple[str, ...]


def _load_barred_words() -> BarredWords:
    """Return the JSON text that the worker compiles in as a raw string literal."""
    source = resources.files("askfirst.lean").joinpath("src/AskFirst/Worker/BarredWords.lean").read_text("utf-8")
    return BarredWords.model_validate_json(source.partition('r#"')[2].partition('"#')[0])


def _join_alternatives(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, words))})"


BARRED_WORDS = _load_barred_words()
_PREFIXES = _join_alternatives((*BARRED_WORDS.keyword_prefixes, *BARRED_WORDS.name_component_prefixes))
_WHOLE_WORDS = _join_alternatives((*BARRED_WORDS.keywords, *BARRED_WORDS.name_components))
_BARRED = re.compile(
    rf"#[a-z]{{2}}\w*|(?<![\w'])(?:{_PREFIXES}\w*|{_WHOLE_WORDS}\b"
    rf"|set_option\s++(?!{_join_alternatives(BARRED_WORDS.allowed_options)}\b)[\w.]*)"
)


def find_barred_words(text: str) -> list[str]:
    """Return the words by which `text` could run code or change what is checked, including those in comments."""
    return _BARRED.findall(text)
