"""Holds what the checker says of a sentence to what code requires of figures and quotations.

A figure that the source lacks fails, unless the checker accounts for it in one of three ways:

- It gives a formula. Code confirms the operands and the value.
- It gives the passage's own words, as in `18 months = 一年半`. Code confirms that they are there.
- It says that the figure is proposed or unknown. Code confirms that no citation vouches for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from deep_research.core.records import Claim, ClaimVerdict, Quote, SavedPassage
from deep_research.evidence.claims import Verdict, check_claim, objection
from deep_research.evidence.claims.date_arithmetic import work_out_date
from deep_research.evidence.claims.figures import Figure, find_figures, narrowed
from deep_research.evidence.claims.formulas import (
    CONSTANTS,
    Calculation,
    FormulaError,
    formulas_in,
    work_out,
)
from deep_research.evidence.claims.named_rows import with_named_rows
from deep_research.evidence.claims.objections import lacking, misquoted
from deep_research.evidence.claims.readings import readings
from deep_research.evidence.text import one_line
from deep_research.messages import Message, verbatim
from deep_research.prose import Entry
from deep_research.research.checking.cited_parts import (
    cited_text,
    displaces_a_cited_value,
    has_own_part,
    is_cited,
    is_vouched_for,
)
from deep_research.research.checking.quantities import header_of, missing_quantities
from deep_research.research.checking.result_figures import repeated_conditions, result_text
from deep_research.research.tables_at_hand import is_spreadsheet

LONGEST_WORDING = 60


@dataclass(frozen=True)
class Judgement:
    """A judgement is what the checking model says of one sentence."""

    verdict: ClaimVerdict
    quotes: tuple[Quote, ...] = ()
    formula: str = ""
    worded: Sequence[str] = ()
    """Each is `figure = words`, for a figure that a passage states in words that code can't read."""
    proposed: Sequence[str] = ()
    """The sentence only proposes these figures, or says that they are not known."""
    why: str = ""
    conflict: str = ""
    find: str = ""
    """These words would find a fact that the cited passages lack."""
    about: str = ""
    """Of a table, the sentence is about the `rows` that it names, a `total` or a `rank`."""
    sql: str = ""
    result: SavedPassage | None = None
    """The checker's query gave this."""
    conditions: Sequence[str] = ()
    """The sentence gives these figures only as the conditions of a query."""
    quoted: Sequence[str] = ()
    """The sentence gives these as someone's exact words, and not as a term or a title."""


def cited_by(entry: Entry) -> tuple[int, ...]:
    """Return what the entry cites, or else what its lead cites for it."""
    return entry.cited or (entry.lead.cited if entry.lead and entry.rests_on_lead else ())


def texts_of(passages: Sequence[SavedPassage]) -> list[str]:
    """Return each passage's text with its title, heading and date, which the writer saw too."""
    # Not passages of their own: a title in another language would excuse any misquotation.
    return [
        f"{result_text(p) if p.result else p.text}\n{p.title}\n{p.heading}\n{p.date}".strip()
        for p in passages
    ]


def texts_about(
    entry: Entry, passages: Sequence[SavedPassage], quotes: Sequence[Quote] = ()
) -> list[str]:
    """Return the passages' texts, with only those rows of data that the entry or the `quotes` mean."""

    def thinned(passage: SavedPassage) -> SavedPassage:
        pointed = [passage.text[start:end] for number, start, end in quotes if number == passage.id]
        text = with_named_rows(passage.text, entry.text, header_of(entry), pointed)
        return replace(passage, text=text)

    return texts_of([thinned(p) if p.result or is_spreadsheet(p.url) else p for p in passages])


def unfound_figures(entry: Entry, cited: Sequence[SavedPassage], request: str) -> list[str]:
    """Return the sentence's figures, as written, that code can't account for without a model."""
    repeated = repeated_conditions(entry, cited)
    missing = missing_quantities(entry, [*texts_about(entry, cited), request])
    return [entry.text[f.start : f.end] for f in missing if f not in repeated]


def conditions_in(entry: Entry, judgement: Judgement, seen: Sequence[SavedPassage]) -> list[Figure]:
    """Return the sentence's figures that only repeat the conditions of a result among `seen`."""
    named = [f for f in find_figures(entry.text) if _is_among(entry.text, f, judgement.conditions)]
    return repeated_conditions(entry, seen, named)


def decide_verdict(
    entry: Entry,
    judgement: Judgement,
    cited: Sequence[str],
    others: Sequence[str],
    supposed: Sequence[str] = (),
    is_lent: bool = False,
    conditions: Sequence[Figure] = (),
    meant: Sequence[str] = (),
) -> Claim:
    """Return the sentence's claim, with the model's verdict unless code finds a fault.

    The sentence may take a figure from the `cited` texts or the `others`. A formula may also use the
    figures that the report has `supposed`. `is_lent` says that code chose its passages, and that its
    author cited nothing. Its `conditions` repeat those of a query, and need no other source.
    `meant` has the cited texts as `texts_about` gives them, where a stated figure must then be.
    """
    text = entry.text
    claim = Claim(
        text, cited_by(entry), "unsupported", quotes=judgement.quotes, conflict=judgement.conflict
    )
    texts = [*cited, *others]
    if judgement.verdict == "unsupported":
        found = objection(text, texts if cited else (), header_of(entry))
        return replace(
            claim,
            reason=verbatim(judgement.why)
            if judgement.why
            else found or Message("claim_not_stated"),
        )
    failed = replace(claim, only_code_objects=True)
    if judgement.verdict == "supported" and not cited:
        return replace(failed, reason=Message("claim_cites_nothing"))
    named = list(judgement.proposed)
    operands = [*texts, *supposed]
    if judgement.verdict == "analysis":
        # A worked example may take its inputs from its header, or spell out its own sum.
        named += [f for f in formulas_in(judgement.formula) if _squeezed(f) in _squeezed(text)]
        operands += [header_of(entry), *map(str, CONSTANTS)]
    # What stands before a citation is the source's word, whatever the checker calls it.
    vouches = judgement.verdict == "supported" or not is_lent
    own = [f for f in find_figures(text) if _is_among(text, f, named)]
    if vouches:
        own = [f for f in own if not is_cited(f, entry)]
        own = [f for f in own if not displaces_a_cited_value(f, entry, cited)]
    grounds = [*meant, *others] if meant and judgement.verdict == "supported" else texts
    missing = [f for f in missing_quantities(entry, grounds) if f not in (*own, *conditions)]
    operands += [text[f.start : f.end] for f in own]
    try:
        missing, sums = _after_arithmetic(entry, judgement.formula, missing, operands)
    except FormulaError as error:
        return replace(failed, reason=error.message)
    wordings = {f: words for f in missing if (words := _wording(text, f, judgement.worded, cited))}
    reason = lacking(text, [figure for figure in missing if figure not in wordings])
    if judgement.verdict == "supported":
        reason = reason or misquoted(text, cited, others, judgement.quoted)
    if reason:
        return replace(failed, reason=reason)
    is_cited_analysis = judgement.verdict == "analysis" and not is_lent and is_vouched_for(entry)
    if is_cited_analysis and not _cited_part_holds(entry, judgement, cited, conditions):
        return replace(claim, verdict="unchecked", reason=Message("claim_cited_as_analysis"))
    working = [*sums, *(f"{text[f.start : f.end]} = “{words}”" for f, words in wordings.items())]
    calculated = bool(sums) and judgement.verdict == "supported"
    return replace(claim, verdict=judgement.verdict, working=tuple(working), calculated=calculated)


def by_code_alone(entry: Entry, passages: Sequence[SavedPassage], request: str) -> Claim:
    """Return the sentence's claim when there is no model at all, as in an offline brief."""
    claim = Claim(entry.text, cited_by(entry), "unchecked", Message("claim_no_model"))
    cited = texts_of(passages)
    if check_claim(entry.text, cited) == Verdict.supported:
        return replace(claim, verdict="supported", reason=None)
    repeated = repeated_conditions(entry, passages)
    figures = [f for f in missing_quantities(entry, [*cited, request]) if f not in repeated]
    missing = lacking(entry.text, figures)
    reason = cited and (missing or misquoted(entry.text, cited, [request]))
    if not reason:
        return claim
    return replace(claim, verdict="unsupported", reason=reason, only_code_objects=True)


def _cited_part_holds(
    entry: Entry, judgement: Judgement, cited: Sequence[str], conditions: Sequence[Figure]
) -> bool:
    """Tell whether anything confirms the cited part of a sentence that was called analysis."""
    part = cited_text(entry)
    if entry.is_title or entry.is_heading or check_claim(part, cited) == Verdict.supported:
        return True
    if not has_own_part(entry) or misquoted(part, cited, (), judgement.quoted):
        return False
    if any(is_cited(f, entry) for f in missing_quantities(entry, cited) if f not in conditions):
        return False
    return bool(judgement.quotes)


def _after_arithmetic(
    entry: Entry, formulas: str, missing: list[Figure], texts: Sequence[str]
) -> tuple[list[Figure], list[str]]:
    """Return the figures still missing, and the working of the rest. Code never corrects a figure."""
    figures = find_figures(entry.text)
    given = formulas_in(formulas) if any(figure.firm for figure in figures) else []
    columns = entry.header.text.split(" | ") if entry.header else []
    shares = {n for n, name in enumerate(columns) if "%" in narrowed(name)}
    in_percent = {f for f in figures if entry.text.count(" | ", 0, f.start) in shares}
    forms = {figure: readings(figure, entry.text, header_of(entry)) for figure in figures}
    used, faults = [], []
    for formula in given:
        try:
            result = work_out_date(formula, texts, figures) or work_out(formula, texts)
        except FormulaError as error:
            faults.append(error.message)
            continue
        gives = [f for f in figures if any(result.gives(r, f in in_percent) for r in forms[f])]
        if isinstance(result, Calculation):
            gives += [*result.spelled_out(figures, gives), *result.as_ratio(figures, entry.text)]
        if gives:
            missing = [figure for figure in missing if figure not in gives]
            used.append(str(result))
        else:
            faults.append(Message("claim_formula_differs", working=str(result)))
    # One that gives none of the figures may be a step on the way to another.
    if faults and (missing or not used):
        raise FormulaError(faults[-1])
    return missing, used


def _squeezed(arithmetic: str) -> str:
    return "".join(arithmetic.replace("×", "*").replace("÷", "/").split())


def _is_among(text: str, figure: Figure, named: Sequence[str]) -> bool:
    written = text[figure.start : figure.end]
    return any(
        name.strip() == written
        or any((f.written, f.parts) == (figure.written, figure.parts) for f in find_figures(name))
        for name in named
    )


def _wording(text: str, figure: Figure, worded: Sequence[str], cited: Sequence[str]) -> str:
    """Return the words that the checker says state the figure, if a passage really has them."""
    for name, _, words in (line.partition("=") for line in worded):
        words = one_line(words).strip("\"'“”")
        present = 0 < len(words) <= LONGEST_WORDING and any(words in one_line(t) for t in cited)
        if present and _is_among(text, figure, [name]) and not _is_readable(words):
            return words
    return ""


def _is_readable(words: str) -> bool:
    """Tell whether code has compared the words already: digits, a spelled number or a bare scale."""
    forms = (words, f"2 {words}", f"2{words}")
    whole = any((f.start, f.end) == (0, len(form)) for form in forms for f in find_figures(form))
    return whole or any(map(str.isdigit, words))
