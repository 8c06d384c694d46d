import io
import zipfile

import pytest

from deep_research.errors import UnreadableError
from deep_research.evidence import read_document


def book(**more):
    members = {
        "META-INF/container.xml": '<container><rootfile full-path="b/p.opf"/></container>',
        "b/p.opf": '<package><creator>Ann</creator><item id="a" href="a%20.xhtml"/>'
        '<item id="b" href="b.xhtml"/><item id="c" href="c.xhtml"/>'
        '<itemref idref="b"/><itemref idref="a"/><itemref idref="c"/></package>',
        "b/a .xhtml": "<html><head><title/><script/></head><body><p>Second.</p></body></html>",
        "b/b.xhtml": '<?xml version="1.0"?><html><title>b</title><h1>One</h1><p>First.</p></html>',
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in (members | more).items():
            archive.writestr(name, text)
    return read_document(packed.getvalue(), "file:///a.epub")


def test_book_is_read_in_order_and_names_a_lost_chapter():
    document = book()
    assert (document.author, document.text) == ("Ann", "# One\n\nFirst.\n\nSecond.")
    assert "c.xhtml" in str(document.unread[0])


def test_protected_book_is_refused():
    with pytest.raises(UnreadableError, match="copy-protected"):
        book(**{"META-INF/encryption.xml": '<e><CipherReference URI="b/b.xhtml"/></e>'})
