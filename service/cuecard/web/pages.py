"""HTML pages: rendering, security headers, the check against forged forms, and errors as a page.

A package keeps its pages in its own `templates` folder: `oauth/consent.html` is oauth/templates/consent.html.
"""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import anyio
from anyio.lowlevel import RunVar
from minijinja import Environment
from starlette.datastructures import FormData, Headers
from starlette.formparsers import MultiPartException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Match, Route
from starlette.types import Scope

from cuecard import limits
from cuecard.errors import CuecardError, Forbidden, Invalid
from cuecard.web.assets import asset_url
from cuecard.web.problems import retry_after

_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": f"{_POLICY}; form-action 'self'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    # With no-referrer, browsers would send `Origin: null` on our own forms.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_HEADINGS = {
    403: "That is not allowed",
    404: "There is nothing here",
    429: "Too many attempts",
    503: "Try again shortly",
}
# Browsers read a backslash as a slash and skip tabs and line breaks, so neither may appear.
_LOCAL_PATH = re.compile(r"/(?!/)[!-\[\]-~]*")
_password_threads: RunVar[anyio.CapacityLimiter] = RunVar("password threads")


def _source(name: str) -> str:
    package, _, file = name.rpartition("/")
    return (Path(__file__).parents[1] / package / "templates" / file).read_text("utf-8")


templates = Environment(
    loader=_source,
    globals={"asset": asset_url},
    auto_escape_callback=lambda _: "html",
    undefined_behavior="strict",
    debug=False,  # which would put the page's values in an error
    trim_blocks=True,
    lstrip_blocks=True,
)


def page(
    template: str, values: Mapping[str, Any], status: int = 200, *, leaves_site: bool = False
) -> Response:
    """Render a template with the security headers.

    Set `leaves_site` if a form can end in a redirect elsewhere: Chrome holds each hop to `form-action`.
    """
    headers = {"Content-Security-Policy": _POLICY} if leaves_site else None
    return HTMLResponse(templates.render_template(template, **values), status, headers)


def notice(heading: str, message: str, status: int = 200, *, link: tuple[str, str] | None = None) -> Response:
    """A page with one thing to say. `link` is a label and where it leads."""
    values = {"heading": heading, "message": message, "failed": status >= 400, "link": link}
    return page("web/notice.html", values, status)


def redirect(url: str) -> Response:
    """Redirect with 303, since the default of 307 would post the form again."""
    return RedirectResponse(url, 303)


def local_path(path: str | None) -> str:
    """The path if it stays on this site, else the home page."""
    return path if path and _LOCAL_PATH.fullmatch(path) else "/"


def own_path(request: Request) -> str:
    """This request's path and query, to come back to. Browsers leave a backslash in a query as it is."""
    return f"{request.url.path}?{request.url.query}".removesuffix("?").replace("\\", "%5C")


def form_of(request: Request) -> FormData:
    form: FormData = request.state.form
    return form


def field(request: Request, name: str) -> str:
    """A posted text field; empty if there is none."""
    value = form_of(request).get(name)
    return value if isinstance(value, str) else ""


async def in_thread(handler: Callable[[Request], Response], request: Request) -> Response:
    """Run a handler in a thread. Forms with a password share four, since checking one is slow."""
    limiter = None
    if "password" in form_of(request):
        limiter = _password_threads.get(None) or anyio.CapacityLimiter(4)
        _password_threads.set(limiter)
    return await anyio.to_thread.run_sync(handler, request, limiter=limiter)


class _ForBrowsers(Route):
    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        wants_page = scope["type"] == "http" and "text/html" in Headers(scope=scope).get("accept", "")
        return super().matches(scope) if wants_page and scope["method"] == "GET" else (Match.NONE, {})


class Pages:
    """Makes the routes that a browser visits."""

    def __init__(self, public_url: str) -> None:
        self._url = public_url

    def route(self, path: str, handler: Callable[[Request], Any], methods: Sequence[str] = ("GET",)) -> Route:
        """Make a route from a handler that returns a response. Unless it is async, it runs in a thread."""

        async def endpoint(request: Request) -> Response:
            try:
                response = await self._answer(request, handler)
            except CuecardError as error:
                heading = _HEADINGS.get(error.status, "That did not work")
                message = str(error).encode(errors="replace").decode()
                response = retry_after(notice(heading, message, error.status), error)
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return Route(path, endpoint, methods=list(methods))

    def for_people(self, path: str, handler: Callable[[Request], Any]) -> Route:
        """Make a route that only browsers match, so that programs still get JSON at that path."""
        return _ForBrowsers(path, self.route(path, handler).endpoint)

    def elsewhere(self) -> Route:
        """Make the last route, which gives a browser the "not found" page."""

        async def lost(_: Request) -> Response:
            home = "Go to the library", "/"
            return notice(_HEADINGS[404], "Check the address, or start from the library", 404, link=home)

        return self.for_people("/{path:path}", lost)

    async def _answer(self, request: Request, handler: Callable[[Request], Any]) -> Response:
        if request.method not in ("GET", "HEAD") and not self._from_own_page(request):
            raise Forbidden("This form was sent from another site. Open the page here and try again")
        try:
            async with request.form(max_part_size=limits.REQUEST_BYTES) as request.state.form:
                response: Response = await (
                    handler(request) if inspect.iscoroutinefunction(handler) else in_thread(handler, request)
                )
        except MultiPartException as error:
            raise Invalid(f"The form cannot be read: {error.message}") from None
        return response

    def _from_own_page(self, request: Request) -> bool:
        """Return whether a form came from this site.

        Browsers say where a form came from. Other clients need not, as nobody can make them send a cookie.
        """
        site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
        if site is not None:
            return site in ("same-origin", "none")
        return origin in (None, self._url, f"{self._url.partition(':')[0]}://{request.headers.get('host')}")
