"""The dashboard in real Chromium, with a real server and a real worker."""

from urllib.parse import parse_qs, urlsplit

import pytest
from dashboards import button, download, serve
from harness import CHECKOUT, SCRIPTS, holding, until
from world import PASSAGE, Reply

pytestmark = pytest.mark.slow

MARKUP = "**b** :red[r] :fire: ![i](/leak.png) <img src=/leak.png> $113.37 and $115.40"
SECOND_CLICK = "e => e.dispatchEvent(new MouseEvent('click', {bubbles: true, detail: 2}))"


def test_from_topic_to_download(install, world, open_page, expect):
    install.worker()
    url = serve(install, SCRIPTS / "deep-research", "ui", "--no-browser", "--port")
    page = open_page(url, "en-GB")
    page.get_by_role("textbox", name="Topic").fill("How are grid batteries changing markets?")
    expect(button(page, "Deploy")).to_have_count(0)
    button(page, "Plan the report").dblclick()

    second = page.get_by_role("textbox", name="Title of section 2")
    second.fill(MARKUP)
    report_id = parse_qs(urlsplit(page.url).query)["report"][0]
    button(page, "Remove").nth(3).click()
    expect(button(page, "Remove")).to_have_count(5)
    # The late half of a double click, which finds the next section under the pointer.
    button(page, "Remove").nth(3).evaluate(SECOND_CLICK)
    button(page, "Add a section").click()
    expect(page.get_by_role("textbox", name="Title of section 6")).to_have_value("New section")
    page.reload()
    expect(second).to_have_value(MARKUP)

    with holding(world, "prose", nth=2):
        page.get_by_role("textbox", name="Report title").fill(MARKUP)
        button(page, "Confirm and start").dblclick()
        expect(page.get_by_text("Written", exact=True)).to_have_count(1)
        expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
        expect(page.get_by_role("heading", level=1)).to_be_in_viewport()
        expect(page.get_by_text("Researching", exact=True)).to_be_visible()
        page.get_by_role("tab", name="Read so far").click()
        page.locator(".dr-cite button").first.click()
        # The page refreshes, which must not close what the reader has opened.
        clock = page.locator(".ui-figures dd").last
        expect(clock).not_to_have_text(clock.text_content())
        expect(page.locator(".dr-card:popover-open blockquote").first).to_be_visible()

    expect(page.get_by_role("tab", name="How it was made")).to_be_visible()
    page.get_by_role("link", name="References").click()
    expect(page.get_by_role("heading", name="References")).to_be_in_viewport()
    page.locator(".dr-cite button").first.click()
    card = page.locator(".dr-card:popover-open")
    expect(card).to_contain_text("Supported")
    saved = install.queue.store.reports.passages(report_id).values()
    assert any(card.locator("blockquote").first.inner_text() in passage.text for passage in saved)
    page.keyboard.press("Escape")

    def revision(call):
        """It cites a passage too, as one that cites nothing would be refused."""
        number, passage = PASSAGE.findall(call.text)[0]
        cited = f"{passage.strip().partition('. ')[0]} [{number}]."
        return Reply(f"Sales **发展，**年 went from $113.37 and $115.40.\n\n{cited}")

    world.hook = lambda call: revision(call) if call.kind == "prose" else None
    button(page, "Change section 1").click()
    page.get_by_text("Have it rewritten").click()
    page.get_by_role("textbox", name="What should change?").fill("Give the prices")
    button(page, "Rewrite it").dblclick()
    expect(page.locator(".dr-report strong")).to_contain_text("发展")
    expect(page.locator(".st-key-article")).to_contain_text(
        "Sales 发展，年 went from $113.37 and $115.40"
    )
    expect(page.get_by_role("tab", name="How it was made")).to_be_visible()
    expect(page.locator(".katex")).to_have_count(0)
    assert b"went from $113.37 and $115.40" in download(page, "Download", "HTML", "Save the HTML")

    kinds = [run.kind for run in install.rows(report_id).runs]
    assert (
        len(install.service.list_reports()) == len(world.of("plan")) == kinds.count("revise") == 1
    )


def test_offline_brief_in_chinese(install, world, open_page, expect):
    pytest.importorskip("typst", reason="needs the export extra")
    install.env["DEEPSEEK_API_KEY"] = ""
    install.worker()
    command = [SCRIPTS / "streamlit", "run", CHECKOUT / "app.py", "--server.headless", "true"]
    page = open_page(serve(install, *command, "--server.port"), "zh-CN")
    expect(page.get_by_text("尚未设置 API 密钥")).to_be_visible()
    page.get_by_role("textbox", name="研究主题").fill("潮汐发电的成本")
    notes = "2023年，潮汐发电的成本为每兆瓦时240欧元。潮汐发电的成本正在逐年下降。".encode("gbk")
    page.locator("input[type=file]").set_input_files(
        {"name": "潮汐 笔记.txt", "mimeType": "text/plain", "buffer": notes}
    )
    expect(page.get_by_text("除文档外")).to_be_visible()
    page.get_by_text("离线简报：").click()
    for choice in ("深入", "更多选项"):
        page.get_by_text(choice, exact=True).click()
    # By keyboard, since the options are still unfolding and a click could land beside it.
    year = page.get_by_role("radio", name="一年内")
    year.press("Space")
    expect(year).to_have_attribute("aria-checked", "true")

    provider = page.get_by_role("combobox", name="写作模型服务商")

    def choose():  # Any scrolling closes the list again.
        provider.press("ArrowDown")
        page.get_by_role("option", name="通义千问").evaluate_all("all => all[0]?.click()")
        return provider.input_value() == "通义千问"

    until(choose, "the choice", 60)

    # Switching the language keeps what is filled in.
    page.get_by_text("English", exact=True).click()
    expect(button(page, "Plan the report")).to_be_visible()
    expect(page.get_by_role("combobox", name="Writing provider")).to_have_value("Qwen")
    page.get_by_text("简体", exact=True).click()
    button(page, "生成大纲").click()
    button(page, "确认并开始研究").click()
    expect(page.get_by_role("tab", name="研究过程")).to_be_visible()
    expect(page.locator(".st-key-article")).to_contain_text("每兆瓦时240欧元")
    assert download(page, "下载", "PDF", "保存 PDF").startswith(b"%PDF")
    query = parse_qs(urlsplit(page.url).query)
    report = install.rows(query["report"][0])
    assert query["lang"] == ["zh"]
    assert (report.depth, report.chosen.search_api_config.time_range) == ("deep", "year")

    button(page, "历史记录").click()
    button(page, "删除").click()
    button(page, "确认删除").click()
    expect(page.get_by_text("还没有报告")).to_be_visible()
    assert not list(install.settings.uploads_dir.iterdir()) and not world.calls
