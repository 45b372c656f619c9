"""Checking the premise: whether statements are false, vacuous or open, and what rests on them."""
