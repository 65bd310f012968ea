"""Other people's clients, each from a bare URL through real Chromium, across token expiry and a restart."""

import json
import os
import re
import subprocess
import time
from contextlib import ExitStack, asynccontextmanager, contextmanager
from functools import partial

import anyio
import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from cuecard.accounts.credentials.tables import tokens
from cuecard.oauth.tables import refresh_tokens
from tests.oauth.flow import EMAIL, MCP, PASSWORD, add_person
from tests.support.browser import sign_in, tab
from tests.support.node import FOLDER, node, node_program
from tests.support.programs import free_port
from tests.support.site import eventually, serving_process

TOKEN_SECONDS = 4


class Server:
    """`cuecard serve`, with short-lived tokens."""

    def __init__(self, settings):
        self._settings, self._port, self.running = settings, free_port(), ExitStack()
        self._start()
        add_person(self.site)
        self.url = self.site.url + MCP

    def _start(self):
        env = {"CUECARD_ACCESS_TOKEN_SECONDS": str(TOKEN_SECONDS)}
        self.site = self.running.enter_context(serving_process(self._settings, port=self._port, env=env))

    def restart_and_let_tokens_expire(self):
        self.running.close()
        expired = time.time() + TOKEN_SECONDS
        self._start()
        eventually(lambda: time.time() > expired)

    def sign_ins(self):
        """The ids of those that have been refreshed, and of all."""
        with self.site.database.read() as tx:
            used = tx.execute(refresh_tokens.select().where(refresh_tokens.c.used_at.is_not(None)))
            return {row.token_id for row in used}, {row.id for row in tx.execute(tokens.select())}


@pytest.fixture
def server(settings):
    server = Server(settings)
    with server.running:
        yield server


@contextmanager
def running(command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def ask(process, line):
    """Skips notifications, and the sign-in that a client offers when it cannot refresh during the restart."""
    print(line, file=process.stdin, flush=True)
    return next(said for said in map(json.loads, process.stdout) if not said.keys() & {"method", "authorize"})


def approve(browser, url):
    """With JavaScript off, ticking the box if the app asked to write. Returns where the browser ends."""
    with tab(browser, java_script_enabled=False) as page:
        page.goto(url)
        sign_in(page, EMAIL, PASSWORD)
        page.set_checked("[name=write]", "The app asked for this" in page.inner_text("form"))
        with page.expect_navigation():
            page.click("[name=decision][value=approve]")
        return page.url


@asynccontextmanager
async def python_client(url, allow):
    async with anyio.create_task_group() as browsers:

        async def open_url(url):
            browsers.start_soon(anyio.to_thread.run_sync, allow, url)

        async with (
            httpx2.AsyncClient(auth=BrowserAuth("Python SDK", open_url=open_url), timeout=60) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            yield client


# Each of these signs in, and yields a function that fetches user-context.


@contextmanager
def python_sdk(url, allow):
    with (
        start_blocking_portal() as loop,
        loop.wrap_async_context_manager(python_client(url, allow)) as client,
    ):
        yield lambda: loop.call(client.get_prompt, "user-context").messages[0].content.text


@contextmanager
def typescript_sdk(url, allow):
    with running(node(FOLDER / "oauth_client.mjs", url)) as client:
        lines = iter([allow(json.loads(client.stdout.readline())["authorize"]), "again"])
        yield lambda: ask(client, next(lines))["text"]


@contextmanager
def mcp_remote(url, allow, home):
    def request(method, **params):
        return ask(bridge, json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}))

    command = node_program("mcp-remote", url, "--auth-timeout", "300")
    # It would open the desktop's browser, which BROWSER replaces on Linux.
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "BROWSER": "true"}
    log = home / "log"
    with log.open("w") as errors, running(command, env=env, stderr=errors) as bridge:
        allow(eventually(lambda: re.search(r"visiting:\s+(\S+)\n", log.read_text()), 120)[1])
        hello = {"protocolVersion": "2025-06-18", "clientInfo": {"name": "t", "version": "1"}}
        assert "result" in request("initialize", capabilities={}, **hello)
        yield lambda: str(request("prompts/get", name="user-context")["result"])


def test_three_clients_sign_in_and_outlast_their_tokens_and_a_restart(server, in_chromium, tmp_path):
    with ExitStack() as open_clients:
        fetchers = []
        for client in (python_sdk, typescript_sdk, partial(mcp_remote, home=tmp_path)):
            fetchers.append(open_clients.enter_context(client(server.url, partial(in_chromium, approve))))
            assert "Ada Okafor" in fetchers[-1](), client
        server.restart_and_let_tokens_expire()
        assert ["Ada Okafor" in fetch() for fetch in fetchers] == [True] * 3
    refreshed, made = server.sign_ins()
    assert refreshed == made and len(made) == 3


@pytest.mark.anyio
async def test_the_python_sdk_steps_up_when_it_needs_to_write(site, in_chromium):
    add_person(site)
    site.push(site.token(EMAIL), {"documents/guide.md": "Be long."})
    async with python_client(site.url + MCP, partial(in_chromium, approve)) as client:
        edit = {"doc_id": "guide.md", "old_str": "long", "new_str": "brief"}
        assert "now at version 2" in (await client.call_tool("edit_document", edit)).content[0].text
    with site.database.read() as tx:
        made = tx.execute(tokens.select().filter_by(label="Python SDK").order_by(tokens.c.created_at))
        assert [row.scopes for row in made] == [["prompts:read"], ["prompts:read", "prompts:write"]]
