"""Addresses other than the mock's are only ever judged, by `addresses`, which opens no connection."""

import asyncio
import gzip
import ssl
import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import IPv6Address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given
from hypothesis import strategies as st

from cuecard.errors import Invalid
from cuecard.web.fetch import Fetcher, FetchFailed, is_public, trusted_certificates, web_url
from tests.support.remote import remote_server

pytestmark = pytest.mark.anyio

PUBLIC = "93.184.216.34"


def resolving(*addresses):
    async def resolve(host):
        resolve.asked.append(host)
        return addresses

    resolve.asked = []
    return resolve


def to_loopback(allowed=("localhost",), **options):
    return Fetcher(allowed, resolving("127.0.0.1"), **options)


@pytest.fixture
def remote():
    with remote_server() as server:
        server.named = f"http://localhost:{server.port}"
        yield server


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"),
        *("224.0.0.1", "240.0.0.1", "255.255.255.255", "192.0.0.200", "198.18.0.1"),
        *("::1", "::", "fe80::1", "fec0::1", "fd00::1", "ff0e::1", "2001:db8::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::", "2001:0:a00:1::"),
    ],
)
async def test_one_address_that_is_not_public_refuses_the_host(address):
    with pytest.raises(FetchFailed, match="private address") as refusal:
        await Fetcher([], resolving(PUBLIC, address)).addresses(web_url("https://id.test"))
    assert address not in str(refusal.value)


@given(st.ip_addresses(v=4), st.sampled_from(["::ffff:{}", "::{}", "64:ff9b::{}", "64:ff9b:1::{}"]))
def test_no_wrapped_ipv4_address_is_public(address, wrapper):
    assert not is_public(IPv6Address(wrapper.format(address)))
    assert not is_public(IPv6Address(0x2002 << 112 | int(address) << 80))


@pytest.mark.parametrize(
    ("allowed", "url", "address", "refusal"),
    [
        ([], "https://id.test", PUBLIC, None),
        ([], "https://id.test", "2606:2800:220:1::1", None),
        ([], "http://id.test", PUBLIC, "https"),
        (["ID.test"], "http://id.test.", "10.0.0.1", None),
        (["id.test"], "https://other.id.test", "10.0.0.1", "private"),
        (["10.1.0.0/16"], "http://id.test", "10.1.2.3", None),
        (["10.1.0.0/16"], "https://id.test", "10.2.0.1", "private"),
        (["10.1.0.0/16"], "http://id.test", PUBLIC, "https"),
    ],
)
async def test_the_operator_allows_names_and_networks(allowed, url, address, refusal):
    judging = Fetcher(allowed, resolving(address)).addresses(web_url(url))
    if refusal is None:
        assert await judging == (address,)
    else:
        with pytest.raises(FetchFailed, match=refusal):
            await judging


@pytest.mark.parametrize("entry", ["https://id.test", "id.test:8080", "10.0.0.0/33", "*.test"])
def test_a_mistyped_allowance_is_named(entry):
    with pytest.raises(Invalid, match="CUECARD_FETCH_ALLOWED"):
        Fetcher([entry])


@pytest.mark.parametrize(
    "url",
    ["", "id.test", "file:///x", "https://", "https://a:b@id.test", "https://id.test:99999", "http://[x"],
)
def test_only_web_addresses_are_taken(url):
    with pytest.raises(Invalid, match="not a web address"):
        web_url(url)


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_loopback_is_refused_unless_allowed(remote, scheme):
    with pytest.raises(FetchFailed, match="CUECARD_FETCH_ALLOWED"):
        await to_loopback(allowed=[]).get(f"{scheme}://localhost:{remote.port}/doc")
    assert not remote.requests


async def test_resolves_once_keeps_the_name_and_ignores_proxies(remote, monkeypatch):
    remote.pages["/doc"] = {"a": 1}
    resolve = resolving("127.0.0.1")
    with remote_server() as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        assert (await Fetcher(["localhost"], resolve).get(f"{remote.named}/doc")).json() == {"a": 1}
    assert (resolve.asked, proxy.requests) == (["localhost"], [])
    assert remote.requests[0].headers["host"] == f"localhost:{remote.port}"


def drip(request):
    request.answer(b"")
    for _ in range(200):
        request.wfile.write(b" ")
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (lambda request: request.answer(b"", 302, {"location": "/other"}), "redirect"),
        (lambda request: request.answer(b"", 500), "answered 500"),
        (lambda request: request.wfile.write(b"nonsense\r\n\r\n"), "broken reply"),
        (lambda r: r.answer(gzip.compress(b" " * 2**24), 200, {"content-encoding": "gzip"}), "compressed"),
        (b" " * 300_000, "limit of 256 KiB"),
        (b"<html>", "not with a JSON object"),
        (b"[" * 100_000, "not with a JSON object"),
        ([], "not with a JSON object"),
    ],
    ids=range(8),
)
async def test_a_bad_reply_is_refused_with_its_cause(remote, page, cause):
    remote.pages["/doc"] = page
    with pytest.raises(FetchFailed, match=cause):
        (await to_loopback().get(f"{remote.named}/doc")).json()
    assert len(remote.requests) == 1


async def test_the_time_limit_covers_the_whole_reply(remote):
    remote.pages["/doc"] = drip
    with pytest.raises(FetchFailed, match=r"limit of 0\.3 seconds"):
        await to_loopback(seconds=0.3).get(f"{remote.named}/doc")


@pytest.fixture
def tls(tmp_path, monkeypatch):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    today, day, pem = datetime.now(UTC), timedelta(days=1), serialization.Encoding.PEM
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, today - day, today + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.DNSName("localhost"), x509.DNSName("id.test")]), critical=False
        )
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (both := tmp_path / "both.pem").write_bytes(certificate.public_bytes(pem) + private)
    monkeypatch.setenv("SSL_CERT_FILE", str(both))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(both)
    trusted_certificates.cache_clear()
    yield tls
    trusted_certificates.cache_clear()


async def test_the_certificate_must_be_for_the_name(tls):
    fetcher = to_loopback(["127.0.0.1"])
    with remote_server(tls) as remote:
        remote.pages["/doc"] = {"a": 1}
        assert (await fetcher.get(f"https://localhost:{remote.port}/doc")).json() == {"a": 1}
        with pytest.raises(FetchFailed, match="certificate"):
            await fetcher.get(f"https://127.0.0.1:{remote.port}/doc")


@pytest.fixture
async def proxy(tls):
    """A proxy that tunnels to one HTTPS mock, whatever it is asked for. `asked` has each request's head."""

    async def pipe(reader, writer):
        with suppress(ConnectionError), closing(writer):
            while data := await reader.read(65536):
                writer.write(data)

    async def tunnel(reader, writer):
        mock.asked.append((await reader.readuntil(b"\r\n\r\n")).decode())
        if "blocked.test" in mock.asked[-1]:
            writer.write(b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n")
            writer.close()
            return
        from_mock, to_mock = await asyncio.open_connection("127.0.0.1", mock.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(reader, to_mock), pipe(from_mock, writer))

    with remote_server(tls) as mock:
        mock.pages["/doc"], mock.asked = {"a": 1}, []
        async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as server:
            mock.proxy_url = f"http://cuecard:secret@127.0.0.1:{server.sockets[0].getsockname()[1]}"
            yield mock


async def test_a_proxy_carries_what_the_guard_lets_through(proxy, remote):
    def through(*addresses, allowed=()):
        return Fetcher(allowed, resolving(*addresses), proxy=proxy.proxy_url)

    assert (await through().get("https://id.test/doc")).json() == {"a": 1}
    assert proxy.asked[0].startswith("CONNECT id.test:443 ") and "Y3VlY2FyZDpzZWNyZXQ=" in proxy.asked[0]
    assert "proxy-authorization" not in proxy.requests[0].headers
    for url, cause in [("https://other.test/doc", "certificate"), ("https://blocked.test", "refused by the")]:
        with pytest.raises(FetchFailed, match=cause):
            await through().get(url)

    proxy.asked.clear()
    assert await through(PUBLIC).addresses(web_url("https://id.test")) == (PUBLIC,)
    for fetcher, url in [
        (through("10.0.0.1"), "https://id.test"),
        (through(), "http://id.test"),
        (through(), "https://wiki"),
        (through(), "https://wiki.internal."),
    ]:
        with pytest.raises(FetchFailed, match="CUECARD_FETCH_ALLOWED"):
            await fetcher.addresses(web_url(url))
    remote.pages["/doc"] = {"b": 2}
    assert (await through("127.0.0.1", allowed=["localhost"]).get(f"{remote.named}/doc")).json() == {"b": 2}
    assert proxy.asked == []
    with pytest.raises(Invalid, match="CUECARD_FETCH_PROXY must be"):
        Fetcher([], proxy="proxy.example.com:3128")
