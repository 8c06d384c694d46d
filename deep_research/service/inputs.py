"""Checks what callers send, and says what is wrong with it before any work starts."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath
from typing import Any, get_args
from urllib.parse import urlsplit

from pydantic import BaseModel

from deep_research.core.locales import locate, pasted_path, path_text
from deep_research.core.options import (
    FILES_ENGINE,
    MAX_BUDGET,
    MAX_DESCRIPTION,
    MAX_SECTIONS,
    MAX_SOURCES,
    MAX_TITLE,
    Depth,
    Options,
    SectionInput,
    combine,
    layered,
    parse,
)
from deep_research.core.records import REPORT_SCHEME, Report, Section
from deep_research.core.settings import Settings
from deep_research.core.variables import variable
from deep_research.errors import InputError, UnknownReportError
from deep_research.evidence.addresses import page_identity, tidy_url
from deep_research.evidence.language import detect_language, normalize_language
from deep_research.evidence.text import clean, one_line
from deep_research.messages import Message
from deep_research.prose.citations import URL
from deep_research.providers.catalog import EXTRACTIVE, check_options
from deep_research.providers.mcp.servers import find_server


def refusal(message: Message, call: str) -> InputError:
    """Return an error whose message suits every frontend.

    `call` becomes a note for programs, and may name tools or methods.
    """
    error = InputError(message)
    error.add_note(call)
    return error


def report_id(given: str) -> str:
    """Return the id, and refuse anything but letters and digits, as it becomes a folder's name."""
    given = given.strip()
    if not (given.isascii() and given.isalnum()):
        raise UnknownReportError
    return given


def text(value: str, name: Message, most: int) -> str:
    """Return the text, cleaned and trimmed, and refuse it if it is empty or too long."""
    if len(value) > most:
        raise InputError(Message("text_too_long", name=name, count=len(value), most=most))
    if not (cleaned := clean(value).strip()):
        raise InputError(Message("text_empty", name=name))
    return cleaned


def markdown(value: str, most: int, may_be_empty: bool = False) -> str:
    """Check Markdown as `text` does, but keep the first line's indent, which means something."""
    if value.strip() or not may_be_empty:
        text(value, Message("name_text"), most)
    return clean(value).rstrip().lstrip("\n")


def today() -> str:
    return datetime.now(UTC).astimezone().date().isoformat()


def number(value: float, name: str, least: int) -> None:
    """Refuse a number that is below the least, or that is NaN."""
    if not value >= least:
        raise InputError(Message("number_too_small", name=name, least=least))


def token_budget(given: int | None) -> int | None:
    if given is not None and not 1 <= given <= MAX_BUDGET:
        raise InputError(Message("budget_out_of_range", most=MAX_BUDGET))
    return given


def is_auto_language(given: str | None) -> bool:
    """Tell whether the caller left the language to be detected."""
    return (given or "").strip().lower() in ("", "auto")


def language(given: str | None, topic: str) -> str:
    """Return the code of the given language, or else of the topic's."""
    if not given or is_auto_language(given):
        return detect_language(topic)
    if code := normalize_language(given):
        return code
    raise InputError(Message("unknown_language"))


def depth(given: str | None) -> Depth:
    choices: tuple[Depth, ...] = get_args(Depth)
    for choice in choices:
        if choice == (given or "standard").strip().lower():
            return choice
    raise InputError(Message("unknown_depth", choices=choices))


def sources(given: object, options: Options, may_borrow: bool = False) -> tuple[str, ...]:
    """Return the addresses, with each page once.

    Only the worker knows the network, so it decides whether each may be read.
    """
    listed = given.split() if isinstance(given, str) else given or ()
    if not isinstance(listed, list | tuple) or len(listed) > MAX_SOURCES:
        raise InputError(Message("sources_not_a_list", most=MAX_SOURCES))
    if listed and options.writer_provider == EXTRACTIVE:
        raise InputError(Message("sources_offline"))
    urls = [_lender(url) or _address(url, place) for place, url in enumerate(listed, 1)]
    if not may_borrow and any(map(_lender, urls)):
        raise InputError(Message("cannot_borrow"))
    return tuple({page_identity(url): url for url in urls}.values())


def _lender(given: object) -> str | None:
    """Return report://ID in its usual form, if that is what was given."""
    url = one_line(given).strip("<>\"'").lower() if isinstance(given, str) else ""
    return url.rstrip("/") if url.startswith(REPORT_SCHEME) and url != REPORT_SCHEME else None


def _address(given: object, place: int) -> str:
    """Return a tidy web address. The error doesn't repeat a bad one, as it may hold a password."""
    url = one_line(given).strip("<>\"'").replace(" ", "%20") if isinstance(given, str) else ""
    if url.lower().startswith("www."):
        url = f"https://{url}"
    with suppress(ValueError):
        parts = urlsplit(url)
        web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if web and not parts.username and not parts.password and len(url) <= 8000:
            return tidy_url(url)
    raise InputError(Message("source_not_an_address", number=place))


def sections(given: object, existing: Sequence[Section] = ()) -> tuple[Section, ...]:
    """Check an outline. A section keeps its id if it comes back with it, or else gets a new one."""
    if not isinstance(given, list | tuple) or not given:
        raise InputError(Message("sections_not_a_list"))
    if len(given) > MAX_SECTIONS:
        raise InputError(Message("too_many_sections", count=len(given), most=MAX_SECTIONS))
    free = {section.id for section in existing}
    last = max(free, default=0)
    result = []
    for place, item in enumerate(given):
        item = item.model_dump() if isinstance(item, BaseModel) else item
        data = {"title": item} if isinstance(item, str) else item
        section = parse(SectionInput, data, f"sections.{place}")
        title = one_line(
            text(section.title, Message("name_section_title", number=place + 1), MAX_TITLE)
        )
        if section.id in free and section.id is not None:
            free.remove(section.id)
            section_id = section.id
        else:
            last += 1
            section_id = last
        description = clean(section.description or "").strip()
        new = Section(section_id, title, description, section.research is not False)
        brief = data.get("public_brief") if isinstance(data, Mapping) else None
        result.append(replace(new, public_brief=_public_brief(new, brief, existing)))
    private = [old for old in existing if old.public_brief is not None]
    if all(any(_is_same(old, new) for new in result) for old in private):
        return tuple(result)
    # A private section has gone, so any new one may be that section in other words.
    known = [new for new in result if any(_is_same(old, new) for old in existing)]
    return tuple(s if s in known else replace(s, public_brief=s.public_brief or "") for s in result)


def _is_same(old: Section, new: Section) -> bool:
    same_description = bool(old.description) and old.description == new.description
    return old.id == new.id or old.title == new.title or same_description


def _public_brief(new: Section, given: object, existing: Sequence[Section]) -> str | None:
    """A section that was planned from private files stays so.

    It is known by its id, title or description, or by the brief that it brings from another report.
    """
    for old in existing:
        if _is_same(old, new) and old.public_brief is not None:
            return old.public_brief
    return clean(given)[: MAX_TITLE + MAX_DESCRIPTION] if isinstance(given, str) else None


def section(report: Report, section_id: int) -> Section:
    ids = tuple(section.id for section in report.sections)
    if section_id not in ids:
        raise InputError(Message("no_such_section", ids=ids))
    return report.section(section_id)


def addresses_in(instructions: str) -> list[str]:
    """Return the web addresses in a user's words, without the punctuation that follows them."""
    found = (match[0] for match in URL.finditer(instructions))
    urls = (url if "://" in url else f"https://{url}" for url in found)
    web = (url for url in urls if url.lower().startswith(("http://", "https://")))
    return list(dict.fromkeys(web))[:MAX_SOURCES]


def version(report: Report, number: int) -> int:
    if not report.version:
        raise InputError(Message("no_version_yet"))
    if not 1 <= number <= report.version:
        raise InputError(Message("no_such_version", latest=report.version))
    return number


def parsed_options(given: object) -> dict[str, Any]:
    """Return only the options that were given, each checked on its own."""
    if given is not None and not isinstance(given, Mapping):
        raise InputError(Message("options_not_an_object"))
    return parse(Options, _without_blanks(given or {}), "options").model_dump(exclude_unset=True)


def with_documents(given: object, paths: Sequence[str]) -> dict[str, Any]:
    """Return the given options, with the paths added to the files to search."""
    chosen = parsed_options(given)
    if paths:
        config = chosen.setdefault("search_api_config", {})
        config["paths"] = [*config.get("paths", ()), *paths]
    return chosen


def options(
    given: object,
    settings: Settings,
    any_path: bool,
    earlier: Mapping[str, Any] | None = None,
    inherited: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Return the options to store: those given, on top of a report's `earlier` ones.

    They must fit the `inherited` defaults, or else those of the settings. Unless `any_path`,
    documents must lie in a folder that the user allowed.
    """
    chosen = parsed_options(given)
    if paths := chosen.get("search_api_config", {}).get("paths"):
        chosen["search_api_config"]["paths"] = [document_path(p, settings, any_path) for p in paths]
        if not combine({"search_api": FILES_ENGINE}, chosen).searches_files:
            raise InputError(Message("paths_need_local"))
        chosen.setdefault("search_api", FILES_ENGINE)
    for name in combine(chosen).mcp_servers:
        find_server(name, settings)
    if earlier:
        chosen = layered(earlier, chosen) if chosen else dict(earlier)
    check_together(defaults(settings) if inherited is None else inherited, chosen, settings)
    return chosen


def check_together(
    defaults: Mapping[str, Any], chosen: Mapping[str, Any], settings: Settings | None = None
) -> None:
    """Refuse options that no worker could carry out, and name the settings that may be at fault."""
    try:
        check_options(combine(defaults, chosen))
    except InputError as error:
        if inherited := tuple(variable(name) for name in defaults if name not in chosen):
            where = (settings or Settings.load()).where(*inherited)
            raise InputError(
                Message("check_defaults", cause=error.message, names=inherited, where=where)
            ) from None
        raise


def defaults(settings: Settings) -> dict[str, Any]:
    """Return the options that the settings give, with their paths made absolute."""
    found = settings.option_defaults()
    if paths := found.get("search_api_config", {}).get("paths"):
        found["search_api_config"]["paths"] = [
            document_path(path, settings, True) for path in paths
        ]
    return found


def _without_blanks(given: Mapping[Any, Any]) -> dict[Any, Any]:
    """Drop null and "", which some clients send for whatever they leave out."""
    return {
        name: _without_blanks(value) if isinstance(value, Mapping) else value
        for name, value in given.items()
        if value not in (None, "")
    }


def file(given: str, settings: Settings, any_path: bool) -> Path:
    return locate(document_path(given, settings, any_path))


def document_path(given: str, settings: Settings, any_path: bool) -> str:
    """Check that a path exists and is allowed, and return it in the form that is stored.

    That form is absolute, because the worker runs in another folder.
    """
    allowed = None if any_path else [*settings.docs_dirs, settings.uploads_dir]
    bare = pasted_path(given)
    # Bytes that the locale can't read are part of a name, and `path_text` stores them.
    legible = re.sub("[\udc80-\udcff]", "?", bare)
    if not bare or clean(legible) != legible:
        raise InputError(Message("path_unstorable"))
    try:
        path = locate(bare)
        # Resolving a path on a network share would have Windows sign in to that host.
        if allowed is None or _share(path) in ("", *map(_share, allowed)):
            path = path.resolve()
        if allowed is not None and not any(map(path.is_relative_to, allowed)):
            where = settings.where(variable("docs_dirs"))
            raise InputError(Message("path_not_allowed", path=path_text(path)[:300], where=where))
        path.stat()
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(Message("path_unopenable", path=legible[:300], cause=str(cause))) from None
    return path_text(path)


def _share(path: Path) -> str:
    """Return the network share that Windows would find the path on, or an empty string."""
    drive = PureWindowsPath(path).drive.casefold()
    return drive if drive.startswith("\\") else ""
