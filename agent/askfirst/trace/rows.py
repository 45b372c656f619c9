"""Encoding events as checksummed JSON, and decoding rows that may be damaged."""

import zlib

from pydantic import TypeAdapter, ValidationError

from askfirst.trace.events import KINDS, Damaged, Event

_CHECKSUM_KEY = b',"checksum":"'
_SUFFIX_LENGTH = len(_CHECKSUM_KEY) + len(b'01234567"}')
_EVENT: TypeAdapter[Event] = TypeAdapter(Event)


def _append_checksum(run: str, fields: bytes) -> bytes:
    """Close the unterminated JSON object `fields` with a checksum of itself and `run`."""
    return b'%b%b%08x"}' % (fields, _CHECKSUM_KEY, zlib.crc32(fields, zlib.crc32(run.encode())))


def encode_event(run: str, event: Event) -> str:
    """Return the `data` column for `event` of `run`."""
    return _append_checksum(run, event.model_dump_json().encode().removesuffix(b"}")).decode()


def has_valid_checksum(run: str, data: bytes) -> bool:
    """Return whether `data` is exactly what `encode_event` stored for `run`."""
    return data == _append_checksum(run, data[:-_SUFFIX_LENGTH])


def decode_event(seq: int, run: str, kind: str, data: bytes) -> Event:
    """Return the event in the row `seq`, or `Damaged` if it is unreadable. A row without a checksum is only parsed."""
    reason = "its checksum does not match"
    if not data[-_SUFFIX_LENGTH:].startswith(_CHECKSUM_KEY) or has_valid_checksum(run, data):
        try:
            return _EVENT.validate_json(data)
        except ValidationError as error:
            is_json = error.errors()[0]["type"] != "json_invalid"
            reason = "its fields are not those of an event" if is_json else "it is not valid JSON in UTF-8"
    return Damaged(seq=seq, run=run, lost_kind=kind if kind in KINDS else None, reason=reason)
