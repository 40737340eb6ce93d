"""Running the objective: ask, submit, wait, tell."""
