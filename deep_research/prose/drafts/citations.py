"""Parses a draft into a tree, and finds its citations in whatever style it has them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from deep_research.core.flags import FLAG
from deep_research.evidence.addresses import page_identity, tidy_url
from deep_research.evidence.currencies import SIGN
from deep_research.evidence.text import HAN, clean
from deep_research.prose.atoms import (
    CITATION,
    CODE,
    Atom,
    characters,
    flatten,
    plain,
    substitute,
    trim,
)
from deep_research.prose.citations import (
    BASE,
    BRACKETED,
    URL,
    ascii_start,
    cites_touching,
    is_notation,
)
from deep_research.prose.drafts.chat_markup import as_shown
from deep_research.prose.drafts.plain_text import is_plain, with_headings, with_paragraphs
from deep_research.prose.drafts.references import (
    ADDRESS,
    LIST,
    SAME_AGAIN,
    SUPERSCRIPT,
    Listed,
    address_of,
    bare_marks,
    marked_numbers,
    numbers_in,
    take_references,
)
from deep_research.prose.escaping import ordinary_brackets
from deep_research.prose.inline import with_powers
from deep_research.prose.parsing import Body
from deep_research.prose.reply_trimming import REFERENCES
from deep_research.prose.structure import Block, Heading, Paragraph, Table

_OPEN = "\x04"
"""This character starts a link's words, and its citation ends them. Cleaned text never has it."""
_LINK = f"{_OPEN}[^{_OPEN}{CITATION}]*{CITATION}"
_LINKS = f"(?:{_LINK}|{CITATION})(?: ?[,，、;；]? ?(?:{_LINK}|{CITATION}))*"
_IN_BRACKETS = rf" ?[(（\[【] ?{_LINKS} ?[)）\]】]"
_AFTER_STOP = rf"(?<=[.。!?！？]) ?{_LINKS}"
_ENDS_PARAGRAPH = re.compile(r"(?m)[.。!?！？] ?\[[^\[\]]+\]\(\S+\)\.? *$")
_NO_WORDS = re.compile(r"\W*|[\[(【^]+\d{1,3}[\])】^]*|[⁰¹²³⁴-⁹]+")
# An address with words after it, or a site's name with a space before, is part of its sentence.
_ONLY_ADDRESS = (
    rf"(?:{_OPEN}{CODE}|(?<! ){_OPEN}[a-z\d.-]+\.(?:com|org|net|gov|edu|cn))"
    rf"{CITATION}(?! ?\w)"
)
_PHRASE = re.compile(rf"[a-z\d]\S* |{SIGN}\d|.*\d ?[%％]|(?:\S+ ){{3,}}\S*[a-z]\.$|.*。")
_GOES_ON = re.compile(rf"[^.。!?！？] ?[(（].*[)）](?: [a-z]|[{HAN}])")
"""This matches brackets in the middle of a sentence, as in `Two firms (Apple, Google) left`."""
_ANCHOR = re.compile(r"""<a [^<>]*?href=["']([^"'<>]+)["'][^<>]*>([^<>]*)</a>""", re.IGNORECASE)
_LAYOUT = re.compile(
    r'<span style="display: ?none">(?:\[\^\w+\])+</span>|</?(?:div|span|sup)(?: [^<>]*)?>(?=\x02)'
    r"|</?(?:div|span)(?: [^<>]*)?>|(?<=\x02)</sup>"
)


@dataclass
class Reference:
    address: str
    """This is empty if the draft gives no address."""
    words: list[str] = field(default_factory=list)
    """This is what the draft calls the source, in its list or in a link outside a sentence."""
    listed: bool = True
    """This is false for a citation that no entry of the draft's list matches."""

    @property
    def name(self) -> str:
        return "; ".join(self.words)


class DraftText(Body):
    """In a draft's tree, citations hold indexes into `references` and headings keep their levels."""

    def __init__(self, text: str) -> None:
        text = as_shown(ordinary_brackets(clean(text)).replace(LIST, ""))
        was_plain = is_plain(text)
        text, listed = take_references(with_headings(text) if was_plain else text)
        self.references: list[Reference] = []
        self._numbers: dict[str, int] = {}
        self._labels: dict[str, list[tuple[int, tuple[int, ...]]]] = {}
        self._place = 0
        # A draft that has a list cites somehow, if only by one mark that looks like an index.
        self._touching = cites_touching(text) or bool(listed and not re.search(r" \[\d", text))
        counted = set(re.findall(r"[\[>](\d{1,3})(?:\]\]?\(|</a>)", text))
        self._numbers_links = "1" in counted or len(counted) > 2
        # Between two sentences a link may be the second's subject, unless the draft cites so.
        between = "| [A-Z]" if _ENDS_PARAGRAPH.search(text) else ""
        self._asides = rf"{_IN_BRACKETS}|{_AFTER_STOP}(?=\.?${between})"
        super().__init__("")
        self.listed: list[tuple[Listed, tuple[int, ...]]] = []
        for entry in listed:
            numbers = self._enter(entry)
            self.listed.append((entry, numbers))
            self._labels.setdefault(entry.label, []).append((entry.place, numbers))
        # `[1]` and `[^1]` are one, unless the draft defines both.
        for label, lists in list(self._labels.items()):
            self._labels.setdefault(label[1:] if label.startswith("^") else f"^{label}", lists)
        marked = marked_numbers(text) & self._labels.keys()
        bare = bare_marks(text, self._labels) if 3 * len(marked) < len(listed) else ""
        self._bare = bare or "(?!)"
        self.has_bare_marks = bool(bare)
        """This says that the draft cites by plain numbers, some of which code may have missed."""
        # Beside citations in brackets, `R²` is a power and `①` counts.
        in_brackets = numbers_in(" ".join(re.findall(BRACKETED, text)))
        self._raises = self._labels.keys().isdisjoint(in_brackets)
        super().__init__(with_paragraphs(text, was_plain))

    def _enter(self, entry: Listed) -> tuple[int, ...]:
        """Add the references that an entry of the list gives, and return their indexes."""
        atoms = self._linked(entry.text)
        named = substitute(atoms, rf"{_OPEN}(?:{CODE}(?={CITATION}))?", lambda found: [])
        words = plain(named).replace("()", "").strip(' ,，-–—:："|')
        numbers = tuple(dict.fromkeys(n for atom in atoms for n in atom.ids))
        if not numbers and self.listed and SAME_AGAIN.match(words):
            numbers = self.listed[-1][1]
        numbers = numbers or (self.number("", words or f"[{entry.label}]"),)
        self._add_name(numbers[0], words)
        return numbers

    def number(self, address: str, words: str = "", listed: bool = True) -> int:
        """Return the index of the reference with this address or these words, adding it if new."""
        number = self._numbers.setdefault(page_identity(address) or words, len(self.references))
        if number == len(self.references):
            self.references.append(Reference(tidy_url(address), [], listed))
        self._add_name(number, words)
        return number

    def _add_name(self, number: int, words: str) -> None:
        """Add words to what the draft calls a reference."""
        reference = self.references[number]
        if any(map(str.isalnum, words)) and words not in reference.name:
            reference.words.append(words)

    def _link(self, label: list[Atom], link: Token, stars: int) -> list[Atom]:
        target = str(link.attrGet("href") or "")
        if link.type == "image":
            return label
        if not target or target.startswith(("#", "mailto:")) or link.markup == "autolink":
            # A number that leads to a note in the same file is a citation of that note.
            if target.startswith("#") and plain(label) in self._labels:
                return [Atom("", stars, "citation", self._cited(plain(label)))]
            return label if target.startswith("#") else super()._link(label, link, stars)
        found = ADDRESS.match(target)
        address = target if "://" in target else address_of(found) if found else ""
        web = address.lower().startswith("http")
        number = self.number(address) if web else self.number("", target)
        self._add_name(number, str(link.attrGet("title") or ""))
        return self._cited_words(label, (number,), stars)

    def _cited_words(self, label: list[Atom], numbers: tuple[int, ...], stars: int) -> list[Atom]:
        """Return a link's words followed by its citation, or only the citation if they say nothing."""
        citation, words = Atom("", stars, "citation", numbers), plain(label)
        # Any other number that links to its source is a figure of the sentence.
        counts = self._numbers_links or words in self._labels
        if _NO_WORDS.fullmatch(words) or (counts and re.fullmatch(r"\d{1,3}", words)):
            return [citation]
        label = [Atom(words, stars, "code")] if URL.fullmatch(words) else label
        return [Atom(_OPEN, stars), *label, citation]

    def _linked(self, markdown: str) -> list[Atom]:
        """Read a line into atoms, with a citation for each address."""
        atoms = super()._atoms(_ANCHOR.sub(r"[\2](<\1>)", markdown))

        def cited(found: re.Match[str]) -> list[Atom]:
            typed = atoms[found.start() : found.end()]
            words = re.sub(r"\\(?=[\W_])|\\$", "", plain(typed))
            is_code = found[0] == CODE and f"`{typed[0].text}" in markdown
            kept = words if found[0] == CODE else ascii_start(words)
            if found[0][0] == _OPEN or is_code or not (address := ADDRESS.match(kept)):
                return typed
            stars = typed[0].stars
            numbers = (self.number(address_of(address)),)
            label = characters(kept if address["url"] else "")  # A DOI would be read as figures.
            return [
                *self._cited_words(label, numbers, stars),
                *characters(words[len(kept) :], stars),
            ]

        return substitute(
            atoms, re.compile(f"{_LINK}|{CODE}|{ADDRESS.pattern}", ADDRESS.flags), cited
        )

    def _atoms(self, markdown: str) -> list[Atom]:
        atoms = self._linked(markdown)
        for pattern, read in (
            (_LAYOUT, lambda found, typed: []),
            (f"(?:{FLAG})+(?! [a-z])", lambda found, typed: []),
            (rf"(?i)(?P<raised>{SUPERSCRIPT})|\[(?P<note>\^[\w.:-]+)\^?\]|{BRACKETED}", self._mark),
            (rf"\[([^\[\]{CITATION}]+)\](?:\[([^\[\]]*)\]|({CITATION}))?", self._named),
            (self._bare, self._bare_mark),
            (_ONLY_ADDRESS, lambda found, typed: typed[-1:]),
            (self._asides, self._aside),
            (_LAYOUT, lambda found, typed: []),
            (_OPEN, lambda found, typed: []),
            (f"( ?){CITATION}(?: ?[,，、;]? ?{CITATION})*", _merged),
        ):
            atoms = substitute(atoms, pattern, lambda m: read(m, atoms[m.start() : m.end()]))  # noqa: B023
        # What is left in brackets is no citation, and must not look like one of the report's.
        return trim(substitute(with_powers(atoms), r"(?<!\w)\[\d+\]", _escaped))

    def _cited(self, label: str) -> tuple[int, ...]:
        """Return a label's references, from the first list below that has it or else the last."""
        if not (lists := self._labels.get(label)):
            return (self.number("", f"[{label}]", listed=False),)
        return next((numbers for place, numbers in lists if place >= self._place), lists[-1][1])

    def _mark(self, found: re.Match[str], typed: list[Atom]) -> list[Atom]:
        before = found.string[max(0, found.start() - 30) : found.start()]
        mark, *locator = re.split(r"†|, (?=pp?\.)", found[0])
        labels = [found["note"].casefold()] if found["note"] else numbers_in(mark)
        known = all(label in self._labels for label in labels)
        if found["raised"] and "[" not in mark:
            if not known or BASE.search(before) or not (self._raises or "<" in mark):
                return typed
        elif (typed[0].escaped and not known) or is_notation(found, before, (), self._touching):
            return typed
        numbers = tuple(number for label in labels for number in self._cited(label))
        if locator:
            self._add_name(numbers[0], locator[0][:-1])
        return [Atom("", typed[0].stars, "citation", numbers)] if numbers else typed

    def _named(self, found: re.Match[str], typed: list[Atom]) -> list[Atom]:
        """Read a citation of the form `[words][name]`, `[name]` or `[words][1]`."""
        words, stars = typed[1 : 1 + len(found[1])], typed[0].stars
        if found[3]:
            return self._cited_words(words, typed[-1].ids, stars)
        label = (found[2] or found[1]).casefold()
        if label.isdecimal() or label not in self._labels:
            return typed
        return self._cited_words(words, self._cited(label), stars)

    def _bare_mark(self, found: re.Match[str], typed: list[Atom]) -> list[Atom]:
        if (label := found[0].strip(" ()")) not in self._labels:
            return typed
        return [Atom("", typed[0].stars, "citation", self._cited(label))]

    def _aside(self, found: re.Match[str], typed: list[Atom]) -> list[Atom]:
        """Turn links that only name their sources into citations. The references get the names."""
        links = [typed[m.start() + 1 : m.end()] for m in re.finditer(_LINK, found[0])]
        around = found.string[max(found.start() - 1, 0) : found.end() + 2]
        inside = links and _GOES_ON.match(around)
        if inside or any(_PHRASE.match(plain(link)) for link in links):
            return typed
        for link in links:
            self._add_name(link[-1].ids[0], "" if link[0].kind == "code" else plain(link))
        space = " " if found[0].startswith(" ") else ""
        return [*characters(space), *(atom for atom in typed if atom.ids)]

    def _paragraph(self, atoms: list[Atom]) -> Paragraph | None:
        if flatten(atoms) == LIST:
            self._place += 1
            return None
        return super()._paragraph(atoms)

    def _table(self, rows: Sequence[SyntaxTreeNode]) -> Table:
        """Read a table, where plain numbers under a last header such as "Source" are citations."""
        table = super()._table(rows)
        if REFERENCES.fullmatch(re.sub(r"\(s\)", "", plain(table.header.cells[-1]))):
            for cell in (entry.cells[-1] for entry in table.entries):
                labels = re.split("[,，] ?", flatten(cell))
                if all(label.isdecimal() and label in self._labels for label in labels):
                    numbers = tuple(n for label in labels for n in self._cited(label))
                    cell[:] = [Atom("", 0, "citation", numbers)]
        return table

    def _heading(self, node: SyntaxTreeNode, atoms: list[Atom]) -> Block | None:
        heading = super()._heading(node, atoms)
        assert isinstance(heading, Heading)
        return Heading(int(node.tag[1]), heading.entry)


def _merged(found: re.Match[str], typed: Sequence[Atom]) -> list[Atom]:
    numbers = tuple(dict.fromkeys(number for atom in typed for number in atom.ids))
    return [Atom(found[1], typed[-1].stars, "citation", numbers)]


def _escaped(found: re.Match[str]) -> list[Atom]:
    return [Atom(character, escaped=character in "[]") for character in found[0]]
