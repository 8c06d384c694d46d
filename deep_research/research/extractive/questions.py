"""Splits a topic into the questions that it asks, and weighs the words of each."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from deep_research.evidence import PassageIndex
from deep_research.evidence.sentences import split_sentences
from deep_research.evidence.terms import is_character, pairs, query_tokens, singles, tokens
from deep_research.evidence.text import one_line

Word = tuple[str, ...]
"""A word is a stem or a lone character, or two Chinese characters side by side."""

_MAX_STATEMENTS = 6
_MAX_WORDS = 60
_JOINT = re.compile(r"(?i)[;；]|,? and (?=(?:how|what|when|where|why|which|who)\b)")
# Stop words of a request: the first say what to do, and the second what to do it with.
_TASK = re.compile(
    r"(?i)\b(?:please|summar(?:y|i[sz]e)|sum up|overview|explain|describe|compare|tell|give)\b"
    r"|请(?![求假])|帮我|给我|一下|总结|概括|概述|归纳|梳理|介绍|比较|对比"
)
_MATERIAL = re.compile(
    r"(?i)\b(?:(?:document|doc|file|folder|note|paper|report|content|point|finding)s?"
    r"|main|key|brief(?:ly)?|short|all|says?|write)\b"
    r"|[这那][些份个篇几]*|所有|全部|文[件档章]|[资材]料|报告|年报|笔记|内容|[要重]点|摘要|主要|简[要单]"
    r"|[我讲说写有里中些]"
)


@dataclass(frozen=True)
class Question:
    text: str
    query: str
    worth: Mapping[Word, float]
    """The documents use these words of the question. The rare ones are worth more."""
    absent: tuple[str, ...]
    """The documents never use these words of its subject, which are given as they were typed."""

    def held(self, text: str) -> set[Word]:
        sequence = tokens(text)
        return {*zip(sequence), *pairs(sequence)}.intersection(self.worth)

    def beyond(self, title: str) -> "Question":
        """The words of a title choose the document, and tell none of its passages from another."""
        named = self.held(title)
        rest = {word: worth for word, worth in self.worth.items() if word not in named}
        return replace(self, worth=rest or self.worth)

    def share(self, words: Container[Word]) -> float:
        """Return how much of the question these words are, from 0 to 1."""
        held = sum(worth for word, worth in self.worth.items() if word in words)
        return held / (sum(self.worth.values()) or 1)


def split_topic(topic: str) -> list[str]:
    """Return the topic's questions in order. A statement beside a question is only background."""
    sentences = [sentence.strip() for sentence in split_sentences(one_line(topic))]
    asked = [s for s in sentences if asks(s) or _TASK.search(s)]
    asked = asked or sentences[:_MAX_STATEMENTS]
    parts = [part for s in asked for joined in _JOINT.split(s) for part in _clauses(joined)]
    return [part.strip() for part in parts if subject_of(part)] or [topic]


def subject_of(topic: str) -> list[str]:
    """Return the tokens that name something, beyond the task and the documents themselves."""
    return singles(query_tokens(_MATERIAL.sub(",", _TASK.sub(",", topic))))


def asks(text: str) -> bool:
    return text.rstrip().endswith(("?", "？"))


def read_question(text: str, index: PassageIndex) -> Question:
    query = _TASK.sub(",", text)
    sequence = query_tokens(query)[:_MAX_WORDS]
    words, left = _chinese_words(sequence, index)
    worth = {word: index.rarity(*word) for word in words}
    absent = []
    for chinese, group in groupby(left, is_character):
        run = list(group)
        if chinese and (len(run) > 1 or not index.holders(*run)):
            absent.append("".join(run))
            continue
        for token in filter(None, run):
            if not index.holders(token):
                absent.append(
                    next((w for w in re.findall(r"\w+", text) if token in tokens(w)), token)
                )
            # A character left over beside whole words is most often grammar.
            elif not chinese or not words:
                worth[token,] = index.rarity(token)
    return Question(text, query, worth, tuple(filter(subject_of, dict.fromkeys(absent))))


def _clauses(sentence: str) -> list[str]:
    """Chinese joins questions with a comma alone, so a clause with a question word ends one."""
    found = [""]
    for clause in re.split("(?<=，)", sentence):
        found[-1] += clause
        if query_tokens(clause) != tokens(clause):
            found.append("")
    rest = found.pop()
    return [*found[:-1], "".join(found[-1:]) + rest]


def _chinese_words(sequence: list[str], index: PassageIndex) -> tuple[list[Word], list[str]]:
    """With no spaces to go by, the pairs that the documents use most are taken for the words.

    Also gives the sequence with gaps in their places.
    """
    counts = {
        start: count
        for start, pair in enumerate(pairwise(sequence))
        if all(map(is_character, pair)) and len(singles(list(pair))) == 2
        if (count := index.holders(*pair))
    }
    words: list[Word] = []
    covered: set[int] = set()
    for new in (2, 1):  # A word of three characters is two pairs that overlap.
        for start in sorted(counts, key=lambda start: -counts[start]):
            beside = max(counts.get(start - 1, 0), counts.get(start + 1, 0))
            if len({start, start + 1} - covered) == new and (
                new == 2 or counts[start] > beside / 8
            ):
                covered |= {start, start + 1}
                words.append(tuple(sequence[start : start + 2]))
    left = [t if n not in covered and singles([t]) else "" for n, t in enumerate(sequence)]
    return words, left
