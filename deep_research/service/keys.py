"""Takes a DeepSeek key as it was pasted, tries it, and saves it."""

import re
import unicodedata

from deep_research.core.settings import Settings
from deep_research.core.variables import with_assignment
from deep_research.errors import CredentialError, InputError
from deep_research.export.files import read_file, write_atomically
from deep_research.messages import Message
from deep_research.service.doctor import probe_model

NAME = "DEEPSEEK_API_KEY"
_KEY = re.compile(r"[\w.~+/=-]{6,500}", re.ASCII)
_AROUND = "\"'`“”‘’「」<>。,;"


def cleaned(pasted: str) -> str:
    """Remove what an input method, a chat window or a line of `.env` puts around a key."""
    plain = unicodedata.normalize("NFKC", pasted)
    plain = "".join(c for c in plain if not c.isspace() and unicodedata.category(c) != "Cf")
    key = plain.rpartition(f"{NAME}=")[2].strip(_AROUND).removeprefix("Bearer")
    if not _KEY.fullmatch(key):
        raise InputError(Message("setup_key_malformed"))
    return key


def try_out(key: str, settings: Settings) -> None:
    """Make one tiny call with the key, and raise `CredentialError` if it is refused."""
    try:
        probe_model("deepseek", None, settings.having(NAME, key))
    except CredentialError:
        # The usual advice, to edit a file, would mislead here.
        raise CredentialError(Message("setup_key_refused")) from None


def save(key: str, settings: Settings) -> None:
    """Write the key into the data folder's `.env`, which only its owner may then read."""
    path = settings.env_file.resolve()  # If it is a link, its target is replaced.
    data = read_file(path) if path.exists() else b""
    write_atomically(path, with_assignment(data, NAME, key))
