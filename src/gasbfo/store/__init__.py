"""Trials, the SQLite file that keeps them, and tables in and out."""
