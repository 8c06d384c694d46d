"""Shows text from users, models and pages as escaped HTML, and adds the styles and the script.

Streamlit reads Markdown, LaTeX, emoji codes and images in nearly every label and message, and no
escaping turns all of that off. So such text goes only through the macros of the `.html.j2` files,
which escape it, or into the value of a field.
"""

import hashlib
import json
from pathlib import Path

import streamlit as st
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from deep_research.export.html import stylesheet
from deep_research.frontends.dashboard.session import language, message_text, t
from deep_research.frontends.dashboard.translation import clock
from deep_research.messages import Message, catalogue

HERE = Path(__file__).parent


_templates = Environment(
    loader=FileSystemLoader(HERE),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["t"] = t
_templates.filters["clock"] = clock


def show(macro: str, *arguments: object) -> None:
    """Draw a macro of `common.html.j2`, or with a name like `reading.tools`, of `reading.html.j2`."""
    file, _, name = macro.rpartition(".")
    html = getattr(_templates.get_template(f"{file or 'common'}.html.j2").module, name)(*arguments)
    st.html(f'<div class="ui" lang="{language()}">{html}</div>')


def run_page_script(view: str) -> None:
    """Run `page.js` whenever `view` or the language changes."""
    mark = hashlib.sha256(view.encode()).hexdigest()[:12]
    theirs = (Message(name) for name in catalogue() if name.startswith("streamlit."))
    words = {str(message): message_text(message) for message in theirs}
    script = (
        f"window.uiWords = {json.dumps(words)}; document.documentElement.lang = '{language()}';"
    )
    script += (HERE / "page.js").read_text("utf-8")
    with st.container(key="script"):
        st.html(f"<script>/* {mark} */ {script}</script>", unsafe_allow_javascript=True)


def apply_styles(upload_megabytes: int) -> None:
    # The uploader's own words are English and can't be set, so the stylesheet replaces them.
    words = (
        f':root {{ --ui-choose: "{t("documents.choose")}"; '
        f'--ui-kinds: "{t("documents.kinds", size=upload_megabytes)}"; '
        f'--ui-uploading: "{t("documents.uploading")}"; '
        f'--ui-refused: "{t("documents.refused", size=upload_megabytes)}"; }}'
    )
    st.html(f"<style>{stylesheet()}{(HERE / 'style.css').read_text('utf-8')}{words}</style>")
