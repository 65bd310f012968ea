from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuecard.errors import Invalid
from cuecard.oauth.redirects import check_redirect, redirect_matches
from cuecard.web.pages import local_path

REGISTERED = "http://127.0.0.1:7777/callback"


@pytest.mark.parametrize(
    "uri",
    [
        "javascript:alert(1)",
        "JavaScript://a/%0aalert(1)",
        " javascript://a/x",
        "java\tscript://a/x",
        "data:text/html,hello",
        "data://text/html,hello",
        "file:///etc/hosts",
        "vbscript://a",
        "x-safari-https://app.example/",
        "googlechromes://app.example/",
        "microsoft-edge://app.example/",
        "web+app://callback",
        "ftp://app.example/x",
        "http://app.example/callback",
        "http://localhost.app.example/callback",
        "http://127.0.0.1.app.example/",
        "http://localhost@app.example/",
        "http://app.example\\@localhost/",
        "https://claude.ai@app.example/",
        "https://app.example/callback#fragment",
        "https://*.app.example/",
        "https:///callback",
        "https:/app.example",
        "https://app.example:99999/",
        "https://сlaude.ai/",
        "http://[::1/",
        "/callback",
        "",
        "https://app.example/" + "x" * 1000,
    ],
)
def test_unsafe_redirects_are_refused(uri):
    with pytest.raises(Invalid):
        check_redirect(uri)


@pytest.mark.parametrize(
    ("registered", "asked", "matches"),
    [
        (REGISTERED, "http://127.0.0.1:1/callback", True),
        ("http://[::1]/cb", "http://[::1]:5000/cb", True),
        ("http://127.0.0.1:33418", "http://127.0.0.1:5000/", True),
        ("com.example.app:/cb", "com.example.app:/cb", True),
        (REGISTERED, "http://127.0.0.1:7777/callback/more", False),
        (REGISTERED, "http://127.0.0.1:7777/callback?more", False),
        (REGISTERED, "http://localhost:7777/callback", False),
        (REGISTERED, "http://127.0.0.1:7777@app.example/callback", False),
        ("https://app.example/cb", "https://app.example:8443/cb", False),
        ("https://app.example/cb", "https://app.example/cb/", False),
    ],
)
def test_only_a_loopback_port_may_differ(registered, asked, matches):
    assert redirect_matches(registered, asked) is matches


PIECES = ["http://", "127.0.0.1", ":80", "/callback", "app.example", *"@\\/#?.:[] \t\n"]
URIS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)


@given(URIS, URIS)
def test_whatever_matches_leads_to_the_registered_place(middle, end):
    asked = f"http://127.0.0.1{middle}/callback{end}"
    if redirect_matches(REGISTERED, asked):
        assert (urlsplit(asked).hostname, urlsplit(asked).path) == ("127.0.0.1", "/callback")


@given(URIS)
def test_next_never_leaves_the_site(rest):
    for path in (rest, f"/{rest}"):
        as_browsers_read_it = urlsplit(local_path(path).replace("\\", "/").replace("///", "//"))
        assert not as_browsers_read_it.scheme and not as_browsers_read_it.netloc
