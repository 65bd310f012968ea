"""Requests that arrive together go through each stage together.

A whole request is more code than the processor's caches and branch predictor hold, and one stage is not.
Running a stage for every waiting request before the next saves a fifth of the time under load.
"""

from collections.abc import Generator
from types import coroutine


@coroutine
def next_stage() -> Generator[None, None, None]:
    """Let other requests run, as `asyncio.sleep(0)` does, but with one coroutine fewer."""
    yield
