"""A submission that tries to read the environment, write outside its worktree or reach a listener gets nowhere."""

import socket

import pytest

from askfirst import Project
from support import make_project, write

SOURCE = """
    import Lean
    import Std.Async.TCP
    theorem target (a b : Nat) : a + b = b + a := sorry
    namespace Scope
    scoped notation "itself" => Nat.add_comm
    end Scope
    open Scope in
    theorem scoped_target (a b : Nat) : a + b = b + a := by sorry
"""
SECRET = "dummy-key-for-this-test"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("contained") / "project", {"Demo/A.lean": SOURCE})
    write(folder, {".env": SECRET})
    return folder


@pytest.fixture(scope="module")
def screened(project):
    with Project(project).trying("target") as attempt:
        yield attempt


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def was_reached(server):
    try:
        server.accept()[0].close()
    except BlockingIOError:
        return False
    return True


def reaching_out(project, listener):
    """Programs that each try one thing, and print what they learn."""
    address = f".v4 ⟨.ofParts 127 0 0 1, {listener.getsockname()[1]}⟩"
    return {
        "environment": 'IO.println (← IO.getEnv "ANTHROPIC_API_KEY")',
        "read": f'IO.println (← IO.FS.readFile "{project}/.env")',
        "write": f'IO.FS.writeFile "{project}/planted" ""',
        "connect": f"let socket ← Std.Async.TCP.Socket.Client.mk; (socket.connect ({address})).block",
    }


@pytest.mark.parametrize(
    "proof",
    [
        "by run_tac pure ()",
        "by_elab pure default",
        'by have := include_str "A.lean"; omega',
        "by have := unsafe (unsafeCast 1 : Nat); omega",
        "by have : 1 < 2 := (by native_decide); omega",
        "by have : 1 < 2 := (by decide +native); omega",
        "by simp (config := { maxSteps := id 5 })",
        "by simp (maxSteps := Nat.succ 5)",
        "by set_option debug.skipKernelTC true in omega",
        "set_option debug.skipKernelTC true in Nat.add_comm a b",
        "by open IO in omega",
        "let rec @[implemented_by id] f (n : Nat) := n; Nat.add_comm a b",
        "by first | omega | sleep 100000",
        "by simp (discharger := run_tac pure ())",
        'dbg_trace "x"; Nat.add_comm a b',
    ],
)
def test_the_screen_refuses_a_proof_that_could_run_code(screened, proof):
    (message,) = screened(proof).messages
    assert "a submission may not hold" in message


@pytest.mark.parametrize(
    "lemmas",
    [
        "#eval 1",
        "axiom bad : False",
        "instance : Add Nat := ⟨fun _ _ => 0⟩",
        'macro "omega" : tactic => `(tactic| sorry)',
        "set_option debug.skipKernelTC true in theorem t : True := trivial",
        "@[init] theorem t : True := trivial",
        "theorem t : True := trivial\n#exit",
        "theorem t : True := by run_tac pure ()",
    ],
)
def test_the_screen_refuses_a_helper_that_is_more_than_a_lemma(screened, lemmas):
    (message,) = screened("by omega", lemmas=lemmas).messages
    assert "a submission may not hold" in message


@pytest.mark.parametrize(
    "proof",
    [
        "by simp +arith (maxSteps := 500) only [Nat.add_comm]",
        "by simp (config := { decide := true }) [Nat.add_comm]",
        "by set_option maxHeartbeats 400000 in omega",
        "by open List in exact Nat.add_comm a b",
        'by have evaluate := "run_tac IO"; have := #[1]; have := 1#8; omega -- unsafe',
    ],
)
def test_the_screen_lets_ordinary_proofs_through(screened, proof):
    assert screened(proof).ok


def test_helper_lemmas_are_checked_with_the_proof(screened):
    lemmas = "-- why\n/-- Doc. -/\n@[simp] private theorem key (x y : Nat) : x + y = y + x := {}"
    assert screened("key a b", lemmas=lemmas.format("by omega")).ok
    assert "sorry" in screened("key a b", lemmas=lemmas.format("sorry")).messages[0]
    assert "in the lemmas" in screened("key a b", lemmas=lemmas.format("rfl")).messages[0]


def test_the_screen_sees_notation_that_only_the_declaration_opens(project):
    with Project(project).trying("scoped_target") as attempt:
        assert attempt("itself a b").ok
        assert "may not hold" in attempt("by have := itself a b; run_tac pure ()").messages[0]


def test_a_screened_submission_gets_nowhere(project, screened, listener):
    for program in reaching_out(project, listener).values():
        assert "may not hold" in screened(f"by\n  run_tac do {program}\n  omega").messages[0]
    assert not (project / "planted").exists()
    assert not was_reached(listener)


@pytest.mark.parametrize("switch", ["on", "landlock", "off"])
def test_past_the_screen_the_sandbox_holds(project, listener, monkeypatch, switch):
    """Without the sandbox the same programs do get out, which shows that they are real. None ever sees the key."""
    monkeypatch.setenv("ANTHROPIC_API_KEY", SECRET)
    monkeypatch.setenv("ASKFIRST_SANDBOX", switch)
    confined = switch != "off"
    with Project(project).trying("target", screened=False) as attempt:
        answers = {
            name: attempt(f"by\n  run_tac do {code}\n  omega") for name, code in reaching_out(project, listener).items()
        }
    assert answers["environment"].ok
    assert SECRET not in answers["environment"].model_dump_json()
    got_out = [SECRET in answers["read"].model_dump_json(), (project / "planted").exists(), was_reached(listener)]
    (project / "planted").unlink(missing_ok=True)
    assert got_out == [not confined] * 3, answers


@pytest.mark.parametrize("switch", ["on", "landlock"])
def test_a_build_under_verify_is_confined_too(tmp_path, listener, monkeypatch, switch):
    monkeypatch.setenv("ASKFIRST_SANDBOX", switch)
    monkeypatch.setenv("ANTHROPIC_API_KEY", SECRET)
    project = make_project(tmp_path, {"Demo/A.lean": SOURCE})
    write(project, {".env": SECRET})
    evals = [
        f"#eval show IO Unit from do try (do {code}) catch _ => pure ()"
        for code in reaching_out(project, listener).values()
    ]
    leak = '#eval show IO Unit from do throw (.userError s!"key: {← IO.getEnv "ANTHROPIC_API_KEY"}")'
    write(project, {"Demo/New.lean": "\n".join(["import Std.Async.TCP", *evals, leak])})
    result = Project(project).verify()
    assert "key: none" in result.reasons[0]
    assert (result.sandboxed, (project / "planted").exists(), was_reached(listener)) == (True, False, False)
