"""Old Office files are read through LibreOffice, with their figures as they were."""

import io
import os
import shutil
import subprocess
import sys
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from deep_research.errors import UnreadableError
from deep_research.evidence import read_document
from deep_research.evidence.reading import libreoffice
from deep_research.evidence.reading.libreoffice import Conversion, convert

RTF = rb"{\rtf1\ansi\ansicpg936 There are 10{\super 6} \'b8\'f6.{\v  99}{\strike  98}\par}"
SPACES = {
    name: f"urn:oasis:names:tc:opendocument:xmlns:{space}:1.0"
    for name, space in [
        *((name, name) for name in ("office", "text", "table", "style", "script", "manifest")),
        ("draw", "drawing"),
        ("fo", "xsl-fo-compatible"),
        ("svg", "svg-compatible"),
    ]
} | {"xlink": "http://www.w3.org/1999/xlink", "of": "urn:oasis:names:tc:opendocument:xmlns:of:1.2"}
XMLNS = " ".join(f'xmlns:{name}="{space}"' for name, space in SPACES.items())
STYLES = "".join(
    f'<style:style style:name="{name}" style:family="text">'
    f'<style:text-properties style:text-position="{place}"/></style:style>'
    for name, place in (("up", "super 58%"), ("lifted", "20% 70%"))
)
POWERS = (
    '<text:p>From 10<text:span text:style-name="up">6</text:span> to '
    '10<text:span text:style-name="lifted">9</text:span> 个</text:p>'
)
PLACE = 'svg:x="1cm" svg:y="1cm" svg:width="20cm" svg:height="5cm"'
BODIES = {
    "text": POWERS,
    "presentation": f"<draw:page><draw:frame {PLACE}><draw:text-box>{POWERS}</draw:text-box>"
    "</draw:frame></draw:page>",
    "spreadsheet": '<table:table table:name="Counts"><table:table-row><table:table-cell>'
    f"{POWERS}</table:table-cell></table:table-row></table:table>",
}


def open_document(kind, body):
    media_type = f"application/vnd.oasis.opendocument.{kind}"
    entries = "".join(
        f'<manifest:file-entry manifest:full-path="{path}" manifest:media-type="{media}"/>'
        for path, media in (("/", media_type), ("content.xml", "text/xml"))
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", media_type)
        archive.writestr(
            "META-INF/manifest.xml", f"<manifest:manifest {XMLNS}>{entries}</manifest:manifest>"
        )
        archive.writestr(
            "content.xml",
            f'<office:document-content {XMLNS} office:version="1.2"><office:automatic-styles>'
            f"{STYLES}</office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}>"
            "</office:body></office:document-content>",
        )
    return file.getvalue()


def read(data, name):
    return read_document(data, f"file:///{name}").text


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture
def program():
    return libreoffice.find_program() or pytest.skip("needs LibreOffice")


@pytest.fixture
def stuck(tmp_path, monkeypatch):
    """Stand in for a LibreOffice that never ends, and return the file that gets its process id."""
    if not shutil.which("sh"):
        pytest.skip("Windows has no shell scripts")
    script, noted = tmp_path / "soffice", tmp_path / "pid"
    script.write_text(
        f"#!/bin/sh\nsleep 100 &\necho $! > {noted}.new\nmv {noted}.new {noted}\nwait"
    )
    script.chmod(0o700)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setattr(libreoffice, "find_program", lambda: script)
    return noted


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "old", "name"),
    [
        ("text", Conversion("writer8", "doc"), "通知.wps"),
        ("presentation", Conversion("impress8", "ppt"), "a.dps"),
        ("spreadsheet", Conversion("calc8", "xls"), "a.et"),
    ],
)
def test_powers_stay_powers_in_open_and_binary_formats(program, kind, old, name):
    data = open_document(kind, BODIES[kind])
    assert "From 10^6 to 10^9 个" in read(data, "download")
    assert "From 10^6 to 10^9 个" in read(convert(data, old), name)


@pytest.mark.slow
def test_rtf_under_the_name_of_a_doc_is_read_as_it_shows(program):
    assert read(b"\r\n" + RTF, "a.doc") == "There are 10^6 个."


@pytest.mark.slow
def test_workbook_in_the_xml_of_2003(program):
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    rows = "".join(
        f'<Row><Cell><Data ss:Type="String">{name}</Data></Cell>'
        f'<Cell {formula}><Data ss:Type="{kind}">{value}</Data></Cell></Row>'
        for name, formula, kind, value in (
            ("Port", "", "String", "Fee"),
            ("North", 'ss:Formula="=RAND()"', "Number", 80.5),
        )
    )
    book = (
        f'<?xml version="1.0"?><Workbook xmlns="{space}" xmlns:ss="{space}">'
        f'<Worksheet ss:Name="Fees"><Table>{rows}</Table></Worksheet></Workbook>'
    )
    assert "| North | 80.5 |" in read(book.encode(), "a.xls")


@pytest.mark.slow
def test_no_link_is_followed_and_saved_values_stay(program, tmp_path):
    asked = []

    class Site(BaseHTTPRequestHandler):
        def parse_request(self):
            asked.append(self.raw_requestline)
            return super().parse_request()

    (other := tmp_path / "other.txt").write_text("Another file", "utf-8")
    with HTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.png"
        picture = f'<draw:frame {PLACE}><draw:image xlink:href="{url}"/></draw:frame>'
        sections = "".join(
            f'<text:section text:name="s{n}"><text:section-source xlink:href="{link}"/>'
            f"<text:p>Saved {n}{picture}</text:p></text:section>"
            for n, link in enumerate((url, other.as_uri()))
        )
        cell = (
            "<table:table><table:table-row><table:table-cell "
            f'table:formula="of:=COM.MICROSOFT.WEBSERVICE(&quot;{url}&quot;)"/>'
            '<table:table-cell office:value-type="float" table:formula="of:=IF(2>1;1;0)" '
            'office:value="42"><text:p>42</text:p></table:table-cell></table:table-row></table:table>'
        )
        field = (
            rf'{{\rtf1 Saved{{\field{{\*\fldinst INCLUDEPICTURE "{url}" \\d}}{{\fldrslt}}}}\par}}'
        )
        try:
            assert read(open_document("text", sections), "a.odt") == "Saved 0\n\nSaved 1"
            assert "42" in read(open_document("spreadsheet", cell), "a.ods")
            assert read(field.encode(), "a.rtf") == "Saved"
        finally:
            server.shutdown()
    assert not asked


@pytest.mark.slow
def test_hidden_section_is_left_out(program):
    hidden = '<text:section text:name="old" text:display="none"><text:p>99</text:p></text:section>'
    assert read(open_document("text", f"{hidden}<text:p>120</text:p>"), "a.odt") == "120"


@pytest.mark.slow
def test_damaged_file_is_refused(program):
    with pytest.raises(UnreadableError, match=r"LibreOffice could not open it.*\.docx"):
        read(open_document("text", "<text:p>Never closed"), "a.odt")


@pytest.mark.parametrize(("kind", "suffix"), [("text", "docx"), ("presentation", "pptx")])
def test_without_libreoffice_the_error_says_what_to_do(monkeypatch, kind, suffix):
    monkeypatch.setattr(libreoffice, "find_program", lambda: None)
    with pytest.raises(UnreadableError, match=f"install LibreOffice.*save it as .{suffix}"):
        read(open_document(kind, BODIES[kind]), "a")


def test_program_is_found_in_windows_usual_folder(tmp_path, monkeypatch):
    (installed := tmp_path / "LibreOffice" / "program" / "soffice.exe").parent.mkdir(parents=True)
    installed.touch(0o700)
    monkeypatch.setenv("PROGRAMFILES", str(tmp_path))
    monkeypatch.setattr(libreoffice, "sys", type("Windows", (), {"platform": "win32"}))
    monkeypatch.setattr(libreoffice, "_registered_folders", list)
    assert libreoffice.find_program() == installed


def test_conversion_that_never_ends_is_stopped(stuck, monkeypatch):
    monkeypatch.setattr(libreoffice, "MAX_SECONDS", 1)
    with pytest.raises(UnreadableError) as raised:
        read(RTF, "a.rtf")
    assert raised.value.message.id == "unreadable_reading_slow"
    assert not os.listdir(os.environ["TMPDIR"])  # noqa: PTH208


def test_killed_reader_leaves_no_process_and_no_copy(stuck):
    code = (
        "from deep_research.evidence.reading import libreoffice as office;"
        f"office.find_program = lambda: {str(stuck.with_name('soffice'))!r};"
        "office.convert(b'Private', office.Conversion('Text', 'docx'))"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as reader:
        wait_for(stuck.exists)
        reader.kill()
    wait_for(lambda: has_ended(int(stuck.read_text("utf-8"))))
    wait_for(lambda: not any(stuck.with_name("scratch").iterdir()))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.rtf", "a.wps"])
def test_a_draft_is_converted_with_its_notes(program, install, name):
    data = rb"{\rtf1 The fee is 450 crowns.{\super\chftn}{\footnote\chftn  Port Report, 2020.}\par}"
    if name == "a.wps":
        data = convert(data, Conversion("Rich Text Format", "doc"))
    report_id = install.service.check_draft(upload=(name, data)).report_id
    text = install.rows(report_id).runs[0].request.text
    assert "450 crowns.[^f" in text and "Port Report" in text
