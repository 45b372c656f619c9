import pytest
from hypothesis import given
from hypothesis import strategies as st

from askfirst import Project
from askfirst.lean.splice import apply_edits, edits_for
from askfirst.lean.wire import Layout, Position, Slot
from support import make_project

TEXT = st.text(" ab,()⟩𝓕-\u2028\t", max_size=8)
LAYOUTS = st.builds(
    Layout,
    parent=st.sampled_from(["tacticSeq1Indented", "declValSimple", "app"]),
    margin=st.integers(0, 9),
    **dict.fromkeys(["first", "alone", "pinned"], st.booleans()),
)
PROOFS = st.sampled_from(["PROOF", "PROOF x", "by PROOF", "by\n  PROOF\n  · next -- note", "by PROOF\r\n   next"])


@st.composite
def files(draw):
    """Lines of text with holes between the pieces, and a proof for each hole."""
    rows = draw(st.lists(st.lists(TEXT, min_size=1, max_size=3), min_size=1, max_size=5))
    fills = []
    for line, pieces in enumerate(rows, 1):
        for count in range(1, len(pieces)):
            column = len("sorry".join(pieces[:count]))
            slot = Slot(
                start=Position(line, column),
                stop=Position(line, column + 5),
                decl="d",
                is_proof=True,
                decides=False,
                is_tactic=draw(st.booleans()),
                crowded=draw(st.booleans()),
                goals=(),
                layout=draw(LAYOUTS),
            )
            fills.append((slot, draw(PROOFS)))
    return "".join("sorry".join(pieces) + "\n" for pieces in rows), fills


def spliced(source, fills):
    return apply_edits(source, edits_for(source, fills))


@given(files())
def test_only_the_holes_change(file):
    source, fills = file
    edits = edits_for(source, fills)
    result = apply_edits(source, edits)
    assert result.count("PROOF") == len(fills)
    for edit in edits:
        result = result.replace(edit.text, "sorry", 1)
    assert result == source


@given(files())
def test_line_endings_make_no_other_difference(file):
    source, fills = file
    assert spliced(source.replace("\n", "\r\n"), fills) == spliced(source, fills).replace("\n", "\r\n")


@given(files(), st.randoms())
def test_the_order_of_the_proofs_makes_no_difference(file, random):
    source, fills = file
    assert spliced(source, random.sample(fills, len(fills))) == spliced(source, fills)


PLACES = """
    structure Both (n : Nat) : Prop where
      left : 0 + n = n
      right : 0 + n = n
    theorem places (n : Nat) : 0 + n = n := by
      have a : 0 + n = n := sorry
      have b : 0 + n = n := by sorry -- a comment
      have c : 0 + n = n := by
        sorry
      have d : 0 + n = n := by skip; sorry
      have e : 0 + n = n := by exact sorry
      have f : 0 + n = n := Eq.trans (b := n) sorry rfl
      have g : 0 + n = n := (sorry : 0 + n = n).trans rfl
      have h : Both n := ⟨sorry, by sorry⟩
      have i : Both n := ⟨sorry, by skip
                                    omega⟩
      have j : Both n := { left := sorry, right := by sorry }
      have k : Both n := {
        left := sorry
        right := by sorry }
      have l : Both n := by constructor <;> sorry
      have m : Both n := by
        constructor
        sorry
        omega
      have o : Both n := by constructor; sorry; omega
      have p : Both n := by
        constructor
        · have q : 0 + n = n := by sorry
          exact q
        case right => sorry
      have r : Both n := by
        constructor
        all_goals sorry
      have s : 0 + n = n := by first | sorry | omega
      have t : ∀ _ : Nat, 0 + n = n := fun _ => sorry
      have u : 0 + n = n := by
        cases true with
        | true => sorry
        | false => omega
      have v : 0 + n = n := match true with
        | true => sorry
        | false => by omega
      have w : 0 + n = n := have x : 0 + n = n := sorry; x
      have y : 0 + n = n := by { sorry }
      calc 0 + n = n := sorry
        _ = n := rfl
"""


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    project = Project(make_project(tmp_path_factory.mktemp("places"), {"Demo/A.lean": PLACES}))
    holes = project.holes()
    with project.trying("places") as attempt:
        yield holes, attempt


@pytest.mark.parametrize(
    "proof",
    [
        "by omega",
        "by skip; omega",
        "by first | fail | omega",
        "by all_goals omega",
        "by omega -- why",
        "by have z : ∃ k : Nat, k = 1 := (by exists 1)\n   omega",
        "by\n  cases n with\n  | zero => rfl\n  | succ k =>\n    -- a remark\n    omega",
        "by\n  cases n\n  · rfl\n  all_goals omega -- the rest",
        "Nat.zero_add n",
        "show 0 + n = n by omega",
        "Eq.trans\n  (Nat.zero_add n)\n  rfl",
        "match n with\n| 0 => rfl\n| k + 1 => Nat.zero_add _",
    ],
)
def test_any_proof_fits_any_place(places, proof):
    holes, attempt = places
    assert len(holes) == PLACES.count("sorry")
    answers = {(hole.line, hole.column): attempt(proof, hole.id) for hole in holes}
    assert {place: answer.messages for place, answer in answers.items() if not answer.ok} == {}
