"""The team facts, organisation facts and sources that a release would read, and that are not there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import sqlalchemy as sa

from cuecard.accounts.records import Tenant
from cuecard.accounts.tables import memberships, teams, users
from cuecard.library.changes.checks import Reading
from cuecard.library.changes.readers import Readers
from cuecard.library.records import Records
from cuecard.prompts import attributes_needed
from cuecard.prompts.checking.rules import reads
from cuecard.prompts.context import sources_in
from cuecard.prompts.template.analysis import TEAM, Read
from cuecard.prompts.wording import counted
from cuecard.sources.definitions import source_names

MOST_NAMED = 100
_IN_A_MESSAGE = 10


@dataclass(frozen=True, slots=True)
class MissingFact:
    """A fact or source that a template reads, and that some of its readers lack.

    `path` is what the template reads. `teams` names the first of the readers' teams that lack it.
    """

    name: str
    audience: str
    path: str
    teams: Sequence[str]
    message: str


def missing_facts(tenant: Tenant, records: Records, readings: Sequence[Reading]) -> list[MissingFact]:
    lookup = _Lookup(tenant, records)
    found: dict[tuple[str, str, str], set[str]] = {}
    for each in readings:
        for path, lacking in lookup.gaps(each):
            found.setdefault((each.file.name, records.group(each.audience).label, path), set()).update(
                lacking
            )
    return [_worded(*key, sorted(lacking)) for key, lacking in found.items()]


class _Lookup:
    """Reads teams and sources once, and only if some prompt needs them."""

    def __init__(self, tenant: Tenant, records: Records) -> None:
        self._tenant, self._records = tenant, records
        self._teams_of = cache(self._find_teams)

    def gaps(self, reading: Reading) -> Iterator[tuple[str, set[str]]]:
        """Yield each absent path, with the teams that lack it. For `user.team`, it is the people instead."""
        file, parts = reading.file, reading.parts
        all_reads = [read for _, read in reads(file, parts)]
        # Also where it has a default, which would hide a misspelt name for good.
        for name in sources_in([read.path for read in all_reads]):
            if name not in self._sources:
                yield f"user.live.{name}", set()
        for name in sorted(
            attributes_needed(file, parts, ("tenant", "attributes")) - self._tenant.attributes.keys()
        ):
            yield f"tenant.attributes.{name}", set()
        if not any(read.path[:2] == TEAM for read in all_reads):
            return
        alone, own = self._teams_of(reading.readers)
        if any(map(_needs_a_team, all_reads)) and alone:
            yield "user.team", alone
        for name in sorted(attributes_needed(file, parts, (*TEAM, "attributes"))):
            if lacking := {self._teams[team][0] for team in own if name not in self._teams[team][1]}:
                yield f"user.team.attributes.{name}", lacking

    def _find_teams(self, readers: Readers) -> tuple[set[str], set[str]]:
        """Return the emails of the readers who are in no team, and the first teams of the others."""
        emails, first = set(readers.emails(self._records)), self._first_teams
        return emails - first.keys(), {first[email] for email in emails & first.keys()}

    @cached_property
    def _sources(self) -> list[str]:
        return source_names(self._records.tx, self._tenant.slug)

    @cached_property
    def _first_teams(self) -> dict[str, str]:
        """The id of each person's first team, by email. The last row for a person is the one that is kept."""
        query = sa.select(users.c.email, memberships.c.team_id).join_from(users, memberships)
        ordered = query.where(users.c.tenant == self._tenant.slug).order_by(memberships.c.position.desc())
        return {row.email: row.team_id for row in self._records.tx.execute(ordered)}

    @cached_property
    def _teams(self) -> dict[str, tuple[str, dict[str, str]]]:
        rows = self._records.tx.execute(teams.select().where(teams.c.tenant == self._tenant.slug))
        return {row.id: (row.name, row.attributes) for row in rows}


def _needs_a_team(read: Read) -> bool:
    tested = any(path[:2] in (TEAM, ("user", "teams")) for path in read.present)
    return read.path[:2] == TEAM and not (read.tolerant or tested)


def _worded(name: str, audience: str, path: str, lacking: Sequence[str]) -> MissingFact:
    field, named = path.rpartition(".")[2], []
    listed = ", ".join(lacking[:_IN_A_MESSAGE]) + (" and others" if lacking[_IN_A_MESSAGE:] else "")
    if path == "user.team":
        why = f"reads the team of {counted(len(lacking), 'reader')} in no team: {listed}"
    elif path.startswith("user.team."):
        why, named = f"needs the team attribute {field}, which these teams lack: {listed}", list(lacking)
    elif path.startswith("tenant."):
        why = f"needs the organisation's attribute {field}, which is not set"
    else:
        why = f"reads the source {field}, which does not exist"
    return MissingFact(name, audience, path, named[:MOST_NAMED], f"{name} {why}")
