"""What the library's routes have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import Path, Query
from pydantic import Field, JsonValue

from cuecard.api.models import Input
from cuecard.context import Context
from cuecard.library.actions import MESSAGE_CHARACTERS, Intent, Result, StaleEdit

LARGEST_NUMBER = 2**31 - 1
_PRIVATE = (
    "True for your private prompt, false for the shared one. Default: the shared one if you may see it."
)

Name = Annotated[str, Path(max_length=64, description="Of a prompt, a `_partial` or a `document.ext`")]
Number = Annotated[int, Field(ge=1, le=LARGEST_NUMBER)]
AudienceText = Annotated[
    str, Field(max_length=300, description="public, members, team:NAME, user:EMAIL or me")
]
Private = Annotated[bool | None, Query(description=_PRIVATE)]
PrivateField = Annotated[bool | None, Field(description=_PRIVATE)]
Arguments = dict[str, JsonValue]


class ChangeBody(Input):
    message: str = Field("", max_length=MESSAGE_CHARACTERS)
    dry_run: bool = Field(False, description="Answer with the plan and change nothing")
    propose: bool = Field(False, description="File a proposal, even if you could release")
    expect: str | None = Field(
        None, max_length=64, description="The `plan` of a dry run. If the change would now differ: 409"
    )

    def own_fields(self) -> dict[str, Any]:
        """Return the fields that a subclass adds, which are named as its action's parameters are."""
        return self.model_dump(exclude=set(ChangeBody.model_fields))


def run(call: Context, body: ChangeBody, action: Callable[..., Result], **arguments: Any) -> Result:
    intent = Intent(body.message, body.dry_run, body.propose, expect=body.expect)
    return call.publish(action, intent, **arguments)


@contextmanager
def replacing(if_match: str) -> Iterator[str]:
    """Give the fingerprint in an If-Match header. A stale edit is then 412, or 409 if there was none."""
    try:
        yield if_match.strip().strip('"').rpartition("-")[2]
    except StaleEdit as error:
        error.status = 412 if if_match else 409
        raise
