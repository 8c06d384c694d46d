"""Reads variables from the environment, then the checkout's `.env`, then the data folder's.

It needs no Pydantic, so that `--help` can learn the user's language quickly.
"""

import codecs
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import platformdirs

from deep_research.core.locales import locate, pasted_path, path_text
from deep_research.core.setting_origins import SettingOrigin, place_of
from deep_research.errors import ConfigError
from deep_research.messages import Message, verbatim

PREFIX = "DEEP_RESEARCH_"
HANDED_DOWN = "_DEEP_RESEARCH_PLACES"
"""This variable tells a started worker where its starter found those that `for_child` fixes."""
ENVIRONMENT = Message("place_environment")
CHECKOUT = Path(__file__).parents[2]
ASSIGNMENT = re.compile(r"(?:export\s+|set\s+|\$env:)?([A-Za-z_]\w*)\s*=\s*(.*)", re.IGNORECASE)
QUOTED = re.compile(r"""(?:"(.*?)"|'(.*?)'|“(.*?)”)\s*(?:#.*)?""")


def variable(field: str) -> str:
    """Return the name of the environment variable for a setting or an option."""
    return PREFIX + field.upper()


def find_origins(environment: Mapping[str, str] | None) -> tuple[Path, tuple[SettingOrigin, ...]]:
    """Return the data folder, and the places that set variables, the highest first.

    A given `environment` replaces the real one and the checkout.
    """
    places = _origins_above_data_folder(environment)
    chosen = layered_values(places).get(variable("data_dir"))
    data_dir = folder_named(
        chosen or platformdirs.user_data_dir("deep-research-mcp", False), "data_dir"
    )
    return data_dir, (*places, _file_origin(data_dir / ".env"))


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


def layered_values(places: Sequence[SettingOrigin]) -> dict[str, str]:
    """Return each variable's value from the first place that names it, unless that is blank."""
    layered = {name: value for place in reversed(places) for name, value in place.values.items()}
    return {name: value.strip() for name, value in layered.items() if value.strip()}


def where_set(name: str, places: Sequence[SettingOrigin]) -> Message:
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
            values[variable(field)] = str(folder_named(given, field, path))
    if folders := values.get(variable("docs_dirs")):
        found = (str(folder_named(part, "docs_dirs", path)) for part in folder_list(folders))
        values[variable("docs_dirs")] = os.pathsep.join(found)
    return SettingOrigin(verbatim(path_text(path)), values)


def folder_list(text: str) -> list[str]:
    return [part.strip() for part in re.split(f"[,;{os.pathsep}]", text) if part.strip()]


def folder_named(text: str, field: str, file: Path | None = None) -> Path:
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
