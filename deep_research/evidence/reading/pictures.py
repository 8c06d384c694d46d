"""Draws a document's pictures for a model or for OCR, and puts what was read into the document."""

import io
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from deep_research.errors import UnreadableError
from deep_research.evidence.document import Block, Document, Picture, text_of
from deep_research.evidence.reading.archive import Archive
from deep_research.evidence.reading.markdown import read_markdown
from deep_research.evidence.reading.office.pasted_pictures import images_in_office_file
from deep_research.evidence.reading.old_office import in_todays_format
from deep_research.evidence.reading.pdf import images_in_pdf, ocr, page_ranges
from deep_research.evidence.reading.pdf.headers_and_footers import in_margin
from deep_research.evidence.reading.pdf.layout import lay_out
from deep_research.evidence.reading.picture_files import (
    LONGEST_SIDE,
    PIXELS,
    images_in_picture_file,
    is_picture,
)
from deep_research.evidence.reading.scanned_pages import joined_pages
from deep_research.messages import Message

if TYPE_CHECKING:
    from PIL.Image import Image

Original = bytes | Path
"""This is the file that a document was read from."""
Reading = Sequence[Block] | Message
"""This is what a picture says, or why it was not read."""
CARD_PIXELS = 1100 * 1100
NEEDS_OCR = Message("picture_needs_ocr")
ILLEGIBLE = Message("picture_illegible")


class Drawn(NamedTuple):
    jpeg: bytes
    """This is for the model."""
    card: bytes
    """This smaller WebP is for the reader of a citation."""
    is_printed_page: bool
    """This is a whole page of a PDF, whose text is known already."""


def draw(original: Original, pictures: Sequence[Picture], are_scans: bool) -> list[Drawn]:
    """Raise UnreadableError if the file is damaged, or no longer has the pictures."""
    with _opened(original) as file:
        images: Iterable[Image]
        is_printed_page = False
        if pictures[0].part:
            images = images_in_office_file(Archive(in_todays_format(file.read())), pictures)
        elif is_picture(file.read(16)) or pictures[0].address:
            images = images_in_picture_file(file, pictures)
        else:
            images, is_printed_page = images_in_pdf(file, pictures, are_scans), not are_scans
        return [
            Drawn(
                _encoded(image, PIXELS, "JPEG", quality=88, subsampling=0),
                _encoded(image, CARD_PIXELS, "WEBP", quality=65, method=1),
                is_printed_page,
            )
            for image in images
        ]


def recognise(jpeg: bytes) -> list[Block]:
    """Read a picture with the `ocr` extra."""
    from PIL import Image

    page = ocr.recognised(Image.open(io.BytesIO(jpeg)))
    edges = (word.text for word in page.words if in_margin(word.base, page))
    margins = "".join("".join(edges).split())
    return [
        replace(block, in_margin=not block.rows and "".join(block.text.split()) in margins)
        for block in lay_out([page], {})[0]
    ]


def blocks_in_reply(markdown: str) -> Sequence[Block]:
    """Read what a model wrote of a picture. It may have fenced the whole of it."""
    first, _, rest = markdown.strip().partition("\n")
    if first.strip() in ("```", "```markdown", "```md"):
        markdown = rest.removesuffix("```")
    return read_markdown(markdown).blocks


def placed(blocks: Sequence[Block], picture: Picture) -> list[Block]:
    """Say of each block where it was read. A model may have misread a link, so none is kept."""
    return [
        replace(block, page=picture.page, picture=picture.key, row_pages=(), links=())
        for block in blocks
        if block.text.strip() or block.rows
    ]


def with_scans_read(document: Document, readings: Mapping[str, Reading]) -> Document:
    """Return the document with its scans' text in place, given each one's reading by its key.

    Raise UnreadableError if it has no text even so.
    """
    printed: dict[int | None, str] = defaultdict(str)
    for block in document.blocks:
        printed[block.page] += "".join(block.written().split())
    pages = []
    missed: dict[Message, list[Picture]] = defaultdict(list)
    for scan in document.scans:
        if isinstance(reading := readings[scan.key], Message):
            missed[reading].append(scan)
            continue
        # A caption or a stamp is better as the file itself has it.
        own = printed[scan.page]
        pages.append([b for b in placed(reading, scan) if "".join(b.written().split()) != own])
    is_print = document.page_kind == "page"
    scanned = joined_pages(pages) if is_print else [block for page in pages for block in page]
    blocks = sorted([*document.blocks, *scanned], key=lambda block: block.page or 0)
    if not any(map(str.isalnum, text := text_of(blocks))):
        if not missed:
            raise UnreadableError(Message("unreadable_no_text"))
        why, (first, *_) = next(iter(missed.items()))
        if why == NEEDS_OCR and first.page and document.url.lower().endswith(".pdf"):
            raise UnreadableError(Message("unreadable_scanned"))
        raise UnreadableError(Message("unreadable_picture", why=why))
    unread = (*document.unread, *(_unread(scans, why) for why, scans in missed.items()))
    return replace(document, text=text, blocks=tuple(blocks), unread=unread, scans=())


def read_with_ocr(document: Document, data: bytes) -> Document:
    """Return the document with its scans read here and now, if the `ocr` extra is installed."""

    def reading(scan: Picture) -> Reading:
        if not ocr.is_installed():
            return NEEDS_OCR
        return recognise(draw(data, [scan], True)[0].jpeg) or ILLEGIBLE

    return with_scans_read(document, {scan.key: reading(scan) for scan in document.scans})


def _unread(scans: Sequence[Picture], why: Message) -> Message:
    pages = page_ranges(sorted({scan.page for scan in scans if scan.page}))
    if scans[0].part and pages:
        return Message("slides_not_seen", slides=pages, why=why)
    if not pages:
        if scans[0].part:
            return Message("pasted_not_seen", why=why)
        return Message("strips_not_seen", why=why)
    if why == NEEDS_OCR:
        return Message("pdf_pages_scanned", pages=pages)
    if why == ILLEGIBLE:
        return Message("pdf_pages_illegible", pages=pages)
    return Message("pages_not_seen", pages=pages, why=why)


@contextmanager
def _opened(original: Original) -> Iterator[BinaryIO]:
    try:
        with io.BytesIO(original) if isinstance(original, bytes) else original.open("rb") as file:
            yield file
    except FileNotFoundError as error:
        raise UnreadableError(Message("unreadable_gone")) from error
    except OSError as error:  # Pillow raises one with no number for a file that is cut short.
        cause = Message("unreadable_unopened", cause=str(error.strerror))
        raise UnreadableError(
            cause if error.errno else Message("unreadable_damaged_picture")
        ) from error


def _encoded(image: "Image", pixels: int, format: str, **options: Any) -> bytes:
    from PIL.Image import Resampling

    scale = min(math.sqrt(pixels / (image.width * image.height)), LONGEST_SIDE / max(image.size))
    if scale < 1:
        size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
        image = image.resize(size, Resampling.LANCZOS, reducing_gap=2)
    image.info.clear()  # A photograph's metadata says where it was taken.
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()
