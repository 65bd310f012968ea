"""Counts use in a worker's memory and stores it in the background, so that no request waits for it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import islice

from cuecard.accounts.permissions import Caller
from cuecard.errors import CuecardError, Unavailable
from cuecard.library.serving.catalogue import Entry
from cuecard.library.serving.view import LibraryView
from cuecard.logs import log
from cuecard.prompts import ArgumentError
from cuecard.reports.storing import Counts, Sightings, UseOutcome, store
from cuecard.storage.database import Database
from cuecard.storage.schema import now

FLUSH_SECONDS = 2.0
# Storing costs by the row, so a worker waits one period for each thousand rows that it has, up to a limit.
ROWS_A_PERIOD, MOST_PERIODS = 1_000, 15
# A busy person's last request is written about once in this time.
SIGHTING_SECONDS = 60.0
MOST_KEYS = 100_000


class Meter:
    """Counts uses in memory. It is used only from the event loop, so it needs no locks."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._counts: Counts = {}
        self._sightings: Sightings = {}
        self._day = now().date()
        self._dropped = 0
        self._noted: set[tuple[str | None, str]] = set()
        self._noted_since = time.monotonic()
        self._flushing = asyncio.Lock()

    def saw(self, caller: Caller, client: str) -> None:
        """Note a person's request."""
        user = caller.user
        if user and (user.id, client) not in self._noted and len(self._sightings) < MOST_KEYS:
            self._noted.add((user.id, client))
            self._sightings[caller.tenant.slug, user.id] = (now(), client)

    def count(self, view: LibraryView, entry: Entry, client: str, outcome: UseOutcome = "uses") -> None:
        """Count a prompt that was rendered, or a skill whose instructions were read."""
        tenant, user, counts = view.tenant, view.user, self._counts
        if tenant is None or entry.is_private:
            return
        team = user.teams[0].id if user and user.teams else ""
        key = (
            tenant.slug,
            self._day,
            entry.prompt_id or entry.name,
            entry.version or 0,
            team,
            client,
            outcome,
        )
        count = counts.get(key, 0)
        if count or len(counts) < MOST_KEYS:
            counts[key] = count + 1
        else:
            self._dropped += 1

    def count_failure(self, view: LibraryView, entry: Entry, client: str, error: CuecardError) -> None:
        """Count a render that failed, unless that was no fault of the prompt's or its arguments'."""
        if not isinstance(error, Unavailable):
            self.count(view, entry, client, "refusals" if isinstance(error, ArgumentError) else "failures")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        stop = asyncio.Event()
        task = asyncio.create_task(self._flush_until(stop))
        try:
            yield
        finally:
            stop.set()
            await task
            await self.flush()

    async def flush(self) -> None:
        """Store all that has been counted so far, or keep it for the next try."""
        async with self._flushing:
            counts, sightings = self._counts, self._sightings
            self._counts, self._sightings = {}, {}
            self._tick()
            try:
                # In slices, which bounds the memory taken and how long SQLite's other writers wait.
                while counts or sightings:
                    some = dict(islice(counts.items(), ROWS_A_PERIOD))
                    seen = dict(islice(sightings.items(), ROWS_A_PERIOD))
                    await asyncio.to_thread(store, self._database, some, seen)
                    for key in some:
                        del counts[key]
                    for person in seen:
                        del sightings[person]
            except Exception as error:
                log.warning("usage not stored yet", cause=type(error).__name__)
                fresh, self._counts, self._sightings = self._counts, counts, sightings | self._sightings
                for key, count in fresh.items():
                    if key in counts or len(counts) < MOST_KEYS:
                        counts[key] = counts.get(key, 0) + count
                    else:
                        self._dropped += count

    def _tick(self) -> None:
        """Update the day and log any dropped counts, so that no request has to read the clock."""
        self._day = now().date()
        if time.monotonic() - self._noted_since > SIGHTING_SECONDS or len(self._noted) > MOST_KEYS:
            self._noted, self._noted_since = set(), time.monotonic()
        if self._dropped:
            log.warning("usage dropped", requests=self._dropped, limit=MOST_KEYS)
            self._dropped = 0

    async def _flush_until(self, stop: asyncio.Event) -> None:
        periods = 0
        while not stop.is_set():
            try:
                await asyncio.wait_for(stop.wait(), FLUSH_SECONDS)
            except TimeoutError:
                periods += 1
                rows = len(self._counts) + len(self._sightings)
                if periods >= min(rows / ROWS_A_PERIOD, MOST_PERIODS) or rows > MOST_KEYS / 2:
                    periods = 0
                    await self.flush()
