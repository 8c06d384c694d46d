"""What a user may ask of an export, beside its format."""

from collections.abc import Mapping
from dataclasses import dataclass, field

GB_T = "gb-t-7714"


@dataclass(frozen=True)
class SourceDetails:
    """What a bibliography needs of a source, beyond what its passages say."""

    author: str
    day: str


@dataclass(frozen=True)
class ExportOptions:
    style: str | None = None
    clean: bool = False
    """Without the tally, notes on method, reasons, quotations and links to files. Flags stay."""
    template: bytes | None = None
    """A Word file."""
    source_details: Mapping[str, SourceDetails] = field(default_factory=dict)
    """By the source's address."""

    @property
    def name(self) -> str:
        """Of the folder that keeps it apart from the usual export, whose name is empty."""
        parts = ("clean" * self.clean, self.style, "template" * (self.template is not None))
        return "-".join(filter(None, parts))


DEFAULT_OPTIONS = ExportOptions()
