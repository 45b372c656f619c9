"""Whether a file is worth Lean's time in looking for `example`s, which its olean omits."""

import re

_WORD = re.compile(r"(?<![A-Za-z_])example(?![A-Za-z0-9_])")
_EVENT = re.compile(
    rf'(?<!\S)--.*|(?<!\S)(?P<block>/-[-!]?)|(?<![\'#])"[^"\\\n]*"|(?P<doubt>["«]|/-|--|{_WORD.pattern})'
)
_EDGE = re.compile(r"/-|-/")


def may_have_examples(text: str) -> bool:
    """False only if the word stands nowhere but in plain comments and strings. Lean decides what it means."""
    at = 0
    while event := _EVENT.search(text, at):
        if event["doubt"]:
            # Past an escape, a quoted name or a raw string, comments are not safe to recognise.
            return bool(_WORD.search(text, event.start()))
        at, depth = event.end(), int(bool(event["block"]))
        while depth and (edge := _EDGE.search(text, at)):
            at, depth = edge.end(), depth + (1 if edge[0] == "/-" else -1)
    return False
