"""Reads the statements and proofs in a blueprint's LaTeX by the rules of leanblueprint, without running TeX."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pylatexenc import latexwalker, macrospec

from askfirst.errors import AskfirstError
from askfirst.paths import resolve_inside_repository
from askfirst.text_files import read_text

MAX_BYTES = 2_000_000
MAX_FILES = 20_000
"""LeanArchitect writes one file for each node."""
_MARKS = ("label", "lean", "uses", "proves", "leanok", "mathlibok", "notready", "discussion")
_LIST_MARKS = ("lean", "uses")
_INPUTS = ("input", "include", "subfile")
_SECTIONS = ("part", "chapter", "section", "subsection", "subsubsection", "paragraph")
_STATEMENT_KINDS = ("definition", "lemma", "proposition", "theorem", "corollary", "remark", "example")
_IGNORED_ENVIRONMENTS = ("comment", "verbatim", "lstlisting", "minted")
_MACRO_ARGUMENTS = {
    **dict.fromkeys((*_MARKS, *_INPUTS, "github", "inputleannode", "inputleanmodule"), "{"),
    **dict.fromkeys(("leanok", "mathlibok", "notready"), ""),
    **dict.fromkeys(("newleannode", "newleanmodule"), "{{"),
    **dict.fromkeys(("newcommand", "renewcommand", "providecommand"), "*{[[{"),
    "newtheorem": "*{[{",
    "title": "[{",
}
_GOAL_MARK = re.compile(r"%\s*askfirst:\s*goal\b", re.IGNORECASE)


@dataclass
class Node:
    """A theorem, lemma or definition, with its proof."""

    kind: str
    file: str
    line: int
    text: str
    marks: dict[str, list[str]]
    proof: Node | None = field(default=None, repr=False)
    goal_priority: int = 0
    """2 if a comment marks it as the goal, 1 if its label is the project's name, and otherwise 0."""

    @property
    def labels(self) -> list[str]:
        return self.marks.get("label", [])

    @property
    def label(self) -> str:
        return next(iter(self.labels), "") or f"{self.file}:{self.line}"

    @property
    def decls(self) -> list[str]:
        return self.marks.get("lean", [])

    @property
    def uses(self) -> list[str]:
        return [*self.marks.get("uses", ()), *(self.proof.uses if self.proof else ())]

    @property
    def is_marked(self) -> bool:
        return "leanok" in self.marks or "mathlibok" in self.marks


@dataclass(frozen=True)
class _SourceFile:
    path: Path
    name: str
    """Its path relative to the project, for messages."""
    walker: Any


class BlueprintReader:
    """Reads the blueprint with the main file `main`, and refuses files outside the repository of `boundary`."""

    def __init__(self, main: Path, project: Path, boundary: Path) -> None:
        self._main, self._project, self._boundary = main, project, boundary
        self._context = latexwalker.get_default_latex_context_db()
        macros = [macrospec.MacroSpec(name, arguments) for name, arguments in _MACRO_ARGUMENTS.items()]
        self._context.add_context_category("blueprint", macros=macros, prepend=True)
        self._visited_files = set[Path]()
        self._is_in_preamble = False
        self._project_names = {project.name}
        self._kind_by_environment = {kind: kind for kind in _STATEMENT_KINDS}
        self._generated_content: dict[tuple[str, str], tuple[list[Any], _SourceFile]] = {}
        """What LeanArchitect has defined, by the macro that inputs it and that macro's argument."""
        self._statements: list[Node] = []
        self._previous_statement: Node | None = None
        self._proofs: list[tuple[Node, Node | None]] = []
        """Each proof, with the statement that precedes it in its section."""

    def read_nodes(self) -> list[Node]:
        """Return the statements in document order, with their proofs attached."""
        self._read_file(resolve_inside_repository(self._boundary, self._main, "The blueprint's main file"))
        by_label = {label: node for node in self._statements for label in node.labels}
        for proof, previous_statement in self._proofs:
            if statement := by_label.get(next(iter(proof.marks.get("proves", ())), ""), previous_statement):
                statement.proof = proof
        project_names = set(map(_normalize_name, self._project_names)) - {""}
        for node in self._statements:
            node.marks["label"] = [label for label in node.labels if by_label[label] is node]
            is_eponymous = any(_normalize_name(label.rpartition(":")[2]) in project_names for label in node.labels)
            node.goal_priority = max(node.goal_priority, int(is_eponymous))
        return self._statements

    def _read_file(self, path: Path) -> None:
        if path in self._visited_files:
            return
        self._visited_files.add(path)
        if len(self._visited_files) > MAX_FILES:
            raise AskfirstError(f"The blueprint has more than the limit of {MAX_FILES:,} files.")
        walker = latexwalker.LatexWalker(read_text(path, MAX_BYTES), self._context, tolerant_parsing=True)
        name = path.relative_to(self._project).as_posix() if path.is_relative_to(self._project) else path.name
        elements = walker.get_latex_nodes()[0]
        self._is_in_preamble |= any(getattr(element, "environmentname", None) == "document" for element in elements)
        self._read_elements(elements, _SourceFile(path, name, walker))

    def _read_elements(self, elements: list[Any], source: _SourceFile) -> None:
        for element in _skip_disabled(elements):
            if isinstance(element, latexwalker.LatexMacroNode):
                self._read_macro(element, source)
            elif isinstance(element, latexwalker.LatexGroupNode):
                self._read_elements(element.nodelist, source)
            elif isinstance(element, latexwalker.LatexEnvironmentNode):
                self._read_environment(element, source)

    def _read_macro(self, macro: Any, source: _SourceFile) -> None:
        name, groups = macro.macroname, _get_argument_groups(macro)
        argument = _get_argument_text(macro)
        if name in _SECTIONS:
            self._previous_statement = None
        elif name in _INPUTS:
            unbraced_name = re.compile(r"\\\w+\s+([^\s{}%\\]+)").match(source.walker.s, macro.pos)
            self._read_input(unbraced_name[1] if unbraced_name else argument, source)
        elif name in ("github", "title"):
            self._project_names.add(argument.rstrip("/").rpartition("/")[2])
        elif name == "newtheorem" and len(groups) == 2:
            self._kind_by_environment[argument] = _get_group_text(groups[1]).lower()
        elif name in ("newleannode", "newleanmodule") and len(groups) == 2:
            self._generated_content[name.replace("new", "input"), argument] = groups[1].nodelist, source
        elif name in ("inputleannode", "inputleanmodule") and "#" not in argument:
            if (name, argument) not in self._generated_content:
                raise AskfirstError(
                    f"{source.name} has \\{name}{{{argument}}}, which no file that it has read defines. "
                    "Run `lake build :blueprint`, and \\input the library's file first."
                )
            elements, origin = self._generated_content[name, argument]
            self._generated_content[name, argument] = [], origin  # Like a file, it is read once.
            self._read_elements(elements, origin)

    def _read_input(self, name: str, source: _SourceFile) -> None:
        """Read the file `name` that `source` inputs. A preamble may input files of TeX itself, which are skipped."""
        if not name or "#" in name:  # It is a parameter in a macro's definition.
            return
        directories = (self._main.parent, source.path.parent, self._project)
        candidates = (directory / file_name for directory in directories for file_name in (f"{name}.tex", name))
        if path := next(filter(Path.is_file, candidates), None):
            self._read_file(resolve_inside_repository(self._boundary, path, f"In {source.name}, the input"))
        elif not self._is_in_preamble:
            advice = " Run `lake build :blueprint` to generate it." if ".lake" in Path(name).parts else ""
            raise AskfirstError(f"{source.name} inputs {name}, which is not a file of the blueprint.{advice}")

    def _read_environment(self, environment: Any, source: _SourceFile) -> None:
        name = environment.environmentname
        if name in _IGNORED_ENVIRONMENTS:
            return
        if name == "document":
            self._is_in_preamble = False
        kind = self._kind_by_environment.get(name.rstrip("*"))
        node = _build_node(environment, kind or name, source)
        if name == "proof":
            self._proofs.append((node, self._previous_statement))
            context, successor = None, self._previous_statement
        elif kind or (name != "document" and node.marks.keys() - {"label"}):
            self._statements.append(node)
            context = successor = node
        else:
            self._read_elements(environment.nodelist, source)
            return
        self._previous_statement = context
        self._read_elements(environment.nodelist, source)
        self._previous_statement = successor


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _skip_disabled(elements: list[Any]) -> Iterator[Any]:
    """Yield `elements` without those between `\\iffalse` and its `\\else` or `\\fi`."""
    depth = 0
    for element in elements:
        name = getattr(element, "macroname", "")
        if name == "iffalse" or (depth and name.startswith("if") and name not in ("iff", "ifthenelse")):
            depth += 1
        elif depth and (name == "fi" or (name == "else" and depth == 1)):
            depth -= 1
        elif not depth:
            yield element


def _flatten_groups(elements: list[Any]) -> Iterator[Any]:
    for element in _skip_disabled(elements):
        yield from _flatten_groups(element.nodelist) if isinstance(element, latexwalker.LatexGroupNode) else [element]


def _get_arguments(element: Any) -> list[Any]:
    return [argument for argument in element.nodeargd.argnlist if argument] if element.nodeargd else []


def _get_argument_groups(macro: Any) -> list[Any]:
    """Return the arguments of `macro` that are in braces."""
    return [argument for argument in _get_arguments(macro) if getattr(argument, "delimiters", None) == ("{", "}")]


def _get_group_text(group: Any) -> str:
    return " ".join(re.sub(r"(?<!\\)%.*|[{}]|\\(?=_)", "", group.latex_verbatim()).split())


def _get_argument_text(macro: Any) -> str:
    """Return the text of the first argument of `macro` that is in braces."""
    return "".join(map(_get_group_text, _get_argument_groups(macro)[:1]))


def _build_node(environment: Any, kind: str, source: _SourceFile) -> Node:
    """Return the node of the given `kind` for the LaTeX `environment` in `source`."""
    marks: dict[str, list[str]] = {}
    is_goal = False
    for element in _flatten_groups([*_get_arguments(environment), *environment.nodelist]):
        if (name := getattr(element, "macroname", None)) in _MARKS:
            argument = _get_argument_text(element)
            values = argument.split(",") if name in _LIST_MARKS else [argument]
            marks.setdefault(name, []).extend(filter(None, map(str.strip, values)))
        elif isinstance(element, latexwalker.LatexCommentNode):
            is_goal |= bool(_GOAL_MARK.match(element.latex_verbatim()))
    prose = (
        "\n" if isinstance(element, latexwalker.LatexCommentNode) else element.latex_verbatim()
        for element in _skip_disabled(environment.nodelist)
        if getattr(element, "macroname", None) not in _MARKS and getattr(element, "environmentname", None) != "proof"
    )
    line = source.walker.pos_to_lineno_colno(environment.pos)[0]
    return Node(kind, source.name, line, " ".join("".join(prose).split()), marks, goal_priority=2 * is_goal)
