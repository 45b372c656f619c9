"""Installing conda-forge's build of Lean into a private folder."""

import shutil
from pathlib import Path

import rattler
from filelock import AsyncFileLock
from rattler import exceptions

from askfirst.errors import AskfirstError
from askfirst.lean.toolchain import Say


async def install(version: str, prefix: Path, say: Say) -> bool:
    """Install one version. False if conda-forge does not have it or cannot be reached."""
    try:
        spec = f"lean4 =={version.replace('-', '')}"
        records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    except exceptions.SolverError, exceptions.GatewayError:
        return False
    prefix.parent.mkdir(parents=True, exist_ok=True)
    async with AsyncFileLock(prefix.parent / f"{version}.lock"):
        if (prefix / "installed").exists():
            return True
        megabytes = sum(record.size or 0 for record in records) // 10**6
        say(f"Installing Lean {version} from conda-forge into {prefix} ({megabytes} MB to download, once).")
        downloads = prefix.parent / f"{version}.downloads"
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            await rattler.install(records, prefix, cache_dir=downloads, show_progress=True)
        except exceptions.InstallerError as error:
            raise AskfirstError(f"Lean {version} could not be installed into {prefix}: {error}.") from None
        shutil.rmtree(downloads)
        (prefix / "installed").touch()
    return True
