"""Failures of the checker, internal errors and broken files cost only their targets, and show in the exit status."""

import json
import re
from pathlib import Path

import pytest

from askfirst import Project
from askfirst.gate.errors import CheckerError
from askfirst.gate.gate import Gate
from askfirst.work import searching
from askfirst.workspace import merge
from support import askfirst, askfirst_json, make_project, statuses

SOURCE = """
    theorem first : 1 < 2 := sorry
    theorem crashing : 2 < 3 := sorry
    theorem third : 3 < 4 := sorry
    theorem faulty : 4 < 5 := sorry
"""


def fail_checker(monkeypatch, is_failing):
    """Make `Gate.judge` fail where `is_failing` holds of the claimed names. Return the list of the failed claims."""
    judge, failures = Gate.judge, []

    async def judge_or_fail(self, after, changed, claims, *arguments, **keywords):
        if is_failing(names := [claim.decl for claim in claims]):
            failures.append(names)
            raise CheckerError("The checker was killed.")
        return await judge(self, after, changed, claims, *arguments, **keywords)

    monkeypatch.setattr(Gate, "judge", judge_or_fail)
    monkeypatch.setattr(merge, "RETRY_DELAYS", (0, 0))
    return failures


def test_a_crashing_checker_and_an_internal_error_cost_only_their_targets_until_resumed(tmp_path):
    opened, search = Project(make_project(tmp_path, {"Demo/A.lean": SOURCE})), searching.search

    async def search_or_fail(shop, known):
        if known.target.decl == "faulty":
            raise TypeError("injected")
        await search(shop, known)

    async def fail_to_summarise(*_):
        raise CheckerError("The checker was killed.")

    with pytest.MonkeyPatch.context() as patch:
        failures = fail_checker(patch, lambda names: "crashing" in names)
        patch.setattr(searching, "search", search_or_fail)
        patch.setattr(Gate, "before", fail_to_summarise)
        result = opened.run()
    expected = {"first": "proved", "crashing": "error", "third": "proved", "faulty": "error"}
    assert (statuses(result.model_dump()), result.state) == (expected, "finished")
    _, crashing, _, faulty = result.targets
    assert ("The checker was killed." in crashing.reason, crashing.failure_modes) == (True, ())
    assert 3 <= len(failures) <= 5
    assert result.failure.startswith("2 of 4 targets ended with an error, such as crashing")
    log = Path(re.search(r"traceback is in (.*)", faulty.reason)[1]).read_text()
    assert "in search_or_fail" in log and "TypeError: injected" in log

    with pytest.MonkeyPatch.context() as patch:
        transient_failures = fail_checker(patch, lambda _: not transient_failures)
        result = opened.run(resume=True)
    assert ({target.status for target in result.targets}, result.failure) == ({"proved"}, None)
    assert sum(event.kind == "searching" for _, _, event in opened.trace("crashing")) == 1

    with pytest.MonkeyPatch.context() as patch:
        failures = fail_checker(patch, lambda _: True)
        assert {application.outcome for application in opened.apply()} == {"error"}
    assert len(failures) == 6  # In each of three attempts: the batch, and the file without it.
    assert (tmp_path / "Demo/A.lean").read_text().count("sorry") == 4


@pytest.fixture(scope="module")
def broken_project(tmp_path_factory):
    source = "def mistyped : Nat := ()\ntheorem wrong (n : Nat) : n < 3 := by omega\n"
    return make_project(tmp_path_factory.mktemp("broken"), {"Demo/A.lean": source})


def test_a_run_in_which_every_file_is_broken_fails(broken_project):
    done = askfirst("run", broken_project, "--json")
    assert (done.returncode, [file["file"] for file in json.loads(done.stdout)["broken"]]) == (2, ["Demo/A.lean"])
    assert "No sorry could be worked on, because of broken files: Demo/A.lean." in done.stderr


@pytest.mark.parametrize("options", [(), ("--only", "wrong")])
def test_audit_reports_a_file_that_does_not_compile_and_fails(broken_project, options):
    (finding,) = askfirst_json("audit", broken_project, *options, status=1)
    assert (finding["file"], finding["check"], finding["verdict"]) == ("Demo/A.lean", "broken", "error")
