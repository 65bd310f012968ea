"""What a page is given: the caller, their input, and the ways to answer.

Forms are sent by htmx and never drawn again, so a refusal cannot lose what was typed.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import Response

from cuecard.accounts.permissions import Permission
from cuecard.conflicts import fingerprint, require_unchanged
from cuecard.console.hints import HINTS
from cuecard.console.words import Words, link, prompt_link
from cuecard.context import Context
from cuecard.errors import CuecardError, Invalid
from cuecard.library.actions import Intent, Result
from cuecard.library.actions.proposals import attention
from cuecard.prompts.parsing.file import normalise
from cuecard.reports.export import Format
from cuecard.sign_in.sessions import Sessions
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Window
from cuecard.web.pages import field, form_of, page, redirect
from cuecard.web.problems import retry_after

T = TypeVar("T")

ROWS = 50
_NEWS = "cuecard-news"


def from_htmx(request: Request) -> bool:
    return "hx-request" in request.headers


def arrive(request: Request, response: Response, news: str) -> Response:
    """Make a redirect one that htmx follows with the whole page, where `news` is then shown once."""
    quoted = quote(news[:600], safe="")
    if from_htmx(request):
        response.status_code = 200
        response.headers["HX-Redirect"] = response.headers["location"]
        response.headers["Cuecard-News"] = quoted  # for a page that stays, to keep unsaved text
    response.set_cookie(_NEWS, quoted, 60, httponly=True, samesite="lax")
    return response


@dataclass(frozen=True)
class PageContext(Context):
    request: Request

    @property
    def say(self) -> Words:
        return Words(self.caller.tenant.name, self.user.timezone)

    @property
    def window(self) -> Window:
        return Window(self.text("after") or None, ROWS)

    def confirm(self, tx: Transaction) -> None:
        Sessions(self.services).confirm(tx, self.request)

    def require_unchanged(self, record: object) -> None:
        """Refuse a form that was drawn from an older state of the record. Call it inside the write.

        The template sends that state as `ui.seen(record)`.
        """
        if seen := self.text("seen"):
            require_unchanged(record, seen)

    def publish(self, action: Callable[..., Result], intent: Intent, **arguments: Any) -> Result:
        """In the console, a change that someone may not release is sent for review instead of refused."""
        return super().publish(action, replace(intent, or_propose=True), **arguments)

    # Input

    def text(self, name: str) -> str:
        """Return a value from the path, the form or the query; empty if it is in none."""
        request = self.request
        value: str = (
            request.path_params.get(name) or field(request, name) or request.query_params.get(name, "")
        )
        return normalise(value).strip()

    def number(self, name: str) -> int | None:
        text = self.text(name)
        if text and not (text.isascii() and text.isdigit() and len(text) < 10):
            raise Invalid(f"{text[:40]!r} is not a number that fits here")
        return int(text) if text else None

    def choice(self, name: str, options: Mapping[str, T], default: T) -> T:
        return options.get(self.text(name), default)

    def texts(self, name: str) -> list[str]:
        return [
            normalise(each).strip() for each in form_of(self.request).getlist(name) if isinstance(each, str)
        ]

    def rows(self, *names: str) -> Iterator[tuple[str, ...]]:
        """A repeated group of fields, without the rows that were left empty."""
        return filter(any, zip(*map(self.texts, names), strict=False))

    def files(self) -> dict[str, bytes]:
        uploads = [each for each in form_of(self.request).getlist("files") if isinstance(each, UploadFile)]
        files = {each.filename: each.file.read() for each in uploads if each.filename}
        if not files:
            raise Invalid("Choose a file first")
        if len(files) < len(uploads):
            raise Invalid("Two of the files have the same name. Rename one")
        return files

    # Answers

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        with self.read() as tx:
            waiting, turned_down = attention(self.caller, tx, most=10)
        news = unquote(self.request.cookies.get(_NEWS, ""))
        response = self._render(
            template, status, {"waiting": waiting, "turned_down": turned_down, "news": news, **values}
        )
        if news:
            response.delete_cookie(_NEWS)
        return response

    def piece(self, template: str, status: int = 200, /, **values: Any) -> Response:
        """Answer with a part of the page that asked for it or, without JavaScript, with a whole page."""
        if from_htmx(self.request):
            return self._render(template, status, values)
        return self.page("piece", status, piece=f"console/{template}.html", **values)

    def refusal(self, error: CuecardError) -> Response:
        response = self.piece("refusal", error.status, error=error.worded(HINTS), refused_with=error.status)
        response.headers.update({"HX-Reswap": "innerHTML", "HX-Reselect": ".alert"})
        return retry_after(response, error)

    def done(self, url: str, news: str) -> Response:
        return arrive(self.request, redirect(url), news)

    def changed(self, result: Result, url: str) -> Response:
        if result.proposal:
            news = "Sent for review. Nothing changes until it is approved."
            if any(not each.proposed and each.action != "unchanged" for each in result.changes):
                news = "What is only for you is saved. The rest is sent for review."
            return self.done(f"/review/{result.proposal}", " ".join([news, *result.notes]))
        return self.done(url, self.say.outcome(result))

    @property
    def format(self) -> Format:
        """The format that a download asks for."""
        return "json" if self.text("format") == "json" else "csv"

    def _render(self, template: str, status: int, values: Mapping[str, Any]) -> Response:
        shared = {
            "me": self.user,
            "tenant": self.caller.tenant,
            "may": {each.name.lower(): self.caller.may(each) for each in Permission},
            "say": self.say,
            "link": link,
            "prompt_link": prompt_link,
            "asked": self.text,
            "here": self._here,
            "fingerprint": fingerprint,
        }
        return page(f"console/{template}.html", shared | dict(values), status)

    def _here(self, **changes: object) -> str:
        """This page with some of its query changed, from its first row unless `after` is given."""
        query = {**self.request.query_params, "after": None, **changes}
        return link(quote(self.request.url.path), **query)


Handler = Callable[[PageContext], Response]
