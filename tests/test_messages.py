"""The catalogue agrees with the code that uses it, and a message survives being stored."""

import ast
import json
import re
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from string import Formatter
from typing import get_args

import pytest
from harness import CHECKOUT
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from deep_research import messages
from deep_research.core.options import Depth, Options, SectionInput, parse
from deep_research.core.records import Status
from deep_research.core.settings import Settings
from deep_research.core.validation_messages import problem_message
from deep_research.errors import InputError
from deep_research.messages import VERBATIM, Message, catalogue, verbatim

PACKAGE = CHECKOUT / "deep_research"
# The MCP server's own words are English.
ENGLISH_ONLY = (PACKAGE / "frontends" / "mcp",)
SOURCE = {file: ast.parse(file.read_text("utf-8")) for file in PACKAGE.rglob("*.py")}
DASHBOARD = PACKAGE / "frontends" / "dashboard"


def blanks(wording):
    return {name for _, name, _, _ in Formatter().parse(wording) if name is not None}


def called(call):
    return getattr(call.func, "id", None) or getattr(call.func, "attr", None)


def calls(tree, *names):
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and node.args and called(node) in names:
            yield node


def literals(node):
    """The strings that an expression may come to, as far as they are written out."""
    if isinstance(node, ast.IfExp):
        return literals(node.body) + literals(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def uses():
    """Each id that is written out, with the names of the values that it is given there."""
    for file, tree in SOURCE.items():
        for function, prefix in (("Message", ""), ("t", "dashboard.")):
            for call in calls(tree, function):
                for name in literals(call.args[0]):
                    yield prefix + name, {keyword.arg for keyword in call.keywords}, file.name
    for file in DASHBOARD.glob("*.j2"):
        for name, value in re.findall(r'\bt\("([\w.]+)"(?:\)|, (\w+)=)', file.read_text("utf-8")):
            yield f"dashboard.{name}", {value} - {""}, file.name


@pytest.mark.slow
def test_every_id_is_in_the_catalogue_with_the_values_it_is_given():
    wanted = {name: blanks(entry["en"]) for name, entry in catalogue().items()}
    assert [use for use in uses() if wanted.get(use[0]) != use[1]] == []


@pytest.mark.slow
def test_every_entry_is_used():
    used = {name for name, _, _ in uses()} | {VERBATIM}
    used |= {
        "pdf_pages_beyond_ocr"
    }  # Reports of an earlier release have this among their warnings.
    # The dashboard also looks words up by a field's name, and by a kind and a state: `step.plan`.
    text = "".join(f.read_text("utf-8") for f in DASHBOARD.iterdir() if f.suffix in (".py", ".j2"))
    used |= {f"dashboard.{name}" for name in re.findall(r'"(\w+)"', text)}
    used |= {f"dashboard.{name}" for name in Options.model_fields}
    kinds = [f"dashboard.{kind}." for kind in re.findall(r'\bt\(f?"(\w+)\.(?:\{|" ~)', text)]
    kinds += ["help.", "usage.", "word."]  # The command line's own tests match these.
    fields = {*Options.model_fields, *type(Options().search_api_config).model_fields}
    used |= {f"field.{name}" for name in (*fields, *SectionInput.model_fields, "name")}
    used |= {name for name in catalogue() if name.startswith("streamlit.")}
    used |= {f"dashboard.instead.{name}" for name in used}
    used |= {problem_message(problem).id for case in REFUSED for problem in problems(*case)}
    assert {name for name in catalogue() if not name.startswith(tuple(kinds))} - used == set()


@pytest.mark.slow
def test_the_dashboard_has_a_word_for_every_status_depth_and_step():
    names = [*(f"status.{s}" for s in Status), *(f"depth.{d}" for d in get_args(Depth))]
    steps = [call for tree in SOURCE.values() for call in calls(tree, "new_step")]
    names += [f"step.{kind}" for call in steps for kind in literals(call.args[2])]
    assert "step.check" in names
    assert {f"dashboard.{name}" for name in names} <= catalogue().keys()


def test_the_dashboards_wording_asks_for_no_value_that_a_message_lacks():
    for name, entry in catalogue().items():
        usual = catalogue()[name.removeprefix("dashboard.instead.")]
        assert blanks(entry["en"]) <= blanks(usual["en"]), name


def test_no_id_is_defined_twice():
    files = (PACKAGE / "messages").glob("*.toml")
    counts = Counter(name for file in files for name in tomllib.loads(file.read_text("utf-8")))
    assert [name for name, count in counts.items() if count > 1] == []


def test_both_languages_fill_the_same_blanks():
    for name, entry in catalogue().items():
        assert entry.keys() == {"en", "zh"}, name
        assert blanks(entry["en"]) == blanks(entry["zh"]), name
        has_words = re.search("[a-z]{2}", re.sub(r"\{.*?\}", "", entry["en"]))
        assert entry["zh"] != entry["en"] or not has_words, name


def our_errors():
    classes = [n for tree in SOURCE.values() for n in ast.walk(tree) if isinstance(n, ast.ClassDef)]
    names = {"DeepResearchError"}
    while more := {c.name for c in classes if names & {*map(ast.unparse, c.bases)}} - names:
        names |= more
    return names


def is_text(node):
    if isinstance(node, ast.BinOp):
        return is_text(node.left) or is_text(node.right)
    if isinstance(node, ast.Call):
        return called(node) in ("str", "join", "format", "worded", "t")
    return isinstance(node, ast.JoinedStr) or bool(literals(node))


@pytest.mark.slow
def test_no_error_or_warning_is_a_bare_string():
    tellers = (*our_errors(), "warn", "refusal", "Finding")
    bare = [
        f"{file.relative_to(PACKAGE)}:{call.lineno}"
        for file, tree in SOURCE.items()
        if not any(map(file.is_relative_to, ENGLISH_ONLY))
        for call in calls(tree, *tellers)
        if is_text(call.args[-1 if called(call) == "Finding" else 0])
    ]
    assert bare == []


values = st.recursive(
    st.text() | st.datetimes() | st.integers() | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: (
        st.lists(inner, max_size=3).map(tuple)
        | st.builds(
            lambda name, given: Message(name, **given),
            st.text(),
            st.dictionaries(st.text(), inner, max_size=3),
        )
    ),
    max_leaves=8,
)


@pytest.mark.slow
@given(values)
def test_a_message_comes_back_from_json_as_it_was(value):
    message = Message("outer", value=value, id="an id among the values")
    assert Message.from_json(json.loads(json.dumps(message.to_json()))) == message


@given(st.text())
def test_stored_english_and_values_stay_as_they_are(text):
    assert verbatim(text).worded("zh") == text
    skipped = Message("file_skipped", path=text, cause=Message("unreadable_no_text"))
    assert str(skipped) == f"Skipped {text}: it has no text."
    assert skipped.worded("zh_CN") == f"已跳过 {text}：其中没有文字。"
    assert skipped.worded("zh-TW") == f"已跳過 {text}：其中沒有文字。"


def test_an_id_from_a_newer_installation_still_shows_its_values():
    shown = Message("not_yet_known", cause=verbatim("full disk")).worded("zh")
    assert "not_yet_known" in shown and "full disk" in shown


REFUSED = [
    (Options, {"max_tokens": 1, "number_of_queries": 11, "planner_model": "", "writer_model": 1}),
    (Options, {"max_tokens": "x", "number_of_queries": 1.5, "search_api_config": 1, 1: 1}),
    (Options, {"max_tokens": [], "planner_model": "a\nb", "writer_model": "\ud800"}),
    (Options, {"search_api_config": {"topic": "x", "paths": 1, "include_domains": ["a"] * 301}}),
    (SectionInput, {"description": "x" * 4001, "research": []}),
    (Settings, {"thinking": "x", "database_url": "x", "model_timeout": "x", "retry_delay": "nan"}),
    (Settings, {"worker_idle_exit": "0", "lease_seconds": "1"}),
]


def problems(model, data):
    with pytest.raises(ValidationError) as error:
        model.model_validate(data)
    return error.value.errors(include_input=False)


@pytest.mark.parametrize(("model", "data"), REFUSED, ids=range(len(REFUSED)))
def test_pydantics_problems_keep_their_english_and_gain_chinese(model, data):
    for problem in problems(model, data):
        message = problem_message(problem)
        assert str(message) == problem["msg"]
        assert re.search("[\u4e00-\u9fff]", message.worded("zh"))


def test_a_refused_field_is_named_in_words():
    data = {"max_tokens": 1, "search_api_config": {"include_domains": ["a\u200b.example"]}}
    with pytest.raises(InputError) as refused:
        parse(Options, data, "options")
    assert refused.value.message.worded("zh") == (
        "“只搜索这些网站”（options.search_api_config.include_domains.0）：含有换行或不可见字符，请删除。"
        "“单次回复的 Token 上限”（options.max_tokens）：不能小于 16。"
    )


def test_threads_that_want_their_first_message_at_once_load_the_catalogue_once():
    messages._loaded_catalogue.cache_clear()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: messages.catalogue(), range(8)))
    assert messages._loaded_catalogue.cache_info().misses == 1
