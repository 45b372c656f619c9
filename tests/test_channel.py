"""A worker that dies at an awkward moment has crashed, and is no other kind of fault."""

import asyncio
import os

import pytest

from askfirst.lean import process
from askfirst.lean.channel import Channel
from askfirst.lean.faults import Crashed


async def ask(script, is_gone):
    child = await process.start(["sh", "-c", script], None, os.environ)
    if is_gone:
        await child.wait()
    channel = Channel(child, 2**30)
    try:
        await channel.connect()
        return await channel.ask({}, 10)
    finally:
        await channel.close()


@pytest.mark.parametrize(
    ("script", "is_gone"),
    [("true", True), ("echo ready", True), ("""echo ready; read token rest; printf '%s {"half' $token""", False)],
    ids=["before its greeting", "after its greeting", "within a reply"],
)
def test_a_death_is_a_crash(script, is_gone):
    with pytest.raises(Crashed):
        asyncio.run(ask(script, is_gone))
