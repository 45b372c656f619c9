"""Which target a free job takes next. Pure."""

from collections import deque
from collections.abc import Callable, Iterable

from askfirst.protocol.targets import Target


class Schedule:
    """Targets start in dependency order: after those above them, and after those of the files that theirs imports."""

    def __init__(self, files_under: Callable[[Target], Iterable[str]]) -> None:
        """`files_under` gives the files that a target's imports, directly or not."""
        self._files_under = files_under
        self._upstream: dict[str, set[str]] = {}
        self._waiting: dict[str, deque[Target]] = {}
        self._busy: dict[int, str] = {}

    def add(self, targets: Iterable[Target]) -> None:
        """They are in dependency order."""
        for target in targets:
            if target.file not in self._waiting:
                self._upstream[target.file] = set(self._files_under(target)) - {target.file}
            self._waiting.setdefault(target.file, deque()).append(target)

    def take(self, job: int, alone: bool) -> Target | None:
        """A job stays in its file, where its worker is warm, and joins another's only if it must and is not `alone`."""
        file = self._busy.pop(job, None)
        if file not in self._waiting:
            taken = set(self._busy.values())
            untaken = [other for other in self._waiting if other not in taken]
            free = (other for other in untaken if self._waiting.keys().isdisjoint(self._upstream[other]))
            file = next(free, None) or next(iter(untaken if alone else self._waiting), None)
        if file is None:
            return None
        self._busy[job] = file
        target = self._waiting[file].popleft()
        if not self._waiting[file]:
            del self._waiting[file], self._upstream[file]
        return target
