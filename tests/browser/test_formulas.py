import pytest
from dashboards import serve
from harness import SCRIPTS
from world import Reply

pytestmark = pytest.mark.slow
TEXT = r"""The mooring fee is due [1]. The loss is $P = I^2 R$, at $\text{<b>low</b>}$ load.

$$\text{毛利率} = \frac{毛利}{收入}$$"""


def test_formulas_are_typeset_although_the_sanitiser_removes_mathml(
    install, world, open_page, expect
):
    options = install.documents({"fees.md": "The mooring fee is due."}, search_api="local")
    world.research = lambda call: {"queries": ["mooring fee"]}
    world.hook = lambda call: Reply(TEXT) if call.kind == "prose" else None
    report = install.research("Mooring", [{"title": "Mooring fee"}], options)
    url = serve(install, SCRIPTS / "deep-research", "ui", "--no-browser", "--port")

    tab = open_page(f"{url}?report={report.report_id}", "en-GB")
    expect(tab.locator(".dr-report math msup").first).to_have_text("I2")
    expect(tab.locator(".dr-report math mtext").first).to_have_text("<b>low</b>")
    above, below = (part.bounding_box() for part in tab.locator("mfrac > *").all()[:2])
    assert above["y"] + above["height"] <= below["y"]
