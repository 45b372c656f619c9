"""What the new proofs show about their statements. These are notes, and never verdicts. Pure."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from askfirst.trace.state import RunState

_OFTEN = 3


def notes(run: RunState) -> Iterator[str]:
    seen = [(known, known.usage) for known in run.targets.values() if known.usage and known.is_closed]
    together: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for known, usage in seen:
        for (one, first), (other, second) in itertools.combinations(sorted(usage.properties), 2):
            if one == other and first != second:
                together[first, second][known.target.label] = None
    for (first, second), users in together.items():
        if len(users) >= _OFTEN:
            yield f"`{first}` and `{second}` are assumed together by {', '.join(users)}. They could be a class."
    for known, usage in seen:
        if usage.unused:
            yield f"The proof of {known.target.label} does not use {', '.join(f'`{name}`' for name in usage.unused)}."
    if alone := [k.target.decl for k, usage in seen if usage.is_standalone and k.status == "proved" and k.target.decl]:
        yield f"These need nothing from the project, and could go upstream: {', '.join(alone)}."
