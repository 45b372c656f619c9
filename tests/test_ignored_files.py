"""A file that git ignores reaches the build, but no commit, and no model or cluster unless the person shares it."""

import asyncio
import subprocess

import pytest
from distributed import LocalCluster

from askfirst import AskfirstError, Project
from askfirst.orchestrator.session import Session
from askfirst.settings import Settings
from askfirst.workspace.workspace import Snapshot, Workspace
from support import git, make_project, shell, statuses, write

SECRET = "TOKEN=dummy-for-this-test"
READER = 'def key := include_str "../.env"\ntheorem small : 1 < 2 := sorry\n'


def read_all_objects(folder):
    return subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=folder)


def create_reader_project(folder):
    return make_project(folder, {"Demo/A.lean": READER, ".env": SECRET, ".gitignore": ".lake\n.env\n"})


def test_ignored_inputs_are_built_with_and_named_but_enter_no_git_object(tmp_path):
    files = {
        "Demo/A.lean": f'import Demo.Generated\n-- include_str "../unused.txt"\n{READER}',
        "Demo/B.lean": 'def table := include_str ("../" ++ "table.txt")\ntheorem other : 1 < 3 := sorry\n',
        "Demo/Generated.lean": f"-- {SECRET}\ntheorem generated : 1 < 4 := sorry\n",
        "lake-manifest.json": f'{{"version": "1.1.0", "packages": [], "note": "{SECRET}"}}',
        ".gitignore": ".lake\n.env\n*.txt\n*.json\nGenerated.lean\n",
    }
    folder = make_project(tmp_path, files | dict.fromkeys([".env", "table.txt", "unused.txt"], SECRET))
    write(folder, {"Demo/C.lean": 'def hidden := include_str "../.hidden"\n', ".hidden": SECRET})
    messages = []
    project = Project(folder, say=messages.append, replay="off")
    for _ in range(2):  # The second run starts from the build of the first, and so gets no error that names a file.
        messages.clear()
        result = project.run()
        assert statuses(result.model_dump()) == {"small": "proved", "other": "proved"}
        named = {message.split()[3].rstrip(",") for message in messages if message.startswith("The build reads")}
        assert named == {".env", ".hidden", "table.txt", "lake-manifest.json", "Demo/Generated.lean"}
    assert SECRET.encode() not in read_all_objects(folder)


def test_a_run_resumes_with_an_input_that_has_changed_since_the_persons_build(tmp_path):
    folder = create_reader_project(tmp_path)
    shell(folder, "lake", "build")
    assert Project(folder, search_seconds=0).run().sorries_left == 1
    write(folder, {".env": f"{SECRET}2"})
    assert Project(folder, search_seconds=5, replay="off").run(resume=True).sorries_left == 0
    assert SECRET.encode() not in read_all_objects(folder)


def test_a_stored_snapshot_that_has_its_extras_in_the_commit_still_opens(tmp_path):
    folder = create_reader_project(tmp_path / "project")
    git(folder, "add", "--force", ".env")
    git(folder, "commit", "-q", "-m", "Snapshot the working tree")
    snapshot = Snapshot(commit=git(folder, "rev-parse", "HEAD"), extras=(".env", "../outside", ".git/config"))
    git(folder, "reset", "-q", "--hard", "HEAD~")
    write(tmp_path, {"outside": SECRET})

    async def list_targets():
        async with Session.at(folder, Settings(), print, snapshot) as session:
            await session.scan()
            assert session.workspace.inputs.private == {}
            return [target.decl for target in session.targets]

    assert asyncio.run(list_targets()) == ["small"]


def test_a_model_or_a_cluster_needs_the_persons_consent(tmp_path):
    folder = create_reader_project(tmp_path)

    async def open_session(outside=False, **settings):
        async with (
            Workspace.open(folder, Settings(**settings), "test", print) as workspace,
            Session.open(workspace, Settings(**settings), outside=outside),
        ):
            return workspace.export(workspace.snapshot())[0]

    for recipient in ({"model": "claude-opus-4-5"}, {"outside": True}, {"cluster": "unused"}):
        with pytest.raises(AskfirstError, match=r"reads \.env.*--share-ignored \.env"):
            asyncio.run(open_session(**recipient))
    assert ".env" not in asyncio.run(open_session())
    assert asyncio.run(open_session(outside=True, share_ignored=[".env"]))[".env"] == SECRET.encode()


@pytest.mark.slow
def test_a_cluster_gets_a_tracked_hidden_input_and_a_shared_one(tmp_path):
    folder = create_reader_project(tmp_path / "project")
    write(folder, {"Demo/B.lean": 'def table := include_str ".table"\n', "Demo/.table": "1"})
    git(folder, "add", "Demo")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path / "dask")}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        project = Project(folder, cluster=cluster.scheduler_address, share_ignored=[".env"], replay="off")
        assert statuses(project.run().model_dump()) == {"small": "proved"}
