"""Search engines. An adapter, and its SDK, is imported only when a report uses it.

To add an engine, write a module with a `WebEngine` subclass and `open_engine(config, settings)`, as
`exa.py` does. Subclass `PacedEngine` if the service limits each visitor. Add it to `SEARCH_ENGINES`,
`SEARCH_USD` and `STRICT` in `catalog.py`. The tests then name the label, descriptions and variables
that are missing.
"""

from dataclasses import replace
from importlib import import_module

from deep_research.core.options import FILES_ENGINE, MCP_PREFIX, Options
from deep_research.core.options import public_engines as public_engines
from deep_research.core.settings import Settings
from deep_research.providers.catalog import (
    check_options,
    fallback_engine,
    has_key,
    primary_engines,
)
from deep_research.providers.interfaces import Engines, Paces, SearchEngine
from deep_research.providers.reader_pool import Check, carry_on


def open_engines(
    options: Options,
    settings: Settings,
    check: Check = carry_on,
    paces: Paces | None = None,
    files: SearchEngine | None = None,
) -> Engines:
    """Open the engines that the options name, each once, without making a request.

    Without `paces`, they share their pace only within this process. Raise CredentialError when
    one that was asked for by name has no key.
    `files` is the search of the user's files, if the caller has opened one.
    """
    check_options(options)
    config = options.search_api_config

    def opened(name: str) -> SearchEngine:
        if name == FILES_ENGINE:
            from deep_research.providers.files.search import LocalSearch

            return files or LocalSearch(config.paths, config.max_results, settings.cache_dir, check)
        if name.startswith(MCP_PREFIX):
            from deep_research.providers.mcp.search import ServerSearch

            return ServerSearch(name.removeprefix(MCP_PREFIX), settings, check, config.max_results)
        engine = import_module(f"{__name__}.{name}").open_engine(config, settings)
        paced: SearchEngine = replace(engine, paces=paces)
        return paced

    primary = tuple(map(opened, primary_engines(options, settings)))
    fallback = fallback_engine(options, settings)
    stand_in = opened(fallback) if fallback and has_key(fallback, settings) else None
    has_keys = bool(stand_in) and any(has_key(engine.name, settings) for engine in primary)
    return Engines(primary, stand_in, has_keys)
