"""The styles of references. Each writes an entry from a `CitedWork`.

They are written by hand because citeproc-py, Python's CSL processor, can't tell 2024a from 2024b,
and can't choose between 等 and "et al" by an entry's language.
"""
