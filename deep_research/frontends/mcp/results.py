"""Shapes what the tools return: compact text, pages of claims and links to exported files."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from mcp.server.lowlevel.helper_types import ReadResourceContents
from mcp.types import ResourceLink
from pydantic import BaseModel, Field

from deep_research.errors import InputError
from deep_research.messages import Message
from deep_research.service.views import Answer, ClaimView, PassageView, ReportSummary

PAGE_BYTES = 30_000
"""Some clients cut a result off at about 10,000 tokens."""
EXPORT_URI = "report://{report_id}/exports/{+name}"
_OFFICE = "application/vnd.openxmlformats-officedocument"
_MEDIA_TYPES = {
    ".md": "text/markdown",
    ".html": "text/html",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".pdf": "application/pdf",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".json": "application/json",
    ".bib": "text/x-bibtex",
}
"""Python's `mimetypes` would answer from the machine's own tables, which may lack these."""


class Evidence(BaseModel):
    passages: list[PassageView]
    claims: list[ClaimView] = Field([], description="Only with `verdict`.")
    next_offset: int | None = Field(
        None, description="Where the next page starts; null at the end."
    )


class ReportList(BaseModel):
    reports: list[ReportSummary]


class Answers(BaseModel):
    answers: list[Answer]


class Export(BaseModel):
    path: str = Field(description="On the machine that runs this server.")
    uri: str = Field(description="The same file as a resource, for a client on another machine.")
    warnings: list[str] = Field(default_factory=list)


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def evidence_page(
    passages: list[PassageView], claims: Sequence[ClaimView], offset: int
) -> Evidence:
    """Return the passages, and as many claims from `offset` on as fit in a page with them.

    A page has at least one claim, however long, so that following `next_offset` always ends.
    """
    if not 0 <= offset <= len(claims):
        raise InputError(Message("claims_offset_invalid", count=len(claims)))
    page = Evidence(passages=passages, claims=[], next_offset=None)
    size = _size(page) + len(str(len(claims)))
    for number, claim in enumerate(claims[offset:], offset):
        size += _size(claim) + len(",")
        if size > PAGE_BYTES and page.claims:
            page.next_offset = number
            break
        page.claims.append(claim)
    return page


def export_link(report_id: str, name: str, file: Path) -> ResourceLink:
    """Return the link to a file that has this name among the report's exports."""
    return ResourceLink(
        uri=f"report://{report_id}/exports/{quote(name)}",
        name=PurePosixPath(name).name,
        mime_type=_media_type(name),
        size=file.stat().st_size,
    )


def export_contents(name: str, data: str | bytes) -> ReadResourceContents:
    """Return an exported file as text if it is text, which a client can then show to its model."""
    kind = _media_type(name)
    if isinstance(data, bytes) and kind.startswith(("text/", "application/json")):
        with suppress(UnicodeDecodeError):  # The user has saved it in another encoding.
            data = data.decode()
    return ReadResourceContents(data, kind)


def _media_type(name: str) -> str:
    return _MEDIA_TYPES[PurePosixPath(name).suffix]


def _size(value: BaseModel) -> int:
    return len(value.model_dump_json().encode())
