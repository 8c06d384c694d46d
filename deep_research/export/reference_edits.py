"""Reads the corrections that a user typed into the reference list of a report's file."""

import re
from collections.abc import Callable, Sequence

from markdown_it.common.utils import unescapeAll

from deep_research.core.bibliography import Description
from deep_research.core.options import MAX_TITLE
from deep_research.evidence.text import one_line
from deep_research.export.numbering import ENTRY_MARKER, source_named
from deep_research.export.sources import Source
from deep_research.export.styles.cited_work import issue_date, name_of
from deep_research.export.styles.gb_t import KINDS_BY_CODE

_ENTRY = re.compile(rf"(?m)^ *({ENTRY_MARKER})(.*(?:\n(?! *{ENTRY_MARKER}).+)*)")
_LINK = re.compile(r"\[((?:\\.|[^\\\[\]]|\[[^\[\]]*\])*)\]\((<[^>]*>|(?:[^()]|\([^()]*\))*)\)")
_DASH = re.compile(r"\s*[—–]+\s*|\s+-+\s+")
_BY_GB_T = re.compile(r"(?:(?P<authors>[^\[]+?)\. )?(?P<title>.+)\[(?P<code>[A-Z]{1,2})(?:/OL)?\]")
_BY_APA = re.compile(r"(?P<authors>.+?) \((?P<date>\d{4})[a-z]?\)\. (?P<title>.+?)(?:\. |\.?$)")


def take_corrections(
    listed: str,
    our_lines: Sequence[str],
    is_ours: Callable[[str], bool],
    sources: Sequence[Source],
) -> tuple[dict[str, Description], str]:
    """Return the corrections by reference, and the list with `our_lines` in their entries' place.

    An entry that corrects nothing, such as a source or a remark of the user's own, stays as it is.
    """
    entries = [entry[0] for entry in _ENTRY.finditer(listed)]
    named = {entry: source_named(entry, sources) for entry in entries}
    settled = {named[entry] for entry in entries if is_ours(entry)}
    corrections = {}

    def take(entry: re.Match[str]) -> str:
        number = named[entry[0]]
        if number is None:
            # An entry that was typed afresh is known by its number, as its citations are.
            number = int(re.findall(r"\d{1,9}", entry[1])[0])
            number = None if number in named.values() else number
        if not number or number > min(len(sources), len(our_lines)) or number in settled:
            return entry[0]
        source = sources[number - 1]
        correction = _correction(one_line(entry[2]), source)
        if correction is None or any(len(str(v)) > 2 * MAX_TITLE for v in correction.values()):
            return entry[0]
        settled.add(number)
        if correction:
            corrections[source.reference] = correction
        return our_lines[number - 1]

    listed = _ENTRY.sub(take, listed)
    return corrections, listed


def _correction(entry: str, source: Source) -> Description | None:
    link = _LINK.search(entry)
    if link and unescapeAll(link[2].strip("<>")).partition("#")[0] != source.link.partition("#")[0]:
        return None
    text = _plain(_LINK.sub(r"\1", entry, count=1))
    text = text.replace(source.web_address, "").removesuffix("<>").strip() if not link else text
    if not link and "://" in text:
        return None
    if link and not link.start():
        title, rest = _plain(link[1]), _plain(entry[link.end() :])
    elif text.startswith(source.name):
        title, rest = source.name, text.removeprefix(source.name)
    else:
        title, dash, rest = text.partition(" — ")
        rest = dash + rest
    # Our own entry has a dash after its title, and one in a citation style has none.
    dashed = _DASH.match(rest)
    if not dashed and (styled := _in_a_style(text)):
        return styled
    if not title or (rest and not dashed):
        return None
    details = _details(rest[dashed.end() :] if dashed else "", source)
    if details is not None and title != source.name:
        details["title"] = title
    return details


def _details(typed: str, source: Source) -> Description | None:
    """Compare what follows an entry's title with what we wrote there. A remark gives None."""
    ours = ", ".join(source.details)
    if ours and typed.startswith(ours) and typed.removeprefix(ours)[:1] not in ("", ",", "，"):
        return None
    # What is left of our details is replaced by a line break, which parts what was typed around it.
    kept = []
    for detail in source.details:
        typed, count = re.subn(rf"(?m)(?:^|[,，] ?){re.escape(detail)}(?=$|[,，])", "\n", typed)
        kept += [detail] if count else []
    shown = {"authors": source.byline, "publisher": source.publisher, "date": source.issued}
    gone = [field for field, text in shown.items() if text in source.details and text not in kept]
    date, runs = _date_and_words(typed)
    found = Description(date=date) if date or "date" in gone else Description()
    # The words take the place of what has gone, and then of what was never known.
    replaced = [field for field in ("authors", "publisher") if field in gone]
    unknown = [field for field in ("authors", "publisher") if not shown[field]]
    if len(runs) == 1 and len(replaced + unknown) == 2:
        runs = _without_publisher(runs[0])
    fields = sorted((replaced + unknown)[: len(runs)])
    if len(runs) > len(fields):
        return None
    values = dict.fromkeys(replaced, "") | dict(zip(fields, runs, strict=True))
    if "authors" in values:
        found["authors"] = _authors(values["authors"], source)
    if "publisher" in values:
        found["publisher"] = values["publisher"]
    return found


def _date_and_words(typed: str) -> tuple[str, list[str]]:
    """Return the date among the details, and each run of other words."""
    date, rest = "", []
    for piece in re.split(r"([,，\n])", typed):
        found = "" if date else issue_date(piece)
        rest.append("\n" if found else piece)
        date = date or found
    return date, list(filter(None, (run.strip(" ,，") for run in "".join(rest).split("\n"))))


def _without_publisher(words: str) -> list[str]:
    """Split `authors, publisher` at its last comma, unless that comma is inside a person's name."""
    cut = max(words.rfind(","), words.rfind("，"))
    if cut < 0 or name_of(re.split("[;；、]", words)[-1].strip())[1:]:
        return [words]
    return [words[:cut].strip(), words[cut + 1 :].strip()]


def _authors(typed: str, source: Source) -> list[str]:
    """Split the names. A paper's are shown as `Ann Lee, Bo Wu`, and only the first three."""
    if not source.paper or "authors" in source.described or ";" in typed:
        return list(filter(None, map(str.strip, re.split("[;；、，]", typed))))
    listed = source.paper["authors"]
    meant = {" ".join(reversed(name)): [", ".join(name)] for name in listed}
    meant["et al"] = meant["等"] = [", ".join(name) for name in listed[3:]]
    shown = filter(None, map(str.strip, re.split("[、，,]", typed)))
    return [name for own in shown for name in meant.get(own, [own])]


def _in_a_style(text: str) -> Description | None:
    """Read an entry that was typed afresh by GB/T 7714 or APA."""
    if entry := _BY_GB_T.match(text):
        found = Description(title=entry["title"], kind=KINDS_BY_CODE.get(entry["code"], "other"))
        authors = re.split("[,，]", entry["authors"] or "")
    elif entry := _BY_APA.match(text):
        found = Description(title=entry["title"], date=entry["date"])
        authors = re.split(r"(?<=\.), (?:& )?|,? & ", entry["authors"])
        authors = [name if name_of(name)[1:] else name.rstrip(".") for name in authors]
    else:
        return None
    date, runs = _date_and_words(text[entry.end() :].strip(" .。"))
    if names := list(filter(None, map(str.strip, authors))):
        found["authors"] = names
    if date:
        found["date"] = date
    if runs:
        found["publisher"] = ", ".join(runs)
    return found


def _plain(markdown: str) -> str:
    return unescapeAll(re.sub(r"(?<!\\)\*", "", markdown))
