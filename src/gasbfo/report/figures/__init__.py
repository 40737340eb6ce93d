"""Drawings with Matplotlib. They never touch pyplot or its global state."""
