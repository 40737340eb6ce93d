"""The gasbfo command."""
