"""Plans and gathers a brief. Each step can run in a process of its own."""

import re
from collections.abc import Sequence
from itertools import chain, zip_longest

from deep_research.core.records import Outline, Section
from deep_research.errors import ResearchError
from deep_research.evidence import Passage, PassageIndex
from deep_research.evidence.text import WIDE, one_line, shorten
from deep_research.messages import Message
from deep_research.research.extractive.excerpts import (
    Excerpt,
    answered_at_once,
    find_excerpts,
    within_room,
)
from deep_research.research.extractive.lines import lines_of
from deep_research.research.extractive.overview import MAX_DOCUMENTS, overview, to_survey
from deep_research.research.extractive.questions import Question, read_question, split_topic

_SECTIONS = 4
_MAX_QUESTIONS = 20
_FOLLOW_UP_WORDS = 2
_TITLE_TOKENS = 40
_DESCRIPTION_TOKENS = 60
_NUMBERING = re.compile(
    r"^(?:第 ?[\d一二三四五六七八九十]+ ?[章节]|[A-Z]?\d{0,2}(?:\.\d+)+\.? |\d{1,2}[.)](?!\d)"
    r"|[（(]?[\d一二三四五六七八九十]{1,3}[、）)]\.?)\s*"
)


def plan_brief(topic: str, language: str, index: PassageIndex) -> Outline:
    """Outline what the documents say about the topic, or raise ResearchError if they say nothing."""
    excerpts, remarks = _research(topic, index)
    if not excerpts:
        raise ResearchError(Message("brief_nothing_found", topic=_short(topic)))
    questions = tuple(remark.worded(language) for remark in remarks)
    return Outline(
        shorten(one_line(topic), _TITLE_TOKENS * 2), _sections(excerpts, index), questions
    )


def gather_brief(topic: str, section: Section, index: PassageIndex) -> list[Passage]:
    """Return the passages to quote in a section, cut down to what bears on it."""
    # Planning is deterministic, so doing it again finds what a planned section stood for.
    excerpts = _research(topic, index)[0]
    planned = zip(_sections(excerpts, index), excerpts, strict=True)
    if same := {s.title: excerpt for s, excerpt in planned if s.description == section.description}:
        return list(same.get(section.title) or next(iter(same.values())))
    own = f"{section.title}, {section.description}"
    question, whole = read_question(own, index), read_question(f"{own}, {topic}", index)
    found = find_excerpts(question, whole, index)
    return list(within_room([passage for excerpt in found for passage in excerpt]))


def _research(topic: str, index: PassageIndex) -> tuple[list[Excerpt], list[Message]]:
    """Return an excerpt for each section, and what the user should know before confirming them."""
    if urls := to_survey(topic, index):
        partial = Message("brief_overview_partial", shown=MAX_DOCUMENTS, total=len(urls))
        warnings = [partial] if len(urls) > MAX_DOCUMENTS else []
        return _choose([overview(urls, index)], MAX_DOCUMENTS), warnings
    whole = read_question(topic, index)
    questions, remarks = _questions(topic, index), []
    if len(questions) > _MAX_QUESTIONS:
        questions = questions[:_MAX_QUESTIONS]
        remarks.append(Message("brief_too_many_questions", most=_MAX_QUESTIONS))
    if answered_at_once(whole, index):
        # A passage may have every word and still answer only one of several questions.
        questions = [whole, *questions] if len(questions) > 1 else [whole]
    answers = [find_excerpts(question, whole, index) for question in questions]
    for question, found in zip(questions, answers, strict=True):
        if not found:
            remarks.append(Message("brief_rephrase", question=_short(question.text)))
        elif question.absent:
            remarks.append(Message("brief_words_absent", words=question.absent))
    return _choose(answers, max(_SECTIONS, len(questions))), remarks


def _questions(topic: str, index: PassageIndex) -> list[Question]:
    """A few words that never meet in the documents only follow up on the question before them."""
    questions: list[Question] = []
    for text in split_topic(topic):
        question = read_question(text, index)
        brief = len(question.worth) <= _FOLLOW_UP_WORDS and not question.absent
        if questions and brief and not answered_at_once(question, index):
            question = read_question(f"{questions.pop().text} {text}", index)
        questions.append(question)
    return questions


def _choose(answers: Sequence[list[Excerpt]], most: int) -> list[Excerpt]:
    """The questions take turns, so each one's best answer comes before any second best."""
    chosen: list[Excerpt] = []
    said: set[str] = set()
    for excerpt in filter(None, chain(*zip_longest(*answers))):
        lines = {line for passage in excerpt for line in lines_of(passage.text)}
        if not lines <= said and not any(excerpt[0] in other for other in chosen):
            chosen.append(excerpt)
            said |= lines
    return chosen[:most]


def _sections(excerpts: Sequence[Excerpt], index: PassageIndex) -> tuple[Section, ...]:
    titles = _titles([excerpt[0] for excerpt in excerpts], several=len(index.sizes()) > 1)
    return tuple(
        Section(number, title, _description(excerpt))
        for number, (title, excerpt) in enumerate(zip(titles, excerpts, strict=True), 1)
    )


def _description(excerpt: Excerpt) -> str:
    """Return how the section begins, which shows what is coming and identifies it later."""
    first = excerpt[0]
    lines = [line for line in lines_of(first.text) if line != first.heading]
    text = one_line(" ".join(line.strip("| ") for line in lines))
    return shorten(text, _DESCRIPTION_TOKENS)


def _short(text: str) -> str:
    return shorten(one_line(text), _TITLE_TOKENS)


def _titles(sources: Sequence[Passage], several: bool) -> list[str]:
    """Take a title from the documents' own headings. Among `several`, it says whose it is."""
    titles: list[str] = []
    for source in sources:
        document = _short(source.title)
        heading = _short(_NUMBERING.sub("", source.heading)).rstrip(":： ")
        title = heading or document
        if several and title != document:
            title += f"（{document}）" if WIDE.search(heading) else f" ({document})"
        options = [title, *(f"{title} ({number})" for number in range(2, len(sources) + 1))]
        titles.append(next(option for option in options if option not in titles))
    return titles
