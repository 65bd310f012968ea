"""Gives up on a PostgreSQL server that has frozen. Its kernel still answers, so TCP never notices."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

T = TypeVar("T")


class QueryTimeout(psycopg.OperationalError):
    """PostgreSQL has not answered within the timeout."""


class TimeoutConnection(psycopg.Connection[Any]):
    patience: Callable[[], float]  # seconds of silence

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._until_silent(gen), *args, **kwargs)

    def _until_silent(self, gen: PQGen[T]) -> PQGen[T]:
        """Run one of psycopg's operations, and raise `QueryTimeout` if the server stops answering.

        psycopg resumes this about ten times a second, with nothing ready if the server has sent nothing.
        """
        heard = time.monotonic()
        try:
            waiting_for = next(gen)
            while True:
                if ready := (yield waiting_for):
                    heard = time.monotonic()
                elif time.monotonic() - heard > (seconds := self.patience()):
                    self.pgconn.finish()
                    raise QueryTimeout(f"no answer in {seconds:g} seconds")
                waiting_for = gen.send(ready)
        except StopIteration as finished:
            result: T = finished.value
            return result
