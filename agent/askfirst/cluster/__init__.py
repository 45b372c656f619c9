"""Lean's workers on the machines of a Dask cluster. Models, money, the trace and the gate stay with the coordinator."""
