"""Hugging Face models: as the prior of a bound, or as weights that the user already has."""
