from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deep_research.evidence.reading.number_formats import BUILT_IN, shown

ACCOUNTS = r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)'


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (1234.56 - 1234, "", "0.56"),
        (123456789012.34, "", "123456789012.34"),
        (-1200, "@", "-1200"),
        (0, "", "0"),
        (0.1234, "0.0%", "12.3%"),
        (12, '0"%"', "12%"),
        (1.005, "0.00", "1.01"),
        (2.5, "0", "3"),
        (0.5, "#.##", "0.5"),
        (-0.001, "0.00", "0.00"),
        (-1234.5, ACCOUNTS, "$(1,234.50)"),
        (0, ACCOUNTS, "$-"),
        (-5, "[$€-407]#,##0.00", "-€5.00"),
        (-5, "0.0;[Red]0.0", "-5.0"),
        (-5, '"$"0;[Red]"$"0', "-$5"),
        (-5, "▲0;▼0", "▼5"),
        (1234567, "#,##0,", "1,235"),
        (1234567, '0.0,,"M"', "1.2M"),
        (123456, '0!.0,"万元"', "12.3万元"),
        (123456789, r'0\.00,,"亿"', "1.23亿"),
        (2500, '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', "2.5K"),
        (-25, '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', "-25"),
        (-2500, '[<=-1000]0.0,"K";0', "-2.5K"),
        (12345, "0.00E+00", "1.23E+04"),
        (1.75, "# ?/?", "1 3/4"),
        (0.375, "?/8", "3/8"),
        (42, "00000", "00042"),
        (5551234, "000-0000", "555-1234"),
        (3.5, "0.0 m", "3.5 m"),
        (3.5, 'General" kg"', "3.5 kg"),
        (45366, BUILT_IN[14], "2024-03-15"),
        (45366, 'yyyy"年"m"月"d"日" aaaa', "2024年3月15日 星期五"),
        (45366, "[$-409]mmm\\-yy;@", "Mar-24"),
        (45366, "[$-411]ge.m.d", "2024-03-15"),
        (45366.5625, "d/m/yyyy h:mm AM/PM", "15/3/2024 1:30 PM"),
        (1.5, "[h]:mm:ss", "36:00:00"),
        (61.5 / 86400, "mm:ss.0", "01:01.5"),
        (1e12, "yyyy", "1000000000000"),
    ],
)
def test_number_is_written_as_its_cell_shows_it(value, code, text):
    assert shown(value, code) == text


@given(
    st.decimals(-(10**12), 10**12, places=2), st.sampled_from(["", "#,##0.00", "0.00;[Red]0.00"])
)
def test_amount_keeps_its_value(amount, code):
    assert Decimal(shown(float(amount), code).replace(",", "")) == amount


@given(st.dates(date(1904, 1, 1)))
def test_both_date_systems(day):
    assert shown((day - date(1899, 12, 30)).days, "yyyy-mm-dd") == day.isoformat()
    assert shown((day - date(1904, 1, 1)).days, "yyyy-mm-dd", from_1904=True) == day.isoformat()


@given(st.floats(), st.text('0#?.,%/ ;"\\[]<>=$-+Eeymdhs:@_*8', max_size=12))
def test_any_code_gives_text(value, code):
    assert isinstance(shown(value, code), str)
