import asyncio
import json
import tracemalloc
from contextlib import AsyncExitStack
from dataclasses import replace

import httpx2
import pytest

from cuecard.mcp import notifications
from cuecard.tokens.issuing import list_tokens, revoke_token
from tests.mcp.streams import (
    PROMPTS,
    RESOURCES,
    TOOLS,
    assert_ends,
    assert_prompts_changed,
    stream,
)
from tests.oauth.flow import EMAIL, MCP, App, Person, add_person, works
from tests.support.site import ERAS, LEGACY, bearer, envelope, eventually, serving, serving_process

pytestmark = pytest.mark.anyio


@pytest.fixture(params=ERAS)
def era(request):
    return request.param


async def test_only_those_whose_prompts_changed_hear_of_it(site, era):
    admin, seller = site.person("admin@example.com"), site.person("sam@example.com", teams=["sales"])
    stranger = site.person("sam@example.com", "acme", teams=["sales"])
    async with (
        stream(site, admin, era) as admins,
        stream(site, seller, era) as sellers,
        stream(site, stranger, era) as strangers,
    ):
        for text in ("first", "second"):
            site.push(admin, {"pitch.md": f"---\naudience: team:sales\n---\n{text}"})
            await assert_prompts_changed(sellers, era)
        # The next thing that the others hear is a later change.
        for token, heard in [(admin, admins), (stranger, strangers)]:
            site.push(token, {"documents/guide.md": "Guide"})
            assert await heard() == RESOURCES
        site.edit("admin@example.com", teams=["sales"])
        assert await admins() == PROMPTS


async def test_the_public_url_tells_of_public_releases(site, era):
    admin = site.person("admin@example.com")
    async with stream(site, None, era, "/t/default/public/mcp") as heard:
        site.push(admin, {"documents/guide.md": "For members"})
        site.push(admin, {"open.md": "---\naudience: public\n---\nHello"})
        assert await heard() == PROMPTS


async def test_a_listener_can_watch_one_document(site):
    admin = site.person("admin@example.com")
    async with stream(site, admin, ERAS[1], wanted={"resourceSubscriptions": ["docs://guide.md"]}) as heard:
        site.push(admin, {"other.md": "Other", "documents/guide.md": "Guide"})
        assert await heard() == "notifications/resources/updated"


def test_a_listener_is_told_which_document_changed(site):
    admin, documents = site.person("admin@example.com"), ["docs://a.md", "docs://a.md", "docs://b.md"]
    asked = {"notifications": {"resourceSubscriptions": documents}}
    headers, body = envelope("subscriptions/listen", asked, ERAS[1])
    with site.http.stream("POST", "/mcp", json=body, headers=headers | bearer(admin)) as reply:
        heard = (json.loads(line[5:]) for line in reply.iter_lines() if line.startswith("data:"))
        next(heard)
        for name in ("b.md", "a.md"):
            site.push(admin, {f"documents/{name}": "Text"})
            assert next(heard)["params"]["uri"] == f"docs://{name}"


async def test_a_stream_ends_when_its_token_is_revoked_or_expires(site, era):
    async with stream(site, site.person("sam@example.com"), era) as heard:
        with site.operating() as (operator, tx):
            revoke_token(operator, tx, list_tokens(operator, tx, None)[0][1].id)
        await assert_ends(heard, era)
    async with stream(site, site.token("sam@example.com", seconds=3), era) as heard, asyncio.timeout(10):
        await assert_ends(heard, era)


async def test_a_stream_lasts_as_long_as_its_sign_in(settings, era):
    with serving(replace(settings, access_token_seconds=2)) as site, Person(site) as browser:
        add_person(site)
        app = App(site, browser)
        tokens = app.connect()
        async with stream(site, tokens["access_token"], era, MCP) as heard, asyncio.timeout(30):
            await asyncio.to_thread(eventually, lambda: not works(site, tokens))
            site.push(site.token(EMAIL), {"news.md": "News"})
            await assert_prompts_changed(heard, era)
            assert not works(site, tokens)  # the open stream lends the token no more time
            app.post("/oauth/revoke", token=tokens["refresh_token"])
            await assert_ends(heard, era)


def test_only_what_will_be_announced_is_acknowledged(site):
    documents = [f"docs://{number}.md" for number in range(notifications.MOST_WATCHED_DOCUMENTS + 1)]
    asked = {
        "promptsListChanged": True,
        "resourceSubscriptions": ["config://app", *documents],
        "taskIds": ["1"],
    }
    headers, body = envelope("subscriptions/listen", {"notifications": asked}, ERAS[1])
    headers |= bearer(site.person("sam@example.com"))
    with site.http.stream("POST", "/mcp", json=body, headers=headers) as reply:
        first = next(json.loads(line[5:]) for line in reply.iter_lines() if line.startswith("data:"))
    assert first["params"]["notifications"] == {
        "promptsListChanged": True,
        "resourceSubscriptions": documents[:-1],
    }


def test_a_stream_keeps_no_copy_of_its_id_for_each_document(site):
    documents = [f"docs://{number}.md" for number in range(notifications.MOST_WATCHED_DOCUMENTS)]
    asked = {"notifications": {"resourceSubscriptions": documents}}
    headers, body = envelope("subscriptions/listen", asked, ERAS[1])
    headers |= bearer(site.person("sam@example.com"))
    body["id"] = "x" * 60_000
    tracemalloc.start()
    try:
        with site.http.stream("POST", "/mcp", json=body, headers=headers) as reply:
            reply.raise_for_status()
            held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 50 * len(body["id"])


@pytest.mark.parametrize("era", ERAS)
def test_a_stream_cannot_hold_a_large_request(site, era):
    headers, body = envelope("subscriptions/listen", {"notifications": {"promptsListChanged": True}}, era)
    headers |= bearer(site.person("sam@example.com"))
    body["id"] = "x" * notifications.REQUEST_BYTES
    reply = site.http.request("GET" if era == ERAS[0] else "POST", "/mcp", json=body, headers=headers)
    assert (reply.status_code, "limit of 64 KiB" in reply.text) == (413, True)


async def test_one_caller_cannot_hold_streams_without_limit(site, era, monkeypatch):
    monkeypatch.setattr(notifications, "STREAMS_PER_CALLER", 1)
    token = site.person("sam@example.com")
    async with stream(site, token, era):
        with pytest.raises(httpx2.HTTPStatusError, match="429"):
            async with stream(site, token, era):
                pass


async def test_sigterm_ends_streams_cleanly(settings):
    with serving_process(settings) as site:
        token = site.person("sam@example.com")
        async with AsyncExitStack() as stack:
            streams = [await stack.enter_async_context(stream(site, token, era)) for era in ERAS]
            site.process.terminate()
            for heard, era in zip(streams, ERAS, strict=True):
                await assert_ends(heard, era)
        site.process.wait(30)
        assert '"error"' not in site.log.read_text()


async def test_listeners_that_are_woken_in_turns_all_hear(site, era, monkeypatch):
    monkeypatch.setattr(notifications, "WOKEN_AT_ONCE", 1)
    admin = site.person("admin@example.com")
    async with AsyncExitStack() as stack:
        streams = [await stack.enter_async_context(stream(site, admin, era)) for _ in range(3)]
        site.push(admin, {"news.md": "News"})
        assert [await heard() for heard in streams] == [PROMPTS] * 3


async def test_the_official_client_of_the_2025_revisions_hears_of_a_release(site):
    admin, heard = site.person("admin@example.com"), asyncio.Queue()
    async with site.client(admin, era=LEGACY, message_handler=heard.put) as client, asyncio.timeout(60):
        assert [(await heard.get()).method for _ in range(3)] == [PROMPTS, RESOURCES, TOOLS]
        await client.list_prompts()
        site.push(admin, {"news.md": "News"})
        assert (await heard.get()).method == PROMPTS
        assert "news" in [each.name for each in (await client.list_prompts()).prompts]
