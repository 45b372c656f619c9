"""What cannot be done gets one clear sentence and exit status 2."""

import shutil
import sqlite3

import pytest

from askfirst.settings import Settings
from support import askfirst, askfirst_json, make_project, refusal, statuses, write


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "project", {"Demo/A.lean": "theorem Deep.one : 1 < 2 := sorry\n"})


def test_no_project(tmp_path):
    assert "no lakefile" in refusal("run", tmp_path)
    assert "no folder" in refusal("holes", tmp_path / "missing")


def test_no_repository(project):
    shutil.rmtree(project / ".git")
    assert "git init" in refusal("run", project)
    assert not (project / ".askfirst").exists()


def test_a_wrong_toolchain_is_used_only_when_allowed_and_never_silently(project, toolchain):
    write(project, {"lean-toolchain": "leanprover/lean4:v4.0.99\n"})
    sentence = refusal("run", project)
    assert "v4.0.99" in sentence
    assert "--allow-other-lean" in sentence
    done = askfirst("holes", project, "--allow-other-lean")
    assert f"Checking it with Lean {toolchain.version}" in done.stderr
    assert "Deep.one" in done.stdout


@pytest.mark.slow
def test_an_unknown_name_leaves_the_last_run_the_newest(project):
    assert "no run yet" in refusal("status", project)
    result = askfirst_json("run", project, "--resume", "--only", project / "Demo" / "A.lean")
    assert statuses(result) == {"Deep.one": "proved"}
    assert "did you mean `Deep.one`" in refusal("run", project, "--only", "one")
    assert askfirst_json("status", project) == result


@pytest.mark.parametrize(
    ("file", "text", "complaint"),
    [
        ("askfirst.toml", "serch_seconds = 3", "did you mean `search_seconds`"),
        ("askfirst.toml", "jobs = 0", "`jobs` in askfirst.toml should be greater than or equal to 1"),
        ("askfirst.toml", 'time_limit = "soon"', "such as 90s"),
        ("askfirst.toml", "jobs = ", "not valid TOML"),
        ("askfirst.toml", "jobs = 1\nJobs = 2", "twice"),
        ("askfirst.toml", "jobs = 1".encode("utf-16"), "not UTF-8"),
        ("lakefile.toml", 'name = "demo"', "no lean_lib"),
        ("lakefile.toml", '[[lean_lib]]\nname = "Demo"', "Lake cannot load"),
        ("lake-manifest.json", "{", "lake update"),
        ("lakefile.toml", 'name = "demo"\n[[lean_lib]]\nname = "Other"', "no Lean files"),
        ("Demo/A.lean", "import Demo.A", "import each other"),
    ],
)
def test_a_bad_file(project, file, text, complaint):
    write(project, {file: text})
    assert complaint in refusal("run", project)


def test_settings_as_people_save_them(tmp_path):
    write(tmp_path, {"askfirst.toml": b'\xef\xbb\xbfSearch-Seconds = 2\r\nTIME_LIMIT = "1H 30m"\r\njobs = 3\r\n'})
    assert Settings.load(tmp_path, jobs=1, time_limit=None) == Settings(search_seconds=2, time_limit=5400, jobs=1)


def test_a_trace_from_a_newer_version(project):
    (project / ".askfirst" / "logs").mkdir(parents=True)
    database = sqlite3.connect(project / ".askfirst" / "logs" / "trace.sqlite")
    database.execute("pragma user_version = 99")
    database.close()
    assert "newer askfirst" in refusal("status", project)


def test_doctor_names_what_is_missing_and_the_cure(project):
    assert all(finding["ok"] for finding in askfirst_json("doctor", project))
    write(project, {"lean-toolchain": "leanprover/lean4:v4.0.99\n"})
    shutil.rmtree(project / ".git")
    missing = {f["subject"]: f["detail"] for f in askfirst_json("doctor", project, status=1) if not f["ok"]}
    assert "git init" in missing["repository"]
    assert "elan toolchain install leanprover/lean4:v4.0.99" in missing["lean"]
