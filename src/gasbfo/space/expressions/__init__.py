"""Arithmetic and comparisons written as text: parsed, and evaluated on arrays or on intervals."""
