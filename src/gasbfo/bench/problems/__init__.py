"""Benchmark problems. Each is made anew from a seed."""
