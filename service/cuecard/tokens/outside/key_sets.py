"""The key sets that providers publish, kept in memory. Waiting for one holds no thread and no lock."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cuecard.errors import Unavailable
from cuecard.logs import log
from cuecard.storage.cache import Recent
from cuecard.tokens.outside.keys import VerifyingKey, keys_in
from cuecard.web.fetch import Fetcher, FetchFailed

CACHED_SETS = 5_000
# The least time between two fetches of one set, however many unknown key ids arrive.
RETRY_SECONDS = 10
# A set this old is fetched again in the background.
FRESH_SECONDS = 300
# A set this old is not used unless its provider has just been asked.
STALE_SECONDS = 3600
# How long known keys outlast a provider that is down.
OUTAGE_SECONDS = 24 * 3600


@dataclass
class _Known:
    keys: Sequence[VerifyingKey] = ()
    fetched_at: float = float("-inf")
    tried_at: float = float("-inf")
    failed: bool = False
    fetching: asyncio.Task[None] | None = None

    def named(self, key_id: str) -> list[VerifyingKey]:
        return [key for key in self.keys if not key_id or key.id in (key_id, None)]


async def fetch_keys(fetcher: Fetcher, url: str) -> list[VerifyingKey]:
    reply = await fetcher.get(url)
    if not isinstance((document := reply.json()).get("keys"), list):
        raise FetchFailed(f"{reply.host} did not send a key set: a JSON object with a list named keys")
    return keys_in(document)


async def usable_keys(fetcher: Fetcher, url: str) -> list[VerifyingKey]:
    """Fetch a key set, and fail if it has no usable key. It is for testing a provider's settings."""
    keys = await fetch_keys(fetcher, url)
    if not keys:
        raise FetchFailed("The key set holds no usable signing key")
    return keys


class KeySets:
    def __init__(self, fetcher: Fetcher, clock: Callable[[], float] = time.monotonic) -> None:
        self._fetcher, self._clock = fetcher, clock
        self._sets: Recent[str, _Known] = Recent(CACHED_SETS)

    async def keys(self, url: str, key_id: str) -> list[VerifyingKey]:
        """The keys that may have signed a token with this key id, which may be empty."""
        known = self._sets.peek(url) or self._sets.put(url, _Known())
        now, found = self._clock(), known.named(key_id)
        age = now - known.fetched_at
        due = not found or age >= FRESH_SECONDS
        if due and known.fetching is None and now - known.tried_at >= RETRY_SECONDS:
            known.fetching = asyncio.create_task(self._fetch(url, known))
        usable = found and age < (OUTAGE_SECONDS if known.failed else STALE_SECONDS)
        if known.fetching and not usable:
            # One caller giving up must not fail the others.
            await asyncio.shield(known.fetching)
            found = known.named(key_id)
        if known.failed and not (found and age < OUTAGE_SECONDS):
            raise Unavailable("The keys of the token's issuer cannot be fetched. Try again shortly")
        return found

    async def _fetch(self, url: str, known: _Known) -> None:
        try:
            known.keys = await fetch_keys(self._fetcher, url)
            known.fetched_at, known.failed = self._clock(), False
        except FetchFailed as error:
            known.failed = True
            log.warning("key set not fetched", cause=error.message)
        finally:
            known.tried_at, known.fetching = self._clock(), None
