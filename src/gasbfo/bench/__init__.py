"""The benchmark harness: problems, methods, experiments and their report."""
