"""Parameters, constraints and goals, to and from the unit box."""
