"""Scheduling: which target is worked on when, and for how long."""
