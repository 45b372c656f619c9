"""The throwaway Lake projects on which a toolchain is qualified."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from askfirst.gate.evidence import Examiner
from askfirst.lean import programs
from askfirst.lean.lake import Lake
from askfirst.lean.modules import ModuleGraph
from askfirst.lean.pool import affordable_jobs
from askfirst.lean.project import Project
from askfirst.lean.sandbox import Sandbox
from askfirst.lean.toolchain import Say, Toolchain

LIBRARY = "Case"
_LAKEFILE = f"""name = "qualification"

[[lean_lib]]
name = "{LIBRARY}"
globs = ["{LIBRARY}.+"]
leanOptions = {{ weak.experimental.module = true }}
"""


async def create_project(directory: Path, sources: Mapping[str, str], toolchain: Toolchain, say: Say) -> Examiner:
    """Write a project into `directory` with a module `Case.NAME` for each name in `sources`, and load it."""
    files = {f"{LIBRARY}/{name}.lean": f"{text}\n" for name, text in sources.items()}
    (directory / LIBRARY).mkdir(parents=True)
    for file, text in (files | {"lakefile.toml": _LAKEFILE}).items():
        (directory / file).write_text(text, encoding="utf-8")
    project = await Project.read(directory, toolchain)
    lake = Lake(
        toolchain, project, directory, Sandbox((toolchain.prefix, programs.folder()), (directory,)), lambda _: None
    )
    await lake.load()
    graph = await ModuleGraph.read(project, directory, files, toolchain)
    return Examiner(lake, graph, asyncio.Semaphore(affordable_jobs(None)), say)
