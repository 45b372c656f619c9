"""The back end for a Lean that the worker does not compile with: its language server, and none of its internals."""
