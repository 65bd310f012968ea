"""Which Host and Origin headers belong here. Together they stop DNS rebinding."""

import ipaddress
import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import urlsplit

# Hosted clients that may send their own origin.
CLIENT_ORIGINS = (
    "https://claude.ai",
    "https://claude.com",
    "https://chatgpt.com",
    "https://vscode.dev",
    "https://insiders.vscode.dev",
)

_AUTHORITY = re.compile(r"(?:https?://)?(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d+)?/?")


def host_name(authority: str) -> str:
    """The name in a Host header or an origin; empty if it is malformed."""
    found = _AUTHORITY.fullmatch(authority.lower())
    return (found[1] or found[2]) if found else ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    address = _address(name)
    return name == "localhost" if address is None else address.is_loopback


def network_of(client: str) -> str:
    """Return what rate limits count as one address. For IPv6 that is the /64, which one host may hold."""
    address = _address(client)
    if not isinstance(address, ipaddress.IPv6Address):
        return client
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))


class Hosts:
    def __init__(self, public_url: str, hosts: Iterable[str], origins: Iterable[str]) -> None:
        self._local = is_loopback(host_name(public_url))
        parts = urlsplit(public_url)
        port = f":{parts.port}" if parts.port else ""
        twins = [
            f"{parts.scheme}://{name}{port}" for name in ("127.0.0.1", "localhost", "[::1]") if self._local
        ]
        self.urls = (public_url, *twins)
        self._by_host = {url.partition("://")[2]: url for url in self.urls}
        self._names = {host_name(host) for host in (public_url, "localhost", *hosts)} - {""}
        self._origins = {origin.lower().rstrip("/") for origin in (public_url, *CLIENT_ORIGINS, *origins)}
        self.judge = lru_cache(16)(self._judge)

    def _judge(self, header: bytes) -> tuple[bool, str]:
        """Return whether a Host header is allowed, and the public URL as it spells it.

        On loopback the URL has several spellings.
        """
        host = header.decode("latin-1").lower()
        # Rebinding needs a name that the attacker owns, so the bare address that a proxy sends is safe.
        allowed = (
            host in self._by_host or (name := host_name(host)) in self._names or _address(name) is not None
        )
        return allowed, self._by_host.get(host, self.urls[0])

    def allows_origin(self, origin: str) -> bool:
        return origin.lower() in self._origins or (self._local and is_loopback(host_name(origin)))
