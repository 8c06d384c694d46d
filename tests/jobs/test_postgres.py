"""What only PostgreSQL brings: machines with no shared disk, lost connections and a password."""

import socket
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import PATIENCE, SECTIONS, Install, holding

from deep_research import ReportService
from deep_research.errors import ConfigError, DatabaseUnavailableError

pytestmark = pytest.mark.slow

PASSWORD = "open-sesame"


@pytest.fixture
def machine(world, tmp_path, postgres_url):
    """Make installs that share the database and nothing else."""
    with ExitStack() as stack:

        def make(name, url=postgres_url):
            (tmp_path / name).mkdir()
            return stack.enter_context(closing(Install(world, tmp_path / name, url)))

        yield make


def drop_connections(url):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(
            "select count(pg_terminate_backend(pid, 5000)) from pg_stat_activity "
            "where datname = current_database() and pid != pg_backend_pid()"
        ).fetchone()[0]


def repeats(world):
    return len(world.calls) - len({(call.kind, call.text) for call in world.calls})


def test_two_machines_share_a_report_and_each_writes_its_file(machine, world):
    first, second = machine("first"), machine("second")
    report_id = first.start()
    turns = 0
    while (first, second)[turns % 2].step():
        turns += 1
    assert turns == len(first.rows(report_id).steps) and repeats(world) == 0
    # Only the machine that assembled the report has a file so far.
    assert sum(len(list(m.data.glob("reports/*/*.md"))) for m in (first, second)) == 1

    reports = [m.service.get_report(report_id, True, max_bytes=10**7) for m in (first, second)]
    assert reports[0].content == reports[1].content
    for install, report in zip((first, second), reports, strict=True):
        assert report.status == "completed" and Path(report.output_path).is_relative_to(
            install.data
        )
        assert Path(report.output_path).read_text("utf-8") == report.content
        assert list(install.data.glob("*.sqlite3")) == []


def test_only_the_worker_needs_keys(machine):
    frontend, worker = machine("frontend"), machine("worker")
    frontend.env |= {"DEEPSEEK_API_KEY": "", "TAVILY_API_KEY": ""}
    report_id = frontend.start(sections=SECTIONS[1:2])
    worker.drain()
    assert frontend.service.get_report(report_id).status == "completed"


@pytest.mark.parametrize("kind", ["json", "tavily", "prose"])
def test_dropping_every_connection_during_a_call_repeats_none(machine, world, postgres_url, kind):
    install = machine("only")
    report_id = install.start(sections=SECTIONS[1:2])
    worker = threading.Thread(target=install.drain)
    with holding(world, kind) as arrived:
        worker.start()
        assert arrived.wait(PATIENCE)
        assert drop_connections(postgres_url) >= 4, "rows and queue, of a frontend and a worker"
        assert install.service.get_report(report_id).status == "running"
    worker.join()
    report = install.finish(report_id)
    assert report.status == "completed" and repeats(world) == 0
    assert report.usage.model_calls == sum(call.is_model for call in world.calls)


def test_a_consumer_outlives_its_connections(machine, world, postgres_url):
    install = machine("only")
    with holding(world, "prose") as arrived:
        report_id, worker = install.start(), install.worker()
        assert arrived.wait(PATIENCE)
        drop_connections(postgres_url)
    install.wait(report_id)
    assert worker.poll() is None and repeats(world) == 0


@pytest.mark.parametrize("wrong", ["user", "database", "port"])
def test_a_wrong_url_is_explained_without_its_password(machine, postgres_url, wrong):
    url = urlsplit(postgres_url)
    address = url.netloc.rpartition("@")[2]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        rest = {
            "user": f"{address}{url.path}",
            "database": f"{address}/missing",
            "port": f"127.0.0.1:{closed.getsockname()[1]}{url.path}",
        }[wrong]
        user = "nobody" if wrong == "user" else url.username
        install = machine("only", f"postgresql://{user}:{PASSWORD}@{rest}")
        with pytest.raises(DatabaseUnavailableError, match="DEEP_RESEARCH_DATABASE_URL") as caught:
            ReportService(install.settings)
    assert "connection to server" in str(caught.value) and PASSWORD not in str(caught.value)


def test_a_wrong_password_reaches_neither_a_log_nor_the_terminal(machine, postgres_url):
    url = urlsplit(postgres_url)
    # A server that trusts everyone ignores the password, but still refuses an unknown user.
    netloc = f"{'nobody' if not url.password else url.username}:{PASSWORD}@"
    install = machine("only", url._replace(netloc=netloc + url.netloc.rpartition("@")[2]).geturl())
    worker = install.worker()
    listing = install.command("list")
    assert worker.wait(PATIENCE) == 1 and listing.returncode == 1
    for said in (install.log.read_text("utf-8"), listing.stdout + listing.stderr):
        assert "DEEP_RESEARCH_DATABASE_URL" in said
        assert PASSWORD not in said and "Traceback" not in said


@pytest.mark.parametrize(
    "rest",
    [
        "open sesame@127.0.0.1",
        "%same@127.0.0.1",
        "same/x@127.0.0.1",
        "same?x@127.0.0.1",
        "x@same@127.0.0.1",
        "same@[127.0.0.1",
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(machine, rest):
    install = machine("only", f"postgresql://ann:{rest}/reports")
    with pytest.raises(ConfigError, match="write @ as %40") as caught:
        ReportService(install.settings)
    assert "same" not in str(caught.value)
