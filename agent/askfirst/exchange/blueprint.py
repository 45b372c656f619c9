"""A leanblueprint project: the mission in its nodes, and where their marks disagree with Lean."""

import graphlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from askfirst import chains
from askfirst.errors import AskfirstError
from askfirst.exchange.blueprint_reader import BlueprintReader, Node
from askfirst.paths import is_inside_repository
from askfirst.protocol.mission import Mission, Passage
from askfirst.record import Record

_MAIN_FILES = [
    Path(directory, name) for directory in ("", "src", "blueprint/src") for name in ("web.tex", "content.tex")
]
_NOT_THEOREMS = ("definition", "remark", "example")

Known = Literal["proved", "conditional", "open", "elsewhere"]


class Disagreement(Record):
    file: str
    line: int
    label: str
    decl: str | None
    kind: Literal["overstated", "understated"]
    reason: str


def read(path: Path, project: Path) -> list[Node]:
    """Return the statements of the blueprint at `path`, which is its main file or a directory above that.

    It may read only files in the repository of `project` or, if `path` is elsewhere, in its own.
    """
    main = next((path / name for name in _MAIN_FILES if (path / name).is_file()), None) if path.is_dir() else path
    if not main:
        raise AskfirstError(f"{path} has no web.tex or content.tex; name the blueprint's main file.")
    own_directory = path if path.is_dir() else path.resolve().parent.parent
    boundary = project if is_inside_repository(project, path.absolute()) else own_directory
    try:
        return BlueprintReader(main.absolute(), project.resolve(), boundary.resolve()).read_nodes()
    except RecursionError:
        raise AskfirstError(f"{main.name} nests its groups or its files too deeply.") from None


def mission(nodes: list[Node]) -> Mission:
    """Return the mission in `nodes`, whose milestones are the theorems that its goal uses.

    The goal is the theorem with the highest `goal_priority` and, among those, the longest chain of dependencies.
    """
    by_label = {node.label: node for node in nodes}
    first_labels = {label: node.label for node in nodes for label in node.labels}
    under = {
        node.label: [first_labels[used] for used in node.uses if used in first_labels and used not in node.labels]
        for node in nodes
    }
    try:
        depths = chains.depths(under)
    except graphlib.CycleError as error:
        raise AskfirstError(f"These nodes of the blueprint use each other: {' → '.join(error.args[1])}.") from None
    if not (theorems := [node for node in nodes if node.decls and node.kind not in _NOT_THEOREMS]):
        raise AskfirstError("The blueprint has no theorem with a \\lean{…} mark, so it names no goal.")
    goal = max(reversed(theorems), key=lambda node: (node.goal_priority, depths[node.label]))
    needed = {goal.label}
    for label in reversed(depths):
        needed.update(under[label] if label in needed else ())
    stages = sorted((node for node in theorems if node.label in needed), key=lambda node: depths[node.label])

    def passage(node: Node) -> Passage:
        used = ", ".join(f"`{decl}`" for label in dict.fromkeys(under[node.label]) for decl in by_label[label].decls)
        proof, uses = f" Proof: {node.proof.text}" if node.proof else "", f" It uses {used}." if used else ""
        return Passage(text=f"{node.kind.capitalize()}: {node.text}{proof}{uses}", names=tuple(node.decls))

    return Mission(
        goal=goal.decls[0],
        milestones=tuple(dict.fromkeys(decl for node in stages for decl in node.decls if decl != goal.decls[0])),
        passages=tuple(passage(node) for node in nodes if node.decls),
        is_blueprint=True,
    )


def disagreements(nodes: list[Node], known: Mapping[str, Known]) -> Iterator[Disagreement]:
    """A proof's mark speaks of that proof alone, so it is right on one that rests on other sorries."""

    def at(place: Node, decl: str | None, overstated: bool, reason: str) -> Disagreement:
        kind: Literal["overstated", "understated"] = "overstated" if overstated else "understated"
        return Disagreement(file=place.file, line=place.line, label=node.label, decl=decl, kind=kind, reason=reason)

    for node in (node for node in nodes if "mathlibok" not in node.marks):
        claim = node.proof if node.proof and node.proof.is_marked else node if node.is_marked else None
        missing = [decl for decl in node.decls if decl not in known]
        unfinished = [decl for decl in node.decls if known.get(decl) == "open"]
        if claim and not node.decls:
            yield at(claim, None, True, "it is marked \\leanok, but names no declaration")
        yield from (
            at(node, decl, True, "it is marked \\leanok, but Lean has no such declaration") for decl in missing if claim
        )
        if claim and claim is node.proof:
            yield from (at(claim, decl, True, "its proof is marked \\leanok, but has a sorry") for decl in unfinished)
        if node.decls and not missing and not node.is_marked:
            yield at(node, node.decls[0], False, "it is stated in Lean, but not marked \\leanok")
        if node.decls and not (missing or unfinished) and node.proof and not node.proof.is_marked:
            yield at(node.proof, node.decls[0], False, "its proof is complete in Lean, but not marked \\leanok")
