"""Reads sources again, and tells what is new in them from what the report has seen."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import accumulate
from typing import NamedTuple

from deep_research.core.hashing import key_of
from deep_research.core.records import Claim, SavedPassage
from deep_research.errors import UnreadableError
from deep_research.evidence import Document, Passage, PassageIndex
from deep_research.evidence.addresses import page_identity
from deep_research.evidence.claims.objections import missing_figures
from deep_research.evidence.claims.sentence_spans import spans_of
from deep_research.evidence.passage_rows import cells, is_row
from deep_research.evidence.passages import split_passages
from deep_research.evidence.text import one_line
from deep_research.messages import Message
from deep_research.providers.interfaces import PageReader, SearchResult
from deep_research.research.context import Context
from deep_research.research.gathering.engine_queries import EngineQueries
from deep_research.research.gathering.passage_search import PassageSearch, Ranking, Wanted
from deep_research.research.gathering.web_sources import WebSources
from deep_research.research.parallel import COMPUTING
from deep_research.research.passage_ranking import as_saved
from deep_research.sources import Readers, kind_of_source

GONE = (
    Message("unreadable_gone"),
    Message("unreadable_status", status=404),
    Message("unreadable_status", status=410),
)
"""These failures mean that a source no longer exists. Any other may pass."""
NEAREST, MOST_SUCCESSORS = 2, 4
TEASER = 2000
"""No page with more characters than this is taken for what a paywall or a script leaves of one."""
_NUMBER = r"\d+(?:[.,]\d+)*"
_SIGN = re.compile(rf"\({_NUMBER}\)|[-−]?{_NUMBER}\+?|~~|\S")
_MEANING_MARKS = "%‰$<>?"
"""These carry meaning, as do the brackets of a loss, and every symbol outside ASCII."""
_EMPTY_CELL = "∅"
_MILLI_OR_BITS = re.compile(r"(?<=\d) ?(?:m(?=[A-Z])|[kKMGT]b)")
"""Only their case tells mW from MW and Mb from MB."""


class Successors(NamedTuple):
    """These passages of a source's current reading stand where an older passage did."""

    passages: list[SavedPassage]
    say_the_same: bool
    """They have its very words under the same headings, so a verdict on it holds for them."""


class KnownText:
    """Holds texts without their layout, in which an engine's copy of a page differs from ours."""

    def __init__(self, texts: Iterable[str]) -> None:
        sentences = [_signs(part) for text in texts for part in _parts(text)]
        breaks = list(accumulate(map(len, sentences), initial=0))
        self._signs, self._breaks = "".join(sentences), set(breaks)
        self._starts: dict[str, list[int]] = {}
        for sentence, start in zip(sentences, breaks, strict=False):
            self._starts.setdefault(sentence, []).append(start)

    @staticmethod
    def by(*documents: Document) -> "KnownText":
        # A passage of a table has a form of its own, and sentences may be cut anywhere.
        passages = (passage.text for d in documents for passage in split_passages(d))
        return KnownText([*(document.text for document in documents), *passages])

    def lacks(self, text: str) -> list[str]:
        """Return the text's sentences and rows that are not among the known texts."""
        return [part for part in _parts(text) if not self._has(_signs(part))]

    def _has(self, signs: str) -> bool:
        """Tell whether whole sentences say this. Part of one may say the opposite, as after "No"."""
        if not signs or signs in self._starts:
            return True
        # It may be several known sentences in a row. Then it begins with the first of them.
        openings = (signs[:end] for end in accumulate(len(sign) + 1 for sign in signs.split()))
        return any(
            start + len(signs) in self._breaks and self._signs.startswith(signs, start)
            for opening in openings
            for start in self._starts.get(opening, ())
        )


def _parts(text: str) -> list[str]:
    return [text[start:end] for start, end in spans_of(text)]


def _signs(text: str) -> str:
    """Return the text without its layout. A row's empty cells stay, as they place its values."""
    if is_row(text):
        filled = "".join(_signs(cell) or f"{_EMPTY_CELL} " for cell in cells(text))
        return filled.rstrip(f"{_EMPTY_CELL} ") + " "
    marked = _MILLI_OR_BITS.sub(r"<\g<0>", text).replace("？", "?")
    return "".join(f"{sign} " for sign in _SIGN.findall(marked.casefold()) if _has_meaning(sign))


def _has_meaning(sign: str) -> bool:
    if len(sign) > 1 or sign.isalnum() or sign in _MEANING_MARKS:
        return True
    return not sign.isascii() and unicodedata.category(sign).startswith("S")


class SourceToday:
    """Compares a source as it is now with passages that it had."""

    def __init__(self, document: Document, source_id: str) -> None:
        self._document, self._ids = document, {document.url: source_id}

    @cached_property
    def passages(self) -> list[SavedPassage]:
        return as_saved(self._split, self._ids)

    def successors(self, passage: SavedPassage, then: "SourceToday | None") -> Successors:
        """Find what stands in place of a passage of the reading `then`, if that was stored."""
        for parent in then._parents.get(passage.heading, ()) if then else ():
            if same := self._same_words(passage, parent):
                return Successors(as_saved([same], self._ids), True)
        with COMPUTING:
            nearest = self._index.evidence(passage.text, NEAREST)
        # Text that was put in above may have spread the passage's sentences over several.
        for part in _parts(passage.text):
            if len(nearest) < MOST_SUCCESSORS and not any(part in p.text for p in nearest):
                nearest += [p for p in self._split if part in p.text][:1]
        # The first release kept no reading, so only the passage's own words can be compared.
        is_same = bool(nearest) and then is None and not self._said.lacks(passage.text)
        return Successors(as_saved(nearest, self._ids), is_same and bool(passage.text))

    def bears_out(self, claim: Claim, passage: SavedPassage) -> bool:
        """Tell whether the source still has the part of the passage that the claim rests on."""
        text = passage.text
        if claim.quotes or claim.verdict == "analysis":
            ground = [text[start:end] for n, start, end in claim.quotes if n == passage.id]
        else:
            ground = [claim.sentence if claim.sentence in text else text]
        # The checker may have pointed beside a figure.
        before, now = (missing_figures(claim.sentence, [t]) for t in (text, self._left_of(text)))
        return before == now and not any(map(self._said.lacks, ground))

    def is_teaser_of(self, whole: str, passages: Iterable[SavedPassage]) -> bool:
        """Tell whether only a teaser is left. Length alone can't, as a copy may be mostly menus."""
        used = "\n".join(passage.text for passage in passages)
        shrunk = len(self._document.text) < min(len(whole or used) / 2, TEASER)
        return shrunk and len(self._left_of(used)) < len(used) / 2

    def _left_of(self, text: str) -> str:
        lacking = self._said.lacks(text)
        return "\n".join(part for part in _parts(text) if part not in lacking)

    def _same_words(self, passage: SavedPassage, parent: str) -> Passage | None:
        """Find the passage's words under the same headings. A list may fill several passages."""
        wanted = one_line(passage.text)
        under = self._by_headings.get((parent, passage.heading), [])
        for start, (first, _) in enumerate(under):
            words = ""
            for end in range(start, len(under)):
                words = f"{words} {under[end][1]}".lstrip()
                if words == wanted:
                    text = "\n\n".join(piece.text for piece, _ in under[start : end + 1])
                    return replace(first, text=text)
                if not wanted.startswith(words):
                    break
        return None

    @cached_property
    def _split(self) -> list[Passage]:
        with COMPUTING:
            return list(split_passages(self._document))

    @cached_property
    def _by_headings(self) -> dict[tuple[str, str], list[tuple[Passage, str]]]:
        """Return the passages, each with its words on one line, by their parent and heading."""
        found = defaultdict(list)
        for passage in self._split:
            found[passage.parent, passage.heading].append((passage, one_line(passage.text)))
        return found

    @cached_property
    def _parents(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for parent, heading in self._by_headings:
            found[heading].append(parent)
        return found

    @cached_property
    def _said(self) -> KnownText:
        with COMPUTING:
            return KnownText.by(self._document)

    @cached_property
    def _index(self) -> PassageIndex:
        return PassageIndex([self._document])


def says_more(document: Document, earlier: Sequence[Document]) -> bool:
    """Tell whether a reading has a sentence or row that the earlier ones lack."""
    lines = {line for known in earlier for line in known.text.splitlines()}
    rest = "\n".join(line for line in document.text.splitlines() if line not in lines)
    texts = [text for known in earlier for text in (known.title, known.text)]
    return not earlier or bool(rest and KnownText(texts).lacks(rest))


def _is_same_page(then: Document, now: Document) -> bool:
    """Tell whether only the layout differs, as it does between an engine's copy and our own.

    Every word and sign must be there, in order. An engine gives the title apart from the text.
    """

    def words(page: Document) -> list[str]:
        lines = (line.lstrip("# ") for line in page.text.splitlines())
        return [word for line in lines if line != then.title for word in line.split()]

    return then.tables is None and now.tables is None and words(then) == words(now)


def read_again(
    context: Context, readers: Readers, known: SearchResult, last_id: str | None = None
) -> str | Message:
    """Return the id of a source as it is today, or the reason that it can't be read.

    The last reading of a page stays if the page still has the same words.
    """
    journal, kind = context.journal, kind_of_source(known.url)
    key = key_of("read again", page_identity(known.url))
    if journal.get(key) is None:
        journal.before_call()
        last = journal.source(last_id) if last_id and not kind.is_private else None
        try:
            document = kind.read(known, replace(readers, last_text=last.text if last else ""))
        except UnreadableError as error:
            journal.put(key, error.message.to_json())
        else:
            if last and _is_same_page(last, document):
                document = last
            address = kind.address(document)
            journal.put(key, journal.keep_sources({address: document}, again=True)[address])
    outcome = journal.get(key)
    return outcome if isinstance(outcome, str) else Message.from_json(outcome)


class FreshWebSources(WebSources):
    """Reads each page as it is today. `read` has what this run has found of some already, by URL."""

    def __init__(
        self, context: Context, reader: PageReader, read: Mapping[str, str | Message]
    ) -> None:
        super().__init__(context, reader)
        self._read_already = {page_identity(url): found for url, found in read.items()}

    def _read_once(self, result: SearchResult, address: str) -> str | Message:
        if not result.text and self._context.journal.find_sources([address]):
            # This run has already had the page fetched, if it was worth paying a provider for.
            result = replace(result, found_by="")
        found = self._read_already.get(address) or read_again(
            self._context, Readers(self._reader), result
        )
        if isinstance(found, str) or found in GONE:
            return found
        return self._context.journal.find_sources([address]).get(address, found)


class NewPassageSearch(PassageSearch):
    """Shows the model only what is new to the report, and gives the writer only what it keeps.

    The `altered` passages stand where the section's own did. They go first, as no query may find them.
    """

    def __init__(
        self,
        context: Context,
        engine_queries: EngineQueries,
        web_sources: WebSources | None,
        unread: Callable[[SavedPassage], list[str]],
        since: str,
        altered: Ranking,
    ) -> None:
        super().__init__(context, engine_queries, web_sources)
        self.since = since
        self._unread = cache(unread)
        self._altered = altered

    def best_found(self, refused: Collection[str]) -> Ranking:
        return []

    def new_in(self, passage: SavedPassage) -> Sequence[str]:
        parts = self._unread(passage)
        return parts if len(parts) < len(_parts(passage.text)) else ()

    def _rank(self, wanted: Wanted) -> list[Ranking]:
        return [self._altered, *super()._rank(wanted)]

    def _is_worth_showing(self, passage: SavedPassage) -> bool:
        return bool(self._unread(passage))
