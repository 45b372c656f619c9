"""Calls to the Messages API: streamed, cached, retried, and never beyond the budget."""

import asyncio
import contextlib
import json
import math
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, Protocol

import anthropic
import tenacity

from askfirst.agents.capabilities import check_capabilities, fetch_model_info, get_output_limit
from askfirst.agents.faults import Exhausted, Passing, Unusable, classified, never_sent, said
from askfirst.agents.prices import compute_cost, pricing, worst_case
from askfirst.agents.stream import Stream
from askfirst.errors import AskfirstError, Unavailable
from askfirst.protocol.purse import FEWEST_TOKENS, Purse, Reservation
from askfirst.record import encodable
from askfirst.settings import Settings
from askfirst.tasks import wait
from askfirst.trace import events
from askfirst.trace.events import Event

_FRAMING_TOKENS = 1_000
"""What the API adds to a request, such as its own account of the tools."""
_FASTEST = 1_000
"""Tokens a second that no model reaches. It bounds what a broken stream can have cost."""
_LONGEST_WAIT = 60
_STAGGER = 3
_TRIES = 6
_MAX_CAUSE = 300
_CACHE = {"type": "ephemeral"}
FIRST_EFFORT, LATER_EFFORT = "medium", "high"
"""The default effort levels of a target's first attempt, and of its later ones."""


@dataclass(frozen=True)
class Call:
    target: str
    payer: str
    """The target whose budget it comes from."""
    began: events.Began
    tools: list[dict[str, Any]]
    messages: list[dict[str, Any]]
    tokens: int
    """Of the conversation up to the end of its last reply, if it has one."""
    seconds: float
    min_tokens: int = FEWEST_TOKENS
    """The lowest `max_tokens` that the budget may reduce it to."""

    @property
    def input_bound(self) -> int:
        """No token is shorter than a byte."""
        new = self.messages[-1] if self.tokens else [self.began.system, self.tools, self.messages]
        return self.tokens + _FRAMING_TOKENS + len(json.dumps(new, ensure_ascii=False).encode())


class Caller(Protocol):
    """What answers the agents: the API, or a recording."""

    models: dict[str, str]

    def typical_call(self, max_tokens: int) -> float: ...

    async def ask(self, call: Call, purse: Purse, record: Callable[[Event], None]) -> events.Replied: ...


class Client:
    def __init__(self, api: anthropic.AsyncAnthropic, settings: Settings) -> None:
        assert settings.model
        self._api = api
        self._settings = settings
        self.models = {
            "researcher": settings.research_model or settings.model,
            "writer": settings.writer_model or settings.model,
        }
        self._prices = {model: pricing(model, settings) for model in self.models.values()}
        self._settled = asyncio.Condition()
        self._warming: dict[tuple[str, str], asyncio.Event] = {}
        self._answered: set[str] = set()
        self._model_info: dict[str, dict[str, Any]] = {}
        self._excess = 0
        """The most by which an endpoint has counted more input than was sent, as a gateway's own prompt does."""
        self.unavailable: Unavailable | None = None

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, settings: Settings) -> AsyncIterator[Client]:
        """Yield a client, after checking the prices, the key and the models. That is free, and sends no source."""
        try:
            api = anthropic.AsyncAnthropic(max_retries=0, timeout=settings.stall_seconds)
        except anthropic.AnthropicError as error:
            raise AskfirstError(
                f"--model needs a key: set ANTHROPIC_API_KEY, or mend the SDK's profile. {error}"
            ) from None
        async with api:
            client = cls(api, settings)
            if not (
                api.api_key
                or api.auth_token
                or api.credentials
                or {"x-api-key", "authorization"} & {*map(str.lower, api.default_headers)}
            ):
                raise AskfirstError("--model needs a key: set ANTHROPIC_API_KEY. Without --model, askfirst needs none.")
            if not all(
                secret.isascii() and secret.isprintable() and secret == secret.strip() for secret in client._secrets
            ):
                raise AskfirstError("The API key holds a space, a line break or another character that no key has.")
            await client.check_models()
            yield client

    async def check_models(self) -> None:
        """Raise `AskfirstError` if the API rejects the key, lacks one of the models, or describes one as unsuitable."""
        for model in dict.fromkeys(self.models.values()):
            try:
                if model not in self._model_info:
                    self._model_info[model] = await fetch_model_info(self._api, model)
            except (anthropic.AuthenticationError, anthropic.CredentialsError) as error:
                raise AskfirstError(self._redacted(f"The API refuses the key: {said(error)}")) from None
            except anthropic.AnthropicError, ValueError:
                self._model_info[model] = {}  # A gateway need not describe its models, and an outage is retried later.
            check_capabilities(model, self._model_info[model], self._settings, (FIRST_EFFORT, LATER_EFFORT))

    def under(self, settings: Settings) -> Client:
        """For a run with other settings, on the same connection."""
        other = Client(self._api, settings)
        other._warming, other._answered, other._model_info = self._warming, self._answered, self._model_info
        return other

    def typical_call(self, max_tokens: int) -> float:
        return max(worst_case(price, 20_000, max_tokens) for price in self._prices.values())

    async def ask(self, call: Call, purse: Purse, record: Callable[[Event], None]) -> events.Replied:
        """Every try is recorded, with what it cost. An outage is waited out, up to `outage_limit`."""
        backoff = tenacity.wait_exponential(multiplier=0.25, max=_LONGEST_WAIT) + tenacity.wait_random(0, 0.25)
        suspect = 0

        def wait(state: tenacity.RetryCallState) -> float:
            fault = state.outcome.exception() if state.outcome else None
            return min(_LONGEST_WAIT, max(backoff(state), fault.wait if isinstance(fault, Passing) else 0))

        async def once() -> events.Replied:
            nonlocal suspect
            try:
                return await self._try(call, purse, record)
            except Passing as fault:
                suspect += fault.ours
                # A new conversation tells a bad request from an outage. One that is new already can only wait.
                if suspect >= _TRIES and call.tokens:
                    raise Unusable("fault", str(fault)) from None
                raise

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(Passing),
            wait=wait,
            stop=lambda state: state.idle_for >= self._settings.outage_limit,
            reraise=True,
        )
        try:
            return await retrying(once)
        except Passing as fault:
            raise self._give_up(f"The API has been failing for too long: {fault}") from None

    async def _try(self, call: Call, purse: Purse, record: Callable[[Event], None]) -> events.Replied:
        price = self._prices[call.began.model]
        async with self._first_alone(call) as begun:
            bound = call.input_bound + self._excess
            reservation = await self._reserve(call, purse, lambda tokens: worst_case(price, bound, tokens))
            record(events.Calling(target=call.target, reserved=reservation.dollars))
            started, stream = time.monotonic(), Stream(begun)
            try:
                async with asyncio.timeout(call.seconds):
                    content, stop_reason = await stream.read(self._api, self._request(call, reservation))
            except BaseException as error:
                cost = compute_cost(price, stream.usage, stream.inference_geo)
                most = min(reservation.max_tokens, math.ceil(_FASTEST * (time.monotonic() - started)))
                is_free = (isinstance(error, anthropic.APIStatusError) and not stream.begun) or never_sent(error)
                ceiling = (
                    compute_cost(price, stream.usage.model_copy(update={"output": most}), stream.inference_geo)
                    if stream.begun
                    else worst_case(price, bound, most)
                )
                unconfirmed = 0 if is_free else max(0, min(ceiling, reservation.dollars) - cost)
                cause = encodable(self._redacted(said(error))[:_MAX_CAUSE])
                record(events.CallFailed(target=call.target, cause=cause, cost=cost, unconfirmed=unconfirmed))
                await self._settle(purse, reservation, cost, unconfirmed)
                if isinstance(error, Exception):
                    model = call.began.model
                    fault = classified(error, cause, model, model in self._answered, len(call.messages) > 1)
                    raise self._give_up(str(fault)) if isinstance(fault, Unavailable) else fault from None
                raise
        usage = stream.usage
        self._answered.add(call.began.model)
        self._excess = max(self._excess, usage.input + usage.cache_read + usage.cache_write - call.input_bound)
        replied = events.Replied(
            target=call.target,
            content=json.loads(self._redacted(encodable(json.dumps(content, ensure_ascii=False)), shortest=16)),
            stop_reason=stop_reason,
            usage=usage,
            cost=compute_cost(price, usage, stream.inference_geo),
            inference_geo=stream.inference_geo,
            reduced_max_tokens=reservation.max_tokens if reservation.max_tokens < self._get_max_tokens(call) else None,
            seconds=time.monotonic() - started,
        )
        record(replied)
        await self._settle(purse, reservation, replied.cost, 0)
        return replied

    def _request(self, call: Call, reservation: Reservation) -> dict[str, Any]:
        """The system prompt has a cache entry of its own, which every conversation of that role shares."""
        began = call.began
        thinking = {"thinking": {"type": "adaptive"}, "output_config": {"effort": began.effort}}
        return {
            "model": began.model,
            "max_tokens": reservation.max_tokens,
            "system": [{"type": "text", "text": began.system, "cache_control": _CACHE}],
            "tools": call.tools,
            "messages": call.messages,
            "cache_control": _CACHE,
            **(thinking if self._settings.thinking else {}),
        }

    @contextlib.asynccontextmanager
    async def _first_alone(self, call: Call) -> AsyncIterator[Callable[[], None]]:
        """A cache entry can be read only once its first reply has begun, so the other calls give that a head start."""
        key = (call.began.model, call.began.system)
        if key in self._warming:
            await wait(self._warming[key], _STAGGER)
        warm = self._warming.setdefault(key, asyncio.Event())
        try:
            yield warm.set
        finally:
            warm.set()

    def _get_max_tokens(self, call: Call) -> int:
        """Return the `max_tokens` that `call` asks for, or its model's limit if that is lower."""
        limit = get_output_limit(self._model_info.get(call.began.model, {}))
        return min(call.began.max_tokens, limit or call.began.max_tokens)

    async def _reserve(self, call: Call, purse: Purse, cost: Callable[[int], float]) -> Reservation:
        max_tokens = self._get_max_tokens(call)
        async with self._settled:
            while (answer := purse.reserve(call.payer, cost, max_tokens, call.min_tokens)) == "wait":
                await self._settled.wait()
        if not isinstance(answer, Reservation):
            whose, ceiling = ("the run's", purse.ceiling) if answer == "run" else ("its own", purse.each())
            raise Exhausted(f"{whose} budget of ${ceiling:.2f} has no room for another call")
        if self.unavailable:
            await self._settle(purse, answer, 0, 0)
            raise self.unavailable
        return answer

    async def _settle(self, purse: Purse, reservation: Reservation, cost: float, unconfirmed: float) -> None:
        purse.settle(reservation, cost, unconfirmed)
        async with self._settled:
            self._settled.notify_all()

    def _give_up(self, why: str) -> Unavailable:
        self.unavailable = self.unavailable or Unavailable(why)
        return self.unavailable

    @property
    def _secrets(self) -> list[str]:
        return [secret for secret in (self._api.api_key, self._api.auth_token) if secret]

    def _redacted(self, text: str, shortest: int = 4) -> str:
        """A server may echo the key. A placeholder key is too short to be told from the text around it."""
        for secret in self._secrets:
            text = text.replace(secret, "[key]") if len(secret) >= shortest else text
        return text
