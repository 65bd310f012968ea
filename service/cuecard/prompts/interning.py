"""Keeps one copy of equal sets, since thousands of cached prompts have the same few."""

from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

# By hash, since a set that was its own key would never be freed.
_sets: WeakValueDictionary[int, frozenset[Any]] = WeakValueDictionary()


def interned(values: frozenset[T]) -> frozenset[T]:
    """Return an equal set, which is the one already in use if there is one."""
    known = _sets.setdefault(hash(values), values)
    return known if known == values else values
