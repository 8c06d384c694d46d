"""Opens connections to PostgreSQL."""

import re
from importlib.util import find_spec

from playhouse.pool import PooledPostgresqlDatabase

from deep_research.core.settings import Settings
from deep_research.errors import ConfigError
from deep_research.messages import Message


def open_postgres(settings: Settings, **pool: int) -> PooledPostgresqlDatabase:
    if not find_spec("psycopg"):
        raise ConfigError(Message("postgres_driver_missing"))
    if not _is_well_formed(settings):
        raise ConfigError(Message("postgres_url_malformed"))
    # Left to itself, the driver returns bytes from a database that has no encoding.
    return PooledPostgresqlDatabase(
        settings.postgres_url, prefer_psycopg3=True, client_encoding="utf8", **pool
    )


def _is_well_formed(settings: Settings) -> bool:
    """Tell whether the URL is safe to hand to libpq.

    Otherwise libpq would quote a broken URL, or take part of a password for a host.
    """
    import psycopg

    try:
        psycopg.conninfo.conninfo_to_dict(settings.postgres_url)
    except (psycopg.ProgrammingError, UnicodeError):
        return False
    return not re.search(r"://.*[@/?].*@", settings.database_url or "")
