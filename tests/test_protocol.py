"""Properties of the pure parts: the order of work, and the budget."""

from hypothesis import given
from hypothesis import strategies as st

from askfirst.protocol.inquiry import Inquiry
from askfirst.protocol.purse import FEWEST_TOKENS, Purse, Reservation
from askfirst.protocol.unknowns import FOR_PERSON, Advice, Answer, Unknown

KINDS = ["claim", "route", "mathematics", "statement"]
unknowns = st.builds(
    lambda kind, **fields: Unknown(id=kind, kind=kind, question="?", **fields),
    st.sampled_from(KINDS),
    blocking=st.booleans(),
    deferred=st.booleans(),
    answer=st.none() | st.just(Answer(by="agent", text="So.")),
)
moves = st.one_of(
    st.tuples(st.just("state"), st.sampled_from("ab"), st.lists(unknowns, max_size=3)),
    st.tuples(st.just("answer"), st.sampled_from(KINDS)),
    st.tuples(st.just("assume")),
)


@given(st.lists(moves, max_size=12))
def test_no_agent_gets_to_a_proof_before_stating_or_past_a_question_for_the_person(history):
    inquiry, stated, owed, answered = Inquiry(), set(), set(), set()
    for move, *arguments in history:
        if move == "state":
            inquiry.state(arguments[0], "A route.", arguments[1])
            stated.add(arguments[0])
            owed |= {unknown.id for unknown in arguments[1] if unknown.blocking and unknown.kind in FOR_PERSON}
        elif move == "answer":
            answered |= {arguments[0]} & inquiry.unknowns.keys()
            inquiry.answer(arguments[0], Advice(text="Thus."))
        else:
            inquiry.assume()
        for agent in "ab":
            if agent not in stated or owed - answered:
                assert inquiry.refusal(agent)
            elif move == "assume":
                assert inquiry.refusal(agent) is None
        assert all(inquiry.unknowns[id].answer.by == "person" for id in answered)


calls = st.tuples(
    st.sampled_from("xyz"), st.integers(0, 3000), st.integers(1, 9000), st.floats(0, 1), st.integers(0, 3)
)


@given(st.integers(0, 30_000), st.integers(0, 20_000), st.lists(calls, max_size=30))
def test_calls_in_any_order_never_pass_a_ceiling(ceiling, each, history):
    purse, flying, spent = Purse(ceiling, lambda: each, {}), [], dict.fromkeys("xyz", 0)
    for target, fixed, wanted, share, landing in history:
        room = min(ceiling - sum(spent.values()), each - spent[target])
        answer = purse.reserve(target, lambda tokens, fixed=fixed: fixed + tokens, wanted)
        if isinstance(answer, Reservation):
            assert answer.max_tokens == min(wanted, room - fixed)
            flying.append((answer, int(share * answer.dollars)))
        elif answer == "wait":
            assert flying
        else:
            assert fixed + min(wanted, FEWEST_TOKENS) > room
        assert sum(spent.values()) + sum(held.dollars for held, _ in flying) <= ceiling
        assert spent[target] + sum(held.dollars for held, _ in flying if held.target == target) <= each
        if landing < len(flying):
            held, cost = flying.pop(landing)
            purse.settle(held, cost)
            spent[held.target] += cost
