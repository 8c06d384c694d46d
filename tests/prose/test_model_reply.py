from dataclasses import replace

import pytest

from deep_research.core.records import Claim, SavedPassage, Section
from deep_research.prose import SectionReply
from deep_research.prose.marks import brackets
from deep_research.prose.model_reply import repaired
from deep_research.prose.stored import shown as with_marks

PASSAGES = {
    n: SavedPassage(1000 + n, f"https://s.example/{n}", f"Page {n}", "At https://real.example/a_b.")
    for n in (1, 2, 3)
}
TABLE = "| Kind | Cost |\n| --- | --: |\n| LFP | 80 [1] |\n| NMC | 110 [2] |"


def parsed_reply(reply, **options):
    return SectionReply(reply, title="Grid storage", passages=PASSAGES, **options)


def shown(written):
    ids = {p.id: n for n, p in PASSAGES.items()}
    text, claims = written.finish()
    section = Section(
        1, "", text=text, claims=tuple(replace(c, verdict="supported") for c in claims)
    )
    return with_marks(section, lambda cited, _: brackets(ids[p] for p in cited), lambda claim: "")


@pytest.mark.parametrize(
    "reply",
    [
        "Costs *fell* [1]. They **rose [2]. Then** fell. [1][3] Use `a[0]` or `` `x` ``.",
        "### Part\n\n- One [1].\n  - Two [2]\n- Three\n\n3. Four\n4. Five\n\n> Six [1].\n>\n> End.",
        "```python\na[1] = 'http://made.example'\n# References\n\n[1]: x\n```\n\nText [1].",
        "```\ncode\n```\n\nText [1].\n\n```\nmore\n```",
        "1. Run:\n\n   ```sh\n   ls\n\n   pwd\n   ```",
        "It takes a[0], x[1][2] and row_ids[2] from [0, 1], or the interval [1, 3].",
        "国发[2023]5号文件提出目标[1]。成本下降。[2]价格为 $113.37 和 $115.40。",
        "### Sources\n\nCoal emits most [1].\n\n### 来源\n\n- 煤炭最多[2]。",
        "### Sources\n\n- Coal [1]\n- Cars [2]\n\n### Notes\n\n- In dollars",
        "> | a | b |\n> | --- | --- |\n> | `x\\|y` | 2 [1] |",
        TABLE,
    ],
)
def test_good_markdown_is_unchanged(reply):
    assert shown(parsed_reply(reply)) == reply


@pytest.mark.parametrize(
    "citation",
    [
        *["[1, 2]", "[1-2]", "[1],[2]", "[^1][^2]", "【1】【2】", "【1、2】", "［１］［２］"],
        *["[[1]][[2]]", "[1](http://x.example)[2](#b)", "[[1]](http://x.example) [2]"],
        *["[passage 1][Passage 2]", "(Source 1, 2)", "(Sources 1 and 2)", "[来源1，来源2]"],
        *["（来源：1、2）", "[id=1][id: 2]", "<sup>1,2</sup>", "<sup>[1][2]</sup>", "([1], [2])"],
        *[r"\cite{1,2}", r"\upcite{1}\upcite{2}", "<cite>1</cite><cite>[2]</cite>", r"\[1\]\[2\]"],
        *['<cite id="1"/><cite id="2"></cite>', "[1][9999][2][1]", "【1†source】[2]"],
    ],
)
def test_citation_styles(citation):
    assert shown(parsed_reply(f"Sales grew{citation}.")) == "Sales grew[1][2]."
    assert shown(parsed_reply(f"销量增长{citation}。")) == "销量增长[1][2]。"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("```markdown\n## Grid storage\n\nA fact [1].\n```", "A fact [1]."),
        ("Here it is:\n\n```md\nA fact [1].\n```sh\nls\n```\n```", "A fact [1].\n\n```sh\nls\n```"),
        ("```\nA fact [1].\n```", "A fact [1]."),
        ("**2. Grid Storage**\nA fact [1].", "A fact [1]."),
        ("Grid storage\n===\nA fact.\n\nPart\n---\nMore.", "A fact.\n\n### Part\n\nMore."),
        ("# Top\n## Below\nA fact.\n### Empty", "### Top\n\n#### Below\n\nA fact."),
        ("A fact [1].\n---\nMore.", "A fact [1].\n\nMore."),
        ("A fact [1].\n\n## References\n1. Smith. A book.\n2. Jones", "A fact [1]."),
        ("事实[1]。\n**参考文献：**\n[1] 某文\n\n### 展望\n好。", "事实[1]。\n\n### 展望\n\n好。"),
        ("A fact [1].\n\nSources:\n- Page 1\n\nSo it is [2].", "A fact [1].\n\nSo it is [2]."),
        ("A fact [1].\n\n[1] Page 1\n[2] Other, http://x.example", "A fact [1]."),
        ("A fact[^1][2].\n\n[^1]: A note\n    goes on\n[2]: http://x.example", "A fact[1][2]."),
        ("<script>x</script> <!-- y -->", "&lt;script>x&lt;/script> &lt;!-- y -->"),
        ("See [a study](http://x.example) ![c](http://x.example/c.png).", "See a study c."),
        ("See [a study][s].\n\n[s]: http://x.example", "See a study."),
        (
            "Go <http://x.example> on (www.x.example) now http://x.example/a.",
            "Go (address removed) on now (address removed).",
        ),
        ("详见http://x.example/a了解详情[1]。", "详见(address removed)了解详情[1]。"),
        ("At https://real.example/a_b[1].", "At `https://real.example/a_b`[1]."),
        ("Ask a@b.example [1, p. 2].", "Ask `a@b.example` [1]."),
        ("Not https://real.example/a [1].", "Not (address removed) [1]."),
        ("Text.\n\n```py\nx = 1", "Text.\n\n```py\nx = 1\n```"),
        ("**发展，**年和**“增长”**月[1]。", "**发展**，年和“**增长**”月[1]。"),
        ("好。**要点：**成本。", "好。**要点**：成本。"),
        ("It is 3*4*5 or 9 m<sup>2</sup>.", "It is 3\\*4\\*5 or 9 m²."),
        ("A fact.\n\n[1]\n\n- Item\n\n[2]", "A fact. [1]\n\n- Item [2]"),
        ("A fact [1](2023).", "A fact [1]\\(2023)."),
        ('<cite id="2">A fact</cite>.', "A fact[2]."),
        ("第一行，\n第二行[1]。", "第一行，第二行[1]。"),
        ("A ⟦0:1001⟧ b &#10214;0:!&#10215; [unverified].", "A [0:1001] b [0:!]."),
        ("|a|\n|-|\n|x| [1]\n|y|\n[2]", "| a |\n| --- |\n| x [1] |\n| y [2] |"),
        ("|a [3]|\n|-|\n|x<br>y|\n|z [1]|", "| a |\n| --- |\n| x<br>y [3] |\n| z [1] |"),
    ],
)
def test_reply_is_cleaned(reply, expected):
    assert shown(parsed_reply(reply)) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Whole [1]. And then the", "Whole [1]."),
        ("Whole [1]. And then the\n", "Whole [1]."),
        ("Whole [1]. It rose by 3.", "Whole [1]."),
        ("Whole. [1] Also whole. [2][", "Whole. [1] Also whole. [2]"),
        ("完整[1]。然后", "完整[1]。"),
        ("Whole [1].\n\n### Next\n\nAnd", "Whole [1]."),
        ("- One [1]\n- Tw", "- One [1]"),
        ("- One [1]\n\n## References\n1. Sm", "- One [1]"),
        (f"{TABLE}\n| LTO |", TABLE),
        (f"{TABLE}\n| LTO | 2", TABLE),
        (TABLE, TABLE),
        ("Whole [1].\n\n| a | b |\n| --", "Whole [1]."),
    ],
)
def test_cut_reply_loses_only_its_unfinished_end(reply, expected):
    assert shown(parsed_reply(reply, cut=True)) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (
            "Sales rose [1].\n\n# of pumps is unknown [2]",
            "Sales rose [1].\n\n\\# of pumps is unknown [2]",
        ),
        ("# units sold rose. [2]", "\\# units sold rose. [2]"),
        ("# 号表示数量[2]。", "\\# 号表示数量[2]。"),
        ("CO<sub>2</sub> and NO<SUB>x</SUB> fell [1].", "CO₂ and NO_x fell [1]."),
        ("排放CO<sub>2</sub>和Li<sup>+</sup>[1]。", "排放CO₂和Li+[1]。"),
        ("R<sup>2</sup> of <sup>14</sup>C is 1.1<sup>3</sup> [1].", "R² of ¹⁴C is 1.1^3 [1]."),
        ("In kg m<sup>-3</sup>, on the 2<sup>nd</sup> [1].", "In kg m⁻³, on the 2nd [1]."),
        (r"It is \(\eta = \frac{E_{o}}{E_{i}}\) [1].", r"It is $\eta = \frac{E_{o}}{E_{i}}$ [1]."),
        (
            r"效率为$a_1 * b_2 * c[1]$，成本$80和$90[2]。",
            "效率为$a_1 * b_2 * c[1]$，成本$80和$90[2]。",
        ),
        ("So:\n$$\nx\n=\na\n- b \\\\\n$$\nDone [1].", "So:\n\n$$x = a - b \\\\$$\n\nDone [1]."),
        ("- So:\n  \\[\n  x = a\n  + b\n  \\]", "- So:\n\n  $$x = a + b$$"),
        ("|甲|\n|-|\n|一[1]<br/>二[2]<BR>|", "| 甲 |\n| --- |\n| 一[1]<br>二[2] |"),
        ("\\begin{align}\na \\\\ b\n\\end{align}", r"$$\begin{align} a \\ b \end{align}$$"),
        ("PM<sub>2.5</sub> fell [1].", "PM2.5 fell [1]."),
        ("### Coal is clean [1]", "**Coal is clean** [1]"),
        ("It rose [1]:\n\n```md\nBy half [2].\n```", "It rose [1]:\n\nBy half [2]."),
        ("It rose[^1].\n\n[^1]: Excluding VAT.", "It rose[1].\n\nExcluding VAT."),
        ("One [1].<br>Two [2].", "One [1]. Two [2]."),
        ("The [agency](http://x.example) says so [1].", "The agency says so [1]."),
        ("据[能源局](http://x.example)统计，有所增长[1]。", "据能源局统计，有所增长[1]。"),
        ("增长了。[1]\\(约数)如此[2]。", "增长了。[1]\\(约数)如此[2]。"),
        ("**很好。**成本下降[1]。", "**很好**。成本下降[1]。"),
    ],
)
def test_what_a_writer_says_is_kept(reply, expected):
    assert shown(parsed_reply(reply)) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "### Sources\n\nThe author of Page 1 blames coal.",
        "### References\n\nC++ has two kinds.\n\nOne is an alias [1].",
        "### 资料来源\n\n主要有两类。\n\n一是普查[1]。",
        f"**Citations**\n\n{TABLE}",
        "### References\n\n- An alias can't be null\n- It is bound once\n\nSo use one [1].",
        "### References\n\nC++ has two kinds.",
        "### References\n\n1. Ask two employers [1]\n2. Call them",
        "### Citations\n\n1. Lee has 400\n2. Wu has 90\n\n### Next\n\nMore [1].",
        "### References\n\n[1] says that two are needed.",
    ],
)
def test_a_real_subsection_may_have_the_name_of_a_reference_list(reply):
    assert shown(parsed_reply(reply)) == reply


def test_a_removed_address_is_named_in_the_reports_language():
    assert (
        shown(parsed_reply("详见http://x.example了解[1]。", language="zh"))
        == "详见（网址已删除）了解[1]。"
    )


def test_sentences():
    sentences = parsed_reply(
        f"**Costs** fell [2, 1]. Odd [9999].\n\n### Kinds\n\nThey differ.\n\n{TABLE}"
    ).sentences
    assert [(s.text, s.written(brackets), s.cited) for s in sentences[:4]] == [
        ("Costs fell.", "**Costs** fell [1002][1001].", (1002, 1001)),
        ("Odd.", "Odd.", ()),
        ("They differ.", "They differ.", ()),
        ("LFP | 80", "| LFP | 80 [1001] |", (1001,)),
    ]
    scopes = [[label.text for label in s.scope] for s in sentences[:4]]
    assert scopes == [[], [], ["Kinds"], ["Kinds", "They differ."]]
    assert (sentences[3].header.text, sentences[3].lead) == ("Kind | Cost", sentences[2])


def test_every_sentence_and_row_is_a_claim_that_awaits_its_check():
    text, claims = parsed_reply(f"### Part\n\nPlain. True [1]. Odd [9999].\n\n{TABLE}").finish()
    assert text == (
        "### Part\n\nPlain.⟦0:!⟧ True ⟦1:1001⟧.⟦1:!⟧ Odd.⟦2:!⟧\n\n| Kind | Cost |\n| --- | --: |\n"
        "| LFP | 80 ⟦3:1001⟧⟦3:!⟧ |\n| NMC | 110 ⟦4:1002⟧⟦4:!⟧ |"
    )
    assert claims == (
        Claim.pending("Plain.", ()),
        Claim.pending("True.", (1001,)),
        Claim.pending("Odd.", ()),
        Claim.pending("LFP | 80", (1001,)),
        Claim.pending("NMC | 110", (1002,)),
    )


def test_a_repair_stays_one_entry():
    written = parsed_reply(f"Wrong [1]. Right [2].\n\n{TABLE}")
    for index, reply in [
        (0, "## Title\n\n- [New](http://x.example) 【3】.\n- More [99]."),
        (2, "| Kind | Cost |\n|-|-|\n| `a\\|b` | 81 | [3] |"),
        (3, "Unknown [1]"),
    ]:
        entry = written.sentences[index]
        entry.cells = repaired(entry, reply, PASSAGES, "en").cells
    assert [s.cited for s in written.sentences] == [(1003,), (1002,), (1003,), (1001,)]
    assert shown(written) == (
        "New [3]. More. Right [2].\n\n| Kind | Cost |\n| --- | --: |\n"
        "| `a\\|b` | 81 [3] |\n| Unknown [1] |  |"
    )


def test_removal_leaves_nothing_empty():
    written = parsed_reply(
        f"### Part\n\nOne [1]. Two [2].\n\n1. Three\n2. Four\n\n> Five.\n\n{TABLE}"
    )
    for entry in written.sentences:
        entry.cells = entry.cells if entry.text in ("Two.", "Four") else []
    assert shown(written) == "### Part\n\nTwo [2].\n\n1. Four"
    assert [claim.sentence for claim in written.finish()[1]] == ["Two.", "Four"]
    assert not written.is_empty
    for entry in written.sentences:
        entry.cells = []
    assert written.is_empty


@pytest.mark.parametrize(
    "reply", ["", "## Grid storage", "[1]", "![](http://x.example)", "---", "<br>"]
)
def test_reply_with_nothing_to_say(reply):
    assert parsed_reply(reply).is_empty


@pytest.mark.parametrize(
    "reply",
    [
        "Sure! Here's the revised section:\n\n## Grid storage\n\nCosts fell by half [1].",
        "好的，以下是该章节的内容：\n\nCosts fell by half [1].\n\n希望对您有帮助！",
        "Costs fell by half [1].\n\nLet me know if you want more.",
        '{"title": "Grid storage", "content": "Costs fell by half [1]."}',
        "<current>\nCosts fell by half [1].\n</current>",
        "Costs fell by half [P1].",
        'Costs <a href="//made.example">fell</a> by half <img src="//made.example/a.png"> [1].',
        "Costs fell (`https://made.example/a`) by half [1].",
    ],
)
def test_what_surrounds_the_words_is_dropped(reply):
    assert shown(parsed_reply(reply)) == "Costs fell by half [1]."


@pytest.mark.parametrize(
    "reply",
    [
        f"Below is the draft tariff schedule, in US$ millions:\n\n{TABLE}",
        f"以下是调整后的版本，单位为万元：\n\n{TABLE}",
        "Costs fell [1].\n\nLet me know if the board approves the budget by May.",
        "Here is the cost of each kind:\n\n- LFP [1]",
        "以下是三种主要技术：\n\n- 磷酸铁锂[1]",
        "Use `https://real.example/a_b` or `curl https://made.example` [1].",
        "Run it [1]:\n\n```\nx = y [1]\n```",
    ],
)
def test_content_that_resembles_it_stays(reply):
    assert shown(parsed_reply(reply)) == reply


@pytest.mark.parametrize(
    "reply",
    [
        'He said "Costs fell 97%. They will fall again." [1] It was noted.',
        "他说：“成本下降了97%。还会继续下降。”[1]此后没有变化。",
        '> "Costs fell 97%."\n> — The regulator [1]',
        "### Costs fell 97% [1]",
        "It was noted.\n\n    Costs fell 97% [1].",
        "It was noted.\n\n```\n成本下降了97%[1]。\n```",
    ],
)
def test_a_cited_figure_cannot_slip_past_the_check(reply):
    [cited] = [sentence for sentence in parsed_reply(reply).sentences if sentence.cited]
    assert "97%" in cited.text and "noted" not in cited.text and "此后" not in cited.text


@pytest.mark.parametrize(
    ("reply", "cited"),
    [
        ("Costs differ [1][2]:\n\n- LFP is 80\n- NMC is 110 [3]", [(1, 2), (1, 2), (3,)]),
        ("成本如下：[1]\n1. 铁锂80元。\n2. 三元110元。\n\n此后下降。", [(1,), (1,), (1,), ()]),
        ("Costs [1]:\n\n- LFP is 80 [2]. That is low.", [(1,), (2,), ()]),
        ("Costs differ [1], so we advise:\n\n- Buy LFP", [(1,), ()]),
        ("Costs differ [1].\n\n- LFP is 80", [(1,), ()]),
        ("Costs differ [1].\n\n| Kind |\n|---|\n| LFP |\n| NMC |", [(1,), (), ()]),
        ("Costs differ [1]:\n\n| Kind |\n|---|\n| LFP |\n| NMC |", [(1,), (1,), (1,)]),
        ("Costs differ [1].\n\n| Kind |\n|---|\n| LFP [2] |\n| NMC |", [(1,), (2,), ()]),
        ("Costs [1]:\n\n### Next\n\n- LFP is 80", [(1,), ()]),
    ],
)
def test_items_that_cite_nothing_inherit_from_their_lead_in(reply, cited):
    assert [tuple(n - 1000 for n in s.cited) for s in parsed_reply(reply).sentences] == cited
