"""Classifiers: built-in networks and users' own modules."""
