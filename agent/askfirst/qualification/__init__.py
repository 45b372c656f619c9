"""Checking that the gate and the worker behave on a toolchain with which askfirst has not been tested."""
