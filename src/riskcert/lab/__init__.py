"""Simulations in which the truth is known, so that a bound can be seen to hold or fail."""
