"""Logs go to stderr: a JSON object a line, or plain text on a terminal."""

import logging
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import orjson
import structlog
from structlog.typing import EventDict, FilteringBoundLogger


def _json(_: object, __: str, event: EventDict) -> str:
    return orjson.dumps(event, default=str).decode()


def _trace_without_messages(_: object, __: str, event: EventDict) -> EventDict:
    """Log an exception's type and frames, but not its message, which can quote a secret."""
    if info := event.pop("exc_info", None):
        error = (
            info[1]
            if isinstance(info, tuple)
            else info
            if isinstance(info, BaseException)
            else sys.exception()
        )
        event["exception"] = "\n".join(_frames(error))
    return event


def _frames(error: BaseException | None, depth: int = 0) -> Iterator[str]:
    if error is None or depth > 5:
        return
    yield type(error).__qualname__
    for frame, line in traceback.walk_tb(error.__traceback__):
        yield f"  {frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
    for inner in (
        error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__ or error.__context__]
    ):
        yield from _frames(inner, depth + 1)


def _write(lines: str) -> None:
    # A full disk or a closed pipe must not fail the request that is being logged.
    with suppress(OSError, ValueError):
        sys.stderr.write(lines + "\n")


class _Stderr:
    info = warning = error = critical = staticmethod(_write)


_terminal = sys.stderr is not None and sys.stderr.isatty()

# Not structlog's global logger: an app that mounts Cuecard may have set that to print local variables.
log: FilteringBoundLogger = structlog.wrap_logger(
    _Stderr(),
    processors=[
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S" if _terminal else "iso", utc=not _terminal),
        _trace_without_messages,
        structlog.dev.ConsoleRenderer(pad_event_to=0, sort_keys=False) if _terminal else _json,
    ],
    wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
).bind()


# A write to a pipe is whole up to 4 KB, so with no more lines than this, workers' lines never mix.
_LINES_A_WRITE = 10


def log_many(events: Sequence[dict[str, Any]]) -> None:
    """Log events that carry their own `level` and `timestamp`, at a fraction of the cost of `log.info`."""
    if _terminal:
        for event in events:
            log.info(**event)
        return
    lines = [orjson.dumps(event, option=orjson.OPT_UTC_Z) for event in events]
    for start in range(0, len(lines), _LINES_A_WRITE):
        _write(b"\n".join(lines[start : start + _LINES_A_WRITE]).decode())


class _FromLibraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # The format without its arguments: libraries put request data in those.
        write = log.error if record.levelno >= logging.ERROR else log.warning
        write(str(record.msg), logger=record.name, exc_info=record.exc_info)


def capture_library_logs() -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[_FromLibraries()], force=True)
