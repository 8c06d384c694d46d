"""Words a slide's sources: briefly for its foot, and with their quotations for its notes."""

from collections.abc import Mapping

from deep_research.core.records import SavedPassage
from deep_research.evidence.text import one_line
from deep_research.export.layout import Citation, Flag, Layout
from deep_research.export.quotations import quotation_of
from deep_research.export.slide_content import Slide
from deep_research.export.slides import reference_text
from deep_research.messages import Message


def source_lines(slide: Slide, layout: Layout) -> list[str]:
    """Return the ways to name a slide's sources at its foot, the fullest first."""
    numbers = sorted({part.number for part in slide.inlines if isinstance(part, Citation)})
    if not numbers:
        return []
    names = "  ".join(f"[{n}] {layout.sources[n - 1].name}" for n in numbers)
    return [
        Message("label_slide_sources", sources=names).worded(layout.language),
        Message("label_sources_in_notes").worded(layout.language),
    ]


def notes_of(
    slide: Slide, layout: Layout, passages: Mapping[int, SavedPassage], clean: bool
) -> str:
    """Return each source with the words that were relied on, and then why sentences are marked."""
    inlines = slide.inlines
    cited = [part for part in inlines if isinstance(part, Citation)]
    lines = []
    for number in sorted({citation.number for citation in cited}):
        lines.append(reference_text(layout.references[number - 1]))
        source = layout.sources[number - 1]
        quoted = [
            f"    “{one_line(words)}” {source.place(passages[passage_id])}".rstrip()
            for citation in cited
            if citation.number == number and citation.claim.verdict == "supported" and not clean
            for passage_id in citation.passage_ids
            for words in quotation_of(citation.claim, passages[passage_id]).pointed
        ]
        lines += dict.fromkeys(quoted)
    anchors = {part.anchor for part in inlines if isinstance(part, Flag)}
    lines += [f"{d.sentence} {d.why}".strip() for d in layout.doubts if d.anchor in anchors]
    return "\n".join(lines)
