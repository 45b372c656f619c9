"""What is done to one target, whoever asks for it: lookups, offers of proofs, the search, and repairs."""
