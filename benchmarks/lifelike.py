"""A simulated model that gives the checker and the gathering as much to do as a real one would."""

import json
import re
from dataclasses import dataclass

from world import CLAIM, PASSAGE, SECTION_TOKENS, WORDS, Call, Reply, World, seeded, written

REWORDED = {
    r"A survey of (\d+) firms found that": r"When \1 firms were asked, it emerged that",
    "Analysts put the share of": "By one estimate, the part taken by",
    "the regulator reviewed": "the authorities looked into",
    "Producers reported that": "As the makers tell it,",
}


@dataclass
class Lifelike:
    """A hook for `world`. It never copies a sentence, and points to the evidence for each claim."""

    world: World
    section_tokens: int = SECTION_TOKENS
    insatiable: bool = False
    """Whether it sends every query that it may in every round, and then uses every reading turn."""

    def __call__(self, call: Call) -> Reply | None:
        if call.kind == "prose":
            text = written(call, "en", self.section_tokens)
            for wording, other in REWORDED.items():
                text = re.sub(wording, other, text)
            return Reply(text)
        if call.kind != "json":
            return None
        answer = json.loads(self.world.model_text(call))
        if CLAIM.search(call.text):
            answer["claims"] = [claim | {"at": [claim["id"]]} for claim in answer["claims"]]
        if "queries" in answer and self.insatiable:
            rng = seeded(call.text)
            phrases = [" ".join(rng.sample(WORDS["en"], 4)) for _ in range(10)]
            if answer["queries"]:
                answer["queries"] = phrases
            else:
                shown = [int(number) for number, _ in PASSAGE.findall(call.last)]
                answer |= {"find": phrases, "read": shown[:2]}
        return Reply(json.dumps(answer))
