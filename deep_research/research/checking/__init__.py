"""Checks each sentence against the passages that it cites."""
