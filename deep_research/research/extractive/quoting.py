"""Lays passages out as a section's stored text, each sentence and row with its citation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from deep_research.core.flags import FLAG_WORD
from deep_research.core.records import Claim, SavedPassage
from deep_research.evidence.document import FENCE, Row
from deep_research.evidence.passage_rows import cells, header_size, is_row, joined_header
from deep_research.evidence.sentences import split_sentences
from deep_research.evidence.table_splitting import is_amount
from deep_research.evidence.text import WIDE, count_tokens, one_line
from deep_research.messages import Message
from deep_research.prose.atoms import fence_for
from deep_research.prose.escaping import escape_markdown, is_variable, ordinary_brackets
from deep_research.prose.marks import Mark
from deep_research.research.extractive.lines import ITEM, is_code, lines_of
from deep_research.research.extractive.table_profiles import read_profile

_LOOKALIKE = re.compile(rf"[\[⟦【［]([1-9]\d*|{FLAG_WORD})[\]⟧】］]", re.IGNORECASE)
_CELL_TOKENS = 8


@dataclass(frozen=True)
class QuotedPart:
    """This is a paragraph, list item, block of code or table row, with the passage that it is from."""

    passage_id: int
    told: Sequence[str]
    """These are its sentences, or the row's cells between `|`. Each will be a claim."""
    opening: str = ""
    """This is an item's marker, or all of the code."""
    header: Row = ()


def write_brief(
    passages: Sequence[SavedPassage], earlier: Sequence[str], language: str = "en"
) -> list[QuotedPart]:
    """Return what the passages say that the `earlier` sentences and rows have not."""
    said = set(earlier)
    parts: list[QuotedPart] = []
    lead: list[str] = []
    for passage in passages:
        own = _profile(passage, language) or list(_parts(passage))
        rows = [part for part in own if part.header]
        if said.issuperset(text for part in rows or own for text in part.told):
            continue
        before, lead = lead, [line for line in lines_of(passage.text) if not is_row(line)]
        # A table's name and unit are said again with each table, but prose never is.
        if not rows:
            own = [part for part in own if not part.told or not said.issuperset(part.told)]
        elif parts and not passage.result and (lead, rows[0].header) == (before, parts[-1].header):
            own = rows
        parts += own
        said.update(text for part in own for text in part.told)
    return parts


def quoted(parts: Sequence[QuotedPart]) -> tuple[str, tuple[Claim, ...]]:
    """Return stored text and its claims, all of which are the sources' own words."""
    claims: list[Claim] = []
    text = ""
    for before, part in pairwise([QuotedPart(0, ()), *parts]):
        if part.header and part.header != before.header:
            text += f"\n\n{_row([*map(_escaped, part.header)])}\n{_row(['---'] * len(part.header))}"
        listing = all(ITEM.match(one.opening) for one in (before, part))
        text += ("\n" if part.header or listing else "\n\n") + part.opening
        for told in part.told:
            mark = Mark(len(claims), (part.passage_id,))
            claims.append(Claim(told, (part.passage_id,), "supported"))
            if part.header:
                # The mark goes with the row's label: after a figure it would read as part of it.
                label, *rest = map(_escaped, cells(f"|{told}|"))
                text += _row([f"{label} {mark}", *rest])
            else:
                space = "" if WIDE.search(told[-2:]) else " "
                text += f"{_escaped(told)}{space}{mark}{space}"
        text = text.rstrip()
    return text.lstrip("\n"), tuple(claims)


def _profile(passage: SavedPassage, language: str) -> list[QuotedPart]:
    """Return what a table's profile says, or nothing if the passage is not one."""
    if not (passage.result and (profile := read_profile(passage.result, language))):
        return []
    size, (header, *rows) = profile
    parts = list(_parts(replace(passage, text=passage.heading, heading="")))
    parts += [QuotedPart(passage.id, [size])] if size else []
    for row in rows:
        told = " | ".join(cell.replace("|", "¦") for cell in row)
        parts.append(QuotedPart(passage.id, [told], header=header))
    if passage.result.left_out:
        parts.append(QuotedPart(passage.id, [Message("profile_gaps").worded(language)]))
    return parts


def _parts(passage: SavedPassage) -> Iterator[QuotedPart]:
    lines = [line for line in lines_of(passage.text) if line != passage.heading]
    for are_rows, run in groupby(lines, is_row):
        own = list(run)
        if not are_rows:
            yield from (_read_line(line, passage.id) for line in own)
        elif len(own) == 1:
            yield _read_line(" ".join(cells(own[0])), passage.id)
        else:
            yield from _read_table([cells(line) for line in own], passage.id)


def _read_line(line: str, passage_id: int) -> QuotedPart:
    if is_code(line):
        code = line[len(FENCE) + 1 : -len(FENCE) - 1]
        fence = fence_for(code, 3)
        return QuotedPart(passage_id, (), f"{fence}\n{ordinary_brackets(code)}\n{fence}")
    marker = found[0] if (found := ITEM.match(line)) else ""
    sentences = split_sentences(one_line(line[len(marker) :]))
    return QuotedPart(passage_id, [sentence.strip() for sentence in sentences], marker)


def _read_table(rows: list[Row], passage_id: int) -> list[QuotedPart]:
    """Markdown has one header row, so each column's headers are joined."""
    width = max(map(len, rows))
    rows = [(*row, *[""] * (width - len(row))) for row in rows]
    size = header_size(rows)
    header = joined_header(rows[:size], width)
    return [
        QuotedPart(passage_id, [" | ".join(_said_once(row))], header=header) for row in rows[size:]
    ]


def _said_once(row: Row) -> Row:
    """A merged cell's text fills each place that it covers. Short texts may repeat by chance."""
    return tuple(
        "" if cell == before and count_tokens(cell) > _CELL_TOKENS and not is_amount(cell) else cell
        for before, cell in pairwise(("", *row))
    )


def _row(written: Sequence[str]) -> str:
    return f"| {' | '.join(written)} |"


def _escaped(text: str) -> str:
    return escape_markdown(_LOOKALIKE.sub(_in_parentheses, text))


def _in_parentheses(found: re.Match[str]) -> str:
    """Escaping is not enough: once rendered, a source's `[3]` would look like the report's own."""
    return found[0] if is_variable(found.string[: found.start()]) else f"({found[1]})"
