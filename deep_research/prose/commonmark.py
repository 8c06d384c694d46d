"""Configures markdown-it to read sections, both as a model writes them and as they are stored."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, emphasis

from deep_research.evidence.text import WIDE


def parser() -> MarkdownIt:
    """Return a lenient parser that knows tables, charts and formulas, and reads HTML as text."""
    markdown = _Parser("commonmark", {"html": False}).enable("table")
    markdown.inline.ruler.at("emphasis", _lenient_emphasis)
    markdown.block.ruler.before("lheading", "display", _display, {"alt": ["paragraph"]})
    markdown.block.ruler.before("table", "chart", _chart, {"alt": ["paragraph", "blockquote"]})
    return markdown


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link

    def validateLink(self, url: str) -> bool:
        # No address is kept, so none is unsafe; but `[1](2023年)` is a citation and an aside.
        return not url or bool(re.search(r"[/#]|^[A-Za-z][!-~]*$|\.[a-z]{2}", url))


def _chart(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse the comment line that asks for the table below it to be drawn."""
    line = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]].strip()
    found = re.fullmatch(r"<!-- ?chart ?[:：] ?([a-z]+) ?-->", line, re.IGNORECASE)
    if found and not silent:
        state.line = start + 1
        token = state.push("chart", "", 0)
        token.info, token.content, token.map = found[1].lower(), line, [start, state.line]
    return bool(found)


def _display(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a formula on lines of its own as one paragraph, even if a line is `=` or `- b`."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] : state.eMarks[number]].strip()

    if not (closing := {"$$": "$$", "\\[": "\\]"}.get(line(start))):
        return False
    last = next((n for n in range(start + 1, end) if line(n) in (closing, "")), None)
    if last is None or not line(last):
        return False
    if not silent:
        state.line = last + 1
        state.push("paragraph_open", "p", 1).map = [start, state.line]
        inline = state.push("inline", "", 0)
        inline.content, inline.children = "\n".join(map(line, range(start, state.line))), []
        state.push("paragraph_close", "p", -1)
    return True


def _lenient_emphasis(state: StateInline, silent: bool) -> bool:
    """Parse emphasis without assuming spaces between words.

    CommonMark's own rule misses the bold in `**发展，**年`, and finds italics in `3*4*5`.
    """
    start = state.pos
    if not emphasis.tokenize(state, silent):
        return False
    before = state.src[start - 1 : start] or " "
    after = state.src[state.pos : state.pos + 1] or " "
    if state.src[start] == "*":
        for delimiter in state.delimiters[start - state.pos :]:
            if before.isdigit() and after.isdigit():
                delimiter.open = delimiter.close = False
            elif WIDE.search(before + after) or (before in ":.,%]" and state.pos - start > 1):
                delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True
