"""Language models that fit in a short message."""
