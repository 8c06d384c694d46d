"""Defines the settings, and checks the values that the user's variables give them."""

import json
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, quote, unquote, urlencode

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError, field_validator

from deep_research.core.options import Name, Options, Provider, parse
from deep_research.core.setting_origins import SettingOrigin, listed
from deep_research.core.validation_messages import problem_message
from deep_research.core.variables import (
    ENVIRONMENT,
    HANDED_DOWN,
    find_origins,
    folder_list,
    folder_named,
    layered_values,
    variable,
    where_set,
)
from deep_research.errors import ConfigError, InputError
from deep_research.messages import Message, wording_for

LOW_SPACE = 50_000_000
BEFORE_KEY = r"""(?:bearer|key|token)(?: \w+:)?[\s:='"`]+"""
URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^\s]+)@|password=([^&\s]+)")


class Settings(BaseModel):
    """Each field is the variable `DEEP_RESEARCH_<FIELD>`; `get` reads any other, such as a key."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    data_dir: Path
    database_url: str | None = Field(None, repr=False, pattern=r"^postgres(ql)?://")
    http_token: str | None = Field(None, repr=False)
    checker_provider: Provider | None = None
    checker_model: Name | None = None
    thinking: bool = False
    search_fallback: bool = True
    autostart_worker: bool = True
    worker_idle_exit: float = Field(120, gt=0)
    parallel_sections: int = Field(1, ge=1)
    lease_seconds: float = Field(30, ge=2)
    model_timeout: float = Field(600, gt=0)
    retry_delay: float = Field(2, ge=0)
    baidu_interval: float = Field(2, ge=0)
    private_hosts: tuple[str, ...] = ()
    docs_dirs: tuple[Path, ...] = ()
    mcp_sources: str | None = None
    ui_language: Literal["en", "zh", "zh-TW"] | None = None
    _variables: dict[str, str] = PrivateAttr(default_factory=dict)
    _given: Mapping[str, str] | None = None
    _places: tuple[SettingOrigin, ...] = ()

    @field_validator("private_hosts", mode="before")
    @classmethod
    def _split_hosts(cls, value: object) -> object:
        return re.findall(r"[^,;\s]+", value) if isinstance(value, str) else value

    @field_validator("ui_language", mode="before")
    @classmethod
    def _from_locale(cls, value: object) -> object:
        known = isinstance(value, str) and re.match(r"(?i)(en|zh)([-_.]|$)", value)
        return wording_for(str(value)) if known else value

    @field_validator("docs_dirs", mode="before")
    @classmethod
    def _split_folders(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        return [folder_named(part, "docs_dirs") for part in folder_list(value)]

    @field_validator("mcp_sources")
    @classmethod
    def _full_path(cls, value: str | None) -> str | None:
        return value and str(folder_named(value, "mcp_sources"))

    @classmethod
    def load(cls, environment: Mapping[str, str] | None = None) -> Self:
        """Read the settings. A given `environment` replaces the real one and the checkout."""
        data_dir, places = find_origins(environment)
        variables = layered_values(places)
        fields = [field for field in cls.model_fields if variable(field) in variables]
        values = {field: variables[variable(field)] for field in fields}
        try:
            settings = cls.model_validate(values | {"data_dir": data_dir})
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            name, problem = variable(str(first["loc"][0])), problem_message(first)
            where = where_set(name, places)
            raise ConfigError(
                Message("setting_invalid", variable=name, problem=problem, where=where)
            ) from None
        settings._variables = variables
        settings._given = environment
        settings._places = places
        return settings

    def reloaded(self) -> Self:
        """Return the settings as the `.env` files are now. The data stays where it was opened."""
        place = {"data_dir": self.data_dir, "database_url": self.database_url}
        return self.load(self._given).model_copy(update=place)

    def having(self, name: str, value: str) -> Self:
        """Return a copy with another value for a variable that `get` reads."""
        copy = self.model_copy()
        copy._variables = self._variables | {name: value}
        return copy

    def for_child(self) -> dict[str, str]:
        """Return an environment in which another process reads these settings."""
        fixed = {
            variable("data_dir"): str(self.data_dir),
            variable("database_url"): self.database_url or "",
        }
        places = json.dumps({name: self.where(name).to_json() for name in fixed})
        return {**os.environ, **(self._given or {}), **fixed, HANDED_DOWN: places}

    def where(self, *names: str) -> Message:
        """Return the place in which setting or correcting these variables takes effect."""
        places = self._places or (SettingOrigin(ENVIRONMENT, {}),)
        return listed({name: where_set(name, places) for name in names})

    @property
    def has_checker(self) -> bool:
        return bool(self.checker_provider or self.checker_model)

    def checker(self, provider: str, model: str | None) -> tuple[str, str | None]:
        """Return the provider and model that check claims, given the writer's."""
        own = self.checker_provider or provider
        return own, self.checker_model or (model if own == provider else None)

    def get(self, name: str) -> str | None:
        return self._variables.get(name)

    @property
    def env_file(self) -> Path:
        """Return the file that every kind of install reads. Messages should use `where` instead."""
        return self.data_dir / ".env"

    @property
    def uploads_dir(self) -> Path:
        return self.data_dir / "uploads"

    @property
    def unsent_dir(self) -> Path:
        return self.data_dir / "unsent"

    @property
    def cache_dir(self) -> Path:
        return self.data_dir / "cache"

    @property
    def postgres_url(self) -> str:
        """Return `database_url` with time limits that keep a lost machine from blocking the rest."""
        base, _, query = (self.database_url or "").partition("?")
        given = dict(parse_qsl(query))
        # A worker frozen inside a transaction would hold its report's row lock for ever.
        idle = f"-c idle_in_transaction_session_timeout={round(self.lease_seconds * 1000)}"
        limits = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 20_000}
        options = {"options": f"{idle} {given.get('options', '')}".strip()}
        scheme_free = base.partition("://")[2]
        return f"postgresql://{scheme_free}?{urlencode(limits | given | options, quote_via=quote)}"

    def space_warning(self) -> Message | None:
        """Return a warning if the data folder's disk is nearly full."""
        with suppress(OSError):  # Whatever next uses a missing folder says so.
            if (free := shutil.disk_usage(self.data_dir).free) < LOW_SPACE:
                return Message("setting_low_space", size=free // 10**6, folder=str(self.data_dir))
        return None

    def option_defaults(self) -> dict[str, Any]:
        """Return the options that `DEEP_RESEARCH_<OPTION>` variables set."""
        defaults: dict[str, Any] = {}
        for name in Options.model_fields:
            if value := self.get(variable(name)):
                try:
                    given = _json(value) if name == "search_api_config" else value
                    options = parse(Options, {name: given}, "options")
                except InputError as error:
                    raise ConfigError(
                        Message(
                            "setting_option_invalid",
                            variable=variable(name),
                            where=self.where(variable(name)),
                            cause=error.message,
                        )
                    ) from None
                defaults |= options.model_dump(exclude_unset=True)
        return defaults

    def redact(self, text: str) -> str:
        """Return the text without any key or password that this process knows."""
        secrets = set()
        for name, value in self._variables.items():
            is_word = value.isalpha() and (len(value) < 8 or name.startswith(f"{value.upper()}_"))
            if name.endswith("_KEY") and is_word:
                # Errors also use a word such as "ollama", which is given where no key is wanted.
                text = re.sub(rf"(?i)({BEFORE_KEY}){value}\b", r"\1[hidden]", text)
            elif name.endswith(("_KEY", "_TOKEN")):
                secrets.add(value)
            elif name.upper().endswith(("_URL", "_PROXY")) and (m := URL_PASSWORD.search(value)):
                password = m[1] or m[2]
                secrets |= {password, unquote(password)}
        # Shorter values are placeholders such as "none", and would mangle ordinary words.
        for secret in sorted((s for s in secrets if len(s) >= 6), key=len, reverse=True):
            text = text.replace(secret, "[hidden]")
        return text


def _json(text: str) -> object:
    try:
        # JSON that was copied from a web page may have no-break spaces.
        return json.loads(text.replace("\xa0", " "))
    except ValueError:
        raise InputError(Message("setting_not_json")) from None
