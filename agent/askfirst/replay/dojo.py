"""The real LeanDojo, in a process of its own inside the sandbox. `driver.py` is that process."""

import asyncio
import contextlib
import importlib.util
import json
import shlex
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from askfirst.errors import AskfirstError
from askfirst.lean import process
from askfirst.lean.lake import Lake
from askfirst.lean.modules import Module
from askfirst.lean.programs import Program
from askfirst.lean.toolchain import Say
from askfirst.trace.events import Step

ENTRY = '(by fail "lean_dojo_repl"; sorry)'
_DRIVER = Path(__file__).with_name("driver.py")
_LOADING_SECONDS = 600
_SLACK = 3
"""A tactic gets this many times its CPU time by the clock, since it runs behind the other work."""


class CannotServe(Exception):
    pass


@dataclass(frozen=True)
class Walk:
    start: tuple[str, ...]
    steps: tuple[Step, ...]
    failure: str | None


def _package() -> Path | None:
    spec = importlib.util.find_spec("lean_dojo")
    return Path(spec.origin).parent if spec and spec.origin else None


def is_installed() -> bool:
    return _package() is not None


def _plugin(package: Path) -> Program:
    """LeanDojo's own loop, but for one line that drops the auxiliary lemmas of `grind` and `omega`."""
    source = (package / "interaction" / "Lean4Repl.lean").read_text(encoding="utf-8")
    mended = source.replace("  ts0.restore\n  let pf ←", "  let pf ←")
    return Program("AskFirst.Dojo", is_plugin=True, borrowed=(("AskFirst.Lean4Repl", mended),))


def _patience(seconds: float, steps: int) -> float:
    """LeanDojo limits only its waits for a line from Lean. This is for the whole of a replay."""
    return _LOADING_SECONDS + _SLACK * seconds * (steps + 1)


class Dojo:
    def __init__(self, lake: Lake, say: Say) -> None:
        self._lake = lake
        self._say = say
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._child: asyncio.subprocess.Process | None = None
        self._unfit: str | None = None

    async def walk(
        self, above: str, declaration: str, module: Module, tactics: Sequence[str], expected: bool, seconds: float
    ) -> Walk:
        """The proofs above are skipped for speed, unless that makes a proof fail that is `expected` to work."""
        try:
            walk = await self._walk(
                f"{above}set_option debug.proofAsSorry false in\n{declaration}", module, tactics, seconds, True
            )
            if walk.failure is None or not expected:
                return walk
        except CannotServe:
            if self._unfit or not expected:
                raise
        return await self._walk(above + declaration, module, tactics, seconds, False)

    async def close(self) -> None:
        if self._child:
            await process.stop(self._child)
        if self._scratch:
            self._scratch.cleanup()
        self._child = self._scratch = None

    async def _walk(self, text: str, module: Module, tactics: Sequence[str], seconds: float, skipping: bool) -> Walk:
        child, setup = await self._start(), await self._lake.setup(module)
        assert child.stdin and child.stdout and self._scratch
        options = setup["options"] | {"Elab.async": False, "debug.proofAsSorry": skipping, "warningAsError": False}
        Path(self._scratch.name, "setup.json").write_text(json.dumps(setup | {"options": options}), encoding="utf-8")
        request = {
            "text": text.replace("\r\n", "\n"),
            "tactics": tactics,
            "loading": _LOADING_SECONDS,
            "seconds": _SLACK * seconds,
        }
        child.stdin.write(json.dumps(request).encode() + b"\n")
        line = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_patience(seconds, len(tactics))):
                line = await child.stdout.readline()
        if not line:
            await self.close()
            self._unfit = "it did not answer in time" if line is None else "its process stops as it starts"
            raise CannotServe(self._unfit)
        reply = json.loads(line)
        if "fault" in reply:
            raise CannotServe(reply["fault"])
        return Walk(
            tuple(reply["start"]), tuple(Step.model_validate(step) for step in reply["steps"]), reply["failure"]
        )

    async def _start(self) -> asyncio.subprocess.Process:
        package, lake = _package(), self._lake
        if self._unfit or not package:
            raise CannotServe(self._unfit)
        if not self._child:
            try:
                plugin = await _plugin(package).ensure(lake.toolchain, self._say)
            except AskfirstError as cause:
                self._unfit = str(cause)
                raise CannotServe(self._unfit) from None
            self._scratch = tempfile.TemporaryDirectory(prefix="askfirst-dojo-")
            scratch = Path(self._scratch.name)
            # LeanDojo runs `lake env lean`, which would build without the project's options.
            lean = [str(lake.toolchain.tool("lean")), f"--plugin={plugin}", f"--setup={scratch / 'setup.json'}"]
            run = f'file="$PWD/$5"; cd {shlex.quote(str(lake.folder))} && exec {shlex.join(lean)} "$3" "$file"'
            (scratch / "lake").write_text(f"#!/bin/sh\n{run}\n", encoding="utf-8")
            (scratch / "lake").chmod(0o700)
            env = {"PYTHONPATH": str(package.parent), "PYTHON_DOTENV_DISABLED": "1", "HOME": str(scratch)}
            env |= {"DISABLE_REMOTE_CACHE": "1", "CACHE_DIR": str(scratch / "cache")}
            readable = [Path(sys.prefix), Path(sys.base_prefix), package.parent, _DRIVER.parent]
            self._child = await lake.start_beside([sys.executable, "-P", _DRIVER], readable, scratch, env)
        return self._child
