"""The six failure modes, decided by pure rules over the trace."""
