"""No tool, brief or lookup shows a file that is outside the project, hidden, or ignored by git."""

import asyncio

from askfirst import Project
from support import commit_all, make_project, write

SECRET = "theorem top_secret : False := sorry\n" * 5_000
SOURCE = """
    def notes : String := include_str ".." / "private.md"
    theorem easy (xs : List Nat) : xs.length ≤ (xs ++ xs).length := sorry
"""
SYMLINKS = {
    "Demo/Link.lean": "{outside}/Secret.lean",
    "Demo/Hidden.lean": "../.hidden.lean",
    "Init/Prelude.lean": "{outside}/Secret.lean",
    "linked.md": "private.md",
    "elsewhere": "{outside}",
    "alias.md": "NOTES.md",
}


def test_symlinks_hidden_files_and_ignored_files_are_not_shown(tmp_path):
    write(tmp_path / "outside", {"Secret.lean": SECRET})
    files = {"Demo/A.lean": SOURCE, "NOTES.md": "Public.", ".hidden.lean": SECRET, "private.md": "top_secret"}
    project = make_project(tmp_path / "project", files | {".gitignore": ".lake\nprivate.md\n"})
    (project / "Init").mkdir()
    for name, target in SYMLINKS.items():
        (project / name).symlink_to(target.format(outside=tmp_path / "outside"))
    commit_all(project)
    desk = Project(project, search_seconds=0, share_ignored=["private.md"]).desk()

    async def exercise_tools():
        async def call(tool, **arguments):
            text, is_error = await desk.call(tool, {"target": "easy"} | arguments)
            assert "top_secret" not in text
            return text, is_error

        try:
            assert (await call("list_targets"))[0].startswith("easy")
            await call("open_target")
            queries = [{"kind": "signature", "query": "List.length"}, {"kind": "words", "query": "secret"}]
            assert "def List.length" in (await call("ask_lean", queries=queries))[0]
            for path in [*SYMLINKS.keys() - {"alias.md", "Init/Prelude.lean"}, "Demo.Link", "elsewhere/Secret.lean"]:
                assert (await call("read_file", path=path))[1], path
            for path in ["private.md", ".hidden.lean", "Demo/../.hidden.lean"]:
                assert (await call("read_file", path=path))[1], path
            assert "Copyright" in (await call("read_file", path="Init.Prelude"))[0]
            assert "Public." in (await call("read_file", path="alias.md"))[0]
            assert (await call("read_file", path="Demo"))[0] == "A.lean"
            assert (await call("read_file", path="."))[0].split() == ["Demo/", "NOTES.md", "alias.md"]
        finally:
            await desk.close()

    asyncio.run(exercise_tools())
