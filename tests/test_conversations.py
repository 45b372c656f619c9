"""Conversations that are resumed or have unusual replies stay valid for the API, which the scripted server enforces."""

from askfirst import Project
from model import MODEL, Fault, Reply, call, stating
from support import make_project, recorded

SOURCE = {"Demo/A.lean": "opaque n : Nat\ntheorem easy : n ≤ n + 1 := sorry\n"}
PROOF = call("submit_proof", proof="by omega")
SETTINGS = {"model": MODEL, "search_seconds": 0, "researcher": False}


def list_outcomes(project):
    return [event.outcome for event in recorded(project, "finished")]


def test_a_thinking_only_reply_and_one_truncated_by_the_budget_are_continued(tmp_path, model):
    project = make_project(tmp_path, SOURCE)
    replies = [Reply([]), Reply([stating(), PROOF], required_tokens=12_000)]
    model.script = lambda request: replies[request.turn]
    (target,) = Project(project, budget=0.1, **SETTINGS).run().targets
    assert (target.status, target.attempts, "budget of $0.10" in target.reason) == ("open", 0, True)
    assert model.billed <= 0.1
    _, truncated = model.requests
    assert 4_000 <= truncated.body["max_tokens"] < 12_000

    (target,) = Project(project, budget=5).run(resume=True).targets
    assert (target.status, list_outcomes(project)) == ("proved", ["proved"])
    assert (model.requests[2].messages, model.requests[2].body["max_tokens"]) == (truncated.messages, 16_000)


def test_a_resumed_conversation_that_the_api_would_reject_is_replaced_by_a_new_one(tmp_path, model):
    project = make_project(tmp_path, SOURCE)
    outage = Fault(402, "billing_error")
    model.script = lambda request: outage if request.turn else [call("read_file", path=".")]
    assert Project(project, **SETTINGS).run().state == "paused"
    assert Project(project, protocol=False).run(resume=True).state == "paused"
    assert ["state_unknowns" in request.tools for request in model.requests] == [True, True, False, False]

    model.script = lambda request: Fault(400, "invalid_request_error") if request.turn else [PROOF]
    (target,) = Project(project).run(resume=True).targets
    assert (target.status, target.attempts, list_outcomes(project)) == ("proved", 1, ["stopped", "stopped", "proved"])
