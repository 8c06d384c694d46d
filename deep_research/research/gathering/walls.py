"""Asks a model whether a short page is what was asked for, or only a notice that stands in its way."""

from dataclasses import replace

from deep_research.core.hashing import key_of
from deep_research.errors import ConfigError, ResearchError, StorageError, TransientError
from deep_research.evidence import Document
from deep_research.providers.interfaces import Reply, Shown
from deep_research.research.model_calls import ModelCaller
from deep_research.research.prompts import Prompt, object_of, prompt
from deep_research.research.replies import json_in

SCHEMA = object_of(shows={"type": "string", "enum": [shown.value for shown in Shown]})
REPLY_TOKENS = 20


def judge_page(caller: ModelCaller, page: Document) -> Shown:
    """Return what the page shows. It is taken as whole if the model can't say."""
    journal, key = caller.context.journal, key_of("page unjudged", page.url)
    if journal.get(key):
        return Shown.WHOLE
    # Pages are read side by side, and a rerun finds them stored. So this call must leave no
    # trace in the step's other calls.
    apart = caller.twin()
    apart.context = replace(caller.context, allowance=None, warnings=[])
    asked = prompt("wall", caller.context.report, 0, schema=SCHEMA, page=page)
    try:
        return apart.ask(lambda _: asked, _read, room=asked.size, reply_tokens=REPLY_TOKENS)
    except StorageError:
        raise
    except (ResearchError, TransientError, ConfigError):
        journal.put(key, True)
        return Shown.WHOLE


def _read(reply: Reply, _: Prompt) -> Shown:
    said = json_in(reply, "shows").get("shows")
    return next((shown for shown in Shown if shown.value == said), Shown.WHOLE)
