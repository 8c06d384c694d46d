"""Turns a report into blocks of styled text, from which HTML, DOCX and PDF are written."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, groupby, pairwise
from operator import attrgetter
from typing import Literal

from deep_research.core.records import Claim, ClaimVerdict, Report, SavedPassage, Section
from deep_research.evidence.text import one_line
from deep_research.export.charts import Chart, charts_under
from deep_research.export.formulas import is_latex
from deep_research.export.header import HeaderLine, header_of
from deep_research.export.heading_numbers import without_number
from deep_research.export.labels import Labels, labels_for
from deep_research.export.options import DEFAULT_OPTIONS, ExportOptions
from deep_research.export.references import ReferenceEntry, references_of
from deep_research.export.sources import Source, number_sources, page_spans
from deep_research.export.support import cited_passages, support_of
from deep_research.export.titles import title_claims, title_verdicts
from deep_research.messages import Message, wording_for
from deep_research.prose import StoredText
from deep_research.prose import structure as tree
from deep_research.prose.atoms import Atom

_LONGEST_LEAD = 200


@dataclass(frozen=True)
class StyledText:
    text: str
    bold: bool = False
    italic: bool = False
    code: bool = False
    unverified: bool = False
    kind: Literal["text"] = "text"


@dataclass(frozen=True)
class Formula:
    text: str
    """This is its LaTeX, without dollar signs. A format that can't typeset it shows this."""
    display: bool = False
    """This is true of a formula that is set on a line of its own."""
    unverified: bool = False
    kind: Literal["formula"] = "formula"


@dataclass(frozen=True)
class Citation:
    """A citation is one claim's use of one source."""

    anchor: str
    number: int
    claim: Claim
    passage_ids: tuple[int, ...]
    place: str = ""
    """These are the cited pages, as they are printed after the bracket."""
    note: str = ""
    """This replaces the claim's verdict where that would overstate what this source shows."""
    support_is_elsewhere: bool = False
    kind: Literal["citation"] = "citation"


@dataclass(frozen=True)
class Flag:
    """A flag is the word that follows a sentence which failed its check, or had none."""

    word: str
    verdict: ClaimVerdict
    reason: str = ""
    anchor: str = ""
    """This is the anchor of the flag's `Doubt`, if it has one."""
    kind: Literal["flag"] = "flag"


Inline = StyledText | Formula | Citation | Flag


@dataclass(frozen=True)
class ParagraphBlock:
    line: list[Inline]
    centred: bool = False
    """This is true of a formula's own line, which also holds the citations that follow it."""
    apart: list[list[Inline]] = field(default_factory=list, compare=False)
    """This is the line again, sentence by sentence, unless a formula has split the paragraph."""
    kind: Literal["paragraph"] = "paragraph"

    @property
    def leads_in(self) -> bool:
        """Tell whether this is a short line that introduces what follows, and can't end a page."""
        runs = [run for run in self.line if isinstance(run, StyledText) and run.text.strip()]
        text = "".join(run.text for run in runs).strip()
        is_title = all(run.bold for run in runs)
        return 0 < len(text) < _LONGEST_LEAD and (is_title or text.endswith((":", "：")))

    @property
    def sentences(self) -> list[list[Inline]]:
        return self.apart or [self.line]


@dataclass(frozen=True)
class HeadingBlock:
    level: int
    """This runs from 3 to 6, as in Markdown: the title is 1 and a section's heading is 2."""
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
    """This is the first item's number, or None for bullets."""
    entries: list[list["LayoutBlock"]]
    kind: Literal["items"] = "items"


@dataclass(frozen=True)
class ChartFigure:
    number: int
    caption: str
    chart: Chart
    note: list[Inline]
    """This says which sources the chart's figures are from."""


@dataclass(frozen=True)
class TableBlock:
    alignments: list[str]
    """Each column is aligned `left`, `center` or `right`."""
    rows: list[list[list[Inline]]]
    """The header comes first."""
    number: int = 0
    caption: str = ""
    named: bool = False
    """This is true if the table has its own caption, and false if it borrows its heading's."""
    figures: list[ChartFigure] = field(default_factory=list)
    sources: list[Citation] = field(default_factory=list)
    """If every row cites the same sources, these name them once, with all the cited pages."""
    cited_as: str = ""
    """In a style that cites by author and year, this is printed in place of the `sources`."""
    kind: Literal["table"] = "table"


LayoutBlock = ParagraphBlock | HeadingBlock | CodeBlock | QuoteBlock | ListBlock | TableBlock


@dataclass(frozen=True)
class SectionLayout:
    anchor: str
    title: str
    blocks: list[LayoutBlock]


@dataclass(frozen=True)
class Doubt:
    """A doubt gives a flagged sentence's reason, in formats where the flag itself can't show it."""

    anchor: str
    sentence: str
    why: str


@dataclass(frozen=True)
class Layout:
    title: str
    language: str
    labels: Labels
    header: list[HeaderLine]
    byline: str
    """This may be empty, since it leaves out a date that the header gives."""
    notes: list[str]
    """These are shown before the text, as a reader must know them first."""
    sections: list[SectionLayout]
    sources: list[Source]
    references: list[ReferenceEntry]
    citations: list[Citation]
    doubts: list[Doubt]
    is_memo: bool = False
    """A memo has no cover or contents."""

    @property
    def traditional(self) -> bool:
        """Tell whether the report is in Traditional Chinese, which has fonts of its own."""
        return wording_for(self.language) == "zh-TW"


def lay_out(
    report: Report,
    passages: Mapping[int, SavedPassage],
    options: ExportOptions = DEFAULT_OPTIONS,
    only: Sequence[Section] = (),
    header: list[HeaderLine] | None = None,
) -> Layout:
    """Lay out a report. With `only`, lay out just those sections, under the report's numbers."""
    labels = labels_for(report.language)
    sources = number_sources(report, passages)
    written = [section for section in report.sections if section.text is not None]
    builder = _LayoutBuilder(sources, report.language, options)
    of_titles = title_verdicts(report, sources)
    sections = [builder.section(section, of_titles.get(section.id)) for section in only or written]
    verdicts = [c.verdict for section in written for c in section.claims if c.verdict != "analysis"]
    counted = (
        Message("label_sources", count=len(sources))
        if len(sources) > 1
        else Message("label_one_source")
    )
    total = len(verdicts) + len(title_claims(report, sources))
    tally = Message("label_tally", supported=verdicts.count("supported"), total=total)
    header = header or header_of(report, options)
    date = "" if header else report.date
    byline = [
        date,
        counted.worded(report.language) if sources else "",
        tally.worded(report.language) if verdicts else "",
    ]
    notes = [
        labels.incomplete(report),
        "" if options.clean else labels.method(report),
        labels.legend(report, of_titles.values()),
    ]
    return Layout(
        title=labels.flagged(one_line(report.title) or one_line(report.topic), of_titles.get(None)),
        language=one_line(report.language),
        labels=labels,
        header=header,
        byline=date if options.clean else " · ".join(filter(None, byline)),
        notes=list(filter(None, notes)),
        sections=sections,
        sources=sources,
        references=references_of(report, sources, options),
        citations=[] if options.clean else list(builder.citations.values()),
        doubts=list(builder.doubts.values()),
    )


class _LayoutBuilder:
    def __init__(self, sources: Sequence[Source], language: str, options: ExportOptions) -> None:
        self._sources = sources
        self._language = language
        self._options = options
        self._labels = labels_for(language)
        self._flags = self._labels.flags
        self._tables, self._figures = count(1), count(1)
        self._section_id = 0
        self._heading = ""
        self.doubts: dict[tuple[str, str], Doubt] = {}
        self.citations: dict[str, Citation] = {}
        self._passages = cited_passages(sources)
        self._numbers = {p.id: source.number for source in sources for p in source.passages}

    def section(self, section: Section, title_verdict: ClaimVerdict | None) -> SectionLayout:
        self._section_id = section.id
        self._heading = one_line(section.title)
        blocks = self._blocks(StoredText(section.text or "", section.claims).blocks)
        title = self._labels.flagged(one_line(section.title), title_verdict)
        return SectionLayout(f"section-{section.id}", title, blocks)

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
                laid += _around_formulas(made) if isinstance(made, ParagraphBlock) else [made]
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
                line: list[Inline] = []
                sentences = [self._cells(entry)[0] for entry in entries]
                for entry, sentence in zip(entries, sentences, strict=True):
                    line += sentence
                    if entry.spaced:
                        line.append(StyledText(" "))
                return ParagraphBlock(joined(line), apart=list(filter(None, sentences)))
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
        title = caption or without_number(self._heading)
        figures = self._drawn(table, rows[1:], title, bool(caption))
        sources = self._cited_by_all(rows[1:])
        return TableBlock(sides, rows, next(self._tables), title, bool(caption), figures, sources)

    def _cited_by_all(self, rows: Sequence[list[list[Inline]]]) -> list[Citation]:
        """Return one citation of each source, if all rows cite and no two cells cite differently."""
        cited = [[[i for i in cell if isinstance(i, Citation)] for cell in row] for row in rows]
        cells = [cell for row in cited for cell in row if cell]
        choices = {frozenset(citation.number for citation in cell) for cell in cells}
        if len(rows) < 2 or len(choices) != 1 or not all(map(any, cited)):
            return []
        shared = []
        for number in sorted(*choices):
            source = self._sources[number - 1]
            own = [citation for cell in cells for citation in cell if citation.number == number]
            ids = {passage.id for c in own for passage in source.cited(c.claim, c.passage_ids)}
            claim = replace(own[0].claim, quotes=())
            place = _raised_place(source, claim, sorted(ids), self._options)
            shared.append(replace(own[0], place=place))
        return shared

    def _drawn(
        self, table: tree.Table, rows: Sequence[list[list[Inline]]], title: str, named: bool
    ) -> list[ChartFigure]:
        """Return a table's charts, each with a note that cites the rows which were drawn."""
        marked, cited = [], []
        for entry, row in zip(table.entries, rows, strict=True):
            inlines = [inline for cell in row for inline in cell]
            if any(isinstance(inline, Flag) for inline in inlines):
                marked.append(entry)
            else:
                cited += [inline for inline in inlines if isinstance(inline, Citation)]
        once = {citation.number: replace(citation, place="") for citation in reversed(cited)}
        figures = []
        charts = charts_under(table, self._language, marked)
        for chart in charts:
            origin = Message("label_chart_partly_from" if marked else "label_chart_from")
            origin = with_omissions(origin, chart)
            note: list[Inline] = [StyledText(origin.worded(self._language))]
            note += [once[number] for number in sorted(once)]
            caption = self._caption(chart, title, says_all=named and len(charts) == 1)
            figures.append(ChartFigure(next(self._figures), caption, chart, note))
        return figures

    def _caption(self, chart: Chart, title: str, says_all: bool) -> str:
        names = tuple(series.name for series in chart.series)
        named = Message("label_chart", heading=title, names=names)
        caption = title if says_all else named.worded(self._language)
        if chart.unit in (title if says_all else names[0]):
            return caption
        return Message("label_with_unit", caption=caption, unit=chart.unit).worded(self._language)

    def _cells(self, entry: tree.Entry) -> list[list[Inline]]:
        claim = entry.claim
        failed = bool(claim and claim.verdict == "unsupported")
        cells = [
            joined([part for atom in _in_runs(cell) for part in self._inlines(atom, entry, failed)])
            for cell in entry.cells
        ]
        if claim and claim.verdict in self._flags:
            cells[-1].append(self._flag(claim))
        return cells

    def _flag(self, claim: Claim) -> Flag:
        flag = Flag(self._flags[claim.verdict], claim.verdict)
        if self._options.clean or not claim.reason:
            return flag
        reason = one_line(claim.reason.worded(self._language))
        # Many sentences go unchecked for one reason, which is given once.
        sentence = one_line(claim.sentence) if claim.verdict == "unsupported" else ""
        said = (sentence, f"[{flag.word}] {reason}")
        doubt = self.doubts.setdefault(said, Doubt(f"doubt-{len(self.doubts)}", *said))
        return replace(flag, reason=reason, anchor=doubt.anchor)

    def _inlines(self, atom: Atom, entry: tree.Entry, failed: bool) -> Iterator[Inline]:
        if atom.kind in ("formula", "display") or (atom.kind == "code" and is_latex(atom.text)):
            yield Formula(atom.text, atom.kind == "display", failed)
            return
        if atom.kind != "citation":
            yield StyledText(
                "\n" if atom.kind == "break" else atom.text,
                bold=atom.stars >= 2,
                italic=atom.stars % 2 == 1,
                code=atom.kind == "code",
                unverified=failed,
            )
            return
        numbers = sorted({self._numbers[p] for p in atom.ids if p in self._numbers})
        if not numbers or entry.claim is None:  # Its passages are gone.
            yield Flag(self._flags["unsupported"], "unsupported")
            return
        support = support_of(entry.claim, self._passages)
        for number in numbers:
            ids = tuple(p for p in atom.ids if self._numbers.get(p) == number)
            anchor = "-".join(map(str, ("cite", self._section_id, atom.claim, *ids)))
            place = _raised_place(self._sources[number - 1], entry.claim, ids, self._options)
            if "\u00a0" in place and number != numbers[-1]:
                place += "\u00a0"  # This sets the pages off from the next citation.
            note, elsewhere = support.note(number, self._language), support.is_elsewhere(number)
            citation = Citation(anchor, number, entry.claim, ids, place, note, elsewhere)
            yield self.citations.setdefault(anchor, citation)


def with_omissions(origin: Message, chart: Chart) -> Message:
    """Add to the words on where a chart is from what of its table is not drawn."""
    if chart.partial:
        origin = Message("label_chart_has_gaps", origin=origin)
    if chart.left_out:
        origin = Message("label_chart_without", origin=origin, names=chart.left_out)
    return origin


def _raised_place(source: Source, claim: Claim, ids: Sequence[int], options: ExportOptions) -> str:
    """Return the pages to print after a citation. In GB/T 7714 and Chinese they are bare numbers."""
    cited = source.cited(claim, ids)
    if options.style or source.language.lower().startswith("zh"):
        return ",".join(page_spans(cited)).replace("–", "-")
    return f" {source.place(*cited)}".replace(" ", "\u00a0") if cited else ""


def _around_formulas(whole: ParagraphBlock) -> list[ParagraphBlock]:
    """Split a paragraph so that each displayed formula has a line, with its citations and stop."""
    if whole.line and not any(isinstance(part, Formula) and part.display for part in whole.line):
        return [whole]
    paragraphs = [ParagraphBlock([])]
    for inline in whole.line:
        if isinstance(inline, Formula) and inline.display:
            paragraphs.append(ParagraphBlock([inline], centred=True))
        elif not paragraphs[-1].centred or isinstance(inline, Citation | Flag):
            paragraphs[-1].line.append(inline)
        elif isinstance(inline, StyledText) and not inline.code:
            rest = inline.text.lstrip(" \n.,;，。；")
            if stop := inline.text.removesuffix(rest).strip():
                paragraphs[-1].line.append(replace(inline, text=stop))
            if rest:
                paragraphs.append(ParagraphBlock([replace(inline, text=rest)]))
        else:
            paragraphs.append(ParagraphBlock([inline]))
    return [paragraph for paragraph in paragraphs if paragraph.line]


def _in_runs(atoms: Sequence[Atom]) -> Iterator[Atom]:
    """Join characters that look alike into one atom, since laying out each alone is slow.

    The space at a run's end stays apart, so that `_tied` can move a citation ahead of it.
    """
    for (kind, stars), run in groupby(atoms, attrgetter("kind", "stars")):
        if kind != "character":
            yield from run
            continue
        text = "".join([atom.text for atom in run])
        words = text.rstrip()
        yield from (Atom(part, stars) for part in (words, text[len(words) :]) if part)


def _tied(line: Sequence[Inline]) -> list[Inline]:
    """Move each citation ahead of any space or break before it, so that it can't begin a line."""
    tied: list[Inline] = []
    for inline in line:
        place = len(tied)
        while isinstance(inline, Citation) and place and _is_blank(tied[place - 1]):
            place -= 1
        tied.insert(place, inline)
    return tied


def _is_blank(inline: Inline) -> bool:
    return isinstance(inline, StyledText) and not inline.text.strip()


def joined(line: Sequence[Inline]) -> list[Inline]:
    """Merge neighbouring runs of text that look the same."""

    def look(inline: Inline) -> object:
        if isinstance(inline, StyledText):
            return (inline.bold, inline.italic, inline.code, inline.unverified)
        return object()

    joined: list[Inline] = []
    for _, group in groupby(_tied(line), look):
        first, *rest = group
        more = "".join(inline.text for inline in rest if isinstance(inline, StyledText))
        joined.append(
            replace(first, text=first.text + more) if isinstance(first, StyledText) else first
        )
    return joined
