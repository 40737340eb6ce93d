"""Gaussian processes: kernels, means, warps and fitting. Arrays in, arrays out."""
