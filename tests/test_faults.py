"""Each fault of the API, met by the real SDK on loopback."""

import asyncio
import json
import socket
import time

import pytest

from askfirst import Project
from askfirst.agents.client import Call, Client
from askfirst.agents.faults import Exhausted, Unusable
from askfirst.errors import AskfirstError, Unavailable
from askfirst.protocol.purse import Purse
from askfirst.settings import Settings
from askfirst.trace import events
from model import MODEL, Fault, Reply, call, describe_model, say, stating, turns
from support import askfirst, askfirst_json, make_project, recorded, refusal, statuses

GOOD = [call("submit_proof", proof="by decide")]
SOURCE = {"Demo/A.lean": "theorem easy : 1 < 2 := sorry\n"}


def ask(model, *replies, tokens=0, seconds=60, budget=10, **settings):
    """The events of one call, and the purse after it. The last reply is repeated."""
    model.script = lambda _: replies[min(len(model.requests), len(replies)) - 1]
    fields = {"agent": "a", "role": "writer", "effort": "low", "turns": 1, "system": "Prove.", "prompt": "Go."}
    began = events.Began(target="t", model=MODEL, max_tokens=settings.get("max_tokens", 4000), **fields)
    made = Call("t", "t", began, [{"name": "submit_proof"}], [{"role": "user", "content": "Go."}], tokens, seconds)
    history, purse = [], Purse(budget, lambda: budget, {})

    async def once():
        async with Client.open(Settings(model=MODEL, **settings)) as client:
            await client.ask(made, purse, history.append)

    asyncio.run(once())
    return history, purse


@pytest.mark.parametrize(
    "fault",
    [
        Fault(429, "rate_limit_error"),
        Fault(529, "overloaded_error"),
        Fault(500),
        Fault(503),
        *(Reply(GOOD, breaks=how) for how in ("error", "drop", "stall", "early", "garble")),
    ],
    ids=lambda fault: str(getattr(fault, "breaks", None) or fault.status),
)
def test_a_passing_fault_is_retried_and_what_it_may_have_cost_is_counted(model, fault):
    history, purse = ask(model, fault, GOOD, stall_seconds=1)
    assert [event.kind for event in history] == ["calling", "call-failed", "calling", "replied"]
    assert history[-1].content[-1]["input"] == {"proof": "by decide"}
    assert history[1].cost + history[3].cost == pytest.approx(model.billed)
    assert (history[1].unconfirmed > 0) == isinstance(fault, Reply)
    assert purse.left == pytest.approx(10 - model.billed - history[1].unconfirmed)


def test_retry_after_is_obeyed(model):
    started = time.monotonic()
    ask(model, Fault(429, "rate_limit_error", headers={"retry-after": "1.5"}), GOOD)
    assert time.monotonic() - started >= 1.5


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Fault(429, "rate_limit_error", code="enforced_spend_limit_reached"), "can spend no more"),
        (Fault(402, "billing_error"), "can spend no more"),
        (Fault(400, "invalid_request_error", "Your credit balance is too low."), "can spend no more"),
        (Fault(403, "permission_error"), "refuses the key"),
        (Fault(404, "not_found_error"), "does not have the model"),
        (Fault(400, "invalid_request_error"), "refuses the request"),
    ],
)
def test_a_lasting_fault_is_not_retried(model, fault, words):
    with pytest.raises(Unavailable, match=words):
        ask(model, fault)
    assert len(model.requests) == 1


@pytest.mark.slow
def test_a_conversation_that_is_too_long_or_always_fails_ends_by_itself(model):
    with pytest.raises(Unusable) as caught:
        ask(model, Fault(400, "invalid_request_error", "prompt is too long"), tokens=500)
    assert caught.value.outcome == "context"
    with pytest.raises(Unusable) as caught:
        ask(model, Fault(500), tokens=500)
    assert caught.value.outcome == "fault"


def test_a_reply_beyond_the_limits_ends_its_conversation_at_once(model):
    deep = json.loads("[" * 60 + "]" * 60)
    for reply, words in (([say("x" * 2_000_001)], "longer than"), ([call("submit_proof", proof=deep)], "nests deeper")):
        with pytest.raises(Unusable, match=words):
            ask(model, reply)
    assert len(model.requests) == 2


def test_broken_streams_cannot_drain_more_than_the_budget(model):
    with pytest.raises(Exhausted, match="budget"):
        ask(model, Reply(GOOD, breaks="stall"), budget=0.05, stall_seconds=0.5)
    assert 0 < model.billed < 0.05


def test_a_call_ends_with_its_targets_time(model):
    with pytest.raises(Exhausted, match="time"):
        ask(model, Reply(GOOD, breaks="stall"), seconds=0.5)


def test_a_server_that_is_down_costs_nothing(model, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(Unavailable, match="failing for too long"):
            ask(model, GOOD, outage_limit=1, budget=0.05)


@pytest.mark.slow
def test_a_long_outage_pauses_the_run_and_it_resumes(tmp_path, model):
    project = make_project(tmp_path, SOURCE | {"askfirst.toml": 'outage_limit = "1s"'})
    script = turns(easy=[[stating(), *GOOD]])
    down = Fault(529, "overloaded_error", f"Overloaded, for {model.key}")
    model.script = lambda request: down if request.role == "writer" else script(request)
    done = askfirst("run", project, "--model", MODEL, "--search-seconds", 0, "--json")
    assert (done.returncode, json.loads(done.stdout)["state"]) == (2, "paused")
    assert "529 Overloaded, for [key]" in done.stderr
    assert model.key not in done.stderr + done.stdout + str(recorded(project, "call-failed"))
    model.script = script
    assert statuses(askfirst_json("run", project, "--resume")) == {"easy": "proved"}
    assert len(model.briefs("researcher")) == 1


def test_a_run_paused_on_a_wrong_model_goes_on_with_the_right_one(tmp_path, model):
    project, script = make_project(tmp_path, SOURCE), turns(easy=[[stating(), *GOOD]])
    model.script = lambda request: script(request) if request.body["model"] == MODEL else Fault(404, "not_found_error")
    assert Project(project, model="claude-opus-5-6", search_seconds=0).run().state == "paused"
    (target,) = Project(project, model=MODEL).run(resume=True).targets
    assert (target.status, target.attempts) == ("proved", 1)


@pytest.mark.slow
def test_what_cannot_work_is_refused_before_anything_is_built(tmp_path, model):
    project = make_project(tmp_path, SOURCE)

    def refused(*arguments, **env):
        return refusal("run", project, "--model", *arguments, env=env)

    assert refused(MODEL, ANTHROPIC_API_KEY="sk-wrong").endswith("refuses the key: 401 invalid key [key].")
    assert "set ANTHROPIC_API_KEY" in refused(MODEL, ANTHROPIC_API_KEY="")
    assert "line break" in refused(MODEL, ANTHROPIC_API_KEY=model.key + "\r")
    assert "--price mystery=3,15" in refused("mystery")
    assert "`budget`" in refused(MODEL, "--budget", "lots")
    (project / "prompts").mkdir()
    (project / "prompts" / "brief.md.j2").write_text("{% if %}")
    assert "brief.md.j2, line 1" in refused(MODEL)
    (project / "askfirst.toml").write_text(f'Model = "{MODEL}"')
    assert "cannot set `model`" in refusal("run", project)
    assert model.requests == []
    assert not (project / ".askfirst").exists()


@pytest.mark.parametrize("prices", [{}, {MODEL: {"input": 2, "output": 10}}], ids=["published", "configured"])
def test_us_only_inference_is_reserved_for_and_charged(model, prices):
    model.inference_geo, reply = "us", Reply(GOOD, output_tokens=10**6)
    history, purse = ask(model, reply, budget=0.5, max_tokens=64_000, prices=prices)
    assert 0.49 < model.billed <= history[0].reserved <= 0.5
    assert history[-1].cost == pytest.approx(model.billed) == 0.5 - purse.left


@pytest.mark.parametrize(
    "message",
    [
        "prompt is too long: 210000 tokens > 200000 maximum",
        "input length and `max_tokens` exceed context limit: 174167 + 64000 > 200000",
        "the request exceeds the available context size",
        "This model's maximum context length is 8192 tokens",
    ],
)
def test_a_context_overflow_ends_only_its_conversation(model, message):
    with pytest.raises(Unusable) as caught:
        ask(model, Fault(400, "invalid_request_error", message))
    assert caught.value.outcome == "context"


@pytest.mark.parametrize(
    ("message", "is_about_thinking"),
    [
        ("context_management: Extra inputs are not permitted", False),
        ("tools.0.name: the name is too long", False),
        ("messages.1.content.0: Invalid `signature` in `thinking` block", False),
        ("adaptive thinking is not supported on this model", True),
        ("thinking: Extra inputs are not permitted", True),
        ("This model does not support the effort parameter", True),
    ],
)
def test_another_bad_request_advises_on_thinking_only_if_that_is_its_cause(model, message, is_about_thinking):
    with pytest.raises(Unavailable, match="refuses the request") as caught:
        ask(model, Fault(400, "invalid_request_error", message))
    assert ("`thinking = false`" in str(caught.value)) == is_about_thinking


@pytest.mark.parametrize(
    ("fields", "settings", "expected"),
    [
        ({}, {"research_model": "claude-sonnet-5-66"}, "does not have the model `claude-sonnet-5-66`; did you mean"),
        ({"adaptive": False}, {}, "needs the setting `thinking = false`"),
        ({"lifecycle": "retired"}, {}, "is retired"),
        ({}, {"effort": "max"}, "does not support the effort `max`"),
        ({"max_tokens": 8_000}, {"max_tokens": 9_000}, "allows at most 8000"),
    ],
)
def test_an_unknown_or_unsuitable_model_is_refused_without_a_paid_request(model, fields, settings, expected):
    model.models = [describe_model(MODEL, **fields)]
    with pytest.raises(AskfirstError, match=expected):
        ask(model, GOOD, prices={"claude-sonnet-5-66": {"input": 2, "output": 10}}, **settings)
    assert model.requests == []


def test_a_usable_model_is_accepted_whatever_the_server_says_of_it(model):
    model.models = [describe_model(MODEL, adaptive=False, max_tokens=3_000)]
    history, _ = ask(model, GOOD, thinking=False)
    assert (model.requests[0].body["max_tokens"], history[-1].reduced_max_tokens) == (3_000, None)
    model.models, model.can_retrieve_models = [{"id": "local.gguf", "object": "model"}], False
    assert ask(model, GOOD)[0][-1].kind == "replied"


def test_an_unknown_model_and_a_zero_trial_budget_are_refused_before_the_build(tmp_path, model):
    project = make_project(tmp_path, SOURCE | {"askfirst.toml": '[arms.other]\nwriter_model = "claude-opus-5-6"'})
    model.models = [describe_model(MODEL)]
    for operation, expected in [
        (Project(project, model="claude-opus-5-6").run, "does not have the model `claude-opus-5-6`"),
        (lambda: Project(project, model=MODEL).ablate("other"), "does not have the model `claude-opus-5-6`"),
        (lambda: Project(project, model=MODEL).ablate(trial_budget=0), "--trial-budget should be greater than 0"),
    ]:
        with pytest.raises(AskfirstError, match=expected):
            operation()
    assert (model.requests, (project / ".askfirst").exists()) == ([], False)


def test_a_price_in_the_settings_is_used(model):
    history, _ = ask(model, GOOD, prices={MODEL.upper(): {"input": 20, "output": 100}})
    assert history[-1].cost == pytest.approx(10 * model.billed)
