"""What finds proofs."""
