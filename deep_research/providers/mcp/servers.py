"""Reads the file in which the user lists MCP servers. No server comes from anywhere else."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from deep_research.core.options import MCP_PREFIX
from deep_research.core.settings import URL_PASSWORD, Settings
from deep_research.core.validation_messages import problem_message
from deep_research.core.variables import variable
from deep_research.errors import ConfigError
from deep_research.evidence.decoding import decode
from deep_research.messages import Message

VARIABLE = variable("mcp_sources")
PLACEHOLDER = re.compile(r"\$\{(?:env:)?([^}:]+)(?::-([^}]*))?\}")
SECRET_NAME = re.compile(
    r"(?i)(key|token|secret|pass|passw(or)?d|authorization|cookie|credentials?)(?![a-z])|auth$"
)
NAMED_INSIDE = re.compile(r"""(?<![\w-])(?=([\w-]+)["']?[:=] ?["']?((?:\w+ )?[^\s"'&;]+))""")
"""This finds a name and its value inside an argument, an address or JSON, such as a header."""
SHORTEST_SECRET = 6


class Server(BaseModel):
    """One entry of the file. Other clients add fields of their own, which are ignored."""

    model_config = ConfigDict(frozen=True, alias_generator=to_camel, coerce_numbers_to_str=True)

    name: str
    command: str = ""
    args: list[str] = Field([], repr=False)
    env: dict[str, str | bool] = Field({}, repr=False)
    cwd: str = ""
    url: str = Field(
        "", repr=False, validation_alias=AliasChoices("url", "serverUrl", "httpUrl", "baseUrl")
    )
    type: str = Field("", validation_alias=AliasChoices("type", "transport"))
    headers: dict[str, str] = Field({}, repr=False)
    search_tool: str = "search"
    query_argument: str = "query"
    search_arguments: dict[str, Any] = Field({}, repr=False)
    fetch_tool: str | None = None
    id_argument: str = "id"
    id_field: str = "id"
    timeout_seconds: float = Field(60, gt=0, le=3600)
    variables: dict[str, str] = Field({}, repr=False)
    """These are the values that were put in place of the entry's `${NAME}`s."""

    @property
    def environment(self) -> dict[str, str]:
        return {k: v if isinstance(v, str) else json.dumps(v) for k, v in self.env.items()}

    def without_secrets(self, text: str) -> str:
        """Hide the values that are named as secrets. Others may be a document's ordinary words."""
        named = [value for name, value in self._values() if SECRET_NAME.search(name)]
        return _hidden(text, named)

    def without_values(self, error: str) -> str:
        """Hide every value that could be a secret, since an error may repeat any of them."""
        values = [*self.environment.values(), *self.headers.values(), *self.variables.values()]
        addresses = [self.url, *(argument for argument in self.args if "://" in argument)]
        return self.without_secrets(_hidden(error, [*addresses, *values]))

    def _values(self) -> Iterator[tuple[str, str]]:
        pairs = [*self.environment.items(), *self.headers.items(), *self.variables.items()]
        pairs += [(name, value) for name, value in pairwise(self.args) if name.startswith("-")]
        searching = json.dumps(self.search_arguments, ensure_ascii=False)
        for text in (self.url, searching, *self.args, *self.environment.values()):
            pairs += NAMED_INSIDE.findall(text)
            if found := URL_PASSWORD.search(text):
                pairs.append(("password", found[1] or found[2]))
        for name, value in pairs:
            yield name, value
            yield name, unquote(value)
            yield name, value.rpartition(" ")[2]  # This is the token of "Bearer token".


def engine_names(settings: Settings) -> list[str]:
    """Return each server that is not disabled, as `search_api` names it."""
    return [MCP_PREFIX + name for name, entry in _entries(settings).items() if _is_enabled(entry)]


def find_server(name: str, settings: Settings) -> Server:
    """Return the server of that name, or raise ConfigError. A fault in another is no hindrance."""
    if not settings.mcp_sources:
        where = settings.where(VARIABLE)
        raise ConfigError(Message("mcp_file_not_set", variable=VARIABLE, where=where))
    path, entries = settings.mcp_sources, _entries(settings)
    if name not in entries:
        raise ConfigError(Message("mcp_server_unknown", path=path, names=tuple(entries)))
    if not _is_enabled(entries[name]):
        raise ConfigError(Message("mcp_server_disabled", name=name, path=path))
    variables: dict[str, str] = {}

    def value_of(placeholder: re.Match[str]) -> str:
        wanted, default = placeholder.groups()
        if not (value := settings.get(wanted) or settings.get(wanted.upper()) or default):
            if default is not None:
                return ""
            where = settings.where(wanted)
            raise ConfigError(
                Message("mcp_variable_unset", name=name, variable=wanted, where=where)
            )
        variables[wanted] = value
        return value

    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: filled(item) for key, item in value.items() if item is not None}
        if isinstance(value, list):
            return list(map(filled, value))
        return PLACEHOLDER.sub(value_of, value) if isinstance(value, str) else value

    entry = filled(entries[name])
    try:
        server = Server.model_validate(entry | {"name": name, "variables": variables})
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        field, problem = str(first["loc"][0]), problem_message(first)
        raise ConfigError(
            Message("mcp_field_invalid", name=name, path=path, field=field, problem=problem)
        ) from None
    if not (server.command or server.url.lower().startswith(("http://", "https://"))):
        raise ConfigError(Message("mcp_server_incomplete", name=name, path=path))
    # Each process may have started somewhere else, so relative paths start from the file.
    return server.model_copy(update={"cwd": str(Path(path).parent / server.cwd)})


def _entries(settings: Settings) -> dict[str, dict[str, Any]]:
    """Return the file's entries by name, in lower case as all engines' names are."""
    if not (path := settings.mcp_sources):
        return {}
    try:
        saved = json.loads(decode(Path(path).read_bytes()).replace("\xa0", " "))
    except OSError as error:
        cause, where = str(error.strerror), settings.where(VARIABLE)
        raise ConfigError(
            Message("mcp_file_unreadable", path=path, cause=cause, variable=VARIABLE, where=where)
        ) from None
    except json.JSONDecodeError as error:
        raise ConfigError(Message("mcp_file_not_json", path=path, line=error.lineno)) from None
    # VS Code calls the list `servers`.
    listed = saved.get("mcpServers", saved.get("servers")) if isinstance(saved, dict) else None
    if not isinstance(listed, dict) or not all(isinstance(e, dict) for e in listed.values()):
        raise ConfigError(Message("mcp_file_without_servers", path=path))
    return {name.strip().lower(): entry for name, entry in listed.items()}


def _is_enabled(entry: dict[str, Any]) -> bool:
    return not entry.get("disabled") and entry.get("enabled", entry.get("isActive")) is not False


def _hidden(text: str, secrets: list[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "[hidden]")
    return text
