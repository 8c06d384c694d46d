"""A refresh follows the sources, and leaves alone whatever they have not changed."""

import json
import re

import pytest
from harbour import FEE, FERRY, RAISED, Harbour
from harness import is_check, is_research
from hypothesis import given
from hypothesis import strategies as st
from world import PASSAGE, Reply, error

from deep_research.errors import InputError
from deep_research.research.gathering.source_changes import KnownText

pytestmark = pytest.mark.slow


def test_only_what_changed_is_rewritten(each_database, harbour, monkeypatch):
    service = harbour.install.service
    monkeypatch.setattr("deep_research.service.inputs.today", lambda: "2031-05-06")
    calls, first_date = len(harbour.world.calls), harbour.install.rows(harbour.id).date
    same, written = harbour.refresh()
    assert (same.version, written, same.content) == (1, 0, harbour.report.content)
    assert "nothing to change" in same.next_step and not harbour.changes().last_refresh.changed

    harbour.put("fee", RAISED)
    harbour.keeps = False
    report, written = harbour.refresh()
    assert (report.version, written, report.citations.unsupported) == (2, 2, 0)
    assert [(c.section_id, c.removed, c.added) for c in harbour.changes().changes] == [
        (1, [FEE], [RAISED]),
        (3, [FEE], [RAISED]),
    ]
    asked = [call for call in harbour.world.calls[calls:] if call.is_model]
    assert all("2031-05-06" in call.text for call in asked)
    assert harbour.install.rows(harbour.id).date == "2031-05-06"
    assert harbour.refresh()[1] == 0 and harbour.text(3, version=1) == FEE

    service.restore_version(harbour.id, 1)
    harbour.install.drain()
    assert harbour.install.rows(harbour.id).date == first_date
    assert {p.text for n in (1, 2) for p in service.get_evidence(harbour.id, n)} == {FERRY, FEE}


@pytest.mark.parametrize("local", [True, False])
def test_a_counter_beside_a_cited_sentence_changes_nothing(install, world, tmp_path, local):
    (docs := tmp_path / "docs").mkdir()
    harbour = Harbour(install, docs if local else None, f"{FEE} Seen 17 times.")
    harbour.keeps = False
    for count in (18, 19):
        harbour.put("fee", f"{FEE} Seen {count} times.")
        calls = len(world.calls)
        report, written = harbour.refresh()
        assert (report.version, written) == (1, 0) and any(map(is_check, world.calls[calls:]))
        assert any(f"read before: Seen {count}" in call.text for call in world.calls[calls:])
    calls = len(world.calls)
    assert harbour.refresh()[0].version == 1 and not any(map(is_check, world.calls[calls:]))

    install.service.ask_report(harbour.id, "How often was the fee seen?", wait_seconds=0)
    world.hook = lambda call: None
    install.drain()
    assert "Seen 19" in world.of("prose")[-1].text and "Seen 17" not in world.of("prose")[-1].text

    world.hook, harbour.keeps = harbour.answer, True
    harbour.put("fee", f"{FEE} It is waived in winter.")
    calls = len(world.of("prose"))
    assert harbour.refresh()[0].version == 1
    assert "waived" in world.of("prose")[calls].text and "Seen" not in world.of("prose")[calls].text
    harbour.put("fee", f"{RAISED} Seen 17 times.")
    assert harbour.refresh()[0].version == 2 and harbour.text(3) == RAISED


def test_a_teaser_is_not_the_page_altered(install, world):
    harbour = Harbour(install, None, f"{FEE} It is due each spring. It is paid at the office.")
    harbour.put("fee", "Subscribe to read on.")
    harbour.keeps = False
    for _ in range(2):
        report, written = harbour.refresh()
        assert (report.version, written) == (1, 0) and "paywall" in report.warnings[0]
    world.hook = lambda call: None
    install.service.ask_report(harbour.id, "When is the fee due?", wait_seconds=0)
    install.drain()
    assert "each spring" in world.of("prose")[-1].text


def test_a_passage_is_judged_once(harbour):
    harbour.put("night", "A night ferry was added in May.")
    harbour.keeps = False
    for judged in (True, False):
        calls = len(harbour.world.calls)
        harbour.refresh()
        asked = [call.text for call in harbour.world.calls[calls:] if call.is_model]
        assert any(map(PASSAGE.search, asked)) == judged
    assert len(asked) == 2  # Each section only gives its queries.


def test_an_engines_copy_and_the_page_itself_are_the_same(install, world):
    def same_queries(call):
        keep = [int(number) for number, _ in PASSAGE.findall(call.text)]
        said = {"queries": ["storage cost", "grid safety"], "keep": keep}
        return Reply(json.dumps(said)) if is_research(call) else None

    world.hook = same_queries
    report_id = install.research().report_id
    world.calls.clear()
    install.service.refresh_report(report_id)
    assert install.finish(report_id).version == 1
    assert world.of("page") and all(is_research(call) for call in world.calls if call.is_model)
    assert not any(PASSAGE.search(call.text) for call in world.calls)


@pytest.mark.parametrize(("keeps", "searches"), [(False, 2), (True, 17)])
def test_searching_goes_on_only_while_the_model_keeps_something(install, world, keeps, searches):
    report_id = install.research(
        sections=[{"title": "Cost"}], options={"search_api": "tavily"}, depth="deep"
    ).report_id

    def insatiable(call):
        if not is_research(call):
            return None
        keep = [int(number) for number, _ in PASSAGE.findall(call.last)[:1] if keeps]
        queries = [f"storage news {len(call.body['messages'])} {n}" for n in range(5)]
        return Reply(json.dumps({"queries": queries, "keep": keep}))

    world.hook = insatiable
    world.calls.clear()
    install.service.refresh_report(report_id)
    install.finish(report_id)
    assert len(world.of("tavily")) == searches


def test_news_far_from_what_is_cited_is_found_with_no_help_from_a_search(install, world):
    filler = [f"# Berth {n}\n\nThe ferry berth {n} lies by the ferry quay. " * 9 for n in range(60)]
    harbour = Harbour(install, None, "\n\n".join([FEE, *filler]))
    news = "After a long and stormy debate in the town hall, no ferry runs in winter."
    harbour.put("fee", "\n\n".join([FEE, *filler, f"# Notice\n\n{news}"]))
    world.hook = lambda c: Reply({"results": []}) if c.kind == "tavily" else harbour.answer(c)
    world.calls.clear()
    harbour.refresh()
    assert any(news in call.text for call in world.of("prose"))


@pytest.mark.parametrize(
    "now", ["The fee is 300 MW.", "The fee is +300 mW.", "The fee is 3 00 mW."]
)
def test_the_least_change_to_a_cited_page_is_checked(install, world, now):
    harbour = Harbour(install, None, "The fee is 300 mW.")
    harbour.put("fee", now)
    world.calls.clear()
    harbour.refresh()
    assert any(now in call.text for call in world.calls if is_check(call))


def test_a_new_passage_counts_only_if_the_model_keeps_it(harbour):
    harbour.put("night", "A night ferry was added in May.")
    harbour.keeps = False
    assert harbour.refresh()[1] == 0
    harbour.put("winter", "No ferry runs in winter.")
    harbour.keeps = True
    assert harbour.refresh()[0].version == 2
    assert "winter" in harbour.text(2) and FERRY in harbour.text(2) and harbour.text(3) == FEE


def test_a_source_that_has_gone_is_named_once(harbour):
    harbour.put("fee", 404)
    report, _ = harbour.refresh()
    assert (harbour.text(3), harbour.text(1)) == (f"{FEE} [unchecked]", FERRY)
    changes = harbour.changes()
    assert (
        changes.changes[-1].no_longer_supported == [FEE] and "/fee" in changes.gone_sources[0].url
    )
    assert any("has gone" in warning for warning in report.warnings)
    again, written = harbour.refresh()
    assert (again.version, written) == (2, 0)

    harbour.put("fee", FEE)
    assert harbour.refresh()[0].version == 3 and harbour.text(3) == FEE
    assert harbour.install.service.get_changes(harbour.id, since=1).gone_sources == []


def test_a_source_that_has_moved_is_cited_in_its_new_place(harbour):
    harbour.put("fee", 404)
    harbour.put("charges", FEE)
    assert "/charges" in harbour.refresh()[0].content and harbour.text(3) == FEE


def test_an_unreachable_page_has_not_gone(pages):
    pages.put("fee", 503)
    report, written = pages.refresh()
    assert (report.version, written, pages.changes().gone_sources) == (1, 0, [])
    assert (
        "could not be read again" in report.warnings[0] and pages.changes().last_refresh.unreachable
    )


def test_typed_text_is_checked_again_but_never_rewritten(pages):
    service = pages.install.service
    number = re.search(r"\[\d+\]", service.section_text(pages.id, 3))[0]
    service.edit_section(pages.id, 3, f"We pay 300 crowns to moor {number}.")
    service.cancel_report(pages.id)
    with pytest.raises(InputError, match="Retry the edit"):
        service.refresh_report(pages.id)
    service.retry_change(pages.id)
    pages.install.drain()
    pages.world.repair = lambda claim: "A model's words [1]."
    pages.put("fee", RAISED)
    pages.refresh()
    assert pages.text(3) == "We pay 300 crowns to moor. [unverified]"
    assert pages.refresh()[0].version == 3


@pytest.mark.parametrize("kept", [True, False])
def test_a_typed_sentence_is_protected_for_as_long_as_revisions_keep_it(pages, kept):
    service, typed = pages.install.service, "We like it here."
    service.edit_section(pages.id, 3, f"{service.section_text(pages.id, 3)} {typed}")
    pages.install.drain()
    revised = Reply(f"{FEE[:-1]} [1]. It is modest [1]. {typed * kept}")
    pages.world.hook = lambda call: revised if call.kind == "prose" else pages.answer(call)
    for instructions in ("Judge it.", "Tidy it."):
        service.revise_section(pages.id, 3, instructions)
        pages.install.drain()
    pages.world.hook = pages.answer
    pages.put("fee", RAISED)
    pages.refresh()
    assert (typed in pages.text(3), RAISED in pages.text(3)) == (kept, not kept)


def test_what_a_dropped_refresh_read_is_still_news(pages):
    pages.put("winter", "No ferry runs in winter.")
    pages.world.hook = lambda c: error(402, "No balance") if c.kind == "prose" else pages.answer(c)
    pages.install.service.refresh_report(pages.id)
    failed = pages.install.finish(pages.id)
    assert failed.unfinished_change and failed.content == pages.report.content
    pages.world.hook = pages.answer
    assert pages.refresh()[0].version == 2 and "winter" in pages.text(2)


def test_a_checked_draft_is_checked_again(pages):
    service, site = pages.install.service, pages.world.sites[0]
    text = f"# Harbour\n\n## Fee\n\n{FEE[:-1]} [1]. It is old [2].\n\n## References\n\n"
    pages.id = service.check_draft(f"{text}1. {site}/page/fee\n2. Nobody, A Book, 1901\n").report_id
    pages.install.drain()
    same, _ = pages.refresh()
    assert same.version == 1 and not pages.changes().last_refresh.unreachable
    pages.put("fee", RAISED)
    assert pages.refresh()[1] == 0 and pages.changes().changes[0].no_longer_supported == [FEE]


def test_an_offline_brief_is_quoted_afresh(install, world, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    (docs / "fee.md").write_text(FEE, "utf-8")
    options = {"planner_provider": "extractive", "writer_provider": "extractive"}
    options["search_api_config"] = {"paths": [str(docs)]}
    report_id = install.research("The mooring fee", [{"title": "Mooring fee"}], options).report_id
    for text, version in ((FEE, 1), (RAISED, 2), (RAISED, 2), (FEE, 3)):
        (docs / "fee.md").write_text(text, "utf-8")
        install.service.refresh_report(report_id)
        assert install.finish(report_id).version == version
        assert install.service.section_text(report_id, 1) == f"{text} [1]"
    assert not world.calls


@given(st.text(), st.text())
def test_a_text_has_all_its_own_lines(before, line):
    assert not KnownText([f"{before}\n{line}"]).lacks(line)


WORDS = st.lists(st.sampled_from(["a", "b", "12"]), min_size=1, max_size=3)


@given(st.lists(WORDS, max_size=6), WORDS)
def test_a_line_is_known_only_if_whole_lines_in_a_row_say_it(known, line):
    ends = range(len(known) + 1)
    runs = [[word for own in known[start:end] for word in own] for start in ends for end in ends]
    assert (not KnownText(map(" ".join, known)).lacks(" ".join(line))) == (line in runs)


@pytest.mark.parametrize("other", ["It fell by 3.5", "It fell by 350", "It fell by -35"])
def test_layout_is_no_change_but_a_figure_is(other):
    assert not KnownText(["**It  fell**\nby 35"]).lacks("It fell by 35")
    assert KnownText([other]).lacks("It fell by 35")


@pytest.mark.parametrize(
    ("part", "whole"),
    [("Dogs are allowed.", "No dogs are allowed."), ("It holds $300.", "It holds $300 million.")],
)
def test_part_of_a_sentence_is_not_that_sentence(part, whole):
    assert KnownText([f"Hello. {whole}"]).lacks(part) == [part]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("It has 40 MW.", "It has 40 mW."),
        ("It runs at 40 Mb/s.", "It runs at 40 MB/s."),
        ("| Dogs | ✓ |", "| Dogs | ✗ |"),
        ("Sales ▲ 5%.", "Sales ▼ 5%."),
        ("| Oban | 300 |  |", "| Oban |  | 300 |"),
        ("| Oban | 300 | - |", "| Oban | - | 300 |"),
        ("Dogs are allowed.", "Dogs are allowed?"),
        ("允许带狗。", "允许带狗？"),
        ("It costs 300 crowns.", "It costs ~~300~~ crowns."),
        ("It has 300 berths.", "It has 300+ berths."),
        ("| Status | 🟢 |", "| Status | 🔴 |"),
        ("| Profit | 300 |", "| Profit | (300) |"),
    ],
)
def test_a_changed_sign_or_unit_is_a_change(before, after):
    assert KnownText([after]).lacks(before) == [before]
