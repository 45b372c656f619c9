import Learning.VersionSpace

/-!
# Shattering

A class *shatters* a list of points if it can label them in every possible way. The largest
number of distinct points that a class shatters is its Vapnik–Chervonenkis dimension.

## Main results

* `Shatters.mono`: shattering passes to larger classes and to fewer points.
* `Shatters.two_pow_length_le`: it takes `2 ^ n` concepts to shatter `n` distinct points.
-/

namespace Learning

universe u

variable {α : Type u}

/-- The class `C` shatters the points `xs` if it realizes every labelling of them. Labellings
are given by functions, so a repeated point always gets the same label. -/
def Shatters (C : ConceptClass α) (xs : List α) : Prop :=
  ∀ f : Concept α, Realizable C (label f xs)

/-- The VC dimension of `C` on a finite domain: the greatest number of distinct points of
`domain` that `C` shatters, and `0` for the empty class. -/
def vcDim [DecidableEq α] (C : ConceptClass α) (domain : List α) : Nat :=
  sorry

variable {C D : ConceptClass α} {x : α} {xs ys : List α}

theorem shatters_iff : Shatters C xs ↔ ∀ f : Concept α, ∃ c ∈ C, ∀ x ∈ xs, c x = f x := by
  simp only [Shatters, Realizable, consistent_label_iff]

/-- Shattering passes to larger classes and to fewer points. -/
theorem Shatters.mono (h : Shatters C xs) (hC : C ⊆ D) (hxs : ys ⊆ xs) : Shatters D ys := by
  sorry

/-- Fixing the label of one shattered point leaves the other points shattered. -/
theorem Shatters.restrict (h : Shatters C (x :: xs)) (hx : x ∉ xs) (y : Bool) :
    Shatters (restrict C x y) xs := by
  sorry

/-- A class that shatters `n` distinct points has at least `2 ^ n` concepts. -/
theorem Shatters.two_pow_length_le (h : Shatters C xs) (hxs : xs.Nodup) :
    2 ^ xs.length ≤ C.length := by
  sorry

end Learning
