"""Makes pictures, and looks at those that a model was sent."""

import io
from base64 import b64decode

from PIL import Image, ImageDraw, ImageFont


def page(words="The mooring fee is 450 crowns.", size=(600, 800), mode="RGB", **colours):
    image = Image.new(mode, size, colours.get("paper", "white"))
    ink = colours.get("ink", "black")
    ImageDraw.Draw(image).text((30, 60), words, ink, ImageFont.load_default(28))
    return image


def saved(first, format, *rest, **options):
    more = {"save_all": True, "append_images": rest} if rest else {}
    first.save(file := io.BytesIO(), format, **more, **options)
    return file.getvalue()


def scan(count):
    first, *rest = (page(f"Page {number}") for number in range(count))
    return saved(first, "PDF", *rest)


def sent(call):
    url = call.body["messages"][-1]["content"][0]["image_url"]["url"]
    return Image.open(io.BytesIO(b64decode(url.partition(",")[2])))


def word_file(*parts):
    """Make a Word file of paragraphs and pictures."""
    import docx

    document = docx.Document()
    for part in parts:
        if isinstance(part, str):
            document.add_paragraph(part)
        else:
            document.add_picture(io.BytesIO(part))
    document.save(file := io.BytesIO())
    return file.getvalue()
