"""Tells a sentence's quantities, which code compares with its sources, from numbers that only name.

Versions, identifiers, the numbering of a list, the constants of a mathematical formula and a
citation's own year and page are left to the checking model.
"""

import re
from collections.abc import Sequence

from deep_research.evidence.claims.figures import Figure, find_figures
from deep_research.evidence.claims.objections import missing_figures
from deep_research.evidence.claims.readings import units_in_name
from deep_research.evidence.sentences import split_sentences
from deep_research.prose import Entry
from deep_research.prose.atoms import VERBATIM, plain
from deep_research.prose.scope import labels_of
from deep_research.research.checking.cited_parts import is_cited

_NAME_BEFORE = re.compile(r"(?<![A-Za-z])([A-Za-z]*[A-Z][A-Za-z+#]*|version|版本)[ -]?\Z")
_NAMED_VERSION = re.compile(r"(?:[A-Z][A-Za-z+#]*|version|版本) ?v?(\d{1,3})\.\d{1,3}(?![\d%])")
_WORD_AFTER = re.compile(r" ?([a-z]+|[^\W\d_A-Za-z])")
_SENTENCE_START = re.compile(r"(?:\A|[.:|!?] )\W*\Z")
_CITATION = re.compile(
    r"[(（\[][^()（）]*[^\W\d][.,，]+ ?(?:19|20)\d\d[a-z]?(?:[,，;；:：][^()（）]*)?[)）\]]"
    r"|[(\[][A-Z][a-z]+(?: (?:and|&) [A-Z][a-z]+)? (?:19|20)\d\d[a-z]?(?:[,:] ?[\d–-]+)?[)\]]"
    r"|(?:\A[A-Z][a-z]+(?: (?:and|&) [A-Z][a-z]+)?|et al\.|等人?) ?[(（](?:19|20)\d\d[a-z]?[)）]"
    r"|[(（](?:19|20)\d\d[a-z]?(?:[:：] ?\d+[)）]|(?=[,，] ?(?:pp?\.|第)))"
    r"|\bpp?\. ?\d+(?:[-–]\d+)?|第 ?\d+(?:[-–]\d+)? ?页"
)
_LATEX = re.compile(r"\\[A-Za-z]+|[_^]|[A-Za-z)] ?= ?.*[-+*/]")
_ALGEBRA = re.compile(r"(?<![A-Za-z])[A-Za-z] ?[-+] ?\d|\d ?[-+] ?[A-Za-z](?![A-Za-z])")
_AMOUNT_WITH_UNIT = re.compile(
    r"(?:^|[=<>]|\\(?:approx|sim|[lg]eq?)) ?([\d.,]+)(?:\\[,; ]|[ ~])*\\(?:text|mathrm)\{"
)
_COMMAND = re.compile(r"\\(?:text|mathrm)\{[^{}]*\}|\\[A-Za-z]+")
_COUNTING_WORDS = set("台个個家人次件辆輛")
"""A number before one of these is an amount, whatever name it follows."""
_YEAR_PREFIXES = ("FY", "CY")


def header_of(entry: Entry) -> str:
    """Return the entry's labels and then its table's header, a line each. Any may state a unit."""
    labels = dict.fromkeys(filter(None, [*labels_of(entry), entry.lead]))
    # A unit in a second row of the header holds only for its own column.
    rows = [label for label in labels if entry.header and label.header is entry.header]
    columns = zip(*(row.cells for row in [entry.header, *rows] if row), strict=False)
    header = " | ".join(", ".join(filter(None, map(plain, cells))) for cells in columns)
    return "\n".join([*(label.text for label in labels if label not in rows), header])


def missing_quantities(entry: Entry, texts: Sequence[str]) -> list[Figure]:
    """Return the sentence's quantities that no reading of the texts gives."""
    missing = missing_figures(entry.text, texts, header_of(entry))
    return [figure for figure in missing if not _only_names(figure, entry, texts)]


def _only_names(figure: Figure, entry: Entry, texts: Sequence[str]) -> bool:
    text = entry.text
    if figure.kind == "version" or _is_in_citation(figure, text):
        return True
    written = text[figure.start : figure.end]
    if figure.kind == "letter":  # Neither abi3t nor 3.15t has trillions in it.
        is_in_word = bool(re.search(r"[a-z]\Z", text[: figure.start]))
        return is_in_word or (written.endswith("t") and _is_a_known_version(written, entry, texts))
    is_coefficient = bool(re.fullmatch(r"[\d.]+ ?[Asx]", written))
    if (figure.kind in ("", "year") or is_coefficient) and _is_in_formula(figure, entry):
        return True
    if figure.kind not in ("", "year") or figure.power or figure.hedge or figure.negative:
        return False
    if _numbers_its_row(figure, entry) or _numbers_its_heading(figure, entry):
        return True
    if "," in written or _counts_something(figure, text, texts):
        return False
    if _follows_a_measure(figure, text, texts) or _counts_after_a_name(figure, entry, texts):
        return False
    return _follows_a_name(figure, text, texts) or _is_a_known_version(written, entry, texts)


def _is_in_citation(figure: Figure, text: str) -> bool:
    word = _WORD_AFTER.match(text, figure.end)
    is_page = figure.kind == "" and not figure.power and (word is None or word[1] == "页")
    is_year_or_page = figure.kind == "year" or is_page
    spans = (found.span() for found in _CITATION.finditer(text))
    return is_year_or_page and any(start <= figure.start < end for start, end in spans)


def _is_in_formula(figure: Figure, entry: Entry) -> bool:
    for atom in (atom for cell in entry.cells for atom in cell if atom.kind in VERBATIM):
        start = entry.text.rfind(atom.text, 0, figure.end + len(atom.text) - 1)
        is_inside = 0 <= start <= figure.start < start + len(atom.text)
        if is_inside and figure.power and not re.search("[A-Za-z=]", _COMMAND.sub("", atom.text)):
            return False  # LaTeX only sets the exponent of an amount such as `3 \times 10^{9}`.
        amounts = (found.start(1) + start for found in _AMOUNT_WITH_UNIT.finditer(atom.text))
        if is_inside and figure.start in amounts:
            return False
        if is_inside and atom.kind != "code" and _ALGEBRA.search(atom.text):
            return True
        # A name such as `max_size = 64` is a setting, whose value is a quantity.
        if is_inside and _LATEX.search(re.sub(r"[A-Za-z]{2,}(?:_[A-Za-z]+)+", "x", atom.text)):
            return True
    return False


def _numbers_its_row(figure: Figure, entry: Entry) -> bool:
    first_cell = entry.text.partition(" | ")[0].rstrip(".、")
    if entry.header is None or (figure.start, figure.end) != (0, len(first_cell)):
        return False
    if not first_cell.isdecimal() or units_in_name(entry.header.text.partition(" | ")[0]):
        return False
    return entry.header.numbers_rows or (len(first_cell) == 1 and not entry.cited)


def _numbers_its_heading(figure: Figure, entry: Entry) -> bool:
    """Tell whether it is the number that opens a heading such as "3.1 Results"."""
    return entry.is_heading and figure.start == 0 and figure.value < 100


def _counts_something(figure: Figure, text: str, texts: Sequence[str]) -> bool:
    """Tell whether the word after the figure is one that a text puts after a plain amount."""
    word = _WORD_AFTER.match(text, figure.end)
    if word is None:
        return False
    if word[1] in _COUNTING_WORDS:
        return True
    amounts = re.compile(rf"(?<![\d.,])\d[\d,.]* ?{re.escape(word[1])}(?![a-z])")
    return any(
        not _NAME_BEFORE.search(source[max(found.start() - 40, 0) : found.start()])
        and not _is_a_version_in(found[0], source)
        for source in texts
        for found in amounts.finditer(source)
    )


def _counts_after_a_name(figure: Figure, entry: Entry, texts: Sequence[str]) -> bool:
    """Tell whether a cited number is an amount though it follows a name: "sold Acme 450 valves".

    It is if a text has that plural, or another number between the same two words, or an amount
    for which it could be a slip.
    """
    text, written = entry.text, entry.text[figure.start : figure.end]
    name = _NAME_BEFORE.search(text, max(figure.start - 40, 0), figure.start)
    if not (name and name[1].istitle() and written.isdecimal() and is_cited(figure, entry)):
        return False
    if any(written in _NAMED_VERSION.findall(source) for source in texts):
        return False
    if word := _WORD_AFTER.match(text, figure.end):
        is_plural = len(word[1]) > 3 and word[1].endswith("s")
        before = r"\b" if is_plural else rf"{re.escape(name[1])} ?\d[\d,]* ?"
        if any(re.search(rf"{before}{word[1]}(?![a-z])", source) for source in texts):
            return True
    return any(
        len(amount) == len(written) > 1 and amount not in text
        for source in texts
        for amount in _amounts_beside(name[1], source)
    )


def _amounts_beside(name: str, text: str) -> list[str]:
    """Return the whole numbers in sentences with the name, unless the text ever numbers the name."""
    if name not in text or re.search(rf"{re.escape(name)}[ -]?\d", text):
        return []
    return [
        str(figure.written)
        for sentence in split_sentences(text)
        if name in sentence
        for figure in find_figures(sentence)
        if figure.firm and not figure.parts and figure.kind not in ("year", "name")
    ]


def _follows_a_measure(figure: Figure, text: str, texts: Sequence[str]) -> bool:
    """Tell whether it follows an abbreviation, such as PMI, to which a text gives a value."""
    found = _NAME_BEFORE.search(text, max(figure.start - 40, 0), figure.start)
    if found is None or not found[1].isupper() or figure.kind == "year":
        return False
    has_a_value = re.compile(rf"{re.escape(found[1])} ?(?:was|is|[为為达達]) ?\d")
    return any(map(has_a_value.search, texts))


def _follows_a_name(figure: Figure, text: str, texts: Sequence[str]) -> bool:
    found = _NAME_BEFORE.search(text, max(figure.start - 40, 0), figure.start)
    if found is None or found[1] in _YEAR_PREFIXES:
        return False
    name = found[1]
    if not name.istitle():
        # "in Q3 2024" is a date, but "ISO 2022" and "PEP 2026" are names.
        return figure.kind != "year" or name.isupper()
    if figure.kind == "year":
        return False
    if not _SENTENCE_START.search(text, 0, found.start()):
        return True
    # Any word has a capital at the start of a sentence. A label, as in "Step 2:", ends in a colon.
    is_label = figure.value < 20 and text[figure.end : figure.end + 1] in (":", "：")
    elsewhere = re.compile(rf"[a-z,] {name}\b")
    return is_label or any(elsewhere.search(source) for source in texts)


def _is_a_known_version(written: str, entry: Entry, texts: Sequence[str]) -> bool:
    """Tell whether it is like a version that is named nearby, as 3.14 is beside "Python 3.15"."""
    nearby = [entry.text, header_of(entry), *texts]
    return any(_is_a_version_in(written, text) for text in nearby)


def _is_a_version_in(written: str, text: str) -> bool:
    major = re.match(r"(\d{1,3})\.\d", written)
    return major is not None and major[1] in _NAMED_VERSION.findall(text)
