"""Advice from people and models: the prompt, what it may buy, trust and accounts."""
