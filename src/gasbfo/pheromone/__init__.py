"""The paper's channel: memory, digest, condensers, vote and field."""
