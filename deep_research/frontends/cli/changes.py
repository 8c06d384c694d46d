"""The commands that change or rewrite a completed report, and list its versions and claims."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from deep_research.core.locales import locate, pasted_path
from deep_research.errors import InputError
from deep_research.evidence.decoding import decode
from deep_research.frontends.cli import editor, terminal, waiting
from deep_research.frontends.cli.arguments import (
    After,
    OptionPairs,
    ReportId,
    options_from,
    place_after,
    section_id,
)
from deep_research.frontends.cli.opening import open_service
from deep_research.frontends.cli.translation import language, stdout_word_for, worded
from deep_research.messages import Message

if TYPE_CHECKING:
    from deep_research.service import ReportService
    from deep_research.service.views import Changes

app = typer.Typer()


@app.command()
def revise(
    report_id: ReportId,
    section: str,
    instructions: str,
    search_again: Annotated[bool, typer.Option("--search-again")] = False,
) -> None:
    with open_service() as service:
        chosen = section_id(service.get_report(report_id), section)
        service.revise_section(report_id, chosen, instructions, search_again)
        waiting.finish_change(service, report_id)


@app.command()
def edit(
    report_id: ReportId,
    section: str,
    file: Annotated[str | None, typer.Option(metavar="PATH")] = None,
    title: str | None = None,
    remove: Annotated[bool, typer.Option("--remove")] = False,
    version: int | None = None,
    cites: int | None = None,
) -> None:
    with open_service() as service:
        report = service.get_report(report_id)
        chosen = section_id(report, section)
        if file is not None or title is not None or remove:
            text = None if file is None else _read(file)
            service.edit_section(report_id, chosen, text, title, remove, version, cites)
            waiting.finish_change(service, report_id)
            return
        before = service.section_text(report_id, chosen, report.version)
        with editor.edited(before, report.version) as text:
            service.edit_section(report_id, chosen, text, version=report.version)
            waiting.finish_change(service, report_id)


@app.command()
def add(
    report_id: ReportId,
    title: str,
    description: str | None = None,
    after: After = None,
    research: bool = True,
) -> None:
    with open_service() as service:
        place = place_after(service, report_id, after)
        service.add_section(report_id, title, description, place, research)
        waiting.finish_change(service, report_id)


@app.command()
def reference(
    report_id: ReportId,
    citation: int,
    title: str | None = None,
    author: list[str] | None = None,
    date: str | None = None,
    publisher: str | None = None,
    kind: str | None = None,
) -> None:
    with open_service() as service:
        service.edit_reference(report_id, citation, title, author or None, date, publisher, kind)
        waiting.finish_change(service, report_id)


@app.command()
def rewrite(
    report_id: ReportId,
    instructions: Annotated[str | None, typer.Argument()] = None,
    language: str | None = None,
    words: int | None = None,
) -> None:
    with open_service() as service:
        new = service.rewrite_report(report_id, instructions, language, words)
        waiting.finish_report(service, new.report_id, review=False)


@app.command("import")
def import_edits(report_id: ReportId) -> None:
    with open_service() as service:
        service.import_edits(report_id)
        waiting.finish_change(service, report_id)


@app.command()
def changes(
    report_id: ReportId,
    since: int | None = None,
) -> None:
    with open_service() as service:
        found = service.get_changes(report_id, since)
    for version in found.versions:
        at = f"{version.at.astimezone():%Y-%m-%d %H:%M}"
        print(f"{version.version:>3}  {at}  {stdout_word_for(version.action)}")
    if last := found.last_refresh:
        at = f"{last.at.astimezone():%Y-%m-%d %H:%M}"
        if last.changed:
            print(worded(Message("changes_refreshed", at=at)))
        elif not last.unreachable:
            print(worded(Message("changes_refreshed_same", at=at)))
        if last.unreachable:
            print(worded(Message("refresh_incomplete", urls=tuple(last.unreachable))))
    print_changes(found)


def print_changes(found: "Changes") -> None:
    if found.old_title:
        print(worded(Message("changes_old_title", since=found.since, title=found.old_title)))
    for change in found.changes:
        renamed = Message("changes_renamed", title=change.old_title) if change.old_title else ""
        since = Message(
            "changes_since", state=stdout_word_for(change.state), since=found.since, renamed=renamed
        )
        print(f"\n## {change.title}{worded(since)}")
        for sign, sentences in (("-", change.removed), ("+", change.added)):
            for sentence in sentences:
                print(sign, sentence)
        for sentence in change.added_with_mark:
            print(worded(Message("changes_added_with_mark", sentence=sentence)))
        for sentence in change.no_longer_marked:
            print(worded(Message("changes_no_longer_marked", sentence=sentence)))
        for sentence in change.citations_changed:
            print(worded(Message("changes_citations", sentence=sentence)))
        for sentence in change.no_longer_supported:
            print(worded(Message("changes_unsupported", sentence=sentence)))
    for entry in found.references:
        print(f"\n{worded(Message('changes_reference', number=entry.citation))}")
        print("-", entry.before)
        print("+", entry.after)
    for source in found.gone_sources:
        print(worded(Message("changes_gone", title=source.title, url=source.url)))


@app.command()
def claims(
    report_id: ReportId,
    verdict: str | None = None,
) -> None:
    with open_service() as service:
        if not print_claims(service, report_id, verdict):
            terminal.say(Message("claims_none"))


def print_claims(service: "ReportService", report_id: str, verdict: str | None = None) -> int:
    """Print the claims with a verdict, or else the doubtful ones, and return their number."""
    report = service.get_report(report_id)
    titles = {section.id: section.title for section in report.sections}
    found = service.get_claims(report_id, verdict, language=language())
    if not verdict:
        found = [claim for claim in found if claim.verdict in ("unsupported", "unchecked")]
    for claim in found:
        place = Message(
            "claims_place",
            verdict=stdout_word_for(claim.verdict),
            title=titles.get(claim.section_id, report.title),
        )
        print(worded(place) + claim.sentence)
        for line in filter(None, [claim.reason, *claim.working, claim.conflict]):
            print(f"    {line}")
    return len(found)


@app.command()
def restore(
    report_id: ReportId,
    version: int,
) -> None:
    with open_service() as service:
        service.restore_version(report_id, version)
        waiting.finish_change(service, report_id)


@app.command()
def retry(report_id: ReportId, option: OptionPairs = None) -> None:
    with open_service() as service:
        finished = service.retry_change(report_id, options_from(option)).version
        if finished:
            waiting.finish_change(service, report_id)
        else:
            waiting.finish_report(service, report_id, review=True)


def _read(file: str) -> str:
    """Return the text of a file, or of stdin if its name is `-`."""
    from deep_research.core.options import MAX_TEXT

    most = 4 * MAX_TEXT + 4  # More bytes than this hold too many characters in any encoding.
    try:
        if file == "-":
            return decode(sys.stdin.buffer.read(most))
        with locate(pasted_path(file)).open("rb") as opened:
            data = opened.read(most)
    except OSError as error:
        cause = error.strerror or str(error)
        raise InputError(Message("path_unopenable", path=file, cause=cause)) from None
    text = decode(data)
    if "\0" in text:
        raise InputError(Message("file_not_text", path=file))
    return text
