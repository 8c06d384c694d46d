"""Parses a model's reply for one section into a tree that cites only passages it was shown."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from deep_research.core.records import Claim, SavedPassage
from deep_research.messages import Message
from deep_research.prose.atoms import CITATION, SPACE, Atom, flatten, plain, trim
from deep_research.prose.citations import BRACKETED, cites_touching, find_citations, known_urls
from deep_research.prose.inline import with_powers
from deep_research.prose.parsing import PIPE, Body
from deep_research.prose.reply_trimming import section_body
from deep_research.prose.structure import (
    Block,
    Entry,
    Heading,
    Items,
    Paragraph,
    Quote,
    Rule,
    Table,
    walk,
)

# A full stop after a digit may be the start of its decimals.
_FINISHED = re.compile(rf"(?:[。！？!?…]|(?<!\d)\.|\.(?={CITATION}))[\"'”’)）」』]*{CITATION}?$")
_UNFINISHED_CITATION = re.compile(r" ?(?:[\[【［][^\]】］\n]{0,20}|(?<=\])\([^\s)]*)\Z")
_CITING_LINK = re.compile(r"(?:\^|source ?|passage ?|来源 ?)?\d{1,3}(?:[,，-] ?\d{1,3})*", re.I)
_ONLY_CITATIONS = re.compile(
    rf"(?i)(?:(?:sources?|references?|(?:资料|数据)?来源)[:：])?[ .。]*(?:{CITATION}[ .。]*)+"
)
# This matches words, a citation and a full stop, which no program has.
_CITED_PROSE = re.compile(r"(?:[A-Za-z]+ [\w%]+ |[\u4e00-\u9fff%] ?)(?:\[\d+\])+(?:\.(?!\S)|。)")
_PROSE_FENCES = ("", "text", "markdown", "md")


class SectionReply(Body):
    """This is the tree of a section that a model has just written.

    `passages` is keyed by the ids that the prompt showed. `cut` says that the reply ran out of
    tokens.
    """

    def __init__(
        self,
        reply: str,
        *,
        title: str,
        passages: Mapping[int, SavedPassage],
        cut: bool = False,
        language: str = "en",
    ) -> None:
        self._passages = passages
        self._urls = known_urls(passages.values())
        self._no_address = Message("label_address_removed").worded(language)
        self._headings: list[Heading] = []
        self._latest: list[Entry] = []
        text = section_body(reply, title, {passage.title for passage in passages.values()})
        self._cites_in_brackets = bool(re.search(BRACKETED, text))
        self._touching = cites_touching(text)
        super().__init__(_without_cut_end(text) if cut else text, env={})
        shift = 3 - min((heading.level for heading in self._headings), default=3)
        for heading in self._headings:
            heading.level = min(6, heading.level + shift)
        if cut and self.sentences and self._is_unfinished(self.sentences[-1], text):
            self.sentences[-1].cells = []

    @property
    def sentences(self) -> list[Entry]:
        """Return the sentences, list items and table rows. Emptying one's cells removes it."""
        return [entry for entry in self.entries if not entry.is_heading]

    @property
    def is_empty(self) -> bool:
        return not without_empty(self.blocks)

    def finish(self) -> tuple[str, tuple[Claim, ...]]:
        """Return the text to store, and a pending claim for each of its sentences."""
        self.blocks = without_empty(self.blocks)
        for entry in self.sentences:
            entry.claim = Claim.pending(entry.text, entry.cited)
        return self.stored()

    def _atoms(self, markdown: str) -> list[Atom]:
        atoms = [a._replace(escaped=False) if a.escaped else a for a in super()._atoms(markdown)]
        atoms = with_powers(atoms) if self._cites_in_brackets else atoms
        return [
            atom._replace(ids=tuple(dict.fromkeys(self._passages[n].id for n in atom.ids)))
            if atom.ids
            else atom
            for atom in find_citations(
                atoms, self._passages, self._urls, self._no_address, self._touching
            )
        ]

    def _link(self, label: list[Atom], link: Token, stars: int) -> list[Atom]:
        """Keep only a link's words, since a model may have invented its address."""
        cites = _CITING_LINK.fullmatch(flatten(label)) and link.type != "image"
        return [Atom("[", stars), *label, Atom("]", stars)] if cites else label

    def _block(self, node: SyntaxTreeNode) -> Block | None:
        block = None if node.type == "chart" else super()._block(node)  # Only its table needs it.
        if isinstance(block, Items):
            block.numbers = []
            if block.start:
                block.start = min(block.start, 10**6)
        return None if isinstance(block, Rule) else block

    def _introduce(self, lead: Entry, block: Block, parts: Sequence[object]) -> None:
        """Also give the lead-in's citations to each item or row that cites nothing itself."""
        entries = [part for part in parts if isinstance(part, Entry)]
        super()._introduce(lead, block, entries)
        # Any other sentence may merely stand above the writer's own plans or estimates.
        after_citations = flatten(lead.cells[-1]).rpartition(CITATION)[2]
        vouches = lead.ends_with_colon and not any(map(str.isalnum, after_citations))
        if vouches and isinstance(block, Items | Table):
            if isinstance(block, Items):
                items = [_entries(item) for item in block.items]
            else:
                items = [[row] for row in entries if not row.is_heading]
            for item in items:
                rests_on_lead = item and item[0].lead is lead and item[0].rests_on_lead
                if rests_on_lead and not any(entry.has_citation for entry in item):
                    _cite(item, [atom for atom in lead.cells[-1] if atom.ids])

    def _sentences(self, atoms: list[Atom]) -> list[Entry]:
        entries: list[Entry] = []
        for entry in super()._sentences(atoms):
            if _ONLY_CITATIONS.fullmatch(flatten(entry.cells[0])):
                _cite(entries[-1:] or self._latest, entry.cells[0])
            elif re.search("[^ .,;:。，；：]", flatten(entry.cells[0])):
                entries.append(entry)
        self._latest = entries[-1:] or self._latest
        return entries

    def _heading(self, node: SyntaxTreeNode, atoms: list[Atom]) -> Block | None:
        # A rule typed right under a paragraph makes it a heading by accident.
        if node.markup in "-=" and re.search(f"{CITATION}|[.。]$", flatten(atoms)):
            return self._paragraph(atoms)
        if CITATION in flatten(atoms):  # It is a claim, and has to be checked.
            return self._paragraph([atom._replace(stars=2) for atom in atoms])
        heading = super()._heading(node, atoms)
        assert isinstance(heading, Heading)
        heading.level = int(node.tag[1])
        self._headings.append(heading)
        return heading

    def _code(self, node: SyntaxTreeNode) -> Block | None:
        if node.info.strip() in _PROSE_FENCES and _CITED_PROSE.search(node.content):
            return self._paragraph(self._atoms(node.content.strip()))
        return super()._code(node) if node.content.strip() else None

    def _table(self, rows: Sequence[SyntaxTreeNode]) -> Table:
        table = super()._table(rows)
        self._latest = []
        for entry in table.entries:
            atoms = list(chain(*entry.cells))
            if not atoms or _ONLY_CITATIONS.fullmatch(flatten(atoms)):
                _cite(self._latest, atoms)
                entry.cells = []
            else:
                self._latest.append(entry)
        _cite(self._latest, list(chain(*table.header.cells)))
        table.header.cells = [_uncited(cell) for cell in table.header.cells]
        return table

    def _is_unfinished(self, entry: Entry, text: str) -> bool:
        """Tell whether the last sentence of a reply that was cut off lacks its end."""
        if entry.header or _FINISHED.search(flatten(entry.cells[0])):
            return False
        if any(isinstance(b, Paragraph) and entry in b.entries for b in self.blocks):
            return True
        # An item needs no full stop: it is whole if the writer went on to another line.
        whole = SectionReply(text.rpartition("\n")[0], title="", passages=self._passages).sentences
        return len(whole) != len(self.sentences) or whole[-1].text != entry.text


def repaired(
    entry: Entry, reply: str, passages: Mapping[int, SavedPassage], language: str
) -> Entry:
    """Return the entry that a model's repair would make of a sentence or row.

    The result is one entry, however many sentences the reply has.
    """
    repair = SectionReply(reply, title="", passages=passages, language=language)
    if entry.header:
        lines = [line.strip() for line in reply.split("\n") if line.strip("|:- \t")]
        line = next((line for line in reversed(lines) if "|" in line), " ".join(lines))
        cells = repair.row(section_body(line, "", ()), len(entry.cells))
    else:
        cells = [[]]
        for part in repair.sentences:
            for cell in part.cells:
                cells[0] += [*cell, SPACE] if part.spaced or plain(cell)[-1:].isascii() else cell
    cells = [trim(cell) for cell in cells]
    # In Chinese, only emphasis needs a space after it, and the new wording may end without any.
    runs_on = any(atom.text == "。" and not atom.stars for atom in cells[-1][-1:])
    return replace(entry, cells=cells, claim=None, spaced=entry.spaced and not runs_on)


def _without_cut_end(text: str) -> str:
    """Drop half a row, which a parser would pad to look whole, or half a citation."""
    before, _, last = text.rpartition("\n")
    above = before.rpartition("\n")[2]
    if "|" in above or last.lstrip().startswith("|"):
        whole = last.rstrip().endswith("|") and 0 < len(PIPE.findall(above)) <= len(
            PIPE.findall(last)
        )
        return text if whole else before + "\n"
    return _UNFINISHED_CITATION.sub("", text)


def without_empty(blocks: Sequence[Block]) -> list[Block]:
    """Drop the blocks whose sentences were all removed, and then headings with nothing below."""
    kept: list[Block] = []
    for block in reversed(blocks):
        match block:
            case Heading(level, entry):
                below = kept[-1] if kept else block
                filled = bool(entry.text) and not (
                    isinstance(below, Heading) and below.level <= level
                )
            case Quote():
                block.blocks = without_empty(block.blocks)
                filled = bool(block.blocks)
            case Items():
                block.items = list(filter(None, map(without_empty, block.items)))
                filled = bool(block.items)
            case Paragraph(entries) | Table(_, _, entries):
                filled = any(entry.cells for entry in entries)
            case _:
                filled = True
        if filled:
            kept.append(block)
    return kept[::-1]


def _entries(item: Sequence[Block]) -> list[Entry]:
    """Return the sentences of a list item, with those of the lists inside it."""
    paragraphs = (block for block in walk(item, into_quotes=False) if isinstance(block, Paragraph))
    return [entry for paragraph in paragraphs for entry in paragraph.entries]


def _uncited(atoms: Sequence[Atom]) -> list[Atom]:
    return trim([atom for atom in atoms if atom.kind != "citation"])


def _cite(entries: Sequence[Entry], atoms: Sequence[Atom]) -> None:
    """Give stray citations to those of `entries` that have none, or else to the last."""
    citations = [atom for atom in atoms if atom.kind == "citation"]
    entries = [entry for entry in entries if entry.cells and citations]
    uncited = [entry for entry in entries if not entry.has_citation]
    for entry in uncited or entries[-1:]:
        cell = entry.cells[-1]
        space = SPACE.text if flatten(cell)[-1:].isascii() else ""
        earlier = cell.pop() if cell and cell[-1].kind == "citation" else Atom(space, 0, "citation")
        ids = dict.fromkeys(n for atom in (earlier, *citations) for n in atom.ids)
        cell.append(earlier._replace(ids=tuple(ids)))
