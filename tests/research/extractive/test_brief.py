from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deep_research.core.records import SavedPassage, Section
from deep_research.errors import ResearchError
from deep_research.evidence import Document, PassageIndex
from deep_research.evidence.document import written_row
from deep_research.prose import StoredText
from deep_research.prose.marks import replace_marks
from deep_research.prose.structure import Table
from deep_research.research.extractive import gather_brief, plan_brief, quoted, write_brief
from deep_research.research.passage_ranking import as_saved

TIDES = """# Tides

Tides are caused by the gravity of the Moon and the Sun.

## 1.1. Range

The range of the tides at Fundy reaches 16 metres. This is the most anywhere.

## 1.2. Barrages

A barrage makes power from the tides.
"""
INDEX = PassageIndex(
    [
        Document("tides.md", "Tides", TIDES),
        Document("bread.txt", "Loaves", "Bread rises because yeast ferments sugar."),
        Document("diary.txt", "Diary", "My bike needs a chain.\n\nThe ferry leaves at noon."),
        Document(
            "zh.md", "储能", "# 成本\n\n储能的成本下降了一半。\n\n# 二、安全\n\n锂电池可能热失控。"
        ),
    ]
)


def annual_report(company, revenue, staff):
    costs = "".join(f"| 第{n}类支出 | {n}.50 | {n}.25 |\n" for n in range(1, 9))
    text = (
        f"# 一、主要业务\n\n{company}生产冷冻设备，产品销往{staff}个城市。\n\n"
        "# 二、会计数据\n\n单位：万元\n\n| 项目 | 金额 | 金额 |\n| 项目 | 2024年 | 2023年 |\n"
        f"{costs}| 营业收入 | {revenue} | 900.00 |\n\n"
        f"# 三、员工情况\n\n| 在职人数 | {staff} |\n| 退休人数 | 7 |\n"
    )
    return Document(f"{company}.pdf", f"{company}年度报告", text)


REPORTS = PassageIndex(
    [annual_report("北辰机械", "1,200.00", 310), annual_report("南海制冷", "3,400.00", 520)]
)


def shown(passages, earlier=()):
    text, claims = quoted(write_brief(passages, earlier))
    return replace_marks(text, lambda mark: ""), [claim.sentence for claim in claims]


def written(topic, sections, index=INDEX):
    said, result = [], {}
    for section in sections:
        result[section.title], new = shown(as_saved(gather_brief(topic, section, index), {}), said)
        said += new
    return result


def brief(topic, index=INDEX):
    return written(topic, plan_brief(topic, "en", index).sections, index)


def only(text):
    return PassageIndex([Document("notes.md", "Notes", text)])


def test_the_best_answer_comes_first_as_a_whole_paragraph():
    assert next(iter(brief("How many metres do the tides reach?").items())) == (
        "Range (Tides)",
        "The range of the tides at Fundy reaches 16 metres. This is the most anywhere.",
    )


def test_paragraphs_about_something_else_are_left_out():
    assert brief("When does the ferry leave?") == {"Diary": "The ferry leaves at noon."}


def test_a_heading_that_was_asked_for_is_read_from_the_top():
    assert brief("锂电池安全吗？") == {"安全（储能）": "锂电池可能热失控。"}
    index = only("# Backups\n\nCopy the folder.\n\nKeep backups for a year.\n\n# Logs\n\nNone.")
    assert brief("Explain backups", index) == {
        "Backups": "Copy the folder.\n\nKeep backups for a year."
    }


@pytest.mark.parametrize(
    "topic", ["What is a barrage, and why does bread rise?", "Compare barrages and bread"]
)
def test_each_part_of_a_topic_is_covered(topic):
    text = " ".join(brief(topic).values())
    assert "barrage" in text and "yeast" in text and "bike" not in text


def test_chinese_questions_joined_by_a_comma_are_each_answered():
    text = "".join(brief("成本下降了多少，锂电池有什么风险？").values())
    assert "一半" in text and "热失控" in text


def test_a_passage_with_all_the_words_does_not_stand_for_both_answers():
    text = "# Mooring fee\n\nIt is 99. Ask at the ferry.\n\n# Boats\n\nThe ferry leaves at noon."
    found = " ".join(brief("What is the mooring fee? When is the ferry?", only(text)).values())
    assert "99" in found and "noon" in found


def test_many_questions_are_each_answered_or_said_to_be_left_out():
    index = only("".join(f"# Berth b{n}\n\nIts fee is {n}.\n\n" for n in range(21)))
    outline = plan_brief(" ".join(f"What is the fee of b{n}?" for n in range(21)), "en", index)
    assert [section.title for section in outline.sections] == [f"Berth b{n}" for n in range(20)]
    assert "first 20 questions" in outline.questions[0]


def test_a_follow_up_is_not_looked_up_alone():
    text = "# Fees\n\nThe harbour fee is 9.\n\n# Wind\n\nIt may change.\n\n# Fog\n\nIt fell lately."
    found = brief("What is the harbour fee, and how did it change lately?", only(text))
    assert list(found) == ["Fees"]


def test_a_row_comes_with_its_unit_and_headers():
    assert brief("北辰机械去年的营业收入是多少？", REPORTS) == {
        "会计数据（北辰机械年度报告）": "单位：万元\n\n| 项目 | 金额 / 2024年 | 金额 / 2023年 |\n"
        "| --- | --- | --- |\n| 营业收入 | 1,200.00 | 900.00 |"
    }


def test_a_table_without_a_header_is_given_none():
    [text] = brief("南海制冷有多少员工？", REPORTS).values()
    assert text == "|  |  |\n| --- | --- |\n| 在职人数 | 520 |\n| 退休人数 | 7 |"


def test_two_named_documents_each_have_their_say():
    first, second, *_ = brief("比较北辰机械和南海制冷的营业收入", REPORTS).values()
    assert "1,200.00" in first + second and "3,400.00" in first + second


def test_one_documents_answer_is_not_given_for_anothers():
    other = Document("c.pdf", "东山钢铁年度报告", "今年的分红为每股2元。")
    index = PassageIndex([annual_report("北辰机械", "1.00", 3), other])
    with pytest.raises(ResearchError):
        plan_brief("北辰机械的分红是多少？", "zh", index)


def test_the_pieces_of_a_long_table_are_one_table():
    rows = "".join(f"| Harbour number {n} of the coast | {n}.5 |\n" for n in range(50))
    [text] = brief("fees", only(f"# Fees\n\nIn euros\n\n| Port | Fee |\n{rows}")).values()
    assert text.count("In euros") == text.count("| Port | Fee |") == 1 and "| 49.5 |" in text


def test_a_lead_in_comes_with_its_list_and_code():
    text = "Boats float.\n\nTwo things move the tide:\n\n- The Moon\n\n- The Sun\n\n```\nrun()\n```"
    assert brief("What moves the tide?", only(text)) == {
        "Notes": "Two things move the tide:\n\n- The Moon\n- The Sun\n\n```\nrun()\n```"
    }


def test_a_question_in_an_example_is_not_its_answer():
    text = '# Python\n\nCall it so.\n\n```\nask("When do spring tides come?")\n```\n\n# Moon\n\n'
    index = only(f"{text}Spring tides come at full moon.")
    assert list(brief("When do spring tides come?", index)) == ["Moon"]


@pytest.mark.parametrize(
    "topic",
    ["Summarize these documents", "What do my notes say?", "总结这些文件", "这些文档讲了什么？"],
)
def test_a_topic_that_names_nothing_gets_an_overview(topic):
    text = " ".join(brief(topic).values())
    assert all(word in text for word in ("Moon", "yeast", "bike", "储能"))


def test_an_overview_of_one_named_document_has_its_figures():
    text = "".join(brief("总结一下南海制冷的年报", REPORTS).values())
    assert "冷冻设备" in text and "3,400.00" in text and "北辰" not in text


def test_an_overview_says_when_it_leaves_documents_out():
    index = PassageIndex(Document(f"{n}", f"Day {n}", f"We sailed {n} miles.") for n in range(15))
    outline = plan_brief("Summarize these files", "en", index)
    assert len(outline.sections) == 12 and "12 of the 15" in outline.questions[0]


def test_what_was_not_found_is_pointed_out():
    outline = plan_brief("How high is the range at Fundy? Why do volcanoes erupt?", "en", INDEX)
    absent, unanswered = outline.questions
    assert "high" in absent and "volcanoes" in unanswered


@pytest.mark.parametrize("topic", ["Why do earthquakes rise?", "量子计算是什么？", "???"])
def test_a_topic_the_documents_ignore_is_refused(topic):
    with pytest.raises(ResearchError, match="--docs"):
        plan_brief(topic, "en", INDEX)


def test_the_user_may_rename_rewrite_and_add_sections():
    first, *_ = plan_brief("What causes tides?", "en", INDEX).sections
    sections = [
        replace(first, title="Why"),
        replace(first, title="Height", description="metres at Fundy"),
        Section(3, "Barrages"),
        Section(4, "Banana farming"),
    ]
    result = written("What causes tides?", sections)
    assert "Moon" in result["Why"] and "16 metres" in result["Height"]
    assert result["Barrages"] == "A barrage makes power from the tides."
    assert result["Banana farming"] == ""


def test_a_paragraph_is_not_quoted_twice():
    passage = SavedPassage(1, "u", "Tides", "It reaches 16 metres.\n\nIt reaches 17 metres.")
    assert shown([passage], ["It reaches 16 metres."])[0] == "It reaches 17 metres."


CELLS = st.text("ab1 .潮*_`<>[]\\|#-⟦⟧", max_size=8).map(lambda text: " ".join(text.split()))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=2, max_size=5))
def test_any_table_is_stored_as_a_table_whose_rows_are_cited(rows):
    passage = SavedPassage(7, "u", "T", "\n".join(map(written_row, rows)))
    text, claims = quoted(write_brief([passage], ()))
    [table] = StoredText(text, claims).blocks
    assert isinstance(table, Table) and len(table.header.cells) == 3
    assert [(row.claim, row.cited) for row in table.entries] == [(c, (7,)) for c in claims]


@pytest.mark.parametrize(
    ("topic", "absent"),
    [
        ("有哪些付款条款？", ""),
        ("合同里有哪些付款条款？", ""),
        ("What do the documents say about payment terms?", ""),
        ("付款条款的有效期？", "有效期"),
        ("付款条款的税？", "税"),
    ],
)
def test_only_words_of_the_subject_are_missed(topic, absent):
    text = "# 付款条款\n\n合同签订后三十日内付款。\n\n# Payment terms\n\nPayment is due in May."
    remarks = plan_brief(topic, "en", PassageIndex([Document("a.md", "A", text)])).questions
    assert [remark.split(": ")[1].split(".")[0] for remark in remarks] == [absent] * bool(absent)
