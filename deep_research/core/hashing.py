"""Derives short, stable keys from values."""

import hashlib
import json


def key_of(*values: object) -> str:
    """Return the same key for the same JSON values, in any process and any release."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]
