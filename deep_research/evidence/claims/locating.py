"""Guesses, by shared words and figures, which part of a passage bears on a text."""

from deep_research.evidence.claims.figures import find_figures
from deep_research.evidence.claims.matching import figures_in, states
from deep_research.evidence.claims.sentence_spans import spans_of
from deep_research.evidence.terms import GAP, is_character, tokens

_MOST_SENTENCES = 3


def best_quote(claim: str, passage: str) -> str:
    """The one to three neighbouring sentences, or the table row, most like the claim.

    It is no evidence that they bear the claim out: only a checker's pointing is.
    """
    spans = spans_of(passage)
    runs = [
        passage[start:end]
        for first, (start, _) in enumerate(spans)
        for _, end in spans[first : first + _MOST_SENTENCES]
        if end == spans[first][1] or "|" not in passage[start:end]
    ]
    words = {word for word in tokens(claim) if word != GAP and not word[0].isdigit()}
    figures = [figure for figure in find_figures(claim) if figure.firm]

    def worth(run: str) -> float:
        shared = sum(0.5 if is_character(word) else 1 for word in words.intersection(tokens(run)))
        held = sum(any(states(source, f) for source in figures_in(run)) for f in figures)
        # A further sentence must add more than a stray word.
        return (shared + 3 * held) * 0.8 ** len(spans_of(run))

    return max(runs, key=worth, default=passage.strip())
