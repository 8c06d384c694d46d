import os
import sys
import tracemalloc
import zipfile
from pathlib import Path

import docx
import pytest

from deep_research.errors import UnreadableError
from deep_research.providers.files.discovery import PassingFaultError, find_files, read_file

if sys.platform == "win32":
    import _winapi
NOT_SUPPORTED, NOT_PRIVILEGED = 50, 1314


def link(path, target):
    """On Windows a folder gets a junction, which is what any user can make there."""
    try:
        if sys.platform == "win32" and target.is_dir():
            _winapi.CreateJunction(str(target), str(path))
        else:
            path.symlink_to(target)
    except OSError as error:
        if getattr(error, "winerror", None) == NOT_PRIVILEGED:
            pytest.skip("Windows has no links to files outside Developer Mode")
        if getattr(error, "winerror", None) != NOT_SUPPORTED:
            raise
    if not path.exists():
        pytest.skip("Wine has no links or junctions")


@pytest.fixture
def pipe(tmp_path):
    if sys.platform == "win32":
        name = rf"\\.\pipe\{os.getpid()}.txt"
        handle = _winapi.CreateNamedPipe(name, _winapi.PIPE_ACCESS_DUPLEX, 0, 1, 0, 0, 0, 0)
        yield name
        _winapi.CloseHandle(handle)
    else:
        os.mkfifo(tmp_path / "a.txt")
        yield str(tmp_path)


def write(folder, *names, data=b"Tides follow the Moon."):
    paths = [folder / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return paths


def wanted(*paths):
    return [Path(file.path) for file in find_files(list(map(str, paths))) if not file.skipped]


def skipped(folder):
    return {file.name: file.skipped.id for file in find_files([str(folder)]) if file.skipped}


def test_every_file_is_offered_but_hidden_ones_and_media(tmp_path, monkeypatch):
    files = write(tmp_path, "b.MD", "a/c.txt", "a/d/e.Htm", "f.xyz", "Makefile", "g.ts")
    write(tmp_path, "x.SVG", ".env.txt", ".git/a.md", "~$g.docx")
    monkeypatch.chdir(tmp_path)
    assert set(wanted(".", "a", "b.MD")) == set(files) and len(wanted(".", "a")) == len(files)
    assert skipped(tmp_path) == {"x.SVG": "unreadable_not_document"}


def test_a_source_tree_is_read_without_its_dependencies_output_and_secrets(tmp_path):
    own = write(tmp_path, "app/package.json", "app/src/tokens.py", "build/plan.md", "vendor/a.md")
    write(tmp_path, "app/node_modules/a/b.js", "app/dist/a.js", "app/yarn.lock", "e/pyvenv.cfg")
    secrets = ["id_rsa", "prod.env", "tls.pem", "secrets.yaml", "db-credentials.json"]
    write(tmp_path, *secrets)
    made = ["app/node_modules/", "app/dist/", "app/yarn.lock", "e/"]
    assert wanted(tmp_path) == own
    assert skipped(tmp_path) == (
        dict.fromkeys(made, "unreadable_generated") | dict.fromkeys(secrets, "unreadable_secret")
    )


@pytest.mark.parametrize("name", ["x.svg", "secrets.yaml", "node_modules/a.js", ".notes/a.md"])
def test_what_is_named_outright_is_tried(tmp_path, name):
    files = write(tmp_path, name)
    assert wanted(tmp_path, files[0]) == wanted(files[0], tmp_path) == files
    assert wanted(tmp_path / name.partition("/")[0]) == files


def test_paths_of_one_name_are_told_apart(tmp_path):
    files = write(tmp_path, "2023/report.txt", "2024/report.txt", "notes/a.txt")
    found = find_files([str(files[0]), str(files[1]), str(files[2].parent)])
    assert [file.name for file in found] == ["2023/report.txt", "2024/report.txt", "notes/a.txt"]


def test_links_to_files_do_not_lead_out_of_the_folder(tmp_path):
    inside, outside, hidden = write(tmp_path, "docs/a.md", "other/b.md", "docs/.env")
    for name, target in {"out.md": outside, "same.md": inside, "env.md": hidden}.items():
        link(inside.parent / name, target)
    assert wanted(inside.parent) == [inside]
    assert list(skipped(inside.parent)) == ["env.md", "out.md"]


def test_links_to_folders_are_not_followed(tmp_path):
    inside, outside = write(tmp_path, "docs/a.md", "other/b.md")
    link(inside.parent / "out", outside.parent)
    link(inside.parent / "loop", inside.parent)
    assert wanted(inside.parent) == [inside]


def test_documents_have_file_urls(tmp_path):
    [file] = write(tmp_path, "潮 汐#1.txt")
    document = read_file(file)
    assert (document.url, document.title) == (file.as_uri(), "潮 汐#1.txt")
    assert document.text == "Tides follow the Moon."


def test_a_locked_file_may_be_read_another_time(tmp_path, monkeypatch):
    usual = Path.open

    def refuse(path, *arguments, **options):
        if path.name == "a.docx":
            raise PermissionError(13, "Permission denied")
        return usual(path, *arguments, **options)

    [file] = write(tmp_path, "a.docx")
    monkeypatch.setattr(Path, "open", refuse)
    with pytest.raises(PassingFaultError, match="Permission denied"):
        read_file(file)


def test_a_pipe_is_not_waited_for(pipe):
    # Merely looking at a Windows pipe takes its one connection.
    cause = "could not be opened" if sys.platform == "win32" else "not a regular file"
    with pytest.raises(UnreadableError, match=cause):
        read_file(*wanted(pipe))


@pytest.mark.parametrize("name", [".env", ".env.local", "prod.env", "server.pem", "id_rsa"])
def test_a_file_of_keys_is_not_read_even_if_it_is_named(tmp_path, name):
    (tmp_path / name).write_text("DEEPSEEK_API_KEY=sk-secret")
    [file] = find_files([str(tmp_path / name)])
    assert "keys" in str(file.skipped)


def test_control_codes_that_pass_for_utf_16_are_no_text(tmp_path):
    (file := tmp_path / "data.bin").write_bytes(b"\2\1" * 40)
    with pytest.raises(UnreadableError):
        read_file(file)


def test_what_a_file_only_carries_is_neither_limited_nor_loaded(tmp_path):
    document = docx.Document()
    document.add_paragraph("The fee is 300 crowns.")
    document.save(file := tmp_path / "survey.docx")
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("word/media/film.mp4", bytes(26 * 2**20))
        archive.filelist[-1].file_size = 2**30
    tracemalloc.start()
    try:
        assert read_file(file).text == "The fee is 300 crowns."
        assert tracemalloc.get_traced_memory()[1] < 20 * 2**20
    finally:
        tracemalloc.stop()
