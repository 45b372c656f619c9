"""What editors, mocks and documentation tools ask of the Python API."""

import inspect

from askfirst import Project, api
from askfirst.run_result import RunResult


def test_signatures_can_be_read_though_their_types_are_imported_lazily():
    signatures = {
        function.__qualname__: inspect.signature(function)
        for owner in (api, Project, RunResult)
        for function in filter(inspect.isfunction, vars(owner).values())
    }
    assert signatures["Project.run"].parameters["resume"].default is False
    assert {"sorrydb", "RunResult.seen_in"} <= signatures.keys()
