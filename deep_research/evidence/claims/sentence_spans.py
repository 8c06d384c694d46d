"""Finds the sentences and table rows of a passage, which a checker can point to."""

from collections.abc import Collection
from functools import lru_cache

from deep_research.evidence.sentences import split_sentences
from deep_research.evidence.table_splitting import header_rows

SentenceSpan = tuple[int, int]


@lru_cache(maxsize=1024)
def spans_of(text: str) -> tuple[SentenceSpan, ...]:
    """Return where each sentence or row starts and ends.

    The result is cached, because many claims cite one passage.
    """
    spans, start = [], 0
    for line in text.splitlines(keepends=True):
        for part in [line] if line.startswith("|") else split_sentences(line):
            if any(map(str.isalnum, part)):
                spans.append((start + len(part) - len(part.lstrip()), start + len(part.rstrip())))
            start += len(part)
    return tuple(spans)


def with_context(text: str, chosen: Collection[SentenceSpan]) -> list[SentenceSpan]:
    """Return the chosen spans in order, with what is needed to understand them.

    A table row brings its header and the lines above that, which have its unit.
    """
    spans = spans_of(text)
    rows = [span for span in spans if text.startswith("|", span[0])]
    if not set(rows).intersection(chosen):
        return sorted(set(chosen))
    cells = [tuple(cell.strip() for cell in text[a:b].strip("|").split("|")) for a, b in rows]
    _, end = rows[min(header_rows(cells), len(rows)) - 1]
    return sorted({*chosen, *(span for span in spans if span[1] <= end)})
