"""The MCP tools. A docstring tells the calling model when to use a tool and what to call next."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult, ContentBlock, TextContent
from mcp.types.version import is_version_at_least
from pydantic import Field, WithJsonSchema

from deep_research.core.bibliography import WorkKind
from deep_research.core.locales import path_text
from deep_research.core.options import Depth, Options, SectionInput
from deep_research.core.records import Status
from deep_research.frontends.mcp.progress import Notifier
from deep_research.frontends.mcp.results import (
    Answers,
    Evidence,
    Export,
    ReportList,
    evidence_page,
    export_link,
)
from deep_research.frontends.mcp.schema import plain_schema
from deep_research.service.views import Answer, Changes, ReportView

if TYPE_CHECKING:
    from deep_research.service import ReportService

SectionId = Annotated[int, Field(description="The section's `id`, from get_report.")]
After = Annotated[
    int | None, Field(description="The `id` of the section before it; 0 for first. Else last.")
]
# The service validates options and sections, because its errors never repeat a value, which might
# be a key. Only the first tool spells the options out, since a model reads them in every request.
AllOptions = Annotated[
    Any,
    WithJsonSchema(plain_schema(Options.model_json_schema())),
    Field(description="Rarely needed. Never keys or URLs: those come from the environment."),
]
OptionsObject = Annotated[
    Any, WithJsonSchema({"type": "object"}), Field(description="As create_report_plan's.")
]
Sections = Annotated[
    Any,
    WithJsonSchema({"type": "array", "items": plain_schema(SectionInput.model_json_schema())}),
    Field(
        description="All sections, in order, with every field they had. A new one needs only a title."
    ),
]
FIRST_PROTOCOL_WITH_LINKS = "2025-06-18"


class Tools:
    def __init__(self, service: Callable[[], "ReportService"]) -> None:
        self._service = service

    def create_report_plan(
        self,
        context: Context[Any, Any],
        topic: Annotated[str, Field(description="The user's whole request, in their own words.")],
        options: AllOptions = None,
        language: Annotated[
            str | None, Field(description="Such as en or zh. The topic's if left out.")
        ] = None,
        depth: Annotated[
            Depth | None, Field(description="How much it searches. Else standard.")
        ] = None,
        sections: Sections = None,
        token_budget: Annotated[
            int | None, Field(description="Most tokens to spend; at least 3,000 a section.")
        ] = None,
        sources: Annotated[
            list[str] | None,
            Field(description="Web addresses that must be read. report://ID lends its sources."),
        ] = None,
        instructions: Annotated[
            str | None, Field(description="Audience, tone and form, in the user's words.")
        ] = None,
        words: Annotated[
            int | None, Field(description="The length to aim at; characters for Chinese.")
        ] = None,
    ) -> ReportView:
        """Start a research report on a topic, and get its outline. Nothing is written yet.

        Show the user the outline, `questions` and `at_most`, then call update_report_outline. If
        `status` is still `planning`, call get_report with wait_seconds=45; do not call this tool again.
        Give `sections` only to skip the planner.
        """
        return self._service().create_report_plan(
            topic,
            options,
            language,
            depth,
            sections,
            token_budget,
            sources,
            instructions,
            words,
            watch=Notifier(context),
        )

    def update_report_outline(
        self,
        context: Context[Any, Any],
        report_id: str,
        sections: Sections = None,
        title: Annotated[str | None, Field(description="A new title for the report.")] = None,
        feedback: Annotated[
            str | None, Field(description="What the planner should change, or answers for it.")
        ] = None,
        confirm: Annotated[bool, Field(description="The user accepts the outline.")] = False,
        options: OptionsObject = None,
        reader: Annotated[
            str | None, Field(description='Whom it is addressed to; "" for nobody.')
        ] = None,
    ) -> ReportView:
        """Edit the outline, have it redone, or confirm it. Only before generate_report.

        `sections` replaces the whole list, so send the unchanged ones too. `feedback` has the
        planner redo it. Once the user agrees, send confirm=true, alone or with the last edits, and
        then call generate_report.
        """
        return self._service().update_report_outline(
            report_id,
            sections,
            title,
            feedback,
            confirm,
            reader=reader,
            options=options,
            watch=Notifier(context),
        )

    def generate_report(self, report_id: str, options: OptionsObject = None) -> ReportView:
        """Start researching and writing a confirmed report, or resume a failed or cancelled one.

        Returns at once; the work takes minutes and goes on if this client closes. Calling it again
        adds no work. Next, call get_report with wait_seconds=45. `options` gives a stopped report
        another model or engine, and keeps its outline and evidence.
        """
        return self._service().generate_report(report_id, options)

    def get_report(
        self,
        context: Context[Any, Any],
        report_id: str,
        include_content: Annotated[bool, Field(description="Also return the Markdown.")] = False,
        offset: Annotated[int, Field(description="0, or the last page's next_offset.")] = 0,
        max_bytes: Annotated[int, Field(description="The size of a page, in UTF-8.")] = 30_000,
        wait_seconds: Annotated[
            float, Field(description="Wait this long, up to 45, for the work to end.")
        ] = 0,
        version: Annotated[int | None, Field(description="An earlier version to read.")] = None,
    ) -> ReportView:
        """Get a report's status and progress, and its text on request. Follow `next_step`.

        While it is planning, queued or running, call again with wait_seconds=45. To read it, send
        include_content=true and follow `next_offset` until that is null. An unfinished report gives
        the sections written so far.
        """
        return self._service().get_report(
            report_id,
            include_content,
            offset,
            max_bytes,
            wait_seconds,
            version,
            watch=Notifier(context),
        )

    def cancel_report(self, report_id: str) -> ReportView:
        """Stop a report from spending more. What is saved stays, and generate_report resumes it.

        A change to a completed report is resumed by retry_change instead.
        """
        return self._service().cancel_report(report_id)

    def revise_section(
        self,
        report_id: str,
        section_id: SectionId,
        instructions: Annotated[str, Field(description="What to change, in the user's words.")],
        search_again: Annotated[
            bool, Field(description="Search for more evidence first. Only if new facts are wanted.")
        ] = False,
    ) -> ReportView:
        """Have one section of a completed report rewritten as told, from its saved evidence.

        It reads any web address in `instructions`. An editor then keeps the other sections in line,
        which get_changes shows. Returns at once: call get_report with wait_seconds=45. If the
        revision fails, the old text stays and `warnings` says why.
        """
        return self._service().revise_section(report_id, section_id, instructions, search_again)

    def edit_section(
        self,
        report_id: str,
        section_id: SectionId,
        text: Annotated[
            str | None,
            Field(
                description="The whole new Markdown, without its heading. Cite reference 3 as [3]."
            ),
        ] = None,
        title: Annotated[str | None, Field(description="A new title for the section.")] = None,
        remove: Annotated[bool, Field(description="Remove the section instead.")] = False,
        version: Annotated[
            int | None, Field(description="The `version` that you read. Refused if it is outdated.")
        ] = None,
    ) -> ReportView:
        """Save exact text or a title for a section of a completed report, or remove the section.

        Use it when you or the user have the words; use revise_section to have them written. Copy
        the section from get_report's `content`, and change what is wrong. Changed sentences are
        checked, and marked if they fail, but never reworded. An editor then keeps the other sections
        in line. Returns at once: call get_report with wait_seconds=45.
        """
        return self._service().edit_section(report_id, section_id, text, title, remove, version)

    def add_section(
        self,
        report_id: str,
        title: Annotated[str, Field(description="The new section's title.")],
        description: Annotated[str | None, Field(description="What it should answer.")] = None,
        after: After = None,
        research: Annotated[
            bool, Field(description="False: write it from the other sections.")
        ] = True,
    ) -> ReportView:
        """Research and write one more section for a completed report.

        An editor then keeps the other sections in line. Returns at once. Call get_report with
        wait_seconds=45 until it is completed again.
        """
        return self._service().add_section(report_id, title, description, after, research)

    def edit_reference(
        self,
        report_id: str,
        citation: Annotated[int, Field(description="The n of [n].")],
        title: Annotated[
            str | None, Field(description="A standard's has its number first.")
        ] = None,
        authors: Annotated[list[str] | None, Field(description="Like Smith, John or IEA.")] = None,
        date: Annotated[str | None, Field(description="YYYY, YYYY-MM or YYYY-MM-DD.")] = None,
        publisher: Annotated[str | None, Field(description="Or journal.")] = None,
        kind: Annotated[WorkKind | None, Field(description="What the source is.")] = None,
    ) -> ReportView:
        """Correct an entry of the reference list, as a new version. It is free.

        Send only the fields to change. Returns at once: call get_report with wait_seconds=45.
        """
        return self._service().edit_reference(
            report_id, citation, title, authors, date, publisher, kind
        )

    def get_changes(
        self,
        report_id: str,
        since: Annotated[
            int | None, Field(description="The version to compare with. Else the one before.")
        ] = None,
    ) -> Changes:
        """List a report's versions, and the sentences that the latest added and removed. It is free.

        Use it to tell the user what a change did, or to find the version for restore_version.
        """
        return self._service().get_changes(report_id, since)

    def restore_version(
        self,
        report_id: str,
        version: Annotated[int, Field(description="From get_changes.")],
    ) -> ReportView:
        """Undo: add a version equal to an earlier one. No version is lost, and it is free.

        Returns at once. Call get_report with wait_seconds=45 until it is completed again.
        """
        return self._service().restore_version(report_id, version)

    def import_edits(self, report_id: str) -> ReportView:
        """Take in what the user changed by hand in the report's Markdown file, as a new version.

        Use it when `warnings` names such a file and the user agrees. Returns at once: call
        get_report with wait_seconds=45.
        """
        return self._service().import_edits(report_id)

    def retry_change(self, report_id: str, options: OptionsObject = None) -> ReportView:
        """Go on with a revision, edit, added section or refresh that failed or was cancelled.

        It pays for nothing that is saved. Returns at once: call get_report with wait_seconds=45.
        """
        return self._service().retry_change(report_id, options)

    def ask_report(
        self,
        context: Context[Any, Any],
        question: Annotated[str, Field(description="In the user's own words and language.")],
        report_id: Annotated[str | None, Field(description="The report to follow up.")] = None,
        search: Annotated[
            bool, Field(description="Search beyond the report's sources, or the given files.")
        ] = False,
        options: OptionsObject = None,
    ) -> Answer:
        """Give a short, checked answer from all that a report has read, which stays as it is.

        With no report_id it searches as `options` say, and keeps the answer as a new report. It
        waits up to 45 s: while `status` is `running`, repeat the call with the returned report_id.
        """
        return self._service().ask_report(
            report_id or None, question, search, options, watch=Notifier(context)
        )

    def refresh_report(
        self,
        report_id: str,
        paths: Annotated[
            list[str] | None,
            Field(description="More files or folders. One named like an upload replaces it."),
        ] = None,
        sources: Annotated[
            list[str] | None, Field(description="More web addresses, or report://ID.")
        ] = None,
    ) -> ReportView:
        """Bring a completed report up to date: read its sources and search again, as of today.

        Only what the evidence changes is rewritten; with no change, `version` stays. Returns at
        once. Call get_report with wait_seconds=45 until it is completed again, then get_changes.
        """
        return self._service().refresh_report(report_id, paths, sources)

    def rewrite_report(
        self,
        report_id: str,
        instructions: Annotated[
            str | None, Field(description="Its audience and form, such as a ten-minute talk.")
        ] = None,
        language: Annotated[
            str | None, Field(description="Such as en or zh, to translate.")
        ] = None,
        words: Annotated[
            int | None, Field(description="Its length; characters in Chinese.")
        ] = None,
    ) -> ReportView:
        """Make a NEW report from a completed one's text and sources: a translation, a brief or a talk.

        It makes no search, is checked, and leaves the original as it is. Returns the new report at
        once. Call get_report on its report_id with wait_seconds=45 until it is completed.
        """
        return self._service().rewrite_report(report_id, instructions, language, words)

    def list_answers(self, report_id: str) -> Answers:
        """List the questions that were asked of a report, oldest first, with their answers. Free."""
        return Answers(answers=self._service().list_answers(report_id))

    def add_answer(
        self,
        report_id: str,
        number: Annotated[int, Field(description="The answer's, from ask_report or list_answers.")],
        title: Annotated[str | None, Field(description="The question, if left out.")] = None,
        after: After = None,
    ) -> ReportView:
        """Put an answer into the report as a section. It is free.

        Returns at once. Call get_report with wait_seconds=45 until it is completed again.
        """
        return self._service().add_answer(report_id, number, title, after)

    def check_draft(
        self,
        text: Annotated[
            str | None, Field(description="The whole draft with its references, unchanged.")
        ] = None,
        path: Annotated[
            str | None, Field(description="Instead of text: a Markdown, text or Word file.")
        ] = None,
        sources: Annotated[
            list[str] | None, Field(description="Web addresses to check uncited sentences against.")
        ] = None,
        options: OptionsObject = None,
    ) -> ReportView:
        """Check each sentence of someone's draft against what it cites, changing no word of it.

        It reads the draft's links, makes no search, and gives an ordinary report. Documents go in
        options.search_api_config.paths. Returns at once: call get_report with wait_seconds=45, then
        get_evidence with verdict="unsupported". `warnings` names dead links and unfound references.
        """
        return self._service().check_draft(text, path, sources, options)

    def get_evidence(
        self,
        report_id: str,
        citation: Annotated[int | None, Field(description="The n of a citation [n].")] = None,
        query: Annotated[str | None, Field(description="Words to find in the evidence.")] = None,
        verdict: Annotated[
            Literal["unsupported", "unchecked", "supported", "calculated", "analysis"] | None,
            Field(description="List the report's sentences that have this verdict, as `claims`."),
        ] = None,
        offset: Annotated[int, Field(description="0, or the last page's next_offset.")] = 0,
    ) -> Evidence:
        """Show the saved source passages behind a citation, or those that best match a query.

        Use it to verify a claim; ask_report gives a checked answer to a question. It is free.
        verdict="unsupported" lists the sentences marked [unverified] and why, to mend with
        edit_section or revise_section. Claims come in pages: follow `next_offset` until it is null.
        """
        service = self._service()
        claims = service.get_claims(report_id, verdict) if verdict else []
        wants_passages = not offset and (not verdict or citation is not None or bool(query))
        passages = service.get_evidence(report_id, citation, query) if wants_passages else []
        return evidence_page(passages, claims, offset)

    def list_reports(
        self,
        query: Annotated[str | None, Field(description="Words of the title or topic.")] = None,
        status: Annotated[Status | None, Field(description="Only reports in this state.")] = None,
        limit: Annotated[int, Field(description="The most reports to return.")] = 20,
    ) -> ReportList:
        """List reports, newest first, including those begun in the dashboard or on the command line.

        Use it to find a `report_id` again, and before researching a topic that may have a report.
        """
        return ReportList(reports=self._service().list_reports(query, status, limit))

    def export_report(
        self,
        context: Context[Any, Any],
        report_id: str,
        format: Annotated[
            Literal["md", "html", "docx", "pdf", "pptx", "xlsx", "json", "bib"],
            Field(
                description="In html, each citation opens its quotation. json has all evidence."
                " For a short pptx, first rewrite_report as slides."
            ),
        ],
        style: Annotated[
            Literal["gb-t-7714-2025", "gb-t-7714", "apa"] | None,
            Field(description="Of references. gb-t-7714 is the 2015 edition."),
        ] = None,
        clean: Annotated[
            bool, Field(description="To hand in: no tally, notes on method or quotations.")
        ] = False,
        template: Annotated[
            str | None, Field(description="Path of a file whose design docx or pptx takes.")
        ] = None,
        layout: Annotated[
            Literal["report", "memo"] | None, Field(description="Default: memo if short.")
        ] = None,
        to: Annotated[str, Field(description="Whom it is addressed to.")] = "",
        author: Annotated[str, Field(description="For the cover, or a memo's From.")] = "",
        organization: Annotated[str, Field(description="The author's.")] = "",
    ) -> Annotated[CallToolResult, Export]:
        """Save a file in the report's folder, for free; docx is Word. Let any change end first.

        Give the user its `path`. A client on another machine reads the resource `uri` instead.
        """
        from deep_research.service.exports import export_name  # Listing the tools does not need it.

        service = self._service()
        choices = (style, clean, template, layout, to, author, organization)
        # The report's own file exists already, beside any earlier one that was changed by hand.
        report = service.get_report(report_id) if format == "md" and not any(choices) else None
        if report and report.output_path:
            path, warnings = Path(report.output_path), report.warnings
        else:
            path, warnings = service.export_report(report_id, format, *choices), []
        link = export_link(report_id.strip(), export_name(service.settings, report_id, path), path)
        export = Export(path=path_text(path), uri=link.uri, warnings=warnings)
        content: list[ContentBlock] = [TextContent(text=export.model_dump_json())]
        # An older client would refuse the whole result for a kind of content that it doesn't know.
        if is_version_at_least(context.protocol_version or "", FIRST_PROTOCOL_WITH_LINKS):
            content.append(link)
        return CallToolResult(content=content, structured_content=export.model_dump())
