"""Client ID metadata documents: an app whose id is a URL describes itself there."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool

from cuecard.errors import Invalid
from cuecard.oauth import clients
from cuecard.oauth.clients import OAuthClient, Origin
from cuecard.oauth.redirects import check_redirect
from cuecard.services import Services
from cuecard.sign_in.throttle import Throttle
from cuecard.storage.schema import now
from cuecard.web.fetch import Fetcher, FetchFailed

FETCHES = Throttle("fetches of new apps' documents from one address", 100)
FRESH_AT_LEAST, FRESH_AT_MOST = timedelta(minutes=5), timedelta(days=1)
# Some publishers turn away some cloud addresses now and then.
USABLE_WHEN_UNREACHABLE = timedelta(days=7)


class Documents:
    """Keeps each fetched document as a row among the other apps, where every worker finds it."""

    def __init__(self, services: Services) -> None:
        self._services, self._database = services, services.database
        self._enabled = services.settings.client_documents
        self._fetcher = Fetcher.of(services.settings)

    async def learn(self, client_id: str, address: str) -> None:
        """Fetch and store the document that the id names, unless it is fresh or the operator pinned it."""
        if not client_id.startswith(("https://", "http://")):
            return
        known = await run_in_threadpool(self._find, client_id)
        if known and known.origin == Origin.OPERATOR:
            return
        if not self._enabled:
            raise Invalid("This server does not read apps' metadata documents. The app must register instead")
        if known and known.stale_at and known.stale_at > now():
            return
        _check_url(client_id)
        if known is None:  # a whole office may find a known one stale at once
            await run_in_threadpool(FETCHES.count_now, self._services, address)
        try:
            reply = await self._fetcher.get(client_id, largest=clients.LARGEST_METADATA)
            client, fresh = _client(client_id, reply.json()), _freshness(reply.headers)
        except FetchFailed as error:
            if known is None or known.updated_at + USABLE_WHEN_UNREACHABLE < now():
                raise Invalid(f"The app's metadata document cannot be read: {error.message}") from None
            client, fresh = known, FRESH_AT_LEAST
        expires_at = max(filter(None, [client.expires_at, known.expires_at if known else None]))
        await run_in_threadpool(self._save, replace(client, stale_at=now() + fresh, expires_at=expires_at))

    def _find(self, client_id: str) -> OAuthClient | None:
        with self._database.read() as tx:
            return clients.find_client(tx, client_id)

    def _save(self, client: OAuthClient) -> None:
        with self._database.write(None) as tx:
            clients.save_client(tx, client)


def _check_url(client_id: str) -> None:
    try:
        path = urlsplit(check_redirect(client_id)).path
    except Invalid:
        path = ""
    if not path.strip("/") or {".", ".."} & set(path.split("/")):
        raise Invalid(
            "An app's id must be an https URL with a path, and no fragment, password or dot segment"
        )


def _client(url: str, document: Mapping[str, Any]) -> OAuthClient:
    try:
        if document.get("client_id") != url:
            raise Invalid("its client_id is not its own URL")
        if "client_secret" in document:
            raise Invalid("it publishes a client_secret")
        clients.auth_method(document, ["none"])
        return clients.described(document, url, Origin.DOCUMENT)
    except Invalid as error:
        raise Invalid(f"The app's metadata document is not valid: {error.message}") from None


def _freshness(headers: Mapping[str, str]) -> timedelta:
    found = re.search(r"\bmax-age=([0-9]{1,9})", headers.get("cache-control", ""))
    return min(max(timedelta(seconds=int(found[1]) if found else 0), FRESH_AT_LEAST), FRESH_AT_MOST)
