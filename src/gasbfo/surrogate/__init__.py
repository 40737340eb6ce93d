"""The surrogate: from the results of a study to all that is predicted of a point."""
