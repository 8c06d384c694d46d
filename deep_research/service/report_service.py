"""`ReportService`, which every frontend calls. Each method hands its work to a module beside this."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

from deep_research.core.bibliography import Description
from deep_research.core.options import Options
from deep_research.core.records import Report, Worker
from deep_research.core.settings import Settings
from deep_research.service import (
    backups,
    changes,
    creation,
    default_options,
    deletion,
    drafts,
    exports,
    hand_edit_import,
    listing,
    outlines,
    passages_and_claims,
    questions,
    quick_answers,
    references,
    report_page,
    report_status,
    report_text,
    rewriting,
    run_control,
    version_history,
)
from deep_research.service.activity import Activity, Pulse, activity_of, pulse_of
from deep_research.service.backend import Backend
from deep_research.service.uploads import Upload
from deep_research.service.views import (
    Answer,
    Changes,
    ClaimView,
    PassageView,
    ReportSummary,
    ReportView,
)
from deep_research.service.waiting import LONGEST_WAIT, Watcher, deadline_in


class ReportService:
    """The service queues the research, which a worker does. It is safe to share between threads.

    Methods raise subclasses of `DeepResearchError`, whose messages are meant for the user.
    With `any_path=False`, documents must lie under `DEEP_RESEARCH_DOCS_DIRS`.
    Looking at a report also mends it: that starts a missing worker, and writes a missing file.
    """

    def __init__(self, settings: Settings | None = None, *, any_path: bool = True) -> None:
        self._backend = Backend(settings or Settings.load(), any_path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the database connections. Reports go on in their worker."""
        self._backend.close()

    @property
    def settings(self) -> Settings:
        """Return the settings as they were when work was last added."""
        return self._backend.settings

    # These methods create a report, and take it from its outline to its first version.

    def create_report_plan(
        self,
        topic: str,
        options: Mapping[str, Any] | None = None,
        language: str | None = None,
        depth: str | None = None,
        sections: Sequence[Any] | None = None,
        token_budget: int | None = None,
        sources: Sequence[str] | None = None,
        instructions: str | None = None,
        words: int | None = None,
        *,
        wait_seconds: float = LONGEST_WAIT,
        watch: Watcher | None = None,
    ) -> ReportView:
        """Start a report, and wait for its outline unless `sections` gives one.

        `sources` are addresses that must be read, `instructions` give audience, tone and form, and
        `words` the whole length. A planner that fails during the wait raises `ResearchError`.
        """
        deadline = deadline_in(wait_seconds)
        report_id = creation.new_report_id()
        spec = creation.ReportSpec(
            topic, language, depth, sections, token_budget, sources, instructions, words
        )
        creation.create_report(self._backend, report_id, spec, options)
        if wait_seconds:
            return outlines.wait_for_outline(self._backend, report_id, deadline, watch)
        return self._view(self._backend.load(report_id))

    def create_once(
        self,
        report_id: str,
        topic: str,
        options: Mapping[str, Any] | None = None,
        documents: Sequence[Upload] = (),
        *,
        language: str | None = None,
        depth: str | None = None,
        token_budget: int | None = None,
        sources: Sequence[str] | None = None,
        instructions: str | None = None,
        words: int | None = None,
        sections: Sequence[Any] | None = None,
    ) -> None:
        """Do as `create_report_plan` with uploads and no wait, under an id from `new_report_id`.

        Repeating it does nothing, and a refusal leaves no upload behind.
        """
        spec = creation.ReportSpec(
            topic, language, depth, sections, token_budget, sources, instructions, words
        )
        create = partial(creation.create_report, self._backend, report_id, spec)
        creation.create_once(self._backend, report_id, options, documents, create)

    def check_draft(
        self,
        text: str | None = None,
        path: str | None = None,
        sources: Sequence[str] | None = None,
        options: Mapping[str, Any] | None = None,
        *,
        upload: Upload | None = None,
        documents: Sequence[Upload] = (),
        report_id: str | None = None,
    ) -> ReportView:
        """Make a report of a draft, word for word, and queue the check of its every sentence.

        The draft is Markdown or plain `text`, or such a file or a Word file at `path` or as an
        `upload`. Sentences that cite nothing are checked against `sources` and any documents.
        A form gives `report_id`, from `new_report_id`, so that a second click adds no report.
        """
        report_id = report_id or creation.new_report_id()
        drafts.check_draft(
            self._backend, report_id, text, path, upload, sources, options, documents
        )
        return self._view(self._backend.load(report_id))

    def update_report_outline(
        self,
        report_id: str,
        sections: Sequence[Any] | None = None,
        title: str | None = None,
        feedback: str | None = None,
        confirm: bool = False,
        *,
        reader: str | None = None,
        options: Mapping[str, Any] | None = None,
        wait_seconds: float = LONGEST_WAIT,
        watch: Watcher | None = None,
    ) -> ReportView:
        """Edit or confirm the outline, or have the planner redo it. An edit clears a confirmation."""
        deadline = deadline_in(wait_seconds)
        report = outlines.update_outline(
            self._backend, report_id, sections, title, reader, feedback, confirm, options
        )
        if feedback and wait_seconds:
            return outlines.wait_for_outline(self._backend, report.id, deadline, watch)
        return self._view(report)

    def retry_plan(self, report_id: str, options: Mapping[str, Any] | None = None) -> ReportView:
        """Plan again, for a report that failed or was cancelled before it had an outline."""
        return self._view(outlines.retry_plan(self._backend, report_id, options))

    def generate_report(
        self, report_id: str, options: Mapping[str, Any] | None = None
    ) -> ReportView:
        """Queue a confirmed report, or resume a failed or cancelled one. Repeating it is harmless.

        `options` replace the report's own of the same names. Its outline and evidence stay.
        """
        return self._view(outlines.generate_report(self._backend, report_id, options))

    def cancel_report(self, report_id: str) -> ReportView:
        """Stop new calls and keep what is saved. A report that is not at work stays as it is."""
        return self._view(run_control.cancel_runs(self._backend, report_id))

    def delete_report(self, report_id: str) -> None:
        """Remove the report with its evidence and files, stopping it if it is at work.

        Uploads that another report uses, as a rewrite does, go with the last such report.
        """
        deletion.delete_report(self._backend, report_id)

    # These methods change a completed report. Each returns at once: the change makes the report
    # `queued`, and then `completed` again. When a section's text changes, the editor keeps the other
    # sections in line with it.

    def revise_section(
        self, report_id: str, section_id: int, instructions: str, search_again: bool = False
    ) -> ReportView:
        """Queue a revision of one section, which reads any web address in `instructions`.

        The old text stays until the new one is saved.
        """
        return self._view(
            changes.revise_section(self._backend, report_id, section_id, instructions, search_again)
        )

    def edit_section(
        self,
        report_id: str,
        section_id: int,
        text: str | None = None,
        title: str | None = None,
        remove: bool = False,
        version: int | None = None,
        cites: int | None = None,
    ) -> ReportView:
        """Save the user's own Markdown or title for a section, or remove it.

        `text` cites as the report does, or as it did in the version `cites`. If `version` is given,
        it must be the latest.
        """
        return self._view(
            changes.edit_section(
                self._backend, report_id, section_id, text, title, remove, version, cites
            )
        )

    def edit_reference(
        self,
        report_id: str,
        citation: int,
        title: str | None = None,
        authors: Sequence[str] | None = None,
        date: str | None = None,
        publisher: str | None = None,
        kind: str | None = None,
    ) -> ReportView:
        """Correct a reference for every format. None leaves a field as it is, and "" empties it."""
        correction = references.correction_of(title, authors, date, publisher, kind)
        return self._view(references.edit_reference(self._backend, report_id, citation, correction))

    def get_reference(
        self, report_id: str, citation: int, version: int | None = None
    ) -> Description:
        """Return the fields of a reference that `edit_reference` can correct."""
        report = self._backend.load(report_id, version)
        return references.get_reference(self._backend, report, citation)

    def add_section(
        self,
        report_id: str,
        title: str,
        description: str | None = None,
        after: int | None = None,
        research: bool = True,
    ) -> ReportView:
        """Research and write one more section: after the one with that id, first if 0, else last."""
        return self._view(
            changes.add_section(self._backend, report_id, title, description, after, research)
        )

    def research_gap(self, report_id: str, section_id: int, question: str) -> ReportView:
        """Search for an open question, to revise its section or, failing that, to add a new one."""
        return self._view(changes.research_gap(self._backend, report_id, section_id, question))

    def rewrite_report(
        self,
        report_id: str,
        instructions: str | None = None,
        language: str | None = None,
        words: int | None = None,
        *,
        new_id: str | None = None,
    ) -> ReportView:
        """Queue a new report that is written from this one's text and sources, with no search.

        It may be a translation, a short brief or a talk. This report stays as it is.
        A form gives `new_id`, from `new_report_id`, so that a second click adds no report.
        """
        new_id = new_id or creation.new_report_id()

        def create(_options: object) -> None:
            rewriting.rewrite_report(
                self._backend, report_id, new_id, instructions, language, words
            )

        creation.create_once(self._backend, new_id, None, (), create)
        return self._view(self._backend.load(new_id))

    def restore_version(self, report_id: str, version: int) -> ReportView:
        """Add a version equal to an earlier one. Those in between stay, so this can be undone too."""
        return self._view(changes.restore_version(self._backend, report_id, version))

    def refresh_report(
        self,
        report_id: str,
        paths: Sequence[str] | None = None,
        sources: Sequence[str] | None = None,
        documents: Sequence[Upload] = (),
    ) -> ReportView:
        """Read the sources and search again. It adds a version only if that changes something.

        The report keeps any more files, addresses and uploads that it is given. A file or upload
        with the name of an earlier upload replaces that.
        """
        report = changes.refresh_report(self._backend, report_id, paths, sources, documents)
        return self._view(report)

    def import_edits(self, report_id: str) -> ReportView:
        """Take the changes that were made by hand to the report's file in, as a version."""
        return self._view(hand_edit_import.import_edits(self._backend, report_id))

    def cancel_change(self, report_id: str) -> ReportView:
        """Stop the change that is under way. Unlike `cancel_report`, it lets questions go on."""
        return self._view(run_control.cancel_change(self._backend, report_id))

    def retry_change(self, report_id: str, options: Mapping[str, Any] | None = None) -> ReportView:
        """Go on with a change or a new outline that failed or was cancelled, from what it saved."""
        return self._view(run_control.retry_change(self._backend, report_id, options))

    # These methods handle questions. `language` is that of an answer's warnings, error and reasons.

    def ask_report(
        self,
        report_id: str | None = None,
        question: str = "",
        search: bool = False,
        options: Mapping[str, Any] | None = None,
        *,
        wait_seconds: float = LONGEST_WAIT,
        watch: Watcher | None = None,
        language: str = "en",
    ) -> Answer:
        """Answer from all that the report has read, and with `search` from new searches too.

        With no report, it searches as `options` say, and keeps the answer as a new report.
        Repeating the latest question adds no work, and resumes it if it had stopped.
        """
        deadline = deadline_in(wait_seconds)
        if report_id is None:
            report_id = quick_answers.ask_without_report(self._backend, question, search, options)
            number = quick_answers.NUMBER
        else:
            number = questions.ask_question(self._backend, report_id, question, search, options)
        return questions.wait_for_answer(
            self._backend, report_id, number, deadline, watch, language
        )

    def answer_once(
        self,
        report_id: str,
        spec: creation.ReportSpec,
        options: Mapping[str, Any] | None = None,
        documents: Sequence[Upload] = (),
    ) -> None:
        """Do as `create_once`, but start a quick answer to the spec's topic in place of an outline."""
        quick_answers.answer_once(self._backend, report_id, spec, options, documents)

    def get_answer(
        self, report_id: str, number: int, *, wait_seconds: float = 0, language: str = "en"
    ) -> Answer:
        """Return the answer to the question with that number, as far as it has come."""
        deadline = deadline_in(wait_seconds)
        return questions.wait_for_answer(self._backend, report_id, number, deadline, None, language)

    def list_answers(self, report_id: str, *, language: str = "en") -> list[Answer]:
        """Return the answers, oldest first. Their sources are numbered as the report's are now."""
        return questions.list_answers(self._backend, report_id, language)

    def cancel_question(self, report_id: str, number: int) -> Answer:
        """Stop this question alone. `cancel_report` stops all that a report is doing."""
        questions.cancel_question(self._backend, report_id, number)
        return self.get_answer(report_id, number)

    def add_answer(
        self, report_id: str, number: int, title: str | None = None, after: int | None = None
    ) -> ReportView:
        """Make an answer a section, at no cost. Its title is the question unless one is given."""
        return self._view(questions.add_answer(self._backend, report_id, number, title, after))

    # These methods read and export reports.

    def list_reports(
        self, query: str | None = None, status: str | None = None, limit: int = 20
    ) -> list[ReportSummary]:
        """Return the reports, newest first. Each word of `query` must be in the title or the topic."""
        return listing.list_reports(self._backend, query, status, limit)

    def get_report(
        self,
        report_id: str,
        include_content: bool = False,
        offset: int = 0,
        max_bytes: int = 30_000,
        wait_seconds: float = 0,
        version: int | None = None,
        *,
        watch: Watcher | None = None,
    ) -> ReportView:
        """Return the report's state, and on request a page of its Markdown from byte `offset` on.

        With `version`, the title, sections and text are that version's.
        """
        return report_text.get_report(
            self._backend,
            report_id,
            include_content,
            offset,
            max_bytes,
            wait_seconds,
            version,
            watch,
        )

    def markdown(self, report_id: str, version: int | None = None) -> str:
        """Return the whole text, or the sections that an unfinished report has so far."""
        return report_text.markdown(self._backend, self._backend.load(report_id, version))

    def section_text(self, report_id: str, section_id: int, version: int | None = None) -> str:
        """Return one section's Markdown without its heading, as `edit_section` takes it back."""
        report = self._backend.load(report_id, version)
        return report_text.section_text(self._backend, report, section_id)

    def article(self, report_id: str) -> str:
        """Return what is written, as an HTML fragment without the title."""
        return report_text.article(self._backend, self._backend.load(report_id))

    def get_changes(self, report_id: str, since: int | None = None) -> Changes:
        """Return the versions, and what the latest changed since `since` or the one before it."""
        return version_history.changes_since(self._backend, self._backend.load(report_id), since)

    def get_evidence(
        self, report_id: str, citation: int | None = None, query: str | None = None
    ) -> list[PassageView]:
        """Return the passages behind source number `citation`, or those that best match `query`."""
        report = self._backend.load(report_id)
        passages = self._backend.passages(report)
        return passages_and_claims.find_evidence(report, passages, citation, query)

    def get_claims(
        self, report_id: str, verdict: str | None = None, *, language: str = "en"
    ) -> list[ClaimView]:
        """Return the report's sentences with their verdicts and reasons, or those of one verdict.

        `language` is that of the reasons that code gives. The checker's own stay as it wrote them.
        """
        report = self._backend.load(report_id)
        passages = self._backend.passages(report)
        return passages_and_claims.find_claims(
            report, passages, verdict, language, with_titles=True
        )

    def export_report(
        self,
        report_id: str,
        format: str,
        style: str | None = None,
        clean: bool = False,
        template: str | Path | bytes | None = None,
        layout: str | None = None,
        to: str = "",
        author: str = "",
        organization: str = "",
    ) -> Path:
        """Write the report, or as much as is written, into its folder in another format.

        `style` is that of the references, and `template` a Word file or deck to look like. A `clean`
        copy has no tally, notes on method or quotations. `layout` is `report` or `memo`, and the
        last three are printed on the cover or as a memo's To and From.
        """
        return exports.export_report(
            self._backend,
            report_id,
            format,
            style,
            clean,
            template,
            layout,
            to,
            author,
            organization,
        )

    def copy_export(self, report_id: str, file: Path, target: Path) -> Path | None:
        """Copy an export to `target`. If a file of the user's was there, say where it now is."""
        return exports.copy_export(self._backend, report_id, file, target)

    # These methods give the dashboard what its pages and forms show.

    def activity(self, report_id: str) -> Activity:
        """Return when each step ran, and each section's queries and sources so far."""
        return activity_of(self._backend, self._backend.load(report_id))

    def pulse(self, report_id: str) -> Pulse:
        """Return a digest of the report's state and the times of its steps, without loading its text."""
        return pulse_of(self._backend, report_id)

    def page(self, report_id: str, version: int) -> report_page.ReportPage:
        """Return a version's HTML, with its answers and sources."""
        return report_page.report_page(self._backend, self._backend.load(report_id, version))

    def open_change(self, report_id: str) -> report_page.OpenChange | None:
        """Return the change that is under way, or that stopped and can go on."""
        return report_page.open_change(self._backend.load(report_id))

    def as_asked(self, report_id: str) -> Report:
        """Return the report's record, with all that was chosen for it."""
        return self._backend.load(report_id)

    def default_options(self) -> Options:
        """Return what a report gets for the options it leaves out, by what the settings say now."""
        return default_options.default_options(self.settings.reloaded())

    def missing_keys(self, options: Mapping[str, Any] | None = None) -> list[str]:
        """Return the key variables that these options' models need, and that aren't set here now."""
        return default_options.missing_keys(self.settings.reloaded(), options)

    # These methods concern the whole installation.

    def workers(self) -> list[Worker]:
        """Return the workers that are alive."""
        return self._backend.workers()

    def resume_unfinished(self) -> None:
        """Start a worker if there is work and none is alive, unless the settings forbid it."""
        self._backend.resume_unfinished()

    def backup(self, path: str | os.PathLike[str]) -> Path:
        """Copy the SQLite database and the uploads to one new file. Workers may be running.

        A path that ends in a slash is a folder, which is made if it is missing.
        """
        return backups.back_up(self._backend, path)

    def _view(self, report: Report) -> ReportView:
        return report_status.current_view(self._backend, report)
