"""Module names, in one spelling whichever way Lean or a lakefile quotes them."""

import re
from collections.abc import Iterable


def parts_of(name: str) -> tuple[str, ...]:
    return tuple(quoted or plain for quoted, plain in re.findall(r"«([^»]*)»|([^.]+)", name))


def name_of(parts: Iterable[str]) -> str:
    return ".".join(part if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_']*", part) else f"«{part}»" for part in parts)


def canonical(name: str) -> str:
    return name_of(parts_of(name)) if not name.isascii() else name


def last_word(decl: str) -> bytes:
    """The part of a declaration's name that its source has to spell out."""
    return "".join(parts_of(decl)[-1:]).encode(errors="replace")


def may_mean(name: str, decl: str | None) -> bool:
    """Whether a name is a declaration's, with any of its namespaces left out."""
    return decl is not None and f".{decl}".endswith(f".{name.removeprefix('_root_.')}")
