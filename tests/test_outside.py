"""Outside agents, through MCP and through the shell."""

import asyncio
import json
import os
import subprocess

import mcp
import pytest

from support import COMMAND, askfirst, askfirst_json, assert_tidy, contents, make_project, recorded, statuses, wait_for

SOURCE = """
    opaque f : Nat → Nat
    theorem easy (n : Nat) : f n + 0 = f n := sorry
    theorem hard (n : Nat) : f n ≤ f n + f (n + 1) := sorry
"""


@pytest.fixture
def project(tmp_path):
    project = make_project(tmp_path, {"Demo/A.lean": SOURCE, "askfirst.toml": "search_seconds = 0"})
    yield project
    askfirst("tool", "stop", "--project", project)


def test_an_mcp_client_meets_the_same_order_gate_and_trace(project):
    before = contents(project)
    server = mcp.StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "mcp", str(project)], env=dict(os.environ)
    )

    async def session():
        async with mcp.Client(server) as client:

            async def use(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return result.is_error, result.content[0].text

            schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            assert (schemas["submit_proof"]["required"], schemas["state_unknowns"]["required"]) == (
                ["proof"],
                ["route"],
            )
            assert not (project / ".askfirst").exists()
            listed = (await use("list_targets"))[1]
            assert listed.startswith("easy  (Demo/A.lean:2; open)\nhard")
            assert len(client.instructions) <= 2048 and "What works in Lean" in listed
            assert "nest deeper" in (await use("open_target", target=json.loads("[" * 60 + "]" * 60)))[1]
            assert await use("submit_proof", proof="rfl") == (True, "Say which `target`, or call `open_target` first.")
            assert "⊢ f n + 0 = f n" in (await use("open_target"))[1]
            assert (await use("submit_proof", proof="rfl"))[0]
            await use("state_unknowns", route="By definition.", unknowns=[])
            assert (await use("submit_proof", proof="rfl"))[1].endswith("The gate accepts it: easy is proved.")
            assert statuses(askfirst_json("status", project))["easy"] == "proved"

            question = {"kind": "mathematics", "question": "Why?", "blocking": True}
            await use("state_unknowns", target="hard", route="Unclear.", unknowns=[question])
            assert "Only the person" in (await use("submit_proof", proof="by omega"))[1]
            askfirst_json("answer", project, "--id", askfirst_json("questions", project)[0]["id"], "--text", "Because!")
            assert "Because!" in (await use("open_target", target="hard"))[1]
            assert (await use("try_proofs", proofs=["rfl", "by omega"]))[1].endswith("hard is proved.")

    asyncio.run(session())
    wait_for(lambda: askfirst_json("status", project)["state"] == "finished")
    assert len(recorded(project, "refused")) == 2
    assert contents(project) == before
    assert_tidy(project)


def test_an_mcp_server_ends_on_a_signal_while_its_input_is_open(project):
    with subprocess.Popen([*COMMAND, "mcp", project], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdin.flush()
        server.stdout.readline()
        server.terminate()
        assert server.wait(60) == 130


@pytest.mark.slow
def test_the_shell_tools_split_a_target_and_go_on_after_a_stop(project):
    def tool(*arguments, status=0, stdin=""):
        done = askfirst("tool", "--project", project, *arguments, stdin=stdin)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    assert all(name in tool() for name in ("state_unknowns", "submit_proof", "ask_lean"))
    assert "state_unknowns" in tool("submit_proof", "target=hard", "proof=by omega", status=1)
    tool("state_unknowns", '{"route": "Generalise."}')
    lemma = "\ufefftheorem aid (a b : Nat) : a ≤ a + b := by\r\n  sorry\r\n"
    assert "waits for these helper lemmas: aid" in tool("submit_proof", "proof=aid _ _", "lemmas=-", stdin=lemma)
    run = askfirst_json("status", project)["run"]
    assert tool("stop") == "Stopped.\n"
    assert_tidy(project)

    assert tool("list_targets").startswith("aid  (Demo/A.lean:3; open; a helper lemma for hard)")
    assert "hard" not in tool("list_targets", "match=EASY")
    tool("state_unknowns", "-", stdin='{"target": "aid", "route": "Arithmetic."}')
    assert tool("try_proofs", "proofs=rfl", "proofs=by omega").endswith("hard is proved.\n")
    assert askfirst_json("status", project)["run"] == run

    (project / "Demo/B.lean").write_text("theorem fresh : True := sorry\n")
    listed = tool("list_targets", "refresh=true")
    assert "fresh" in listed
    assert "1 of 3 sorries are closed" in listed
    assert "neither key=value" in tool("open_target", "easy", status=2)
    assert "no tool `prove`" in tool("prove", status=1)


def test_the_shell_tools_name_a_folder_that_is_no_project(tmp_path):
    done = askfirst("tool", "list_targets", "--project", tmp_path)
    assert (done.returncode, "lakefile" in done.stderr) == (2, True)
