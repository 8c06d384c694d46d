from dataclasses import replace

import pytest

from deep_research.core.records import Claim, Report, SavedPassage, Section
from deep_research.messages import verbatim

MARKUP = "<script>alert(1)</script> <img src=x> #panic() @label $113.37 and $115.40"
BODY = f"""\
Prices fell ⟦0:1,2⟧. They will **halve** by `2027` ⟦1:1⟧.⟦1:!⟧ Few agree ⟦2:3⟧.

{MARKUP} ![chart](https://pictures.example/a.png) [click](javascript:alert)

### Drivers

1. Cells
   - Lithium
2. Scale

Then:

1. Again

> Quoted words.

```
if a < b:
    pass
```

| Place | Size |
| --- | --: |
| Texas | 4 GW ⟦3:2⟧⟦3:!⟧ |
| Ohio | 1 GW |
"""


@pytest.fixture
def markup():
    return MARKUP


@pytest.fixture
def passages():
    text = "The year was calm. Prices fell to a record low. Nobody was surprised."
    return {
        1: SavedPassage(
            1, "https://a.example/p?x=1&y=2", "Survey", text, "2026-01-02", "a.example"
        ),
        2: SavedPassage(2, "file:///notes/my%20grid.md", "Notes", "Texas has 3 GW."),
        3: SavedPassage(3, "javascript:alert(1)", MARKUP, MARKUP),
        4: SavedPassage(4, "https://uncited.example/", "Uncited", "Something else."),
    }


@pytest.fixture
def report():
    """Every kind of block and verdict, with markup wherever text can come from outside."""
    claims = (
        Claim("Prices fell.", (1, 2), "supported", quotes=((1, 19, 47),)),
        Claim("They will halve by 2027.", (1,), "unsupported", verbatim(f"No year. {MARKUP}")),
        Claim("Few agree.", (3,), "unchecked"),
        Claim("Texas | 4 GW", (2,), "unsupported"),
    )
    sections = (Section(7, "Costs", text=BODY, claims=claims), Section(2, MARKUP, text="The end."))
    report = Report("r", "Topic", f"Grid {MARKUP}", "en", "2026-01-05", sections=sections)
    # The user gave the figures in its titles, which are therefore not flagged.
    return replace(report, instructions="Compare $113.37 with $115.40.")


@pytest.fixture
def reasoned(report):
    """A sum, a conflict and a conclusion, none of which failed."""
    quotes = ((1, 0, 18), (1, 48, 69))
    claims = (
        Claim("It doubled.", (1,), "supported", working=("6 / 3 = 2",), calculated=True),
        Claim("It was calm.", (1,), "supported", quotes=quotes, conflict="Notes says <b>not</b>."),
        Claim("So wait.", (), "analysis"),
    )
    text = "It doubled ⟦0:1⟧.⟦0:!⟧ It was calm ⟦1:1⟧.⟦1:!⟧ So wait.⟦2:!⟧"
    return replace(report, sections=(Section(1, "Sums", text=text, claims=claims),))


@pytest.fixture
def chinese():
    claims = (Claim("随着发展，年产量上升。", (1,), "supported"),)
    section = Section(1, "成本", text="随着**发展，**年产量上升⟦0:1⟧。", claims=claims)
    return Report("r", "储能", "储能电池", "zh", "2026-01-05", sections=(section,))
