"""What a point is worth evaluating: a product of factors, and the swarm that maximises it."""
