"""Renaming a draft's helper lemmas after a name conflict."""

import asyncio

from askfirst.orchestrator.session import Session
from askfirst.protocol.drafts import Draft
from askfirst.provers.bench import Bench
from askfirst.settings import Settings
from askfirst.work.renaming import rename_helpers
from support import make_project

SOURCE = """
    def Small (n : Nat) := n < 3
    theorem main (xs : List Nat) (h : Small 1) : (xs ++ xs).length = xs.length + xs.length := sorry
"""
# `%` marks each position at which the suffix is expected.
LEMMAS = """/-- Like length_append.
@[simp] is a part of this docstring. -/
ATTRIBUTEtheorem length_append% (xs : List Nat) : (xs ++ xs).length = xs.length + xs.length :=
  List.length_append -- length_append

theorem Small.symm% (h : Small n) : 3 > n := h

theorem «count down»% : ∀ n : Nat, 0 + n = n
  | 0 => rfl
  | n + 1 => congrArg Nat.succ («count down»% n)""".replace("»%", "%»")
PROOF = """by
  have _text := "length_append"
  have _field := h.symm%
  have _qualified := Small.symm% h
  have _local : 1 = 1 := (fun length_append : 1 = 1 => length_append) rfl
  symm
  exact (length_append% xs).symm"""


def test_only_references_to_a_helper_are_renamed(tmp_path):
    make_project(tmp_path, {"Demo/A.lean": SOURCE})

    async def rename_and_check():
        async with Session.at(tmp_path, Settings.load(tmp_path), lambda _: None) as session:
            await session.scan()
            (target,), sheet = session.targets, session.sheets["Demo/A.lean"]
            lemmas = LEMMAS.replace("%", "").replace("ATTRIBUTE", "@[simp] ")
            draft = Draft(fills={target.holes[0].id: PROOF.replace("%", "")}, lemmas=lemmas)
            async with session.pool.lease(sheet.source) as worker:
                bench = Bench(worker, sheet, target, 30)
                original = await bench.holding(draft).check({})
                assert original.ok, original.errors
                renamed = await rename_helpers(bench, draft.model_copy(update={"names": original.helpers}), "_ab12")
                return renamed, await bench.holding(renamed).check({})

    renamed, checked = asyncio.run(rename_and_check())
    assert renamed.lemmas == LEMMAS.replace("%", "_ab12").replace("ATTRIBUTE", "")
    assert list(renamed.fills.values()) == [PROOF.replace("%", "_ab12")]
    assert checked.ok
