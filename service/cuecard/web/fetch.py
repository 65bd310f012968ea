"""Fetches a URL that a stranger or a tenant's admin supplied, without lending them this server's network."""

import asyncio
import re
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any

import httpx2
import orjson

from cuecard import limits
from cuecard.errors import CuecardError, Invalid
from cuecard.settings import Settings

LARGEST_REPLY = 256 * limits.KIB
LONGEST_URL = 2_000
SECONDS = 8.0
CONNECT_SECONDS = 3.0

_HEADERS = {"accept": "application/json", "accept-encoding": "identity", "user-agent": "Cuecard"}

Resolver = Callable[[str], Awaitable[Sequence[str]]]

# Outside the first range, IPv6 is local or wraps an IPv4 address (mapped, NAT64). So do 6to4 and Teredo.
_GLOBAL_IPV6 = IPv6Network("2000::/3")
# Not public, though some releases of Python say so: protocol assignments, 6to4 relays, Azure's host agent.
_NOT_PUBLIC = [IPv4Network(each) for each in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32")]

# Names that a proxy might resolve inside its own network.
_INTERNAL_NAME = re.compile(r"[^.]*|.*\.(localhost|local|internal|localdomain|lan|corp|home\.arpa|svc|\d+)")

# A lookup cannot be cancelled, so slow ones must not hold the threads that requests need.
_lookups = ThreadPoolExecutor(32, "lookup")


class FetchFailed(CuecardError):
    """A fetch failed. The message names the host and the cause, and never quotes the reply."""

    status = 502


@dataclass(frozen=True)
class Reply:
    host: str
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> dict[str, Any]:
        """The body's JSON object, whatever the status."""
        try:
            document = orjson.loads(self.body)
        except orjson.JSONDecodeError:
            document = None
        if not isinstance(document, dict):
            raise FetchFailed(f"{self.host} answered {self.status}, and not with a JSON object")
        return document


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        return address in _GLOBAL_IPV6 and address.is_global and not (address.sixtofour or address.teredo)
    return address.is_global and not address.is_multicast and not any(address in net for net in _NOT_PUBLIC)


def web_url(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text)
        usable = url.scheme in ("http", "https") and url.host and "%" not in url.host and not url.userinfo
    except (httpx2.InvalidURL, UnicodeError):
        usable = False
    if not usable or len(text) > LONGEST_URL or not 0 <= (url.port or 0) < 2**16:
        raise Invalid(f"{text[:80]!r} is not a web address such as https://example.com/path")
    return url


async def look_up(host: str) -> list[str]:
    found = await asyncio.get_running_loop().run_in_executor(
        _lookups, socket.getaddrinfo, host, None, 0, socket.SOCK_STREAM
    )
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


@cache
def trusted_certificates() -> ssl.SSLContext:
    """Load the certificates once for all fetchers, since that holds up the event loop and takes memory."""
    return httpx2.create_ssl_context()


def _proxy_at(url: str) -> httpx2.Proxy:
    with suppress(ValueError, httpx2.InvalidURL):
        proxy = httpx2.Proxy(url)
        if proxy.url.scheme in ("http", "https") and proxy.url.host:
            return proxy
    raise Invalid("CUECARD_FETCH_PROXY must be a URL such as http://proxy.example.com:3128")


class Fetcher:
    """Fetches URLs from public addresses, over HTTPS.

    `allowed` is CUECARD_FETCH_ALLOWED: the host names and networks that may be private, or plain HTTP.
    `proxy` is CUECARD_FETCH_PROXY, through which every host is reached that is not a private one.
    """

    def __init__(
        self,
        allowed: Iterable[str],
        resolve: Resolver = look_up,
        seconds: float = SECONDS,
        proxy: str | None = None,
    ) -> None:
        self._resolve, self._seconds, self._proxy = resolve, seconds, _proxy_at(proxy) if proxy else None
        self._names: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in allowed:
            try:
                self._networks.append(ip_network(entry, strict=False))
            except ValueError:
                if set(entry) & set(":/*"):
                    raise Invalid(
                        "CUECARD_FETCH_ALLOWED takes host names and networks, "
                        f"such as id.example.com or 10.1.0.0/16, not {entry!r}"
                    ) from None
                self._names.add(entry.lower().rstrip("."))

    @classmethod
    def of(cls, settings: Settings, seconds: float = SECONDS) -> "Fetcher":
        return cls(settings.fetch_allowed, seconds=seconds, proxy=settings.fetch_proxy)

    async def get(
        self, url: str, *, headers: Mapping[str, str] | None = None, largest: int = LARGEST_REPLY
    ) -> Reply:
        """Fetch the URL. Raises `FetchFailed` unless the status is 200."""
        reply = await self._fetch("GET", url, headers or {}, None, largest)
        if reply.status != 200:
            raise FetchFailed(f"{reply.host} answered {reply.status}")
        return reply

    async def post(self, url: str, body: Mapping[str, str] | bytes, headers: Mapping[str, str]) -> Reply:
        """Send a form or bytes. Returns any reply but a redirect, since OAuth explains a refusal in it."""
        return await self._fetch("POST", url, headers, body, LARGEST_REPLY)

    def stream(
        self, url: str, body: bytes, headers: Mapping[str, str]
    ) -> AbstractAsyncContextManager[httpx2.Response]:
        """Post, and open the reply to be read as it arrives. The caller must limit how much it reads."""
        return self._open("POST", url, headers, body)

    async def addresses(self, url: httpx2.URL) -> Sequence[str]:
        """Return where the URL may be fetched from. One forbidden address among them refuses it.

        There are none if only the proxy can look the name up.
        """
        host = url.raw_host.decode()
        try:
            found = await self._resolve(host)
        except (OSError, UnicodeError):
            found = []
        named = host.rstrip(".") in self._names
        unlisted = [
            address
            for address in map(ip_address, found)
            if not named and not any(address in network for network in self._networks)
        ]
        if url.scheme != "https" and not named and (unlisted or not found):
            raise FetchFailed(
                f"{host} must be reached over https, unless the operator adds it to CUECARD_FETCH_ALLOWED"
            )
        left_to_proxy = self._proxy and (named or not _INTERNAL_NAME.fullmatch(host.rstrip(".")))
        # Unknown and private names get one answer, so that internal names stay secret.
        if not (found or left_to_proxy) or not all(map(is_public, unlisted)):
            raise FetchFailed(
                f"{host} is unknown or has a private address. "
                "The operator can allow a private one in CUECARD_FETCH_ALLOWED"
            )
        return found

    async def _fetch(
        self,
        method: str,
        text: str,
        headers: Mapping[str, str],
        body: Mapping[str, str] | bytes | None,
        largest: int,
    ) -> Reply:
        async with self._open(method, text, headers, body) as response:
            host, content = web_url(text).raw_host.decode(), bytearray()
            async for chunk in response.aiter_raw():
                content += chunk
                if len(content) > largest:
                    raise FetchFailed(f"{host} sent more than the limit of {limits.size(largest)}")
            return Reply(host, response.status_code, response.headers, bytes(content))

    @asynccontextmanager
    async def _open(
        self, method: str, text: str, headers: Mapping[str, str], body: Mapping[str, str] | bytes | None
    ) -> AsyncIterator[httpx2.Response]:
        """Yield a response whose body is yet to be read. The time limit covers reading it too."""
        try:
            url = web_url(text)
        except Invalid as error:
            raise FetchFailed(error.message) from None
        host = url.raw_host.decode()
        try:
            async with asyncio.timeout(self._seconds), AsyncExitStack() as stack:
                response = await self._connect(stack, method, url, {**_HEADERS, **headers}, body)
                if response.is_redirect:
                    raise FetchFailed(f"{host} answered with a redirect, which is not followed")
                # The request offers no compression, so the bytes that arrive are all there is.
                if response.headers.get("content-encoding", "identity").lower() != "identity":
                    raise FetchFailed(f"{host} compressed its reply without being asked to")
                yield response
                return
        except httpx2.ProxyError:
            cause = "was refused by the proxy in CUECARD_FETCH_PROXY"
        except TimeoutError:
            cause = f"took over the limit of {self._seconds:g} seconds to answer"
        except (httpx2.HTTPError, OSError):
            cause = "sent a broken reply"
        raise FetchFailed(f"{host} {cause}")

    async def _connect(
        self,
        stack: AsyncExitStack,
        method: str,
        url: httpx2.URL,
        headers: Mapping[str, str],
        body: Mapping[str, str] | bytes | None,
    ) -> httpx2.Response:
        host, cause = url.raw_host.decode(), "could not be reached"
        found = await self.addresses(url)
        proxy = self._proxy if all(is_public(ip_address(each)) for each in found) else None
        # A bare transport knows nothing of redirects, cookies or the environment's proxies.
        transport = httpx2.AsyncHTTPTransport(verify=trusted_certificates(), proxy=proxy)
        await stack.enter_async_context(transport)
        # Connect to the address that was checked: a second lookup could give another. Proxies filter by
        # name, so one gets the name, and the check of the certificate catches a changed answer.
        for address in [host] if proxy else found:
            request = httpx2.Request(
                method,
                url.copy_with(host=address),
                headers={**headers, "host": url.netloc.decode()},
                content=body if isinstance(body, bytes) else None,
                data=None if isinstance(body, bytes) else body,
                extensions={"sni_hostname": host, "timeout": {"connect": CONNECT_SECONDS}},
            )
            try:
                response = await transport.handle_async_request(request)
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    cause = "has a certificate that this server does not trust"
                elif proxy:
                    cause = "could not be reached through the proxy in CUECARD_FETCH_PROXY"
            else:
                response.request = request
                return response
        raise FetchFailed(f"{host} {cause}")
