"""Parts of a page that Streamlit redraws without the rest."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import streamlit as st

from deep_research.errors import DeepResearchError
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import error_text, t

P = ParamSpec("P")
REFRESH_SECONDS = 1


def fragment(draw: Callable[P, None], run_every: int | None = None) -> Callable[P, None]:
    """Make a part of the page that is redrawn alone, and so must show its own errors."""

    @wraps(draw)
    def guarded(*arguments: P.args, **keywords: P.kwargs) -> None:
        try:
            draw(*arguments, **keywords)
        except DeepResearchError as error:
            show("notice", "failed", t("problem"), error_text(error))

    return st.fragment(guarded, run_every=run_every)
