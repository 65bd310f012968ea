"""Sources of live data."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from cuecard.api.context import Call
from cuecard.api.etags import IfMatch, require_current
from cuecard.api.models import Input
from cuecard.sources import DEFAULT_CACHE_SECONDS, definitions
from cuecard.sources.definitions import HttpSpec, Source
from cuecard.sources.failures import Failure, recent_failures
from cuecard.sources.trial import SourceTrial
from cuecard.storage.paging import Page

router = APIRouter(tags=["Sources"])


class SourceFields(Input):
    url: str = Field(
        description="Answers GET with JSON. It can hold `{email}`, and `{NAME}` for an attribute.",
        examples=["https://tickets.example.com/open?assignee={email}"],
    )
    headers: dict[str, str | None] = Field(
        {}, description="Stored encrypted, and never shown. Null keeps a stored value, for the same host."
    )
    signed: bool = Field(False, description="Send a short-lived JWT that names the person.")
    cache_seconds: int = DEFAULT_CACHE_SECONDS


class NewSource(SourceFields):
    name: str = Field(description="Prompts read `user.live.NAME`.", examples=["tickets"])


class SourceFailures(BaseModel):
    failures: list[Failure]


@router.get("/sources")
def list_sources(call: Call) -> Page[Source]:
    """Admins only. In order of name, all on one page."""
    with call.read() as tx:
        return Page(definitions.list_sources(call.caller, tx), None)


@router.post("/sources", status_code=201)
def add_source(call: Call, source: NewSource) -> Source:
    """Admins only. Adds an HTTP source. Only the operator adds SQL sources, with `cuecard source add`."""
    spec = HttpSpec(**source.model_dump(exclude={"name"}))
    with call.write() as tx:
        return definitions.add_source(call.caller, tx, call.services.vault, source.name, spec)


@router.get("/sources/{source_name}")
def get_source(call: Call, source_name: str) -> Source:
    """Admins only."""
    with call.read() as tx:
        return definitions.get_source(call.caller, tx, source_name)


@router.put("/sources/{source_name}")
def replace_source(call: Call, source_name: str, fields: SourceFields, if_match: IfMatch = None) -> Source:
    """Admins only. Replaces the whole definition, and drops what was cached."""
    spec = HttpSpec(**fields.model_dump())
    with call.write() as tx:
        require_current(if_match, definitions.get_source(call.caller, tx, source_name))
        return definitions.replace_source(call.caller, tx, call.services.vault, source_name, spec)


@router.delete("/sources/{source_name}", status_code=204)
def remove_source(call: Call, source_name: str, if_match: IfMatch = None) -> None:
    """Admins only. Prompts that read it get their defaults, or fail."""
    with call.write() as tx:
        require_current(if_match, definitions.get_source(call.caller, tx, source_name))
        definitions.remove_source(call.caller, tx, source_name)


@router.post("/sources/{source_name}/try")
async def try_source(call: Call, source_name: str) -> SourceTrial:
    """Admins only. Fetches your own data now, past the cache, and lists its fields."""
    return await call.services.live.trial(call.caller, source_name)


@router.get("/sources/{source_name}/failures")
def list_source_failures(call: Call, source_name: str) -> SourceFailures:
    """Admins only. Each cause of the last 7 days, latest first."""
    with call.read() as tx:
        definitions.get_source(call.caller, tx, source_name)
        return SourceFailures(failures=recent_failures(tx, call.caller.tenant.slug, source_name))
