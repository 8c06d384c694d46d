"""A report as blocks of styled text, made from its sections' trees for HTML, DOCX and PDF."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, groupby, pairwise
from typing import Literal

from deep_research.core.records import Claim, ClaimVerdict, Report, SavedPassage, Section
from deep_research.evidence.text import one_line
from deep_research.export.charts import Chart, charts_under
from deep_research.export.formulas import Script, formula
from deep_research.export.labels import Labels, labels_for
from deep_research.export.options import DEFAULT_OPTIONS, ExportOptions
from deep_research.export.references import ReferenceEntry, references_of
from deep_research.export.sources import Source, number_sources, page_spans
from deep_research.messages import Message, wording_for
from deep_research.prose import StoredText
from deep_research.prose import structure as tree
from deep_research.prose.atoms import Atom


@dataclass(frozen=True)
class StyledText:
    text: str
    bold: bool = False
    italic: bool = False
    code: bool = False
    unverified: bool = False
    script: Script = ""
    kind: Literal["text"] = "text"


@dataclass(frozen=True)
class Citation:
    """One claim's use of one source."""

    anchor: str
    number: int
    claim: Claim
    passage_ids: tuple[int, ...]
    place: str = ""
    """Its pages, as they are raised after the bracket."""
    kind: Literal["citation"] = "citation"


@dataclass(frozen=True)
class Flag:
    """The word that follows a sentence which failed its check, or had none."""

    word: str
    verdict: ClaimVerdict
    reason: str = ""
    anchor: str = ""
    """Of its `Doubt`, if it has one."""
    kind: Literal["flag"] = "flag"


Inline = StyledText | Citation | Flag


@dataclass(frozen=True)
class ParagraphBlock:
    line: list[Inline]
    kind: Literal["paragraph"] = "paragraph"


@dataclass(frozen=True)
class HeadingBlock:
    level: int
    """From 3 to 6, as in Markdown: the title is 1 and a section's heading 2."""
    line: list[Inline]
    kind: Literal["heading"] = "heading"


@dataclass(frozen=True)
class CodeBlock:
    text: str
    kind: Literal["code"] = "code"


@dataclass(frozen=True)
class QuoteBlock:
    blocks: list["LayoutBlock"]
    kind: Literal["quote"] = "quote"


@dataclass(frozen=True)
class ListBlock:
    start: int | None
    """None for bullets."""
    entries: list[list["LayoutBlock"]]
    kind: Literal["items"] = "items"


@dataclass(frozen=True)
class ChartFigure:
    number: int
    caption: str
    chart: Chart
    note: list[Inline]
    """Where its figures are from."""


@dataclass(frozen=True)
class TableBlock:
    alignments: list[str]
    """For each column: left, center or right."""
    rows: list[list[list[Inline]]]
    """The header comes first."""
    number: int = 0
    caption: str = ""
    named: bool = False
    """Whether its caption is its own, and not the heading that it stands under."""
    figures: list[ChartFigure] = field(default_factory=list)
    kind: Literal["table"] = "table"


LayoutBlock = ParagraphBlock | HeadingBlock | CodeBlock | QuoteBlock | ListBlock | TableBlock


@dataclass(frozen=True)
class SectionLayout:
    """A written section."""

    anchor: str
    title: str
    blocks: list[LayoutBlock]


@dataclass(frozen=True)
class Doubt:
    """A marked sentence, for formats in which a flag can't show its reason."""

    anchor: str
    sentence: str
    why: str


@dataclass(frozen=True)
class Layout:
    title: str
    language: str
    labels: Labels
    byline: str
    notes: list[str]
    """What a reader must know first."""
    sections: list[SectionLayout]
    sources: list[Source]
    references: list[ReferenceEntry]
    citations: list[Citation]
    doubts: list[Doubt]

    @property
    def traditional(self) -> bool:
        """Whether it is in Chinese as Taiwan and Hong Kong write it, which has fonts of its own."""
        return wording_for(self.language) == "zh-TW"


def lay_out(
    report: Report,
    passages: Mapping[int, SavedPassage],
    options: ExportOptions = DEFAULT_OPTIONS,
    only: Sequence[Section] = (),
) -> Layout:
    labels = labels_for(report.language)
    sources = number_sources(report, passages)
    written = [section for section in report.sections if section.text is not None]
    builder = _LayoutBuilder(sources, report.language, options)
    sections = list(map(builder.section, only or written))
    verdicts = [c.verdict for section in written for c in section.claims if c.verdict != "analysis"]
    counted = (
        Message("label_sources", count=len(sources))
        if len(sources) > 1
        else Message("label_one_source")
    )
    tally = Message("label_tally", supported=verdicts.count("supported"), total=len(verdicts))
    byline = [
        report.date,
        counted.worded(report.language) if sources else "",
        tally.worded(report.language) if verdicts else "",
    ]
    notes = [
        labels.incomplete(report),
        labels.method(report) * (not options.clean),
        labels.legend(report),
    ]
    return Layout(
        title=one_line(report.title) or one_line(report.topic),
        language=one_line(report.language),
        labels=labels,
        byline=report.date if options.clean else " · ".join(filter(None, byline)),
        notes=list(filter(None, notes)),
        sections=sections,
        sources=sources,
        references=references_of(report, sources, options),
        citations=[] if options.clean else list(builder.citations.values()),
        doubts=list(builder.doubts.values()),
    )


class _LayoutBuilder:
    def __init__(self, sources: Sequence[Source], language: str, options: ExportOptions) -> None:
        self._sources, self._language, self._copy = sources, language, options
        self._labels = labels_for(language)
        self._flags, self._tables, self._figures = self._labels.flags, count(1), count(1)
        self._section_id, self._heading = 0, ""
        self.doubts: dict[tuple[str, str], Doubt] = {}
        self.citations: dict[str, Citation] = {}
        self._numbers = {p.id: source.number for source in sources for p in source.passages}

    def section(self, section: Section) -> SectionLayout:
        self._section_id, self._heading = section.id, one_line(section.title)
        blocks = self._blocks(StoredText(section.text or "", section.claims).blocks)
        return SectionLayout(f"section-{section.id}", one_line(section.title), blocks)

    def _blocks(self, blocks: Sequence[tree.Block]) -> list[LayoutBlock]:
        laid: list[LayoutBlock] = []
        for above, block in pairwise([None, *blocks]):
            if isinstance(block, tree.Table):
                has_title = isinstance(above, tree.Paragraph) and above.is_title
                caption = self._caption_in(laid[-1]) if has_title else ""
                if caption:
                    laid.pop()
                laid.append(self._table(block, caption))
            elif block and (made := self._block(block)):
                laid.append(made)
        return laid

    def _caption_in(self, title: LayoutBlock) -> str:
        """Return a table's title as its caption, or "" if the title has to stay a paragraph.

        It stays one if it is a sentence, or has a citation or flag that a caption would lose.
        """
        assert isinstance(title, ParagraphBlock)
        words = [inline.text for inline in title.line if isinstance(inline, StyledText)]
        if len(words) < len(title.line):
            return ""
        text = "".join(words)
        # Tables are numbered anew.
        name = re.sub(rf"^{self._labels.table} ?(?:\d+(?:[.-]\d+)?[.:：、\s]|[:：])\s*", "", text)
        return "" if name == text and text.endswith((".", "。", ":", "：")) else name

    def _block(self, block: tree.Block) -> LayoutBlock | None:
        match block:
            case tree.Paragraph(entries):
                lines = ([*self._cells(e)[0], *[StyledText(" ")] * e.spaced] for e in entries)
                return ParagraphBlock(_joined([inline for line in lines for inline in line]))
            case tree.Heading(level, entry):
                self._heading = entry.text
                return HeadingBlock(level, self._cells(entry)[0])
            case tree.Code(_, text):
                return CodeBlock(text)
            case tree.Quote(blocks):
                return QuoteBlock(self._blocks(blocks))
            case tree.Items(start, items):
                return ListBlock(start, [self._blocks(item) for item in items])
        return None

    def _table(self, table: tree.Table, caption: str) -> TableBlock:
        sides = [{":-:": "center", "--:": "right"}.get(rule, "left") for rule in table.rules]
        rows = [self._cells(entry) for entry in (table.header, *table.entries)]
        title = caption or self._heading
        figures = self._drawn(table, rows[1:], title)
        return TableBlock(sides, rows, next(self._tables), title, bool(caption), figures)

    def _drawn(
        self, table: tree.Table, rows: Sequence[list[list[Inline]]], title: str
    ) -> list[ChartFigure]:
        marked, cited = [], []
        for entry, row in zip(table.entries, rows, strict=True):
            inlines = [inline for cell in row for inline in cell]
            if any(isinstance(inline, Flag) for inline in inlines):
                marked.append(entry)
            else:
                cited += [inline for inline in inlines if isinstance(inline, Citation)]
        once = {citation.number: replace(citation, place="") for citation in reversed(cited)}
        figures = []
        for chart in charts_under(table, marked):
            origin = Message("label_chart_partly_from" if marked else "label_chart_from")
            if chart.partial:
                origin = Message("label_chart_has_gaps", origin=origin)
            note: list[Inline] = [StyledText(origin.worded(self._language))]
            note += map(once.__getitem__, sorted(once))
            figures.append(
                ChartFigure(next(self._figures), self._caption(chart, title), chart, note)
            )
        return figures

    def _caption(self, chart: Chart, title: str) -> str:
        names = tuple(series.name for series in chart.series)
        caption = Message("label_chart", heading=title, names=names)
        if chart.unit not in names[0]:
            caption = Message("label_with_unit", caption=caption, unit=chart.unit)
        return caption.worded(self._language)

    def _cells(self, entry: tree.Entry) -> list[list[Inline]]:
        claim = entry.claim
        failed = bool(claim and claim.verdict == "unsupported")
        cells = [
            _joined([inline for atom in cell for inline in self._inlines(atom, entry, failed)])
            for cell in entry.cells
        ]
        if claim and claim.verdict in self._flags:
            cells[-1].append(self._flag(claim))
        return cells

    def _flag(self, claim: Claim) -> Flag:
        flag = Flag(self._flags[claim.verdict], claim.verdict)
        if self._copy.clean or not claim.reason:
            return flag
        reason = one_line(claim.reason.worded(self._language))
        # Many sentences go unchecked for one reason, which is given once.
        said = (
            one_line(claim.sentence) * (claim.verdict == "unsupported"),
            f"[{flag.word}] {reason}",
        )
        doubt = self.doubts.setdefault(said, Doubt(f"doubt-{len(self.doubts)}", *said))
        return replace(flag, reason=reason, anchor=doubt.anchor)

    def _inlines(self, atom: Atom, entry: tree.Entry, failed: bool) -> Iterator[Inline]:
        if atom.kind != "citation":
            text = "\n" if atom.kind == "break" else atom.text
            look = StyledText(
                text, atom.stars >= 2, atom.stars % 2 == 1, atom.kind == "code", failed
            )
            runs = formula(text) if look.code else []
            yield from [replace(look, text=t, code=False, script=s) for t, s in runs] or [look]
            return
        numbers = sorted({self._numbers[p] for p in atom.ids if p in self._numbers})
        if not numbers or entry.claim is None:  # Its passages are gone.
            yield Flag(self._flags["unsupported"], "unsupported")
            return
        for number in numbers:
            ids = tuple(p for p in atom.ids if self._numbers.get(p) == number)
            anchor = "-".join(map(str, ("cite", self._section_id, atom.claim, *ids)))
            place = _raised_place(self._sources[number - 1], entry.claim, ids, self._copy)
            place += "\u00a0" * ("\u00a0" in place and number != numbers[-1])
            citation = Citation(anchor, number, entry.claim, ids, place)
            yield self.citations.setdefault(anchor, citation)


def _raised_place(source: Source, claim: Claim, ids: Sequence[int], options: ExportOptions) -> str:
    """Bare numbers, as GB/T 7714 has them, in that style and in Chinese."""
    cited = source.cited(claim, ids)
    if options.style or source.language.lower().startswith("zh"):
        return ",".join(page_spans(cited)).replace("–", "-")
    return f" {source.place(*cited)}".replace(" ", "\u00a0") if cited else ""


def _joined(line: Sequence[Inline]) -> list[Inline]:
    """With one run for neighbouring text of the same look."""

    def look(inline: Inline) -> object:
        if isinstance(inline, StyledText):
            return (inline.bold, inline.italic, inline.code, inline.unverified, inline.script)
        return object()

    joined: list[Inline] = []
    for _, group in groupby(line, look):
        first, *rest = group
        more = "".join(inline.text for inline in rest if isinstance(inline, StyledText))
        joined.append(
            replace(first, text=first.text + more) if isinstance(first, StyledText) else first
        )
    return joined
