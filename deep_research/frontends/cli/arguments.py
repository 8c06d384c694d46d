"""The arguments that several commands take."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from deep_research.errors import InputError
from deep_research.messages import Message

if TYPE_CHECKING:
    from deep_research.service import ReportService
    from deep_research.service.views import ReportView

ReportId = Annotated[str, typer.Argument(metavar="ID")]
After = Annotated[str | None, typer.Option(metavar="SECTION")]
Yes = Annotated[bool, typer.Option("--yes", "-y")]
OptionPairs = Annotated[list[str] | None, typer.Option("--option", metavar="NAME=VALUE")]


def options_from(
    pairs: Sequence[str] | None, docs: Sequence[Path] = (), offline: bool = False
) -> dict[str, Any]:
    """Return a report's options from the values of `--option`, `--docs` and `--offline`."""
    from deep_research.core.options import SearchConfig

    options: dict[str, Any] = {}
    config: dict[str, Any] = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(Message("option_not_a_pair"))
        name = name.strip().removeprefix("search_api_config.")
        if name in SearchConfig.model_fields:
            config[name] = value.split(",") if name.endswith(("domains", "paths")) else value
        else:
            options[name] = value
    if docs:
        config["paths"] = [str(path) for path in docs]
    if offline:
        if not docs:
            raise InputError(Message("offline_needs_docs"))
        options |= {"planner_provider": "extractive", "writer_provider": "extractive"}
    if config:
        return {"search_api_config": config} | options
    return options


def place_after(service: "ReportService", report_id: str, after: str | None) -> int | None:
    """Return the id of the section that `--after` names, or 0 for the first place."""
    if after is None:
        return None
    return 0 if after == "0" else section_id(service.get_report(report_id), after)


def section_id(report: "ReportView", name: str) -> int:
    """Return the id of the section with this number or title.

    If the report has no sections, return 0, which the service then refuses with the reason.
    """
    if not report.sections:
        return 0
    wanted = name.strip().casefold()
    numbered = list(enumerate(report.sections, 1))
    for number, section in numbered:
        if wanted == str(number):
            return section.id
    for section in report.sections:
        if wanted == section.title.casefold():
            return section.id
    choices = "".join(f"\n  {number}. {section.title}" for number, section in numbered)
    raise InputError(Message("section_not_named", choices=choices))
