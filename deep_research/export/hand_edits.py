"""Finds what a user changed by hand in a report's Markdown file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from markdown_it.token import Token

from deep_research.core.bibliography import Description
from deep_research.core.records import Report, SavedPassage
from deep_research.errors import InputError
from deep_research.evidence.decoding import decode
from deep_research.evidence.text import clean
from deep_research.export.header import header_of
from deep_research.export.labels import labels_for
from deep_research.export.markdown import header_markdown, numbered_text, render_markdown
from deep_research.export.numbering import ENTRY_MARKER, numbers_in_file, renumbered
from deep_research.export.reference_edits import take_corrections
from deep_research.export.sources import Source, number_sources
from deep_research.messages import Message
from deep_research.prose import sentences_of
from deep_research.prose.escaping import escape_heading, ordinary_brackets
from deep_research.prose.parsing import block_tokens
from deep_research.prose.user_text import ALIKE, FLAGS, likeness

_MARKER = rf"(?:{ENTRY_MARKER}|[-*+] +)"


@dataclass(frozen=True)
class EditedSection:
    id: int | None
    """This is None for a new section."""
    title: str
    text: str | None
    """This is the user's Markdown, or None if it is unchanged."""


@dataclass(frozen=True)
class HandEdits:
    title: str | None
    """This is None if the title is unchanged."""
    sections: tuple[EditedSection, ...]
    """These are in the file's order. A section that is missing was removed by the user."""
    notes: tuple[Message, ...]
    numbers: dict[int, int] | None = None
    """If the user renumbered the references, this gives the version's number for each of theirs."""
    corrections: dict[str, Description] = field(default_factory=dict)
    """These are the user's changes to entries of the reference list, by the references' keys."""


@dataclass(frozen=True)
class EarlierRendering:
    """This is the Markdown that an earlier release would have written for the same version."""

    file: str
    sections: Mapping[int, str]
    """This holds the text of each section, by the section's id."""


@dataclass(eq=False)
class _Part:
    """A part is a heading, as plain text, and the Markdown under it."""

    title: str
    text: str


def read_back(
    data: bytes, report: Report, passages: Mapping[int, SavedPassage], earlier: EarlierRendering
) -> HandEdits:
    """Find what the user changed in a file that was written from this version of the report.

    Text that matches the `earlier` rendering is ours too, and does not count as a change.
    """
    sources = number_sources(report, passages)
    labels = labels_for(report.language)
    written = {
        _Part(_plain(escape_heading(s.title)), numbered_text(s, sources, labels)): s
        for s in report.sections
        if s.text is not None
    }
    old_head, old_parts = _split(render_markdown(report, passages, standalone=True))
    text = decode(data)
    head, parts = _split(text)
    earlier_list = _split(earlier.file)[1][-1]
    if (_lines(earlier_list) - _lines(old_parts[-1])) & set(text.splitlines()):
        old_parts[-1] = earlier_list  # The file has the reference list in its earlier form.
    titles = [part.title for part in written]
    listed = _listed(parts, old_parts[-1], titles) if sources else ""
    corrections: dict[str, Description] = {}
    if sources and (references := _references(parts, old_parts[-1], titles)):
        corrections = _take_corrections(references, old_parts[-1], sources)
    notes = _take_references(parts, old_parts[-1], titles) if sources else []
    typed, ours = ("\n\n".join(part.text for part in own) for own in (parts, written))
    numbers = numbers_in_file(listed, typed, ours, sources)
    for old in written if numbers else ():
        old.text = renumbered(old.text, numbers or {})
    if not parts:
        raise InputError(Message("file_has_no_sections"))
    # The sections are recognised by their own text, before any is moved into them.
    origins = _origins(parts, list(written))
    notes += _take_header(head, report)
    if opening := _without(head.text, old_head.text):
        parts[0].text = f"{opening}\n\n{parts[0].text}".strip("\n")
        notes.insert(0, Message("file_opening_moved", title=parts[0].title))

    def edited(part: _Part) -> EditedSection:
        if not (old := origins.get(part)):
            return EditedSection(None, part.title, part.text)
        title = written[old].title if part.title == old.title else part.title
        same = (
            _same(old.text, part.text)
            or (not numbers and _same(earlier.sections[written[old].id], part.text))
            # Deleting a flag changes no verdict.
            or _same(FLAGS.sub("", old.text), FLAGS.sub("", part.text))
        )
        return EditedSection(written[old].id, title, None if same else part.text)

    title = head.title if head.title not in ("", old_head.title) else None
    return HandEdits(title, tuple(map(edited, parts)), tuple(notes), numbers, corrections)


def _split(text: str) -> tuple[_Part, list[_Part]]:
    """Return the title with all else that stands before the first section, and then the sections."""
    lines = [line.rstrip() for line in clean(text).split("\n")]
    headings = [
        (token.markup, token.map[0], title)
        for token, inline in pairwise(block_tokens("\n".join(lines)))
        if token.type == "heading_open" and token.level == 0 and token.map
        if (title := _plain(inline.content))
    ]
    starts = [(line, title) for markup, line, title in headings if markup == "##"]
    ends = [*(line for line, _ in starts), len(lines)]
    parts = [
        _Part(title, _joined(lines[start + 1 : end]))
        for (start, title), end in zip(starts, ends[1:], strict=True)
    ]
    titles = ((line, title) for markup, line, title in headings if markup == "#" and line < ends[0])
    line, title = next(titles, (ends[0], ""))
    return _Part(title, _joined([*lines[:line], *lines[line + 1 : ends[0]]])), parts


def _lines(part: _Part) -> set[str]:
    return {f"## {part.title}", *part.text.splitlines()}


def _joined(lines: Iterable[str]) -> str:
    return "\n".join(lines).strip("\n")


def _plain(heading: str) -> str:
    unflagged = FLAGS.sub("", ordinary_brackets(heading))
    return "".join(sentences_of(f"### {unflagged}".replace("\n", " ")))


def _take_header(head: _Part, report: Report) -> list[Message]:
    """Take the reader's and the date's lines out of `head`, and say which changes are not taken."""
    notes = []
    for line in header_of(report):
        ours = header_markdown(line)
        head.text, unchanged = re.subn(rf"(?m)^ *{_wrapped(ours)}\\?$\n?", "", head.text, count=1)
        if unchanged:
            continue
        # A changed line is known by what precedes its colon. A date that has none keeps its form.
        label, colon, _ = (line.label or line.text).replace("：", ":").partition(":")
        form = rf"{re.escape(label)}[*_ ]*[:：].*" if colon else re.sub(r"\d+", r" *\\d+ *", label)
        if changed := re.search(rf"(?mi)^[*_ ]*{form}[*_]*$", head.text):
            head.text = head.text[: changed.start()] + head.text[changed.end() :]
            notes.append(Message("file_header_changed", line=_plain(changed[0])))
        else:
            notes.append(Message("file_header_removed", line=_plain(ours)))
    return notes


def _listed(parts: Sequence[_Part], old: _Part, titles: Sequence[str]) -> str:
    """Return the file's reference list. With its heading gone, it is our lines in the last section."""
    if references := _references(parts, old, titles):
        return references.text
    lines = parts[-1].text.split("\n") if parts else []
    numbered = (line for line in lines if re.match(f" *{ENTRY_MARKER}", line))
    return "\n".join(line for line in numbered if not _without(line, old.text))


def _take_corrections(
    references: _Part, old: _Part, sources: Sequence[Source]
) -> dict[str, Description]:
    """Return the corrections in the file's list, and put our own entries back in their place."""
    corrections, references.text = take_corrections(
        references.text, old.text.split("\n"), lambda entry: not _without(entry, old.text), sources
    )
    return corrections


def _take_references(parts: list[_Part], old: _Part, titles: Sequence[str]) -> list[Message]:
    """Take the reference list out of `parts`, and give what the user wrote there to a section."""
    references = _references(parts, old, titles)
    if references is None:
        # With its heading gone, the list runs on from the last section.
        if parts and (rest := _without(parts[-1].text, old.text)) != parts[-1].text.strip():
            parts[-1].text = rest
        return []
    place = parts.index(references)
    del parts[place]
    added = _without(references.text, old.text)
    renamed = references.title != old.title
    if not (added and parts):
        return [Message("file_references_renamed", title=references.title)] if renamed else []
    heading = f"### {escape_heading(references.title)}\n\n" if renamed else ""
    nearest = parts[max(place - 1, 0)]
    nearest.text = f"{nearest.text}\n\n{heading}{added}".strip("\n")
    return [Message("file_references_moved", title=nearest.title)]


def _references(parts: Sequence[_Part], old: _Part, titles: Sequence[str]) -> _Part | None:
    """Find the reference list by its title, its entries or both.

    `titles` are those of the report's sections, one of which may have the same title as the list.
    """
    named = [part for part in parts if part.title == old.title]
    alike = [part for part in parts if likeness(part.text, old.text) >= ALIKE]
    candidates = [
        *(part for part in named if part in alike),
        *named[titles.count(old.title) :],
        *(part for part in alike if part.title not in titles and _opens_with(part, old)),
    ]
    return next(iter(candidates), None)


def _opens_with(part: _Part, references: _Part) -> bool:
    return not _without(part.text, references.text).startswith(part.text.split("\n")[0].strip())


def _without(text: str, ours: str) -> str:
    """Remove the lines that our code wrote from the text, however they are now wrapped or numbered."""
    for line in filter(None, ours.split("\n")):
        wrapped = _wrapped(re.sub(f"^{_MARKER}", "", line))
        # An entry stays with a remark that was added on its line, which would make no sense alone.
        end = "$" if re.match(_MARKER, line) else " *"
        text = re.sub(rf"(?m)^ *(?:{_MARKER})?{wrapped}{end}\n?", "", text, count=1)
    return text.strip()


def _wrapped(line: str) -> str:
    """Return a pattern that matches the line however it is wrapped or spaced."""
    return r"\s*".join(map(re.escape, "".join(line.split())))


def _origins(parts: Sequence[_Part], written: Sequence[_Part]) -> dict[_Part, _Part]:
    """Match each part to the section that it was: by title, or else by text, or else by place."""
    origins: dict[_Part, _Part] = {}
    scores = {
        (part, old): (part.title == old.title, likeness(part.text, old.text))
        for part in parts
        for old in written
    }
    for part, old in sorted(scores, key=scores.__getitem__, reverse=True):
        same_title, alike = scores[part, old]
        is_free = part not in origins and old not in origins.values()
        if is_free and (same_title or alike >= ALIKE):
            origins[part] = old
    place = 0
    for part in parts:
        left = [old for old in written[place : place + 1] if old not in origins.values()]
        if left and part not in origins:
            origins[part] = left[0]
        if part in origins:
            place = written.index(origins[part]) + 1
    return origins


def _same(old: str, new: str) -> bool:
    """Tell whether two texts differ at most in how they are wrapped and laid out."""
    olds, news = (block_tokens(_joined(map(str.rstrip, t.split("\n")))) for t in (old, new))
    return len(olds) == len(news) and all(map(_same_token, olds, news))


def _same_token(old: Token, new: Token) -> bool:
    if (old.type, old.tag, old.info, old.attrs) != (new.type, new.tag, new.info, new.attrs):
        return False
    if old.type != "inline":
        return old.content == new.content
    # A line of Chinese is broken where there was no space.
    wrapped = " ?".join(re.escape(" ".join(line.split())) for line in new.content.split("\n"))
    return bool(re.fullmatch(wrapped, " ".join(old.content.split())))
