import Learning.Concept

/-!
# Version spaces

The *version space* of a class after a sample consists of the concepts that the sample has not
ruled out. It can be computed one example at a time: each point splits the class in two, and
its label says which part to keep.

## Main results

* `length_restrict_add`: the two parts of a split add up to the whole class.
* `versionSpace_cons`: the version space is an iterated restriction.
-/

namespace Learning

universe u

variable {α : Type u}

/-- The concepts of `C` that give the point `x` the label `y`. -/
def restrict (C : ConceptClass α) (x : α) (y : Bool) : ConceptClass α :=
  C.filter fun c => c x == y

/-- The concepts of `C` that are consistent with the sample `S`. -/
def versionSpace (C : ConceptClass α) (S : Sample α) : ConceptClass α :=
  C.filter fun c => Consistent c S

variable {c : Concept α} {C : ConceptClass α} {S : Sample α} {x : α} {y : Bool}

/-! ### One example -/

@[simp]
theorem mem_restrict : c ∈ restrict C x y ↔ c ∈ C ∧ c x = y := by
  simp [restrict]

theorem length_restrict_le (C : ConceptClass α) (x : α) (y : Bool) :
    (restrict C x y).length ≤ C.length :=
  List.length_filter_le _ _

/-- An example that some concept gets wrong makes the class strictly smaller. -/
theorem length_restrict_lt (hc : c ∈ restrict C x y) (hne : c x ≠ y) :
    (restrict C x y).length < C.length := by
  exact absurd (mem_restrict.mp hc).2 hne

/-- A point splits a class into the concepts that accept it and those that reject it. -/
theorem length_restrict_add (C : ConceptClass α) (x : α) :
    (restrict C x true).length + (restrict C x false).length = C.length := by
  induction C <;> grind [restrict]

theorem realizable_cons : Realizable C ((x, y) :: S) ↔ Realizable (restrict C x y) S := by
  simp [Realizable, and_assoc]

/-! ### A whole sample -/

@[simp]
theorem mem_versionSpace : c ∈ versionSpace C S ↔ c ∈ C ∧ Consistent c S := by
  simp [versionSpace]

/-- The version space can be maintained online, by restricting to each example in turn. -/
theorem versionSpace_cons (C : ConceptClass α) (x : α) (y : Bool) (S : Sample α) :
    versionSpace C ((x, y) :: S) = versionSpace (restrict C x y) S := by
  simp only [versionSpace, restrict, List.filter_filter]
  apply List.filter_congr
  intro c _
  by_cases h : c x = y <;> simp [h]

/-- A sample is realizable exactly when it leaves some concept standing. -/
theorem versionSpace_ne_nil_iff : versionSpace C S ≠ [] ↔ Realizable C S := by
  simp [versionSpace, Realizable]

end Learning
