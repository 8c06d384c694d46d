"""Settings and documents mean the same in any encoding and with any line ends."""

import codecs

import pytest

from deep_research.core.settings import Settings
from deep_research.evidence import read_document
from deep_research.providers.files.discovery import read_file

ENCODINGS = {
    "utf-8": lambda text: text.encode(),
    "Notepad's BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "GBK": lambda text: text.encode("gb18030"),
}
saved_as = pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
line_ends = pytest.mark.parametrize("end", ["\n", "\r\n"], ids=["LF", "CRLF"])


@saved_as
@line_ends
@pytest.mark.parametrize("form", ["{}={}", '{}="{}"', "  {} = '{}'  # 注释", "$env:{} = “{}”"])
def test_env_file(tmp_path, encode, end, form):
    values = {"DEEPSEEK_API_KEY": "sk-123", "SSL_CERT_FILE": r"C:\new\我的 文档\test.pem"}
    lines = [form.format(*pair) for pair in values.items()]
    lines.append('DEEP_RESEARCH_SEARCH_API_CONFIG={"max_results":\xa08}')
    (tmp_path / ".env").write_bytes(encode(end.join(lines)))
    settings = Settings.load({"DEEP_RESEARCH_DATA_DIR": str(tmp_path)})
    assert {name: settings.get(name) for name in values} == values
    assert settings.option_defaults() == {"search_api_config": {"max_results": 8}}


@saved_as
@line_ends
@pytest.mark.parametrize(
    ("name", "form"),
    [("a.md", "{}\n\n{}"), ("我的 笔记.TXT", "{}\n\n{}"), ("a.html", "<p>{}</p>\n<p>{}</p>")],
)
def test_document(tmp_path, encode, end, name, form):
    chinese, english = (
        "潮汐是由月球和太阳的引力引起的。芬迪湾的潮差达到16米。",
        "Tides reach 16 metres.",
    )
    text = form.format(chinese, f"\x1b[32m{english}\x1b[0m").replace("\n", end)
    (tmp_path / name).write_bytes(encode(text))
    assert read_file(tmp_path / name).text == f"{chinese}\n\n{english}"


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.csv", "a.html"])
@pytest.mark.parametrize("stray", [b"\xa0", "年".encode()[:2]])
@pytest.mark.parametrize("text", ["营业收入为52亿元", "“Café” costs €3", "The fee is €5"])
def test_stray_byte_costs_only_itself(tmp_path, name, stray, text):
    (tmp_path / name).write_bytes(f"{text}\n\n".encode() + stray + b"\n")
    assert text in read_file(tmp_path / name).text


def test_broken_character_does_not_garble_a_page_in_gbk(tmp_path):
    head = b'<meta charset="gb2312"><meta name="description" content="\xb8">'
    (tmp_path / "a.html").write_bytes(head + "<p>每月的停泊费为99元</p>".encode("gbk"))
    assert read_file(tmp_path / "a.html").text == "每月的停泊费为99元"


@pytest.mark.parametrize(
    "header",
    ["日期,金额", "编号,价格", "序号,值", "部门,预算", "学校,时间", "状态,值", "专业,小时"],
)
def test_few_chinese_words_above_many_figures(tmp_path, header):
    rows = "".join(f"2024-03-01,{37 * n}\r\n" for n in range(200))
    (tmp_path / "a.csv").write_bytes(f"{header}\r\n{rows}".encode("gbk"))
    assert ",".join(read_file(tmp_path / "a.csv").blocks[0].rows[0]) == header


@pytest.mark.parametrize("name", ["a.txt", "a.html"])
@pytest.mark.parametrize("stray", [b"\xff", b"\xb8", b"\x80"])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "港务局今年调整了收费标准，每月的停泊费为99元。"),
        ("big5", "港務局今年調整了收費標準，每月的停泊費為99元。"),
    ],
)
def test_stray_byte_in_undeclared_chinese(tmp_path, name, stray, encoding, text):
    line = f"{text}\n\n".encode(encoding)
    (tmp_path / name).write_bytes(line + stray + b"\n\n" + line)
    document = read_file(tmp_path / name)
    assert document.text.count(text) == 2
    assert [message.id for message in document.unread] == ["encoding_in_doubt"]


@pytest.mark.parametrize("lines", [1, 40])
@pytest.mark.parametrize("text", ["£5", "Fee: £5", "5 µg", "20°C", "3 × 4", "¥500", "It’s ½ full"])
def test_a_few_western_signs(tmp_path, text, lines):
    (tmp_path / "a.txt").write_bytes(f"{text}\n\n".encode("cp1252") * lines)
    assert read_file(tmp_path / "a.txt").text.split("\n\n") == [text] * lines


@pytest.mark.parametrize(("text", "encoding"), [("5 zł", "cp1250"), ("да", "cp1251")])
def test_too_little_to_go_by_is_right_or_has_a_warning(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(f"Answer: {text}".encode(encoding))
    document = read_file(tmp_path / "a.txt")
    assert text in document.text or document.unread


@saved_as
def test_a_clear_encoding_has_no_warning(tmp_path, encode):
    (tmp_path / "a.txt").write_bytes(encode("港务局今年调整了收费标准，每月的停泊费为99元。"))
    assert read_file(tmp_path / "a.txt").unread == ()


def test_plain_text_is_read_in_the_encoding_that_its_server_states():
    data, kind = "Opłata: 5 zł".encode("cp1250"), "text/plain; charset=windows-1250"
    document = read_document(data, "https://example.org/fees.txt", kind)
    assert (document.text, document.unread) == ("Opłata: 5 zł", ())


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_needs_no_byte_order_mark(tmp_path, encoding):
    text = "Tides are high in the spring. 東京の潮は高いです。"
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_file(tmp_path / "a.txt").text == text


@pytest.mark.parametrize("text", ["да", "café", "itʼs", "cơm", "5 Ω", "αβ", "Հայ"])
def test_a_little_utf_8_that_would_also_be_gbk(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_file(tmp_path / "a.txt").text == text
