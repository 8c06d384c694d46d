"""Opens the zip archive that an Office file or an e-book is, and limits what is unpacked of it."""

import io
import zipfile
from collections.abc import Iterator
from typing import IO, BinaryIO

from deep_research.errors import UnreadableError
from deep_research.messages import Message

MAX_UNPACKED = 100 * 2**20
MAX_STREAMED = 1500 * 2**20
"""A member that is read piece by piece, as a sheet of a million rows is, may be this large."""
PIECE = 2**18


class Archive:
    """Only the members that are read count towards the limit, so pictures and films cost nothing."""

    def __init__(self, data: bytes | BinaryIO) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data) if isinstance(data, bytes) else data)
        self._read: set[str] = set()
        self._unpacked = 0
        self.names = self._zip.namelist()

    def read(self, name: str) -> bytes:
        member = self._zip.getinfo(name)
        if name not in self._read:
            self._read.add(name)
            self._unpacked += member.file_size
        if self._unpacked > MAX_UNPACKED:
            raise UnreadableError(Message("unreadable_unpacks_large", size=MAX_UNPACKED >> 20))
        # The stated size may be a lie, and `ZipFile.read` would inflate all that there is.
        with self._open(member) as opened:
            return opened.read(member.file_size + 1)

    def size(self, name: str) -> int:
        return self._zip.getinfo(name).file_size

    def pieces(self, name: str) -> Iterator[bytes]:
        if self.size(name) > MAX_STREAMED:
            raise UnreadableError(Message("unreadable_unpacks_large", size=MAX_STREAMED >> 20))
        with self._open(self._zip.getinfo(name)) as opened:
            while piece := opened.read(PIECE):
                yield piece

    def _open(self, member: zipfile.ZipInfo) -> IO[bytes]:
        # The other methods unpack without a bound, however little is asked for.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnreadableError(Message("unreadable_packing"))
        return self._zip.open(member)
