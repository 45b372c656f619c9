"""A project's prompt overrides are checked before the build, and are untrusted."""

import pickle
import shutil

import pytest

from askfirst.agents.prompt_samples import create_samples
from askfirst.agents.prompts import SHIPPED, Prompts
from askfirst.errors import AskfirstError
from model import MODEL
from support import make_project, refusal, write


def load_override(directory, text, name="brief"):
    write(directory, {f"{name}.md.j2": text})
    return Prompts(directory)


def test_every_shipped_template_has_samples_and_renders_alike_as_an_override(tmp_path):
    shipped, overridden = Prompts(tmp_path), Prompts(shutil.copytree(SHIPPED, tmp_path / "copy"))
    samples = create_samples(True)
    assert {f"{name}.md.j2" for name in samples} == {file.name for file in SHIPPED.glob("*.j2")}
    assert overridden.render("task", **samples["task"]) == shipped.render("task", **samples["task"])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("{{ brief.line + 'th' }}", "unsupported operand"),
        ("{{ 'Route: ' + brief.route }}", "can only concatenate"),
        ("{% if brief.line > 99 %}{{ brief.lable }}{% endif %}", "`brief` has no field `lable`; it has label"),
        ("{{ rol if brief.line > 99 }}", "there is no variable `rol`"),
        ("{% for failure in brief.failures %}{{ failure.why }}{% endfor %}", "there is no field 'why'"),
        ("{{ brief.label | shout }}", "No filter named 'shout'"),
        ("{% include '../.env' %}", "no other file can be included"),
        ("{{ brief.label.__class__.__mro__ }}", "unsafe"),
        ("{{ brief['parse_' + 'file']('/etc/hostname') }}", "there is no field 'parse_file'"),
        ("{{ 'x' * 10 ** 10 }}", "MB of memory"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "CPU time"),
        ("{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}", "recurses too deeply"),
    ],
)
def test_a_faulty_override_is_refused_with_its_name_and_line(tmp_path, line, expected):
    with pytest.raises(AskfirstError) as caught:
        load_override(tmp_path, f"# Title\n\n{line}\n")
    assert str(caught.value).startswith(f"{tmp_path / 'brief.md.j2'}, line 3: ")
    assert expected in str(caught.value)


def test_an_override_may_test_for_an_optional_variable(tmp_path):
    text = "{{ tone | default('plain') }} {{ brief.extra if brief.extra is defined else brief.unknowns[:1] | length }}"
    assert load_override(tmp_path, text).render("brief", **create_samples(True)["brief"]) == "plain 1"


def test_an_override_cannot_unpickle_or_exceed_a_limit_only_on_real_values(tmp_path):
    marker = tmp_path / "created"

    class CreatesMarker:
        def __reduce__(self):
            return marker.touch, ()

    payload = pickle.dumps(CreatesMarker()).hex()
    unpickling = f"brief['parse_raw'](''.encode().fromhex('{payload}'), proto='pickle', allow_pickle=true)"
    prompts = load_override(tmp_path, f"{{{{ {unpickling} if turns == 1 }}}}{{{{ 'x' * 3000000 if turns == 2 }}}}")
    values = create_samples(True)["brief"]
    for turns, expected in [(1, "there is no field 'parse_raw'"), (2, "its output is longer than the limit")]:
        with pytest.raises(AskfirstError, match=expected):
            prompts.render("brief", **values | {"turns": turns})
    assert not marker.exists()


def test_an_override_may_be_a_symlink_only_to_a_visible_file_of_the_repository(tmp_path, monkeypatch):
    files = {".gitignore": "private.md\n", "private.md": "secret", ".env": "secret", "docs/shared.md": "Be brief."}
    project = make_project(tmp_path / "project", files | {"json.py": "raise SystemExit(3)"})
    write(tmp_path, {"outside.md": "secret"})
    link = project / "prompts" / "auditor.md.j2"
    link.parent.mkdir()
    for target, expected in [("../../outside.md", "outside"), ("../.env", "hidden"), ("../private.md", "ignored")]:
        link.symlink_to(target)
        with pytest.raises(AskfirstError, match=expected):
            Prompts(link.parent)
        link.unlink()
    link.symlink_to("../docs/shared.md")
    monkeypatch.chdir(project)
    assert Prompts(link.parent).render("auditor") == "Be brief."


def test_a_run_with_a_faulty_override_exits_before_the_build(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": "", "prompts/nudge.md.j2": "Go on.\n{{ role + 1 }}"})
    assert "nudge.md.j2, line 2: can only concatenate" in refusal("run", project, "--model", MODEL)
    assert not (project / ".askfirst").exists()
