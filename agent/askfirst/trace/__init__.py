"""The event store, and the state that is folded from it."""
