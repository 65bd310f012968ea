"""A connector's path from a pasted URL to a sign-in page, one check at a time. It changes nothing."""

import ipaddress
import re
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx2

from cuecard.client.failures import unreachable
from cuecard.errors import CuecardError
from cuecard.tokens.resources import METADATA
from cuecard.web.hosts import is_loopback

CLAUDE_WAITS_SECONDS = 10
SET_URL = "Set CUECARD_PUBLIC_URL to the address that people use"
FORWARD = "Have the proxy pass every path to Cuecard, /.well-known/ and /oauth/ included"

_INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "cuecard doctor", "version": "1"},
    },
}


@dataclass(frozen=True)
class Finding:
    """A step that works, or else something worth knowing. What stops a client is raised instead."""

    text: str
    ok: bool = True


class ConnectorCheck:
    def __init__(self, url: str) -> None:
        self._url, self._parts = url.rstrip("/"), urlsplit(url)
        self._origin = f"{self._parts.scheme}://{self._parts.netloc}"

    def findings(self) -> Iterator[Finding]:
        with httpx2.Client(timeout=CLAUDE_WAITS_SECONDS) as self._http:
            reply = self._initialize()
            yield Finding(f"{self._url} answers, with no redirect")
            yield self._reach()
            if reply.status_code == 200 and self._url.endswith("/public/mcp"):
                yield Finding("It is a public URL, and needs no sign-in")
                return
            if reply.status_code == 200:
                pointer = self._origin + METADATA + urlsplit(self._url).path
                advice = f"For a tenant's prompts, paste {self._origin}/t/TENANT/mcp"
                yield Finding(
                    f"It serves callers with no token, so clients will not sign in. {advice}", False
                )
            else:
                pointer = self._challenge(reply)
                yield Finding("With no token it answers 401, and points to its metadata")
            issuer = self._resource(pointer)
            yield Finding(f"The resource metadata names this URL, and the issuer {issuer}")
            server = self._server(issuer)
            yield Finding("The issuer's metadata matches, and offers PKCE with S256")
            yield self._registration(server)
            self._endpoints(server)
            yield Finding("The token endpoint and the sign-in page answer")

    def _send(self, method: str, url: str, **options: Any) -> httpx2.Response:
        try:
            reply = self._http.request(method, url, **options)
        except (httpx2.RequestError, httpx2.InvalidURL) as error:
            raise unreachable(url, error) from None
        if reply.has_redirect_location:
            raise CuecardError(
                f"{url} redirects to {reply.headers['location']}, and clients drop their token on the way. "
                "Use the final URL, or remove the redirect from the proxy"
            )
        if reply.status_code == 421:
            raise CuecardError(f"The server refuses the host name in {url}. {SET_URL}")
        return reply

    def _json(self, url: str, what: str) -> dict[str, Any]:
        reply = self._send("GET", url)
        try:
            return dict(reply.raise_for_status().json())
        except (httpx2.HTTPStatusError, ValueError, TypeError):
            raise CuecardError(
                f"{url} answered {reply.status_code}, and not with {what}. {FORWARD}"
            ) from None

    def _initialize(self) -> httpx2.Response:
        accept = {"accept": "application/json, text/event-stream"}
        reply = self._send("POST", self._url, json=_INITIALIZE, headers=accept)
        if reply.status_code != 401 and not (reply.status_code == 200 and '"jsonrpc"' in reply.text):
            raise CuecardError(
                f"{self._url} answered {reply.status_code}, and not as an MCP server does. "
                "Check that the URL ends in /t/TENANT/mcp, and that no proxy or firewall answers in its place"
            )
        return reply

    def _reach(self) -> Finding:
        host = self._parts.hostname or ""
        hosted = "Claude's and ChatGPT's connectors call from the internet, and"
        if is_loopback(host):
            return Finding(f"Only apps on this computer can connect. {hosted} need public HTTPS", False)
        if self._parts.scheme != "https":
            raise CuecardError(f"Clients sign in only over HTTPS. Put a proxy in front. {SET_URL}")
        try:
            addresses = socket.gethostbyname_ex(host)[2]
        except OSError:
            addresses = []
        if any(ipaddress.ip_address(address).is_global for address in addresses):
            return Finding("It has HTTPS and a public IPv4 address")
        return Finding(f"From here, {host} has no public IPv4 address. {hosted} need one", False)

    def _challenge(self, reply: httpx2.Response) -> str:
        found = re.search(r'resource_metadata="([^"]+)"', reply.headers.get("www-authenticate", ""))
        if found is None:
            raise CuecardError(
                "The 401 has no WWW-Authenticate header that names resource_metadata. "
                "A proxy may be removing it, or asking for a sign-in of its own"
            )
        if not found[1].startswith(f"{self._origin}/"):
            raise CuecardError(f"The 401 points to {found[1]}, which is not at {self._origin}. {SET_URL}")
        return found[1]

    def _resource(self, pointer: str) -> str:
        metadata = self._json(pointer, "resource metadata")
        if str(metadata.get("resource")).lower() != self._url.lower():
            raise CuecardError(f"The metadata is for {metadata.get('resource')}, not {self._url}. {SET_URL}")
        issuers = metadata.get("authorization_servers")
        if not issuers or not isinstance(issuers, list):
            raise CuecardError("The resource metadata names no authorization server")
        return str(issuers[0])

    def _server(self, issuer: str) -> dict[str, Any]:
        server = self._json(f"{issuer.rstrip('/')}/.well-known/oauth-authorization-server", "server metadata")
        if server.get("issuer") != issuer:
            raise CuecardError(
                f"The issuer calls itself {server.get('issuer')}, not {issuer}. "
                "Give every replica the same CUECARD_PUBLIC_URL"
            )
        if "S256" not in str(server.get("code_challenge_methods_supported")):
            raise CuecardError("The issuer does not offer PKCE with S256, which MCP clients require")
        return server

    def _registration(self, server: dict[str, Any]) -> Finding:
        self._refuses(server, "registration_endpoint", json={})
        documents = server.get("client_id_metadata_document_supported") is True
        return Finding(f"Apps can register{', or use a metadata document' if documents else ''}")

    def _endpoints(self, server: dict[str, Any]) -> None:
        self._refuses(server, "token_endpoint", data={"grant_type": "authorization_code"})
        url = str(server.get("authorization_endpoint"))
        if (status := self._send("GET", url).status_code) != 400:
            raise CuecardError(f"{url} answered {status}, and not with Cuecard's page. {FORWARD}")

    def _refuses(self, server: dict[str, Any], endpoint: str, **options: Any) -> None:
        """Check that an endpoint is reachable: an empty request must get an OAuth error."""
        if endpoint not in server:
            raise CuecardError(f"The issuer's metadata has no {endpoint}")
        reply = self._send("POST", str(server[endpoint]), **options)
        if reply.status_code not in (400, 401) or '"error"' not in reply.text:
            raise CuecardError(
                f"{server[endpoint]} answered {reply.status_code}, and not as OAuth. {FORWARD}"
            )
