"""Language models: providers, caps and the ledger. It knows nothing of optimisation."""
