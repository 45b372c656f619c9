"""The base of every value that is stored or crosses a process boundary."""

import hashlib

from pydantic import BaseModel, BeforeValidator, ConfigDict

MAX_NESTING = 50
ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Record(BaseModel):
    """An immutable, validated value."""

    model_config = ConfigDict(frozen=True, defer_build=True)


def encodable(text: str) -> str:
    """Without the lone surrogates that JSON and undecodable arguments can bring, and that nothing can store."""
    return text.encode(errors="replace").decode()


def is_too_deep(data: object) -> bool:
    """Whether JSON from outside nests beyond the limit. Far deeper, it could be stored and not read back."""
    layer = [data]
    for _ in range(MAX_NESTING):
        inner = (part.values() if isinstance(part, dict) else part for part in layer if isinstance(part, dict | list))
        layer = [item for items in inner for item in items]
    return bool(layer)


def digest(*parts: object) -> str:
    """Of values whose `repr` is the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
