"""The templates in `prompts/`. A project overrides one with a file of the same name."""

import inspect
import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from askfirst.agents import template_renderer
from askfirst.agents.files import is_hidden, list_ignored
from askfirst.agents.prompt_samples import create_samples
from askfirst.errors import AskfirstError
from askfirst.paths import find_repository_root, resolve_inside_repository
from askfirst.record import encodable
from askfirst.text_files import read_text

SHIPPED = Path(__file__).parent.parent / "prompts"
_SUFFIX = ".md.j2"
_MAX_TEMPLATE_BYTES = 1_000_000


class Prompts:
    def __init__(self, overrides: Path) -> None:
        """Load the templates, with those in the directory `overrides`. Raise if one of those cannot be rendered."""
        shipped = {file.name: read_text(file) for file in sorted(SHIPPED.glob(f"*{_SUFFIX}"))}
        self._overrides = {name: overrides / name for name in shipped if (overrides / name).is_file()}
        self._sources = shipped | {name: _read_override(file) for name, file in self._overrides.items()}
        self._shipped = template_renderer.create_environment(shipped)
        if self._overrides:
            samples = [(name, values) for full in (True, False) for name, values in create_samples(full).items()]
            self._render_confined(samples, {key: value for _, values in samples for key, value in values.items()})

    def render(self, name: str, **values: object) -> str:
        """Return the text of the template `name` with the variables `values`."""
        if self._overrides:
            (text,) = self._render_confined([(name, values)], {})
        else:
            text = self._shipped.get_template(name + _SUFFIX).render(values)
        return encodable(text.strip()) or "(empty)"

    def _render_confined(
        self, renders: Sequence[tuple[str, Mapping[str, object]]], variables: Mapping[str, object]
    ) -> list[str]:
        """Return the texts of `renders` from a resource-limited process, which checks names against `variables`."""
        request = {
            "sources": self._sources,
            "overrides": list(self._overrides),
            "renders": [(name + _SUFFIX, values) for name, values in renders],
            "variables": variables,
        }
        # With -P, no file in the working directory can shadow a module.
        command = [sys.executable, "-P", "-m", template_renderer.__name__]
        data = json.dumps(request, default=_serialize_record).encode()
        process = subprocess.run(command, input=data, capture_output=True, start_new_session=True)
        if process.returncode:
            files = ", ".join(map(str, self._overrides.values()))
            raise AskfirstError(
                f"The process that renders {files} ended with status {process.returncode}. A template has"
                f" {template_renderer.CPU_SECONDS} s of CPU time and {template_renderer.MEMORY_BYTES // 2**20} MB."
            )
        response = json.loads(process.stdout)
        if error := response.get("error"):
            file = self._overrides.get(error["template"], error["template"])
            line = f", line {error['line']}" if error["line"] else ""
            raise AskfirstError(encodable(f"{file}{line}: {error['message'].rstrip('.')}."))
        return list(response["texts"])


def _read_override(file: Path) -> str:
    """Return the text of `file`. If it is a symlink, its target must be a visible file of the same repository."""
    if file.is_symlink():
        target = resolve_inside_repository(file.parent, file.name, "The prompt override")
        root = find_repository_root(file.parent)
        path = target.relative_to(root)
        if is_hidden(path) or ((root / ".git").exists() and list_ignored(root, [path])):
            raise AskfirstError(
                f"The prompt override {file} is a symlink to {path}, which is hidden or ignored by git."
            )
    return read_text(file, _MAX_TEMPLATE_BYTES)


def _serialize_record(record: BaseModel) -> dict[str, object]:
    """Return the fields and properties of `record`. Its methods, which can read files and unpickle, are left out."""
    members = inspect.getmembers_static(type(record), lambda member: isinstance(member, property))
    properties = [name for name, _ in members if not hasattr(BaseModel, name)]
    return {name: getattr(record, name) for name in (*type(record).model_fields, *properties)}
