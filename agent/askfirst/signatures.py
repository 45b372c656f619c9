"""Signatures that tell the user's own state from state that arrived with a project.

They are keyed by a random secret in the user's cache directory, which no project can read or predict.
"""

import functools
import hmac
import json
import secrets
from pathlib import Path

from askfirst import kept
from askfirst.paths import get_cache_directory

_KEY_BYTES = 32


def get_user_key() -> bytes:
    """Return the user's secret key, which is generated on first use."""
    return _load_key(get_cache_directory() / "signing-key")


def compute_signature(*values: object) -> str:
    """Return the user's signature of the JSON `values`, as 32 hexadecimal digits."""
    return hmac.digest(get_user_key(), json.dumps(values, sort_keys=True).encode(), "sha256").hex()[:32]


@functools.cache
def _load_key(file: Path) -> bytes:
    try:
        if not file.is_file() or file.stat().st_size != _KEY_BYTES:
            _generate_key(file)
        return file.read_bytes()
    except OSError:  # With a read-only cache directory, state can still be read, and none counts as the user's own.
        return secrets.token_bytes(_KEY_BYTES)


def _generate_key(file: Path) -> None:
    from filelock import FileLock

    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        file.touch(mode=0o600)
        if file.stat().st_size != _KEY_BYTES:
            kept.replace(file, secrets.token_bytes(_KEY_BYTES))
