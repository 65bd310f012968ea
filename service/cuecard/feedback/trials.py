"""How a version that a team is trying fares, beside the one that everyone else gets."""

from collections.abc import Iterable
from dataclasses import dataclass

from cuecard import limits
from cuecard.accounts.permissions import Caller, Permission
from cuecard.feedback.reading import FeedbackFilter, count_feedback
from cuecard.library.actions.rollback import Offer, offers
from cuecard.library.changes.log import ItemLog, LoggedChange
from cuecard.library.records import Records
from cuecard.library.visibility import find_with_history
from cuecard.reports import usage
from cuecard.reports.period import Period
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Window


@dataclass(frozen=True)
class VersionFigures:
    """The last 30 days. `failures` are renders that failed or were refused for their arguments."""

    version: int
    uses: int
    failures: int
    helpful: int
    unhelpful: int


@dataclass(frozen=True)
class TeamTrial:
    """`everyone` is the audience that gets `usual`, and `rollback` would end the trial."""

    audience: str
    tried: VersionFigures
    everyone: str
    usual: VersionFigures
    rollback: Offer | None


def list_trials(caller: Caller, tx: Transaction, name: str) -> list[TeamTrial]:
    """List the teams that are trying a newer version of a shared item than everyone else gets."""
    caller.require(Permission.READ_USAGE)
    records = Records(tx, caller.tenant.slug)
    item = find_with_history(caller, records, name, private=False)
    usual = item.first_of(("members", "public"))
    if usual is None or usual.version is None:
        return []
    newer = {
        each.group: each.version
        for key, each in item.releases.items()
        if key.startswith("team:") and each.version and each.version > usual.version
    }
    period, all_rows = Period.of(), Window(limit=limits.PAGE_SIZE)
    log = ItemLog(records, item) if newer else ()
    tried = {
        team.label: version
        for team, version in newer.items()
        if _is_trial(log, team.key, usual.version, period)
    }
    if not tried:
        return []
    tallies = usage.tallies(caller, tx, period, "version", item.name, all_rows).items
    counts = count_feedback(caller, tx, FeedbackFilter(item.name, period), all_rows).items
    rollbacks = {each.audience: each for each in offers(caller, tx, item.name, private=False)}

    def figures(version: int) -> VersionFigures:
        used = [each for each in tallies if each.name == str(version)]
        said = [each for each in counts if each.version == version]
        return VersionFigures(
            version=version,
            uses=sum(each.uses for each in used),
            failures=sum(each.failures + each.refusals for each in used),
            helpful=sum(each.helpful for each in said),
            unhelpful=sum(each.unhelpful for each in said),
        )

    return [
        TeamTrial(label, figures(version), usual.group.label, figures(usual.version), rollbacks.get(label))
        for label, version in sorted(tried.items())
    ]


def _is_trial(log: Iterable[LoggedChange], team: str, usual: int, period: Period) -> bool:
    """Whether the team left the version that everyone else still gets, and did so within the period.

    Otherwise its own release has outlasted a decision, and is a lasting variant.
    """
    start = next((each for each in log if not each.before.releases.get(team)), None)
    if start is None or start.created_at < period.start:
        return False
    # Rolling back a release to everyone resumes the trial that it ended.
    return (start.after if start.reverses else start.before).version_of("members") == usual
