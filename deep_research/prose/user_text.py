"""Parses a user's new text for a section, and finds which sentences changed and what they cite."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, chain

from deep_research.core.flags import FLAG
from deep_research.core.records import Section
from deep_research.evidence.terms import GAP, tokens
from deep_research.evidence.text import WIDE, clean
from deep_research.prose.atoms import CITATION, SPACE, Atom, substitute, trim
from deep_research.prose.citations import cites_touching, is_notation
from deep_research.prose.escaping import ordinary_brackets
from deep_research.prose.inline import with_powers
from deep_research.prose.marks import brackets
from deep_research.prose.parsing import Body
from deep_research.prose.stored import StoredText
from deep_research.prose.structure import Entry

ALIKE = 0.5
"""From this `likeness` up, one text counts as a rewording of another."""
_CITATION = re.compile(r"[\[【［]\d{1,9}(?: ?[,，、–-] ?\d{1,9})*[\]】］]")
FLAGS = re.compile(f"(?:{FLAG})+", re.IGNORECASE)
_PLACED = re.compile(
    r"\[(\d{1,9})\](?P<place> ?\((?:pp?\.|slides?)[\d–, -]+\)(?: (?=\[\d))?|[⁰¹²³⁴-⁹⁻˒]+)"
)
_UNSEEN = str.maketrans("", "", " ¬\\$")
_MOST_SENTENCES = 12
"""One claim, such as a quotation, is taken to have at most this many sentences."""


class TypedText(Body):
    """This is the tree of a section as a user typed it.

    `numbers` gives the reference number of every passage that can be cited. `paged` holds the
    numbers of the sources that have pages. Our code shows the page after their citations, so a page
    there is not part of the text.

    An unchanged sentence has its old claim. Those in `changed` have none, and cite reference
    numbers until `cite` is called.
    """

    def __init__(
        self, text: str, before: Section, numbers: Mapping[int, int], paged: Collection[int] = ()
    ) -> None:
        self._numbers = numbers
        self._known = set(numbers.values())
        self._paged = paged
        self._touching = cites_touching(text)
        self._old: defaultdict[str, list[Entry]] = defaultdict(list)
        old = StoredText(before.text or "", before.claims).entries
        for entry in old:
            self._old[self._key(entry)].append(entry)
        self._old_sizes = set(map(_size, self._old))
        super().__init__(ordinary_brackets(clean(text)))
        self.unknown: dict[Entry, list[int]] = {}
        """For each sentence, this holds the numbers that it cites and no source has."""
        self.changed: list[Entry] = []
        self._kept: set[Entry] = set()
        for entry in self.entries:
            self._compare_with_old(entry)
        self._gone = [(e.text, e.claim) for e in old if e.claim and e not in self._kept]

    def cited_before(self, entry: Entry) -> tuple[int, ...]:
        """Return the passages of the sentence that this one rewords, if there is one."""
        scored = [(likeness(entry.text, text), claim.passage_ids) for text, claim in self._gone]
        score, ids = max(scored, key=lambda pair: pair[0], default=(0, ()))
        return ids if score >= ALIKE else ()

    def cite(self, entry: Entry, ids: Mapping[int, Sequence[int]]) -> None:
        """Make a sentence cite these passages in the place of each reference number."""
        for cell in entry.cells:
            cell[:] = [a._replace(ids=tuple(chain(*(ids[n] for n in a.ids)))) for a in cell]

    def _atoms(self, markdown: str) -> list[Atom]:
        def unplaced(found: re.Match[str]) -> list[Atom]:
            ours = int(found[1]) in self._paged and not atoms[found.start()].escaped
            return atoms[found.start() : found.start("place") if ours else found.end()]

        atoms = with_powers(super()._atoms(markdown))
        return trim(substitute(substitute(atoms, _PLACED, unplaced), FLAGS, _gap_left))

    def _sentences(self, atoms: list[Atom]) -> list[Entry]:
        """Split a paragraph so that sentences of one claim stay together, and claims stay apart."""
        sentences = [part for whole in super()._sentences(atoms) for part in self._parted(whole)]
        entries = []
        while sentences:
            runs = [sentences[0]]
            for following in sentences[1:_MOST_SENTENCES]:
                space = [SPACE] if runs[-1].spaced else []
                joined = runs[-1].cells[0] + space + following.cells[0]
                runs.append(replace(following, cells=[joined]))
            size = next((n for n, run in enumerate(runs) if self._key(run) in self._old), 0)
            entries.append(runs[size])
            del sentences[: size + 1]
        return entries

    def _parted(self, sentence: Entry) -> list[Entry]:
        """Split a sentence into its old claims, as quoted notes have no full stop between them."""
        atoms = sentence.cells[0]
        if self._key(sentence) in self._old:
            return [sentence]
        sizes = [0, *accumulate(_size(atom.text) for atom in atoms)]
        parts = []
        start = 0
        for end in range(1, len(atoms)):
            after_citation = atoms[end - 1].text == "]" and atoms[end].text != "["
            # Comparing sizes first saves making a key at every citation of a long sentence.
            if after_citation and sizes[end] - sizes[start] in self._old_sizes:
                part = Entry([trim(atoms[start:end])], spaced=atoms[end].text == " ")
                if self._key(part) in self._old and sizes[end] < sizes[-1]:
                    parts.append(part)
                    start = end
        return [*parts, replace(sentence, cells=[trim(atoms[start:])])]

    def _compare_with_old(self, entry: Entry) -> None:
        """Give an entry its old claim if it is unchanged, or else list it as changed."""
        twins = self._old.get(self._key(entry), [])
        unknown: list[int] = []
        entry.cells = [self._with_citations(cell, unknown) for cell in entry.cells]
        if twins:
            # A sentence that stands twice may rest on other passages the second time.
            self._keep(entry, next((twin for twin in twins if twin not in self._kept), twins[0]))
            return
        if unknown:
            self.unknown[entry] = unknown
        # A heading that cites nothing claims nothing.
        if unknown or entry.cited or (not entry.is_heading and any(map(str.isalnum, entry.text))):
            self.changed.append(entry)

    def _keep(self, entry: Entry, old: Entry) -> None:
        """Give an entry its old passages and claim, while keeping the user's spacing and emphasis."""
        self._kept.add(old)
        entry.claim = old.claim
        ids = {n: [p for p in old.cited if self._numbers.get(p) == n] for n in entry.cited}
        if all(ids.values()) and set(chain(*ids.values())) == set(old.cited):
            self.cite(entry, ids)
        else:  # Once shown, a citation can look like a subscript, or a subscript like one.
            entry.cells = [list(cell) for cell in old.cells]

    def _key(self, entry: Entry) -> str:
        """Return what an entry says and cites, ignoring its looks. A row's key has its header too."""

        def said(atom: Atom) -> str:
            if atom.kind != "citation":
                return "¬[" if atom.escaped and atom.text == "[" else atom.text
            return brackets(sorted(self._numbers.get(p, 0) for p in atom.ids))

        header = [[Atom(entry.header.text)]] if entry.header else []
        words = "|".join("".join(map(said, cell)) for cell in [*header, *entry.cells])
        # A space between digits, and an escape or a dollar sign before a number, change the meaning.
        key = re.sub(r"(?<=\d) (?=\d)|¬(?=\[\d)|\$(?=\d)", "·", words).translate(_UNSEEN)
        return f"#{key}" if entry.is_heading else key

    def _with_citations(self, cell: list[Atom], unknown: list[int]) -> list[Atom]:
        """Turn the numbers in brackets into citations.

        Brackets that name no source stay as text, and their numbers are added to `unknown`.
        """

        def read(found: re.Match[str]) -> list[Atom]:
            typed, before = cell[found.start() : found.end()], found.string[: found.start()]
            # The second index of `x[1][2]` belongs to `x` too.
            before = re.sub(r"(?:\[\d+\])+$", "", before[-40:])
            if typed[0].escaped or is_notation(found, before, self._known, self._touching):
                return typed
            ranges = re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", found[0])
            spans = [(int(first), int(last or first)) for first, last in ranges]
            if missing := [n for span in spans for n in span if n not in self._known]:
                unknown.extend(missing)
                return [atom._replace(escaped=atom.text in "[]") for atom in typed]
            named = [n for s in spans for n in range(min(s), max(s) + 1) if n in self._known]
            return [Atom("", typed[0].stars, "citation", tuple(named))]

        def merge(found: re.Match[str]) -> list[Atom]:
            run = atoms[found.start() : found.end()]
            cited = tuple(dict.fromkeys(n for atom in run for n in atom.ids))
            return [Atom(found[1], run[0].stars, "citation", cited)]

        atoms = substitute(cell, _CITATION, read)
        return substitute(atoms, f"( ?){CITATION}+", merge)


def likeness(one: str, other: str) -> float:
    """Return the share of their words that two texts have in common."""
    first, second = _words(one), _words(other)
    return 2 * len(first & second) / max(len(first) + len(second), 1)


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(tokens(text)) - {GAP}


def _size(text: str) -> int:
    """Count the letters and digits, of which a sentence has as many as its key."""
    return sum(map(str.isalnum, text))


def _gap_left(found: re.Match[str]) -> list[Atom]:
    """Return what replaces a flag, which is a space only if two words would run together."""
    sides = found.string[found.start() - 1 : found.start()] + found.string[found.end() :][:1]
    return [SPACE] if len(sides) == 2 and sides.isalnum() and not WIDE.search(sides) else []
