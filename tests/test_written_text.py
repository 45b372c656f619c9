"""What reaches the result branch and the checkout: no control characters, and the person's own bytes around a proof."""

import pytest

from askfirst import Project
from askfirst.lean.relocation import relocate_edits
from askfirst.lean.splice import Edit, apply_edits
from askfirst.lean.wire import Position
from askfirst.markup import code, find_control_characters
from askfirst.ui.text import printable
from support import git, make_project, show, write

SOURCE = "-- $Id$\ntheorem «red\x1b[31m\u202e» : 1 < 2 := sorry\n"
KEYWORDS = "/- $Id$ -/ theorem other : 2 < 3 := sorry -- LOCAL\r\n"


@pytest.mark.parametrize("character", "\x1b\x00\r\x7f\x9b\u061c\u200f\u2028\u202e\u2066")
def test_no_control_character_reaches_markdown_or_the_terminal(character):
    assert (code(f"a{character}b"), printable(f"a{character}b")) == ("`a b`", "a\ufffdb")


def test_no_control_character_of_a_name_or_a_comment_reaches_the_branch(tmp_path):
    opened = Project(make_project(tmp_path, {"Demo/A.lean": SOURCE}), search_seconds=0)
    opened.run()
    opened.answer(opened.questions()[0].id, "```lean\nby\n  /- \x1b[2J \u202eelas -/\n  decide\n```")
    result = opened.run(resume=True)
    assert result.targets[0].status == "proved"
    assert git(tmp_path, "log", "-1", "--format=%B", result.branch) == "Prove «red\ufffd[31m\ufffd»"
    proof = show(tmp_path, result.branch, "Demo/A.lean").decode().partition(":=")[2]
    assert ("elas" in proof, find_control_characters(proof)) == (True, set())
    assert not find_control_characters(opened.report().read_text() + opened.summary())


def test_apply_keeps_what_ident_and_filters_rewrite(tmp_path):
    files = {".gitattributes": "*.lean ident filter=local\n", "Demo/B.lean": KEYWORDS.encode()}
    project = make_project(tmp_path, files | {"Demo/A.lean": "-- $Id$\ntheorem first : 1 < 2 := sorry\n"})
    git(project, "config", "filter.local.clean", "sed s/MINE/LOCAL/")
    write(project, {"Demo/B.lean": KEYWORDS.replace("LOCAL", "MINE").encode()})
    before = {file: file.read_bytes() for file in project.glob("Demo/*.lean")}
    opened = Project(project)
    opened.run()
    assert [application.outcome for application in opened.apply()] == ["applied", "applied"]
    assert all(file.read_bytes() == old.replace(b"sorry", b"by decide") for file, old in before.items())


@pytest.mark.parametrize(
    ("destination", "proof", "expected"),
    [
        ("new\na\nb := sorry\n", "x", "new\na\nb := x\n"),
        ("a\r\nlonger := sorry\r\n", "by\n  x", "a\r\nlonger := by\r\n  x\r\n"),
        ("a\nlonger := sorry\n", "(by x\n         y)", None),
        ("a\nb := admit\n", "x", None),
    ],
)
def test_an_edit_is_relocated_only_where_it_means_the_same(destination, proof, expected):
    edits = relocate_edits([Edit(Position(2, 5), Position(2, 10), proof, None)], "a\nb := sorry\n", destination)
    assert (edits and apply_edits(destination, edits)) == expected
