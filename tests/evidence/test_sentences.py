import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deep_research.evidence.sentences import split_sentences


@pytest.mark.parametrize(
    "marked",
    [
        "It rose. |Why? |Nobody knows!  |Odd.",
        "It is written in C. |Python calls it.",
        "Take vitamin D. |Doctors agree, as in C. S. Lewis, in C. elegans and in S. Korea.",
        "Dr. Lee met J. K. Rowling in the U.S. Senate. |They talked.",
        "It is made in the U.S. |The rest is imported.",
        "Use a cache, e.g. Redis, as in Fig. 3. |It helps.",
        "Lee et al. (2020) agree. |Acme Inc. does not.",
        "Version 3.7.0 costs $1.50. |See notes.txt or example.com. |Done.",
        'He said "Stop." |Then he left (at once.) |**Bold claim.** |Next.',
        '"Is it?" she asked. |It was.',
        "Run `make. Then test` first. |Then rest.",
        "Costs fell.[3] |Prices rose. [3][4] |Demand grew [5]. |So it goes.",
        "Costs fell.[3] [unverified] |Prices rose.",
        "Read this. |[1](https://example.com) is a link.",
        "1. First step. |Second step.",
        "(1). 研发投入情况表",
        "（12）.会计政策变更。|下一句。",
        "It is done. |sqlite3_open() opens a file. |iPhones use it.",
        "成本下降了3.5%。|为什么？|因为规模！|好",
        "他说：“成本下降了。”|随后离开。[3][4]|价格上涨。",
        "成本下降。|**要点**：规模。|**很重要。**|下一句。",
        "安装 apt.|然后运行 dpkg。|It works. |结束……再说。",
    ],
)
def test_sentences_end_where_a_reader_would_end_them(marked):
    assert split_sentences(marked.replace("|", "")) == marked.split("|")


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(alphabet='aA1 .!?。”"*`[]()\n中…'))
def test_sentences_join_to_give_the_text_back(text):
    sentences = split_sentences(text)
    assert "".join(sentences) == text and all(sentences)


@pytest.mark.parametrize("unit", [".", "`", "a.", "A. ", ".[1", " ", "。*", '。"'])
def test_long_runs_of_marks_are_survived(unit):
    assert "".join(split_sentences(unit * 10_000)) == unit * 10_000
