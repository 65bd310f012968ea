"""Fetches one source's data for one person, within limits of time, size and concurrency."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import jwt
import orjson

from cuecard import limits
from cuecard.accounts.records import UserRecord
from cuecard.errors import Invalid
from cuecard.prompts.template.values import STRUCTURE_LIMITS, seal
from cuecard.sources import parameters
from cuecard.sources.definitions import Source, stored_sources, unsealed_headers
from cuecard.sources.parameters import SourceFailed
from cuecard.sources.sql import run_query
from cuecard.storage.database import Transaction
from cuecard.storage.schema import new_id, now
from cuecard.tokens.issuing import Issuer
from cuecard.tokens.keys import ALGORITHM, SigningKey, load_keys
from cuecard.web.fetch import Fetcher, FetchFailed, web_url

SECONDS = 5.0
LARGEST_REPLY = 256 * limits.KIB
# For each source, in each worker.
REQUESTS_AT_ONCE, QUERIES_AT_ONCE = 16, 4
TOKEN_LIFETIME = timedelta(seconds=60)


@dataclass(frozen=True, slots=True)
class Signer:
    """Signs the token that tells a source who is asking."""

    issuer: str
    tenant: str
    key: SigningKey

    def token(self, user: UserRecord, audience: str) -> str:
        issued = now()
        claims = {
            # Every tenant's tokens have the same key, so a service must be able to tell them apart by a
            # claim that its JWT library checks anyway.
            "iss": f"{self.issuer}/t/{self.tenant}",
            "aud": audience,
            "sub": user.id,
            "email": user.email,
            "tenant": self.tenant,
            "iat": issued,
            "exp": issued + TOKEN_LIFETIME,
            "jti": new_id(),
        }
        return jwt.encode(claims, self.key.private, ALGORITHM, headers={"kid": self.key.id})


class Connector:
    """A source with its secrets. Each has its own queue and threads, so a slow one holds up no other."""

    def __init__(
        self, source: Source, sealed: str | None, issuer: Issuer, signer: Signer | None, fetcher: Fetcher
    ) -> None:
        self.source = source
        self._signer, self._fetcher = signer if source.signed else None, fetcher
        # Two connectors with the same value here make the same requests.
        self.identity = (repr(source), sealed, self._signer and self._signer.key.id)
        self._headers = unsealed_headers(issuer.vault, sealed) if source.url else {}
        self._database = issuer.vault.unseal(sealed) if sealed and source.sql else ""
        self._slots = asyncio.Semaphore(REQUESTS_AT_ONCE if source.url else QUERIES_AT_ONCE)

    async def fetch(self, user: UserRecord) -> tuple[Any, int]:
        """Return the data as templates get it, and its size in bytes. Raises SourceFailed."""
        values = parameters.values_of(user, self.source.parameters)
        cause = f"Too many people were waiting for it, for over {SECONDS:g} seconds"
        try:
            async with asyncio.timeout(SECONDS), self._slots:
                cause = f"It took over the limit of {SECONDS:g} seconds to answer"
                url = self.source.url
                body = await (self._get(url, values, user) if url else self._query(values))
        except TimeoutError:
            raise SourceFailed(cause) from None
        try:
            return seal(orjson.loads(body)), len(body)
        except orjson.JSONDecodeError:
            raise SourceFailed("Its reply is not JSON") from None
        except ValueError:
            raise SourceFailed(f"Its reply is too large, or holds a NUL.{STRUCTURE_LIMITS}") from None

    async def _get(self, url: str, values: Mapping[str, str], user: UserRecord) -> bytes:
        headers = dict(self._headers)
        if self._signer:
            headers["authorization"] = f"Bearer {self._signer.token(user, parameters.origin(url))}"
        filled = parameters.filled_url(url, values)
        try:
            web_url(filled)
        except Invalid:  # the fetcher's own message would quote the values
            raise SourceFailed("The URL is too long with the person's attributes in it") from None
        try:
            return (await self._fetcher.get(filled, headers=headers, largest=LARGEST_REPLY)).body
        except FetchFailed as error:
            raise SourceFailed(error.message) from None

    async def _query(self, values: Mapping[str, str]) -> bytes:
        return await asyncio.get_running_loop().run_in_executor(
            self._threads, run_query, self._database, self.source.sql or "", values, SECONDS, LARGEST_REPLY
        )

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        """The pool that runs this source's queries. Its threads end when the connector is dropped."""
        return ThreadPoolExecutor(QUERIES_AT_ONCE, "source")


def load_connectors(tx: Transaction, tenant: str, issuer: Issuer, fetcher: Fetcher) -> dict[str, Connector]:
    stored = stored_sources(tx, tenant)
    signer = None
    if any(source.signed for source, _ in stored.values()):
        signer = Signer(issuer.url, tenant, load_keys(tx, issuer.vault)[0])
    return {
        name: Connector(source, sealed, issuer, signer, fetcher) for name, (source, sealed) in stored.items()
    }
