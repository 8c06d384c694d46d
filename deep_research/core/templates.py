"""Renders the Jinja files: prompts, and the report's layouts."""

import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from deep_research.core.options import public_engines

PROMPT_TAG = re.compile(
    r"<(?=\s*/?\s*(?:passage|source|schema|topic|written|current"
    r"|claim|sentence|storyline|draft|review|request|query|result|table|think)\b)",
    re.I,
)


def render(name: str, /, **values: object) -> str:
    return _environment().get_template(name).render(values)


@cache
def _environment() -> Environment:
    package = Path(__file__).parents[1]
    # A wheel carries its own copy; a checkout keeps them at the top level.
    folders = [package / "_templates", package.parent / "templates"]
    environment = Environment(
        loader=FileSystemLoader(next(filter(Path.is_dir, folders))),
        undefined=StrictUndefined,
        autoescape=select_autoescape(["html.j2"]),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["data"] = _as_data
    environment.filters["public_engines"] = public_engines
    return environment


def _as_data(text: str) -> str:
    """Escape text so that it can neither open nor close one of a prompt's own tags."""
    return PROMPT_TAG.sub("&lt;", text)
