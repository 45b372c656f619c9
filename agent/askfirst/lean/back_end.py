"""Choosing what answers a session's questions: askfirst's own worker, or else Lean's language server."""

from collections.abc import Collection

from askfirst.errors import AskfirstError
from askfirst.lean.compilation import DoesNotCompile
from askfirst.lean.host import Host, LocalHost
from askfirst.lean.lake import Lake
from askfirst.lean.modules import ModuleGraph
from askfirst.lean.programs import GATE, WORKER
from askfirst.lean.toolchain import Say, Toolchain

_STANDING_IN = (
    "Lean's language server stands in for the worker. It is about ten times slower, checks no statements for falsity,"
    " and selects no premises. The gate is the same."
)


async def host_for(lake: Lake, graph: ModuleGraph, memory_limit: int, wants_server: bool, say: Say) -> Host:
    cause = ""
    if not wants_server:
        try:
            program = await WORKER.ensure(lake.toolchain, say)
        except DoesNotCompile as error:
            cause = f"{error}\n"
        else:
            if unavailable := WORKER.get_unavailable_features(lake.toolchain):
                say(
                    f"The worker runs without these features, which do not compile with Lean {lake.toolchain.version}:"
                    f" {', '.join(unavailable)}. The gate is the same. `askfirst doctor` shows the errors."
                )
            return LocalHost(program, lake, memory_limit)
    from askfirst.lean.server.link import ServerHost

    await GATE.ensure(lake.toolchain, say)  # Without it no proof could be accepted, so none is looked for.
    say(cause + _STANDING_IN)
    return ServerHost(lake, graph, memory_limit)


async def require_features(job: str, features: Collection[str], toolchain: Toolchain, say: Say) -> None:
    """Raise `AskfirstError`, naming `job`, unless each of the worker's `features` compiles with `toolchain`."""
    await WORKER.ensure(toolchain, say)  # With a cluster, this machine may not have compiled it yet.
    for feature, error in WORKER.get_unavailable_features(toolchain).items():
        if feature in features:
            raise AskfirstError(
                f"{job} needs the worker's feature `{feature}`, which does not compile with Lean {toolchain.version}:"
                f" {error}"
            )
