import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from deep_research.errors import StorageError
from deep_research.export import files
from deep_research.export.files import file_name, write_atomically, write_in_place


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ('What: "a/b\\c"?*', "What a b c.md"),
        ("CON", "_CON.md"),
        ("com1.txt", "_com1.txt.md"),
        ("Control...", "Control.md"),
        ("../..\n\x00", "report.md"),
        ("β中文😀：储能", "β中文😀：储能.md"),
        ("batteries, " * 9, "batteries, " * 4 + "batteries.md"),
        ("tidal " * 9 + "energy and more", "tidal " * 9 + "energy.md"),
        ("中" * 57 + "DeepSeek", "中" * 57 + ".md"),
        ("A " + "b" * 99, "A " + "b" * 58 + ".md"),
        ("中" * 300, "中" * 60 + ".md"),
        ("a" + "😀" * 300, "a" + "😀" * 29 + ".md"),
    ],
)
def test_file_name(title, name):
    assert file_name(title, ".md") == file_name(title, "md") == name


def test_writers_at_once_leave_one_whole_file(tmp_path):
    path = tmp_path / "新" / "a.md"
    versions = [bytes([n]) * 100_000 for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda data: write_atomically(path, data), versions))
    assert path.read_bytes() in versions
    assert list(path.parent.iterdir()) == [path]


def test_only_stale_temporary_files_are_cleared(tmp_path):
    for name in (".writing-old.tmp", ".writing-new.tmp", "mine.tmp"):
        (tmp_path / name).touch()
    for name in (".writing-old.tmp", "mine.tmp"):
        os.utime(tmp_path / name, (1e9, 1e9))
    write_atomically(tmp_path / "a.md", b"")
    assert {path.name for path in tmp_path.iterdir()} == {".writing-new.tmp", "mine.tmp", "a.md"}


def test_a_file_in_use_is_waited_for_and_never_damaged(tmp_path, monkeypatch):
    path, real, refusals = tmp_path / "a.md", Path.replace, [2]

    def replace(source, target):
        refusals[0] -= 1
        if refusals[0] >= 0:
            raise PermissionError(13, "Used by another process")
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr(files, "_RETRY_DELAYS", (0, 0, 0))
    write_atomically(path, b"old")
    refusals[0] = 99
    with pytest.raises(StorageError, match=r"a\.md: Used by another process\. Close any program"):
        write_atomically(path, b"new")
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


def test_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(StorageError, match="writable"):
        write_atomically(tmp_path / "taken" / "a.md", b"")


@pytest.mark.skipif(os.name != "posix", reason="Windows has no limit on a file's size")
@pytest.mark.parametrize("old", [None, b"", b"Last week's report"])
def test_a_copy_that_finds_no_room_changes_nothing(tmp_path, old):
    import resource

    path, limits = tmp_path / "a.md", resource.getrlimit(resource.RLIMIT_FSIZE)
    if old is not None:
        path.write_bytes(old)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(StorageError, match="Cannot write"):
            write_in_place(path, b"x" * 2_000_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_bytes() for file in tmp_path.glob("a.md")] == ([] if old is None else [old])


@pytest.mark.parametrize("new", [b"", b"Short", b"Longer than the old text"])
def test_a_copy_leaves_nothing_of_the_old_text(tmp_path, new):
    (tmp_path / "a.md").write_bytes(b"The old text")
    write_in_place(tmp_path / "a.md", new)
    assert (tmp_path / "a.md").read_bytes() == new
