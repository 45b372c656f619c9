"""A recorded run's replies, given again in place of the API's."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable

from askfirst.agents.client import Call
from askfirst.agents.faults import Exhausted, Unusable
from askfirst.protocol.purse import Purse
from askfirst.trace import events
from askfirst.trace.events import Event


class Recording:
    def __init__(self, history: Iterable[Event]) -> None:
        self.models = dict.fromkeys(("researcher", "writer"), "recorded")
        self.used = 0
        self._replies: defaultdict[tuple[str, str], deque[events.Replied | events.Finished]] = defaultdict(deque)
        speaker: dict[str, str] = {}
        for event in history:
            if isinstance(event, events.Began):
                speaker[event.target] = event.agent
            elif isinstance(event, events.Replied) or (isinstance(event, events.Finished) and event.cause):
                self._replies[event.target, speaker[event.target]].append(event)

    def typical_call(self, max_tokens: int) -> float:
        return 0

    async def ask(self, call: Call, purse: Purse, record: Callable[[Event], None]) -> events.Replied:
        if not (replies := self._replies[call.target, call.began.agent]):
            raise Exhausted("the recording has no further reply")
        if isinstance(reply := replies.popleft(), events.Finished):
            raise Unusable(reply.outcome, reply.cause or "")
        self.used += 1
        purse.charge(call.payer, reply.cost)
        record(events.Calling(target=call.target, reserved=reply.cost))
        record(reply)
        return reply
