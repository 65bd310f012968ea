"""The one search, for MCP, REST, the console and the CLI.

A word matches the words that start with it. The name counts most, then the title, then the description.
"""

import heapq
import math
import re
import unicodedata
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from operator import mul
from typing import Generic, TypeVar

import orjson

K = TypeVar("K", str, int)

WEIGHTS = {"description": 1.0, "title": 2.0, "name": 3.0}
PREFIX_WEIGHT = 0.6  # of a word that only starts with the term
MOST_TERMS = 8
MOST_COMPLETIONS = 50

# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_ACCENT = re.compile(r"[\u0300-\u036f]")


def words(text: str) -> list[str]:
    """Split text into words, without case, accents or a plural's s."""
    plain = text.casefold()
    if not plain.isascii():
        plain = _ACCENT.sub("", unicodedata.normalize("NFKD", plain))
    return [word.removesuffix("s") if len(word) > 3 else word for word in _WORD.findall(plain)]


def searchable(text: str) -> str:
    """Return text as it is stored for narrowing a search down in SQL."""
    return " ".join(words(text))


def terms_of(query: str) -> list[str]:
    return list(dict.fromkeys(words(query[:500])))[:MOST_TERMS]


class WordIndex(Generic[K]):
    """For each word, the keys of the listings that hold it, grouped by weight. It is never changed."""

    __slots__ = ("_postings", "_words")

    def __init__(self) -> None:
        self._postings: dict[str, dict[float, frozenset[K]]] = {}
        self._words: list[str] = []

    def updated(self, removed: Mapping[K, str], added: Mapping[K, str]) -> "WordIndex[K]":
        """Return a copy without some JSON listings and with others. It shares each word that they leave."""
        toggled: dict[tuple[str, float], list[K]] = defaultdict(list)
        for key in removed.keys() | added.keys():
            for weighted in _weighted(removed.get(key)) ^ _weighted(added.get(key)):
                toggled[weighted].append(key)
        if not toggled:
            return self
        copy: WordIndex[K] = WordIndex()
        copy._postings, copy._words = self._postings.copy(), self._words.copy()
        for (word, weight), keys in sorted(toggled.items()):
            copy._toggle(word, weight, frozenset(keys))
        return copy

    def matches(self, term: str) -> dict[float, frozenset[K]]:
        """Return the keys that match a term, each under the best weight that it has."""
        start = bisect_left(self._words, term)
        end = bisect_left(self._words, term + "\U0010ffff", start)
        if end == start + (term in self._postings):
            return self._postings.get(term, {})
        found: dict[float, list[frozenset[K]]] = defaultdict(list)
        for word in self._words[start : min(end, start + MOST_COMPLETIONS)]:
            for weight, keys in self._postings[word].items():
                found[weight if word == term else weight * PREFIX_WEIGHT].append(keys)
        best: dict[float, frozenset[K]] = {}
        for weight in sorted(found, reverse=True):
            best[weight] = frozenset().union(*found[weight]).difference(*best.values())
        return best

    def _toggle(self, word: str, weight: float, keys: frozenset[K]) -> None:
        if word not in self._postings:
            insort(self._words, word)
        posting = dict(self._postings.pop(word, {}))
        if left := keys ^ posting.pop(weight, frozenset()):
            posting[weight] = left
        if posting:
            self._postings[word] = posting
        else:
            del self._words[bisect_left(self._words, word)]


def _weighted(listing: str | None) -> set[tuple[str, float]]:
    """Return each word of a JSON listing, with the weight of the best field that holds it."""
    fields = orjson.loads(listing) if listing else {}
    best = {word: weight for name, weight in WEIGHTS.items() for word in words(fields.get(name) or "")}
    return set(best.items())


def rank(
    indexes: Iterable[tuple[WordIndex[K], Set[K]]], size: int, terms: Sequence[str], limit: int
) -> list[K]:
    """Return the keys that best match any of the terms, with ties in key order.

    Each index comes with keys to leave out, and `size` listings are left in all. A listing scores the sum,
    over the terms, of the term's rarity times its weight there.
    """
    found = [([index.matches(term) for term in terms], left_out) for index, left_out in indexes]
    counts = [0] * len(terms)
    for matches, left_out in found:
        for at, match in enumerate(matches):
            for keys in match.values():
                counts[at] += len(keys) - len(keys & left_out)
    rarest_first = sorted((at for at, count in enumerate(counts) if count), key=counts.__getitem__)
    rarities = [(at, math.log(1 + size / counts[at])) for at in rarest_first]
    best: list[tuple[float, K]] = []
    for matches, left_out in found:
        points = [{rarity * weight: keys for weight, keys in matches[at].items()} for at, rarity in rarities]
        best += _best([each for each in points if each], left_out, limit)
    return [key for _, key in sorted(best)[:limit]]


def _best(
    terms: Sequence[Mapping[float, frozenset[K]]], left_out: Set[K], limit: int
) -> Iterator[tuple[float, K]]:
    """Yield the best keys, each after its negated score. A term maps the points that it gives to keys.

    This is MaxScore over sets: keys with equal scores move together, and those that can no longer reach the
    top are dropped. So a word that most listings hold costs little once a rarer one has found enough.
    """
    groups: dict[float, set[K]] = {}
    seen = set(left_out)
    for at, term in enumerate(terms):
        # What a key must score after this term to have a chance. The margin covers rounding.
        needed = _lowest_of_best(groups, limit) - sum(map(max, terms[at + 1 :])) - 1e-9
        moved: dict[float, set[K]] = defaultdict(set)
        for score, group in groups.items():
            for points, keys in term.items():
                if score + points >= needed and (both := group & keys):
                    moved[score + points] |= both
                    group = group - both if len(both) < len(group) else set()
            if group and score >= needed:
                moved[score] |= group
        for points, keys in term.items():
            if points >= needed and (fresh := keys - seen):
                moved[points] |= fresh
                seen |= fresh
        groups = moved
    for score in sorted(groups, reverse=True):
        yield from ((-score, key) for key in heapq.nsmallest(limit, groups[score]))
        if (limit := limit - len(groups[score])) <= 0:
            return


def _lowest_of_best(groups: Mapping[float, Set[K]], limit: int) -> float:
    for score in sorted(groups, reverse=True):
        if (limit := limit - len(groups[score])) <= 0:
            return score
    return 0.0


def matching(listings: Sequence[str], query: str) -> list[int]:
    """Return the positions of the JSON listings that hold every word of the query, best first.

    It scores as `rank` does, for listings that are searched once and so are not worth an index.
    """
    terms = terms_of(query)
    weights = [[_weight(fields, term) for term in terms] for fields in map(orjson.loads, listings)]
    counts = (sum(map(bool, column)) for column in zip(*weights, strict=True))
    rarities = [math.log(1 + len(listings) / (count or 1)) for count in counts]
    scores = {at: math.fsum(map(mul, rarities, row)) for at, row in enumerate(weights) if all(row)}
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _weight(fields: Mapping[str, str], term: str) -> float:
    """Return the best weight that a term has in a listing, or 0."""
    best = 0.0
    for name, weight in reversed(WEIGHTS.items()):
        text = fields.get(name) or ""
        if weight > best and (not text.isascii() or term in text.lower()):
            for word in words(text):
                if word.startswith(term):
                    best = max(best, weight if word == term else weight * PREFIX_WEIGHT)
    return best
