import pytest
from dashboards import serve
from harness import SCRIPTS
from picture_files import page, saved
from world import Reply

pytestmark = pytest.mark.slow


def test_a_card_shows_the_picture_that_a_figure_was_read_from(install, world, open_page, expect):
    options = install.documents({}, search_api="local")
    (install.folder / "papers" / "fees.png").write_bytes(saved(page(size=(900, 300)), "PNG"))
    world.picture = lambda call: "The mooring fee is 450 crowns."
    world.research = lambda call: {"queries": ["mooring fee"]}
    world.hook = lambda c: Reply("The fee is 450 crowns [1].") if c.kind == "prose" else None
    report = install.research("Mooring", [{"title": "Mooring fee"}], options)
    url = serve(install, SCRIPTS / "deep-research", "ui", "--no-browser", "--port")

    tab = open_page(f"{url}?report={report.report_id}", "en-GB")
    tab.locator(".dr-cite button").first.click()
    card = tab.locator(".dr-card:popover-open")
    expect(card).to_contain_text("Read from this picture")
    expect(card.get_by_role("img")).to_have_js_property("naturalWidth", 900)
