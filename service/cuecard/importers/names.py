"""Turning names in any script into valid prompt and argument names."""

import hashlib
import re
import unicodedata
from collections.abc import Collection
from itertools import count

from cuecard.prompts import RESERVED_NAMES
from cuecard.prompts.names import is_readme, romanised

LENGTH = 64


def derived_name(original: str) -> str:
    """Return a valid name that reads as the original does; empty if there is none, as for `障害報告`."""
    original = "".join(each for each in original if unicodedata.category(each) != "So")  # emoji
    # A leading underscore would make the file a partial.
    words = re.sub(r"[^a-z0-9_]+", "-", (romanised(original) or "").lower()).strip("-_")
    return f"{words}-prompt" if is_readme(words) else words[:LENGTH].rstrip("-")


def distinct(name: str, identity: str) -> str:
    """`name` with a suffix that depends on `identity` alone, so it is the same in every import."""
    digest = hashlib.sha256(ascii(identity).encode()).hexdigest()[:6]
    return f"{name[: LENGTH - 7].rstrip('-')}-{digest}"


def argument_name(label: str, taken: Collection[str]) -> str:
    """The source's spelling where a template can use it, else snake_case."""
    name = label
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", label):
        name = re.sub(r"[^a-z0-9]+", "_", (romanised(label) or "value").lower()).strip("_")
    if not name[:1].isalpha():
        name = f"arg_{name}".rstrip("_")
    if name in RESERVED_NAMES:
        name += "_value"
    name = name[: LENGTH - 3]
    folded = {each.lower() for each in taken}
    candidates = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(each for each in candidates if each.lower() not in folded)
