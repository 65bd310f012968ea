"""Where an app may ask for its authorization code to be sent."""

import re
from urllib.parse import SplitResult, urlsplit

from cuecard.errors import Invalid
from cuecard.web.hosts import CLIENT_ORIGINS, host_name, is_loopback

LONGEST = 1_000

# No space, backslash or fragment: browsers and `urlsplit` must agree on the host.
_SHAPE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:/[!$-\[\]-~]+")
# A browser or the operating system acts on these itself, or opens a web page: they lead to no app.
_NOT_AN_APP = re.compile(
    r"javascript|vbscript|data|file|filesystem|blob|about|view-source|jar|intent|content|mailto|tel|sms"
    r"|[st]?ftps?|wss?|smb|nfs|ssh|telnet|gopher|ldaps?|search-ms|ms-.*|webcal|feed|web\+.*|.+https?"
    r"|(microsoft-)?edge(-.*)?|(google)?chromes?(-.*)?|firefox(-.*)?|opera(-.*)?|brave|x-safari.*"
)


def check_redirect(uri: str) -> str:
    """Refuse a URI unless it uses HTTPS, HTTP on loopback, or an app's own scheme such as cursor://."""
    if _parts(uri) is None:
        raise Invalid(
            f"{uri[:100]!a} cannot be a redirect URI. Use https, http on localhost or 127.0.0.1, "
            f"or the app's own scheme, with no fragment or password, in at most {LONGEST:,} characters"
        )
    return uri


def redirect_matches(registered: str, asked: str) -> bool:
    """Compare two redirect URIs exactly, but for a loopback port, where a program takes any free one."""
    known, wanted = _parts(registered), _parts(asked)
    if known is None or wanted is None:
        return False
    return registered == asked or (known.scheme == "http" and _portless(known) == _portless(wanted))


def is_local(uri: str) -> bool:
    """Whether it leads to a program on the person's own computer."""
    parts = urlsplit(uri)
    return parts.scheme not in ("http", "https") or is_loopback(host_name(parts.netloc))


def is_familiar(uri: str) -> bool:
    """Whether it is safe to redirect there without asking: to loopback, or to a known client."""
    parts = urlsplit(uri)
    # Only loopback may use http. An app's own scheme could be a way to open a page.
    return parts.scheme == "http" or f"{parts.scheme}://{parts.netloc}" in CLIENT_ORIGINS


def destination(uri: str) -> str:
    """Return the part of a redirect URI to show on the consent page."""
    parts = urlsplit(uri)
    return parts.netloc if parts.scheme in ("http", "https") else f"{parts.scheme}://{parts.netloc}"


def _parts(uri: str) -> SplitResult | None:
    if len(uri) > LONGEST or not _SHAPE.fullmatch(uri):
        return None
    try:
        parts = urlsplit(uri)
        host = host_name(parts.netloc) if parts.port != 0 else ""
    except ValueError:
        return None
    web = {"https": bool(host), "http": is_loopback(host)}
    allowed = web.get(parts.scheme, not _NOT_AN_APP.fullmatch(parts.scheme) and "@" not in parts.netloc)
    return parts if allowed else None


def _portless(parts: SplitResult) -> tuple[str | None, ...]:
    return parts.scheme, parts.hostname, parts.path or "/", parts.query
