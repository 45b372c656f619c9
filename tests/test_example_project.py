import json
import re
import shutil

import pytest

from askfirst import Project
from support import ROOT, askfirst_json, build_branch, copy_of_example, git, shell, statuses

pytestmark = pytest.mark.slow

REFERENCE = ROOT / "tests" / "reference"
ROLES = json.loads((REFERENCE / "roles.json").read_bytes())


@pytest.fixture
def project(tmp_path):
    return copy_of_example(tmp_path)


def test_the_reference_proves_all_that_is_true(project):
    assert 23 <= len(Project(project).holes()) <= 30
    shutil.copytree(REFERENCE / "Learning", project / "Learning", dirs_exist_ok=True)
    assert {hole.decl for hole in Project(project).holes()} == {ROLES["false"], ROLES["data"]}
    shell(project, "lake", "build")
    assert shell(project, "lake", "env", "lean", str(REFERENCE / "Refutation.lean")) == ""


def test_the_search_closes_the_easy_targets_and_the_false_one_is_refuted(project, tmp_path):
    result = askfirst_json("run", project, "--search-seconds", 2)
    found = statuses(result)
    assert (found[ROLES["false"]], found[ROLES["data"]]) == ("refuted", "skipped")
    assert found[ROLES["vacuous"]] == "vacuous"
    assert list(found.values()).count("proved") >= 10
    assert "error" not in found.values()
    assert (project.parent / "logs" / "trace.sqlite").exists()
    assert git(project, "status", "--porcelain") == ""
    warnings = re.findall(r"^warning: \S+ (.*)", build_branch(project, result["branch"], tmp_path / "clone"), re.M)
    assert warnings.count("declaration uses `sorry`") == sum(
        s in ("open", "refuted", "skipped", "vacuous") for s in found.values()
    )


def test_audit_finds_the_false_and_the_vacuous_statement_and_nothing_else(project):
    found = {(finding.decl, finding.check, finding.verdict) for finding in Project(project).audit()}
    assert found == {(ROLES["false"], "false", "refuted"), (ROLES["vacuous"], "vacuous", "suspicious")}


def test_the_names_of_lemmas_are_answer_enough(project):
    answers = {
        "Learning.two_mul_length_restrict_le": "length_restrict_add",
        "Learning.mistakes_le_log2": "Use Nat.le_log2 with two_pow_mistakes_le and Realizable.length_pos.",
    }
    Project(project, search_seconds=0).run(list(answers))
    opened = Project(project, search_seconds=30)
    for question in opened.questions():
        opened.answer(question.id, answers[question.decl])
    assert [target.status for target in opened.run(resume=True).targets] == ["conditional"] * 2
