"""Confinement of Lean and Lake: no network, and no access to files other than the listed ones."""

import functools
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from askfirst.errors import AskfirstError

_ENV = "/usr/bin/env"
_TEMPORARY_DIRECTORY = ".askfirst-tmp"
_LINUX_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/localtime"),
)
_MACOS_PATHS = (
    *("/usr", "/bin", "/sbin", "/opt/homebrew", "/nix/store", "/Library/Developer", "/Applications/Xcode.app"),
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/private/etc/localtime"),
    *("/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select", "/dev/random", "/dev/urandom"),
)
_SEATBELT_RULES = """(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero"))
"""


@dataclass(frozen=True)
class Sandbox:
    """The paths that a process may read, and the directories that it may also write."""

    readable: tuple[Path, ...]
    writable: tuple[Path, ...] = ()

    def read_only(self) -> Sandbox:
        return Sandbox((*self.readable, *self.writable))

    def wrap(self, argv: Sequence[str | Path], cwd: Path, variables: Mapping[str, str] | None = None) -> list[str]:
        """Return the command that runs `argv` confined, to be started in `cwd`.

        `variables` are added to the environment once the process is confined. A search path for programs or libraries
        that includes a build directory belongs there, since the sandbox's own launcher must load nothing from it.
        """
        require_confinement()
        mechanism = get_mechanism()
        prefix = _LAUNCHERS[mechanism](self, cwd, variables or {}) if mechanism else _assign_variables(variables or {})
        return [*prefix, *map(str, argv)]

    def get_temporary_directory(self) -> Path | None:
        """Return the `TMPDIR` for a mechanism that cannot mount a private `/tmp`."""
        return self.writable[0] / _TEMPORARY_DIRECTORY if self.writable else None


def _assign_variables(variables: Mapping[str, str]) -> list[str]:
    return [_ENV, *(f"{name}={value}" for name, value in variables.items())] if variables else []


def _build_bubblewrap_prefix(sandbox: Sandbox, cwd: Path, variables: Mapping[str, str]) -> list[str]:
    if not (bwrap := shutil.which("bwrap")):
        raise FileNotFoundError("it is not installed")
    # The mount of an inner directory has to come after that of the directory around it.
    mounts = [(path, "--ro-bind-try") for path in map(Path, _LINUX_PATHS)] + sorted(
        {(path, "--ro-bind-try") for path in sandbox.readable} | {(path, "--bind") for path in sandbox.writable}
    )
    return [
        *(bwrap, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"),
        *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--chdir", str(cwd)),
        *(word for path, flag in mounts for word in (flag, str(path), str(path))),
        *(word for variable in {"TMPDIR": "/tmp", **variables}.items() for word in ("--setenv", *variable)),
    ]


def _build_landlock_prefix(sandbox: Sandbox, _cwd: Path, variables: Mapping[str, str]) -> list[str]:
    if not (library := importlib.util.find_spec("landlockpy")) or not library.origin:
        raise FileNotFoundError("the package landlockpy is not installed")
    policy = {
        "library": Path(library.origin).parent.parent,
        "readable": [*_LINUX_PATHS, *sandbox.readable],
        "writable": sandbox.writable,
        "temporary": sandbox.get_temporary_directory(),
        "variables": dict(variables),
    }
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name("landlock.py")), json.dumps(policy, default=str)]


def _build_seatbelt_prefix(sandbox: Sandbox, _cwd: Path, variables: Mapping[str, str]) -> list[str]:
    """Paths are passed as parameters, so that no file name is read as part of the profile."""
    if not (sandbox_exec := shutil.which("sandbox-exec")):
        raise FileNotFoundError("it is not installed")
    grants: dict[str, Iterable[Path]] = {
        "file-read* file-map-executable": [*map(Path, _MACOS_PATHS), *sandbox.readable, *sandbox.writable],
        "file-write*": sandbox.writable,
    }
    rules = [(operations, path.resolve()) for operations, paths in grants.items() for path in paths]
    profile = "".join(f'(allow {rule[0]} (subpath (param "PATH{index}")))\n' for index, rule in enumerate(rules))
    if temporary_directory := sandbox.get_temporary_directory():
        temporary_directory.mkdir(exist_ok=True)
        variables = {"TMPDIR": str(temporary_directory), **variables}
    parameters = (word for index, (_, path) in enumerate(rules) for word in ("-D", f"PATH{index}={path}"))
    return [sandbox_exec, "-p", _SEATBELT_RULES + profile, *parameters, *_assign_variables(variables)]


_LAUNCHERS: dict[str, Callable[[Sandbox, Path, Mapping[str, str]], list[str]]] = {
    "bubblewrap": _build_bubblewrap_prefix,
    "Landlock": _build_landlock_prefix,
    "sandbox-exec": _build_seatbelt_prefix,
}


@functools.cache
def _probe_mechanism(mechanism: str, _search_path: str | None) -> str | None:
    """Return why `mechanism` cannot run a trivial command, or None if it can. `_search_path` keys the cache."""
    try:
        command = [*_LAUNCHERS[mechanism](Sandbox(()), Path("/"), {}), _ENV]
        done = subprocess.run(command, cwd="/", env={}, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except OSError as error:
        return str(error)
    return (done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}") if done.returncode else None


def _read_switch() -> str:
    """The switch is no setting, because a change under review can edit the settings."""
    return os.environ.get("ASKFIRST_SANDBOX", "").lower()


def _list_candidates() -> list[str]:
    selected = [mechanism for mechanism in _LAUNCHERS if mechanism.lower() == _read_switch()]
    return selected or (["sandbox-exec"] if sys.platform == "darwin" else ["bubblewrap", "Landlock"])


def is_disabled() -> bool:
    """Return whether the person has turned the sandbox off with `ASKFIRST_SANDBOX`."""
    return _read_switch() in ("off", "0", "false", "no")


def get_mechanism() -> str | None:
    """Return the name of the mechanism that confines Lean here, or None if the sandbox is off or unavailable."""
    candidates = [] if is_disabled() else _list_candidates()
    return next((name for name in candidates if not _probe_mechanism(name, os.environ.get("PATH"))), None)


def why_unconfined() -> str | None:
    """Return why there is no sandbox, or None if there is one."""
    if is_disabled():
        return "ASKFIRST_SANDBOX turns it off"
    if get_mechanism():
        return None
    causes = (
        f"{name} is unavailable ({_probe_mechanism(name, os.environ.get('PATH'))})" for name in _list_candidates()
    )
    return " and ".join(causes)


def require_confinement() -> None:
    """Raise `AskfirstError` if there is no sandbox and the person has not turned it off."""
    if not is_disabled() and (cause := why_unconfined()):
        raise AskfirstError(
            f"Building the project runs its code, and there is no sandbox to confine it: {cause}. "
            "Install bubblewrap on Linux, or set ASKFIRST_SANDBOX=off if you trust the project and its changes."
        )
