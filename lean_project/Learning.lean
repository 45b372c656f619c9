import Learning.Concept
import Learning.VersionSpace
import Learning.Halving
import Learning.Shattering
import Learning.Threshold

/-!
# Learning from a finite concept class

Version spaces, the mistake bound of the halving algorithm, and shattering, with thresholds on
the natural numbers as a worked example.
-/
