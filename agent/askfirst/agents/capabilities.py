"""Checks a model against the API's models endpoint, which is free and is sent no source."""

from collections.abc import Collection
from typing import Any

import anthropic
from anthropic.types import ModelInfo

from askfirst.errors import AskfirstError
from askfirst.settings import Settings, suggest

_TIMEOUT_SECONDS = 5
_MAX_LISTED_MODELS = 8
THINKING_ADVICE = "A model without adaptive thinking needs the setting `thinking = false`."


async def fetch_model_info(api: anthropic.AsyncAnthropic, model: str) -> dict[str, Any]:
    """Return the API's description of `model`, which is empty if the server gives none.

    Raise `AskfirstError` if the server describes models and does not have this one. A compatible server may lack the
    endpoint, or list one name and accept any, so a 404 alone proves nothing.
    """
    try:
        return await _retrieve_model(api, model)
    except anthropic.NotFoundError as error:
        available = await _list_retrievable_models(api)
        if not available and error.api_message != f"model: {model}":
            return {}
    listing = f"; it has {', '.join(available[:_MAX_LISTED_MODELS])}." if available else "."
    raise AskfirstError(f"The API does not have the model `{model}`{suggest(model, available) or listing}")


def check_capabilities(model: str, info: dict[str, Any], settings: Settings, efforts: Collection[str]) -> None:
    """Raise `AskfirstError` if `info` says that `model` would reject the requests that `settings` lead to.

    `efforts` are the effort levels that apply unless `settings` has one.
    """
    if info.get("lifecycle") == "retired":
        raise AskfirstError(f"The model `{model}` is retired; name a current one.")
    if settings.max_tokens and (limit := get_output_limit(info)) and settings.max_tokens > limit:
        raise AskfirstError(f"The setting `max_tokens` is {settings.max_tokens}, and `{model}` allows at most {limit}.")
    if not settings.thinking:
        return
    if _is_unsupported(info, "thinking") or _is_unsupported(info, "thinking", "types", "adaptive"):
        raise AskfirstError(f"The model `{model}` does not support adaptive thinking. {THINKING_ADVICE}")
    if _is_unsupported(info, "effort"):
        raise AskfirstError(f"The model `{model}` has no effort levels, so it needs the setting `thinking = false`.")
    for effort in [settings.effort] if settings.effort else efforts:
        if _is_unsupported(info, "effort", effort):
            raise AskfirstError(f"The model `{model}` does not support the effort `{effort}`; set `effort` to another.")


def get_output_limit(info: dict[str, Any]) -> int | None:
    """Return the largest `max_tokens` that the model described by `info` accepts, if that is known."""
    return limit if isinstance(limit := info.get("max_tokens"), int) and limit > 0 else None


async def _retrieve_model(api: anthropic.AsyncAnthropic, model: str) -> dict[str, Any]:
    info: object = await api.models.retrieve(model, timeout=_TIMEOUT_SECONDS)
    return info.to_dict(warnings=False) if isinstance(info, ModelInfo) else {}


async def _list_retrievable_models(api: anthropic.AsyncAnthropic) -> list[str]:
    """Return the ids that the server lists, or none unless it can also describe a model by its id."""
    try:
        ids = [model.id for model in (await api.models.list(limit=1000, timeout=_TIMEOUT_SECONDS)).data]
        return ids if await _retrieve_model(api, ids[0]) else []
    except anthropic.AnthropicError, AttributeError, LookupError, TypeError, ValueError:  # Not the API's format.
        return []


def _is_unsupported(info: dict[str, Any], *path: str) -> bool:
    """Return whether `info` explicitly denies the capability at `path`."""
    value: object = info
    for key in ("capabilities", *path, "supported"):
        value = value.get(key) if isinstance(value, dict) else None
    return value is False
