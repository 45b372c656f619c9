"""Replaying proofs tactic by tactic, in LeanDojo or on a worker. A replay is a witness, and never the judge."""
