"""Words what was left out of the user's files, in a few lines however many there are."""

from collections import defaultdict
from collections.abc import Sequence

from deep_research.messages import Message

NAMED = 5
CAUSES = 12


def skipped(files: Sequence[tuple[str, Message]]) -> list[Message]:
    """Return one warning about all the skipped files, given each one's name and cause."""
    if len(files) < 2:
        return [Message("file_skipped", path=name, cause=cause) for name, cause in files]
    names = defaultdict(list)
    for name, cause in files:
        names[cause].append(name)
    groups = [
        Message("files_group", names=_some(names[cause]), cause=cause)
        for cause in list(names)[:CAUSES]
    ]
    if others := [name for cause in list(names)[CAUSES:] for name in names[cause]]:
        groups.append(
            Message("files_group", names=_some(others), cause=Message("unreadable_other"))
        )
    return [Message("files_left_out", count=len(files), groups=tuple(groups))]


def unread_parts(files: Sequence[tuple[str, Sequence[Message]]]) -> list[Message]:
    """Return the warnings about partly read files, given each one's name and unread parts."""
    warnings = [
        Message("file_partly_read", name=name, parts=tuple(parts[:NAMED]))
        for name, parts in files[:NAMED]
    ]
    if others := [name for name, _ in files[NAMED:]]:
        warnings.append(Message("files_partly_read", names=_some(others)))
    return warnings


def copies(files: Sequence[tuple[str, str]]) -> list[Message]:
    """Return one warning about all the copies, given each one's name and that of the file kept."""
    pairs = [Message("file_copy", name=name, kept=kept) for name, kept in files[:NAMED]]
    if others := [name for name, _ in files[NAMED:]]:
        pairs.append(Message("files_copies_too", names=_some(others)))
    return [Message("files_copies", pairs=tuple(pairs))] if pairs else []


def _some(names: Sequence[str]) -> Message | tuple[str, ...]:
    if len(names) <= NAMED:
        return tuple(names)
    return Message("files_and_more", names=tuple(names[:NAMED]), count=len(names) - NAMED)
