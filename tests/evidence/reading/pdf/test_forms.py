import pytest
from evidence.reading.pdf.pdf_files import drawn

FIELD = "/Subtype/Widget/T(fee)"


def filled(printed, *annotations):
    """Each annotation is given as its left edge, its right edge and its keys."""
    notes = [f"<</Type/Annot/Rect[{a} 696 {b} 712]{keys}>>" for a, b, keys in annotations]
    listed = " ".join(f"{n} 0 R" for n in range(5, 5 + len(notes)))
    return drawn(f"BT /F 12 Tf 72 700 Td {printed} ET", page=f"/Annots[{listed}]", more=notes)


@pytest.mark.parametrize(
    ("keys", "shown"),
    [
        (f"{FIELD}/FT/Tx/V(8450)", " 8450"),
        (f"{FIELD}/FT/Tx/V<FEFF516B5343>", " 八千"),
        ("/Subtype/Widget/FT/Tx/V(8450)", " 8450"),
        ("/Subtype/Widget/Parent<</T(fee)/FT/Tx/V(8450)>>", " 8450"),
        (
            f"{FIELD}/FT/Tx/V(0.055)/AA<</F<</S/JavaScript/JS(AFPercent_Format\\(1,0\\))>>>>",
            " 5.5%",
        ),
        (f"{FIELD}/FT/Ch/Ff 131072/Opt[[(1)(Low)][(2)(High)]]/V(2)", " High"),
        ("/Subtype/FreeText/Contents(8450)", " 8450"),
        (f"{FIELD}/FT/Tx/V(8450)/F 2", ""),
        (f"{FIELD}/FT/Tx/Ff 8192/V(secret)", ""),
        ("/Subtype/Text/Contents(A closed comment)", ""),
    ],
)
def test_what_was_typed_follows_its_label(keys, shown):
    assert filled("(Fee:) Tj", (110, 300, keys)) == [f"Fee:{shown}"]


def test_an_entry_takes_the_place_of_its_blank():
    printed = "(I pay __________ euros a year.) Tj"
    assert filled(printed, (101, 169, f"{FIELD}/FT/Tx/V(8450)")) == ["I pay 8450 euros a year."]


def test_boxes_show_whether_they_are_ticked():
    boxes = [
        (left, left + 12, f"/Subtype/Widget/FT/Btn/T({left})/AS/{state}")
        for left, state in ((125, "Off"), (185, "On"))
    ]
    printed = "(Insured:) Tj 68 0 Td (Yes) Tj 60 0 Td (No) Tj"
    assert filled(printed, *boxes) == ["Insured: ☐ Yes ☒ No"]
