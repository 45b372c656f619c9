"""Outside agents, and their claims on targets, which keep two agents from choosing the same one."""

import contextlib
import secrets
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from filelock import FileLock

from askfirst import kept
from askfirst.state import StateFolder

CLAIM_SECONDS = 900
"""How long an agent's claim lasts after its last call."""


@dataclass(eq=False)
class OutsideAgent:
    """One MCP connection, shell caller or Python caller. Each must state its own unknowns."""

    name: str = field(default_factory=lambda: secrets.token_hex(3))
    current_target: str | None = None
    """The id of the target that its calls apply to by default."""
    last_call_time: float = field(default_factory=time.monotonic)

    @property
    def trace_name(self) -> str:
        return f"outside {self.name}"

    @property
    def claimed_target(self) -> str | None:
        return self.current_target if time.monotonic() < self.last_call_time + CLAIM_SECONDS else None


@dataclass(frozen=True)
class SharedClaims:
    """The claims of one run, shared with the project's other live runs, as two MCP servers have."""

    home: StateFolder
    run_id: str

    @contextlib.contextmanager
    def lock_claims(self) -> Iterator[set[str]]:
        """Yield the ids of the targets that other live runs claim. None of them can publish meanwhile."""
        directory, claimed = self.home.cache / "claims", set[str]()
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory.with_suffix(".lock")):
            for file in directory.glob("*.txt"):
                if not self.home.is_alive(file.stem):
                    file.unlink()
                elif file.stem != self.run_id:
                    claimed.update(file.read_text(encoding="utf-8").split("\0"))
            yield claimed

    def publish_claims(self, target_ids: Collection[str]) -> None:
        """Replace this run's claims with `target_ids`. Call it while holding `lock`."""
        kept.replace(self.home.cache / "claims" / f"{self.run_id}.txt", "\0".join(target_ids).encode(errors="replace"))
