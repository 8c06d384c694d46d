"""Takes the manual's pictures from the real dashboard, with a scripted model.

It needs Chromium and the extras `test`, `ui` and `browser`: python screenshots/take.py [en] [zh]
The pictures are kept out of docs/, where the README's first command would try to read them.
Keep them in full colour: a palette of 256 turns shadows into bands, and loses the pale tints.
"""

import json
import re
import shutil
import sys
import tempfile
import threading
import tomllib
from contextlib import closing
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

from dashboards import button, serve  # noqa: E402
from harness import SCRIPTS, Install, is_check, is_research, is_storyline  # noqa: E402
from world import CLAIM, PASSAGE, Reply, World  # noqa: E402

from deep_research.frontends.dashboard.translation import translate  # noqa: E402

PATIENCE_MS = 60_000
WIDTH, HEIGHT = 1200, 1100


class ScriptedModel:
    """Answers each prompt from the case, and holds back the summary until `may_finish` is set."""

    def __init__(self, case):
        self.case = case
        self.facts = {k: fact for facts in case["files"].values() for k, fact in facts.items()}
        self.may_finish = threading.Event()

    def __call__(self, call):
        if call.kind == "prose":
            return Reply(self.section(call))
        answer = self.answer(call)
        return Reply(json.dumps(answer, ensure_ascii=False)) if answer else None

    def answer(self, call):
        case = self.case
        if call.kind == "plan":
            return {name: case[name] for name in ("title", "reader", "sections")}
        if is_research(call):
            shown = [int(number) for number, _ in PASSAGE.findall(call.text)]
            return {"queries": [] if shown else case["queries"], "keep": shown}
        if is_storyline(call):
            return {"storyline": case["storyline"]}
        if "claims" in call.fields:
            # A repair leaves the sentence as it is, so that the pictures show a mark.
            return {
                "claims": [
                    {"id": int(number)}
                    | (self.verdict(text, call) if is_check(call) else {"sentence": text})
                    for number, text in CLAIM.findall(call.text)
                ]
            }
        return {"documents": []} if "documents" in call.fields else None

    def section(self, call):
        task = call.last.rpartition("Write the section ")[2]
        section = next(s for s in self.case["sections"] if task.startswith(f'"{s["title"]}"'))
        if not section["research"]:
            self.may_finish.wait()
        passages = PASSAGE.findall(call.text)

        def citation(name):
            return next(f"[{n}]" for n, text in passages if self.facts[name[1]] in text)

        return re.sub(r"\[([a-z]+)\]", citation, section["text"])

    def verdict(self, claim, call):
        for words, why in self.case["unsupported"].items():
            if words in claim:
                return {"verdict": "unsupported", "why": why}
        if any(words in claim for words in self.case["analysis"]):
            return {"verdict": "analysis"}
        formula = next((f for words, f in self.case["formulas"].items() if words in claim), "")
        cited = [text for n, text in PASSAGE.findall(call.text) if f"[{n}]" in claim]
        sentences = re.findall(r"§(\d+)([^§]*)", " ".join(cited))
        figures = set(re.findall(r"\d+", f"{claim.rpartition('[')[0]} {formula}")) - {"000"}
        figures |= {figure.removesuffix("000") for figure in figures}
        at = [int(n) for n, text in sentences if figures & set(re.findall(r"\d+", text))]
        return {"verdict": "supported", "at": at or [int(sentences[0][0])], "formula": formula}


def uploads(case):
    for name, facts in case["files"].items():
        text = f"# {Path(name).stem}\n\n{' '.join(facts.values())}\n"
        yield {"name": name, "mimeType": "text/markdown", "buffer": text.encode()}


def follow_the_tutorial(page, language, case, model):
    def label(key, **values):
        return translate(language, key, **values)

    def save(name, last):
        """Save the page down to the element `last`."""
        page.mouse.move(0, 0)
        page.wait_for_timeout(2500)  # Streamlit fades what it has just drawn.
        box, path = last.bounding_box(), HERE / f"{name}.{language}.png"
        height = min(box["y"] + box["height"] + 24, HEIGHT)
        page.screenshot(path=path, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})

    page.get_by_role("textbox", name=label("topic")).fill(case["topic"])
    page.locator("input[type=file]").set_input_files(list(uploads(case)))
    expect(page.get_by_text(label("web_too"))).to_be_visible()
    for name in case["files"]:
        expect(page.get_by_text(name).filter(visible=True)).to_be_visible()
    page.get_by_role("heading", level=1).click()
    save("topic", button(page, label("plan")))
    button(page, label("plan")).click()

    save_at = button(page, label("confirm"))
    expect(save_at).to_be_visible()
    save("outline", save_at)
    save_at.click()

    written = page.get_by_text(label("state.completed"), exact=True)
    expect(written).to_have_count(2)
    save("progress", written.last)
    model.may_finish.set()

    expect(page.get_by_role("tab", name=label("log"))).to_be_visible()
    page.locator(".dr-cite button").nth(1).click()
    expect(page.locator(".dr-card:popover-open")).to_be_visible()
    save("report", page.get_by_role("heading", name=case["sections"][-1]["title"]).first)
    page.keyboard.press("Escape")

    button(page, label("download")).click()
    page.get_by_text("Word", exact=True).click()
    save_at = button(page, label("save", format="Word"))
    expect(save_at).to_be_visible()
    save("download", save_at)
    with page.expect_download() as started:
        save_at.click()
    print(started.value.suggested_filename, started.value.path().stat().st_size, "bytes")


def main():
    cases = tomllib.loads((HERE / "example.toml").read_text("utf-8"))
    expect.set_options(timeout=PATIENCE_MS)
    with (
        World(scale=0) as world,
        tempfile.TemporaryDirectory() as folder,
        closing(Install(world, Path(folder))) as install,
        sync_playwright() as playwright,
    ):
        install.env["TAVILY_API_KEY"] = ""
        install.worker()
        url = serve(install, SCRIPTS / "deep-research", "ui", "--no-browser", "--port")
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        for language in sys.argv[1:] or cases:
            case = cases[language]
            world.hook = model = ScriptedModel(case)
            world.lang = language
            size = {"width": WIDTH, "height": HEIGHT}
            with browser.new_context(locale=case["locale"], viewport=size) as context:
                page = context.new_page()
                page.set_default_timeout(PATIENCE_MS)
                page.goto(url)
                follow_the_tutorial(page, language, case, model)
            for report in install.service.list_reports():
                install.service.delete_report(report.report_id)


if __name__ == "__main__":
    main()
