"""A simulated model whose every reply can be recognised in the calls that act on it."""

import hashlib
import json
import random
import re
from typing import Any

from rig import PASSAGE, SENTENCE, Call, Reply, World, text_of

TAG_LENGTH = 10
DOUBT, EDIT, DRAFT = "Doubt ", "Editor x", "Draft "
"""A tag follows the first in the reason for a repair, the second in an edited sentence,
and the third in a first draft."""
SEARCHING_TURNS, READING_TURNS = 3, 2
"""At the standard depth, a researcher asks for two rounds and then sees the second's results."""
EDITS = 3


def tag_of(prompt: str) -> str:
    return hashlib.sha256(prompt.encode()).hexdigest()[:TAG_LENGTH]


def tags_after(mark: str, text: str) -> list[str]:
    return re.findall(f"{mark}([0-9a-f]{{{TAG_LENGTH}}})", text)


def tags_used_by(call: Call) -> list[str]:
    """Return the tags of the replies that a call to the model acts on."""
    tags = tags_after(DOUBT, call.text) + tags_after(EDIT, call.text) + tags_after(DRAFT, call.text)
    # A conversation's next turn acts on the turn before it.
    if earlier := call.body["messages"][:-2]:
        tags.append(tag_of("\n".join(map(text_of, earlier))))
    return tags


def purpose_of(call: Call) -> str:
    """Name what a call is for, if that says more than its kind."""
    if call.kind != "json":
        if call.kind == "prose" and "<draft>" in call.last:
            return "second draft" if tags_after(DRAFT, call.last) else "third draft"
        return call.kind
    fields = call.fields
    if "queries" in fields and _turn_of(call) > SEARCHING_TURNS:
        return "reading"
    if "storyline" in fields:
        return "storyline"
    return "editor" if "edits" in fields else "json"


def tagged(world: World, call: Call) -> Reply | None:
    """Give a reply whose use shows in later calls: by its queries, its doubts or its edits.

    Without the tags, two reports that chose the same query would also look like a repeated call.
    """
    if call.kind != "json":
        return None
    reply, tag = json.loads(world.model_text(call)), tag_of(call.text)
    if "queries" in reply:
        reply["queries"] = [f"{tag}{n} {query}" for n, query in enumerate(reply["queries"])]
        if SEARCHING_TURNS <= _turn_of(call) < SEARCHING_TURNS + READING_TURNS:
            shown = [int(number) for number, _ in PASSAGE.findall(call.last)]
            reply |= {"find": reply["open"], "read": shown[:1]}
    if "draft" in call.fields:
        reply["draft"] = f"{DRAFT}{tag} {reply['storyline']}"
    if "edits" in reply:
        reply["edits"] = _edits(call, tag)
    for claim in reply.get("claims", [])[:1]:
        if "verdict" in claim and int(tag, 16) % 2:
            claim |= {"verdict": "unsupported", "why": DOUBT + tag}
    return Reply(json.dumps(reply))


def _turn_of(call: Call) -> int:
    """Return the call's place in its conversation, counting from 1."""
    return sum(message["role"] == "user" for message in call.body["messages"])


def _edits(call: Call, tag: str) -> list[dict[str, Any]]:
    sentences = SENTENCE.findall(call.last)
    chosen = random.Random(tag).sample(sentences, min(EDITS, len(sentences)))
    return [{"id": int(number), "text": f"{EDIT}{tag} agrees: {text}"} for number, text in chosen]
