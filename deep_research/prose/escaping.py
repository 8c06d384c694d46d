"""Writes plain text so that CommonMark and GFM show it as it is, with few backslashes."""

import re

from deep_research.evidence.text import clean, one_line
from deep_research.prose.formulas import formula_at

_MARKUP = re.compile(
    r"""
      \\(?![^!-/:-@\[-`{-~\n])              # a backslash that would escape something
    | `
    | (?<![ ])[*~] | [*~](?![ ])            # between two spaces these are harmless
    | (?<![^\W_])_ | _(?![^\W_])            # and so is an underscore inside a word
    | (?<=\])\(
    | &(?=\#?\w{1,32};)
    | <(?=[A-Za-z/!?]) | <(?![^\s@]{0,40}[\s,\x80-\U0010ffff])  # a tag or an address
    | :(?=//) | (?<=\b[wW]{3})\.            # GFM would link these
    """,
    re.VERBOSE,
)
_BLOCK_START = re.compile(r"\d{1,9}(?=[.)](?:\s|$))|(?=[#>|\[]|[-+](?:\s|$)|[-=:|\s]+$)")
_LIKE_A_CITATION = re.compile(r"\[([1-9]\d*)\]")
_VARIABLE = re.compile(r"(?<![\w'’/.-])(?<!\d )(?:[a-z]|arr|argv|args|buf|nums)$", re.ASCII)
_ENTITIES = {"<": "&lt;", "&": "&amp;"}


def escape_markdown(text: str) -> str:
    """Escape text that may start a line, so that none of it is markup, a mark or a citation."""
    lines = (line.strip() for line in clean(text).split("\n"))
    return "\n".join(escape_line_start(_escape_quotation(line)) for line in lines)


def escape_heading(text: str) -> str:
    """Put text on one line, and escape it to follow a heading's `#` signs."""
    return escape_heading_end(_escape_quotation(one_line(text)))


def escape_label(text: str) -> str:
    """Put text on one line, and escape it to go between a link's brackets."""
    return re.sub(r"[\[\]]", r"\\\g<0>", escape_inline(one_line(text)))


def escape_inline(text: str) -> str:
    """Escape a run of text inside a line, whatever markup is written next to it."""
    return _MARKUP.sub(lambda m: _ENTITIES.get(m[0], "\\" + m[0]), ordinary_brackets(text))


def escape_line_start(markdown: str) -> str:
    """Keep a line of inline Markdown from opening a block."""
    found = _BLOCK_START.match(markdown)
    return f"{found[0]}\\{markdown[found.end() :]}" if found else markdown


def escape_heading_end(markdown: str) -> str:
    """Keep `#` signs at the end of a heading from being read as its closing markup."""
    return re.sub(r"(?<!\S)#+$", r"\\\g<0>", markdown)


def ordinary_brackets(text: str) -> str:
    """Replace the brackets of citation marks, which only our code may write, with plain ones."""
    return text.replace("⟦", "[").replace("⟧", "]")


def is_variable(before: str) -> bool:
    """Tell whether the text ends in a name that brackets would index."""
    return bool(_VARIABLE.search(before))


def _escape_quotation(text: str) -> str:
    escaped = _LIKE_A_CITATION.sub(r"\\[\1\\]", escape_inline(text))
    opens_formula = any(formula_at(escaped, found.start()) for found in re.finditer(r"\$", escaped))
    return escaped.replace("$", "\\$") if opens_formula else escaped
