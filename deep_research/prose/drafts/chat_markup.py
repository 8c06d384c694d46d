"""Turns the markup in text that was copied from a chat into what the chat showed."""

import re

# ChatGPT wraps a widget in private characters, which some editors then strip.
_ENTITY = re.compile(
    r'\ue200?(?:product_)?entity\ue202?\["[^"\n]*", ?"((?:[^"\\\n]|\\.)*)"[^\]\n]*\]\ue201?'
)
_LINK = re.compile(r"\ue200(?:url|video)\ue202([^\ue201\ue202]*)\ue202([^\ue201]*)\ue201")
_CITATION = re.compile(
    r"\ue200?(?:file)?cite(?P<turns>(?:\ue202?turn\d+[a-z]+\d+)+)(?:[^\ue200\ue201\n]*\ue201)?"
    r"|:contentReference\[(?P<oaicite>oaicite:\d+)\]\{index=\d+\}|\[web:(?P<web>\d+)\]"
    r'|<grok:render [^<>]*>\s*<argument name="citation_id">(?P<grok>\d+)</argument>\s*</grok:render>'
)
_PICTURES_AND_MARKERS = re.compile(
    r"\ue200(?:i|image_group|navlist)\ue202[^\ue201]*\ue201|[\ue200-\ue206]"
    r"|\[cite_start\]|<img [^<>]*>"
)


def as_shown(text: str) -> str:
    """Return the text with names in place of widgets, and a footnote's mark for each citation."""
    text = _ENTITY.sub(lambda found: found[1].replace('\\"', '"'), text)
    text = _CITATION.sub(_as_notes, _LINK.sub(_as_link, text))
    return _PICTURES_AND_MARKERS.sub("", text)


def _as_link(found: re.Match[str]) -> str:
    words, target = found.groups()
    return f"[{words}](<{target}>)" if "://" in target else words


def _as_notes(found: re.Match[str]) -> str:
    if found["turns"]:
        return "".join(f"[^{name}]" for name in re.findall(r"turn\d+[a-z]+\d+", found["turns"]))
    return f"[^{found['oaicite'] or found['web'] or found['grok']}]"
