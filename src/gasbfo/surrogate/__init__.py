"""Gaussian processes and acquisition functions: arrays in, arrays out."""
