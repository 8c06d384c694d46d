"""Reads the settings from the environment, then the checkout's `.env`, then the data folder's."""

import codecs
import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import parse_qsl, quote, unquote, urlencode

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError, field_validator

from deep_research.core.locales import locate, pasted_path, path_text
from deep_research.core.options import Name, Options, Provider, parse
from deep_research.core.setting_origins import SettingOrigin, listed, place_of
from deep_research.core.validation_messages import problem_message
from deep_research.errors import ConfigError, InputError
from deep_research.messages import Message, verbatim, wording_for

PREFIX = "DEEP_RESEARCH_"
HANDED_DOWN = "_DEEP_RESEARCH_PLACES"
"""This variable tells a started worker where its starter found those that `for_child` fixes."""
ENVIRONMENT = Message("place_environment")
LOW_SPACE = 50_000_000
CHECKOUT = Path(__file__).parents[2]
ASSIGNMENT = re.compile(r"(?:export\s+|set\s+|\$env:)?([A-Za-z_]\w*)\s*=\s*(.*)", re.IGNORECASE)
QUOTED = re.compile(r"""(?:"(.*?)"|'(.*?)'|“(.*?)”)\s*(?:#.*)?""")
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
        return [_folder(part, "docs_dirs") for part in _folder_list(value)]

    @field_validator("mcp_sources")
    @classmethod
    def _full_path(cls, value: str | None) -> str | None:
        return value and str(_folder(value, "mcp_sources"))

    @classmethod
    def load(cls, environment: Mapping[str, str] | None = None) -> Self:
        """Read the settings. A given `environment` replaces the real one and the checkout."""
        places = _origins_above_data_folder(environment)
        chosen = _layered(places).get(variable("data_dir"))
        data_dir = _folder(
            chosen or platformdirs.user_data_dir("deep-research-mcp", False), "data_dir"
        )
        places += (_file_origin(data_dir / ".env"),)
        variables = _layered(places)
        fields = [field for field in cls.model_fields if variable(field) in variables]
        values = {field: variables[variable(field)] for field in fields}
        try:
            settings = cls.model_validate(values | {"data_dir": data_dir})
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            name, problem = variable(str(first["loc"][0])), problem_message(first)
            where = _where(name, places)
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
        return listed({name: _where(name, places) for name in names})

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


def variable(field: str) -> str:
    """Return the name of the environment variable for a setting or an option."""
    return PREFIX + field.upper()


def read_env_file(path: Path) -> dict[str, str]:
    """Return a file's variables. Unlike dotenv, read no escapes: "C:\\new" is a Windows path."""
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise ConfigError(
            Message("setting_file_unreadable", path=str(path), strerror=str(error.strerror))
        ) from None
    values = {}
    lines = data.decode(_encoding(data), "replace").splitlines()
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        if not (assignment := ASSIGNMENT.fullmatch(line)):
            raise ConfigError(Message("setting_line_invalid", number=number, path=str(path)))
        name, value = assignment.groups()
        if quoted := QUOTED.fullmatch(value):
            value = "".join(filter(None, quoted.groups()))
        else:
            value = re.sub(r"(^|\s)#.*", "", value)
        values[name.upper()] = value.strip()
    return values


def with_assignment(data: bytes, name: str, value: str) -> bytes:
    """Set a variable in a `.env` file's bytes, and keep its other lines, encoding and line ends."""
    encoding = _encoding(data)
    lossless = "surrogatepass" if encoding == "utf-16" else "surrogateescape"
    lines = data.decode(encoding, lossless).splitlines(keepends=True)
    found = False
    for number, line in enumerate(lines):
        if (old := ASSIGNMENT.fullmatch(line.strip())) and old[1].upper() == name:
            before, _, after = line.partition("=")
            rest = re.search(r"(\s+#.*)?\s*\Z", after)
            lines[number] = f"{before}={value}{rest[0] if rest else ''}"
            found = True
    text = "".join(lines)
    if not found:
        end = "\r\n" if "\r\n" in text else "\n"
        if text and text[-1] not in end:
            text += end
        text += f"{name}={value}{end}"
    return text.encode(encoding, lossless)


def _json(text: str) -> object:
    try:
        # JSON that was copied from a web page may have no-break spaces.
        return json.loads(text.replace("\xa0", " "))
    except ValueError:
        raise InputError(Message("setting_not_json")) from None


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if data.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    try:
        data.decode()
    except UnicodeDecodeError:
        return "gb18030"
    return "utf-8"


def _origins_above_data_folder(given: Mapping[str, str] | None) -> tuple[SettingOrigin, ...]:
    """Return the origins that outrank the data folder's `.env`, the highest first."""
    values = dict(os.environ if given is None else given)
    environment = SettingOrigin(
        Message("place_starter") if HANDED_DOWN in values else ENVIRONMENT, values
    )
    in_checkout = given is None and (CHECKOUT / "pyproject.toml").is_file()
    return (environment, _file_origin(CHECKOUT / ".env")) if in_checkout else (environment,)


def _layered(places: Sequence[SettingOrigin]) -> dict[str, str]:
    """Return each variable's value from the first place that names it, unless that is blank."""
    layered = {name: value for place in reversed(places) for name, value in place.values.items()}
    return {name: value.strip() for name, value in layered.items() if value.strip()}


def _where(name: str, places: Sequence[SettingOrigin]) -> Message:
    if handed_down := json.loads(places[0].values.get(HANDED_DOWN, "{}")).get(name):
        return Message.from_json(handed_down)
    if name == variable("data_dir") and len(places) > 1:
        places = places[:-1]  # The data folder's own file can't move the folder.
    return place_of(name, places)


def _file_origin(path: Path) -> SettingOrigin:
    """Read a `.env` file, and resolve its relative folders against the file's own folder.

    The working folder would not do, since each process may start somewhere else.
    """
    values = read_env_file(path)
    for field in ("data_dir", "mcp_sources"):
        if given := values.get(variable(field)):
            values[variable(field)] = str(_folder(given, field, path))
    if folders := values.get(variable("docs_dirs")):
        found = (str(_folder(part, "docs_dirs", path)) for part in _folder_list(folders))
        values[variable("docs_dirs")] = os.pathsep.join(found)
    return SettingOrigin(verbatim(path_text(path)), values)


def _folder_list(text: str) -> list[str]:
    return [part.strip() for part in re.split(f"[,;{os.pathsep}]", text) if part.strip()]


def _folder(text: str, field: str, file: Path | None = None) -> Path:
    """Return the folder that `field` names in a `.env` file, or else in the environment."""
    base = file.parent if file else Path()
    try:
        path = base / Path(os.path.expandvars(pasted_path(text))).expanduser()
        # A file holds text, whereas a variable has the very bytes of the name.
        return (locate(path) if file else path).resolve()
    except (OSError, RuntimeError, ValueError) as error:
        cause, where = str(error).rstrip("."), str(file) if file else ENVIRONMENT
        raise ConfigError(
            Message(
                "setting_no_folder",
                path=repr(text),
                cause=cause,
                variable=variable(field),
                where=where,
            )
        ) from None
