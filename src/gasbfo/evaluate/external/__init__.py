"""External programs as objectives: a directory for each evaluation, and a supervisor that outlives the driver."""
