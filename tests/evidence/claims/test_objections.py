import random
import re

import pytest

from deep_research.evidence import Verdict, check_claim
from deep_research.evidence.claims import objection

SUPPORTED, DOUBTFUL, UNSUPPORTED = Verdict.supported, Verdict.doubtful, Verdict.unsupported


def compare(claimed, held):
    """The verdict on two sentences that differ only in a figure."""
    chinese = not (claimed + held).replace("€", "").isascii()
    frame = "该公司公布的全年总量为{}。" if chinese else "The firm put the annual total at {}."
    return check_claim(frame.format(claimed), [frame.format(held)])


@pytest.mark.parametrize(
    ("claimed", "held"),
    [
        ("1.2 billion", "1,200,000,000"),
        ("1,200,000,000", "1.2 billion"),
        ("1.2bn", "1200 million"),
        ("$1.2B", "1.2 billion dollars"),
        ("12亿", "1,200,000,000"),
        ("1.2万亿元", "12000亿元"),
        ("120万", "一百二十万"),
        ("1200", "１，２００"),
        ("12.5%", "１２．５％"),
        ("twelve", "12"),
        ("250,000", "two hundred and fifty thousand"),
        ("2.5 million", "two and a half million"),
        ("25%", "twenty-five per cent"),
        ("十二家", "12家"),
        ("百分之十二", "12%"),
        ("三成", "30%"),
        ("35000", "三万五"),
        ("10-20%", "10 percent to 20 percent"),
        ("$1.2 to 1.5 billion", "$1,200 million to $1,500 million"),
        ("-5%", "minus 5 percent"),
        ("March 5, 2024", "2024-03-05"),
        ("March 2024", "5 March 2024"),
        ("2024年3月5日", "二〇二四年三月五日"),
        ("2019-2020", "2019-20"),
        ("1.5 GW", "1,500 megawatts"),
        ("1.5吉瓦", "150万千瓦"),
        ("2 TB", "2000GB"),
        ("about 12%", "11.8%"),
        ("12%", "11.8%"),
        ("over 1,000", "1,040"),
        ("about 2000", "2,040"),
        ("1.2 billion", "1,234,567,890"),
        ("30多万", "34.5万"),
        ("近12亿", "11.8亿"),
        ("2千5百元", "2500元"),
        ("$5 million", "$5MM"),
        ("0.25 percentage points", "25 bps"),
        ("2024年3月5日", "MARCH 5, 2024"),
        ("1.2 million", "1.200.000"),
        ("120万", "1.2×10^6"),
        ("0.0035", "3.50E-03"),
        ("12,5 %", "12.5%"),
        ("1 200 000", "1.2 million"),
    ],
)
def test_one_figure_in_two_forms(claimed, held):
    assert compare(claimed, held) == DOUBTFUL


@pytest.mark.parametrize(
    ("claimed", "held"),
    [
        ("21%", "12%"),
        ("12%", "112%"),
        ("12", "12,500"),
        ("11.8%", "12%"),
        ("11.8%", "about 12%"),
        ("20%", "24%"),
        ("1,040", "over 1,000"),
        ("over 1,000", "840"),
        ("1.2 billion", "1.2 million"),
        ("1.2 billion", "1.3 billion"),
        ("12亿", "12万"),
        ("5 GW", "5 MW"),
        ("2020", "2019"),
        ("around 2020", "2021"),
        ("March 6, 2024", "2024-03-05"),
        ("April 5, 2024", "March 5, 2024"),
        ("2024年4月", "2024年3月"),
        ("3.7.1", "3.7.0"),
        ("thirteen", "twelve"),
        ("百分之二十一", "12%"),
        ("四成", "30%"),
        ("10-30%", "10-20%"),
        ("3.142", "3,142"),
        ("12,7 %", "12.5%"),
        ("1200万", "1.2×10^6"),
        ("$5 billion", "$5MM"),
    ],
)
def test_figure_that_no_passage_holds(claimed, held):
    assert compare(claimed, held) == UNSUPPORTED


def test_a_report_may_write_numbers_as_its_language_does():
    claim = "Die Zahl der Anlagen ist auf 3.142 gestiegen, und ihr Wert auf 1.234,56 Euro."
    assert check_claim(claim, ["There are 3,142 plants, worth €1,234.56."]) == DOUBTFUL
    assert check_claim(claim, ["There are 3,143 plants, worth €1,234.56."]) == UNSUPPORTED


@pytest.mark.parametrize(
    ("claimed", "held"),
    [
        ("5%", "-5%"),
        ("-5%", "5%"),
        ("over 12%", "11.8%"),
        ("under 1,000", "over 1,000"),
        ("3.1", "3.10"),
        ("3.7", "3.7.2"),
        ("50%", "half"),
        ("1,200", "1 200"),
        ("1.5%", "1,5 %"),
        ("March 5, 2024", "05/03/2024"),
        ("three", "four"),
        ("one", "four"),
        ("90 minutes", "1.5 hours"),
        ("2024天津车展", "2024年5月1日"),
        ("about 16 km", "10 miles"),
    ],
)
def test_figure_that_only_a_reader_can_judge(claimed, held):
    assert compare(claimed, held) == DOUBTFUL


@pytest.mark.parametrize(
    ("claim", "passage"),
    [
        ("Exports rose 21% and imports rose 12%.", "Exports rose 12% and imports rose 21%."),
        ("Battery exports rose 21% in 2023.", "Battery exports rose 12% in 2023. Rents rose 21%."),
        ("The share went from 21% to 12%.", "The share went from 12% to 21%."),
        ("出口增长21%，进口增长12%。", "出口增长12%，进口增长21%。"),
        ("Acme | 21 | 12", "| Acme | 12 | 21 |"),
        ("Acme | 30% | 2021", "| Acme | 12% | 2020 |\n| Bolt | 30% | 2021 |"),
        ("Battery exports fell 12% in 2023.", "In 2023, battery exports rose by 12%."),
        ("2023年电池出口下降了12%。", "2023年，电池出口同比增长12%。"),
        ("The drug is not safe for young children.", "The drug is safe for young children."),
        ("The drug is safe for young children.", "The drug isn’t safe for young children."),
        ("The drug is safe for young children.", "The drug is unsafe for young children."),
        ("The drug harms children.", "There is no evidence that the drug harms children."),
        ("The drug cures chronic migraine.", "The drug may cure chronic migraine."),
        ("该药物适合儿童长期使用。", "该药物不适合儿童长期使用。"),
        ("GitHub bought Microsoft for $7 billion.", "Microsoft bought GitHub for $7 billion."),
        ("Wind capacity rose 21% in 2023.", "Solar capacity rose 21% in 2023. Wind was flat."),
        ("日本的电池出口在2023年增长了12%。", "中国的电池出口在2023年增长了12%。"),
        (
            "Battery exports from the region rose 12% in 2023, ruining rivals.",
            "Battery exports from the region rose 12% in 2023.",
        ),
        ("GPT-5 scored 80% on the exam.", "GPT-4 scored 80% on the exam."),
        ("Revenue was $1.2 billion.", "| Item | USD millions |\n| Revenue | 1,200 |"),
        ("All patients recovered within 5 days.", "Some patients recovered within 5 days."),
        ("约有2000人参加。", "1980 people came."),
        ("It opened on May 19, 2023.", "It was shot in 2022 and 2023. It opened on 19 May."),
        ("Tides follow the Moon.", "Bread is made of flour."),
        ("Vaccines cause autism.", "The claim that vaccines cause autism has been debunked."),
        ("Der Impfstoff ist zugelassen.", "Der Impfstoff ist nicht zugelassen."),
        ("", "Bread is made of flour."),
    ],
)
def test_changed_meaning_is_left_to_a_reader(claim, passage):
    assert check_claim(claim, [passage]) == DOUBTFUL


@pytest.mark.parametrize(
    ("claim", "passages"),
    [
        ("However, battery exports grew 12% in 2023.", ["Battery exports rose 12% in 2023."]),
        ("Acme | 12 percent", ["Acme had 12% of the market."]),
        ("The drug isn't safe for children.", ["The drug is not safe for children."]),
        (
            "Battery exports rose 12% and steel imports fell 3%.",
            ["Battery exports rose 12% that year.", "Steel imports fell 3% that year."],
        ),
        ("The film opened on May 19, 2023.", ["Films of 2023", "The film opened on 19 May."]),
        ("此外，电池出口增长了12%。", ["据海关统计，电池出口增长12%，创下新高。"]),
    ],
)
def test_close_restatement_is_neither_cleared_nor_rejected(claim, passages):
    assert check_claim(claim, passages) == DOUBTFUL


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("2024年3月5日，销售额达到12亿美元，增长约12%。", DOUBTFUL),
        ("装机容量为150万千瓦。", DOUBTFUL),
        ("销售额达到1.2亿美元。", UNSUPPORTED),
        ("装机容量为1.5兆瓦。", UNSUPPORTED),
        ("2024年3月6日，销售额达到12亿美元。", UNSUPPORTED),
        ("他表示：“这是我们公司有史以来最好的一年。”", DOUBTFUL),
        ("这一点十分重要，千万不要忽视“十四五”规划的三个目标。", DOUBTFUL),
    ],
)
def test_chinese_claim_on_an_english_page(claim, verdict):
    page = "On March 5, 2024 the sales hit $1.2 billion, up 11.8%. Capacity is 1.5 GW."
    assert check_claim(claim, [page]) == verdict


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ('She said "we will build the new plant in the north, before winter."', DOUBTFUL),
        ("She said “We will build the new plant … before winter”.", DOUBTFUL),
        ('She said "we will build the new plant and close the old one."', UNSUPPORTED),
        ('She said we will build the new "megaplant" in the north before winter.', DOUBTFUL),
        ('She wrote "The Long Road to the Northern Plant and Back".', DOUBTFUL),
    ],
)
def test_quotations(claim, verdict):
    page = "She said: “We will build the new plant in the north before winter.”"
    assert check_claim(claim, [page]) == verdict


def test_chinese_quotation_with_a_false_ending():
    page = "他说：“我们将在冬天之前建成北方的新工厂。”"
    assert check_claim("他说“我们将在冬天之前关闭所有的旧工厂”。", [page]) == UNSUPPORTED


def test_copied_sentence_is_supported_among_its_likes():
    rng = random.Random(1)
    things = ["cost", "supply", "demand"]
    sentences = [
        f"Producers said {rng.choice(things)} {rng.choice(['fell', 'rose', 'did not fall'])} "
        f"by {rng.randint(11, 19)} percent in {rng.randint(2020, 2022)}."
        for _ in range(40)
    ]
    assert {check_claim(s, [" ".join(sentences)]) for s in sentences} == {SUPPORTED}


def test_copied_row_is_supported():
    assert check_claim("Acme | 12%", ["| Acme | 12% |\n| Bolt | 30% |"]) == SUPPORTED


def test_objection_names_the_fault():
    page = ["Sales rose 12% to $4 million."]
    assert str(objection("Sales rose 21%.", page)) == "The cited passages do not have: 21%."
    assert re.search("21%.*5 million", str(objection("Sales rose 21% to $5 million.", page)))
    assert "quotation" in str(objection('It was "the best year that we have ever had".', page))
    assert objection("Sales rose.", []) == objection("Sales rose.", [" "])
    assert "cites no passage" in str(objection("Sales rose.", []))
    assert objection("Sales fell 12%.", page) is None


def test_any_text_gets_a_verdict():
    rng = random.Random(2)
    pieces = [
        *'0019.,-%$|"“”\n 万亿十一三两零点年月日成²①٣İſ',
        "May ",
        "9" * 40,
        "百分之",
        "a million",
    ]
    for _ in range(500):
        claim, passage = ("".join(rng.choices(pieces, k=rng.randint(0, 12))) for _ in range(2))
        assert (check_claim(claim, [passage]) == UNSUPPORTED) == bool(objection(claim, [passage]))


@pytest.mark.parametrize(
    ("claim", "passage"),
    [
        ("Pack prices fell to 12 percent in 2024.", "Pack prices fell by 12 percent in 2024."),
        ("去年该厂的废品率下降到12%。", "去年该厂的废品率下降了12%。"),
        ("Battery pack prices fell in 2024 because of fraud.", "Battery pack prices fell in 2024."),
        ("The plant leaks cyanide.", "Critics claimed that the plant leaks cyanide."),
        ("该厂排放氰化物。", "网传该厂排放氰化物。"),
    ],
)
def test_a_small_change_of_meaning_needs_a_reader(claim, passage):
    assert check_claim(claim, [passage]) == DOUBTFUL
    assert check_claim(passage, [passage]) == SUPPORTED
