"""What `askfirst tool` prints with no tool named: all that an agent in a shell needs to know."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

from askfirst.orchestrator.desk import Desk

_USAGE = """\
## Calling a tool

    askfirst tool open_target target=Main.result
    askfirst tool state_unknowns route='Induct on xs, generalising acc.'
    askfirst tool try_proofs proofs='by simp' proofs='by grind'     # repeat a key to make a list
    askfirst tool submit_proof proof=- <<'EOF'                      # a value of - is read from standard input
    by
      induction xs <;> simp_all
    EOF
    askfirst tool ask_lean - <<'EOF'                                # or give all the arguments as JSON
    {"queries": [{"kind": "words", "query": "length of filter"}]}
    EOF

Run these in the project's folder, or add `--project FOLDER`. Each agent has its own current target, and states its own
unknowns. Agents are told apart by their parent processes; if you share yours with another, as sub-agents do, add
`--agent NAME` to every call. Lean stays warm in the background for a quarter of an hour after a call. When you are
done, run `askfirst tool stop`, unless other agents are still at work.

## The tools"""


def _fields(schema: dict[str, Any], known: dict[str, Any], depth: int) -> Iterator[str]:
    for name, field in schema["properties"].items():
        kind = "|".join(field.get("enum", ())) or {"array": "list"}.get(field["type"], field["type"])
        need = ", required" if name in schema.get("required", ()) else ""
        yield f"{'    ' * depth}{name} ({kind}{need}) {field.get('description', '')}".rstrip()
        if reference := field.get("items", {}).get("$ref"):
            yield from _fields(known[reference.rpartition("/")[2]], known, depth + 1)


def tool_manual(desk: Desk, as_json: bool) -> str:
    if as_json:
        return json.dumps(desk.tools, indent=2)
    parts = [desk.instructions, _USAGE]
    for tool in desk.tools:
        fields = _fields(tool["input_schema"], tool["input_schema"].get("$defs", {}), 1)
        parts.append("\n".join([tool["name"], textwrap.indent(tool["description"], "  "), *fields]))
    return "\n\n".join(parts)
