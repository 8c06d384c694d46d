from deep_research.messages import verbatim
from deep_research.providers.files import file_warnings


def test_one_warning_counts_and_names_what_was_skipped(engine, notes):
    for n in range(30):
        (notes / f"{n:02}.svg").write_bytes(b"\x89PNG")
    (notes / "empty.txt").touch()
    (notes / "huge.txt").write_bytes(b"a" * (25 * 2**20 + 1))
    assert list(map(str, engine().warnings)) == [
        "Skipped 32 files or folders. empty.txt: it has no text. huge.txt: it is larger than 25 MB. "
        "00.svg, 01.svg, 02.svg, 03.svg, 04.svg and 25 more: "
        "it is a drawing, a recording, a font or a style sheet."
    ]
    [gone] = engine(notes / "tides.md", notes / "gone").warnings
    assert str(gone) == "Skipped gone: it no longer exists."


def test_warnings_are_bounded():
    files = [(f"{n}.pdf", verbatim(f"Cause {n}.")) for n in range(1000)]
    parts = file_warnings.unread_parts([(name, [cause]) for name, cause in files])
    assert str(parts[0]) == "0.pdf was read only in part. Cause 0."
    assert len("".join(map(str, [*parts, *file_warnings.skipped(files)]))) < 1000
