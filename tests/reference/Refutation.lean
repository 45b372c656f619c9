import Learning

/-!
# The two faulty statements

`mistakes_thresholds_le` is false, and the hypotheses of `length_restrict_lt` contradict each
other. Both proofs here go back to the definitions, so neither rests on a `sorry`.
-/

namespace Learning

universe u

/-- `thresholds n` has `n + 1` members, so the bound should be `Nat.log2 (n + 1)`. With the
thresholds `0` and `1`, the vote on the point `0` is a tie, and the target `1` makes it wrong. -/
theorem not_mistakes_thresholds_le :
    ¬ ∀ (n t : Nat) (xs : List Nat), t ≤ n →
      mistakes (thresholds n) (label (threshold t) xs) ≤ Nat.log2 n :=
  fun h => absurd (h 1 1 [0] (Nat.le_refl 1)) (by decide)

/-- The first hypothesis of `length_restrict_lt` should be `c ∈ C`: a concept that survives the
restriction has the right label. -/
theorem length_restrict_lt_vacuous {α : Type u} {c : Concept α} {C : ConceptClass α} {x : α}
    {y : Bool} (hc : c ∈ restrict C x y) (hne : c x ≠ y) : False := by
  simp [restrict, hne] at hc

end Learning
