"""Asks which of the author's own sentences the editor must not remove.

Code can tell that a fact is stated twice. Whether advice is still given in other words is a matter
of meaning, so a fresh call decides it.
"""

from collections.abc import Sequence

from deep_research.errors import ResearchError
from deep_research.evidence.text import shorten
from deep_research.providers.interfaces import Reply
from deep_research.research.model_calls import ModelCaller
from deep_research.research.prompts import INTEGERS, WHOLE_CONTEXT, Prompt, object_of, prompt
from deep_research.research.replies import json_in, numbers_in
from deep_research.research.writing.edits import Sentence

SCHEMA = object_of(needed=INTEGERS)
REPLY_TOKENS = 100


def still_needed(
    caller: ModelCaller, unwanted: Sequence[Sentence], staying: Sequence[str]
) -> list[Sentence]:
    """Return the `unwanted` reasoning whose advice or conclusion nothing in `staying` gives.

    If the model can't say, all of it is needed.
    """
    own = [sentence for sentence in unwanted if sentence.claim.verdict == "analysis"]
    if not own:
        return []

    def build(room: int) -> Prompt:
        texts = [sentence.entry.text for sentence in own]
        rest = shorten("\n".join(staying), room * 3 // 4)
        return prompt("removals", caller.context.report, room, schema=SCHEMA, own=texts, rest=rest)

    def read(reply: Reply, _: Prompt) -> list[Sentence]:
        numbers = numbers_in(json_in(reply, "needed")["needed"])
        return [sentence for number, sentence in enumerate(own, 1) if number in numbers]

    try:
        return caller.ask(build, read, room=WHOLE_CONTEXT, reply_tokens=REPLY_TOKENS)
    except ResearchError:
        return own
