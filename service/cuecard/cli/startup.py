"""Makes a command start sooner, and in less memory.

These settings affect the whole process, so only the `cuecard` command uses them, never an app that mounts
Cuecard or imports its client.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module


def collect_garbage_rarely() -> None:
    """Raise the collector's thresholds, since importing makes many objects and little garbage."""
    gc.set_threshold(50_000, 10, 100)


def preload(*libraries: str) -> None:
    """Import libraries without the parts that Cuecard seldom uses. Call it before anything imports them."""
    collect_garbage_rarely()  # a worker process does not come through the command's `main`
    with _deferred_models(), _without_rich():
        for name in libraries:
            import_module(name)


@contextmanager
def _deferred_models() -> Iterator[None]:
    """Have each Pydantic model defined in this block build its validator at first use.

    The SDK and FastAPI define hundreds of models, and Cuecard uses few of them. The REST API's own
    must not be deferred: FastAPI silences a warning of Pydantic's only while it makes a route.
    """
    from pydantic import BaseModel

    usual = BaseModel.model_config
    BaseModel.model_config = {**usual, "defer_build": True}
    try:
        yield
    finally:
        BaseModel.model_config = usual


@contextmanager
def _without_rich() -> Iterator[None]:
    """Make importing Rich fail in this block. Structlog would load it for tracebacks that are never shown."""
    if "rich" in sys.modules:
        yield
        return
    sys.modules["rich"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["rich"]
