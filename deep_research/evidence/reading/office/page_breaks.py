"""Follows the pages of a Word file, which records at most where they broke when last saved."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from deep_research.evidence.document import Block
from deep_research.evidence.text import count_tokens

SURELY_A_PAGE = 700
LINE_TOKENS = 20


@dataclass(frozen=True)
class PagePosition:
    page: int = 1
    at_top: bool = True
    """This is true just after the writer's own break, where Word may record the same one again."""

    def broken(self) -> "PagePosition":
        return PagePosition(self.page + 1)

    def on_new_page(self) -> "PagePosition":
        return self if self.at_top else self.broken()

    def recorded(self) -> "PagePosition":
        return PagePosition(self.on_new_page().page, at_top=False)


def with_true_pages(
    blocks: Sequence[Block], counted: int, stated: int, recorded: bool
) -> Sequence[Block]:
    """Return the blocks, without page numbers unless every page break was counted."""
    if stated > 1:
        true = counted == stated
    else:
        # A file that no word processor has laid out states one page, or none.
        true = recorded or (counted > 1 and _fullest(blocks) <= SURELY_A_PAGE)
    return blocks if true else [replace(block, page=None, row_pages=()) for block in blocks]


def _fullest(blocks: Sequence[Block]) -> int:
    sizes: Counter[int | None] = Counter()
    for block in blocks:
        sizes[block.page] += count_tokens(block.written()) + LINE_TOKENS * (len(block.rows) or 1)
    return max(sizes.values(), default=0)
