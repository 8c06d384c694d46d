"""Someone else's draft: its citations are found in any style, and its words all stay."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deep_research.core.records import Claim
from deep_research.prose import StoredText, sentences_of
from deep_research.prose.drafts.other_marks import NamedMark
from deep_research.prose.drafts.sections import DividedDraft

A, B, C = (f"https://{name}.example/page" for name in "abc")
LIST = f"\n\n1. First, {A}\n2. Second, {B}\n3. Third, {C}\n"


def cited(text):
    """Each sentence to be checked, and the addresses or names of what it rests on."""
    draft = DividedDraft(text, "en")
    names = [reference.address or reference.name for reference in draft.references]
    rests = (item for part in draft.parts for item in part.rests_on.items())
    return {entry.text: [names[n] for n in numbers] for entry, numbers in rests}


@pytest.mark.parametrize(
    ("text", "sources"),
    [
        (f"Fees rose ([Reuters]({A}?utm_source=chatgpt.com#:~:text=Fees,rose)).", [A]),
        (f"Fees rose. ([Reuters]({A}), [The Times]({B}))", [A, B]),
        (f"Fees rose. [Reuters]({A})", [A]),
        (f"Fees rose [[1]]({A})[2]({B}).", [A, B]),
        (f"Fees rose ({A}).", [A]),
        (f"Fees rose <{A}>.", [A]),
        (f"Fees rose. {A}", [A]),
        (f'Fees rose<sup><a href="{A}">1</a></sup>.', [A]),
        ("Fees rose (doi:10.1000/a(1)b).", ["https://doi.org/10.1000/a(1)b"]),
        ("Fees rose (arXiv:2301.00001v2).", ["https://arxiv.org/pdf/2301.00001v2"]),
        (f"Fees rose.[^a]\n\n[^a]: Lee, Fees,\n    {A}", [A]),
        (f"Fees rose[^1_2][^1_1].\n\n[^1_1]: {A}\n\n[^1_2]: {B}", [B, A]),
        (f"Fees rose.[^2]\n\n[^1]: {A}\n[^2]: Ibid., p. 4.", [A]),
        (f'Fees rose ([Reuters][1]).\n\n[1]: {A} "Fees"', [A]),
        (f"[Fees][iea2024] rose.\n\n[IEA2024]: {A}", [A]),
        (f"[Fees rose]({A}).", [A]),
        (f"Fees rose [1-3].{LIST}", [A, B, C]),
        (f"Fees rose [1, 3].\n\n## Quellen{LIST}", [A, C]),
        (f"Fees rose \\[2\\].{LIST}", [B]),
        (f"Fees rose【2】.{LIST}", [B]),
        (f"Fees rose.²{LIST}", [B]),
        (f"Fees rose<sup>1,2</sup>.{LIST}", [A, B]),
        (f"Fees rose.2{LIST}", [B]),
        (f"Fees rose [2].\nSources:\n[1] {A} - First\n[2] Second\n{B}", [B]),
        (f"Fees rose [2].\n\n- [1] {A}\n- [2] [Second]({B})", [B]),
        (f"Fees rose [2].\n\n1、{A}\n2、{B}", [B]),
        (f"Fees rose[^1][1].{LIST}\n[^1]: {C}", [C, A]),
        (f"Fees rose[^2^].\n\n[^2^]: {B}", [B]),
        (f"Fees rose①②.\n\n① {A}\n② {B}", [A, B]),
        (f"Fees rose [2](#n2).{LIST}", [B]),
        (f"Fees rose [2].\n\n1. {A}\n1. {B}", [B]),
        (f"Fees rose [2].\n\nSources: [1] First {A} [2] Second {B}", [B]),
        (f"Fees rose [2].\n\n| No. | Where |\n|-|-|\n| 1 | {A} |\n| 2 | Second, {B} |", [B]),
        (f"---\ntitle: Fees\n---\nFees\nrose [1].{LIST}", [A]),
        ("Fees rose [1].\n\n1. Lee, Harbour Fees.", ["Lee, Harbour Fees."]),
        (f"Fees rose [9].{LIST}".replace("rose [9]", "rose [1][9]"), [A, "[9]"]),
        ("Fees rose \ue200cite\ue202turn0search3\ue201.", ["[^turn0search3]"]),
        ("Fees rose :contentReference[oaicite:0]{index=0}.", ["[^oaicite:0]"]),
        (f"[cite_start]Fees rose [web:2].\n\n## References{LIST}", [B]),
        (f'<img src="{B}"/>\n\n![]({C})\n\nFees rose[a.com]({A}).', [A]),
        ("Fees rose[^1].\n\n[^1]: Lee, J. Fees in the north.", ["Lee, J. Fees in the north."]),
        ("Fees rose[^1].\n\n[^1]: 统计局2023年公报。", ["统计局2023年公报。"]),
        ("Fees rose \ue200filecite\ue202turn0file1\ue202L3-L9\ue201.", ["[^turn0file1]"]),
        ('\ue200entity\ue202["tax","Fees","a charge"]\ue201 rose.', []),
        ('entity["tax","Fees",0] \ue203rose\ue204.\ue200i\ue202turn0image1\ue201', []),
        (f"\ue200url\ue202Fees\ue202{A}\ue201 rose.", [A]),
        (f"Fees rose.2\n\nWorks cited\n\n1. Top \\[10\\], {A}\n2. Fees \\[2025\\], {B}", [B]),
        ("Fees rose【4†L1-L9】.", ["[4]; L1-L9"]),
    ],
)
def test_citation_styles(text, sources):
    assert cited(text) == {"Fees rose.": sources}


def test_chinese_plain_text_has_a_paragraph_in_each_line():
    text = (
        f"一、概况\n    费用上涨。船舶减少[1]。\n收入持平。\n参考文献\n[1] 李明. 港口[EB/OL]. {A}."
    )
    expected = {"费用上涨。": [A], "船舶减少。": [A], "收入持平。": []}
    assert cited(text) == expected


@pytest.mark.parametrize(
    "sentence",
    ["It covers 5 km².", "Then x[1] is 2.", "It grew 2.1 times.", "See Fig.2 Above.", "Use v.2"],
)
def test_notation_is_no_citation(sentence):
    assert not any(cited(f"{sentence}\n\n## References{LIST}").values())


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (f"It is at {A} for now.", [f"It is at {A} for now."]),
        ("据www.a.example显示，费用上涨。", ["据www.a.example显示，费用上涨。"]),
        (f"They sold [booking.com]({A}).", ["They sold booking.com."]),
        (f"It shut. [Maersk]({A}) CEO Lee left.", ["It shut.", "Maersk CEO Lee left."]),
        (f"It shut. [Reuters]({A}) Lee left. [BBC]({B})", ["It shut.", "Lee left."]),
        (f"It shut. [All the ships left.]({A})", ["It shut.", "All the ships left."]),
        (f"Two ([Apple]({A}), [Dell]({B})) left.", ["Two (Apple, Dell) left."]),
        (f"R² was high [1].{LIST}", ["R² was high."]),
        (f"有两点：①成本；②需求[1]。{LIST}", ["有两点：①成本；②需求。"]),
        ("It is [unverified] so far. [unchecked]", ["It is [unverified] so far."]),
        (
            "It shut [1].\n\n1. Cut the fees.\n2. Hire us.",
            ["It shut.", "Cut the fees.", "Hire us."],
        ),
        (f"It shut.\n\n[1] says so in 2020.\n\nReferences{LIST}", ["It shut.", "says so in 2020."]),
    ],
)
def test_words_that_look_like_citations_stay(text, sentences):
    assert sorted(cited(text)) == sorted(sentences)


def test_a_note_that_comments_is_checked_after_its_sentence():
    text = f"Fees rose[^a][^c]. Ships left [2].{LIST}\n[^a]: {A}\n[^c]: This leaves out 40 boats."
    assert cited(text) == {
        "Fees rose.": [A],
        "(This leaves out 40 boats.)": [A],
        "Ships left.": [B],
    }
    assert cited("费用上涨[^1]。\n\n[^1]: 不含渔船。") == {"费用上涨。": [], "（不含渔船。）": []}


@pytest.mark.parametrize(
    ("note", "comment"),
    [
        (f"This leaves out 40 boats. See {A}", "This leaves out 40 boats"),
        (f"This leaves out 40 boats, see {A}", "This leaves out 40 boats"),
        (f"This leaves out 40 boats, says [the port]({A}).", "This leaves out 40 boats"),
        (f"Lee, Fees, {A}. The count leaves out all of the fishing boats.", "The count leaves"),
        (f"不含40艘渔船。见 {A}", "不含40艘渔船"),
        (f"Lee, A. (2021). Why the fees of 40 harbours rose. {A}", None),
        (f"Annual report, {A}", None),
        (f"国家统计局。{A}", None),
    ],
)
def test_a_note_with_an_address_has_its_comment_checked(note, comment):
    found = cited(f"Fees rose[^1].\n\n[^1]: {note}")
    assert found.pop("Fees rose.") == [A]
    assert [(comment in text, on) for text, on in found.items()] == [(True, [A])] * bool(comment)


def test_an_author_and_year_that_no_entry_has_is_an_unfound_reference():
    text = f"Up (IEA, 2024). Down (Wu, 2018).\n\nEnergy Agency (IEA). (2024). Outlook. {A}"
    assert cited(text) == {"Up (IEA, 2024).": [A], "Down (Wu, 2018).": ["(Wu, 2018)"]}


def test_an_address_in_code_is_no_citation():
    assert cited(f"Call `{A}` first.") == {f"Call {A} first.": []}


def test_a_link_that_states_something_keeps_its_words():
    text = f"Fees rose ([up 40% on the year]({A})) in [2021]({B})."
    assert cited(text) == {"Fees rose (up 40% on the year) in 2021.": [A, B]}


def test_a_closing_list_of_findings_is_no_reference_list():
    text = f"# T\n\nFees matter.\n\n## Findings\n\n1. Fees rose ([x]({A})).\n2. Ships left. {B}"
    assert cited(text) == {"Fees matter.": [], "Fees rose.": [A], "Ships left.": [B]}


def test_a_linked_figure_is_no_reference_number():
    assert cited(f"Fees rose by [30]({A}) crowns.") == {"Fees rose by 30 crowns.": [A]}


def test_steps_beside_the_references_are_text():
    found = cited(f"Fees rose [2].\n\n1. Pay.\n2. Sail.{LIST}\n## Appendix\n\n1. Moor.\n2. Rest.")
    assert found == {"Fees rose.": [B], "Pay.": [], "Sail.": [], "Moor.": [], "Rest.": []}


def test_a_chapter_about_sources_is_text():
    text = "# Power\n\nIt varies.\n\n## Sources\n\n1. Wind gave 20% in 2023.\n2. Coal gave less."
    assert list(cited(text)) == ["It varies.", "Wind gave 20% in 2023.", "Coal gave less."]


def test_a_column_of_sources():
    assert cited(f"| Fee | Source |\n|-|-|\n| 2 | 1, 3 |\n\nReferences{LIST}") == {"2 | ": [A, C]}


def test_each_chapter_may_number_its_own_list():
    text = f"## X\n\nOne [1].\n\n### Sources\n1. {A}\n\n## Y\n\nTwo [1].\n\n### Sources\n1. {B}"
    assert cited(text) == {"One.": [A], "Two.": [B]}


def test_a_citation_covers_what_stands_before_it_and_what_it_leads_to():
    table = "| k | v |\n|---|---|\n| a | 1 |"
    text = f"One. Two [1]. Three.\n\nThese [2]:\n\n- Four.\n\n{table}\n\nSource: [3]{LIST}"
    found = cited(text)
    assert [found[s] for s in ("One.", "Three.", "Four.", "a | 1")] == [[A], [], [B], [C]]


def test_author_and_year_name_an_entry():
    text = (
        f"Fees rose (Lee et al., 2021).\n\nLee, J. (2021). Fees. {A}\n\nWu, K. (2020). Ships. {B}"
    )
    assert cited(text) == {"Fees rose (Lee et al., 2021).": [A]}
    assert "Wu, K. (2020)." in sentences_of(DividedDraft(text, "en").parts[-1].stored()[0])[0]


WORKS = f"""

References

Lee, K. (2021a). Tides. {A}

Lee, K. (2021b). Quays. {B}

Wu, J., & Kim, H. (2020). Ships. {C}

Wu, J., & Ode, B. (2020). Boats. {A}

World Health Organization. (2019). Air. {B}

李明，王芳. (2018). 港口. {C}
"""


@pytest.mark.parametrize(
    ("sentence", "sources"),
    [
        ("Fees rose (Lee, 2021a).", [A]),
        ("Fees rose (see Lee 2021b, p. 4).", [B]),
        ("Fees rose (Lee, 2021a; 2021b).", [A, B]),
        ("Fees rose [Lee, 2021a, b].", [A, B]),
        ("Fees rose (Lee, 2021).", ["(Lee, 2021)"]),
        ("Fees rose (Leeson, 2021a).", ["(Leeson, 2021a)"]),
        ("Fees rose (Novak & Lee, 2021a).", ["(Novak & Lee, 2021a)"]),
        ("Fees rose (Wu & Ode, 2020; Novak, 2017).", [A, "(Novak, 2017)"]),
        ("As Wu and Kim (2020) show, fees rose.", [C]),
        ("However, Lee's (2021b) fees rose.", [B]),
        ("Fees rose (WHO, 2019).", [B]),
        ("The World Health Organization (2019) says so.", [B]),
        ("Novak et al. (2017) say so.", ["(Novak et al., 2017)"]),
        ("据李明和王芳（2018）研究，费用上涨。", [C]),
        ("费用上涨【李明等，2018】。", [C]),
        ("费用上涨（李明华，2018）。", ["(李明华, 2018)"]),
        ("张伟（2017）发现费用上涨。", ["(张伟, 2017)"]),
        ("Fees rose (March 2021).", [B]),
    ],
)
def test_an_author_and_year_name_one_work_and_borrow_no_other(sentence, sources):
    assert cited(f"{sentence} Ships left (Lee, 2021b).{WORKS}")[sentence] == sources


def test_a_date_in_brackets_is_no_citation_in_a_draft_that_cites_by_number():
    assert cited(f"The Act (2015) passed. Fees rose [1].{LIST}")["The Act (2015) passed."] == [A]


@pytest.mark.parametrize(
    "advice",
    [
        ("**调整收费**：2026年提高月费", "**疏浚航道**：落实《港口法》"),
        ("Raise the fee by 2026", "Dredge the quay"),
        ("Review: fees in 2026", f"Dredge as [the plan]({A}) says"),
    ],
)
def test_closing_advice_is_text(advice):
    found = cited("Up [1]. Down [2].\n\n## Next\n\n1. {}\n2. {}".format(*advice))
    assert (len(found), found["Up."], found["Down."]) == (4, ["[1]"], ["[2]"])


def test_plain_numbers_in_chinese_cite_before_a_comma_but_a_figure_stays():
    text = (
        f"甲 1。乙 2。丙 3。北港涨价 4，南港得分为 2，东港不变 1。\n\n引用的著作{LIST}4. Last, {C}4"
    )
    assert cited(text)["北港涨价，南港得分为 2，东港不变。"] == [f"{C}4", A]


@pytest.mark.parametrize(
    ("mark", "entry", "sentence", "numbers"),
    [
        ("{Lee21}", 0, "Fees {Lee21} rose 2, to 13 in 3 of 3 ports.", (0,)),
        ("2", 1, "Fees {Lee21} rose, to 13 in 3 of 3 ports.", (1,)),
        *[
            (mark, entry, "Fees {Lee21} rose 2, to 13 in 3 of 3 ports.", ())
            for mark, entry in [("{Wu20}", 0), ("2", 0), ("3", 2), ("1", 0), ("", 0)]
        ],
    ],
)
def test_code_confirms_a_mark_that_a_model_names(mark, entry, sentence, numbers):
    text = f"Fees {{Lee21}} rose 2, to 13 in 3 of 3 ports.\n\nReferences{LIST}"
    draft = DividedDraft(text, "en", lambda *_: [NamedMark(0, mark, entry)])
    assert [(e.text, e.cited) for e in draft.parts[0].entries] == [(sentence, numbers)]


WORD = re.compile("w[a-z]{3}|[甲乙丙丁]")
words = st.lists(st.from_regex(WORD, fullmatch=True), min_size=1, max_size=4).map(" ".join)
INLINE = ["{}", "{}.", "{}。", "**{}**", "{} [1].", "{}[^n]", "{}²", "{}【2】", "[{}]", "[{}][1]"]
INLINE += [f"[{{}}]({A})", f"([{{}}]({B}))", f"{{}} {C} ", "`{}`", "{}.3", "[{}](a.md)", "{}:"]
INLINE += [f"![{{}}]({A})", f'[x]({A} "{{}}")', "<div>{}</div>", "[{}](#top)", "[3†{}]"]
STARTS = ["", "", "", "# ", "## ", "#### ", "- ", "1. ", "2. ", "> ", "    ", "[1] ", "[^n]: "]
STARTS += [f"[1]: {A} ", "【2】", "| ", "|-|-|\n| ", "```\n", "References\n", "---\n", "[^m]: "]
inlines = st.lists(st.builds(str.format, st.sampled_from(INLINE), words), min_size=1, max_size=3)
lines = st.tuples(st.sampled_from(STARTS), inlines.map(" ".join), st.sampled_from(["\n", "\n\n"]))


@pytest.mark.slow
@settings(max_examples=150, deadline=None)
@given(st.lists(lines.map("".join), min_size=1, max_size=8).map("".join))
def test_no_word_is_changed_or_lost(text):
    draft = DividedDraft(text, "en")
    shown = [draft.title]
    for part in draft.parts:
        for entry in part.rests_on:
            entry.claim = Claim.pending(entry.text, entry.cited)
        stored, claims = part.stored()
        assert [e.claim for e in StoredText(stored, claims).entries if e.claim] == list(claims)
        shown += [part.title, stored]
    if not any(part.rests_on for part in draft.parts):
        return  # It is refused.
    used = {n for part in draft.parts for entry in part.entries for n in entry.cited}
    named = WORD.findall(" ".join(draft.references[n].name for n in used))
    typed, kept = Counter(WORD.findall(text)), Counter(WORD.findall(" ".join(shown)))
    assert not kept - typed
    # A heading with only references under it gives way to the report's own.
    heads = re.findall(r"(?m)^ *#.*" if draft.references else "(?!)", text)
    assert set(typed - kept) <= {*named, *WORD.findall(" ".join(heads))}


@pytest.mark.parametrize("advice_is_last", [True, False])
def test_advice_with_addresses_is_no_second_list(advice_is_last):
    parts = [f"## Sources\n\n1. Fees {A}", f"## Next steps\n\n1. Call the port.\n2. See {B}"]
    found = cited("\n\n".join(["Fees rose [1].", *(parts if advice_is_last else parts[::-1])]))
    assert (found["Fees rose."], found["Call the port."]) == ([A], [])


@pytest.mark.parametrize("mark", ["(Novak 2019)", "(Novak, forthcoming)", "（王五 2019）"])
def test_an_unlisted_author_never_borrows_the_next_sentences_source(mark):
    assert A not in cited(f"Ships fell {mark}. Tolls held [1].{LIST}")[f"Ships fell {mark}."]
