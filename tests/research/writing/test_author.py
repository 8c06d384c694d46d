"""A turn of the author's is the whole conversation only if that fits."""

import pytest
from harness import Journal

from deep_research.core.records import Report, SavedPassage
from deep_research.research.context import Context
from deep_research.research.model_calls import ModelCaller
from deep_research.research.prompts import WHOLE_CONTEXT
from deep_research.research.writing.author import Author, Material

PASSAGES = {
    n: SavedPassage(n, f"https://{n}.test", "", "The ferry sails.\n\n" * 50) for n in range(1, 21)
}


@pytest.mark.parametrize(
    ("spare", "is_whole", "prompts_built"), [(0, True, 1), (-1, False, 2), (-3000, False, 1)]
)
def test_a_whole_turn_is_built_only_if_it_may_fit(spare, is_whole, prompts_built):
    context = Context(Report("r", "Ferries", "Ferries", "en", "2026-01-05"), Journal())
    author = Author(ModelCaller(context, None), PASSAGES)
    material, rooms = Material([PASSAGES[1]], list(PASSAGES.values())), []

    def task(room, numbering):
        rooms.append(room)
        no_tables = {"described": "", "failures": ()}
        return {
            "schema": {},
            "may_read": False,
            "may_draft": False,
            "gaps": "",
            "length": 500,
        } | no_tables

    whole = author.turn("storyline", material, task, WHOLE_CONTEXT)
    rooms.clear()
    turn = author.turn("storyline", material, task, whole.size + spare)
    assert (turn == whole, len(rooms)) == (is_whole, prompts_built)
