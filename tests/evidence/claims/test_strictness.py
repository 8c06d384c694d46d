"""A changed unit, scale or date is stopped, and another way of writing the same one is not."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deep_research.evidence.claims.figures import find_figures
from deep_research.evidence.claims.objections import missing_figures

MILLIONS = "Results (in millions)\n| Item | 2024 |\n|---|---|\n| Sales | 300 |"
WIDE = "| Town | Berths | Staff | Share (%) |\n|---|---|---|---|\n| Oban | 35 | 120 | 18.2 |"


def table(head, cell):
    return f"| Item | {head} |\n|---|---|\n| Total | {cell} |"


@pytest.mark.parametrize(
    ("source", "true", "false"),
    [
        ("$5 million", "5 million dollars", "€5 million"),
        ("US$5 million", "$5m", "HK$5 million"),
        ("HK$5 million", "500万港元", "$5 million"),
        ("5亿美元", "$500 million", "5亿元"),
        ("人民币5亿元", "¥500 million", "5亿日元"),
        ("CHF 40", "40 Swiss francs", "40 euros"),
        ("£40", "40 pounds", "40 crowns"),
        ("2 percentage points", "2个百分点", "2%"),
        ("2%", "2 per cent", "2 points"),
        ("增长3%", "3 percent", "3倍"),
        ("3%", "3 per cent", "3 times"),
        ("3%", "3 per cent", "3x"),
        ("增长300%", "3倍", "3%"),
        ("It doubled.", "2 times", "3 times"),
        ("30 psi", "30 pounds per square inch", "30 bar"),
        ("3 MPa", "30 bar", "3 bar"),
        ("1013 hPa", "1013 mbar", "1013 mmHg"),
        ("120 mm Hg", "120毫米汞柱", "120 mm"),
        ("300 hp", "300马力", "300 kW"),
        ("20海里", "20 nautical miles", "20英里"),
        ("500 sq ft", "500 ft²", "500 square metres"),
        ("40 kN", "40千牛", "40 lbf"),
        ("50 Gy", "50,000 mGy", "50 mGy"),
        ("12,000 BTU", "12,000英热单位", "12,000 kWh"),
        ("It has 30 bars.", "30家酒吧", "40 bars"),
        ("30巴西雷亚尔", "R$30", "40 bar"),
        ("50 cents", "$0.50", "50 dollars"),
        ("千分之三", "3‰", "3%"),
        ("CN¥40", "40元", "€40"),
        (table("Pressure (psi)", "30"), "30 psi", "30 bar"),
        (table("Price ($/kg)", "5"), "$5 per kg", "$5 per tonne"),
        (table("价格（元/公斤）", "5"), "每公斤5元", "5元/吨"),
        ("5 ms", "0.005 s", "5 s"),
        ("30 ms", "30 milliseconds", "30s"),
        ("30s", "30 seconds", "30 minutes"),
        ("15 mA", "0.015 A", "15A"),
        ("15 A", "15,000 mA", "15 mA"),
        ("300 zloty", "300兹罗提", "300 forints"),
        ("PLN 30", "30 Polish zlotys", "$30"),
        ("R$300", "300 Brazilian reals", "300兰特"),
        ("CHF 300", "300 francs", "₺300"),
        ("€5 million", "EUR 5 million", "NGN 5 million"),
        ("$300", "300 dollars", "300 Mexican pesos"),
        ("300 Jamaican dollars", "300 dollars", "300 in Kenyan shillings"),
        ("$30 a month", "每月30美元", "$30 a year"),
        ("每月30元", "30元/月", "每年30元"),
        ("12 V", "12 volts", "12 A"),
        ("8 km/s", "每秒8公里", "8 km/h"),
        ("每小时80公里", "80 kph", "80 km/s"),
        ("300块", "300元", "$300"),
        ("$300", "300美元", "300块"),
        ("$5 million", "5 million in US dollars", "5 million in euros"),
        ("The fee is $300.", "300 dollars", "300 pesos"),
        ("Prices are in pesos. The fee is $300.", "300 pesos", "300 euros"),
        ("10⁶", "10的6次方", "10的9次方"),
        ("3×10⁻⁶", "3乘以10的负六次方", "3乘以10的六次方"),
        ("10 to the power of 6", "1 million", "10⁹"),
        ("It rose 7 .4% then", "7.4%", "0.4%"),
        ("It was 7 .4 tonnes", "7.4 t", "7.5 t"),
        ("50 µg", "0.05 mg", "50 mg"),
        ("50微克", "50 mcg", "50克"),
        ("$5 million", "USD 5m", "AED 5 million"),
        ("500万美元", "$5 million", "500万泰铢"),
        ("5 mg/dL and 9 mg/L", "9 mg per litre", "5 mg/L"),
        ("$30 monthly", "$30 a month", "$30 annually"),
        ("$20 per month", "$20/m", "$20 per year"),
        ("300元/吨", "300 yuan per tonne", "300元/千克"),
        ("40 MWp", "40 MW", "40 MWh"),
        ("300斤", "150公斤", "300公斤"),
        ("3周", "21 days", "3天"),
        ("400 ppm", "400 parts per million", "400 ppb"),
        ("5 million barrels", "500万桶", "5 million tonnes"),
        ("5 mL", "5毫升", "5 L"),
        ("40 MW", "40 mw", "40 mW"),
        ("40 MW", "4万千瓦", "40 MWh"),
        ("100 Mbps", "100 Mbit/s", "100 MB/s"),
        ("5 km", "5,000 m", "5 m"),
        ("5 km²", "500 hectares", "5 km"),
        ("30 °C", "30 degrees", "30°F"),
        ("18 months", "1.5 years", "18 years"),
        ("3年", "36个月", "3个月"),
        ("10⁶ cells", "1 million cells", "10⁹ cells"),
        ("3.2 × 10^6", "3.2e6", "3.2 × 10⁹"),
        ("3.2×10⁻⁶", "0.0000032", "3.2"),
        ("2³² keys", "2^32 keys", "2⁶⁴ keys"),
        ("$300 million", "$0.3bn", "$300"),
        ("It holds $300.", "300 dollars", "$300 million"),
        ("分别为300、400和500万元", "300万元", "300亿元"),
        ("Der Umsatz ist auf 5 Milliarden gestiegen, und das ist nicht wenig.", "5 billion", "6bn"),
        ("2024-03-05", "5 March 2024", "3 May 2024"),
        ("On 5 March 2023, not in 2024", "2023年3月5日", "5 March 2024"),
        ("12 boats on 5 March 2024", "March 2024", "12 March 2024"),
        ("5–7 March 2024", "5 March 2024", "6 March 2024"),
        ("增长 7. 4%，高于上年", "7.4%", "4%"),
        ("It was 4 816.5 tonnes", "4,816.5 t", "816.5 tonnes"),
        ("Sales 120 340", "340", "430"),
        (MILLIONS, "$300 million", "$300"),
        (MILLIONS, "0.3 billion", "300 billion"),
        (table("Sales ($ million)", 300), "$300m", "€300 million"),
        (table("Capacity (MW)", 300), "0.3 GW", "300 MWh"),
        (table("金额（万元）", 300), "300万元", "300元"),
        ("In millions, except per share\n" + table(2024, "$1.25"), "$1.25", "€1.25"),
        (WIDE, "18%", "35%"),
    ],
)
def test_a_figure_keeps_its_unit_scale_and_date(source, true, false):
    assert missing_figures(f"It was {true}.", [source]) == []
    assert missing_figures(f"It was {false}.", [source])


@pytest.mark.parametrize(
    ("above", "claim", "true", "false"),
    [
        ("Fees, in millions:\nItem | Fee", "Berth | 300", "300 million crowns", "300 crowns"),
        ("Item | Fee (€ bn)", "Berth | 3", "€3 billion", "$3 billion"),
        ("单位：亿元\n项目 | 金额", "收入 | 52", "52亿元", "52万元"),
        ("Item | Dose (mg)", "Adult | 50", "50 mg", "50 µg"),
        ("Item | Cells (10⁶)", "Blood | 4.5", "4.5 million", "4.5 × 10⁹"),
        ("Sales ($ million):\n", "Pumps: 300", "$300 million", "$300"),
        ("It has millions of users.\nItem | Fee", "Berth | 300", "300 crowns", "30 crowns"),
        ("Plan | Load", "A | 300", "300 tonnes", "30 tonnes"),
        ("公司 | 项目数", "万科 | 300", "300个", "30个"),
        ("Sales ($ million)\nYear | Growth (%)", "2024 | 12", "12% in 2024", "$12m in 2024"),
    ],
)
def test_a_header_caption_or_lead_gives_a_number_its_unit(above, claim, true, false):
    assert missing_figures(claim, [true], above) == []
    assert missing_figures(claim, [false], above)


@given(st.integers(1000, 10**12), st.sampled_from([",", " ", "\xa0", "\u2009", "\u202f"]))
def test_thousands_may_be_parted_by_any_gap(number, gap):
    [figure] = find_figures(f"It was {f'{number:,}'.replace(',', gap)}.5 in all.")
    assert figure.value * 10 == number * 10 + 5


PIECES = [*"| |\n()%$-^⁶e×.,/月年万m", " | ", "10", "2", "300", "2024", " May ", "in ", "million"]


@given(*[st.lists(st.sampled_from(PIECES), max_size=25).map("".join)] * 3)
def test_only_a_claims_own_figures_can_be_missing(claim, source, header):
    assert set(missing_figures(claim, [source], header)) <= set(find_figures(claim))
