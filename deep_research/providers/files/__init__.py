"""The user's own files: finding, reading, caching and searching them."""
