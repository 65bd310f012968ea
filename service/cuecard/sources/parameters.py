"""What a source is told of a person: their email and attributes, and nothing else.

Only admins, imports and the identity provider set those. So neither an argument nor a field that the person
edits can change whose data a source returns.
"""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote, urlsplit

import sqlalchemy as sa

from cuecard.accounts.records import UserRecord
from cuecard.errors import Invalid
from cuecard.prompts.context import FIELDS
from cuecard.web.fetch import web_url

EMAIL = "email"

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
# SQLAlchemy would read `:email::text` as a parameter named `emai`.
_CAST_PARAMETER = re.compile(r"(?<![:\w\\]):(\w+)::")


class SourceFailed(Exception):
    """A source gave no data. The cause is for admins and the log, so it holds no value and no reply."""


class MissingParameter(SourceFailed):
    def __init__(self, name: str) -> None:
        super().__init__(f"The person's record has no attribute {name}")
        self.name = name


def in_url(url: str) -> tuple[str, ...]:
    """Return the names of a URL's placeholders. Raises Invalid if it is not a URL that a source can have."""
    names = _PLACEHOLDER.findall(url)
    rest = _PLACEHOLDER.sub("x", url)
    if "{" in rest or "}" in rest:
        raise Invalid("The URL has a stray brace. Write a placeholder as {email}, with single braces")
    if "@" in re.split("[/?#]", rest.partition("//")[2])[0]:
        raise Invalid("The URL holds a user name or password. Send those in a header, which is encrypted")
    web_url(rest)
    if "{" in re.split("[/?#]", url.partition("//")[2])[0] or not url.lower().startswith("http"):
        raise Invalid("A placeholder can be in the URL's path or query, but not in its host")
    if "#" in url:
        raise Invalid("What follows # in a URL is never sent. Remove it, or write %23")
    return _checked(names)


def in_query(sql: str) -> tuple[str, ...]:
    """Return the names of a query's bound parameters."""
    if cast := _CAST_PARAMETER.search(sql):
        raise Invalid(f"A parameter cannot be followed by ::. Write CAST(:{cast[1]} AS type)")
    return _checked(list(sa.text(sql).compile().params))


def values_of(user: UserRecord, names: Sequence[str]) -> dict[str, str]:
    """Return the person's value for each name. Raises MissingParameter if they lack one."""
    try:
        return {name: user.email if name == EMAIL else user.attributes[name] for name in names}
    except KeyError as error:
        raise MissingParameter(error.args[0]) from None


def filled_url(url: str, values: Mapping[str, str]) -> str:
    """Put each value in its place, encoded so that it stays within its path segment or query field."""
    for name, value in values.items():
        if not value.strip("."):  # no encoding stops a server from reading this as a parent folder
            raise SourceFailed(f"The person's attribute {name} is only dots, which a URL cannot carry")
    return _PLACEHOLDER.sub(lambda found: quote(values[found[1]], safe=""), url)


def origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}".lower()


def _checked(names: Sequence[str]) -> tuple[str, ...]:
    for name in names:
        if not name.isidentifier() or (name.lower() in FIELDS["user"] and name != EMAIL):
            raise Invalid(
                f"A source cannot be sent {name[:80]!r}. "
                "It takes email, or the name of one of the person's attributes, such as employee_id"
            )
    return tuple(dict.fromkeys(names))
