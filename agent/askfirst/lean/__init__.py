"""Everything that talks to Lean and Lake."""
