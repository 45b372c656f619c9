"""What tokens cost."""

from collections.abc import Callable

import genai_prices

from askfirst.errors import AskfirstError
from askfirst.settings import Settings
from askfirst.trace.events import Usage

Pricing = Callable[[Usage], float]

_REGION_MULTIPLIERS = {"us": 1.1}
"""The surcharge for inference that is restricted to a region, by the API's `inference_geo`."""


def pricing(model: str, settings: Settings) -> Pricing:
    """The settings come first. Where they give no price for the cache, the dearest that is usual is assumed."""

    def published(usage: Usage) -> float:
        counted = genai_prices.Usage(
            input_tokens=usage.input + usage.cache_read + usage.cache_write,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            output_tokens=usage.output,
        )
        return float(genai_prices.calc_price(counted, model, provider_id="anthropic").total_price)

    if price := next((price for name, price in settings.prices.items() if name.lower() == model.lower()), None):
        read = price.input if price.cache_read is None else price.cache_read
        write = 1.25 * price.input if price.cache_write is None else price.cache_write
        rates = (price.input, price.output, read, write)
        return lambda u: (
            sum(n * rate for n, rate in zip((u.input, u.output, u.cache_read, u.cache_write), rates, strict=True)) / 1e6
        )
    try:
        published(Usage())
    except LookupError:
        raise AskfirstError(
            f"No price is known for the model `{model}`, so no budget could hold. Check its name, or give its input and"
            f" output prices in dollars for a million tokens, as in `--price {model}=3,15`."
        ) from None
    return published


def compute_cost(price: Pricing, usage: Usage, inference_geo: str | None) -> float:
    """Return the dollars that `usage` is billed at `price`, in the region `inference_geo`."""
    return price(usage) * _REGION_MULTIPLIERS.get((inference_geo or "").lower(), 1)


def worst_case(price: Pricing, input_tokens: int, output_tokens: int) -> float:
    """Return the most that a call with these token counts can cost at `price`, with any cache use and in any region.

    The region is a setting of the API workspace, which only the reply reveals.
    """
    kinds = ("input", "cache_read", "cache_write")
    cost = max(price(Usage(output=output_tokens, **{kind: input_tokens})) for kind in kinds)
    return cost * max(_REGION_MULTIPLIERS.values())
