"""The language channel: memory, digest, condensers, vote, field, guards and cost ledger."""
