"""Tells a form which options a new report would get, and which keys those options lack."""

from collections.abc import Mapping
from typing import Any

from deep_research.core.options import Options, combine
from deep_research.core.settings import Settings
from deep_research.providers.catalog import MODEL_PROVIDERS
from deep_research.service import inputs


def default_options(settings: Settings) -> Options:
    return combine(settings.option_defaults())


def missing_keys(settings: Settings, options: Mapping[str, Any] | None) -> list[str]:
    """Return the key variables that the planner and the writer need, and that are not set."""
    chosen = combine(settings.option_defaults(), inputs.parsed_options(options))
    presets = map(MODEL_PROVIDERS.get, (chosen.planner_provider, chosen.writer_provider))
    needed = dict.fromkeys(p.key_variable for p in presets if p and p.needs_key)
    return [name for name in needed if not settings.get(name)]
