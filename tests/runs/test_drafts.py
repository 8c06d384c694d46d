"""Someone else's draft becomes a report, word for word, with every sentence checked."""

import io
import json
import re
import zipfile
from collections import Counter

import docx
import pytest
from harness import holding, run_until, until
from world import Reply

from deep_research import ReportService
from deep_research.core.options import MAX_TEXT
from deep_research.errors import InputError

FEES = "# Harbour tariffs\n\nThe mooring fee is 300 crowns. The ferry sails at dawn."


@pytest.fixture
def page(world):
    """An address, and a sentence with a figure that is there."""
    url, _, paragraphs = world.results("storage cost", 1)[0]
    return url, re.search(r"(?:Analysts|Producers)[^.]*", " ".join(paragraphs))[0]


@pytest.fixture
def documents(install):
    (install.folder / "fees.md").write_text(FEES, "utf-8")
    return {"search_api_config": {"paths": [str(install.folder / "fees.md")]}}


def checked(install, *arguments, **keywords):
    return install.finish(install.service.check_draft(*arguments, **keywords).report_id)


def verdicts(install, report):
    return [claim.verdict for claim in install.service.get_claims(report.report_id)]


def edited(install, report):
    text = install.service.section_text(report.report_id, 1)
    install.service.edit_section(report.report_id, 1, f"{text}\n\nMore follows.")
    return install.finish(report.report_id)


def mixed(world, page):
    url, true = page
    false = re.sub(r"\d+ percent", "97.31 percent", true)
    return (
        f"# Up 97.31 percent\n\n## Costs\n\n{true} [1].\n\n{false} [1].\n\nPrices halved [2].\n\n"
        f"Ships left [3].\n\nFees fell by 5.17% [1][2].\n\n## Where from\n\n1. Costs today, {url}\n"
        f"2. Old news, {world.sites[0]}/gone\n3. Lee, J. (2021). Made Up.\n"
    )


def test_failed_sentences_are_marked_and_unread_ones_are_not_false(install, world, page):
    report = checked(install, mixed(world, page))
    title, *sentences = verdicts(install, report)
    assert title == "unsupported" and sentences == ["supported", "unsupported", *["unchecked"] * 3]
    assert [section.title for section in report.sections] == ["Costs"]
    for words in ("Costs today", "Old news", "/gone", "Lee, J. (2021). Made Up.", "not readable"):
        assert words in report.content
    dead, invented = report.warnings
    assert "/gone" in dead and "Made Up" in invented
    assert {call.kind for call in world.calls if call.is_model} == {"json"}
    # The second call asks about the figure that the page lacks.
    assert not world.of("tavily", "baidu") and report.usage.model_calls == 2


@pytest.mark.slow
def test_the_result_is_an_ordinary_report(install, world, page):
    service, report = install.service, checked(install, mixed(world, page))
    before, report_id = verdicts(install, report), report.report_id
    for format in ("html", "docx", "json"):
        assert service.export_report(report_id, format).stat().st_size
    service.edit_section(report_id, 1, service.section_text(report_id, 1) + "\n\nRents fell [2].")
    assert verdicts(install, install.finish(report_id)) == [*before, "unchecked"]
    service.revise_section(report_id, 1, "Shorter.")
    assert install.finish(report_id).version == 3
    service.ask_report(report_id, "What is the share of storage?", wait_seconds=0)
    install.drain()
    assert "[1]" in service.ask_report(report_id, "What is the share of storage?").answer


def test_the_result_can_be_exported_as_a_pdf(install, world, page):
    pytest.importorskip("typst", reason="needs the export extra")
    report = checked(install, mixed(world, page))
    assert install.service.export_report(report.report_id, "pdf").stat().st_size


def test_the_model_says_which_reference_an_unusual_mark_names(install, world, page):
    url, true = page
    marks = Reply(json.dumps({"marks": [{"sentence": 1, "mark": "[Lee]", "reference": 1}]}))
    world.hook = lambda call: marks if "marks" in call.fields else None
    report = checked(install, f"{true} [Lee].\n\n## References\n\n- Lee, Costs, {url}\n")
    assert verdicts(install, report) == ["supported"] and len(report.sections) == 1


@pytest.mark.slow
def test_a_link_within_a_site_is_a_reference_not_found(install, documents):
    text = (
        "Rents fell, as [the guide](/docs/setup) says.\n\nShips left ([log](../a.md)).\n\n"
        "See [the map][m].\n\nThe mooring fee is 300 crowns.\n\n[m]: /maps/1"
    )
    report = checked(install, text, options=documents)
    assert verdicts(install, report) == [*["unchecked"] * 3, "supported"]
    assert all(name in report.content for name in ("/docs/setup", "/maps/1", "fees.md"))


def test_a_stopped_check_goes_on_without_reading_again(install, world, page):
    report_id = install.service.check_draft(mixed(world, page)).report_id
    run_until(install, report_id, "gather")
    install.service.cancel_report(report_id)
    calls = len(world.calls)
    install.service.generate_report(report_id)
    assert install.finish(report_id).status == "completed"
    # These are the check, and the second look at the figure that the page lacks.
    assert [call.kind for call in world.calls[calls:]] == ["json", "json"]


@pytest.mark.slow
def test_a_sentence_gains_the_citation_that_bears_it_out(install, world, page, documents):
    world.judge = lambda claim: {"verdict": "analysis" if "matters" in claim else "supported"}
    text = "The mooring fee is 300 crowns.\n\nThe fee is 450 crowns.\n\nThat matters."
    report = checked(install, text, options=documents)
    assert verdicts(install, report) == ["supported", "unsupported", "analysis"]
    assert (
        "300 crowns.[1]\n\nThe fee is 450 crowns. [unverified]\n\nThat matters.\n" in report.content
    )
    url, true = page
    assert verdicts(install, checked(install, f"{true}.", sources=[url])) == ["supported"]
    assert verdicts(install, checked(install, f"{true}. So it is ({url}).")) == ["supported"] * 2
    assert verdicts(install, checked(install, f"{true}.")) == ["unsupported"]


@pytest.mark.parametrize("entry", ["Port Office (2024). Harbour Tariffs.", "See fees.md, page 2"])
def test_an_entry_with_no_address_is_read_from_a_given_document(install, documents, entry):
    report = checked(install, f"It costs 300 crowns [1].\n\n[1] {entry}", options=documents)
    assert verdicts(install, report) == ["supported"] and not report.warnings


def test_a_figure_is_found_in_a_source_of_another_script(install, documents):
    long_source(install, "The port took 1.2 billion tonnes.")
    text = "港口吞吐量为12亿吨[1]。\n\n港口吞吐量为15亿吨[1]。\n\n[1] fees.md"
    assert verdicts(install, checked(install, text, options=documents)) == [
        "supported",
        "unsupported",
    ]


def long_source(install, fact):
    chapters = [f"## Berth {c}\n\n" + f"Ships moor at {c} when calm. " * 50 for c in "ABCDEFGHIJKL"]
    chapters[7] += fact
    (install.folder / "fees.md").write_text("\n\n".join(chapters), "utf-8")


def reader(world, fact, find):
    """A checker that supports a claim only if it is shown the fact."""

    def hook(call):
        said = {"verdict": "supported" if fact in call.text else "unsupported", "find": find}
        return (
            Reply(json.dumps({"claims": [{"id": 1} | said]})) if "claims" in call.fields else None
        )

    world.hook = hook


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sentence", "find", "verdict", "calls"),
    [
        ("Ships moor without a guide", "pilotage optional", "supported", 2),
        ("引航并非强制", "pilotage optional", "supported", 2),
        ("引航并非强制", "", "unchecked", 1),
        ("引航并非强制", "引航", "unchecked", 1),
        ("Ships moor without a guide", "", "unsupported", 1),
    ],
)
def test_a_long_source_is_searched_again(install, world, documents, sentence, find, verdict, calls):
    long_source(install, fact := "Pilotage is optional.")
    reader(world, fact, find)
    report = checked(install, f"{sentence} [1].\n\n[1] fees.md", options=documents)
    assert verdicts(install, report) == [verdict]
    assert sum("claims" in call.fields for call in world.calls) == calls
    assert "[2]" not in report.content


def test_a_figure_is_found_far_from_its_sentences_words(install, documents):
    long_source(install, "\n\n## Annex\n\nTotal: 1.2 billion.")
    text = "Ships moor at berth when calm 1,200 million times [1].\n\n[1] fees.md"
    assert verdicts(install, checked(install, text, options=documents)) == ["supported"]


@pytest.mark.slow
def test_a_killed_check_pays_again_only_for_the_call_in_flight(install, world, page):
    world.judge = lambda claim: {"verdict": "unsupported", "find": "survey of firms regulator"}
    with holding(world, "json", 2) as arrived:
        report_id, worker = (
            install.service.check_draft(mixed(world, page)).report_id,
            install.worker(),
        )
        assert arrived.wait(40)
        worker.kill()
        until(lambda: not install.service.workers(), "the worker to die")
    assert install.finish(report_id).status == "completed"
    counts = Counter(call.text for call in world.calls)
    assert [text for text in counts if counts[text] > 1] == [world.of("json")[1].text]


@pytest.mark.slow
@pytest.mark.parametrize("cites", [" (Lee, 2021)", ""])
def test_an_unnumbered_dead_reference_stays_and_fails_no_sentence(install, world, cites):
    text = f"Fees rose 5%{cites}.\n\n## References\n\nLee, J. (2021). Fees. {world.sites[0]}/gone"
    report = checked(install, text)
    assert verdicts(install, report) == ["unchecked"] and "Lee, J. (2021). Fees." in report.content
    assert verdicts(install, edited(install, report))[0] == "unchecked"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        (Reply("<p>Sorry, the page is not here.</p>"), "unchecked"),
        (Reply("", 302, {"Location": "/"}), "unchecked"),
        (Reply("<p>The mooring fee is 300 crowns.</p>"), "unsupported"),
    ],
)
def test_a_link_may_be_dead_without_saying_so(install, world, reply, verdict):
    pages = {"/news/fees": reply, "/": Reply("<p>We have news of every fee.</p>")}
    world.hook = lambda call: pages.get(call.text)
    report = checked(install, f"The fee is 450 crowns ({world.sites[0]}/news/fees).")
    assert verdicts(install, report) == [verdict]
    assert ("/news/fees" in " ".join(report.warnings)) == (verdict == "unchecked")
    assert verdicts(install, edited(install, report))[0] == verdict


def test_with_no_model_code_checks_figures_and_says_so(install, world, page):
    install.env["DEEPSEEK_API_KEY"] = ""
    report = checked(install, mixed(world, page))
    assert verdicts(install, report)[2:] == ["unsupported", *["unchecked"] * 3]
    assert "that was all" in report.content and "that was all" in " ".join(report.warnings)


def test_links_reach_no_private_address_and_no_file(install, world, page):
    install.env["DEEP_RESEARCH_PRIVATE_HOSTS"] = ""
    (file := install.folder / "fees.md").write_text(FEES, "utf-8")
    report = checked(install, f"{page[1]} ({page[0]}). It [costs]({file.as_uri()}) 300 crowns.")
    assert verdicts(install, report) == ["unchecked"] * 2 and not world.calls
    guarded = ReportService(install.settings, any_path=False)
    with guarded, pytest.raises(InputError, match="DOCS_DIRS"):
        guarded.check_draft(path=str(file))


def word_file(url, sentence):
    """It cites by footnote, endnote, cross-reference, hyperlink and hyperlink field."""
    w = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    document = docx.Document()
    document.add_heading("Costs *now*", 1)
    link = document.part.relate_to(url, docx.opc.constants.RELATIONSHIP_TYPE.HYPERLINK, True)
    r = 'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'
    words = "<w:r><w:t>, as Lee says.</w:t></w:r>"
    for xml in (
        f'<w:r {w}><w:footnoteReference w:id="2"/></w:r>',
        f'<w:r {w}><w:bookmarkStart w:name="_Ref1"/><w:endnoteReference w:id="2"/></w:r>',
        f'<w:fldSimple {w} w:instr="NOTEREF _Ref1"><w:r><w:t>2</w:t></w:r></w:fldSimple>',
        f'<w:hyperlink {w} {r} r:id="{link}">{words}</w:hyperlink>',
        f"<w:fldSimple {w} w:instr='HYPERLINK \"{url}\"'>{words}</w:fldSimple>",
    ):
        document.add_paragraph(sentence)._p.append(docx.oxml.parse_xml(xml))
    document.save(data := io.BytesIO())
    with zipfile.ZipFile(data, "a") as archive:
        for kind in ("footnote", "endnote"):
            note = (
                f'<w:{kind} w:id="2"><w:p><w:r><w:t>An {kind}, {url}</w:t></w:r></w:p></w:{kind}>'
            )
            archive.writestr(f"word/{kind}s.xml", f"<w:{kind}s {w}>{note}</w:{kind}s>")
    return data.getvalue()


def test_word_notes_and_links(install, page):
    report = checked(install, upload=("memo.docx", word_file(*page)))
    assert verdicts(install, report) == ["supported"] * 5 and report.title == "Costs *now*"
    assert report.content.count(", as Lee says.[1]") == 2 and "An endnote" in report.content


@pytest.mark.slow
def test_what_our_word_export_adds_is_not_checked(install, world):
    rows = "".join(f"| {name} | {n} [1] |\n" for n, name in enumerate("abcd", 1))
    text = (
        "Costs fell [1]. Fees rose 97.31% [1].\n\n**Table: Fees**\n\n<!-- chart: bar -->\n\n"
        f"| Port | Fee |\n|---|---|\n{rows}"
    )
    world.hook = lambda call: Reply(text) if call.kind == "prose" else None
    world.repair = lambda claim: ""
    ours = install.research(instructions="The fees are 1, 2, 3 and 4.").report_id
    path = install.service.export_report(ours, "docx")
    assert any(
        "chart" in name for name in zipfile.ZipFile(io.BytesIO(path.read_bytes())).namelist()
    )
    report = checked(install, upload=("ours.docx", path.read_bytes()))
    assert [section.title for section in report.sections] == ["Summary", "Cost", "Safety"]
    claims = install.service.get_claims(report.report_id)
    assert {claim.sentence for claim in claims} == {
        *["Costs fell.", "Fees rose 97.31%.", "Table 1 Fees", "Table 2 Fees", "Table 3 Fees"],
        *["a | 1", "b | 2", "c | 3", "d | 4", "Source:"],
    }
    assert {
        claim.verdict for claim in claims if claim.sentence.startswith(("Table", "Source"))
    } == {"analysis"}


def test_a_form_adds_one_report(install):
    for _ in range(2):
        uploads = [("fees.md", FEES.encode())]
        report = checked(install, "It costs 300 crowns.", documents=uploads, report_id="a" * 12)
    assert verdicts(install, report) == ["supported"] and len(install.service.list_reports()) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({}, "either"),
        ({"text": "One.", "path": "a.md"}, "either"),
        ({"text": "# Only a title"}, "no sentence"),
        ({"text": "a" * (MAX_TEXT + 1)}, "Shorten"),
        ({"text": " ".join(f"See [{n}]." for n in range(1, 600))}, "in parts"),
        ({"path": "no such file.md"}, "no such file"),
        ({"upload": ("a.pdf", b"%PDF-1.4")}, "Save it as"),
        ({"upload": ("a.docx", b"PK\x03\x04 cut short")}, "could not be read"),
    ],
)
def test_refusals(install, arguments, error):
    with pytest.raises(InputError, match=error):
        install.service.check_draft(**arguments)
    assert not install.service.list_reports()


@pytest.mark.slow
def test_the_command_prints_what_needs_attention(install, documents):
    (install.folder / "稿件.txt").write_bytes(
        "港口的停泊费用是 450 克朗，比去年更高。".encode("gb18030")
    )
    install.worker()
    done = install.command("check", "稿件.txt", "--docs", "fees.md", "--offline")
    found, reason, path = done.stdout.splitlines()
    assert found.startswith("unsupported") and "停泊费" in found and "450" in reason
    text = (install.folder / path).read_text("utf-8")
    assert "仅由程序" in text and "摘录" not in text


QUAY = "The mooring fee was 450 euros in 2019, as at Expo 2020. The quay is long."


def after_a_mark(install, sentence):
    """Check a sentence that stands before one which cites the only source there is."""
    options = install.documents({"quays.md": QUAY})
    text = f"{sentence} The quay is long [1].\n\n## References\n\n1. Lee (2019), quays.md\n"
    return checked(install, text, options=options)


@pytest.mark.parametrize(
    "sentence",
    [
        "According to Novak 2019, the mooring fee was 450 euros.",
        "Novak et al. 2019 put the mooring fee at 450 euros.",
        "Novak (2019) put the mooring fee at 450 euros.",
        "据Novak 2019年的研究，泊位费为450欧元。",
    ],
)
def test_an_author_whom_the_next_source_never_names_does_not_borrow_it(install, sentence):
    report = after_a_mark(install, sentence)
    assert verdicts(install, report) == ["unchecked", "supported"]
    assert "Novak" in report.warnings[0]


@pytest.mark.parametrize(
    "sentence",
    [
        "Since 2019 the mooring fee has been 450 euros.",
        "The mooring fee at Expo 2020 was 450 euros.",
        "According to Lee 2019, the mooring fee was 450 euros.",
    ],
)
def test_a_year_that_names_no_other_work_still_borrows(install, sentence):
    report = after_a_mark(install, sentence)
    assert verdicts(install, report) == ["supported"] * 2 and not report.warnings


@pytest.mark.parametrize(
    ("mark", "verdict"), [("王明2019年", "unchecked"), ("李四2019年", "supported")]
)
def test_the_model_says_that_a_mark_names_no_listed_work(install, world, mark, verdict):
    marks = Reply(json.dumps({"marks": [{"sentence": 1, "mark": mark, "reference": 0}]}))
    world.hook = lambda call: marks if "marks" in call.fields else None
    report = after_a_mark(install, "据王明2019年的研究，泊位费为450欧元。")
    assert verdicts(install, report) == [verdict, "supported"]
    assert ("王明" in str(report.warnings)) == (verdict == "unchecked")
