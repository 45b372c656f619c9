import asyncio
import contextlib

from askfirst.tasks import stop


def test_a_task_is_stopped_even_while_a_timeout_of_its_own_expires_and_winds_down_in_peace():
    steps = []

    async def work(expiring):
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0):
                try:
                    await asyncio.sleep(5)
                finally:
                    expiring.set()
                    await asyncio.sleep(0.01)
        try:
            await asyncio.sleep(5)
            steps.append("went on")
        finally:
            await asyncio.sleep(0.5)
            steps.append("wound down")

    async def main():
        task = asyncio.create_task(work(expiring := asyncio.Event()))
        await expiring.wait()
        await stop([task])

    asyncio.run(main())
    assert steps == ["wound down"]
