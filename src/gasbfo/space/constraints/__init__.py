"""Constraints on parameters: reading them, judging points, and finding points that meet them."""
