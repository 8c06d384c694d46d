"""Reads what a draft cites, and gives each of its sentences the passages to be checked against."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import PurePosixPath

from deep_research.core.records import Claim, SavedPassage, Section
from deep_research.evidence import Document, Passage
from deep_research.evidence.passages import split_passages
from deep_research.evidence.saved_passages import SavedPassageIndex
from deep_research.evidence.text import bare_letters, count_tokens, shorten
from deep_research.messages import Message
from deep_research.prose import Entry, StoredText
from deep_research.prose.atoms import Atom
from deep_research.prose.drafts.citations import Reference
from deep_research.prose.drafts.sections import DividedDraft, DraftSection
from deep_research.providers.files.search import LocalSearch
from deep_research.research.checking.checker import Checker
from deep_research.research.checking.edited_text import MATCHES, CitationMatcher, is_foreign
from deep_research.research.checking.verdicts import texts_of
from deep_research.research.checking.whole_source_check import WholeSourceCheck
from deep_research.research.context import Context
from deep_research.research.gathering.web_sources import WebSources, keep_files
from deep_research.research.passage_ranking import as_saved

GIVEN = -1
"""This stands among the references for all that may bear out a sentence which cites nothing."""
DEEPEST_TABLE = 200
"""A piece of a table is looked for among this many of a sentence's best matches."""


class DraftSources:
    """With no `web_sources`, no page is read. An unreadable reference has one empty passage."""

    def __init__(
        self,
        context: Context,
        draft: DividedDraft,
        web_sources: WebSources | None,
        library: LocalSearch | None,
    ) -> None:
        self._context, self._draft, self._web_sources, self._library = (
            context,
            draft,
            web_sources,
            library,
        )
        self._given = web_sources.add_given() if web_sources else []
        addresses = [reference.address for reference in draft.references if reference.address]
        self._pages = web_sources.read_each(addresses) if web_sources else {}
        self._sources = dict(enumerate(map(self._passages, draft.references)))
        self._words: dict[int, str] = {}
        draft.cite_unknown_names(self._has_name)
        for number in range(len(self._sources), len(draft.references)):
            self._sources[number] = self._passages(draft.references[number])
        self._sources[GIVEN] = self._pool()
        # A draft that only lists its sources may rest on any of them.
        cites = any(numbers for part in draft.parts for numbers in part.rests_on.values())
        self._unread = tuple(n for n in draft.uncited if not cites and not self._sources[n][0].text)
        self._matcher = CitationMatcher(self._sources, Section(0, ""))
        # No row has a table's total, so prose outranks them all. But the checker is told of a
        # table only through a passage of its source.
        self._table_pieces = SavedPassageIndex(p for p in self._sources[GIVEN] if p.rows)
        self._names: dict[str, list[str]] = {}
        for number, reference in enumerate(draft.references):
            self._names.setdefault(self._sources[number][0].url, []).extend(reference.words)

    def cite(self, part: DraftSection) -> list[SavedPassage]:
        """Give the part's sentences pending claims, and return the passages that those rest on."""
        used: dict[int, SavedPassage] = {}
        for entry, numbers in part.rests_on.items():
            numbers = numbers or self._unread
            # Numbers with no list to say what they mean can only mean what was given.
            loose = not entry.cited or not any(r.listed for r in self._draft.references)
            if loose and self._sources[GIVEN]:
                numbers = (*numbers, GIVEN)
            sentence = f"{entry.header.text if entry.header else ''} {entry.text}".strip()
            found = self._matcher.evidence(sentence, numbers, ())
            if GIVEN in found and not any(passage.rows for passage in found[GIVEN]):
                found[GIVEN] = [*found[GIVEN], *self._table_pieces.search(sentence, 1)]
            for cell in entry.cells:
                cell[:] = [
                    a._replace(ids=_ids(found.get(n, ()) for n in (*a.ids, GIVEN))) if a.ids else a
                    for a in cell
                ]
            entry.claim = Claim.pending(entry.text, _ids(found.values()))
            if entry in part.credits:
                entry.claim = Claim(entry.text, entry.claim.passage_ids, "analysis")
            used |= {passage.id: passage for passage in chain(*found.values())}
        return [replace(p, cited_as="; ".join(self._names.get(p.url, ()))) for p in used.values()]

    def _has_name(self, entry: Entry, number: int, name: str) -> bool:
        """Tell whether a reference may have the name, as one that is unread or translates it may."""
        source = self._sources[number]
        if not source[0].text or (is_foreign(name, source) and is_foreign(entry.text, source)):
            return True
        if number not in self._words:
            texts = [self._draft.references[number].name, *texts_of(source)]
            self._words[number] = "\n".join(texts).casefold()
        return name.casefold() in self._words[number]

    def _passages(self, reference: Reference) -> list[SavedPassage]:
        name, page = reference.name, self._pages.get(reference.address)
        if isinstance(page, Document) and (found := self._of_page(page)):
            return found
        if reference.address:
            why = page if isinstance(page, Message) else Message("draft_offline")
            warning = Message("draft_link_dead", url=reference.address, why=why)
        elif not reference.listed:
            name = Message("draft_no_entry", mark=name).worded(self._context.report.language)
            warning = Message("draft_number_unlisted", mark=reference.name)
        elif found := self._named(name):
            return found
        else:
            warning = Message("draft_reference_unfound", name=shorten(name, 80))
        self._context.warn(warning)
        # Words that look like a path must never be taken for the address of a file to read.
        name = f"“{name}”" if ":" in name[:8] else name
        return as_saved([Passage(reference.address or name, "", "")], {})

    def _of_page(self, page: Document) -> list[SavedPassage]:
        return as_saved(
            split_passages(page), self._web_sources.source_ids if self._web_sources else {}
        )

    def _of_files(self, passages: Sequence[Passage]) -> list[SavedPassage]:
        assert self._library
        return as_saved(passages, keep_files(self._context, self._library.documents_of(passages)))

    def _named(self, words: str) -> list[SavedPassage]:
        """Return the passages of the given page or file whose title or name the words hold."""
        pages = [(_naming(page.title, words), page) for page in self._given]
        fit, page = max(pages, key=lambda pair: pair[0], default=(0, None))
        best: list[Passage] = []
        index = self._library.index if self._library else None
        first = 0
        for url, size in index.sizes().items() if index else ():
            assert index
            opening, first = index.passages[first], first + size
            names = (
                opening.title,
                PurePosixPath(opening.title).stem,
                opening.heading,
                opening.parent,
            )
            own = max(_naming(name, words) for name in (*names, opening.text.partition("\n")[0]))
            if own > fit:
                fit, best = own, index.passages_of(url)
        return self._of_files(best) if best else self._of_page(page) if page and fit else []

    def _pool(self) -> list[SavedPassage]:
        found = [p for page in self._given for p in self._of_page(page)]
        found += (p for number in self._draft.uncited for p in self._sources[number] if p.text)
        if self._library:
            search = self._library.index.search
            sentences = (entry.text for part in self._draft.parts for entry in part.rests_on)
            best: dict[Passage, None] = {}
            for sentence in sentences:
                ranked = [passage for passage, _ in search(sentence, DEEPEST_TABLE)]
                best |= dict.fromkeys([*ranked[:MATCHES], *[p for p in ranked if p.rows][:1]])
            found += self._of_files(list(best or self._library.index.passages[:MATCHES]))
        return found


def check_section(
    context: Context, section: Section, checker: Checker
) -> tuple[Section, list[SavedPassage]]:
    """Return the checked section, and the passages that are new to it.

    A sentence that cited nothing gains a citation, where that tells the reader something.
    """
    body = StoredText(section.text or "", section.claims)
    own = {checker.passages[number].url for entry in body.entries for number in entry.cited}
    lent = [e for e in body.entries if e.claim and e.claim.passage_ids and not e.cited]
    for entry in lent:
        assert entry.claim
        entry.cells[-1].append(Atom("", 0, "citation", entry.claim.passage_ids))
    look = WholeSourceCheck(context, replace(checker, lent=set(lent)))
    look.check(body)
    passages = {**checker.passages, **look.found}
    for entry in lent:
        claim = entry.claim
        assert claim
        citation = entry.cells[-1].pop()
        pointed = tuple(dict.fromkeys(quote[0] for quote in claim.quotes))
        ids = pointed or tuple(n for n in citation.ids if passages[n].text)
        if claim.verdict != "supported":
            ids = tuple(n for n in citation.ids if passages[n].url in own or not passages[n].text)
        results = (n for n in claim.passage_ids if passages[n].result)
        ids = () if claim.verdict == "analysis" else tuple(dict.fromkeys([*results, *ids]))
        entry.cells[-1] += [citation._replace(ids=ids)] if ids else []
        quotes = tuple(quote for quote in claim.quotes if quote[0] in ids)
        entry.claim = replace(claim, passage_ids=ids, quotes=quotes)
    text, claims = body.stored()
    return replace(section, text=text, claims=claims), [*look.found.values()]


def _ids(groups: Iterable[Iterable[SavedPassage]]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(passage.id for passage in chain(*groups)))


def _naming(name: str, words: str) -> int:
    """Count the letters of the name, if the words hold it. One like "report" may be there by chance."""
    wanted, held = bare_letters(name), bare_letters(words)
    telling = count_tokens(wanted) > 3 or 2 * len(wanted) >= len(held) or "." in name
    return len(wanted) if telling and wanted in held else 0
