"""Experiments: benchmarks made from finished projects, and paired trials of the orchestrator under several settings."""
