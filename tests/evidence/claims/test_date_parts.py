"""A date may be put together from a row's cells and its table's title."""

import pytest

from deep_research.evidence.claims.date_parts import months_chosen
from deep_research.evidence.claims.objections import missing_figures

TITLED = "支出表（2013年）\n| 月 | 日 | 金额 |\n| 1 | 2 | 4800 |\n| 3 | 6 | 587 |"
IN_CELLS = "| Year | Month | Day | Cost |\n| 2013 | 1 | 2 | 4800 |\n| 2014 | 3 | 6 | 587 |"


@pytest.mark.parametrize("passage", [TITLED, IN_CELLS])
def test_only_the_parts_of_one_row_make_a_date(passage):
    dates = ["2013年1月", "1月2日", "2 January 2013", "1月6日", "2013年2月", "2014年1月"]
    assert [date for date in dates if missing_figures(date, [passage])] == dates[3:]


def test_a_condition_names_only_the_months_that_it_keeps():
    conditions = ['("月" IN (1, 2))', '"month" = 5', '"月" != 7', '"金额" = 9']
    assert months_chosen(conditions) == ["1月", "2月", "5月"]
