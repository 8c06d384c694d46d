"""Defines what a user may ask of an export, beside its format."""

from collections.abc import Mapping
from dataclasses import dataclass, field

LAYOUTS = ("report", "memo")
GB_T_2025, GB_T, APA = "gb-t-7714-2025", "gb-t-7714", "apa"
STYLES = {GB_T_2025: "GB/T 7714-2025", GB_T: "GB/T 7714-2015", APA: "APA 7"}
"""These are the styles of references with their names, in the order in which they are offered."""


@dataclass(frozen=True)
class SourceDetails:
    """These are what a bibliography needs of a source, beyond what its passages say."""

    author: str
    day: str
    """This is the date on which the source was read."""


@dataclass(frozen=True)
class ExportOptions:
    style: str | None = None
    clean: bool = False
    """A clean export has no tally, notes on method, reasons, quotations or links to files.

    It keeps its flags.
    """
    template: bytes | None = None
    """This is a Word file whose styles and page layout the export takes over."""
    source_details: Mapping[str, SourceDetails] = field(default_factory=dict)
    """These are keyed by the source's address."""
    pictures: Mapping[str, bytes] = field(default_factory=dict)
    """These are the images that cited passages were read from, by key."""
    layout: str | None = None
    """This is one of `LAYOUTS`, or None to choose by the report's length."""
    to: str = ""
    """This takes the place of the report's own reader."""
    author: str = ""
    organization: str = ""

    @property
    def name(self) -> str:
        """Return the name of the subfolder for exports with these options, or "" for the defaults."""
        parts = (
            "clean" if self.clean else "",
            self.style,
            "" if self.template is None else "template",
            self.layout,
            "named" if self.to or self.author or self.organization else "",
        )
        return "-".join(filter(None, parts))


DEFAULT_OPTIONS = ExportOptions()
