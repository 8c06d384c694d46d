"""Reads someone else's draft: its sections, citations and references."""
