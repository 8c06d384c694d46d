"""Opens a picture file, and lays it out as pages and strips that are legible at a model's size."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, BinaryIO

from deep_research.core.hashing import key_of
from deep_research.errors import UnreadableError
from deep_research.evidence.document import Picture
from deep_research.evidence.reading.content import Content
from deep_research.messages import Message

if TYPE_CHECKING:
    from PIL.Image import Image

PICTURE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".gif", ".webp", ".bmp"),
    *(".tif", ".tiff", ".heic", ".heif", ".avif"),
)
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF")
"""Pillow knows others, one of which runs Ghostscript."""
SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*", b"II+\0")
BRANDS = (b"heic", b"heix", b"mif1", b"avif")
PIXELS = 1300 * 1300
"""DeepSeek scales every picture to about this area, so a larger one shows it no more."""
LONGEST_SIDE = 4000
MOST_PIXELS = 150_000_000
"""A JPEG may have more, because it can be decoded at a fraction of its size."""
MOST_PAGES = 3000
ICON_SIDE = 64
TALLEST = 2.5
"""A picture that is more times as tall as it is wide is a long screenshot, and is read in strips."""
STRIP_HEIGHT = 1.6
"""A strip is about this many times as tall as it is wide."""
_ORIENTATION, _ON_ITS_SIDE = 0x0112, (5, 6, 7, 8)


def is_picture(head: bytes) -> bool:
    """Tell whether a file that starts with these bytes is a picture."""
    return (
        head.startswith(SIGNATURES)
        or (head[:4], head[8:12]) == (b"RIFF", b"WEBP")
        or (head[:2], head[6:10]) == (b"BM", bytes(4))
        or (head[4:8] == b"ftyp" and head[8:12] in BRANDS)
    )


def read_picture_file(file: BinaryIO) -> Content:
    """List the parts that a model has to look at. No pixel is decoded yet."""
    digest = _digest(file)
    image = _opened(file)
    # The other frames of an animation or of a phone's photograph are not pages.
    count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    if count > MOST_PAGES:
        raise UnreadableError(Message("unreadable_pages", count=MOST_PAGES))
    if max(image.size) <= ICON_SIDE:
        raise UnreadableError(Message("unreadable_icon"))
    scans = []
    for index in range(count):
        page = index + 1 if count > 1 else None
        _turn_to(image, page)
        strips = range(_strip_count(*_upright_size(image)))
        scans += [Picture(key_of(digest, page, strip), page, strip) for strip in strips]
    return Content((), scans=tuple(scans), titled_by_heading=False)


def images_in_picture_file(file: BinaryIO, pictures: Sequence[Picture]) -> Iterator["Image"]:
    """Yield the image of each of the parts that `read_picture_file` listed."""
    digest, image = _digest(file), _opened(file)
    pages: dict[int | None, Image] = {}
    for picture in pictures:
        if not picture.address and picture.key != key_of(digest, picture.page, picture.strip):
            raise UnreadableError(Message("unreadable_changed"))
        if picture.page not in pages:
            _turn_to(image, picture.page)
            count = _strip_count(*_upright_size(image))
            pages = {picture.page: _as_seen(image, count)}
        whole = pages[picture.page]
        top, bottom = (_cut(whole, picture.strip + edge, count) for edge in (0, 1))
        yield whole.crop((0, top, whole.width, bottom))


def whole_image(file: BinaryIO) -> "Image":
    """Return a picture that is read in one piece, however tall it is."""
    _turn_to(image := _opened(file), None)
    return _as_seen(image, 1)


def _digest(file: BinaryIO) -> str:
    digest = hashlib.sha256()
    file.seek(0)
    while chunk := file.read(2**20):
        digest.update(chunk)
    file.seek(0)
    return digest.hexdigest()


def _opened(file: BinaryIO) -> "Image":
    import pi_heif
    from PIL import Image

    pi_heif.register_heif_opener()
    Image.MAX_IMAGE_PIXELS = None  # It would refuse a phone's 200 megapixels. See `_turn_to`.
    try:
        return Image.open(file, formats=FORMATS)
    except OSError as error:
        raise UnreadableError(Message("unreadable_damaged_picture")) from error


def _turn_to(image: "Image", page: int | None) -> None:
    if page:
        image.seek(page - 1)
    if image.format not in ("JPEG", "MPO") and image.width * image.height > MOST_PIXELS:
        raise UnreadableError(Message("unreadable_pixels", millions=MOST_PIXELS // 10**6))


def _upright_size(image: "Image") -> tuple[int, int]:
    from PIL import Image

    # A PNG's own method decodes every pixel, and a TIFF's size is upright already.
    is_turned = Image.Image.getexif(image).get(_ORIENTATION) in _ON_ITS_SIDE
    return (image.height, image.width) if is_turned and image.format != "TIFF" else image.size


def _strip_count(width: int, height: int) -> int:
    if height <= TALLEST * width or (width * height <= PIXELS and height <= LONGEST_SIDE):
        return 1
    return math.ceil(height / max(STRIP_HEIGHT * width, math.sqrt(PIXELS)))


def _as_seen(image: "Image", strips: int) -> "Image":
    """Return the picture upright and opaque, and not much larger than its strips need."""
    from PIL import Image, ImageOps, ImageStat

    scale = min(math.sqrt(PIXELS * strips / (image.width * image.height)), 1)
    image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
    seen = ImageOps.exif_transpose(image)
    if seen.mode.startswith(("I", "F")):  # Converting would clip 16 bits of grey to white.
        seen = seen.convert("F")
        brightest = float(seen.getextrema()[1]) or 1  # type: ignore[arg-type]
        seen = seen.point(lambda value: value * (255 / brightest))
    if not seen.has_transparency_data:
        return seen.convert("L" if seen.mode in ("1", "L", "F") else "RGB")
    seen = seen.convert("RGBA")
    alpha, grey = seen.getchannel("A"), seen.convert("L")
    # Light lettering was made for a dark page. A white card with clear corners was not.
    is_sparse = 0 < ImageStat.Stat(alpha).mean[0] < 128
    is_light = is_sparse and ImageStat.Stat(grey, alpha).mean[0] > 190
    page = Image.new("RGB", seen.size, "#222" if is_light else "white")
    page.paste(seen, mask=alpha)
    return page


def _cut(image: "Image", number: int, count: int) -> int:
    """Return the row at which a strip starts: the plainest nearby, so that no line is cut in two."""
    from PIL import Image, ImageChops

    even = image.height * number // count
    if number in (0, count):
        return even
    reach = image.height // count // 8
    band = image.crop((0, even - reach, image.width, even + reach)).convert("L")
    edges = ImageChops.difference(band, ImageChops.offset(band, 1, 0)).convert("F")
    column = edges.resize((1, band.height), Image.Resampling.BOX)
    busy = memoryview(column.tobytes()).cast("f")
    row = min(range(3, band.height - 3), key=lambda n: (sum(busy[n - 3 : n + 4]), abs(n - reach)))
    return even - reach + row
