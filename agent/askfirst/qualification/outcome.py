"""What the qualification of a toolchain found."""

from typing import Literal

from askfirst.record import Record


class CaseFailure(Record):
    name: str
    kind: Literal["unsound", "incomplete", "untested", "worker"]
    """The gate accepted a bogus change, rejected an honest one, or rejected a bogus one for another reason than the
    one under test; or the worker broke its contract."""
    detail: str


class Qualification(Record):
    lean_version: str
    case_count: int
    failures: tuple[CaseFailure, ...]

    def list_failed_names(self, kind: str) -> list[str]:
        """Return the names of the cases whose failure is of the given `kind`."""
        return [failure.name for failure in self.failures if failure.kind == kind]

    def describe_outcome(self) -> str:
        """Return one sentence, without its full stop, that says what askfirst does with this toolchain."""
        if unsound := self.list_failed_names("unsound"):
            return f"with Lean {self.lean_version} the gate accepts a bogus proof ({', '.join(unsound)})"
        consequences = {
            "incomplete": "the gate rejects some honest changes",
            "untested": "some checks of the gate could not be tested",
            "worker": "the language server stands in for the worker",
        }
        found = [text for kind, text in consequences.items() if self.list_failed_names(kind)]
        passed = f"Lean {self.lean_version} passes {self.case_count - len(self.failures)} of {self.case_count} cases"
        return f"{passed}: no bogus proof is accepted, but {' and '.join(found)}" if found else passed
