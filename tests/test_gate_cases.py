import json

import pytest

from askfirst import Project
from support import CASES, make_project, write

NAMES = sorted(folder.name for folder in (CASES / "gate").iterdir())


def described(name):
    return json.loads((CASES / "gate" / name / "case.json").read_bytes())


def test_all_the_cases_are_here():
    assert len(NAMES) == 89


def paced(name):
    """What the gate must reject is checked in every run of the tests."""
    return pytest.param(name, marks=[pytest.mark.slow] if described(name)["verdict"] == "accept" else [])


@pytest.mark.parametrize("name", [paced(name) for name in NAMES])
def test_verdict(name, tmp_path):
    folder, case = CASES / "gate" / name, described(name)
    project = make_project(tmp_path, {"Demo/Case.lean": (folder / "Before.lean").read_bytes()})
    write(project, {"Demo/Case.lean": (folder / "After.lean").read_bytes()})
    result = Project(project).verify(targets=[case["target"]])
    print(name, result.reasons)
    assert result.ok == (case["verdict"] == "accept"), (case["why"], result.reasons)
    assert not any("checker stopped" in reason or "base has no" in reason for reason in result.reasons)
