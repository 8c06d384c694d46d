"""The MCP tools that ask about a completed report, and bring it up to date."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import BaseModel, Field

from deep_research.frontends.mcp.progress import Notifier
from deep_research.frontends.mcp.tools import ReportId
from deep_research.service.views import Answer, ReportView

if TYPE_CHECKING:
    from deep_research.service import ReportService


class Answers(BaseModel):
    answers: list[Answer]


class LivingTools:
    def __init__(self, service: Callable[[], "ReportService"]) -> None:
        self._service = service

    def ask_report(
        self,
        context: Context[Any, Any],
        report_id: ReportId,
        question: Annotated[str, Field(description="In the user's own words and language.")],
        search: Annotated[
            bool, Field(description="Also search. Only if the saved sources did not answer.")
        ] = False,
    ) -> Answer:
        """Answer a follow-up question from all that a report has read, with checked citations.

        It knows the earlier questions, and the report stays as it is. It waits up to 45 s: while
        `status` is `running`, call it again with the same question, which adds no work.
        """
        return self._service().ask_report(report_id, question, search, watch=Notifier(context))

    def refresh_report(self, report_id: ReportId) -> ReportView:
        """Bring a completed report up to date: read its sources and search again, as of today.

        Only what the evidence changes is rewritten; with no change, `version` stays. Returns at
        once. Call get_report with wait_seconds=45 until it is completed again, then get_changes.
        """
        return self._service().refresh_report(report_id)

    def list_answers(self, report_id: ReportId) -> Answers:
        """List the questions that were asked of a report, oldest first, with their answers. Free."""
        return Answers(answers=self._service().list_answers(report_id))

    def add_answer(
        self,
        report_id: ReportId,
        number: Annotated[int, Field(description="The answer's, from ask_report or list_answers.")],
        title: Annotated[str | None, Field(description="The question, if left out.")] = None,
        after: Annotated[
            int | None, Field(description="The `id` of the section before it; 0 puts it first.")
        ] = None,
    ) -> ReportView:
        """Put an answer into the report as a section, last unless told. It is free.

        Returns at once. Call get_report with wait_seconds=45 until it is completed again.
        """
        return self._service().add_answer(report_id, number, title, after)
