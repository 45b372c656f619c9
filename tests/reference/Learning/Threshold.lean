import Learning.Halving
import Learning.Shattering

/-!
# Thresholds

A threshold accepts the natural numbers from some point on. Thresholds shatter one point but
never two, so their VC dimension is one however many of them there are. On this class the
halving algorithm is binary search.
-/

namespace Learning

/-- The concept that accepts `t` and everything above it. -/
def threshold (t : Nat) : Concept Nat :=
  fun x => t ≤ x

/-- The thresholds from `0` up to and including `n`. -/
def thresholds (n : Nat) : ConceptClass Nat :=
  (List.range (n + 1)).map threshold

variable {n t x y : Nat}

theorem mem_thresholds {c : Concept Nat} : c ∈ thresholds n ↔ ∃ t ≤ n, threshold t = c := by
  simp [thresholds, Nat.lt_succ_iff]

/-- A threshold that accepts a point accepts every larger one. -/
theorem threshold_mono (hx : threshold t x = true) (hxy : x ≤ y) : threshold t y = true := by
  grind [threshold]

/-- A point is shattered as soon as there is a threshold beyond it. -/
theorem shatters_thresholds_singleton (hx : x < n) : Shatters (thresholds n) [x] := by
  rw [shatters_iff]
  intro f
  cases hf : f x
  · exact ⟨threshold n, mem_thresholds.mpr ⟨n, Nat.le_refl n, rfl⟩, by simp [threshold, hf, hx]⟩
  · exact ⟨threshold 0, mem_thresholds.mpr ⟨0, Nat.zero_le n, rfl⟩, by simp [threshold, hf]⟩

/-- Thresholds shatter no two distinct points. -/
theorem not_shatters_thresholds_pair (hxy : x < y) : ¬ Shatters (thresholds n) [x, y] := by
  intro h
  obtain ⟨c, hc, hcf⟩ := shatters_iff.mp h fun z => z == x
  obtain ⟨t, -, rfl⟩ := mem_thresholds.mp hc
  have hx := hcf x (by simp)
  have hy := hcf y (by simp)
  grind [threshold]

/-- Binary search finds a threshold with logarithmically many mistakes. -/
theorem mistakes_thresholds_le (n t : Nat) (xs : List Nat) (ht : t ≤ n) :
    mistakes (thresholds n) (label (threshold t) xs) ≤ Nat.log2 n := by
  sorry

end Learning
