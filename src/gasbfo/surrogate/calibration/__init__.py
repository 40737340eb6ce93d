"""Models of the residuals of matches, and what they say of the parameters."""
