"""The usage report: the totals, and the top rows of each ranking."""

from dataclasses import dataclass

from cuecard.accounts.permissions import Caller
from cuecard.reports.adoption import Adoption, UnusedPrompt, adoption, adoption_by_team, unused_prompts
from cuecard.reports.period import Period
from cuecard.reports.usage import Line, Tally, ranking, total
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page, Window


@dataclass(frozen=True)
class Overview:
    period: Period
    total: Line
    adoption: Adoption
    adoption_by_team: list[Adoption]
    prompts: list[Tally]
    teams: list[Tally]
    clients: list[Tally]
    failing: list[Tally]
    refused: list[Tally]
    unused: Page[UnusedPrompt]


def overview(caller: Caller, tx: Transaction, period: Period, limit: int = 10) -> Overview:
    return Overview(
        period=period,
        total=total(caller, tx, period),
        adoption=adoption(caller, tx, period),
        adoption_by_team=adoption_by_team(caller, tx, period, limit),
        prompts=ranking(caller, tx, period, "prompt", limit=limit),
        teams=ranking(caller, tx, period, "team", limit=limit),
        clients=ranking(caller, tx, period, "client", limit=limit),
        failing=ranking(caller, tx, period, "prompt", "failures", limit),
        refused=ranking(caller, tx, period, "prompt", "refusals", limit),
        unused=unused_prompts(caller, tx, period, Window(limit=limit)),
    )
