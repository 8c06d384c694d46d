"""Finds the citations in a model's reply, in any style, and removes addresses that it made up."""

import re
from collections.abc import Collection, Iterable

from deep_research.core.flags import FLAG
from deep_research.core.records import SavedPassage
from deep_research.evidence.text import SUPERSCRIPTS
from deep_research.prose.atoms import CITATION, Atom, characters, substitute, trim
from deep_research.prose.escaping import is_variable

_WORD = (
    r"(?:passages?|sources?|ref(?:erence)?s?\.?|doc(?:ument)?s?|evidence|cite|citation|ids?"
    r"|(?:参考|參考)?(?:[来來]源|[资資]料|文[献獻])|段落|[证證][据據]|引用|材料|片段)"
)
_LABEL = rf"{_WORD}[ _]?(?:id ?)?(?:[:：=] ?)?"
_ID = rf"(?:{_LABEL})?[\^#\"']?\d{{1,30}}[\"']?"
_IDS = rf" ?{_ID}(?:(?: ?(?:, and|[,，、;；&和–—~～-]|and) ?| ){_ID})* ?"
_LOCATOR = r"(?:†|, pp?\.)[^\]】］]{0,40}"
_LETTERED = r"(?-i:\[[PS]\d{1,3}(?:, ?[PS]\d{1,3})*\])"
BRACKETED = rf"\[\[{_IDS}\]\]|[\[【［]{_IDS}(?:{_LOCATOR})?[\]】］]|{_LETTERED}"
"""This matches a citation in brackets, such as `[1, 2]`, `【3】` or `[source 4]`."""
_CITATION = re.compile(
    rf"""<sup>(?:{BRACKETED}|[, ])+</sup>|<sup>{_IDS}</sup>|{BRACKETED}"""
    rf"""|[(（](?:see )?(?={_LABEL}){_IDS}[)）]"""
    rf"""|\\(?:up)?cite[pt]?\{{{_IDS}\}}|<cite>{_IDS}</cite>""",
    re.IGNORECASE,
)
_CITE_ELEMENT = re.compile(
    r"<(cite|passage) [a-z_]+=[\"']?(\d[\d, -]{0,60})[^<>]{0,200}>(?:([^<>]*)</\1>)?", re.IGNORECASE
)
# This matches tags left around a citation, commands with no id, and flags, which only code gives.
_LEFTOVER = re.compile(
    r"</?cite>| ?\\(?:up)?cite[pt]?\{[^{}]*\}"
    rf"|{FLAG}| ?\[\^[\w-]+\]",
    re.IGNORECASE,
)
_HTML_LINK = re.compile(r"<a [^<>]*href[^<>]*>|</a>| ?<img [^<>]*src[^<>]*>", re.IGNORECASE)
URL = re.compile(
    r"(?:(?:https?|ftp|file)://|(?<![A-Za-z0-9.])www\.(?=\w))"
    r"(?:[^\s<>\"`()\[\]\x01\x02‘-”\u3000-\u303f\uff00-\uffef]|\([^\s()\x01\x02]*\))*"
    r"(?<![.,;:!?'*])",
    re.IGNORECASE,
)
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
BASE = re.compile(r"(?:(?<![A-Za-z])(?:[ckm]?m|ft|[a-z])|(?<![\d.,])(?:10|2))$")
"""This matches a unit, variable or number after which raised digits are a power."""
_BEFORE_INTERVAL = re.compile(r"(?:interval|the range(?: of)?|[∈=]|区间[为是]?|范围[为是]) ?$")
_TOUCHING = re.compile(
    r"(?:(?<![\w.(])[A-Za-z][a-z]*|[A-Z\d%]|[^\x00-\x7f])(?:\[\d+\])+(?:[.,;](?![\w])|[^\x00-\x7f]|$)"
    r"|[.,;]\[\d+\]",
    re.MULTILINE,
)
_CODE_NAME = re.compile(r"(?:[a-z]\.[a-z]\w+|[a-z][A-Z][a-z]\w*|\w_\w+|\w\([a-z]\w*|\w\(\))$")


def cites_touching(text: str) -> bool:
    """Tell whether the text puts citations right against its words, as in `It has boats[1].`"""
    return bool(_TOUCHING.search(text))


def known_urls(passages: Iterable[SavedPassage]) -> set[str]:
    """Return the passages' own addresses, and those that their text mentions."""
    urls = {url for p in passages for url in (p.url, *_urls_in(p.text))}
    return urls | {ascii_start(url) for url in urls}


def _urls_in(text: str) -> list[str]:
    # Each turn of the author has all the evidence, and the pattern is slow to rule a text out.
    return URL.findall(text) if "://" in text or "www." in text.lower() else []


def find_citations(
    atoms: list[Atom], ids: Collection[int], urls: Collection[str], removed: str, touching: bool
) -> list[Atom]:
    """Turn each run of citations into one atom, which holds those of the `ids` that it names.

    An address that is not among the `urls` is replaced by the words in `removed`. `touching` is
    what `cites_touching` says of the whole text.
    """
    atoms = _remove_urls(substitute(atoms, _HTML_LINK, lambda found: []), urls, removed)
    # GFM would link an e-mail address, but not in code.
    atoms = substitute(atoms, _EMAIL, lambda m: [Atom(m[0], atoms[m.start()].stars, "code")])
    atoms = substitute(
        atoms,
        _CITE_ELEMENT,
        lambda m: [*(atoms[m.start(3) : m.end(3)] if m[3] else []), *characters(f"[id={m[2]}]")],
    )
    atoms = _read_citations(atoms, ids, touching)
    atoms = trim(substitute(atoms, _LEFTOVER, lambda found: []))

    def merge(found: re.Match[str]) -> list[Atom]:
        run = atoms[found.start() : found.end()]
        cited = tuple(dict.fromkeys(n for atom in run for n in atom.ids))
        return [Atom(" " if found[0][0] == " " else "", run[0].stars, "citation", cited)]

    run = f"{CITATION}(?: ?[,，、;]? ?{CITATION})*"
    return substitute(atoms, rf"(?i) ?(?:[(（\[](?:{_LABEL})?{run}[)）\]]|{run})", merge)


def _read_citations(atoms: list[Atom], ids: Collection[int], touching: bool) -> list[Atom]:
    subscript_end = -1

    def read(found: re.Match[str]) -> list[Atom]:
        nonlocal subscript_end
        stars = atoms[found.start()].stars
        before = found.string[max(0, found.start() - 30) : found.start()]
        power = re.fullmatch(r"<sup>(\d+)</sup>", found[0])
        if power and BASE.search(before):
            return characters(power[1].translate(SUPERSCRIPTS), stars)
        if found.start() == subscript_end or is_notation(found, before, ids, touching):
            subscript_end = found.end() if before[-1:].isalpha() or before[-1:] == "]" else -1
            return atoms[found.start() : found.end()]
        return [Atom("", stars, "citation", _named_ids(re.sub(_LOCATOR, "", found[0]), ids))]

    return substitute(atoms, _CITATION, read)


def is_notation(found: re.Match[str], before: str, ids: Collection[int], touching: bool) -> bool:
    """Tell whether brackets hold a subscript, an interval or a year, as in `国发[2023]5号`."""
    if not re.fullmatch(r"[\[【［][\d, -]+[\]】］]", found[0]):
        return False
    numbers = [int(number) for number in re.findall(r"\d+", found[0])]
    if all(1900 <= n < 2100 and n not in ids for n in numbers):
        return True
    if found[0][0] != "[":
        return False
    if "," in found[0] and (numbers[0] == 0 or _BEFORE_INTERVAL.search(before)):
        return True
    if len(numbers) == 1 and not touching and _CODE_NAME.search(before):
        return True
    if not re.search(r"\w$", before, re.ASCII):
        return False
    after = found.string[found.end() : found.end() + 2]
    return bool(
        numbers == [0]
        or is_variable(before)
        or (len(numbers) == 1 and _is_an_index(found, before, touching))
        or re.match(r" ?=", after)
        or (re.search(r"_\w+$", before, re.ASCII) and re.match(r" \w", after))
    )


def _is_an_index(found: re.Match[str], before: str, touching: bool) -> bool:
    """Tell whether brackets that touch a word, as in `items[1]`, are unlike the text's citations.

    They are if the sentence goes on, and the text cites after a space nearby or never cites so.
    They also are if the word has an attribute or another index.
    """
    name = re.search(r"(?<![\w-])[a-z]\w*$", before, re.ASCII)
    if name is None:
        return False
    after = found.string[found.end() : found.end() + 300]
    nearby = found.string[max(found.start() - 300, 0) : found.end() + 300]
    is_unlike = not touching or re.search(r"[^\]] \[\d+[\],]", nearby)
    if is_unlike and re.match(r"[,:]? [^\W\d]| [-+*/<>]", after):
        return True
    has_another = re.search(rf"\b{name[0]}\[(?:0|-\d+|[a-z]+)\]", nearby)
    return bool(has_another or re.match(r"\.[a-z_]{2}", after))


def _named_ids(citation: str, ids: Collection[int]) -> tuple[int, ...]:
    named: list[int] = []
    for first, last in re.findall(r"(\d+)(?: ?[–—~～-] ?(\d+))?", citation):
        low, high = int(first), int(last or first)
        if low < high and high in ids:
            named += sorted(n for n in ids if low <= n <= high)
        else:
            named += [low, high]
    return tuple(n for n in named if n in ids)


def _remove_urls(atoms: list[Atom], urls: Collection[str], removed: str) -> list[Atom]:
    """Remove unknown addresses, and make known ones code so that no renderer links them."""

    def replace(found: re.Match[str]) -> list[Atom]:
        url = found["url"] if found["url"] in urls else ascii_start(found["url"])
        start, end = found.start("url"), found.start("url") + len(url)
        rest = atoms[end : found.end()]
        if url in urls:
            return [*atoms[found.start() : start], Atom(url, atoms[start].stars, "code"), *rest]
        if found["open"] and found["close"]:  # The sentence can do without an aside.
            return []
        return [*atoms[found.start() : start], *characters(removed, atoms[start].stars), *rest]

    # A longer piece of code stays as it is, but backticks alone do not make an address code.
    def spelled(atom: Atom) -> list[Atom]:
        address = atom.kind == "code" and URL.fullmatch(atom.text)
        known = address and any(f"{url}/".startswith(atom.text.rstrip("/") + "/") for url in urls)
        return characters(atom.text, atom.stars) if address and not known else [atom]

    atoms = [part for atom in atoms for part in spelled(atom)]
    pattern = rf"(?i) ?(?P<open>[(（<])?(?P<url>{URL.pattern})(?P<close>[)）>])?"
    return substitute(atoms, pattern, replace)


def ascii_start(url: str) -> str:
    """Cut off the words that follow an address with no space between, as they do in Chinese.

    Characters that come after `/` or `=` are part of the address, and stay.
    """
    return re.sub(r"(?<=[A-Za-z0-9])[^\x00-\x7f].*", "", url)
