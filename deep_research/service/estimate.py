"""Estimates the most that a report may take, for the user to see before confirming it.

It assumes that every turn is used, that the researcher keeps all that it may be shown, and that
every section is as long as it may be. Any source may have tables, so every turn may query some.
It leaves out repeated calls, and a model's thinking.
"""

import math
from dataclasses import dataclass

from deep_research.core.depth import LONGEST, TOKENS_PER_WORD
from deep_research.core.options import Options, public_engines
from deep_research.core.records import Report
from deep_research.core.settings import Settings
from deep_research.providers.catalog import (
    EXTRACTIVE,
    FETCH_USD,
    MODEL_PROVIDERS,
    Price,
    fallback_engine,
    fetching_provider,
    primary_engines,
    search_price,
)
from deep_research.providers.files.picture_count import count_pictures
from deep_research.research import first_pages, pictures
from deep_research.research.gathering.conversation import MOST_READ
from deep_research.research.gathering.passage_search import ROOM_PER_READING
from deep_research.research.parallel import THREADS
from deep_research.research.prompts import WHOLE_CONTEXT
from deep_research.research.tables_at_hand import DESCRIPTION_ROOM, RESULTS_ROOM
from deep_research.research.writing.lengths import DRAFT_TOKENS
from deep_research.runs.naming_step import MOST_DOCUMENTS
from deep_research.runs.sources_read import TURNS_OF_READING
from deep_research.runs.storyline_step import QUERYING_TURNS
from deep_research.service.views import Estimate

# The times assume a slow hosted model, and a round whose slowest page runs out of time.
FIRST_TOKEN_SECONDS = 3
TOKENS_A_SECOND = 30
ROUND_SECONDS = 25
CHECK_SECONDS = 120
PROMPT_TOKENS = 2500
ROUND_REPLY = 1000
AUTHOR_REPLY = 4000
"""A storyline, or a list of edits, has at most this many tokens."""
READINGS = 2 * MOST_READ
"""In one turn, a researcher may read on from some passages, and read as many pages."""
INTRODUCTION_SHARE = 0.5
"""The introductions of new sources add this share to the passages that a search finds."""
LOOK_UP_TOKENS = 25_000
"""Looking up the storyline's questions, or one section's gaps, finds at most this much."""
PICTURE_REPLY = 2000
"""This is a page of small print, written out."""
# These cover each sentence with its passages, a repair of half of them, and a check of the repairs.
CHECK_TOKENS_PER_WORD = 45
CHECK_REPLY_PER_WORD = 4


@dataclass
class Tokens:
    """This counts one model's tokens by what they cost."""

    new: int = 0
    resent: int = 0
    """An earlier turn of the same conversation had these, so the provider's cache serves them."""
    reply: int = 0

    @property
    def total(self) -> int:
        return self.new + self.resent + self.reply

    def add_conversation(self, turns: list[tuple[int, int]]) -> None:
        """Count a conversation, given the size of each turn's message and of its reply."""
        history = 0
        for message, reply in turns:
            if history + message > WHOLE_CONTEXT:
                # It starts again from what it has kept, none of which is cached.
                history, message = 0, min(WHOLE_CONTEXT * 3 // 4 + message, WHOLE_CONTEXT)
            self.resent += history
            self.new += message
            self.reply += reply
            history += message + reply


def estimate(report: Report, settings: Settings, fetched_scans: int = 0) -> Estimate | None:
    """Return the most that the outline may take, or None for an offline brief.

    `fetched_scans` counts the pictures that are known to be at the addresses that the user gave.
    """
    options = report.chosen
    if options.writer_provider == EXTRACTIVE or not report.sections:
        return None
    writer = (options.writer_provider, options.writer_model)
    checked_words = _most_words(report) + AUTHOR_REPLY // TOKENS_PER_WORD  # With the edits.
    checks = Tokens(
        new=checked_words * CHECK_TOKENS_PER_WORD, reply=checked_words * CHECK_REPLY_PER_WORD
    )
    seen = fetched_scans + _most_pictures(report, settings)
    # Any source may be a file, which is then named from its first page.
    naming = Tokens(
        new=PROMPT_TOKENS + MOST_DOCUMENTS * first_pages.PAGE_TOKENS,
        reply=MOST_DOCUMENTS * first_pages.REPLY_TOKENS,
    )
    work = [
        (_price(*writer), naming),
        (_price(*writer), _writers_tokens(report)),
        (_price(*writer), Tokens(seen * pictures.PROMPT_TOKENS, reply=seen * PICTURE_REPLY)),
        (_price(*settings.checker(*writer)), checks),
    ]
    tokens = sum(own.total for _, own in work)
    tokens = min(tokens, report.token_budget or tokens)

    researched = sum(section.research for section in report.sections)
    queries = researched * report.effort.rounds * options.number_of_queries
    config = options.search_api_config
    prices = [search_price(name, config, settings) for name in engines_of(options, settings)]
    costs = [None if price is None else price * queries for price in prices]
    if provider := fetching_provider(options, settings):
        # Every result may turn us away. The stand-in answers only where the others found nothing.
        engines = public_engines(primary_engines(options, settings))
        costs.append(queries * len(engines) * config.max_results * FETCH_USD[provider])
    costs.append(_cost_of_dearest(tokens, work))
    return Estimate(
        searches=queries * len(prices),
        tokens=tokens,
        minutes=_minutes(report, settings.parallel_sections) + _minutes_to_read(seen),
        cost_usd=None if None in costs else math.ceil(sum(filter(None, costs)) * 100) / 100,
    )


def engines_of(options: Options, settings: Settings) -> list[str]:
    """Return each engine that a query may go to."""
    fallback = fallback_engine(options, settings)
    return primary_engines(options, settings) + ([fallback] if fallback else [])


def _most_pictures(report: Report, settings: Settings) -> int:
    """Count the scans in the user's files, and the figures that the researchers may ask to see."""
    options = report.chosen
    paths = options.search_api_config.paths if options.searches_files else ()
    scans, has_figures = count_pictures(paths, settings.cache_dir)
    if not (has_figures or options.web_engines or report.addresses):
        return scans
    return scans + sum(s.research for s in report.sections) * pictures.most_besides_given(report)


def _minutes_to_read(count: int) -> int:
    seconds = FIRST_TOKEN_SECONDS + PICTURE_REPLY / TOKENS_A_SECOND
    return math.ceil(count / THREADS * seconds / 60)


def _most_words(report: Report) -> int:
    """Return the longest that the report may be. The storyline sets any length the user has not."""
    longest = min(report.chosen.max_tokens // TOKENS_PER_WORD, LONGEST) * len(report.sections)
    if not report.words:
        return longest
    return min(report.effort.words * len(report.sections), longest)


def _writers_tokens(report: Report) -> Tokens:
    """Count the researchers' conversations, and the author's."""
    options, effort, count = report.chosen, report.effort, len(report.sections)
    researched = sum(section.research for section in report.sections)
    # Private sources are researched apart, so that none of their words reaches a web search.
    has_private = (
        options.searches_private_sources or report.borrows_private or report.intranet_pages
    )
    researchers = 2 if has_private and options.web_engines else 1
    turns = effort.rounds + effort.reading_turns
    reading = min(ROOM_PER_READING, effort.evidence // 2)
    shown = round(effort.evidence * (1 + INTRODUCTION_SHARE)) + READINGS * reading + RESULTS_ROOM
    tokens = Tokens()
    for _ in range(researched * researchers):
        first = (PROMPT_TOKENS + DESCRIPTION_ROOM, ROUND_REPLY)
        tokens.add_conversation([first, *[(shown + PROMPT_TOKENS, ROUND_REPLY)] * turns])

    evidence = researched * researchers * turns * shown
    read_by_author = TURNS_OF_READING * effort.evidence + 2 * LOOK_UP_TOKENS
    text = _most_words(report) * TOKENS_PER_WORD
    # Sections that branch from the storyline are each shown the text of those before them.
    writing = [(PROMPT_TOKENS + text, text // count)] * count
    # The editor's message repeats the text, with a tag around each sentence.
    editing = (PROMPT_TOKENS + 2 * text + researched * LOOK_UP_TOKENS, AUTHOR_REPLY)
    storyline = (min(PROMPT_TOKENS + DESCRIPTION_ROOM + evidence, WHOLE_CONTEXT), AUTHOR_REPLY)
    reading_on = (PROMPT_TOKENS + read_by_author + RESULTS_ROOM, AUTHOR_REPLY)
    querying = [(PROMPT_TOKENS + RESULTS_ROOM, AUTHOR_REPLY)] * (QUERYING_TURNS - 1)
    drafting = [(PROMPT_TOKENS + DRAFT_TOKENS + RESULTS_ROOM, DRAFT_TOKENS)] * effort.drafts
    author = [storyline, reading_on, *querying, *drafting, *writing, editing]
    if sum(map(sum, author)) <= WHOLE_CONTEXT:
        tokens.add_conversation(author)
        return tokens
    # With too much for one conversation, a turn may instead bring its own section's evidence.
    tokens.new += evidence + sum(message for message, _ in author)
    tokens.reply += sum(reply for _, reply in author)
    tokens.resent += (len(author) - 1) * WHOLE_CONTEXT
    return tokens


def _cost_of_dearest(tokens: int, work: list[tuple[Price | None, Tokens]]) -> float | None:
    """Price so many of the tokens. A budget may be spent on the dearest kinds, so those come first."""
    kinds = []
    for price, own in work:
        if price is None:
            return None
        kinds += [
            (price.completion, own.reply),
            (price.prompt, own.new),
            (price.cached, own.resent),
        ]
    cost = 0.0
    for per_million, count in sorted(kinds, reverse=True):
        paid_for = min(count, tokens)
        cost += paid_for * per_million / 1e6
        tokens -= paid_for
    return cost


def _minutes(report: Report, parallel: int) -> int:
    effort, count = report.effort, len(report.sections)
    turn = FIRST_TOKEN_SECONDS + ROUND_REPLY / TOKENS_A_SECOND
    turns = 1 + effort.rounds + effort.reading_turns
    # A reading turn may follow links, and so wait for pages as a round of searching does.
    gathering = turns * (turn + ROUND_SECONDS) * math.ceil(count / 12)
    writing = _most_words(report) * TOKENS_PER_WORD / TOKENS_A_SECOND + count * FIRST_TOKEN_SECONDS
    writing /= min(parallel, max(count // 2, 1))
    storyline = editor = FIRST_TOKEN_SECONDS + AUTHOR_REPLY / TOKENS_A_SECOND
    storylines = (1 + QUERYING_TURNS) * storyline
    writing += effort.drafts * DRAFT_TOKENS / TOKENS_A_SECOND
    # The last section, the summary and the edits are each checked with nothing else going on.
    return math.ceil((gathering + storylines + writing + editor + 3 * CHECK_SECONDS) / 60)


def _price(provider: str, model: str | None) -> Price | None:
    if not (preset := MODEL_PROVIDERS.get(provider)):
        return None
    return Price(0, 0, 0) if preset.free else preset.prices.get(model or preset.default_model or "")
