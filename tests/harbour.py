"""A report on a harbour, whose sources a test can change."""

import json
import re

from harness import is_check, is_research
from world import CLAIM, PASSAGE, Reply

FERRY, FEE = "The ferry sails at dawn.", "The mooring fee is 300 crowns."
RAISED = FEE.replace("300", "450")
SECTIONS = [{"title": "Summary", "research": False}, {"title": "Ferry"}, {"title": "Fee"}]


class Harbour:
    """A page or file for each subject, and a model that quotes what it is shown on its subject."""

    def __init__(self, install, folder, fee=FEE):
        self.install, self.world, self.folder = install, install.world, folder
        self.pages, self.keeps = {}, True
        self.world.hook = self.answer
        self.put("ferry", FERRY)
        self.put("fee", fee)
        local = {"search_api_config": {"paths": [str(folder)]}}
        self.report = install.research("Harbour", SECTIONS, local if folder else None)
        self.id = self.report.report_id

    def put(self, name, text):
        """A number is a page's status, and 404 a file's deletion."""
        self.pages[name] = text
        if self.folder and text == 404:
            (self.folder / f"{name}.md").unlink()
        elif self.folder:
            (self.folder / f"{name}.md").write_text(text, "utf-8")

    def answer(self, call):
        if call.kind == "page":
            text = self.pages[call.text]
            if isinstance(text, int):
                return Reply("", text)
            return Reply(text.encode(), headers={"Content-Type": "text/plain"})
        if call.kind == "tavily":
            urls = [f"{self.world.sites[0]}/page/{name}" for name in self.pages]
            found = [{"title": "Harbour", "url": url, "content": ""} for url in urls]
            return Reply({"results": found})
        named = re.findall(r'section (?:is )?"(\w+)"', call.text)
        subject = named[-1].lower().replace("summary", "") if named else None
        own = [(n, t) for n, t in PASSAGE.findall(call.text) if named and subject in t]
        if is_research(call):
            keep = [int(n) for n, _ in own if self.keeps]
            return Reply(json.dumps({"queries": [subject], "keep": keep, "open": ["Why?"]}))
        if call.kind == "prose":
            return Reply(" ".join(f"{text.split('.')[0]} [{n}]." for n, text in own))
        if is_check(call):
            at = {text: int(n) for n, text in re.findall(r"§(\d+) ([^.]*)", call.text)}
            claims = [
                {"id": int(n), "verdict": "supported", "at": [at.get(text.split(" [")[0], 0)]}
                for n, text in CLAIM.findall(call.text)
            ]
            return Reply(json.dumps({"claims": claims}))
        return None

    def refresh(self):
        """The report afterwards, and how many sections were written."""
        before = len(self.world.of("prose"))
        self.install.service.refresh_report(self.id)
        report = self.install.finish(self.id)
        assert not report.error
        return report, len(self.world.of("prose")) - before

    def text(self, section_id, version=None):
        text = self.install.service.section_text(self.id, section_id, version)
        return re.sub(r" ?\[\d+\]", "", text)

    def changes(self):
        return self.install.service.get_changes(self.id)
