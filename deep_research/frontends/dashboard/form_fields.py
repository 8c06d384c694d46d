"""The fields that the two forms for a new report share. Each is saved until the report exists."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from deep_research.core.hashing import key_of
from deep_research.core.locales import locate
from deep_research.core.options import FILES_ENGINE, Options, combine, layered
from deep_research.core.records import Report
from deep_research.errors import InputError
from deep_research.evidence.reading import SUFFIXES
from deep_research.frontends.dashboard import autosave
from deep_research.frontends.dashboard.safe_html import show
from deep_research.frontends.dashboard.session import (
    attempt,
    go,
    has_problem,
    language,
    shown_in_browser,
    t,
)
from deep_research.frontends.dashboard.translation import BRANDS
from deep_research.frontends.dashboard.uploads import UploadField
from deep_research.messages import Message
from deep_research.providers.catalog import EXTRACTIVE, MODEL_PROVIDERS
from deep_research.service import ReportService, new_report_id
from deep_research.service.estimate import engines_of

OFFLINE = {
    "planner_provider": EXTRACTIVE,
    "writer_provider": EXTRACTIVE,
    "search_api": FILES_ENGINE,
}
MORE_OPTIONS = (
    "wishes",
    "words",
    "must_read",
    "lenders",
    "paths",
    "token_budget",
    "max_tokens",
    "planner_provider",
    "planner_model",
    "writer_provider",
    "writer_model",
    "search_api",
    "time_range",
    "include_domains",
    "exclude_domains",
    "number_of_queries",
    "max_results",
)
"""These fields are under More options."""


class Form:
    """Draws a form's fields. Each begins empty, or with what was chosen for an `earlier` report."""

    def __init__(self, service: ReportService, name: str, earlier: Report | None) -> None:
        self.service = service
        self.id = earlier.id if earlier else name
        if earlier and earlier.version:
            # Sending clears what is saved, which must spare what was typed on the reading page.
            self.id += "/again"
        # The report has its id before the click, so that a second click finds it and adds none.
        self.report_id = st.session_state.setdefault("next_report", new_report_id())
        self.defaults = Options()
        self.settings = service.settings
        """A worker rereads the settings at each step, so the form must show them as they are now."""
        with attempt():  # With faulty settings the form is still shown, but not sent.
            self.defaults = service.default_options()
            self.settings = service.settings.reloaded()
        self.initial: dict[str, Any] = {}
        self.unshown: dict[str, Any] = {}
        """These search settings are passed on unchanged, since only other frontends offer them."""
        self._uploaded: list[Path] = []
        self._file_fields: list[UploadField] = []
        if earlier:
            self._begin_with(earlier)

    def _begin_with(self, report: Report) -> None:
        options = layered(report.defaults, report.options)
        config = options.get("search_api_config", {})
        paths = config.get("paths", [])
        uploads = self.service.settings.uploads_dir.resolve()
        self._uploaded = [p for p in map(locate, paths) if p.is_relative_to(uploads)]
        web = report.chosen.web_engines
        self.unshown = {name: config.get(name) for name in ("search_depth", "topic")}
        self.initial = config | {n: v for n, v in options.items() if v != EXTRACTIVE} | vars(report)
        self.initial |= {
            "wishes": report.instructions,
            "must_read": "\n".join(report.sources),
            "paths": "\n".join(p for p in paths if locate(p) not in self._uploaded),
            "offline": report.chosen.writer_provider == EXTRACTIVE,
            "web_too": bool(web and paths),
            "search_api": [name for name in report.chosen.engines if name != FILES_ENGINE]
            if "search_api" in options
            else [],
        }

    def field(self, name: str, empty: Any, draw: Callable[..., Any]) -> Any:
        return autosave.field(self.id, name, self.initial.get(name) or empty, draw)

    def choice(
        self, name: str, empty: Any, draw: Callable[..., Any], listed: Container[str]
    ) -> Any:
        """Draw a field with a fixed list of choices, as a separate widget for each language.

        The browser sends a choice's label, which means nothing once the language has changed.
        """

        def valid(value: Any) -> bool:
            chosen = value if isinstance(value, list) else [value]
            return all(item in listed for item in chosen if item)

        initial = self.initial.get(name) or empty
        return autosave.field(self.id, name, initial, draw, f"-{language()}", valid)

    def line(self, name: str, usual: object = None) -> str:
        """Draw a one-line text field, with the `usual` value as its placeholder."""
        initial = self.initial.get(name) or ""
        initial = ", ".join(initial) if isinstance(initial, list | tuple) else str(initial)
        hint = None if usual is None else str(usual)
        return autosave.text_input(self.id, name, t(name), initial, placeholder=hint).strip()

    def area(self, name: str, **options: Any) -> str:
        return str(self.field(name, "", partial(st.text_area, t(name), **options)))

    def toggle(self, name: str, label: str) -> bool:
        return bool(self.field(name, False, partial(st.toggle, label)))

    def select(self, name: str, choices: Mapping[str, str], usual: str) -> str | None:
        # With a first choice Streamlit offers no way back to none, so that is a choice too.
        listed = {"": usual, **choices}
        if initial := self.initial.get(name):
            listed.setdefault(initial, initial)

        def draw(key: str, value: str) -> str:
            place = list(listed).index(value) if value in listed else 0
            names = listed.__getitem__
            picked = st.selectbox(t(name), list(listed), place, names, key, filter_mode=None)
            # Just after a change of language, Streamlit may hand back a label of the other one.
            return picked if picked in listed else value

        return self.choice(name, "", draw, listed) or None

    def documents(self, label: str) -> UploadField:
        files = UploadField(self.id, "documents", self._uploaded)
        files.draw(label, sorted(SUFFIXES))
        self._file_fields.append(files)
        return files

    def one_file(self, label: str, suffixes: Sequence[str]) -> UploadField:
        file = UploadField(self.id, "file")
        file.draw(label, suffixes, only_one=True)
        self._file_fields.append(file)
        return file

    def paths(self) -> list[str]:
        if not (self.service.settings.docs_dirs or self.initial.get("paths")):
            return []
        return [line for line in self.area("paths").splitlines() if line.strip()]

    def model(self, role: str) -> dict[str, Any]:
        """Draw the fields for a role's provider and model, and return the options that are set."""
        left, right = st.columns(2)
        provider, model = f"{role}_provider", f"{role}_model"
        names = {name: BRANDS.get(name) or t(f"provider.{name}") for name in MODEL_PROVIDERS}
        usual = t("default", name=names.get(getattr(self.defaults, provider), t("offline.short")))
        with left:
            chosen = given({provider: self.select(provider, names, usual)})
        now = combine(self.defaults.model_dump(), chosen)
        preset = MODEL_PROVIDERS.get(getattr(now, provider))
        with right:
            name = self.line(model, getattr(now, model) or (preset and preset.default_model))
        return chosen | given({model: name})

    def more(self) -> Any:
        """Return the expander for More options. It is open if any field in it is filled in.

        Such a field will be used, so it must be in sight.
        """
        filled = any(autosave.get(self.id, name, self.initial.get(name)) for name in MORE_OPTIONS)
        key = f"options-{self.id}"
        # This is decided once, or it would fold while its last field is being emptied.
        unfolded = st.session_state.setdefault(f"unfolded-{key}", filled)
        return st.expander(t("options"), unfolded, key=key)

    def no_key(self, options: Mapping[str, Any], without: str) -> None:
        """Show a notice if a key is missing. `without` says what this form can do with no key."""
        providers = {name: value for name, value in options.items() if name.endswith("_provider")}
        with attempt():
            if missing := self.service.missing_keys(providers):
                lines = [f"{name}={t('no_key.value')}" for name in missing]
                show("no_key", lines, self.settings.where(*missing), without)

    def send(
        self, label: str, start: Callable[[], object], answer: Callable[[], object] | None = None
    ) -> None:
        """Draw the button that calls `start`, and one for any quick `answer`. Each opens the report.

        What a form does follows from its fields, its files and the settings. The click brings the
        fields along. It is refused unless the files and settings are those that the page showed.
        """
        with st.container(horizontal=True, vertical_alignment="bottom"):
            clicked = st.button(label, "plan", type="primary", icon=":material/arrow_forward:")
            if answer and st.button(
                t("quick_answer"), "quick-answer", t("quick_answer.help"), icon=":material/bolt:"
            ):
                clicked, start = True, answer
        same_files = [field.matches_screen() for field in self._file_fields]
        settings = self._settings_digest()
        same_settings = shown_in_browser(f"settings-{self.id}", settings) == settings
        if not clicked or has_problem():  # Perhaps a file could not be kept.
            return
        with attempt():
            if not all(same_files):
                raise InputError(Message("dashboard.documents.changed"))
            if not same_settings:
                raise InputError(Message("dashboard.settings.changed"))
            with st.spinner(t("starting")):
                start()
                go(report=self.report_id)
                autosave.clear(self.id)
            st.rerun()

    def _settings_digest(self) -> str:
        """Return a digest of the settings that decide the form's fields and where its text goes."""
        engines = engines_of(self.defaults, self.settings)
        takes_paths = bool(self.service.settings.docs_dirs)
        return key_of(self.defaults.model_dump(mode="json"), engines, takes_paths)


def leave() -> None:
    """Forget the form that was open, so that the next one is for another report."""
    for key in list(st.session_state):
        if key == "next_report" or str(key).startswith("unfolded-"):
            del st.session_state[key]


def number(name: str, typed: str, least: int, most: int) -> int | None:
    """Return the whole number in a text field, or raise if it is not one in the range.

    Streamlit's own field for numbers holds a wrong one back, and sends the last good one.
    """
    if not typed:
        return None
    digits = typed.replace(",", "")
    if not (digits.isdecimal() and len(digits) < 20 and least <= int(digits) <= most):
        label = Message(f"dashboard.{name}")
        raise InputError(Message("dashboard.not_a_number", label=label, least=least, most=most))
    return int(digits)


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries whose value is not empty."""
    return {name: value for name, value in values.items() if value}
