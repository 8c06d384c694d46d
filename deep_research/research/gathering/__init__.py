"""Finds the evidence for a section, by searching and by reading."""
