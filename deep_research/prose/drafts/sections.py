"""Divides a draft into a report's sections, and finds the references that cover each sentence."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from deep_research.core.options import MAX_SECTIONS, MAX_TITLE
from deep_research.messages import Message
from deep_research.prose.atoms import CITATION, flatten
from deep_research.prose.drafts.authors import Bibliography, dated_names, may_name_a_work, mentions
from deep_research.prose.drafts.citations import DraftText
from deep_research.prose.drafts.other_marks import (
    MarkReader,
    add_citation,
    cite_mark,
    has_words,
    loose_numbers,
)
from deep_research.prose.parsing import Body
from deep_research.prose.reply_trimming import REFERENCES
from deep_research.prose.structure import Block, Entry, Heading, Items, Paragraph, Rule, Table, walk

_RAISED_PAGES = r"\^(?:\d+|\(\s?(?:pp?\.|slides?)?[\d\s,–-]+\))|[⁰¹²³⁴-⁹]"
_CREDIT = re.compile(rf"(?:[^.。]{{0,20}}[:：]|[(（])? ?{CITATION}(?>{_RAISED_PAGES}|\W)*")
"""This matches a line such as `Source: [3]`, which says where the block above it is from."""


class DraftSection(Body):
    """This is one section of a draft. `rests_on` maps each sentence to check to its references."""

    def __init__(self, title: str, blocks: list[Block]) -> None:
        super().__init__("")
        self.title, self.blocks = title, blocks
        self.parts = [entry for group in _groups(blocks) for entry in group]
        self.rests_on: dict[Entry, tuple[int, ...]] = {}
        self.credits: set[Entry] = set()
        """These lines, such as `Source: [3]`, only say where the block above them is from."""


class DividedDraft:
    """This is a whole draft, with its title, its sections in `parts`, and its references.

    `read_marks` is asked about citations in forms that code does not read.
    """

    def __init__(self, text: str, language: str, read_marks: MarkReader | None = None) -> None:
        self._text = DraftText(text)
        self.references = self._text.references
        blocks = self._text.blocks
        self.title = _take_title(blocks)
        """This is empty if the draft has no title."""
        self.parts = _parts(blocks, language)
        sentences = [entry for part in self.parts for entry in part.entries]
        self._works = Bibliography((entry.text, numbers) for entry, numbers in self._text.listed)
        self._cite_authors(sentences)
        self._cover_all()
        if read_marks:
            self._cite_other_marks(sentences, read_marks)
            self._cover_all()
        cited = {n for part in self.parts for numbers in part.rests_on.values() for n in numbers}
        idle = [(entry, {*own} - cited) for entry, own in self._text.listed if {*own} - cited]
        self.uncited = sorted({number for _, numbers in idle for number in numbers})
        """These are the references that are listed, but that no sentence cites."""
        if idle and self.parts:
            entries = Items(None, [Body(entry.text).blocks for entry, _ in idle])
            self.parts.append(DraftSection(Message("draft_uncited").worded(language), [entries]))

    def cite_unknown_names(self, has_name: Callable[[Entry, int, str], bool]) -> None:
        """Take `Novak 2019` for a citation, if the sources that its sentence borrows lack Novak.

        `has_name` is given the sentence, a reference and the name. This may add references.
        """
        for part in self.parts:
            for entry, borrowed in _borrowers(part).items():
                for mention in dated_names(entry.text):
                    if not any(has_name(entry, number, mention.names) for number in borrowed):
                        add_citation(entry, self._works.find(mention) or self._unlisted(mention))
                        part.rests_on[entry] = entry.cited

    def _unlisted(self, mark: object) -> tuple[int, ...]:
        return (self._text.number("", str(mark), listed=False),)

    def _cover_all(self) -> None:
        for part in self.parts:
            self._cover(part)

    def _cover(self, part: DraftSection) -> None:
        """Fill in a section's `rests_on`.

        A citation covers the sentences before it in its paragraph, and the list or table that its
        sentence leads to.
        """
        for group in _groups(part.blocks):
            following: tuple[int, ...] = ()
            for entry in reversed(group):
                # `(Novak 2019)` may only give a date, but must not pass on another's source.
                names_its_own = any(mention.is_bracketed for mention in mentions(entry.text))
                following = entry.cited or (() if names_its_own else following)
                above = (n for e in (entry.lead, entry.header) if e for n in e.cited)
                if entry.cited or (not entry.is_heading and any(map(str.isalnum, entry.text))):
                    part.rests_on[entry] = following or tuple(dict.fromkeys(above))
            for before, entry in pairwise(group):  # A sentence in brackets remarks on the last.
                if entry in part.rests_on and not entry.cited and entry.text[0] in "(（":
                    part.rests_on[entry] = part.rests_on.get(before, ())
        for block, below in pairwise(part.blocks):
            lines = below.entries if isinstance(below, Paragraph) else []
            if len(lines) == 1 and _CREDIT.fullmatch(flatten(lines[0].cells[0])):
                label = re.split("[:：]", lines[0].text)[0]
                if REFERENCES.fullmatch(label) or not any(map(str.isalpha, label)):
                    part.credits.add(lines[0])
                for entry in (e for group in _groups([block]) for e in group):
                    if entry in part.rests_on:
                        part.rests_on[entry] = part.rests_on[entry] or lines[0].cited

    def _cite_authors(self, sentences: Sequence[Entry]) -> None:
        """Cite what each author and year names. One that the list lacks is a reference not found."""
        listed = self._text.listed
        found = {
            sentence: [(mention, self._works.find(mention)) for mention in mentions(sentence.text)]
            for sentence in sentences
            if not sentence.cited
        }
        # In a draft that cites otherwise, "the Paris Agreement (2015)" only gives a date.
        cites_so = any(not entry.label for entry, _ in listed) or any(
            numbers for pairs in found.values() for _, numbers in pairs
        )
        for sentence, pairs in found.items():
            has_source = any(numbers for _, numbers in pairs)
            cited: list[int] = []
            for mention, numbers in pairs:
                is_citation = mention.is_certain or (cites_so and not has_source)
                if not numbers and is_citation and not sentence.is_heading:
                    numbers = self._unlisted(mention)
                cited += numbers
            if cited:
                add_citation(sentence, cited)

    def _cite_other_marks(self, sentences: Sequence[Entry], read_marks: MarkReader) -> None:
        """Ask about the sentences that may hide a mark.

        Any may, if there is a sign that code missed some. So may one that borrows another's source.
        """
        borrowers = {entry for part in self.parts for entry in _borrowers(part)}
        listed = self._text.listed
        cited = {number for sentence in sentences for number in sentence.cited}
        has_idle = any(cited.isdisjoint(numbers) for _, numbers in listed)
        labels = {entry.label for entry, _ in listed} if self._text.has_bare_marks else set()
        asked = [
            sentence
            for sentence in sentences
            if (has_idle and not sentence.cited)
            or (sentence in borrowers and may_name_a_work(sentence.text))
            or labels.intersection(loose_numbers(sentence.text))
        ]
        marks = read_marks([sentence.text for sentence in asked], [entry for entry, _ in listed])
        for mark in marks:
            sentence = asked[mark.sentence]
            if mark.entry is not None:
                cite_mark(sentence, mark.mark, *listed[mark.entry])
            elif has_words(sentence, mark.mark):
                add_citation(sentence, self._unlisted(mark.mark))


def _borrowers(part: DraftSection) -> dict[Entry, tuple[int, ...]]:
    """Return the sentences that cite nothing themselves, with the references that cover them."""
    return {e: numbers for e, numbers in part.rests_on.items() if numbers and not e.cited}


def _headings(blocks: Sequence[Block]) -> list[Heading]:
    """Return the headings that can be titles, which are short and cite nothing."""
    found = [block for block in blocks if isinstance(block, Heading)]
    worded = (h for h in found if any(map(str.isalnum, h.entry.text)))
    return [h for h in worded if len(h.entry.text) <= MAX_TITLE and not h.entry.cited]


def _take_title(blocks: list[Block]) -> str:
    """Remove the draft's title from the blocks and return it, or return "" if it has none."""
    if not (headings := _headings(blocks)):
        return ""
    first, *others = headings
    place = next(n for n, block in enumerate(blocks) if block is first)
    highest = all(first.level < other.level for other in others) and (others or first.level == 1)
    empty = others and blocks[place + 1] is others[0] and first.level == others[0].level
    if not (highest or (empty and not place)):
        return ""
    del blocks[place]
    return first.entry.text


def _parts(blocks: list[Block], language: str) -> list[DraftSection]:
    """Split the blocks into sections. Headings beyond an outline's limit become subheadings."""
    headings = _headings(blocks)
    level = min((heading.level for heading in headings), default=2)
    highest = [heading for heading in headings if heading.level == level]
    # The opening and the uncited references may each need a section.
    chosen = {id(heading) for heading in highest[: MAX_SECTIONS - 2]}
    opening = Message("draft_opening") if headings else Message("draft_body")
    found: list[tuple[str, list[Block]]] = [(opening.worded(language), [])]
    for block in blocks:
        if isinstance(block, Heading) and id(block) in chosen:
            found.append((block.entry.text, []))
        else:
            found[-1][1].append(block)
    for block in walk(blocks):
        if isinstance(block, Heading):
            block.level = min(max(block.level + 2 - level, 3), 6)
    parts = [DraftSection(title, own) for title, own in found]
    has_opening = any(not isinstance(block, Rule) for block in found[0][1])
    return parts if has_opening else parts[1:]


def _groups(blocks: Sequence[Block]) -> Iterator[list[Entry]]:
    """Yield each paragraph's sentences together, and every other entry alone."""
    for block in walk(blocks):
        if isinstance(block, Paragraph):
            yield block.entries
        elif isinstance(block, Table):
            yield from ([entry] for entry in (block.header, *block.entries))
        elif isinstance(block, Heading):
            yield [block.entry]
