"""One action through each interface. Each is checked by text that its answer must hold.

In any text, `$n` is a number that no run has had before, and `$NAME` is one of `Driver.values`.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from shlex import split
from string import Template
from typing import Any

import anyio
import httpx2

from benchmarks.load import WrongReply
from cuecard.client import Client
from tests.skills.support import write
from tests.support.site import MODERN, Site, bearer, envelope, environment


@dataclass
class Driver:
    """A running install, with the admin's credentials and a folder to run commands in."""

    site: Site
    scale: int
    folder: Path
    token: str
    cookie: str
    scim_token: str
    values: dict[str, object]  # an iterator gives each run its next value


class Run(dict):
    """The values of one run of an action."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver

    def __missing__(self, name: str) -> object:
        value = self.driver.values[name]
        return self.setdefault(name, next(value) if isinstance(value, Iterator) else value)

    def fill(self, value: Any) -> Any:
        """Fill in the texts of a JSON value, or call a function with this run."""
        if callable(value):
            return value(self)
        return json.loads(Template(json.dumps(value)).substitute(self))


@dataclass(frozen=True)
class Action:
    """`prepare` is not timed. It returns the function that is, which returns the answer."""

    label: str
    expected: str
    prepare: Callable[[Run], Callable[[], str]]


def _http(label: str, line: str, expected: str, root: str, headers: Callable, **options: Any) -> Action:
    def prepare(run: Run) -> Callable[[], str]:
        http, (method, path) = run.driver.site.http, run.fill(line).split(" ", 1)
        filled = {name: run.fill(value) for name, value in options.items()}
        return partial(
            _send, http, http.build_request(method, root + path, headers=headers(run.driver), **filled)
        )

    return Action(label, expected, prepare)


def _send(http: httpx2.Client, request: httpx2.Request) -> str:
    reply = http.send(request)
    if not reply.is_success or reply.content.endswith(b'"isError":true}}'):
        raise WrongReply(f"{request.method} {request.url} gave {reply.status_code}: {reply.text[-700:]}")
    return f"{reply.text} {reply.headers.get('set-cookie', '')}"  # the console says what it did in a cookie


def rest(line: str, expected: str, note: str = "", /, content: Any = None, **body: Any) -> Action:
    options = {"content": content} if content else {"json": body} if line[0] == "P" else {}
    return _http(f"REST {line} {note}", line, expected, "/api/v1", lambda d: bearer(d.token), **options)


def console(line: str, expected: str, note: str = "", /, files: Any = None, **form: Any) -> Action:
    def headers(driver: Driver) -> dict[str, str]:
        return {"cookie": driver.cookie} | ({"hx-request": "true"} if line[0] == "P" else {})

    return _http(f"Console {line} {note}", line, expected, "", headers, data=form or None, files=files)


def scim(line: str, expected: str, note: str = "", **body: Any) -> Action:
    root = "/t/default/scim/v2"
    return _http(
        f"SCIM {line} {note}", line, expected, root, lambda d: bearer(d.scim_token), json=body or None
    )


def mcp(method: str, expected: str, **params: Any) -> Action:
    headers, body = envelope(method, params, MODERN)
    label = f"MCP {method} {params.get('name') or params.get('uri', '')}"
    return _http(label, "POST /t/default/mcp", expected, "", lambda d: headers | bearer(d.token), json=body)


def command(line: str, expected: str, note: str = "", files: Any = None, where: str = "remote") -> Action:
    """It works over the network, on the `local` database, or on an `empty` one. `files` are written first."""

    def prepare(run: Run) -> Callable[[], str]:
        driver, env = run.driver, {"HOME": str(run.driver.folder), "PYTHONUTF8": "1"}
        write(driver.folder, run.fill(files or {}))
        env |= {
            "remote": {"CUECARD_URL": driver.site.url, "CUECARD_TOKEN": driver.token},
            "local": environment(driver.site.settings),
            "empty": {
                "CUECARD_HOME": run.fill("empty-$n"),
                "CUECARD_SECRET_KEY": driver.site.settings.secret_key,
            },
        }[where]
        words = [Path(sys.executable).with_name("cuecard"), *split(run.fill(line))]
        return partial(_execute, words, env, driver.folder)

    return Action(f"cuecard {line} {note}", expected, prepare)


def _execute(words: list, env: dict[str, str], folder: Path) -> str:
    done = subprocess.run(words, env=env, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise WrongReply(f"{words} failed: {(done.stdout + done.stderr)[-700:]}")
    return done.stdout + done.stderr


def client(method: str, expected: str, *arguments: Any) -> Action:
    """Connect the Python client and call it, in a thread whose CPU time is counted."""

    async def call(driver: Driver, filled: list) -> str:
        async with Client(driver.site.url, token=driver.token) as connected:
            return str(await getattr(connected, method)(*filled))[-2_000:]

    def in_thread(driver: Driver, filled: list) -> str:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(anyio.run, call, driver, filled).result()

    label = f"Client.{method} {arguments[0] if arguments else ''}"
    return Action(label, expected, lambda run: partial(in_thread, run.driver, run.fill(arguments)))
