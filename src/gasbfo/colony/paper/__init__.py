"""What only the paper's algorithm needs."""
