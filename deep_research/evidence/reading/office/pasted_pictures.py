"""Finds the pictures that were pasted into a Word or PowerPoint file, and opens them again."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

from deep_research.core.hashing import key_of
from deep_research.errors import UnreadableError
from deep_research.evidence.document import Picture
from deep_research.evidence.reading.archive import Archive
from deep_research.evidence.reading.office.package import Package, PackagePart, child, integer
from deep_research.evidence.reading.picture_files import PICTURE_SUFFIXES, whole_image
from deep_research.messages import Message

if TYPE_CHECKING:
    from PIL.Image import Image

CENTIMETRE = 360_000
LEAST_AREA = 12 * CENTIMETRE**2
"""A picture that is shown smaller than this is a logo or an icon."""
WHOLE_SIDE = 100_000
"""A crop is given in such parts of a side."""


def pasted_picture(element: Element, part: PackagePart) -> Picture | None:
    """Return the picture that a `pic` or an `imagedata` element shows, if it is worth reading."""
    media = part.target(element.get("r:id") or child(element, "blipFill/blip").get("r:embed"))
    extent = child(element, "spPr/xfrm/ext")
    if 0 < integer(extent.get("cx")) * integer(extent.get("cy")) < LEAST_AREA:
        return None
    if not media.name.lower().endswith(PICTURE_SUFFIXES) or not part.package.size(media.name):
        return None
    margins = child(element, "blipFill/srcRect")
    crop = tuple(max(integer(margins.get(side)), 0) for side in "ltrb")
    if max(crop[0] + crop[2], crop[1] + crop[3]) >= WHOLE_SIDE:
        return None
    picture = Picture("", part=media.name, crop=crop)
    return replace(picture, key=_key(part.package, picture))


def images_in_office_file(archive: Archive, pictures: Sequence[Picture]) -> Iterator["Image"]:
    """Yield each picture as the file shows it, without what was cropped away."""
    package = Package(archive)
    for picture in pictures:
        if _key(package, picture) != picture.key:
            raise UnreadableError(Message("unreadable_changed"))
        image = whole_image(io.BytesIO(b"".join(package.pieces(picture.part))))
        left, top, right, bottom = (
            margin * side // WHOLE_SIDE
            for margin, side in zip(picture.crop, image.size * 2, strict=True)
        )
        yield image.crop((left, top, image.width - right, image.height - bottom))


def _key(package: Package, picture: Picture) -> str:
    digest = hashlib.sha256()
    for piece in package.pieces(picture.part):
        digest.update(piece)
    return key_of(digest.hexdigest(), *picture.crop)
