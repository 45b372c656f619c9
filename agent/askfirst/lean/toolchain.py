"""Finding the Lean that a project asks for."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from askfirst import paths
from askfirst.errors import AskfirstError
from askfirst.lean import process

TESTED_VERSION = "4.33.0"

_PASSED_ON = re.compile(r"PATH|HOME|TMPDIR|LANG|SDKROOT|LEAN_(CC|AR|NUM_THREADS)|ELAN_HOME")
_TOOLCHAIN_NAME = re.compile(r"(?:\w[\w.-]*/\w[\w.-]*:)?\w[\w.+-]*", re.ASCII)
_OFFICIAL_NAME = re.compile(r"(?:leanprover/lean4(?:-nightly)?:)?(?:v?\d[\w.-]*|stable|beta|nightly[\w-]*)", re.ASCII)

Say = Callable[[str], None]


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    version: str
    commit: str
    origin: str

    def tool(self, name: str) -> Path:
        return self.prefix / "bin" / name

    def environment(self) -> dict[str, str]:
        """What a Lean process sees. Lean code can read its environment, so it gets none of the person's secrets."""
        env = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
        path = os.pathsep.join([str(self.prefix / "bin"), env.get("PATH", os.defpath)])
        return env | {"PATH": path, "LEAN_SYSROOT": str(self.prefix)}


def requested(folder: Path) -> str | None:
    """Return the toolchain that the nearest `lean-toolchain` at or above `folder` names.

    Raise `AskfirstError` if it names a path, since elan would run the binaries there outside the sandbox.
    """
    for directory in (folder, *folder.parents):
        if (file := directory / "lean-toolchain").is_file():
            paths.resolve_inside_repository(directory, file.name, "The file")
            request = file.read_text(encoding="utf-8-sig", errors="replace").strip().partition("\n")[0].strip()
            if request and not _TOOLCHAIN_NAME.fullmatch(request):
                raise AskfirstError(
                    f"lean-toolchain has {request[:100]!r}, which is not a toolchain name such as "
                    f"leanprover/lean4:v{TESTED_VERSION}. For a toolchain in a directory, name it with "
                    "`elan toolchain link`."
                )
            return request or None
    return None


def release_of(request: str | None) -> str | None:
    """`4.33.0` for `leanprover/lean4:v4.33.0`; None for a channel, a nightly or a fork."""
    match = re.fullmatch(r"(?:leanprover/lean4:)?v?(\d+\.\d+\.\d+(?:-rc\d+)?)", request or "")
    return match[1] if match else None


async def _inspect(lean: Path, origin: str, env: dict[str, str]) -> Toolchain | None:
    """Run `lean` outside the project, where elan's proxy finds no file or directory that selects a toolchain."""
    prefix = await process.run([lean, "--print-prefix"], Path("/"), env)
    if prefix.status != 0:
        return None
    root = Path(prefix.out.strip()).resolve()
    version = await process.run([root / "bin" / "lean", "--version"], Path("/"), env)
    match = re.search(r"version ([^\s,]+)(?:.*commit (\w+))?", version.out)
    return Toolchain(root, match[1], match[2] or "", origin) if match else None


def find_elan() -> Path | None:
    home = Path(os.environ.get("ELAN_HOME") or Path.home() / ".elan") / "bin"
    found = shutil.which("elan") or shutil.which("elan", path=home)
    return Path(found) if found else None


async def _is_usable_with_elan(elan: Path, request: str | None, env: dict[str, str]) -> bool:
    """Return whether elan's `lean` may be run for `request`. It downloads a toolchain that it lacks, in silence."""
    release = release_of(request)
    if not request or (not release and _OFFICIAL_NAME.fullmatch(request)):
        return True
    names = (await process.run([elan, "toolchain", "list"], Path("/"), env)).out.split()
    return release in map(release_of, names) if release else request in names


def private_prefix(version: str) -> Path:
    return paths.get_cache_directory() / "toolchains" / version


async def installed(folder: Path) -> tuple[Toolchain | None, Toolchain | None]:
    """The toolchain that the project asks for, or failing that another one that is here."""
    request = requested(folder)
    release = release_of(request)
    env = {name: value for name, value in os.environ.items() if name != "ELAN_TOOLCHAIN"}
    places = []
    if (elan := find_elan()) and await _is_usable_with_elan(elan, request, env):
        env |= {"ELAN_TOOLCHAIN": request} if request else {}
        places.append((elan.with_name("lean"), "elan"))
    if (on_path := shutil.which("lean")) and not (elan and elan.parent == Path(on_path).parent):
        places.append((Path(on_path), "PATH"))
    for version in dict.fromkeys([release or TESTED_VERSION, TESTED_VERSION]):
        if (private_prefix(version) / "installed").exists():
            places.append((private_prefix(version) / "bin" / "lean", "askfirst's cache"))
    other = None
    for lean, origin in places:
        if lean.exists() and (found := await _inspect(lean, origin, env)):
            # Only elan knows what `stable` or a nightly stands for.
            if request is None or found.version == release or (release is None and origin == "elan"):
                return found, None
            other = other or found
    return None, other


async def resolve(folder: Path, allow_other: bool, say: Say) -> Toolchain:
    """The project's toolchain, installed from conda-forge if it is not here yet."""
    exact, other = await installed(folder)
    if exact:
        return exact
    request = requested(folder)
    is_official = not request or _OFFICIAL_NAME.fullmatch(request)
    if not is_official and not allow_other:
        raise AskfirstError(
            f"The project's lean-toolchain asks for {request}, which is not an official release, so askfirst does not "
            f"download it; if you trust it, run `elan toolchain install {request}`, or else pass --allow-other-lean."
        )
    if request and is_official and (elan := find_elan()) and not (allow_other and other):
        say(f"Installing {request} with elan, once.")
        await process.run([elan, "toolchain", "install", request], Path("/"), dict(os.environ))
        if exact := (await installed(folder))[0]:
            return exact
    from askfirst.lean import conda

    wanted = release_of(request) if request else TESTED_VERSION
    if not (allow_other and other):
        got = wanted and await conda.install(wanted, private_prefix(wanted), say)
        if not got and allow_other:
            await conda.install(TESTED_VERSION, private_prefix(TESTED_VERSION), say)
        exact, other = await installed(folder)
    if exact:
        return exact
    if allow_other and other:
        say(f"The project asks for {request}. Checking it with Lean {other.version}, as allowed.")
        return other
    have = f"the Lean here is {other.version}" if other else "there is no Lean here"
    raise AskfirstError(
        f"The project's lean-toolchain asks for {request or wanted}, but {have} and that version could not be had "
        f"from conda-forge; install it with `elan toolchain install {request or wanted}`, "
        "or pass --allow-other-lean to check with another version."
    )
