"""The optimizers that race. Each is a function of a `Run`."""
