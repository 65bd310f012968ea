"""Behind real nginx."""

from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import httpx2
import pytest

from tests.faults import proxies
from tests.manual.pages import examples, filled
from tests.manual.servers import served
from tests.oauth.flow import App, Person, add_person, words, works
from tests.support.programs import free_port
from tests.support.site import Site, eventually

HOST = "https://prompts.example.com"


@pytest.fixture
def outside(settings, database):
    """The install as people reach it, once there is a proxy on `outside.port`."""
    port = free_port()
    site = Site(replace(settings, public_url=f"https://127.0.0.1:{port}"), database)
    site.port = port
    add_person(site)
    with closing(site.http):
        yield site


def check_from(outside):
    """An app can sign in at the public URL, and the server sees past the proxy to the caller's address."""
    eventually(outside.is_ready, 60)
    elsewhere = httpx2.HTTPTransport(verify=False, local_address="127.0.0.2")
    with Person(outside) as ada, Person(outside, transport=elsewhere) as stranger:
        assert works(outside, App(outside, ada).connect())
        device = stranger.post("/oauth/device", data={"client_id": "cuecard-cli"}).json()
        assert device["verification_uri_complete"].startswith(outside.url)
        assert "asked for from 127.0.0.2" in words(ada.get(device["verification_uri_complete"]))


def test_the_shipped_nginx_configuration(shell, outside):
    [serve] = examples("operating.md#https-behind-a-proxy")
    with served(shell, filled(serve, {HOST: outside.url, " --port 8001": ""})) as server:
        replicas = [SimpleNamespace(port=server.base_url.port)] * 2
        with proxies.nginx(shell.folder, outside.port, replicas):
            check_from(outside)
