"""A report of a few known sentences, for tests that follow what becomes of each of them."""

import re

from world import PASSAGE, Reply

FERRY, FEE, BERTHS = (
    "The ferry sails at dawn [1].",
    "The mooring fee is 300 crowns [1].",
    "The harbour has 85 berths [1].",
)
FACTS = "The ferry sails at dawn. The mooring fee is 300 crowns. The harbour has 85 berths."
OUTLINE = [{"title": "Summary", "research": False}, {"title": "Ferry"}, {"title": "Fee"}]
"""The sections' ids are 1, 2 and 3."""


def title_written(call):
    """The title of the section that a call asks the author for."""
    return re.findall(r'section "([^"]+)"', call.last)[-1]


def passages_in(text):
    return {int(number): words for number, words in PASSAGE.findall(text)}


class SmallReport:
    """Every search finds one page of `facts`, and the author writes each section as `texts` has it.

    The checker supports whatever has a citation, unless code objects, and calls the rest analysis.
    """

    def __init__(self, install):
        self.install, self.service, self.world = install, install.service, install.world
        self.facts = FACTS
        self.texts = {"Summary": FEE, "Ferry": FERRY, "Fee": f"{FEE} {BERTHS}"}
        self.fault = lambda call: None
        """A test sets this, in place of the world's hook, to take over some calls."""
        self.world.hook = lambda call: self.fault(call) or self._answer(call)
        self.world.judge = lambda claim: {"verdict": "supported" if "[" in claim else "analysis"}

    def _answer(self, call):
        if call.kind == "tavily":
            url = f"{self.world.sites[0]}/page/harbour"
            page = {"url": url, "title": "Harbour", "content": "", "raw_content": self.facts}
            self.world.offered.add(url)
            return Reply({"results": [page]})
        if call.kind == "page" and call.text == "harbour":
            return Reply(self.facts.encode(), headers={"Content-Type": "text/plain"})
        if call.kind == "prose":
            is_answer = 'section "' not in call.last
            return Reply(self.texts["Answer" if is_answer else title_written(call)])
        return None

    def make(self, sections=OUTLINE, **arguments):
        self.id = self.install.start("The harbour", sections, **arguments)
        return self.finish()

    def finish(self):
        return self.install.finish(self.id)

    def text(self, section_id):
        return self.service.section_text(self.id, section_id).strip()

    def editor_replaces(self, texts):
        """Have the editor give each sentence that is a key of `texts` its value."""
        self.world.edit = texts.get
