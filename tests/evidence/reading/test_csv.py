import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deep_research.evidence import read_document
from deep_research.evidence.reading.csv import read_delimited


def read_text(text, name="a.csv"):
    return read_document(text.encode(), f"file:///{name}")


def shape(document):
    return [block.rows or (block.kind, block.text) for block in document.blocks]


@pytest.mark.parametrize(
    "text",
    [
        "Item;Price\nPump;1250,5\nValve;3,1\n",
        "Prices, net\nBy Ann, Bo\n\nItem;Price\r\nPump;1250,5\r\nValve;3,1",
        'sep=!\nItem!Price\nPump!"1250,5"\nValve!3,1\n',
        'Item, Price,\nPump, "1250,5",\n\nValve, "3,1",\n',
        "Item\tPrice\n---\t---\nPump\t1250,5\nValve\t3,1\n",
        "Item^Price\nPump^1250,5\nValve^3,1\n",
        "<table><tr><th>Item<th>Price<tr><td>Pump<td>1250,5<tr><td>Valve<td>3,1</td></table>",
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.xls"])
def test_any_separator_under_any_name(text, name):
    assert shape(read_text(text, name))[-1] == (
        ("Item", "Price"),
        ("Pump", "1250,5"),
        ("Valve", "3,1"),
    )


def test_one_column_is_not_cut_at_its_decimal_commas():
    assert shape(read_text("Price\n1,5\n2,5\n")) == [(("Price",), ("1,5",), ("2,5",))]


def test_faulty_rows_cost_only_themselves():
    document = read_text('a,b,c\n"x,1,2\ny,3,4\nz,5,6\nw,1,250,7\n')
    assert "| y | 3 | 4 |" in document.text
    assert "first row 5" in str(document.unread[0])


values = st.text('ab水1.,;|" ', min_size=1, max_size=6).map(
    lambda text: " ".join(f"x{text}".split())
)


@given(st.lists(st.tuples(values, values, values), max_size=5), st.sampled_from(",;\t|"))
def test_written_csv_is_read_back(rows, separator):
    rows = (("name", "kind", "note"), *rows)
    csv.writer(saved := io.StringIO(), delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)
    assert read_delimited(saved.getvalue()).blocks[0].rows == rows
