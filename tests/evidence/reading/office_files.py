"""Builds Word and PowerPoint files part by part."""

import io
import zipfile
from xml.sax.saxutils import escape

from deep_research.evidence import read_document

USUAL, STRICT = "http://schemas.openxmlformats.org/{}/2006/{}", "http://purl.oclc.org/ooxml/{}/{}"


def read(parts, links, family="wordprocessingml", space=USUAL):
    """`parts` maps a name to its root's tag and content, and `links` to targets by their kind."""
    related = space.format("officeDocument", "relationships")
    spaces = f'xmlns="{space.format(family, "main")}" xmlns:r="{related}"'
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, (tag, xml) in parts.items():
            archive.writestr(name, f"<{tag} {spaces}>{xml}</{tag.split()[0]}>")
        for name, targets in links.items():
            folder, _, file = name.rpartition("/")
            xml = "".join(
                f'<Relationship Id="{kind}" Type="{related}/{kind}" Target="{target}"/>'
                for kind, target in targets.items()
            )
            archive.writestr(f"{folder}/_rels/{file}.rels".lstrip("/"), f"<all>{xml}</all>")
    return read_document(packed.getvalue(), "https://example.org/get")


def r(text, look=""):
    return f"<r><rPr>{look}</rPr><t>{escape(text)}</t></r>"


def p(*runs, settings=""):
    runs = (run if run.startswith("<") else r(run) for run in runs)
    return f"<p><pPr>{settings}</pPr>{''.join(runs)}</p>"


def texts(document):
    return [block.text for block in document.blocks]
