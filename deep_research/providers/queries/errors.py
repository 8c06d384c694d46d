"""The error of a query, which is worded for the model that wrote it."""


class QueryError(Exception):
    """A query gave no result. The text says how to mend it, and no user sees it."""
