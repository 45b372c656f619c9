"""Lean code in the person's answers, as it is really pasted, and the reasons for code that cannot be used."""

import pytest

from askfirst import Project
from askfirst.work.answer_text import extract_snippets, normalize_pasted_text
from support import askfirst, make_project

CODE = "constructor\n· simp\n  omega"
BLOCK = f"```lean\n{CODE}\n```"


def prefix_lines(prefix, text):
    return "\n".join(prefix + line for line in text.split("\n"))


def extract_code(text):
    return [(snippet.text, snippet.origin) for snippet in extract_snippets(normalize_pasted_text(text))]


@pytest.mark.parametrize(
    "answer",
    [
        BLOCK.replace(" ", "\xa0"),
        BLOCK.replace(" ", "\u202f"),
        BLOCK.replace("\n", "\r\n"),
        BLOCK.replace("\n", "\r"),
        BLOCK.replace("\n", "\u2028"),
        BLOCK.replace("  ", "\t").replace("· ", "·\t"),
        "\ufeff" + BLOCK.replace("simp", "si\u200bm\xadp\u2060"),
        BLOCK.replace("lean", "lean4"),
        BLOCK.replace("lean", " Lean title=x"),
        BLOCK.replace("```", "~~~"),
        BLOCK.replace("```", "````"),
        "1. First:\n\n" + prefix_lines("      ", BLOCK) + "\n2. Done.",
        prefix_lines("\t", BLOCK),
        prefix_lines("\xa0\xa0", BLOCK),
        prefix_lines("> ", BLOCK),
        f"Like this: {BLOCK}",
        f"```lean\n{CODE}```\nThanks.",
        f"```\n{CODE}",
    ],
)
def test_a_pasted_block_equals_a_clean_one(answer):
    assert extract_code(answer) == [(CODE, "lean-block")]


def test_literals_and_fences_in_docstrings_are_not_changed():
    assert normalize_pasted_text('exact\xa0h\u2019 "a\xa0\tb"') == 'exact h\' "a\xa0\tb"'
    source = "/-- Usage:\n```\nexact t\n```\n-/\ntheorem t : True := trivial"
    assert extract_code(source)[0] == (source, "whole-answer")
    assert extract_code("Try ```simp [f]``` here.") == [("simp [f]", "lean-block")]
    assert extract_code("```latex\nx^2\n```") == [("x^2", "other-block")]


PROOF = "have h := grows n\nconstructor\n· exact h\n· omega"
USABLE_ANSWERS = {
    "no_break_spaces": f"```lean\n{PROOF}\n```".replace(" ", "\xa0"),
    "tildes_and_tabs": prefix_lines("\t", f"~~~lean4\n{PROOF}\n~~~").replace("\n", "\r\n").replace("ex", "e\u200bx"),
}
UNUSABLE_ANSWERS = {
    "tactic_syntax": ("```lean\nexact (foo n\n```", "does not parse: unexpected end of input; expected ')'"),
    "term_syntax": ("```lean\nAnd.intro (foo n\n```", "expected ')'"),
    "unfenced_syntax": ("exact (foo n", "expected ')'"),
    "inline_syntax": ("Maybe `exact (foo n` works.", "expected ')'"),
    "lemma_syntax": ("```lean\ntheorem aid (n : Nat : n = n := rfl\n```", "expected ')'"),
    "definition": ("```lean\ndef extra := 1\n```", "declares `def extra`"),
    "definition_and_lemma": ("def extra := 1\ntheorem aid : extra = 1 := rfl", "declares `def extra`"),
    "wrong_term": ("```lean\nNat.le_refl n\n```", "Type mismatch"),
    "missing_tactic": ("```lean\nconstructor\nnlinarith [n]\n```", "unknown tactic"),
    "restated": ("theorem restated (n : Nat) : n = n := rfl", "another statement"),
    "as_example": ("```lean\nexample : 1 = 1 := rfl\n```", "give only the proof"),
}
PROSE_ANSWERS = {"prose": "Think about it\nlemma 3 of the paper (page 2) helps", "sentence": "apply the idea, twice."}


def test_an_answer_is_used_or_its_error_is_shown(tmp_path):
    answers = USABLE_ANSWERS | {name: text for name, (text, _) in UNUSABLE_ANSWERS.items()} | PROSE_ANSWERS
    source = "opaque f : Nat → Nat\naxiom grows (n : Nat) : n < f n\n"
    source += "".join(f"theorem {name} (n : Nat) : n < f n ∧ n ≤ f n := sorry\n" for name in answers)
    project = Project(make_project(tmp_path, {"Demo/A.lean": source}), search_seconds=0, replay="off")
    project.run()
    for question in project.questions():
        project.answer(question.id, answers[question.decl])
    targets = {target.decl: target for target in project.run(resume=True).targets}
    questions = {question.decl: question for question in project.questions()}
    assert [targets[name].status for name in USABLE_ANSWERS] == ["conditional", "conditional"]
    for name, (_, expected) in UNUSABLE_ANSWERS.items():
        assert expected in (targets[name].reason or ""), name
        assert expected in questions[name].tried[-1], name
    assert not [name for name in PROSE_ANSWERS if "could not be used" in (targets[name].reason or "")]
    assert "declares `def extra`" in " ".join(askfirst("status", tmp_path).stdout.split())
