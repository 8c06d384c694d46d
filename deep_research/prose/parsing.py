"""Parses a section's Markdown into a tree, whoever wrote it. Nothing is tidied away here."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from deep_research.core.records import Claim
from deep_research.evidence.sentences import split_sentences
from deep_research.evidence.text import WIDE, clean
from deep_research.prose.atoms import CITATION, VERBATIM, Atom, characters, flatten, trim
from deep_research.prose.commonmark import parser
from deep_research.prose.inline import InlineReader, with_address
from deep_research.prose.marks import Mark
from deep_research.prose.scope import set_scopes
from deep_research.prose.structure import (
    Block,
    Code,
    Entry,
    Heading,
    Items,
    Paragraph,
    Quote,
    Rule,
    Table,
    marked,
    walk,
    write_blocks,
)

PIPE = re.compile(r"(?<!\\)\|")
_QUOTED = re.compile(r"""(?:“[^“”]+”|「[^「」]+」|(?<![A-Za-z\d])"(?! )[^"]+(?<! )")(?: ?[—–])?""")
# This matches the text after a `#` that stands for "number" and starts no heading.
_NO_TITLE = re.compile(rf"^of |[.。](?: ?(?:{CITATION}|\[\d+\]))*$")
_RULES = {"text-align:left": ":--", "text-align:center": ":-:", "text-align:right": "--:"}


class Body:
    """This is a section's tree. A subclass says how citations are written in its kind of text.

    `blocks` holds the structure, and `parts` holds the same sentences, rows, headings and code in
    reading order.
    """

    def __init__(
        self, text: str, *, env: dict[str, Any] | None = None, stored: bool = False
    ) -> None:
        """Parse the text. If `env` is given, lines that define links go there and not in the tree."""
        text = clean(text)
        self._lines = text.split("\n")
        self._reader = InlineReader(self._link, {} if env is None else env, stored)
        self.parts: list[Entry | Code] = []
        self.blocks = self._blocks(SyntaxTreeNode(block_tokens(text, env)))
        set_scopes(self.blocks)

    @property
    def entries(self) -> list[Entry]:
        """Return the sentences, rows and headings that have not been removed, in order."""
        return [part for part in self.parts if isinstance(part, Entry) and part.cells]

    def insert_after(self, anchor: Entry, new: Entry, as_item: bool = False) -> None:
        """Put a sentence or row after another, or with `as_item` after the list item that it is in."""
        lists = [block for block in walk(self.blocks) if isinstance(block, Items) and as_item]
        for items in reversed(lists):  # The innermost list comes last.
            for place, item in enumerate(items.items):
                own = [
                    e for block in walk(item) if isinstance(block, Paragraph) for e in block.entries
                ]
                if anchor in own:
                    items.items.insert(place + 1, [Paragraph([new])])
                    items.numbers = []
                    self.parts.insert(self.parts.index(own[-1]) + 1, new)
                    return
        for block in walk(self.blocks):
            if isinstance(block, Paragraph | Table) and anchor in block.entries:
                block.entries.insert(block.entries.index(anchor) + 1, new)
        self.parts.insert(self.parts.index(anchor) + 1, new)
        new.spaced, anchor.spaced = anchor.spaced, not WIDE.search(anchor.text[-1:])

    def stored(
        self, ends: Callable[[Claim], bool] = lambda claim: True
    ) -> tuple[str, tuple[Claim, ...]]:
        """Return the text with its marks, and the claims that they name.

        A claim gets an end mark only if `ends` is true of it.
        """
        claimed = [entry for entry in self.entries if entry.claim]
        numbers = {entry: number for number, entry in enumerate(claimed)}

        def cells(entry: Entry) -> list[list[Atom]]:
            if entry not in numbers:
                return entry.cells
            written = marked(entry, lambda ids: str(Mark(numbers[entry], ids)))
            if entry.claim and ends(entry.claim):
                stars = written[-1][-1].stars if written[-1] else 0
                written[-1].append(Atom(str(Mark(numbers[entry])), stars, "mark"))
            return written

        return write_blocks(self.blocks, cells), tuple(e.claim for e in claimed if e.claim)

    def _atoms(self, markdown: str) -> list[Atom]:
        return self._reader.read(markdown)

    def _link(self, label: list[Atom], link: Token, stars: int) -> list[Atom]:
        return with_address(label, link, stars)

    def _blocks(self, parent: SyntaxTreeNode) -> list[Block]:
        blocks: list[Block] = []
        for node in parent.children:
            first = len(self.parts)
            before = blocks[-1] if blocks else None
            if block := self._block(node):
                blocks.append(block)
            for prose, code in ((before, block), (block, before)):
                if isinstance(prose, Paragraph | Items) and isinstance(code, Code):
                    for paragraph in (p for p in walk([prose]) if isinstance(p, Paragraph)):
                        for entry in paragraph.entries:
                            entry.code += (code.text,)
            if isinstance(before, Paragraph) and before.entries and block:
                self._introduce(before.entries[-1], block, self.parts[first:])
                if isinstance(block, Table) and before.is_bold:
                    for entry in before.entries:
                        entry.is_title = True
        return blocks

    def _introduce(self, lead: Entry, block: Block, parts: Sequence[Entry | Code]) -> None:
        """Record `lead` as the lead-in of a table, or of any block that its colon leads to."""
        colon = lead.ends_with_colon
        if isinstance(block, Table) or (colon and not isinstance(block, Heading)):
            entries = [part for part in parts if isinstance(part, Entry)]
            # A table whose rows cite for themselves does not rest on whatever stands above it.
            rests = colon or not any(row.has_citation for row in entries if not row.is_heading)
            for entry in entries[:1] if isinstance(block, Paragraph) else entries:
                if entry.lead is None:
                    entry.lead, entry.rests_on_lead = lead, rests

    def _block(self, node: SyntaxTreeNode) -> Block | None:
        match node.type:
            case "paragraph":
                return self._paragraph(self._atoms(node.children[0].content))
            case "heading":
                atoms = self._atoms(node.children[0].content)
                if node.markup == "#" and _NO_TITLE.search(flatten(atoms)):
                    return self._paragraph([*characters("# "), *atoms])
                return self._heading(node, atoms)
            case "table":
                table = self._table([row for part in node.children for row in part.children])
                if (above := node.previous_sibling) and above.type == "chart":
                    table.chart = above.info
                return table
            case "chart":
                below = node.next_sibling
                drawn = below and below.type == "table"
                return None if drawn else self._paragraph(characters(node.content))
            case "fence" | "code_block":
                return self._code(node)
            case "blockquote":
                return Quote(self._blocks(node))
            case "bullet_list" | "ordered_list":
                start = int(node.attrs.get("start", 1)) if node.tag == "ol" else None
                items = [self._blocks(item) for item in node.children]
                return Items(start, items, [item.info for item in node.children])
        return Rule()

    def _paragraph(self, atoms: list[Atom]) -> Paragraph | None:
        entries = self._sentences(atoms)
        self.parts += entries
        return Paragraph(entries) if entries else None

    def _sentences(self, atoms: list[Atom]) -> list[Entry]:
        entries = [Entry([trim(s)], spaced=s[-1].text == " ") for s in split_atoms(atoms)]
        return [entry for entry in entries if entry.cells[0]]

    def _heading(self, node: SyntaxTreeNode, atoms: list[Atom]) -> Block | None:
        entry = Entry([atoms], is_heading=True)
        self.parts.append(entry)
        return Heading(max(3, int(node.tag[1])), entry)  # A higher one would start a section.

    def _code(self, node: SyntaxTreeNode) -> Block | None:
        code = Code(node.info.replace("`", " ").strip(), node.content.rstrip())
        self.parts.append(code)
        return code

    def _table(self, rows: Sequence[SyntaxTreeNode]) -> Table:
        header = Entry(
            [self._atoms(cell.children[0].content) for cell in rows[0].children], is_heading=True
        )
        # Rows are read from the lines, as the parser drops cells that have no column in the header.
        lines = [self._lines[row.map[0]].lstrip(" \t>") for row in rows[1:] if row.map]
        entries = [Entry(self.row(line, len(header.cells)), header) for line in lines]
        self.parts += [header, *entries]
        rules = [_RULES.get(str(cell.attrs.get("style")), "---") for cell in rows[0].children]
        return Table(header, rules, entries)

    def row(self, line: str, width: int) -> list[list[Atom]]:
        """Split a row into exactly `width` cells. The last takes any excess, often a citation."""
        cells = PIPE.split(re.sub(r"^\s*\||(?<!\\)\|\s*$", "", line))
        cells[width - 1 :] = [" ".join(cells[width - 1 :])]
        cells += [""] * (width - len(cells))
        return [self._atoms(cell.replace("\\|", "|").strip()) for cell in cells]


def block_tokens(text: str, env: dict[str, Any] | None = None) -> list[Token]:
    """Parse the text's blocks. Without `env`, even a line that defines a link is in a block."""
    markdown = parser().disable(["inline", "reference"] if env is None else "inline")
    tokens = markdown.parse(text, env)
    # The parser would drop whatever is nested deeper.
    if any(token.level >= markdown.options["maxNesting"] - 1 for token in tokens):
        tokens = markdown.disable(["list", "blockquote"]).parse(text, env)
    if env:  # With a definition of `2`, the citations `[1][2]` would be read as one link.
        env["references"] = {k: v for k, v in env["references"].items() if not re.search(r"\d", k)}
    return tokens


def split_atoms(atoms: list[Atom]) -> list[list[Atom]]:
    """Split a paragraph into sentences.

    A quotation and its attribution stay one sentence, so that all of the quotation is checked.
    """
    stand_ins = dict.fromkeys(VERBATIM, "Code") | {"citation": "{}[1]", "mark": "[1]"}
    shown = [stand_ins[a.kind].format(a.text) if a.kind in stand_ins else a.text for a in atoms]
    ends = accumulate(map(len, split_sentences("".join(shown))))
    atom_ends = list(accumulate(map(len, shown)))
    quoted = _QUOTED.finditer(flatten(atoms))
    inside = {n for found in quoted for n in range(found.start() + 1, found.end())}
    cuts = {bisect_left(atom_ends, end) + 1 for end in ends} - inside
    return [atoms[start:end] for start, end in pairwise(sorted({0, *cuts, len(atoms)}))]
