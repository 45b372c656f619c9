"""From the sorries that a worker reports to holes and targets."""

import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from askfirst.lean.modules import Module
from askfirst.lean.splice import offset_of
from askfirst.lean.wire import Command, Opened, Slot, Span
from askfirst.lean.worker import Source
from askfirst.protocol.targets import Hole, Target, names_file

_MARK = re.compile(r"askfirst:\s*leave\b", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    """A file with its targets, in source order."""

    source: Source
    targets: tuple[Target, ...]
    slots: Mapping[str, Slot]
    """By hole id."""
    commands: Sequence[Command]
    preamble: str = ""
    """For a draft: the text above it."""

    def placed(self, fills: Mapping[str, str]) -> dict[Slot, str]:
        return {self.slots[hole]: proof for hole, proof in fills.items()}

    def command_of(self, target: Target) -> int:
        slot = self.slots[target.holes[0].id]
        return next(index for index, command in enumerate(self.commands) if slot in command.holes)

    def span_of(self, target: Target) -> Span:
        command = self.commands[self.command_of(target)]
        return command.start, command.stop

    def text_above(self, target: Target) -> str:
        """All that Lean has read when it comes to the target's declaration."""
        return f"{self.preamble}{self.source.text[: offset_of(self.source.text, self.span_of(target)[0])]}"

    def draft(self, target: Target, name: str, text: str) -> Source:
        """A text that Lean reads as if it stood just above the target's declaration."""
        return Source(self.source.module, text, False, (self.source, self.command_of(target)), name)


def _is_marked(rows: Sequence[str], command: Command) -> bool:
    """Whether the mark is in the declaration, or in the comment lines right above it."""
    above = (rows[i] for i in range(command.start.line - 2, -1, -1))
    comments = itertools.takewhile(lambda row: row.lstrip().startswith("--"), above)
    return any(_MARK.search(row) for row in [*comments, *rows[command.start.line - 1 : command.stop.line]])


def _explain_skip(slot: Slot, module: Module) -> str | None:
    """Return why `slot`, a hole of `module`, is not attempted, naming the sorry to fill first. None if it is."""

    def describe_sorry(decl: str | None, location: str) -> str:
        return f"the sorry in {f'`{decl}`' if decl else 'the example'} ({location})"

    if first := slot.prerequisite:
        line = f":{first.position.line}" if first.position else ""
        location = f"{module.file if first.module == module.name else first.module}{line}"
        return f"it depends on {describe_sorry(first.decl, location)}, which has to be filled first"
    if slot.decides:
        own = describe_sorry(slot.decl, f"{module.file}:{slot.start.line}")
        return f"{own} decides what a definition or statement means, so it has to be filled by you"
    return None


def sheet_of(source: Source, opened: Opened, leave: Sequence[str], axioms: Collection[str]) -> Sheet:
    """An axiom is a target only if it is among `axioms`."""
    file, module, rows = source.module.file, source.module.name, source.text.split("\n")
    file_is_left = any(names_file(name, file, module) for name in leave)
    seen: Counter[str] = Counter()
    slots, targets = {}, []
    for command in opened.commands:
        marked = file_is_left or _is_marked(rows, command)
        holes: dict[str | None, list[Hole]] = {}
        for slot in command.holes:
            if slot.keyword and slot.decl not in axioms:
                continue
            goal = "\n\n".join(slot.goals)
            identity = f"{file}\n{slot.decl}\n{goal}"
            seen[identity] += 1
            hole = Hole(
                id=hashlib.sha256(f"{identity}\n{seen[identity]}".encode()).hexdigest()[:10],
                file=file,
                line=slot.start.line,
                column=slot.start.column,
                decl=slot.decl,
                kind="proof" if slot.is_proof else "data",
                goal=goal,
                left="it is marked to be left" if marked or slot.decl in leave else _explain_skip(slot, source.module),
            )
            slots[hole.id] = slot
            holes.setdefault(slot.decl, []).append(hole)
        for decl, group in holes.items():
            targets.append(Target(file=file, module=module, decl=decl, line=group[0].line, holes=tuple(group)))
    return Sheet(source, tuple(targets), slots, opened.commands)
