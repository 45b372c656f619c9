"""The layouts and LaTeX constructs of real blueprints, and the files that a blueprint may read."""

import pytest

from askfirst import AskfirstError
from askfirst.exchange import blueprint
from support import write


def format_statement(label, body="", environment="lemma"):
    return rf"\begin{{{environment}}}\label{{{label}}}\lean{{{label}}}{body}\end{{{environment}}}" + "\n"


def read_nodes(project, files):
    write(project, {f"blueprint/src/{name}": text for name, text in files.items()})
    return blueprint.read(project / "blueprint", project)


def test_web_tex_is_the_main_file_and_its_preamble_declares_the_environments(tmp_path):
    web = r"\input{xy}\input{macros}\begin{document}\input parts/one.tex" + "\n" + r"\end{document}"
    macros = r"\newtheorem{dfn}[theorem]{Definition}\providecommand{\lean}[1]{}\def\load#1{\input{#1}}"
    chapter = r"""
        \begin{dfn}\label{plain} Only a label.\end{dfn}
        \iffalse $a \iff b$ \begin{lemma}\label{disabled}\end{lemma} \fi
        \begin{comment}\begin{lemma}\label{commented}\end{lemma}\end{comment}
        {\small \begin{lemma}[A title\label{titled}]\end{lemma}}
        \begin{equation}\label{equation}\end{equation}
    """
    nodes = read_nodes(tmp_path, {"web.tex": web, "macros.tex": macros, "parts/one.tex": chapter})
    assert [(node.kind, node.label) for node in nodes] == [("definition", "plain"), ("lemma", "titled")]


def test_proofs_attach_as_in_leanblueprint(tmp_path):
    content = r"""
        \begin{proof}\proves{later} Early.\end{proof}
        \begin{definition}\label{marked}\leanok\end{definition}
        \begin{lemma}\label{plain}\end{lemma} Some prose.
        \begin{proof} Sketch.\end{proof}
        \begin{proof} Full.\end{proof}
        \begin{lemma}\label{remarked}\end{lemma}\begin{remark}\label{remark}\end{remark}
        \begin{proof} Aside.\end{proof}
        \begin{theorem}\label{later}\end{theorem}
        \section{Next}\begin{proof} Stray.\end{proof}
        \begin{theorem}\label{outer}\begin{proof}Inside.\end{proof}\end{theorem}
    """
    proofs = {node.label: node.proof.text for node in read_nodes(tmp_path, {"content.tex": content}) if node.proof}
    assert proofs == {"plain": "Full.", "remark": "Aside.", "later": "Early.", "outer": "Inside."}


@pytest.mark.parametrize(
    ("preamble", "comment", "goal", "milestones"),
    [
        ("", "", "deep", ("base",)),
        (r"\github{https://example.invalid/owner/ABC/}", "", "abc", ()),
        (r"\title{ABC}", "% askfirst: goal\n", "base", ()),
    ],
)
def test_the_goal_is_marked_or_eponymous_or_has_the_longest_chain(tmp_path, preamble, comment, goal, milestones):
    content = preamble + format_statement("abc") + format_statement("base", r"\label{alias}" + comment)
    content += r"\begin{lemma}\label{informal}\uses{alias}\end{lemma}" + format_statement("deep", r"\uses{informal}")
    mission = blueprint.mission(read_nodes(tmp_path, {"content.tex": content}))
    assert (mission.goal, mission.milestones) == (goal, milestones)


def test_leanarchitect_output_is_read_from_the_build_directory(tmp_path):
    content = {"content.tex": r"\input{../../.lake/build/blueprint/library/Demo}\inputleanmodule{Demo.A}"}
    with pytest.raises(AskfirstError, match="lake build :blueprint"):
        read_nodes(tmp_path, content)
    output = tmp_path / ".lake/build/blueprint"
    labels = ("unused", "thm:b", "thm:a")
    header = r"\providecommand{\inputleannode}[1]{\csname node#1\endcsname}"
    header += "".join(rf"\newleannode{{{label}}}{{\input{{{output}/module/A.artifacts/{label}}}}}" for label in labels)
    header += r"\newleanmodule{Demo.A}{\inputleannode{thm:a} Prose. \inputleannode{thm:b}}"
    write(output, {"library/Demo.tex": rf"\input{{{output}/module/A.tex}}", "module/A.tex": header})
    proof = r"\begin{proof}\leanok\end{proof}"
    write(output, {f"module/A.artifacts/{label}.tex": format_statement(label) + proof for label in labels})
    nodes = read_nodes(tmp_path, content)
    assert [(node.label, node.proof.is_marked) for node in nodes] == [("thm:a", True), ("thm:b", True)]


@pytest.mark.parametrize(
    "name", ["../../../private/notes", "PRIVATE/notes.tex", "link", "linked/notes", "../../.git/x"]
)
def test_an_input_outside_the_working_tree_is_refused(tmp_path, name):
    project, source = tmp_path / "project", tmp_path / "project/blueprint/src"
    write(tmp_path, {"private/notes.tex": format_statement("private"), "project/.git/x.tex": ""})
    source.mkdir(parents=True)
    (source / "link.tex").symlink_to(tmp_path / "private/notes.tex")
    (source / "linked").symlink_to(tmp_path / "private")
    with pytest.raises(AskfirstError, match="outside the working tree"):
        read_nodes(project, {"content.tex": rf"\input{{{name}}}".replace("PRIVATE", str(tmp_path / "private"))})


def test_a_main_file_outside_the_repository_is_read_only_if_the_person_names_it(tmp_path):
    write(tmp_path, {"private/content.tex": format_statement("private"), "project/blueprint/README": ""})
    project = tmp_path / "project"
    (project / "blueprint/web.tex").symlink_to(tmp_path / "private/content.tex")
    with pytest.raises(AskfirstError, match="outside the working tree"):
        blueprint.read(project / "blueprint", project)
    assert [node.label for node in blueprint.read(tmp_path / "private", project)] == ["private"]
