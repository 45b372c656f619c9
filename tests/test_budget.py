"""The search keeps to its CPU time, whatever its tactics cost and return."""

import asyncio

from hypothesis import given
from hypothesis import strategies as st

from askfirst.lean.faults import Stopped
from askfirst.lean.wire import Goal, Hunt, Queried, Stepped
from askfirst.provers.context import WARMING, Budget, Context
from askfirst.provers.search import Search


def goal(number):
    facts = {"tag": "", "names": (), "is_proof": True, "entangled": False, "locals": (), "definitions": ()}
    facts |= {"conclusion": "And", "subjects": (), "scrutinees": (), "witnesses": ()}
    return Goal(id=number, text=f"⊢ P {number}", head="And", branches=True, **facts)


class ScriptedWorker:
    """Each step costs what the script says, and fails or leaves the goals that it says. Its indexes are built."""

    def __init__(self, script):
        self.script, self.spent, self.warmed, self.closed = iter(script), 0.0, {*WARMING, "index"}, set()

    def spend(self, seconds):
        cost, left = next(self.script, (0.5, None))
        self.spent += min(cost, seconds)
        if cost > seconds:
            raise Stopped("timed out")
        return left

    async def query(self, at, kind, seconds, **_):
        self.spend(seconds)
        return Queried()

    async def refute(self, at, effort, given, seconds):
        self.spend(seconds)
        return Hunt(counterexample=None, evaluated=0)

    async def steps(self, at, tactics, seconds, **_):
        left = self.spend(seconds)
        if left == []:
            self.closed.add(at.id)
        return Stepped(error="failed") if left is None else Stepped(goals=[goal(number) for number in left])


def leaves(at, step):
    return {leaf for inner, proof in step.rest for leaf in leaves(inner, proof)} if step.rest else {at.id}


STEPS = st.tuples(st.floats(0, 4), st.none() | st.lists(st.integers(0, 5), max_size=3))


@given(st.lists(STEPS, max_size=60), st.floats(0, 20), st.floats(0, 30))
def test_no_search_overspends_or_claims_an_unclosed_goal(script, allowed, share):
    worker = ScriptedWorker(script)
    context = Context(worker, Budget(worker, allowed), (), lambda _: False, lambda _: False)
    proof = asyncio.run(Search(context, goal(0)).run(share))
    assert worker.spent <= min(allowed, share) + 1e-9
    assert proof is None or leaves(goal(0), proof) <= worker.closed
