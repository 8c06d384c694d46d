"""Finds a draft's footnotes and reference lists by their structure, and takes them out of it."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile

from deep_research.evidence.claims.figures import find_figures
from deep_research.evidence.sentences import split_sentences
from deep_research.evidence.text import HAN, count_tokens, one_line
from deep_research.prose.citations import BRACKETED, URL
from deep_research.prose.parsing import block_tokens
from deep_research.prose.reply_trimming import REFERENCES

LIST = "\ue000"
"""This character stands where a list was, since each chapter may number its own list from 1."""
LONGEST_LABEL = 8
"""Beside an address, words with no amount and at most this many tokens only name the source."""
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
ADDRESS = re.compile(
    rf"(?P<url>{URL.pattern})|arxiv:? ?(?P<arxiv>\d{{4}}\.\d{{4,5}}(?:v\d+)?|[a-z-]+/\d{{7}})"
    r"|(?:doi[:：]? ?|(?:dx\.)?doi\.org/|\b)"
    r"(?P<doi>10\.\d{4,9}/(?:[\w./:;+-]|\([\w.-]+\))+)(?<![.:;])",
    re.IGNORECASE | re.ASCII,
)
SUPERSCRIPT = (
    rf"<sup>[\d\[\], –-]+</sup>|[{RAISED}]+(?:[,˒⁻–-][{RAISED}]+)*"
    r"|[①-⑳]+|\^\[[\d, –-]+\]\^?|\^\([\d,， –-]+\)|(?<!\[)\^\d+(?:(?:[,-]\d+)*\^)?"
)
# These match what is left of raised numbers once a word processor has saved them as text.
_BARE = {
    r"(?:(?<=[^\d\s.][.。!?！？])|(?<=[.。][”\"]))(?<!\b[Nn]o\.)(?<![Ff]ig\.)(?<![Vv]ol\.)"
    rf"(?<!\b[a-z]\.)\d{{1,3}}(?=\s|$)(?! [a-z{HAN}])"
    r"|(?<=\b(?:19|20)\d\d\.)\d{1,3}(?= [A-Z]|\s*$)": 1,
    r"(?<=[a-z)]{3})\d{1,3}(?=[.,;:](?:\s|$))": 4,
    # After a word such as "is" or "figure", the sentence needs its number.
    rf"(?<=[{HAN}%）”》])(?<![为是达至到约于第图表共]) ?\d{{1,3}}(?=[。；，])": 4,
    r" ?\(\d{1,3}\)(?=[.。])": 2,
}
"""A form counts as the draft's way of citing once it occurs with this many different numbers."""
_START = re.compile(
    r"\s*(?:> ?)?(?P<bullet>[-*+•]\s+)?(?:\*\*(?=[\[\d]\d*[\].]\*\*))?(?:"
    r"\[(?P<defined>\^[^\]\s]+(?=\][:：])|[^\]]+(?=\]:\s*<?(?:https?:/|\.{0,2})/))\][:：]"
    r"|(?=\[\[?(?P<linked>\d{1,4})\]\]?\()"
    r"|\\?[\[【［]\^?(?P<bracketed>\d{1,4})\\?[\]】］][:：.]?(?![\[【,，。])"
    rf"|(?P<raised>[{RAISED}]+)|(?P<circled>[①-⑳])|\| *\[?(?P<row>\d{{1,3}})\]? *\|"
    r"|<sup>(?P<sup>\d+)</sup>"
    r"|[(（]?(?P<numbered>\d{1,3})(?:\\?[.)](?!\d)|[、）．]|\s+(?=https?://))"
    r")?(?:(?<=[\].])\*\*)?"
)
_APART = re.compile(r" {0,3}(?:#{1,6} |[-=*_]{3,}\s*$|\|)")
_DATED = re.compile(
    r"\((?:(?:19|20)\d\d[a-z]?|n\.d\.)(?:, [^()]{3,20})?\)\.|\[[A-Z]{1,2}(?:/OL)?\]"
)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_PUBLICATION = re.compile(
    rf"[(（,，.] ?{_YEAR.pattern}(?:[a-z]?[)）.,，。:：;(]|$|年[\d月日版]*[,，。])"
    r"|\bpp?\. ?\d|\w\.[a-z]{2}|\[[A-Z/]+\]|\b[A-Z][.,]|\bet al\b|^[A-Z]\w+, [A-Z]"
    r"|(?:^|[,，.:：] ?)[《“\"]"
)
"""This matches a date, a page, a file, an author or a title, written as in a reference."""
_IMPRINT = re.compile(rf"{_PUBLICATION.pattern}|[《“\"]|\]\(|^[^,，]{{1,12}}[:：]")
"""This also matches a quotation, a link or a label, which a note may have for its source."""
_LEAD_IN = re.compile(r"\*\*[^*]+(?:[:：]\*\*|\*\*[:：]) ?[^\s\[<h]")
"""This matches a bold phrase that introduces a point, as in `**Fees**: raise them`."""
SAME_AGAIN = re.compile(r"(?i)\W*(?:ibid\b|同上)")
_NOTE = re.compile(r"\[[^\[\]\s]+\]")
_NOTES = re.compile(rf"((?:{_NOTE.pattern})+)([.。](?!\d)|)")
_LINK = re.compile(r"\[[^\[\]]*\]\([^ ]*\)")
_LAST_ADDRESS = re.compile(r"://[^\s)]+(?:\)(?!\)))?[>.。| ]*$")
_NEXT_ON_THE_LINE = re.compile(
    r"(?m)^(?:[^\n\[]{1,20}[:：] ?)?\[1\] ?[^\n]*://[^\n]*\[2\][^\n]*://.*"
)
_DIGITS = str.maketrans(RAISED, "0123456789") | {ord("①") + n: f"{n + 1} " for n in range(20)}


@dataclass
class Listed:
    """This is an entry of a list, a footnote, or the definition of a link."""

    kind: str
    label: str
    """This is how the text cites it: `3`, `^note` or a link's name. It may be empty."""
    text: str
    start: int
    end: int
    place: int = 0
    """This counts the lists that stand before the entry's own."""


def take_references(text: str) -> tuple[str, list[Listed]]:
    """Return the text with `LIST` in place of each reference list, and the lists' entries."""
    text = _NEXT_ON_THE_LINE.sub(lambda line: re.sub(r"(?=\[\d+\][^(])", "\n", line[0]), text)
    lines = text.split("\n")
    code = {n for t in block_tokens(text) if t.type == "fence" and t.map for n in range(*t.map)}
    runs = list(_runs(lines, code))
    marked: dict[str, int] = {}
    citing: list[int] = []
    for number, line in enumerate(lines):
        for label in marked_numbers(_START.sub("", line, 1)):
            marked.setdefault(label, number)
            citing.append(number)
    lists: list[list[Listed]] = []
    last = next((run for run in reversed(runs) if run[0].kind == "numbered"), None)
    # Those that need no guess go first, so that no other list is taken for what they define.
    for run in sorted(runs, key=lambda run: _needs_a_guess(run, lines)):
        above = _first_with_words(lines, reversed(range(run[0].start)))
        named = above is not None and _is_named(run, lines[above])
        if not named and _is_beside_a_list(run, lists, citing):
            continue
        if run[0].kind == "plain" and not named:  # Nothing parts it from the paragraphs before.
            run = [*takewhile(lambda entry: _is_citation(entry.text), run[::-1])][::-1]
        if named or (run and _is_list(run, lines, marked, lists if run is last else None)):
            start, end = run[0].start, run[-1].end
            lines[start:end] = [f"\n{LIST}\n", *[""] * (end - start - 1)]
            if above is not None and (_title(lines[above]) or _heads_nothing(lines, above)):
                lines[above] = ""
            lists.append(run)
            # In Markdown, every item may be numbered 1.
            if run[-1].label == "1":
                for place, entry in enumerate(run, 1):
                    entry.label = str(place)
    lists.sort(key=lambda run: run[0].start)
    taken = [replace(entry, place=place) for place, run in enumerate(lists) for entry in run]
    return _with_remarks("\n".join(lines), taken)


def _needs_a_guess(run: Sequence[Listed], lines: Sequence[str]) -> bool:
    above = _first_with_words(lines, reversed(range(run[0].start)))
    is_named = run[0].kind == "numbered" and above is not None and _is_named(run, lines[above])
    return not (is_named or run[0].kind in ("defined", "bracketed"))


def _is_beside_a_list(
    run: Sequence[Listed], lists: Iterable[Sequence[Listed]], citing: Sequence[int]
) -> bool:
    """Tell whether a list that was found already serves the citations that the run might.

    It does if it has the run's first number, and none of the `citing` lines stands between the two.
    Then the run is advice, even if its items end in addresses.
    """
    if run[0].kind != "numbered" or _most(run, _is_citation):
        return False
    for other in (other for other in lists if other[0].label == run[0].label):
        first, second = sorted((run, other), key=lambda own: own[0].start)
        if bisect_left(citing, first[-1].end) == bisect_left(citing, second[0].start):
            return True
    return False


def _with_remarks(text: str, taken: list[Listed]) -> tuple[str, list[Listed]]:
    """Put each note's comment into the text, in brackets, so that it is checked too.

    A note that only comments is no reference, and loses its mark.
    """
    notes = {entry.label: one_line(entry.text) for entry in taken if entry.label[:1] == "^"}
    remarks = {label: note if _is_prose(note) else _comment(note) for label, note in notes.items()}
    placed: set[str] = set()

    def place(found: re.Match[str]) -> str:
        marks, after = "", found[2]
        for mark in _NOTE.findall(found[1]):
            label = mark[1:-1].casefold()
            if remark := remarks.get(label, ""):
                after += f"（{remark}）" if remark[-1] == "。" else f" ({remark})"
            if remark and _is_prose(notes[label]):
                placed.add(remark)
            else:
                marks += mark
        return marks + after.replace("|", "\\|")

    text = _NOTES.sub(place, text)
    return text, [e for e in taken if e.label not in remarks or one_line(e.text) not in placed]


def _comment(note: str) -> str:
    """Return the sentences of a note with an address that are no part of its reference.

    They open the note or follow the address, since a title between an author and an address may
    read as a sentence too.
    """
    if not ADDRESS.search(note):
        return ""
    comments, may_comment = [], True
    for sentence in split_sentences(note):
        words = ADDRESS.sub("", _LINK.sub("", sentence)).strip(" .。,，:：;；()（）<>")
        stop = "。" if re.search(f"[{HAN}]", words) else "."
        has_amount = any(f.firm and f.kind not in ("year", "date") for f in find_figures(words))
        says_something = has_amount or count_tokens(words) > LONGEST_LABEL
        if may_comment and says_something and _is_prose(words + stop):
            comments.append(sentence)
        else:
            may_comment = bool(ADDRESS.search(sentence))
    return "".join(comments).strip()


def bare_marks(text: str, labels: Collection[str]) -> str:
    """Return a pattern for the plain numbers by which the text cites, or "" if it has none."""
    text = re.sub(r"\\(?=\W)|\*", "", URL.sub("", text))
    return "|".join(
        form
        for form, least in _BARE.items()
        if len({n.strip(" ()") for n in re.findall(form, text, re.MULTILINE)} & {*labels}) >= least
    )


def marked_numbers(text: str) -> set[str]:
    """Return the numbers that the text has in brackets or raised."""
    text = re.sub(r"\\(?=[\[\]])", "", text)
    marks = re.findall(rf"(?i)(?:{BRACKETED})(?!\(http)|(?<![\dm])(?:{SUPERSCRIPT})", text)
    return {number for number in numbers_in(" ".join(marks)) if not _YEAR.fullmatch(number)}


def numbers_in(mark: str) -> list[str]:
    """Return the numbers in a citation, with each range filled in."""
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?: ?[–—~～⁻-] ?(\d+))?", mark.translate(_DIGITS)):
        low, high = int(first[:9]), int((last or first)[:9])
        numbers += range(low, high + 1) if 0 <= high - low < 100 else (low, high)
    return [str(number) for number in dict.fromkeys(numbers)]


def address_of(found: re.Match[str]) -> str:
    if found["doi"]:
        return f"https://doi.org/{found['doi']}"
    if found["arxiv"]:
        return f"https://arxiv.org/pdf/{found['arxiv']}"
    return found["url"] if "://" in found["url"] else f"https://{found['url']}"


def _runs(lines: Sequence[str], code: Collection[int]) -> Iterator[list[Listed]]:
    """Yield each run of neighbouring entries of one kind. Any line of text may be an entry."""
    entries: list[Listed] = []
    for number, line in enumerate(lines):
        if not line.strip(" \t>"):
            continue
        found = _START.match(line)
        assert found
        kind = found.lastgroup or "plain"
        label = (
            ""
            if kind in ("plain", "bullet")
            else found[kind].translate(_DIGITS).casefold().rstrip(" ^")
        )
        kind = "bracketed" if kind in ("linked", "raised", "sup") else kind
        kind = "numbered" if kind == "circled" else kind
        before = entries[-1] if entries and entries[-1].kind not in ("", "plain") else None
        indent = len(line) - len(line.lstrip())
        if number in code or (_APART.match(line) and not label) or _title(line):
            entries.append(Listed("", "", line, number, number + 1))
        elif before and not label and _goes_on(before, lines, number, indent, kind):
            before.text, before.end = f"{before.text}\n{line[found.end() :]}", number + 1
        else:
            if before and label == "1" and before.label != "1" and kind == "numbered":
                entries.append(Listed("", "", "", number, number))  # Another list begins.
            entries.append(Listed(kind, label, line[found.end() :].strip(), number, number + 1))
    return (list(run) for kind, run in groupby(entries, lambda entry: entry.kind) if kind)


def _goes_on(entry: Listed, lines: Sequence[str], number: int, indent: int, kind: str) -> bool:
    first = lines[entry.start]
    return indent > len(first) - len(first.lstrip()) or (kind == "plain" and entry.end == number)


def _is_list(
    run: list[Listed], lines: list[str], marked: Mapping[str, int], taken: list[list[Listed]] | None
) -> bool:
    """Tell whether a run of entries is a reference list, though no heading says so.

    `marked` holds the line that first cites each number. `taken` holds the lists found so far, and
    is given only for the last numbered run.
    """
    kind, start = run[0].kind, run[0].start
    final = _first_with_words(lines, range(run[-1].end, len(lines))) is None
    if kind == "defined":
        return True
    if kind == "bracketed":
        # A wrapped line may begin with a citation, and so may a sentence.
        opens = not start or count_tokens(lines[start - 1]) < 8 or len(run) > 1
        opens = opens and not _most(run, lambda text: text[:1].islower() and _is_prose(text))
        counts_up = run[0].label == "1" and run[-1].label != "1"
        return opens and (final or _most(run, _is_located) or counts_up)
    evident = _most(run, _is_citation) and _first_with_words(lines, range(start)) is not None
    if not run[0].label or _cites(run):
        return evident and final
    labels = {str(n) for n in range(int(run[0].label), int(run[0].label) + len(run))}
    labels |= {entry.label for entry in run}
    cited = {label for label in labels if marked.get(label, start) < start}
    if _most(run, _LEAD_IN.match) and not _most(run, _LAST_ADDRESS.search):
        return False
    if cited and (evident or _most(run, _LAST_ADDRESS.search)):
        return True
    if taken is None or _most(run, _is_prose):
        return evident and final
    defined = {entry.label.lstrip("^") for other in taken for entry in other}
    if cited - defined:
        # That the numbers fit is no proof: closing advice is numbered from 1 too.
        return all(_is_publication(entry.text) for entry in run) or _most(run, _opens_with_link)
    linked = _most(run, ADDRESS.search) and bare_marks("\n".join(lines[:start]), labels - defined)
    return (evident and final) or bool(linked)


def _cites(run: Sequence[Listed]) -> bool:
    """Tell whether the entries cite something. A title before an address may have any brackets."""
    return any(marked_numbers(entry.text) for entry in run) and not _most(run, _LAST_ADDRESS.search)


def _first_with_words(lines: Sequence[str], numbers: Iterable[int]) -> int | None:
    """Return the first of these line numbers whose line has words."""
    return next((number for number in numbers if _has_words(lines[number])), None)


def _heads_nothing(lines: Sequence[str], number: int) -> bool:
    """Tell whether the line is a heading, other than the title, with no text left under it."""
    below = _first_with_words(lines, range(number + 1, len(lines)))
    own, next_one = (re.match("#* ", "# " if n is None else lines[n]) for n in (number, below))
    heads = own and next_one and len(own[0]) >= len(next_one[0]) > 1
    return bool(
        heads
        and _first_with_words(lines, range(number)) is not None
        and not URL.search(lines[number])
    )


def _is_prose(text: str) -> bool:
    """Tell whether text reads as a sentence: a full stop, few capitals and no publication details."""
    later = re.findall(r"\b[A-Za-z]+", text)[1:]
    small = 3 * sum(map(str.islower, later)) >= 2 * len(later) > 0
    names = ADDRESS.search(text) or _IMPRINT.search(text) or SAME_AGAIN.match(text)
    # Chinese has no capitals, so there any year may be that of a publication.
    stops = not _YEAR.search(text) if text.endswith("。") else text.endswith(".") and small
    return stops and not names


def _most(run: Sequence[Listed], holds: Callable[[str], object]) -> bool:
    """Tell whether something holds for most entries. Of two entries, one is enough."""
    count = sum(1 for entry in run if holds(entry.text))
    return 2 * count > len(run) if len(run) > 2 else 2 * count >= len(run)


def _is_located(text: str) -> bool:
    return bool(ADDRESS.search(text) or _YEAR.search(text))


def _is_publication(text: str) -> bool:
    """Tell whether text has the form of a reference, and is no sentence that merely has a link."""
    return bool(_PUBLICATION.search(_LINK.sub("", text)) or _LAST_ADDRESS.search(text))


def _opens_with_link(text: str) -> bool:
    return bool(_LINK.match(text) or ADDRESS.match(text))


def _is_citation(text: str) -> bool:
    """Tell whether text can't be a sentence, being a lone link or an entry in a style like APA's."""
    alone = ADDRESS.search(text) and not _has_words(ADDRESS.sub("", _LINK.sub("", text)))
    return bool(alone or ((found := _DATED.search(text)) and text[found.end() :].strip(" .。")))


def _title(line: str) -> re.Match[str] | None:
    """Match a line that only says "References". The report's own list will have such a heading."""
    found = REFERENCES.fullmatch(line.strip())
    return found if found and not found["rest"] else None


def _is_named(run: Sequence[Listed], above: str) -> bool:
    """Tell whether the line above a run names it as a reference list.

    The heading alone is not enough, as a chapter about sources may have the same one.
    """
    if not (title := _title(above)) or run[0].kind in ("defined", "bracketed"):
        return bool(title)
    if _cites(run):
        return False
    if title["loose"]:
        return _most(run, ADDRESS.search)
    return run[0].kind != "plain" or _most(run, _is_located)


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, re.sub(r"</?\w+(?: [^<>]*)?>", "", text)))
