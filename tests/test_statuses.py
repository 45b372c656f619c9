"""Statuses and approvals, as a pure fold of events."""

import pytest

from askfirst.lean.wire import Support
from askfirst.protocol.drafts import Draft, Restatement
from askfirst.protocol.findings import Finding
from askfirst.trace import events, plan
from askfirst.trace.outcome import result_of
from askfirst.trace.state import fold
from test_trace import PREPARED, STARTED, target


def fold_events(*history):
    return fold("run", enumerate([STARTED, PREPARED, *history]))


def approve_signature(signature):
    return events.Answered(target="A:b", id="q", question=None, text="Yes.", statement=signature)


def test_a_helper_lemma_is_checked_and_not_proved():
    split = events.Split(target="A:a", draft=Draft(), helpers=(target("A", "one"), target("A", "two")))
    state = fold_events(split, events.Found(target="A:a/1/one", draft=Draft(fills={"one0": "rfl"})))
    parent = result_of(state).targets[0]
    assert (parent.status, [helper.status for helper in parent.helpers]) == ("open", ["checked", "open"])


def test_a_merge_without_a_standing_proves_nothing():
    found = events.Found(target="A:a", draft=Draft(fills={"a0": "rfl"}))
    assert (
        fold_events(found, events.Merged(head="h", commits={"A:a": "c"}, standings={})).targets["A:a"].status == "open"
    )


def test_a_contradiction_that_depends_on_a_refuted_lemma_is_withdrawn():
    vacuous = Finding(file="A", line=1, decl="b", check="vacuous", verdict="suspicious", evidence="")
    refuted = Finding(file="A", line=1, decl="a", check="false", verdict="refuted", evidence="")
    lemma = Support(module="A", decl="a", is_axiom=False)
    state = fold_events(
        events.Found(target="A:b", draft=Draft(fills={"b0": "a.elim", "b1": "a.elim"})),
        events.Audited(target="A:b", findings=[vacuous], covers_proof=True, rests_on=[lemma]),
    )
    known = state.targets["A:b"]
    assert (known.status, plan.next_step(state, known)) == ("vacuous", None)
    state.apply(9, events.Audited(target="A:a", findings=[refuted]))
    assert (known.status, plan.next_step(state, known)) == ("open", "search")


def test_a_rejected_partial_proof_keeps_a_pending_approval():
    found = events.Found(target="A:b", draft=Draft(fills={"b0": "rfl"}))
    state = fold_events(found, approve_signature("b : True"), events.Rejected(target="A:b", reasons=("no",)))
    known = state.targets["A:b"]
    assert (known.approved, plan.next_step(state, known)) == ("b : True", "restate")
    assert known.rejection == "the gate rejected its proof: no"


@pytest.mark.parametrize(
    "outcome",
    [
        events.Rejected(target="A:b", reasons=("no",), approved="first"),
        events.Restated(target="A:b", statement=Restatement(old="old", new="first"), approved="first"),
    ],
)
def test_the_outcome_of_one_signature_clears_only_its_own_approval(outcome):
    assert fold_events(approve_signature("first"), outcome).targets["A:b"].approved is None
    later = fold_events(approve_signature("first"), approve_signature("second"), outcome)
    assert later.targets["A:b"].approved == "second"


def test_a_step_that_failed_starts_again_only_when_the_run_is_resumed():
    history = [approve_signature("first"), events.Failed(target="A:b", cause="a fault", step="restate")]
    states = fold_events(*history), fold_events(*history, STARTED)
    assert [plan.next_step(state, state.targets["A:b"]) for state in states] == [None, "restate"]
