"""Reads source code, data and logs, whose lines must stay as they are."""

from deep_research.evidence.document import FENCE, Block
from deep_research.evidence.reading.content import Content
from deep_research.evidence.text import clean

CODE_SUFFIXES = frozenset(
    {".c", ".cc", ".cpp", ".cs", ".css", ".go", ".h", ".hpp", ".java", ".js", ".jsx", ".kt", ".lua"}
    | {".m", ".py", ".r", ".rb", ".rs", ".scala", ".sh", ".sql", ".swift", ".ts", ".tsx", ".vue"}
    | {".bib", ".ini", ".json", ".jsonl", ".log", ".tex", ".toml", ".xml", ".yaml", ".yml"}
)


def read_code(text: str) -> Content:
    return Content([code_block(text)])


def code_block(text: str) -> Block:
    # A fence inside would end the block where it is written out.
    lines = clean(text).replace(FENCE, "'''").split("\n")
    return Block("code", "\n".join(line.rstrip() for line in lines).strip("\n"))
