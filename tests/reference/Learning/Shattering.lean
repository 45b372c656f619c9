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
  exact fun f => (h f).mono hC (List.map_subset _ hxs)

/-- Fixing the label of one shattered point leaves the other points shattered. -/
theorem Shatters.restrict (h : Shatters C (x :: xs)) (hx : x ∉ xs) (y : Bool) :
    Shatters (restrict C x y) xs := by
  classical
  rw [shatters_iff] at h ⊢
  intro f
  obtain ⟨c, hc, hcf⟩ := h fun z => if z = x then y else f z
  refine ⟨c, mem_restrict.mpr ⟨hc, by simpa using hcf x List.mem_cons_self⟩, fun z hz => ?_⟩
  have hzx : z ≠ x := fun e => hx (e ▸ hz)
  simpa [hzx] using hcf z (List.mem_cons_of_mem x hz)

/-- A class that shatters `n` distinct points has at least `2 ^ n` concepts. -/
theorem Shatters.two_pow_length_le (h : Shatters C xs) (hxs : xs.Nodup) :
    2 ^ xs.length ≤ C.length := by
  induction xs generalizing C with
  | nil => exact (h fun _ => true).length_pos
  | cons x xs ih =>
    obtain ⟨hx, hxs⟩ := List.nodup_cons.mp hxs
    have htrue := ih (h.restrict hx true) hxs
    have hfalse := ih (h.restrict hx false) hxs
    have := length_restrict_add C x
    rw [List.length_cons, Nat.pow_succ]
    omega

end Learning
