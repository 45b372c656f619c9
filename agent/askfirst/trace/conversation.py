"""A conversation with a model, folded from the trace, so that a resumed run goes on where it was."""

from dataclasses import dataclass, field
from typing import Any

from askfirst.protocol.purse import FEWEST_TOKENS
from askfirst.trace import events

_UNFINISHED = ("max_tokens", "refusal", "model_context_window_exceeded")
_CHECKS = {"try_proofs", "submit_proof", "build"}
_THINKING_TYPES = ("thinking", "redacted_thinking")
_PLACEHOLDER = {"type": "text", "text": "(No further output.)"}
"""Ends a reply whose last block is a thinking block, since the API rejects such a message when it is sent back."""
_FULL = 150_000
"""Tokens. A fresh agent with notes does better than one that drags more along."""


@dataclass
class Conversation:
    began: events.Began
    heard: int
    """How many of the person's answers and prohibitions it has been told."""
    messages: list[dict[str, Any]] = field(default_factory=list)
    """As the Messages API takes them. They are only ever added to."""
    last: events.Replied | None = None
    unanswered: list[dict[str, Any]] = field(default_factory=list)
    """The tool calls of the last reply that have no result yet."""
    turns: int = 0
    told: set[str] = field(default_factory=set)
    wrapped_up: bool = False
    """It has had the turn that it was told is its last."""
    cost: float = 0
    used: set[str] = field(default_factory=set)
    """The tools that have worked for it."""
    tried: bool = False
    noted: bool = False
    fruitful: bool = False
    """It has brought a new fact, goal or lemma."""
    min_tokens: int = FEWEST_TOKENS
    """The lowest `max_tokens` for which the next call is worth making."""
    live: bool = True
    _answered: bool = False

    def __post_init__(self) -> None:
        self._add("user", [{"type": "text", "text": self.began.prompt}])

    @property
    def has_floor(self) -> bool:
        """Whether the model has something to answer."""
        return not self.last or self.last.stop_reason == "pause_turn" or self._answered

    @property
    def has_checked(self) -> bool:
        """Whether Lean has had anything to say: of a writer's proofs, or of a researcher's ideas."""
        checks = self.used - {"read_file"} if self.began.role == "researcher" else self.used & _CHECKS
        return self.tried or bool(checks)

    @property
    def is_dawdling(self) -> bool:
        return not self.has_checked and self.cost > self.began.ceiling / 2 > 0

    @property
    def is_full(self) -> bool:
        return self.tokens > _FULL

    @property
    def tokens(self) -> int:
        """The size of the conversation up to the end of the last reply."""
        return sum(self.last.usage.model_dump().values()) if self.last else 0

    @property
    def last_words(self) -> str:
        blocks = self.last.content if self.last else []
        return "\n".join(block["text"] for block in blocks if block["type"] == "text").strip()

    def apply(self, event: events.Replied | events.Used | events.Told) -> None:
        if isinstance(event, events.Replied) and event.stop_reason == "max_tokens" and event.reduced_max_tokens:
            # The budget truncated this reply. The call is repeated once the budget allows a much longer one.
            self.min_tokens = 2 * event.reduced_max_tokens
            return
        self._answered = not isinstance(event, events.Replied)
        match event:
            case events.Replied():
                self.last, self.turns = event, self.turns + 1
                self.cost, self.min_tokens = self.cost + event.cost, FEWEST_TOKENS
                self.wrapped_up = "wrap-up" in self.told
                calls = [block for block in event.content if block["type"] == "tool_use"]
                self.unanswered = [] if event.stop_reason in _UNFINISHED else calls
                ends_in_thinking = event.content and event.content[-1]["type"] in _THINKING_TYPES
                self._add("assistant", [*event.content, _PLACEHOLDER] if ends_in_thinking else event.content)
            case events.Used():
                del self.unanswered[0]
                self.used |= set() if event.is_error else {event.tool}
                result = {"tool_use_id": event.call, "content": event.result, "is_error": event.is_error}
                self._add("user", [{"type": "tool_result", **result}])
            case events.Told():
                self.told.add(event.about)
                self._add("user", [{"type": "text", "text": event.text}])

    def _add(self, role: str, blocks: list[dict[str, Any]]) -> None:
        if self.messages and self.messages[-1]["role"] == role:
            self.messages[-1]["content"] += blocks
        elif blocks:
            self.messages.append({"role": role, "content": list(blocks)})
