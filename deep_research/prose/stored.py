"""Parses a stored section into a tree, and shows it with readable citations and flags."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise

from deep_research.core.records import Claim, Section
from deep_research.prose.atoms import Atom, substitute, trim
from deep_research.prose.marks import MARK, Mark, find_marks, replace_marks
from deep_research.prose.parsing import Body
from deep_research.prose.structure import Code, Entry, space_after

FLAGGED = ("unsupported", "unchecked")
"""A sentence with one of these verdicts is shown with a flag."""


class StoredText(Body):
    """This is the tree of a stored section, in which each sentence has its claim."""

    def __init__(self, text: str, claims: Sequence[Claim] = ()) -> None:
        self._claims = claims
        super().__init__(text, stored=True)
        named = {mark.claim for mark in find_marks(text)}
        unmarked = {_letters(c.sentence): c for n, c in enumerate(claims) if n not in named}
        for entry in self.entries:
            entry.claim = self._claim_in(entry) or unmarked.get(_letters(entry.text))
            entry.cells = [trim([a for a in cell if a.kind != "mark"]) for cell in entry.cells]

    @property
    def shown_parts(self) -> list[Entry | Code]:
        """Return the sentences, items, rows, subheadings and code that have any text."""
        return [p for p in self.parts if p.text.strip() and (isinstance(p, Code) or p.cells)]

    def _atoms(self, markdown: str) -> list[Atom]:
        def read(found: re.Match[str]) -> list[Atom]:
            (mark,) = find_marks(found[0])
            stars = atoms[found.end() - 1].stars
            if mark.passage_ids:
                return [Atom(found[1], stars, "citation", mark.passage_ids, claim=mark.claim)]
            return [Atom("", stars, "mark", claim=mark.claim)]

        atoms = super()._atoms(markdown)
        return substitute(atoms, MARK, read)

    def _sentences(self, atoms: list[Atom]) -> list[Entry]:
        """Split a paragraph where its claims begin and end, which is known and not guessed again."""
        ends = [index + 1 for index, atom in enumerate(atoms) if atom.kind == "mark"]
        entries: list[Entry] = []
        for start, end in zip([0, *ends], [*ends, len(atoms)], strict=True):
            if entries and atoms[start : start + 1] and atoms[start].text == " ":
                entries[-1].spaced = True
            pieces = list(chain(*map(_apart, super()._sentences(trim(atoms[start:end])))))
            claims = []
            while pieces:
                claims.append(self._pop_claim(pieces))
            entries += reversed(claims)
        return entries

    def _pop_claim(self, pieces: list[Entry]) -> Entry:
        """Remove the last piece, and return it joined to those before it that are of its claim."""
        last = pieces.pop()
        if not pieces or (claim := self._claim_in(last)) is None:
            return last
        sentence, said = _letters(claim.sentence), _letters(last.text)
        if not sentence.endswith(said):
            return last
        parts, end = [last.cells[0]], len(sentence) - len(said)
        while pieces and self._claim_in(pieces[-1]) in (None, claim):
            said = _letters(pieces[-1].text)
            if not sentence.endswith(said, 0, end):
                break
            end -= len(said)
            before = pieces.pop()
            parts.append(before.cells[0] + space_after(before))
        last.cells = [list(chain(*reversed(parts)))]
        return last

    def _claim_in(self, entry: Entry) -> Claim | None:
        numbers = [a.claim for cell in entry.cells for a in cell if a.claim is not None]
        if not numbers:
            return None
        known = numbers[-1] < len(self._claims)
        return self._claims[numbers[-1]] if known else Claim(entry.text, entry.cited, "unchecked")


def sentences_of(text: str) -> list[str]:
    """Return a stored text's sentences, items, rows, subheadings and code as uncited plain text."""
    return list(_sentences_of(text))


@lru_cache(maxsize=256)  # A change compares every section, and most are as they were.
def _sentences_of(text: str) -> tuple[str, ...]:
    return tuple(part.text for part in StoredText(text).shown_parts)


def shown(
    section: Section, cite: Callable[[tuple[int, ...], Claim], str], flag: Callable[[Claim], str]
) -> str:
    """Return a section as ordinary Markdown.

    `cite` writes each citation, and `flag` writes what follows a claim whose verdict is `FLAGGED`.
    """
    text, claims = _marked_throughout(section.text or "", section.claims)

    def show(mark: Mark) -> str:
        claim = claims[mark.claim]
        return cite(mark.passage_ids, claim) if mark.passage_ids else flag(claim)

    return replace_marks(text, show).strip()


def parse_ahead(sections: Iterable[Section]) -> None:
    """Do the slow part of `shown` now, for a caller that will later hold the database's lock."""
    for section in sections:
        _marked_throughout(section.text or "", section.claims)


# A report is rendered again for each of its pages, and at each click in the dashboard.
@lru_cache(maxsize=256)
def _marked_throughout(text: str, claims: tuple[Claim, ...]) -> tuple[str, tuple[Claim, ...]]:
    # A mark that came to nothing would leave its neighbours touching, as in `[1](` or `。**好`.
    return StoredText(text, claims).stored(lambda claim: claim.verdict in FLAGGED)


def _apart(entry: Entry) -> list[Entry]:
    """Split a sentence that holds several claims, as quoted notes with no full stops do."""
    [atoms] = entry.cells
    named = [(index, atom.claim) for index, atom in enumerate(atoms) if atom.claim is not None]
    cuts = [index + 1 for (index, one), (_, other) in pairwise(named) if one != other]
    return [
        Entry([trim(atoms[a:b])], spaced=atoms[b].text == " " if atoms[b:] else entry.spaced)
        for a, b in pairwise([0, *cuts, len(atoms)])
    ]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
