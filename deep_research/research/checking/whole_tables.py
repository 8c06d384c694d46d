"""Keeps a few rows of a table from supporting a claim about all of it."""

import re
from collections.abc import Sequence

from deep_research.core.records import SavedPassage
from deep_research.evidence.claims.formulas import FormulaError, formulas_in, work_out
from deep_research.research.checking.verdicts import Judgement, texts_of

WHOLE = ("total", "rank")


def few_rows(passages: Sequence[SavedPassage]) -> list[SavedPassage]:
    """Return the passages that are pieces of a table, unless they have all of its rows together."""
    shown: dict[tuple[object, ...], set[int]] = {}
    pieces = {}
    for passage in passages:
        if span := re.fullmatch(r"(\d+)-(\d+) of (\d+)", passage.rows):
            first, last, size = map(int, span.groups())
            table = (passage.url, passage.sheet, passage.heading, size)
            shown.setdefault(table, set()).update(range(first, last + 1))
            pieces[passage] = table, size
    return [passage for passage, (table, size) in pieces.items() if len(shown[table]) < size]


def grounds_of(judgement: Judgement, cited: Sequence[SavedPassage]) -> list[SavedPassage]:
    """Return the passages in which the claim's figures are to be found.

    Beside the checker's own result, a piece of a table counts only if the checker points to it.
    Among many rows, some cell may well equal a wrong total.
    """
    if judgement.result is None:
        return list(cited)
    pointed = {quote[0] for quote in judgement.quotes}
    kept = (passage for passage in cited if not passage.rows or passage.id in pointed)
    return list(dict.fromkeys([judgement.result, *kept]))


def rests_on_few_rows(judgement: Judgement, cited: Sequence[SavedPassage]) -> bool:
    """Tell whether the claim is about a whole table, and only part of that table bears it out."""
    pieces = few_rows(cited)
    if judgement.about in WHOLE and pieces:
        pointed = {quote[0] for quote in judgement.quotes}
        results = {passage.id for passage in cited if passage.result}
        if not (results & pointed if pointed else results):
            return True
    pieces += [passage for passage in cited if passage.result and passage.result.rows_cut]
    if judgement.about == "rows" or not pieces:
        return False
    # Unless the checker says that the claim names its rows, a long sum is taken for a total.
    fewest_additions = 1 if judgement.about in WHOLE else 2
    sums = [f for f in formulas_in(judgement.formula) if f.count("+") >= fewest_additions]
    others = [passage for passage in cited if passage not in pieces]
    return any(_works(formula, cited) and not _works(formula, others) for formula in sums)


def _works(formula: str, passages: Sequence[SavedPassage]) -> bool:
    try:
        work_out(formula, texts_of(passages))
    except FormulaError:
        return False
    return True
