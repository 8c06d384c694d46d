"""The manual names exactly what the program has."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from deep_research.core.options import Options, SearchConfig, combine
from deep_research.core.settings import Settings
from deep_research.core.variables import read_env_file, variable
from deep_research.frontends.cli.commands import app
from deep_research.frontends.mcp.tools import Tools
from deep_research.jobs.worker_status import PROXY_VARIABLES
from deep_research.providers.catalog import provider_variables

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SETTINGS = [variable(name) for name in (*Settings.model_fields, *Options.model_fields)]


def read(name):
    return (ROOT / name).read_text("utf-8")


def first_column(page, heading):
    """The code spans in the first cells of the tables under a heading."""
    section = ("\n" + read(page)).split(f"# {heading}\n")[1].split("\n#")[0]
    cells = re.findall(r"^\| (`[^|]*)", section, re.M)
    return [span for cell in cells for span in re.findall(r"`([^`]+)`", cell)]


def links(page):
    blocks = MarkdownIt().enable("table").parse(read(page))
    tokens = [token for block in blocks for token in block.children or ()]
    return [token.attrs["href"] for token in tokens if token.type == "link_open"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def example_values():
    return re.findall(r"^# ([A-Z_]+)=(.*)", read(".env.example"), re.M)


def table_values():
    return re.findall(r"^\| `(DEEP_RESEARCH_\w+)` \| (?:`(.*?)`)?", read("docs/settings.md"), re.M)


def test_settings_page_lists_exactly_the_settings():
    assert sorted(name for name, _ in table_values()) == sorted(SETTINGS)


def test_example_lists_exactly_the_variables():
    expected = [*SETTINGS, *provider_variables(), *PROXY_VARIABLES]
    assert sorted(name for name, _ in example_values()) == sorted(expected)


def test_copying_the_example_sets_nothing():
    assert read_env_file(ROOT / ".env.example") == {}


@pytest.mark.parametrize("stated", [example_values, table_values])
def test_stated_defaults_are_the_defaults(stated, tmp_path):
    place = {variable("data_dir"): str(tmp_path)}
    settings = Settings.load(dict(stated()) | place)
    assert settings.model_dump() == Settings.load(place).model_dump()
    assert combine(settings.option_defaults()).model_dump() == Options().model_dump()


def test_commands_page_lists_exactly_the_commands():
    scripts = tomllib.loads(read("pyproject.toml"))["project"]["scripts"].keys()
    expected = [f"deep-research {name}" for name in get_command(app).commands]
    listed = [" ".join(row.split()[:2]) for row in first_column("docs/commands.md", "Commands")]
    assert sorted(listed) == sorted([*expected, *scripts - {"deep-research"}])


def test_commands_page_lists_exactly_the_flags_of_run():
    parameters = get_command(app).commands["run"].params
    flags = {flag for parameter in parameters for flag in parameter.opts if flag.startswith("-")}
    listed = {row.split()[0] for row in first_column("docs/commands.md", "Flags of `run`")}
    assert {name for name in listed if name.startswith("-")} == flags


def test_tools_page_lists_exactly_the_tools():
    listed = [row.partition("(")[0] for row in first_column("docs/tools.md", "Tools")]
    tools = [name for name in dir(Tools) if not name.startswith("_")]
    assert sorted(listed) == sorted(tools)


def test_tools_page_lists_exactly_the_options():
    listed = first_column("docs/tools.md", "Options")
    assert sorted(listed) == sorted([*Options.model_fields, *SearchConfig.model_fields])


def test_the_chinese_readmes_commands_and_variables_exist():
    text, commands = read("README.zh-CN.md"), get_command(app).commands
    lines = [shlex.split(line) for line in re.findall(r"deep-research (\w[^`\n]*)", text)]
    assert {"setup", "run", "export"} <= {name for name, *_ in lines}
    for name, *arguments in lines:
        commands[name].make_context(name, arguments)  # Raises for wrong usage.
    flags = {flag for command in commands.values() for p in command.params for flag in p.opts}
    assert set(re.findall(r"--\w[\w-]*", text)) <= flags | {"--help"}
    assert set(re.findall(r"\b[A-Z]+_[A-Z_]+", text)) <= {*SETTINGS, *provider_variables()}
    extras = tomllib.loads(read("pyproject.toml"))["project"]["optional-dependencies"]
    assert set(",".join(re.findall(r'"\.\[(.*?)\]"', text)).split(",")) <= extras.keys()
    assert "README.zh-CN.md" in links("README.md")


def test_readme_links_every_page():
    assert {page.relative_to(ROOT).as_posix() for page in PAGES[1:]} <= set(links("README.md"))


def test_links_between_pages_resolve():
    for page in (*PAGES, ROOT / "README.zh-CN.md"):
        for link in (link for link in links(page) if "://" not in link):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {link}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {link}"
