"""Gives a figure the scale and unit that its header, row label, caption or lead states."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from deep_research.evidence.claims.date_parts import date_in_row
from deep_research.evidence.claims.figures import Figure, find_figures, narrowed
from deep_research.evidence.claims.units import heading_powers
from deep_research.evidence.currencies import CURRENCY, SIGNS, is_currency

_LABEL_PARTS = re.compile(r"[()\[\]|,，;:/\n。]|\.(?!\w)|\b[Ii]n\b|单位|單位")
_CURRENCY_FIRST = re.compile(f"(?:{CURRENCY})?", re.IGNORECASE)
_EXCEPTED = re.compile(r"(?i)\bexcept|\bunless|\bper\b|\bEPS\b|除|每")
"""With one of these, a caption's scale may not hold for every row."""
_SHARE = re.compile(
    r"(?i)%|per ?cent|pct|share\b|rate|ratio|margin|growth|change|yield|proportion|[率比]|份额|增|幅"
)
_LISTED = re.compile(r"(?:, ?|、|，)(?:and |or )?\W?|[和与及]")
_ONLY_STARTS_AS_A_SCALE = re.compile("[百千万萬]分|百[^万萬亿億].")
"""Neither 百分比 nor 百强企业 counts in hundreds."""
_WORD = re.compile(r"[^\W\d]")


def readings(figure: Figure, row: str, header: str = "") -> list[Figure]:
    """Return each amount that a figure in a sentence or row may stand for.

    The last line of `header` has the table's columns, and the lines before it have the caption or
    lead. A scale that one of these clearly states is binding: 300 "in millions" is not 300.
    """
    if figure.parts or figure.kind in ("name", "decade", "letter"):
        return [figure]
    caption, _, heads = header.rpartition("\n")
    columns = heads.split(" | ")
    column = row.count(" | ", 0, figure.start)
    name = _as_label("".join(columns[column : column + 1]))
    own = "\n".join([row.partition(" | ")[0] if column else "", name])
    caption = f"{caption}\n{columns[0]}"
    labelled = _labelled(figure, _units_in(own), _units_in(caption))
    rest_of_cell = row[figure.end :].partition(" | ")[0]
    is_bound = (
        figure.kind != "year"
        and not _WORD.search(rest_of_cell)
        and (column or " | " not in row)
        and not _EXCEPTED.search(own if _units_in(own) else f"{caption} {own} {row}")
    )
    if labelled and is_bound:
        return labelled
    powers = heading_powers(own) or heading_powers(f"{caption}\n{row}")
    scaled = [_in_unit(figure, Figure(0, 0, "", power=power)) for power in powers]
    return [figure, *labelled, *scaled, *_in_a_list(figure, row)]


@lru_cache(maxsize=1024)
def passage_readings(passage: str) -> tuple[Figure, ...]:
    """Return each amount that the passage's figures may stand for."""
    found: list[Figure] = []
    caption: list[str] = []
    heads: list[list[str]] = []
    in_percent: set[int] = set()
    # In a source, `[30] days` is no citation of ours.
    for line in filter(str.strip, re.sub(r"[\[\]]", " ", passage).splitlines()):
        if not line.startswith("|"):
            lead = caption[-1] if caption and line.startswith(("- ", "* ")) else ""
            for figure in find_figures(line):
                found += [*readings(figure, line, f"{lead}\n"), *_as_columns(figure, line)]
            caption = caption if lead else [*([] if heads else caption[-1:]), line]
            heads, in_percent = [], set()
            continue
        cells = [cell.strip() for cell in line.strip().removeprefix("|").split("|")]
        row = " | ".join(cells)
        figures = find_figures(row)
        if not heads or all(f.kind in ("year", "date") or not f.firm for f in figures):
            heads = [*heads[:3], cells]
            found += figures
            continue
        columns = [", ".join(head[n] for head in heads if n < len(head)) for n in range(len(cells))]
        found += date_in_row(columns, cells)
        header = "\n".join([*caption, " | ".join(columns)])
        for figure in figures:
            n = row.count(" | ", 0, figure.start)
            # A table often has the sign only in its first row, or in a cell of its own.
            if figure.kind == "%" or cells[n + 1 : n + 2] == ["%"]:
                in_percent.add(n)
            labels = " ".join([*caption, columns[0], columns[n], cells[0]])
            share = n in in_percent or bool(_SHARE.search(narrowed(labels)))
            amounts = [replace(r, may_be_share=share) for r in readings(figure, row, header)]
            found += [
                *amounts,
                *(_as_percentages(amounts) if share and n not in in_percent else ()),
            ]
    return tuple(found)


def scale_in(column: str) -> str:
    """Return the part of a column's name that gives its values a scale, such as `亿元`, if one does."""
    label = narrowed(_as_label(column))
    if "/" in label or _EXCEPTED.search(label):
        return ""  # The scale of `吨/万元` is that of its divisor.
    powers = {unit.scale for unit in _units_in(label) if unit.scale}
    parts = (part.strip() for part in reversed(_LABEL_PARTS.split(label)))
    return next((part for part in parts if powers & heading_powers(part)), "")


def units_in_name(column: str) -> tuple[Figure, ...]:
    """Return a stand-in figure for each unit that a column's name or a table's title sets apart."""
    return _units_in(_as_label(column))


def _as_label(column: str) -> str:
    """Set apart the unit that follows an underscore, as in `GDP_亿元` or `sum("GDP_亿元")`."""
    return column.replace("_", "(").replace('"', "")


def _as_percentages(amounts: Sequence[Figure]) -> list[Figure]:
    """Return the other reading of a share that a cell gives as a fraction: 0.1461 is 14.61%."""
    fractions = (a for a in amounts if not (a.kind or a.power) and 0 < a.written < 1)
    return [replace(a, kind="%", power=2, prefix=2) for a in fractions]


@lru_cache(maxsize=1024)
def _units_in(label: str) -> tuple[Figure, ...]:
    """Return a stand-in figure for each unit that the label sets apart, as in `Sales ($ million)`."""
    label = re.sub(rf"'000s?|(?<=[{SIGNS}(])000s?", " thousand", narrowed(label))
    units = []
    for part in _LABEL_PARTS.split(label):
        words = " ".join(part.replace(" of ", " ").strip("* ").split())
        if not 0 < len(words) <= 30:
            continue
        currency = _CURRENCY_FIRST.match(words)
        assert currency  # It matches an empty string.
        after = words[currency.end() :].strip()
        form = f"{currency[0]}2 {'× ' if after.startswith('10') else ''}{after}".strip()
        unit = next(iter(find_figures(form)), None)
        # Outside brackets, 万科 is a name and "millions of users" is a manner of speaking.
        set_apart = re.search(rf"(?:\(|\b[Ii]n |[单單]位:) ?{re.escape(part.strip())}", label)
        if not unit or unit.parts or unit.kind == "name" or not (unit.kind or unit.power):
            continue
        if words in ("A", "s", "x") and not set_apart:  # It names a plan, a grade or a variable.
            continue
        is_scale = unit.scale and set_apart and not _ONLY_STARTS_AS_A_SCALE.match(words)
        if unit.end == len(form) or is_scale:
            units.append(_with_divisor(unit, part, label))
    return tuple(units)


def _with_divisor(unit: Figure, part: str, label: str) -> Figure:
    """Return the unit as a rate, if the label divides this part of it by another: `$/kg`."""
    divisor = re.search(rf"{re.escape(part)}(/[^()/,]+)", label)
    rates = find_figures(f"2{divisor[1]}") if divisor else []
    return replace(unit, per=rates[0].per) if rates and rates[0].per else unit


def _labelled(figure: Figure, own: tuple[Figure, ...], general: tuple[Figure, ...]) -> list[Figure]:
    """Return the figure in the units of its own row and column, or else in those of its table."""
    found = [_in_unit(figure, unit) for unit in own or general]
    # "Sales ($)" may or may not be under a caption's "in millions".
    return found + [_in_unit(one, unit) for one in found for unit in general if own]


def _in_unit(figure: Figure, unit: Figure) -> Figure:
    """Return the figure with whatever it lacks of the unit's kind and scale."""
    kind = "" if figure.kind == "year" else figure.kind
    if kind and not (is_currency(kind) and (not unit.kind or is_currency(unit.kind))):
        return figure
    if unit.kind == "letter":
        return figure if figure.power else replace(figure, kind="letter", power=unit.power)
    prefix = figure.prefix if kind else unit.prefix
    power = (figure.scale or unit.scale) + prefix
    return replace(
        figure, kind=kind or unit.kind, power=power, prefix=prefix, per=figure.per or unit.per
    )


def _in_a_list(figure: Figure, line: str) -> list[Figure]:
    """Return the other reading of a number that may share a scale: `3, 4 and 5 million`."""
    if figure.scale:
        is_borrowed = line[figure.start : figure.end].replace(",", "").replace(".", "").isdecimal()
        return [replace(figure, power=figure.prefix)] if is_borrowed else []
    if not _LISTED.match(line, figure.end):
        return []
    rest, end = line[figure.end : figure.end + 120], 0
    for later in find_figures(rest):
        if not _LISTED.fullmatch(rest, end, later.start):
            break
        if later.scale:
            return [_in_unit(figure, later)]
        end = later.end
    return []


def _as_columns(figure: Figure, line: str) -> list[Figure]:
    """Return the parts of `120 340` at the end of a line, which may be a plain table's cells."""
    if figure.end < len(line.rstrip()):
        return []
    parts = line[figure.start : figure.end].split(" ")
    are_cells = len(parts) > 1 and all(part[:1].isdecimal() for part in parts)
    return [cell for part in parts for cell in find_figures(part)] if are_cells else []
