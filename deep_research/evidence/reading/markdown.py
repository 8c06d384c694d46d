"""Reads Markdown by way of its HTML."""

import re
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING, Any

from deep_research.evidence.document import Block
from deep_research.evidence.reading.content import Content, line
from deep_research.evidence.reading.dates import labelled_date, parse_date
from deep_research.evidence.reading.html_blocks import with_notes, write_tree
from deep_research.evidence.reading.html_tree import parse
from deep_research.evidence.reading.plain_text import ROW, is_row
from deep_research.evidence.text import HAN, clean

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

FRONT_MATTER = re.compile(
    r"(---|\+\+\+) *\n(?=[\w\"#-][^\n]*[:=])(.*?)\n(?:\1|\.\.\.) *(?:\n|\Z)", re.S
)
FIELD = re.compile(r"^(title|date|author) *[:=] *(.+)$", re.M | re.I)
# CommonMark leaves the asterisks of `**发展，**年` in place, though bold was meant.
STRAY_BOLD = re.compile(rf"\*\*([^*\n{HAN}]*+[{HAN}][^*\n]*+)\*\*")
PLACEHOLDER = re.compile(
    r"<(?!/?(?:a|b|i|u|s|p|br|hr|em|strong|span|div|img|sup|sub|code|kbd|pre|h[1-6]|ul|ol|li|table"
    r"|thead|tbody|tr|td|th|details|summary|center|font|small|mark|picture|source"
    r"|del|ins|strike|caption|tfoot|dl|dt|dd|blockquote|figure|figcaption)\b|!)",
    re.I,
)
INLINE_MARKUP = re.compile(r"[*_~`\[<&\\]")
# As in 60*80*200 or (a+b)*c. Emphasis inside a word is rarer, and its marks would mislead no one.
TIMES = re.compile(r"(?<=[^\W_]|[)%])\*(?=[^\W_]|\()")
# As in 2**10 or 5~~10, unless it closes what was opened.
DOUBLED = re.compile(r"(?<=[A-Za-z0-9)])(?:\*\*|~~)(?=\d)")
NOTE_MARK = re.compile(r"\[\^([\w.:-]{1,100})\]")
FORMULA = re.compile(r"\$\$[^$]{1,2000}\$\$|\$(?![\s\d])[^$\n`]{1,200}(?<!\s)\$(?!\d)")


def read_markdown(text: str, url: str = "") -> Content:
    text, fields = clean(text), {}
    if front := FRONT_MATTER.match(text):
        fields = {name.lower(): value.strip(" \"'[]") for name, value in FIELD.findall(front[2])}
        text = text[front.end() :]
    written = write_tree(parse("<body>" + _parser().render(text)), url)
    blocks, title = with_notes(written.placed), line(fields.get("title", ""))
    if title and not any(block.level == 1 for block in blocks):
        blocks.insert(0, Block("heading", title, 1))  # As the site that it is written for shows it.
    date = parse_date(fields.get("date", "")) or labelled_date(blocks)
    author = fields.get("author", "")
    return Content(blocks, title, date, author=author, unread=(*written.unread,))


def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.block.ruler.before("reference", "note", _note, {"alt": ["paragraph", "reference"]})
    parser.inline.ruler.before("link", "note_mark", _note_mark)
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.inline.ruler.before("strikethrough", "literal", _literal)
    for name in ("note_mark", "note", "html_inline", "table", "text", "softbreak"):
        parser.add_render_rule(name, _render)
    return parser


def _render(_: object, tokens: "list[Token]", index: int, options: object, env: Any) -> str:
    token = tokens[index]
    match token.type:
        case "note_mark":
            return f'<a role="doc-noteref" href="#note:{token.content}"></a>'
        case "note":
            text = token.meta["parser"].renderInline(token.content, env)
            return f'<aside role="doc-footnote" id="note:{token.meta["label"]}">{text}</aside>'
        case "html_inline":
            unclosed = token.content == "<s>" and all(x.content != "</s>" for x in tokens)
            # As in `List<String>` or `<name>`.
            return (
                escape(token.content)
                if unclosed or PLACEHOLDER.match(token.content)
                else token.content
            )
        case "softbreak":
            # A search engine's Markdown of a PDF has a table's rows as plain lines.
            lines = [x.content for x in tokens[max(index - 1, 0) : index + 2]]
            return "<br>" if any(is_row(x) or ROW.fullmatch(x) for x in lines) else "\n"
        case "table":
            return "".join(_table_parts(token.meta["rows"], token.meta["parser"], env))
    return escape(STRAY_BOLD.sub(r"\1", token.content))


def _literal(state: "StateInline", silent: bool) -> bool:
    """Keep as text the marks that belong to arithmetic."""
    found = TIMES.match(state.src, state.pos) or FORMULA.match(state.src, state.pos)
    if not found and (found := DOUBLED.match(state.src, state.pos)):
        marks = sum(x.marker == ord(found[0][0]) and x.length != 1 for x in state.delimiters)
        if marks % (4 if found[0] == "**" else 2):
            return False
    if not found or found.end() > state.posMax:
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _note(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """Parse `[^1]: Its text`, with the lines that follow it at once or are indented under it."""
    from markdown_it.rules_block.table import getLine

    first = getLine(state, start)
    if not (found := NOTE_MARK.match(first)) or not first.startswith(":", found.end()):
        return False
    if silent:
        return True
    lines, number = [first[found.end() + 1 :]], start + 1
    while number < end:
        text, indented = getLine(state, number), state.sCount[number] >= state.blkIndent + 2
        if text and not indented and not (lines[-1] and text[0].isalpha()):
            break
        lines.append(text)
        number += 1
    token = state.push("note", "aside", 0)
    token.content, token.meta = "\n".join(lines).strip(), {"label": found[1], "parser": state.md}
    state.env.setdefault("notes", set()).add(found[1])
    state.line = number
    return True


def _note_mark(state: "StateInline", silent: bool) -> bool:
    """Parse a footnote's mark.

    If there is no such note it stays text, as the pattern `[^a-z]` must.
    """
    found = NOTE_MARK.match(state.src, state.pos, state.posMax)
    if not found or found[1] not in state.env.get("notes", ()):
        return False
    if not silent:
        state.push("note_mark", "a", 0).content = found[1]
    state.pos = found.end()
    return True


def _table(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """Parse a table as one token.

    The library's rule makes three for each cell, which take 500 times the file's size.
    """
    from markdown_it.rules_block.table import getLine, table

    if not table(state, start, end, True):
        return False
    if silent:
        return True
    enders, number = state.md.block.ruler.getRules("blockquote"), start + 2
    rows = [getLine(state, start)]
    while number < end and state.sCount[number] >= state.blkIndent and not state.isEmpty(number):
        row = getLine(state, number)
        if not row.startswith("|") and any(rule(state, number, end, True) for rule in enders):
            break
        rows.append(row)
        number += 1
    state.push("table", "table", 0).meta = {"rows": rows, "parser": state.md}
    state.line = number
    return True


def _table_parts(rows: list[str], parser: "MarkdownIt", env: Any) -> Iterator[str]:
    yield "<table>"
    for number, row in enumerate(rows):
        tag = "td" if number else "th"
        cells = re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", row.strip()))
        if INLINE_MARKUP.search(row):
            cells = [parser.renderInline(cell.replace("\\|", "|").strip(), env) for cell in cells]
        yield f"<tr><{tag}>{f'</{tag}><{tag}>'.join(cells)}</{tag}></tr>"
    yield "</table>"
