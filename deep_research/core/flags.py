"""Patterns for the flags, such as `[unverified]`, that follow sentences in a finished report.

The words themselves are the messages `label_unverified` and `label_unchecked`.
"""

FLAG_WORD = "(?:unverified|未核[实實]|unchecked|未[经經]核[对對])"
"""This matches the word of any flag, in English and in both Chinese scripts."""
FLAG = rf" ?\[{FLAG_WORD}\]"
"""This matches a whole flag, with the space before it if there is one."""
