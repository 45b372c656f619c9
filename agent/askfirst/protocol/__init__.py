"""Targets, unknowns, briefs and the rules between them. Nothing here does I/O."""
