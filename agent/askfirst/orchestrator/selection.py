"""The modules that the names given with `--only` refer to, found before anything is built."""

import re
from collections.abc import Collection
from pathlib import Path

from askfirst.lean.modules import Module, ModuleGraph
from askfirst.lean.names import last_word
from askfirst.protocol.targets import names_file

_DECLARATION_KEYWORD = rb"\b(?:theorem|lemma|def|abbrev|instance|axiom|opaque|structure|class|inductive)\s+"


def is_path(name: str) -> bool:
    """Return whether `name` is spelt like a file or a directory, and so is unlikely to be a declaration."""
    return name.endswith(".lean") or ("/" in name and "«" not in name)


def list_declaration_names(names: Collection[str], graph: ModuleGraph) -> set[str]:
    """Return those of `names` that name no file, directory or module of `graph`."""
    return {name for name in names if not any(names_file(name, module.file, module.name) for module in graph)}


def select_modules(names: Collection[str], graph: ModuleGraph, folder: Path) -> list[Module]:
    """Return the modules of `graph`, whose sources are in `folder`, that `names` refer to, or all if it is empty.

    For a declaration this is a guess: the modules that seem to declare its last component, or else that mention it.
    """
    selected = {m.name for m in graph if not names or any(names_file(name, m.file, m.name) for name in names)}
    decls = list_declaration_names(names, graph)
    sources = {module.name: (folder / module.file).read_bytes() for module in graph} if decls else {}
    for decl in decls:
        word = last_word(decl)
        declaration = re.compile(_DECLARATION_KEYWORD + rb"(?:\S*\.)?" + re.escape(word) + rb"(?![\w'])")
        mentioning = [name for name, source in sources.items() if word in source]
        declaring = [name for name in mentioning if declaration.search(sources[name])]
        selected.update(declaring if declaring or is_path(decl) else mentioning)
    return [module for module in graph if module.name in selected]
