/-!
# Concepts and samples

A *concept* classifies the points of a domain `α` as positive or negative, and a *sample* is a
sequence of labelled points. This file says what it means for a concept, or for some member of
a class of concepts, to explain a sample.

## Main definitions

* `Consistent c S`: the concept `c` gives every point of `S` its label.
* `Realizable C S`: some concept of the class `C` is consistent with `S`.
* `errors c S`: the number of examples of `S` that `c` gets wrong.
-/

namespace Learning

universe u

/-- A concept is a binary classifier on `α`. -/
abbrev Concept (α : Type u) := α → Bool

/-- A finite class of concepts. Repetitions are allowed, and count towards its size. -/
abbrev ConceptClass (α : Type u) := List (Concept α)

/-- A sequence of labelled examples, in the order in which the learner sees them. -/
abbrev Sample (α : Type u) := List (α × Bool)

variable {α : Type u}

/-- The sample obtained by labelling the points `xs` with the concept `c`. -/
def label (c : Concept α) (xs : List α) : Sample α :=
  xs.map fun x => (x, c x)

/-- A concept is consistent with a sample if it gives every point its label. -/
def Consistent (c : Concept α) (S : Sample α) : Prop :=
  ∀ p ∈ S, c p.1 = p.2

instance (c : Concept α) (S : Sample α) : Decidable (Consistent c S) :=
  inferInstanceAs (Decidable (∀ p ∈ S, c p.1 = p.2))

/-- A sample is realizable by a class if some concept of the class is consistent with it. -/
def Realizable (C : ConceptClass α) (S : Sample α) : Prop :=
  ∃ c ∈ C, Consistent c S

instance (C : ConceptClass α) (S : Sample α) : Decidable (Realizable C S) :=
  inferInstanceAs (Decidable (∃ c ∈ C, Consistent c S))

/-- The number of examples of `S` that `c` misclassifies. -/
def errors (c : Concept α) (S : Sample α) : Nat :=
  S.countP fun p => c p.1 != p.2

variable {c f : Concept α} {C D : ConceptClass α} {S T : Sample α}
variable {x : α} {y : Bool} {xs : List α}

@[simp]
theorem consistent_nil : Consistent c [] :=
  fun _ h => nomatch h

@[simp]
theorem consistent_cons : Consistent c ((x, y) :: S) ↔ c x = y ∧ Consistent c S := by
  sorry

theorem consistent_append : Consistent c (S ++ T) ↔ Consistent c S ∧ Consistent c T := by
  sorry

/-- To be consistent with the labels of `f` is to agree with `f` on the labelled points. -/
theorem consistent_label_iff : Consistent c (label f xs) ↔ ∀ x ∈ xs, c x = f x := by
  sorry

/-- The consistent concepts are those that make no error. -/
theorem errors_eq_zero_iff : errors c S = 0 ↔ Consistent c S := by
  sorry

/-- A sample labelled by a member of the class is realizable. -/
theorem realizable_label (hc : c ∈ C) (xs : List α) : Realizable C (label c xs) :=
  ⟨c, hc, consistent_label_iff.mpr fun _ _ => rfl⟩

/-- Realizability survives adding concepts and dropping examples. -/
theorem Realizable.mono (h : Realizable C S) (hC : C ⊆ D) (hS : T ⊆ S) : Realizable D T := by
  sorry

/-- The empty class realizes nothing, not even the empty sample. -/
theorem Realizable.length_pos (h : Realizable C S) : 0 < C.length := by
  sorry

end Learning
