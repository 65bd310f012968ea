"""The two requests that sync makes of a server."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from cuecard.client import light_http, logins
from cuecard.client.connection import API_PATH, Connection
from cuecard.client.sync.items import OfferedItem, RemoteFile, offered_in
from cuecard.errors import Conflict, NotFound, Unauthenticated, Unavailable

TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Manifest:
    digest: str
    briefing: str
    items: list[OfferedItem] | None  # none if the digest is the one that was known


class LibrarySource:
    """One tenant of one server. `url` is its MCP URL, which is also its key in the state."""

    def __init__(self, connection: Connection) -> None:
        saved = None if connection.given_token else logins.load(connection.url, connection.tenant)
        holder = logins.tenant_of(connection.given_token or (saved.access_token if saved else ""))
        tenant = connection.tenant or holder
        if tenant is None:
            raise Unauthenticated(f"You are not signed in. Run: cuecard connect {connection.url}")
        if holder not in (None, tenant):
            raise Unauthenticated(f"The token is for the tenant {holder}, not {tenant}")
        self.tenant, self.url = tenant, f"{connection.url}/t/{tenant}/mcp"
        self._connection = replace(connection, mcp_url=self.url)

    def manifest(self, **asked: object) -> Manifest:
        try:
            body = self._post("sync", asked)
        except NotFound:
            raise NotFound(f"{self._connection.url} has no sync. It may be an older Cuecard") from None
        try:
            reply = json.loads(body)
            items = None if reply["library"] is None else offered_in(reply["library"])
            return Manifest(str(reply["digest"]), str(reply["briefing"]), items)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Unavailable(f"{self._connection.url} did not answer as a Cuecard server does") from None

    def download(self, skill: str, files: Sequence[RemoteFile]) -> dict[str, bytes]:
        """Return {digest: content}, verified."""
        sizes = {file.digest: file.size for file in files}
        body, start, contents = self._post("sync/files", {"skill": skill, "digests": [*sizes]}), 0, {}
        for digest, size in sizes.items():
            contents[digest] = body[start : start + size]
            if not matches(contents[digest], digest):
                raise Conflict("A file did not arrive as its digest describes it.")
            start += size
        return contents

    def _post(self, path: str, body: dict[str, Any]) -> bytes:
        headers = {"Content-Type": "application/json", **self._signed()}
        url = f"{self._connection.url}{API_PATH}/{path}"
        reply = light_http.post(url, json.dumps(body).encode(), headers, TIMEOUT_SECONDS)
        if reply.status != 200:
            raise reply.refusal()
        return reply.body

    def _signed(self) -> dict[str, str]:
        try:
            return self._connection.headers()
        except Unauthenticated:
            # The login cannot be renewed. Shown the old token, the server says whether the account is closed.
            saved = logins.load(self._connection.url, self.tenant)
            return {"Authorization": f"Bearer {saved.access_token}"} if saved else {}


def matches(content: bytes, digest: str) -> bool:
    return hashlib.sha256(content).hexdigest() == digest
