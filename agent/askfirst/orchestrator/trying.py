"""Checking someone's candidates for one target, one after another, on one warm worker."""

import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from askfirst.errors import AskfirstError
from askfirst.lean.faults import Interrupted
from askfirst.orchestrator.session import Session
from askfirst.protocol.targets import Target
from askfirst.results import Attempt


@contextlib.asynccontextmanager
async def attempts(
    session: Session, decl: str | None, hole: str | None, screened: bool
) -> AsyncIterator[Callable[[str, str | None, str], Coroutine[Any, Any, Attempt]]]:
    if decl is None and hole is None:
        raise AskfirstError("Name what to try proofs of, with --decl NAME or --hole ID; `askfirst holes` lists both.")
    await session.scan_for([decl] if decl else [])
    target = _target(session, decl, hole)
    sheet, ids = session.sheets[target.file], [known.id for known in target.holes]

    async with session.pool.lease(sheet.source) as worker:

        async def attempt(proof: str, named: str | None, lemmas: str) -> Attempt:
            chosen = named or hole or (ids[0] if len(ids) == 1 else None)
            if chosen is None or chosen not in ids:
                return Attempt(ok=False, messages=(f"say which `hole` of {target.label} to fill: {', '.join(ids)}",))
            try:
                checked = await worker.check(
                    sheet.source,
                    sheet.placed({chosen: proof}),
                    session.settings.candidate_seconds,
                    helpers=lemmas,
                    screened=screened,
                )
            except Interrupted as cause:
                raise AskfirstError(f"The worker cannot read {target.file} again: {cause}.") from None
            return Attempt.of(checked)

        await worker.open(sheet.source)
        yield attempt


def _target(session: Session, decl: str | None, hole: str | None) -> Target:
    found = [
        target
        for target in session.targets
        if decl in (None, target.decl) and (hole is None or any(known.id == hole for known in target.holes))
    ]
    if not found:
        where = f" in `{decl}`" if decl else ""
        raise AskfirstError(f"There is no hole {hole or ''}{where}; `askfirst holes` lists them.".replace("  ", " "))
    if len(found) > 1:
        choices = ", ".join(f"{target.holes[0].id} in {target.file}" for target in found[:5])
        raise AskfirstError(f"Several files declare `{decl}`; name its hole with --hole: {choices}.")
    return found[0]
