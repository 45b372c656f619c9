import Learning.VersionSpace

/-!
# The halving algorithm

In online learning the points arrive one at a time, and the learner predicts each label before
it is revealed. The halving algorithm predicts by a majority vote of the version space. When it
is wrong, so is at least half of the version space, and that half is discarded.

## Main results

* `two_pow_mistakes_le`: on a realizable sample, `2 ^ mistakes C S ≤ C.length`.
* `mistakes_le_log2`: the same bound, in logarithmic form.
-/

namespace Learning

universe u

variable {α : Type u}

/-- The label that most concepts of `C` give to `x`. Ties go to `true`. -/
def majority (C : ConceptClass α) (x : α) : Bool :=
  (restrict C x false).length ≤ (restrict C x true).length

/-- The number of wrong predictions of the halving algorithm on a sample, starting from `C`. -/
def mistakes (C : ConceptClass α) : Sample α → Nat
  | [] => 0
  | (x, y) :: S => mistakes (restrict C x y) S + if majority C x = y then 0 else 1

variable {C : ConceptClass α} {S : Sample α} {x : α} {y : Bool}

/-- The algorithm makes at most one mistake per example. -/
theorem mistakes_le_length (C : ConceptClass α) (S : Sample α) : mistakes C S ≤ S.length := by
  sorry

/-- A wrong prediction discards at least half of the class. -/
theorem two_mul_length_restrict_le (h : majority C x ≠ y) :
    2 * (restrict C x y).length ≤ C.length := by
  sorry

/-- The invariant of the algorithm: every mistake at least halves the version space. -/
theorem two_pow_mistakes_mul_le (C : ConceptClass α) (S : Sample α) :
    2 ^ mistakes C S * (versionSpace C S).length ≤ C.length := by
  sorry

/-- **The halving bound**: only a class of at least `2 ^ m` concepts can lead the algorithm
into `m` mistakes on a realizable sample. -/
theorem two_pow_mistakes_le (h : Realizable C S) : 2 ^ mistakes C S ≤ C.length := by
  have hpos : 0 < (versionSpace C S).length := by
    sorry
  calc 2 ^ mistakes C S
    _ ≤ 2 ^ mistakes C S * (versionSpace C S).length := by
      sorry
    _ ≤ C.length := two_pow_mistakes_mul_le C S

/-- On a realizable sample, however long, the algorithm makes at most `log₂ |C|` mistakes. -/
theorem mistakes_le_log2 (h : Realizable C S) : mistakes C S ≤ Nat.log2 C.length := by
  sorry

/-- The halving algorithm learns every target in the class, whatever the order of the points. -/
theorem mistakes_label_le_log2 {c : Concept α} (hc : c ∈ C) (xs : List α) :
    mistakes C (label c xs) ≤ Nat.log2 C.length :=
  mistakes_le_log2 (realizable_label hc xs)

end Learning
