"""What each fault of the API means for a call, a conversation and a run."""

import re

import anthropic

from askfirst.agents.capabilities import THINKING_ADVICE
from askfirst.errors import Unavailable
from askfirst.trace import events

_NO_MONEY = (
    anthropic.PaymentRequiredError,
    anthropic.EnforcedSpendLimitReachedError,
    anthropic.ContractSpendLimitReachedError,
    anthropic.LinkedOrganizationSpendLimitReachedError,
    anthropic.OrganizationOnHoldError,
)
_NO_CREDIT = re.compile("credit balance|API usage limits")
"""These come as plain bad requests."""
_CONTEXT_OVERFLOW = re.compile(
    r"(prompt|input) is too long|maximum context length|context[ _](length|window)[ _]exceeded"
    r"|exceeds? (the )?(available |maximum |model's )?context (limit|window|size|length)",
    re.IGNORECASE,
)
"""How the API and compatible servers word a request that exceeds the context window."""
_THINKING_PARAMETER = re.compile(
    r"adaptive|\beffort\b|output_config|support\w* (extended )?thinking|(?<![\w.])thinking(\.type|:| is not)",
    re.IGNORECASE,
)
"""Matches an error about the parameters that the setting `thinking` adds, and none about a thinking block."""


class Exhausted(Exception):
    """A ceiling is reached."""


class Unusable(Exception):
    """This conversation cannot go on, though another may."""

    def __init__(self, outcome: events.Outcome, cause: str) -> None:
        super().__init__(cause)
        self.outcome = outcome


class Passing(Exception):
    """A fault that is worth another try. If it is `ours`, this very request may be its cause."""

    def __init__(self, cause: str, ours: bool, wait: float = 0) -> None:
        super().__init__(cause)
        self.ours = ours
        self.wait = wait


def classified(error: Exception, cause: str, model: str, has_answered: bool, has_history: bool) -> Exception:
    """Return the exception that says what to do about `error`, which a call to `model` raised with the text `cause`.

    `has_answered` is whether the model has answered this process, which shows that the configuration works.
    `has_history` is whether the request had earlier replies, which a new conversation would not send.
    """
    if isinstance(error, Unusable):
        return error
    if isinstance(error, TimeoutError):
        return Exhausted("its time is used up")
    if isinstance(error, _NO_MONEY) or (isinstance(error, anthropic.BadRequestError) and _NO_CREDIT.search(cause)):
        return Unavailable(f"The account can spend no more: {cause}")
    if isinstance(error, anthropic.AuthenticationError | anthropic.PermissionDeniedError | anthropic.CredentialsError):
        return Unavailable(f"The API refuses the key: {cause}")
    if isinstance(error, anthropic.NotFoundError):
        return Unavailable(f"The API does not have the model `{model}`: {cause}")
    if isinstance(error, anthropic.APIConnectionError):
        return Passing(cause, ours=False)
    if not isinstance(error, anthropic.APIStatusError):
        return Passing(cause, ours=True)
    status = error.status_code
    if status in (200, 408, 409, 429) or status >= 500:
        after = error.response.headers.get("retry-after", "")
        ours = status in (200, 500) and error.type not in ("overloaded_error", "rate_limit_error")
        return Passing(cause, ours, float(after) if after.replace(".", "", 1).isdecimal() else 0)
    if status == 413 or _CONTEXT_OVERFLOW.search(cause):
        return Unusable("context", cause)
    if has_answered:
        return Unusable("fault", cause)
    if has_history:  # A resumed conversation. A new one shows whether its history or the configuration is at fault.
        return Unusable("stopped", cause)
    advice = f" {THINKING_ADVICE}" if _THINKING_PARAMETER.search(cause) else ""
    return Unavailable(f"The API refuses the request: {cause}{advice}")


def never_sent(error: BaseException) -> bool:
    return isinstance(error, anthropic.APIConnectionError) and "Connect" in type(error.__cause__).__name__


def said(error: BaseException) -> str:
    status = f"{error.status_code} " if isinstance(error, anthropic.APIStatusError) and error.status_code != 200 else ""
    text = getattr(error, "api_message", None) or str(error) or "the call was stopped"
    return status + " ".join(str(text).split()).rstrip(".") + "."
