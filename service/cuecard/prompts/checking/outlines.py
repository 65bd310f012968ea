"""Checks changed partials against the prompts that include them, without parsing each of those prompts.

An outline is a prompt with the same includes and nothing else. It has no arguments and guards nothing, so
parts that keep the rules inside it keep them inside any prompt. The two exceptions are below.
"""

import json
import re
from collections.abc import Iterable, Mapping

from cuecard.prompts.checking.rules import reads
from cuecard.prompts.context import sources_in
from cuecard.prompts.parsing.file import PromptFile
from cuecard.prompts.parsing.markdown import Layout

OUTLINE_PATH = "outline.md"
# The key `tests`, or an escape or alias that could spell it.
_TESTS = re.compile(r"""tests["']?\s*[:#]|[\\*]""")


def outline(uses: Iterable[str]) -> str:
    """Return the source of a prompt that includes these partials and documents."""
    return "Outline" + "".join(f"{{% include {json.dumps(name)} %}}" for name in sorted(uses))


def may_have_tests(source: str) -> bool:
    """A prompt's tests read its parts' text, so its outline cannot stand for it."""
    return _TESTS.search(Layout.of(source).header) is not None


def reads_sources(file: PromptFile, parts: Mapping[str, PromptFile]) -> bool:
    """A prompt's sources and its parts' count towards one limit, so an outline cannot check that."""
    return bool(sources_in([read.path for _, read in reads(file, parts)]))
