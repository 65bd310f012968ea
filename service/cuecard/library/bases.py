"""Keys, digests and limits of the push and pull requests, shared with the command line."""

import hashlib
import json
from collections.abc import Mapping

# A push of this many files is remembered whole, so that repeating it need not send them.
LARGE_PUSH = 100
MOST_ASKED = 10_000  # texts in one request about what the library has replaced
MOST_ANCESTORS = 200  # of the commit that a push comes from


def base_key(audience: str, name: str) -> str:
    return f"{audience.lower()}/{name}"


def files_digest(files: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()
