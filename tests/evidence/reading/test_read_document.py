import io
import random
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import docx
import pytest

from deep_research.errors import UnreadableError
from deep_research.evidence import read_document

WEB, LOCAL = "https://www.example.org/get?id=1", "file:///notes/page.html"
SIMPLIFIED = "储能电站的成本在过去十年里下降了一半，这是电池产量上升的结果。"
TRADITIONAL = "儲能電站的成本在過去十年裡下降了一半，這是電池產量上升的結果。"
PROSE = [
    f"In year {n} the harbour recorded tides that rose higher than its wall. " * 3 for n in range(6)
]
BODY = "".join(f"<p>{paragraph}</p>" for paragraph in PROSE)


def blocks(source, url):
    data = source if isinstance(source, bytes) else source.encode()
    return read_document(data, url).text.split("\n\n")


def pdf(*pages, trailer=""):
    """A page is a list of lines; a line is its text, or (text, size)."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for page in pages:
        sized = [(line, 10) if isinstance(line, str) else line for line in page]
        drawn = "".join(f"/F {size} Tf 0 -{size + 2} Td ({text}) Tj " for text, size in sized)
        stream = f"BT 50 750 Td {drawn} ET"
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def archive(name, content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((SIMPLIFIED, name) for name in ("utf-8", "utf-8-sig", "gbk", "utf-16", "utf-32")),
        ("Tides follow the Moon.", "utf-16-le"),
        ("Tides follow the Moon.", "utf-16-be"),
        (TRADITIONAL, "big5"),
        (TRADITIONAL, "gbk"),
        ("锂电池储能", "gbk"),
        ("“Café” costs €3 – naïve, déjà vu.", "cp1252"),
        ("It is a café", "cp1252"),
        ("これは日本語で書かれた文章です。", "shift_jis"),
    ],
)
def test_unlabelled_text_is_decoded(text, encoding):
    assert blocks(text.encode(encoding), "file:///a.txt") == [text]


@pytest.mark.parametrize(
    ("text", "encoding", "meta", "header"),
    [
        (SIMPLIFIED, "gbk", "gbk", "text/html"),
        (SIMPLIFIED, "gbk", "gb2312", "text/html; charset=ISO-8859-1"),
        (SIMPLIFIED, "gbk", "utf-8", "text/html; charset=utf-8"),
        (SIMPLIFIED, "gbk", "big5", None),
        (SIMPLIFIED, "gbk", "hex", "text/html; charset=nonsense"),
        (SIMPLIFIED + "镕𠀀", "gb18030", "gb2312", None),
        (SIMPLIFIED, "utf-8", "gb2312", "text/html; charset=gb2312"),
        (TRADITIONAL, "big5", "big5", None),
        ("Приливы следуют за Луной.", "cp1251", "windows-1251", None),
    ],
)
def test_page_is_decoded_whatever_it_claims(text, encoding, meta, header):
    page = f'<html><head><meta charset="{meta}"></head><body><p>{text}</p></body></html>'
    assert read_document(page.encode(encoding), WEB, header).text == text


@pytest.mark.parametrize(
    ("markup", "date"),
    [
        (
            '<script type="application/ld+json">{"datePublished": "2023-01-02"}</script>',
            "2023-01-02",
        ),
        ("<p>发布时间：2022年5月6日</p>", "2022-05-06"),
        ('<meta name="date" content="March 4, 2021">', "2021-03-04"),
        ('<meta name="date" content="2021-13-45">', ""),
        ("<p>The flood of 2019-01-01. © 2020</p>", ""),
    ],
)
def test_date_is_given_only_when_stated(markup, date):
    assert read_document(f"<html>{markup}{BODY}".encode(), WEB).date == date


def test_title_is_clean_and_falls_back():
    page = f"<html><title>A\u202e\x01\n&#xFEFF;B</title>{BODY}"
    assert read_document(page.encode(), WEB).title == "A B"
    assert read_document(b"Hi.\n\n## Tides\n\nHigh.", "https://a.test/a.md").title == "Tides"
    assert read_document(b"High.", "file:///%E6%BD%AE.txt").title == "潮.txt"
    name = quote("潮汐观测记录.md".encode("gbk"))
    assert read_document(b"# Tides\n\nHigh.", f"file:///{name}").title == "潮汐观测记录.md"


def test_markdown_becomes_plain_blocks():
    source = (
        "---\ntitle: 'Tide notes'\ndate: 2024-02-03\n---\nCauses\n======\n\n"
        "The *Moon* [pulls](http://a.b) on\na List<Sea>. ![x](y.png)\n\n"
        "储能**发展，**很\n快。\n\n"
        "1. One\n   - Two\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n~~~\n# x [1]\n~~~\n"
    )
    document = read_document(source.replace("\n", "\r\n").encode(), "https://a.test/a.MD")
    assert (document.title, document.date) == ("Tide notes", "2024-02-03")
    assert document.text.split("\n\n") == [
        "# Causes",
        "The Moon pulls on a List<Sea>.",
        "储能发展，很快。",
        "1. One",
        "- Two",
        "| a | b |\n| 1 | 2 |",
        "```\n# x [1]\n```",
    ]


def test_fenced_code_in_text_is_left_alone():
    assert blocks("Run:\n```sh\na [1]\n  b\n```\n", "file:///a.txt") == [
        "Run:",
        "```\na [1]\n  b\n```",
    ]


def test_text_is_unwrapped():
    wrapped = f"{SIMPLIFIED[:20]}\r\n{SIMPLIFIED[20:]}"
    source = (
        f"Tides\n-----\nThe Moon pulls on the sea, as does\nthe Sun.\n* One\n* Two\n\n{wrapped}"
    )
    assert blocks(source, "file:///a.txt") == [
        "## Tides",
        "The Moon pulls on the sea, as does the Sun.",
        "- One",
        "- Two",
        SIMPLIFIED,
    ]


def test_pdf_is_known_by_its_bytes_and_unwrapped():
    page = [
        ("Tides of Brest", 20),
        "1 Causes",
        "The harbour wall was raised after the engineers had meas-",
        "ured every tide of the winter, and it has held since then.",
        "Brest and its outer harbour spring 6.1 7.3 5.9 6.6 7.0",
        "Cherbourg and its outer harbour neap 3.1 3.3 2.9 3.6",
        "1",
    ]
    document = read_document(pdf(page), WEB, "text/html")
    assert document.title == "Tides of Brest"
    assert document.text.split("\n\n") == [
        "# Tides of Brest",
        "## 1 Causes",
        "The harbour wall was raised after the engineers had measured every tide of the winter, "
        "and it has held since then.",
        *page[4:6],
    ]


def test_pdf_running_heads_and_page_numbers_go():
    pages = [["Harbour Review", f"The {name} tide.", f"{n}"] for n, name in enumerate("ABCD", 7)]
    text = read_document(pdf(*pages), WEB).text
    assert text.count("Harbour Review") == 1
    assert text.count("tide.") == 4
    assert not any(map(str.isdigit, text))


def test_pdfs_can_be_read_from_many_threads():
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda n: blocks(pdf([f"Tide {n}."]), WEB), range(40))
        assert list(found) == [[f"Tide {n}."] for n in range(40)]


def test_docx_keeps_headings_lists_and_tables_in_order():
    document, saved = docx.Document(), io.BytesIO()
    document.add_heading("潮汐", 1)
    table = document.add_table(2, 2)
    for index, text in enumerate(["Port", "Range", "Brest", "6 m"]):
        table.cell(*divmod(index, 2)).text = text
    document.add_paragraph("Spring", "List Bullet")
    document.add_paragraph("It rose.[2]")
    document.save(saved)
    assert blocks(saved.getvalue(), WEB) == [
        "# 潮汐",
        "| Port | Range |\n| Brest | 6 m |",
        "- Spring",
        "It rose.[2]",
    ]


def understated_archive():
    size = (10**6).to_bytes(4, "little")
    return archive("word/document.xml", bytes(10**6)).replace(size, (9).to_bytes(4, "little"))


LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>/ID[<00><00>]"
UNREADABLE = {
    "no text": lambda: b" \n",
    "without JavaScript": lambda: b"<html><script>start()</script><div id=app></div></html>",
    "binary data, not a document or text": lambda: random.Random(1).randbytes(5000),
    "larger than 25 MB": lambda: bytes(25 * 2**20 + 1),
    "encrypted": lambda: pdf(["Secret"], trailer=LOCK),
    "damaged PDF": lambda: b"%PDF-1.4\nnothing",
    "not a document": lambda: archive("a.txt", "a"),
    "unpacks to more than 100 MB": lambda: archive("word/document.xml", bytes(101 * 2**20)),
    "damaged .BadZipFile|more than it says": understated_archive,
    "password-protected": lambda: b"\xd0\xcf\x11\xe0" + bytes(100),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_unreadable_input_names_its_cause(cause):
    with pytest.raises(UnreadableError, match=cause):
        read_document(UNREADABLE[cause](), WEB)


@pytest.mark.slow
def test_parsers_load_late_and_quietly():
    script = (
        "import sys, deep_research.evidence as e\n"
        "print({'trafilatura', 'lxml', 'pypdfium2', 'docx'} & set(sys.modules))\n"
        "e.read_document(b'<p>Tide</p>', 'http://example.org')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert (done.stdout.strip(), done.stderr) == (b"set()", b"")


@pytest.mark.parametrize("markup", ["<!--", "<?x", '<!DOCTYPE "'])
def test_a_page_cut_before_its_first_tag_has_no_text(markup):
    with pytest.raises(UnreadableError, match="no text"):
        read_document(markup.encode(), WEB, "text/html")
