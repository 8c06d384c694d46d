from deep_research.evidence import Document
from deep_research.evidence.document import Block, text_of

HEADER = (("", "Year ended", "Year ended"), ("", "2024", "2023"))


def test_a_document_comes_back_from_json():
    blocks = (Block("heading", "A", 1), Block("table", page=3, rows=HEADER, row_pages=(3, 4)))
    document = Document("u", "t", text_of(blocks), blocks=blocks, sheets=("A",))
    assert Document.from_json(document.to_json()) == document
