"""Defines a document: a page or a file, reduced to typed blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from deep_research.core.records import Paper
from deep_research.core.tables import DataTable
from deep_research.messages import Message

BlockKind = Literal["heading", "paragraph", "item", "table", "code", "note"]
PageKind = Literal["page", "slide", "sheet"]
Row = tuple[str, ...]
FENCE = "```"
WORDS_BESIDE = 60
"""A figure's place is known by this many characters of the text next to it."""


@dataclass(frozen=True, slots=True)
class Block:
    """A block is what a reader sees as one thing, such as a paragraph. It has no inline markup."""

    kind: BlockKind
    text: str = ""
    """The text is one line, except in code.

    A table's text is its caption, and a numbered item's starts with its number.
    """
    level: int = 0
    """A heading's level counts from 1."""
    page: int | None = None
    """The block starts on this page, slide or sheet, counted from 1."""
    term: str = ""
    """If the block is part of a definition, this is the term that it defines."""
    links: tuple[str, ...] = ()
    """The block links to these absolute web addresses."""
    rows: tuple[Row, ...] = ()
    """All rows are equally wide. A merged cell's text is in every place that it covers."""
    header_rows: int = 0
    """This many of the first rows are known to be the header: 0 if the format doesn't say."""
    row_pages: tuple[int, ...] = ()
    """If the table runs over several pages, this holds each row's page."""
    sheet_rows: tuple[int, ...] = field(default=(), compare=False)
    """If the table is on a sheet, this holds the number that each row has there."""
    rows_cut: int = 0
    """A large table has this many more rows, which only its data table holds."""
    picture: str = ""
    """The block was read from the picture with this key."""
    in_margin: bool = False
    """OCR found the block at the very top or bottom of its page, where it may be a running head."""
    row_pictures: tuple[str, ...] = ()
    """If the table runs over several scanned pages, this holds the key of each row's picture."""

    def written(self) -> str:
        """Return the block as it appears in `Document.text`."""
        match self.kind:
            case "heading":
                return f"{'#' * self.level} {self.text}"
            case "item" if not self.text[:1].isdigit():
                return f"- {self.text}"
            case "code":
                return f"{FENCE}\n{self.text}\n{FENCE}"
            case "table":
                return "\n".join(filter(None, [self.text, *map(written_row, self.rows)]))
        return self.text


@dataclass(frozen=True, slots=True)
class Picture:
    """A picture is a part of a document that has to be looked at, such as a scanned page."""

    key: str
    """This is a digest of what it shows, or of its `address`."""
    page: int | None = None
    strip: int = 0
    """A long screenshot is cut into strips, counted from 0."""
    address: str = ""
    """A web page's picture is fetched from here."""
    beside: str = ""
    """A picture in a web page or a Word file stands next to these words."""
    is_whole: bool = False
    """This figure is a scan that has been left for later, so none of its text is known."""
    part: str = ""
    """An Office file keeps the picture under this name."""
    crop: tuple[int, ...] = ()
    """The Office file hides so much of its left, top, right and bottom."""


@dataclass(frozen=True)
class SeenPicture:
    """This is what a `reader`, which is a model or OCR, made of a picture."""

    reader: str
    blocks: Sequence[Block]
    image: bytes = b""
    """A citation's card shows this WebP."""
    tokens: int = 0


@dataclass(frozen=True)
class Document:
    """A document is a page or a file as plain `text`, with a blank line between blocks.

    A heading is a line that starts with `#` marks, a list item starts with `- ` or its number, a
    table row is a line of cells between `|`, and code stands between ``` lines. A document may be
    made of such a text alone; one that was read also has the `blocks` that the text was written from.
    """

    url: str
    title: str
    text: str
    date: str = ""
    site: str = ""
    author: str = ""
    blocks: tuple[Block, ...] = field(default=(), repr=False)
    page_kind: PageKind = "page"
    sheets: tuple[str, ...] = ()
    """These are the names of a workbook's sheets."""
    unread: tuple[Message, ...] = ()
    """These messages say which parts could not be read, and why."""
    own_title: str = ""
    """This is the title that a local file gives itself, if that is plain to see."""
    found_by: str = field(default="", compare=False)
    """This web engine returned the address, so a provider may be asked to fetch it again."""
    fetched_by_provider: bool = field(default=False, compare=False)
    paper: Paper | None = field(default=None, compare=False)
    tables: Sequence[DataTable] | None = field(default=None, compare=False, repr=False)
    """A spreadsheet's reader gives these, which its blocks are not enough to make.

    They are saved apart from the JSON. Use `tables_of` to get the tables of any document.
    """
    scans: tuple[Picture, ...] = ()
    """These pictures have yet to be read, and until then their text is missing."""
    figures: tuple[Picture, ...] = ()
    """These pictures are read only if a researcher asks to see them."""

    def to_json(self) -> dict[str, Any]:
        """Return the document as JSON data. The text is left out if the blocks hold it."""
        return {name: value for name, value in vars(self).items() if name != "tables"} | {
            "text": "" if self.blocks else self.text,
            "blocks": blocks_to_json(self.blocks),
            "scans": list(map(asdict, self.scans)),
            "figures": list(map(asdict, self.figures)),
            "unread": [message.to_json() for message in self.unread],
        }

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "Document":
        blocks = blocks_from_json(saved["blocks"])
        values = {**saved, "blocks": blocks, "sheets": tuple(saved["sheets"])}
        values["unread"] = tuple(map(Message.from_json, saved["unread"]))
        values["text"] = saved["text"] or text_of(blocks)
        for name in ("scans", "figures"):
            values[name] = tuple(
                Picture(**_with_tuples(picture)) for picture in saved.get(name, ())
            )
        return Document(**values)


def blocks_to_json(blocks: Iterable[Block]) -> list[dict[str, Any]]:
    return [_given(block) for block in blocks]


def blocks_from_json(saved: Iterable[Mapping[str, Any]]) -> tuple[Block, ...]:
    return tuple(Block(**_with_tuples(block)) for block in saved)


def text_of(blocks: Iterable[Block]) -> str:
    return "\n\n".join(_with_terms(blocks))


def written_row(row: Row) -> str:
    # One cell across a whole table is a title or a group's name, and is said once.
    spans = len(row) > 2 and len(set(row)) == 1
    cells = (row[0], *[""] * (len(row) - 1)) if spans else row
    return f"| {' | '.join(cell.replace('|', '¦') for cell in cells)} |"


def _with_terms(blocks: Iterable[Block]) -> Iterator[str]:
    term = ""
    for block in blocks:
        starts_definition = block.term not in ("", term)
        yield f"{block.term}\n{block.written()}" if starts_definition else block.written()
        term = block.term


def _given(block: Block) -> dict[str, Any]:
    return {f.name: value for f in fields(Block) if (value := getattr(block, f.name))}


def _with_tuples(saved: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: tuple(v) if isinstance(v, list) else v for name, v in saved.items()}
    return values | {"rows": tuple(map(tuple, saved["rows"]))} if "rows" in saved else values
