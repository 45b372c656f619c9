"""Reading one streamed reply."""

from collections.abc import Callable
from typing import Any

import anthropic

from askfirst.agents.faults import Unusable
from askfirst.record import MAX_NESTING, is_too_deep
from askfirst.trace.events import Usage

_FIELDS = {
    "text": ("text",),
    "thinking": ("thinking", "signature"),
    "redacted_thinking": ("data",),
    "tool_use": ("id", "name", "input"),
}
MAX_CHARACTERS = 2_000_000


class Stream:
    """One streamed reply, and what is known of its usage should it break off."""

    def __init__(self, on_begun: Callable[[], None]) -> None:
        self._on_begun = on_begun
        self.begun = False
        self.usage = Usage()
        self.inference_geo: str | None = None

    async def read(self, api: anthropic.AsyncAnthropic, request: dict[str, Any]) -> tuple[list[dict[str, Any]], str]:
        size = 0
        async with api.messages.stream(**request) as stream:
            async for event in stream:
                if event.type in ("content_block_start", "content_block_delta"):
                    part = event.delta if event.type == "content_block_delta" else event.content_block
                    size += sum(len(str(value)) for name, value in part if name != "type")
                    if size > MAX_CHARACTERS:
                        raise Unusable("fault", f"the reply is longer than the limit of {MAX_CHARACTERS:,} characters")
                if event.type in ("message_start", "message_delta"):
                    self.begun = True
                    self._on_begun()
                    counted = stream.current_message_snapshot.usage
                    self.inference_geo = str(counted.inference_geo) if counted.inference_geo else None
                    self.usage = Usage(
                        input=counted.input_tokens or 0,
                        output=counted.output_tokens or 0,
                        cache_read=counted.cache_read_input_tokens or 0,
                        cache_write=counted.cache_creation_input_tokens or 0,
                    )
            if not self.begun or not (message := stream.current_message_snapshot).stop_reason:
                raise EOFError("the reply ended early")
        if any(is_too_deep(block.input) for block in message.content if block.type == "tool_use"):
            raise Unusable("fault", f"the reply nests deeper than the limit of {MAX_NESTING} levels")
        blocks = [block.to_dict(warnings=False) for block in message.content if block.type in _FIELDS]
        content = [{"type": b["type"], **{name: b.get(name, "") for name in _FIELDS[str(b["type"])]}} for b in blocks]
        # The API refuses a blank text block when it is sent back.
        return [
            block for block in content if block["type"] != "text" or str(block["text"]).strip()
        ], message.stop_reason
