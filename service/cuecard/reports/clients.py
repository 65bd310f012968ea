"""Names for the programs that call. Callers choose the text, so its length and variety are bounded."""

import re
from functools import lru_cache

from cuecard.accounts.permissions import Caller

OTHER = "other"
LONGEST = 40
# How many names a tenant may have beside the well-known ones.
MOST_A_DAY = 20

_WELL_KNOWN = {
    "Claude Code": r"claude[- _]?code",
    "Claude": r"\bclaude\b",
    "Cursor": r"\bcursor\b",
    "Copilot": r"copilot",
    "OpenCode": r"opencode",
    "VS Code": r"visual studio code|\bvs ?code\b",
    "Gemini CLI": r"gemini[- _]?cli",
    "Codex": r"\bcodex\b",
    "ChatGPT": r"chatgpt|openai",
    "Cuecard": r"\bcuecard\b",
}
_PATTERNS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in _WELL_KNOWN.items()}
_PRODUCT = re.compile(r"\w[\w .+-]*")

ALWAYS_KEPT = frozenset({*_WELL_KNOWN, OTHER})


def client_of(caller: Caller | None, agent: str) -> str:
    """Name the client of a request: the app that holds its token, or else its User-Agent."""
    label = (caller.client or agent) if caller else agent
    return client_name(label[:200], signed_in=caller is not None)


@lru_cache(maxsize=1_000)
def client_name(label: str, *, signed_in: bool) -> str:
    """Name a client from an app's name or a User-Agent. An anonymous caller cannot add a new name."""
    for name, pattern in _PATTERNS.items():
        if pattern.search(label):
            return name
    product = _PRODUCT.match(label) if signed_in else None
    return product[0][:LONGEST].strip() if product else OTHER
