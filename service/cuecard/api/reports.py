"""Usage and the audit log, to read and to export."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from starlette.responses import StreamingResponse

from cuecard.accounts.search import PeopleFilter, find_people
from cuecard.api.context import Call, Paging
from cuecard.reports import adoption, copies, usage
from cuecard.reports.audit import AuditEntry, AuditFilter, read_audit
from cuecard.reports.export import Format
from cuecard.reports.overview import Overview, overview
from cuecard.reports.period import Period
from cuecard.storage.paging import Page

router = APIRouter(tags=["Activity"])

Since = Annotated[date | None, Query(description="The first day, in UTC.")]
Until = Annotated[date | None, Query(description="The last day, in UTC.")]
Top = Annotated[int, Query(ge=1, le=100, description="How many of the most used to show.")]


@dataclass(frozen=True)
class PersonActivity:
    email: str
    name: str
    last_request: adoption.LastRequest | None


async def _period(since: Since = None, until: Until = None) -> Period:
    return Period.of(since, until)


async def _audit_filter(
    actor: Annotated[str | None, Query(description="An email, or `operator`.")] = None,
    action: Annotated[
        str | None, Query(description="Such as `user.add`, or `user` for all of those.")
    ] = None,
    target: Annotated[str | None, Query(description="What was acted on, such as a prompt's name.")] = None,
    door: Annotated[str | None, Query(description="mcp, rest, console, oauth, sso, scim or cli.")] = None,
    since: Since = None,
    until: Until = None,
) -> AuditFilter:
    return AuditFilter(actor, action, target, door, since, until)


Days = Annotated[Period, Depends(_period)]
Wanted = Annotated[AuditFilter, Depends(_audit_filter)]


def _file_of(kind: type) -> dict[str, Any]:
    csv = {"text/csv": {"schema": {"type": "string"}}}
    return {"response_model": list[kind], "responses": {200: {"content": csv}}}  # type: ignore[valid-type]


@router.get("/usage")
def usage_report(call: Call, period: Days, limit: Top = 10) -> Overview:
    """Editors and admins. Adoption, the most used, errors and unused prompts; by default over 30 days."""
    with call.read() as tx:
        return overview(call.caller, tx, period, limit)


@router.get("/usage/daily")
def use_over_time(
    call: Call,
    period: Days,
    by: usage.Facet = "prompt",
    prompt: Annotated[str | None, Query(description="Count only the prompt with this name.")] = None,
    limit: Top = 10,
) -> usage.Chart:
    """Editors and admins. A line of daily uses for each of the most used."""
    with call.read() as tx:
        return usage.chart(call.caller, tx, period, by, prompt, limit)


@router.get("/usage/unused")
def list_unused_prompts(call: Call, period: Days, window: Paging) -> Page[adoption.UnusedPrompt]:
    """Editors and admins. Released prompts that nobody has run since the period began."""
    with call.read() as tx:
        return adoption.unused_prompts(call.caller, tx, period, window)


@router.get("/usage/unused/export", **_file_of(adoption.UnusedPrompt))
def export_unused_prompts(call: Call, period: Days, format: Format = "csv") -> StreamingResponse:
    """Editors and admins. Every released prompt that nobody has run since the period began."""
    return call.download(
        "unused",
        format,
        adoption.UnusedPrompt,
        lambda tx, at: adoption.unused_prompts(call.caller, tx, period, at),
    )


@router.get("/usage/people")
def list_last_requests(call: Call, window: Paging, team: str | None = None) -> Page[PersonActivity]:
    """Admins only. When each enabled person last made an MCP request, and with which client."""
    with call.read() as tx:
        people = find_people(call.caller, tx, PeopleFilter(team=team, active=True), window)
        last = adoption.last_requests_of(call.caller, tx, [person.id for person in people.items])
    return people.map(lambda person: PersonActivity(person.email, person.name, last.get(person.id)))


@router.get("/usage/on-disk")
def list_skills_on_disk(call: Call, window: Paging) -> Page[copies.SkillOnDisk]:
    """Editors and admins. How many people have each version of each skill on a computer that syncs."""
    with call.read() as tx:
        return copies.skills_on_disk(call.caller, tx, window)


@router.get("/usage/on-disk/{name}")
def list_holders(call: Call, name: str, window: Paging) -> Page[copies.CopyHolder]:
    """Admins only. Who has which version of one skill, with a row for each computer."""
    with call.read() as tx:
        return copies.holders_of(call.caller, tx, name, window)


@router.get("/usage/export", **_file_of(usage.UsageRow))
def export_usage(call: Call, period: Days, format: Format = "csv") -> StreamingResponse:
    """Editors and admins. A row for each day, prompt, version, team and client."""
    return call.download(
        "usage", format, usage.UsageRow, lambda tx, at: usage.usage_rows(call.caller, tx, period, at)
    )


@router.get("/audit")
def read_audit_log(call: Call, wanted: Wanted, window: Paging) -> Page[AuditEntry]:
    """Admins only. Newest first."""
    with call.read() as tx:
        return read_audit(call.caller, tx, wanted, window)


@router.get("/audit/export", **_file_of(AuditEntry))
def export_audit_log(call: Call, wanted: Wanted, format: Format = "csv") -> StreamingResponse:
    """Admins only. Every entry that matches, newest first."""
    return call.download("audit", format, AuditEntry, lambda tx, at: read_audit(call.caller, tx, wanted, at))
