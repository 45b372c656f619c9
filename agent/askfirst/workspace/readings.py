"""What the worker found in each file, kept for as long as nothing under that file changes."""

from pathlib import Path

from askfirst import kept
from askfirst.lean.lake import Lake
from askfirst.lean.modules import Module, ModuleGraph
from askfirst.lean.wire import Opened
from askfirst.record import digest


class Readings:
    def __init__(self, folder: Path, lake: Lake, graph: ModuleGraph, ground: object) -> None:
        """`ground` is data that changes when anything outside the modules does."""
        self._folder = folder
        self.stamps = graph.stamps(lambda module: (ground, (lake.folder / module.file).read_bytes()))
        """For each module: a digest of its text and of all that it is read with."""

    def get(self, module: Module) -> Opened | None:
        text = kept.recall(self._folder / digest(module.file), self.stamps[module.name])
        return Opened.model_validate_json(text) if text else None

    def put(self, module: Module, opened: Opened) -> None:
        kept.keep(self._folder / digest(module.file), self.stamps[module.name], opened.model_dump_json())
