import os
import uuid
from urllib.parse import urlsplit

import pytest
from harness import Install
from hypothesis import HealthCheck
from hypothesis import settings as examples
from small_report import SmallReport
from world import ENGLISH, Reply, World

# The same examples each time, and no verdict that depends on how busy the machine is.
examples.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
examples.load_profile("seeded")

POSTGRES = os.environ.get("TEST_POSTGRES_URL")
JUDGED = {
    "Output reached 400 tonnes [1].": {
        "verdict": "supported",
        "conflict": "Another source gives 410.",
    },
    "That is a rise of 25% [1].": {"verdict": "supported", "formula": "(400 - 320) / 320"},
    "Nobody buys it [1].": {
        "verdict": "unsupported",
        "why": "The source says <b>no</b> such thing.",
    },
    "The mill burned down.": {"verdict": "supported"},
    "Buyers should wait.": {"verdict": "analysis"},
    "Rivals are worried [1].": {},
}
"""Each sentence of a section, and what the checker says of it."""


@pytest.fixture
def world():
    with World(scale=0) as world:
        yield world


@pytest.fixture
def postgres_url():
    if not POSTGRES:
        pytest.skip(
            "set TEST_POSTGRES_URL to a PostgreSQL server that tests may create databases on"
        )
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(POSTGRES, autocommit=True) as connection:
        connection.execute(f"create database {name}")
    yield urlsplit(POSTGRES)._replace(path=f"/{name}").geturl()
    with psycopg.connect(POSTGRES, autocommit=True) as connection:
        connection.execute(f"drop database {name} with (force)")


@pytest.fixture(params=["sqlite", "postgres"])
def each_database(request):
    """Makes a test run once on each database."""
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else ""


@pytest.fixture
def install(request, world, tmp_path):
    both = "each_database" in request.fixturenames
    install = Install(world, tmp_path, request.getfixturevalue("each_database") if both else "")
    yield install
    install.close()
    for log in (install.log, install.data / "worker.log"):
        if log.is_file():
            print(f"{log.name}:", log.read_text("utf-8", "replace")[-4000:], sep="\n")


@pytest.fixture
def small(install):
    return SmallReport(install)


@pytest.fixture
def judged(install, world):
    """A completed report whose one section has a claim of every kind."""
    notes = install.folder / "mill.txt"
    # With every word that the simulated model may search for.
    notes.write_text(f"Output rose from 320 tonnes to 400 tonnes. See {ENGLISH}.", "utf-8")
    world.hook = lambda call: Reply(" ".join(JUDGED)) if call.kind == "prose" else None
    world.judge = lambda claim: next((v for s, v in JUDGED.items() if s[:12] in claim), {})
    options = {"search_api_config": {"paths": [str(notes)]}}
    return install.research("The mill's output", [{"title": "Output"}], options)
