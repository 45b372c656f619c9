import sqlite3

from hypothesis import given
from hypothesis import strategies as st

from askfirst.ablation.design import Design
from askfirst.ablation.trials import trials_of
from askfirst.gate.rules import Standing
from askfirst.lean.wire import Support
from askfirst.orchestrator.schedule import Schedule
from askfirst.protocol.findings import Finding
from askfirst.protocol.targets import Hole, Target
from askfirst.settings import Settings
from askfirst.trace import events, plan
from askfirst.trace.memory import KINDS, Memory
from askfirst.trace.state import RunState, fold
from askfirst.trace.store import Trace
from support import ROOT


def target(file, name, holes=1):
    common = {"file": file, "decl": name, "line": 1}
    made = [Hole(id=f"{name}{n}", column=0, kind="proof", goal="⊢ 𝓕", **common) for n in range(holes)]
    return Target(module=file, holes=made, **common)


TARGETS = [target("A", "a"), target("A", "b", 2), target("B", "c", 3)]
STARTED = events.Started(branch="b", only=(), flags={}, settings={"search_seconds": 2}, version="0", lean="4")
PREPARED = events.Prepared(snapshot="s", extras=(), targets=TARGETS, broken={})


@st.composite
def histories(draw):
    """Events in an order in which a run can record them, kills and resumes included."""
    history, state = [], RunState("run")

    def record(*new):
        for event in new:
            history.append((len(history), event))
            state.apply(*history[-1])

    record(STARTED, PREPARED)
    for _ in range(draw(st.integers(0, 20))):
        known = state.targets[draw(st.sampled_from(TARGETS)).id]
        id, holes = known.target.id, [hole.id for hole in known.target.holes]
        if draw(st.integers(0, 5)) == 0:
            record(*[events.Ended(how="interrupted")] * draw(st.booleans()), STARTED, PREPARED)
        elif (phase := plan.phase(state, known)) == "searching":
            fills = dict.fromkeys(draw(st.sets(st.sampled_from(holes))), "by simp")
            record(events.Searched(target=id, fills=fills, stuck=(), allowed=1, spent=1))
        elif plan.next_step(state, known) == "audit":
            record(events.Audited(target=id, findings=(), covers_proof=True))
        elif phase == "merging" and draw(st.booleans()):
            standing = Standing(status="proved" if len(known.found.fills) == len(holes) else "open")
            record(events.Merged(head=f"h{len(history)}", commits={id: "c"}, standings={id: standing}))
        elif phase == "merging":
            record(events.Rejected(target=id, reasons=("no",)))
        elif plan.next_step(state, known) == "search":
            record(events.Searching(target=id))
    return history


@given(histories())
def test_sorries_never_come_back(history):
    left = [fold("run", history[:end]).sorries_left for end in range(2, len(history) + 1)]
    assert left == sorted(left, reverse=True)


@given(histories())
def test_nothing_is_proved_without_the_gate(history):
    passed = {id for _, e in history if e.kind == "merged" for id, s in e.standings.items() if s.status == "proved"}
    assert {id for id, known in fold("run", history).targets.items() if known.status == "proved"} == passed


@given(histories())
def test_a_resumed_run_has_every_proof_and_no_search_in_progress(history):
    before, after = fold("run", history), fold("run", [*history, (99, STARTED), (99, PREPARED)])
    for id, known in after.targets.items():
        assert (known.found, known.merged) == (before.targets[id].found, before.targets[id].merged)
        assert plan.phase(after, known) == plan.phase(before, before.targets[id]).replace("searching", "queued")
    assert after.head == before.head


@given(histories())
def test_the_store_gives_back_what_was_folded(history):
    with Trace.open(":memory:", ".") as trace:
        stamped = [(trace.append("run", event)[1], event) for _, event in history]
        assert trace.newest() == fold("run", stamped)


@given(st.booleans())
def test_a_refutation_reopens_what_rested_on_it_once(refuted_first):
    base, top = TARGETS[0].id, TARGETS[1].id
    finding = Finding(file="A", line=1, decl="a", check="false", verdict="refuted", evidence="It is false.")
    standing = Standing(status="conditional", rests_on=[Support(module="A", decl="a", is_axiom=False)])
    searched = events.Searched(target=top, fills={"b0": "a", "b1": "a"}, stuck=(), allowed=2, spent=1)
    news = [
        events.Merged(head="h", commits={top: "c"}, standings={top: standing}),
        events.Audited(target=base, findings=[finding]),
    ]
    state = fold("run", enumerate([STARTED, PREPARED, searched, *(news[::-1] if refuted_first else news)]))
    assert (state.targets[base].status, state.targets[top].status) == ("refuted", "open")
    assert plan.next_step(state, state.targets[top]) == "search"
    state.apply(9, events.Searched(target=top, fills={}, stuck=("⊢ b",), allowed=2, spent=1))
    assert plan.next_step(state, state.targets[top]) is None
    assert "`a`, which is refuted" in state.targets[top].reason


@given(st.lists(st.sampled_from("ABCD"), max_size=12), st.randoms())
def test_targets_start_once_each_and_in_dependency_order(files, random):
    upstream = {"A": set(), "B": {"A"}, "C": set(), "D": {"A", "B", "C"}}
    waiting = [target(file, f"t{n}") for n, file in enumerate(sorted(files))]
    schedule = Schedule(lambda target: upstream[target.file])
    schedule.add(waiting)
    while taken := schedule.take(random.randrange(3), alone=False):
        earlier = waiting[: waiting.index(taken)]
        assert not any(other.file in {taken.file, *upstream[taken.file]} for other in earlier)
        waiting.remove(taken)
    assert waiting == []


def stored(name, folder, project):
    database = sqlite3.connect(folder / "trace.sqlite")
    database.executescript((ROOT / "tests" / "traces" / name).read_text(encoding="utf-8"))
    database.close()
    return Trace.open(folder / "trace.sqlite", project)


def test_a_stored_trace_of_format_3_opens_whole(tmp_path):
    with stored("format-3.sql", tmp_path, "..") as trace:
        run, remembered = trace.newest(), Memory(trace.of_kinds(KINDS))
    sized, hard = run.targets.values()
    assert (sized.status, sized.usage.unused, [use.verdict for use in hard.gap]) == ("proved", ("h",), ["unfit"])
    assert (run.book.methods[0].plan, run.book.rules[0].reason) == (
        ("induction $xs <;> simp_all [$definitions]",),
        "No.",
    )
    assert remembered.records.total("lists", "won") == 1
    assert [method.source for method in remembered.methods.methods.values()] == ["sized"]


def test_a_stored_trace_of_format_2_opens_whole(tmp_path):
    with stored("format-2.sql", tmp_path, "..") as trace:
        run = trace.newest()
    grows, shrinks = run.targets.values()
    assert (grows.status, grows.failure_modes) == ("proved", ["other", "re-derivation-waste"])
    assert grows.merged.lemmas == "theorem aid (k : Nat) : k + 1 ≤ step k := Nat.le_refl _"
    assert (shrinks.status, shrinks.merged.statement.new) == ("proved", "shrinks (n : Nat) (hn : 0 < n) : n - 1 < n")
    assert (run.mission.goal, shrinks.inquiry.forbidden, run.cost > 0) == ("grows", {"decide"}, True)


def test_a_stored_experiment_opens_whole(tmp_path):
    design = Design.model_validate_json((ROOT / "tests" / "traces" / "experiment-1.json").read_bytes())
    ((job,),) = design.blocks()
    with stored("experiment-1.sql", tmp_path, ".") as trace:
        (trial,) = trials_of(job.arm, job.repeat, trace.state(job.run_id(0)), [], design.refuted)
    assert (trial.arm, trial.proved, trial.sorries, design.refuted) == ("bare", True, -1, ("shrinks",))


def test_a_stored_trace_of_format_1_opens_whole(tmp_path):
    with stored("format-1.sql", tmp_path, "..") as trace:
        targets = {known.target.decl: known for known in trace.newest().targets.values()}
    assert {decl: known.status for decl, known in targets.items()} == {
        "wrong": "refuted",
        "tempted": "open",
        "built_on_it": "open",
        "hollow": "proved",
    }
    assert list(targets["hollow"].merged.fills.values()) == ["by\n  omega"]
    assert targets["wrong"].findings[0].values == {"n": "0"}


def test_a_resumed_run_tries_again_where_the_machinery_failed_but_not_in_a_broken_file():
    prepared = PREPARED.model_copy(update={"broken": {"B": "it does not compile"}})
    state = fold("run", enumerate([STARTED, prepared, events.Failed(target="A:a", cause="Lean crashed"), STARTED]))
    assert [known.status for known in state.targets.values()] == ["open", "open", "error"]


def test_settings_come_back_from_a_trace_as_they_were():
    """Or a rerun would not know the searches that its run recalled."""
    stored = Settings().model_dump(mode="json")
    assert repr(Settings.model_validate(stored)) == repr(Settings())
