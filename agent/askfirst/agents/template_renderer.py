"""Renders Jinja templates. As a program, it renders untrusted ones within limits on memory and CPU time.

Jinja's sandbox limits neither: `"x" * 10**12` and nested loops are plain expressions. The program reads one JSON
request, and writes one JSON response. The values are JSON too, so a template has no Python object to call into.
"""

import json
import resource
import signal
import sys
import traceback
from collections.abc import Iterable, Mapping
from typing import Any

import jinja2
import psutil
from jinja2 import meta, nodes
from jinja2.sandbox import SandboxedEnvironment

CPU_SECONDS = 2
MEMORY_BYTES = 256 * 2**20
MAX_OUTPUT_CHARACTERS = 2_000_000
_MAX_MESSAGE_CHARACTERS = 300
_GUARDS = ("defined", "undefined", "default", "d")
"""The tests and filters that accept an undefined operand."""


def create_environment(sources: Mapping[str, str]) -> SandboxedEnvironment:
    """Return an environment that can load the templates in `sources`, by name, and no file."""
    loader = jinja2.FunctionLoader(lambda name: (sources[name], name, None) if name in sources else None)
    return SandboxedEnvironment(loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def _check_names(name: str, tree: nodes.Template, variables: Mapping[str, Any], assigned: set[str]) -> None:
    """Raise for a variable or field of the template `name` that `variables` lacks, in any branch of its `tree`.

    `assigned` are the names that some template binds by itself, and can pass on through `include`.
    """
    guards = [node for node in tree.find_all((nodes.Test, nodes.Filter)) if isinstance(node, nodes.Test | nodes.Filter)]
    guarded = [guard.node for guard in guards if guard.name in _GUARDS]
    unknown = meta.find_undeclared_variables(tree) - variables.keys() - assigned
    for variable in tree.find_all(nodes.Name):
        if variable.name in unknown and variable not in guarded:
            raise jinja2.TemplateAssertionError(f"there is no variable `{variable.name}`", variable.lineno, name)
    for access in tree.find_all(nodes.Getattr):
        if isinstance(owner := access.node, nodes.Name) and owner.name not in assigned and access not in guarded:
            record = variables.get(owner.name)
            if isinstance(record, dict) and access.attr not in record:
                message = f"`{owner.name}` has no field `{access.attr}`; it has {', '.join(record)}"
                raise jinja2.TemplateAssertionError(message, access.lineno, name)


def _list_assigned_names(trees: Iterable[nodes.Template]) -> set[str]:
    names = {node.name for tree in trees for node in tree.find_all(nodes.Name) if node.ctx != "load"}
    return names | {macro.name for tree in trees for macro in tree.find_all(nodes.Macro)}


def _describe_error(error: Exception, name: str, overrides: list[str]) -> dict[str, Any]:
    """Return the template, line and message of `error`, which arose in the template `name` or in one that it uses."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in overrides]
    name, line = (frames[-1].filename, frames[-1].lineno) if frames else (name, None)
    match error:
        case jinja2.TemplateSyntaxError():
            return {"template": error.name or name, "line": error.lineno, "message": error.message}
        case jinja2.TemplateNotFound():
            message = f"`{error.name}` is not one of askfirst's templates, and no other file can be included"
        case MemoryError():
            message = f"it needs more than the limit of {MEMORY_BYTES // 2**20} MB of memory"
        case RecursionError():
            message = "it nests or recurses too deeply"
        case _:
            message = str(error).replace("'dict object' has no attribute", "there is no field")
    return {"template": name, "line": line, "message": message[:_MAX_MESSAGE_CHARACTERS]}


def _handle_request(request: dict[str, Any]) -> dict[str, Any]:
    """Return the `texts` of the request's `renders`, or an `error`. With `variables`, check the overrides first."""
    sources, overrides = request["sources"], request["overrides"]
    environment, name, trees, texts = create_environment(sources), "", {}, []
    try:
        for name in overrides if request["variables"] else ():
            environment.get_template(name)
            trees[name] = environment.parse(sources[name], name)
        assigned = _list_assigned_names(trees.values())
        for name, tree in trees.items():
            _check_names(name, tree, request["variables"], assigned)
        for name, values in request["renders"]:
            texts.append(environment.get_template(name).render(values))
            if len(texts[-1]) > MAX_OUTPUT_CHARACTERS:
                raise ValueError(f"its output is longer than the limit of {MAX_OUTPUT_CHARACTERS:,} characters")
    except Exception as error:
        return {"error": _describe_error(error, name, overrides)}
    return {"texts": texts}


def _raise_timeout(*_: object) -> None:
    raise TimeoutError(f"it needs more than the limit of {CPU_SECONDS} s of CPU time")


def _limit_resources() -> None:
    """Limit this process. The timer yields the template's line, and `RLIMIT_CPU` ends what it cannot interrupt."""
    limits = {
        resource.RLIMIT_AS: psutil.Process().memory_info().vms + MEMORY_BYTES,
        resource.RLIMIT_CPU: 4 * CPU_SECONDS,
    }
    for kind, limit in limits.items():
        lowest = min({limit, *resource.getrlimit(kind)} - {resource.RLIM_INFINITY})
        resource.setrlimit(kind, (lowest, lowest))
    signal.signal(signal.SIGPROF, _raise_timeout)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS, CPU_SECONDS / 2)  # Jinja's constant folding swallows one error.


def main() -> None:
    """Answer the request on standard input."""
    request = json.load(sys.stdin)
    _limit_resources()
    response = _handle_request(request)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(json.dumps(response))


if __name__ == "__main__":
    main()
