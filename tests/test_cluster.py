"""A Dask cluster of two worker processes on loopback."""

import shutil

import psutil
import pytest
from distributed import LocalCluster

from askfirst import Project
from support import assert_tidy, make_project, refusal, statuses

SOURCE = """
    def double{n} : Nat → Nat
      | 0 => 0
      | k + 1 => double{n} k + 2
    opaque Hard{n} : Prop
    theorem easy{n} (k : Nat) : double{n} k = 2 * k := sorry
    theorem hard{n} : Hard{n} := sorry
    theorem wrong{n} (k : Nat) : double{n} k = k := sorry
    theorem even{n} (k : Nat) : double{n} k % 2 = 0 := sorry
"""


@pytest.mark.slow
def test_a_run_that_loses_a_worker_gives_the_verdicts_of_a_local_one(tmp_path):
    project = make_project(tmp_path / "here", {f"Demo/F{n}.lean": SOURCE.format(n=n) for n in range(3)})
    local = Project(shutil.copytree(project, tmp_path / "local"), search_seconds=3).run().model_dump()
    said, searched = [], []
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path / "dask")}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        machines = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]

        def kill_one_midway(state, event):
            searched.extend([event] * (event.kind == "searching"))
            if event.kind == "searching" and len(searched) == 4:
                assert all(machine.children() for machine in machines)
                machines[0].kill()

        opened = Project(project, say=said.append, search_seconds=3, cluster=cluster.scheduler_address)
        result = opened.run(watch=kill_one_midway).model_dump()
        assert opened.ablate("search", only=["easy0"]).arms["search"].proved == 1
    assert statuses(result) == statuses(local)
    assert set(statuses(result).values()) == {"proved", "open", "refuted"}
    assert sum("is lost" in message for message in said) == 1
    assert_tidy(project)


def test_a_settings_file_cannot_send_the_source_to_a_cluster(tmp_path):
    project = make_project(tmp_path, {"Demo/A.lean": "", "askfirst.toml": 'cluster = "tcp://127.0.0.1:1"'})
    assert "cannot set `cluster`" in refusal("run", project)
