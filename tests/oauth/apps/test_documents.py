"""Apps that are known by a metadata document, which a mock on loopback publishes."""

from dataclasses import replace

import pytest

from cuecard.oauth.tables import oauth_clients
from tests.oauth.flow import CALLBACK, App, Person, claims, set_back, words, works
from tests.support.remote import remote_server
from tests.support.site import serving


@pytest.fixture
def settings(settings):
    return replace(settings, fetch_allowed=("127.0.0.1",))


@pytest.fixture
def publisher():
    with remote_server() as server:
        yield server


def publish(publisher, **changes):
    url = f"{publisher.url}/app.json"
    document = {"client_id": url, "client_name": "Published", "redirect_uris": ["http://127.0.0.1/callback"]}
    publisher.pages["/app.json"] = document | changes
    return url


CLAUDE = {
    "token_endpoint_auth_method": "none",
    "grant_types": ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:jwt-bearer"],
}
CHATGPT = {
    "token_endpoint_auth_method": "private_key_jwt",
    "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
}


@pytest.mark.both_databases
@pytest.mark.parametrize("metadata", [CLAUDE, CHATGPT], ids=["Claude", "ChatGPT"])
def test_a_document_is_fetched_once_and_its_publisher_shown(site, ada, publisher, metadata):
    app = App(site, ada, publish(publisher, **metadata))
    tokens = app.connect()
    assert claims(tokens)["client_id"] == app.id and works(site, app.refresh(tokens).json())
    assert f"published by 127.0.0.1:{publisher.port}" in words(ada.get(app.url()))
    assert len(publisher.requests) == 1


def test_a_name_is_vouched_for_only_when_the_answer_goes_to_its_site(site, ada, publisher):
    site_uri, warning = "https://app.example/callback", "Any program could use this name"
    app = App(site, ada, publish(publisher, redirect_uris=[CALLBACK, site_uri]))
    ada.sign_in()
    assert warning not in words(ada.get(app.url(redirect_uri=site_uri)))
    assert warning in words(ada.get(app.url()))
    device = words(ada.get(app.post("/oauth/device").json()["verification_uri_complete"]))
    assert warning in device and "published by" not in device


def test_a_bad_document_is_refused_by_name(site, ada, publisher):
    for changes, cause in [
        ({"client_id": "https://claude.ai/app.json"}, "not its own URL"),
        ({"client_secret": "public"}, "client_secret"),
        ({"token_endpoint_auth_method": "client_secret_basic"}, "token_endpoint_auth_method"),
        ({"redirect_uris": ["javascript://a/x"]}, "cannot be a redirect URI"),
        ({"redirect_uris": ["https://app.example/"]}, "Redirect URI is not supported"),
    ]:
        reply = ada.get(App(site, ada, publish(publisher, **changes)).url())
        assert reply.status_code == 400 and cause in words(reply)
    publisher.pages["/large"] = b" " * 40_000
    for path, cause in [("/gone", "404"), ("/large", "32 KiB"), ("/", "with a path"), ("/a/../b", "dot")]:
        assert cause in words(ada.get(App(site, ada, publisher.url + path).url()))


def test_a_changed_document_is_picked_up_and_an_unreachable_one_lasts_a_while(site, ada, publisher):
    app = App(site, ada, publish(publisher))
    app.connect()
    publish(publisher, client_name="Renamed")
    set_back(site, oauth_clients.c.stale_at, seconds=1)
    assert "Renamed" in ada.get(app.url()).text

    publisher.pages["/app.json"] = lambda request: request.answer({}, 403)
    set_back(site, oauth_clients.c.stale_at, seconds=1)
    assert works(site, app.connect()) and len(publisher.requests) == 3
    set_back(site, oauth_clients.c.stale_at, seconds=1)
    set_back(site, oauth_clients.c.updated_at, days=8)
    assert "answered 403" in words(ada.get(app.url()))


def test_a_pinned_document_is_never_fetched(site, ada, publisher, cuecard):
    url = publish(publisher)
    cuecard("client", "add", "Pinned", "--id", url, "--redirect-uri", CALLBACK)
    assert works(site, App(site, ada, url).connect()) and not publisher.requests


@pytest.mark.parametrize("change", [{"fetch_allowed": ()}, {"client_documents": False}])
def test_nothing_is_fetched_from_a_private_address_or_when_documents_are_off(settings, publisher, change):
    with serving(replace(settings, **change)) as site, Person(site) as person:
        app = App(site, person, publish(publisher))
        assert person.get(app.url()).status_code == app.post("/oauth/device").status_code == 400
        metadata = site.http.get("/.well-known/oauth-authorization-server").json()
    assert metadata["client_id_metadata_document_supported"] is ("client_documents" not in change)
    assert not publisher.requests
