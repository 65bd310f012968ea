"""Counting tokens against a tenant's daily budget, and against each person's share of it."""

from datetime import date

import sqlalchemy as sa

from cuecard.accounts.permissions import Caller
from cuecard.accounts.records import Role
from cuecard.evaluation.settings import no_model
from cuecard.evaluation.tables import model_spending, tenant_models
from cuecard.model.api import ModelFailed
from cuecard.storage.database import Transaction
from cuecard.storage.schema import now

# Anyone but an admin, who could raise the budget anyway, gets one of this many shares.
SHARES = 4

_RENEWAL = "counting any runs under way. It starts again at midnight UTC, or an admin can raise the budget"


def reserve(caller: Caller, tx: Transaction, asked: int, tokens: int) -> date:
    """Count `tokens` as spent if a request of `asked` tokens fits in what is left, and return the day."""
    tenant, day = caller.tenant.slug, now().date()
    model = tx.execute(tenant_models.select().filter_by(tenant=tenant)).first()
    if model is None:
        raise ModelFailed(no_model().message)
    person = {"tenant": tenant, "user_id": caller.account.id}
    own = tx.execute(sa.select(model_spending.c.spent).filter_by(**person, day=day)).scalar() or 0
    spent, share = model.spent if model.day == day else 0, model.daily_tokens // SHARES
    if spent + asked > model.daily_tokens:
        raise ModelFailed(
            f"Too little is left of today's budget of {model.daily_tokens:,} tokens, {_RENEWAL}"
        )
    if own + asked > share and caller.role is not Role.ADMIN:
        raise ModelFailed(
            f"Too little is left of your share of today's budget, which is {share:,} tokens, {_RENEWAL}"
        )
    tx.execute(tenant_models.update().filter_by(tenant=tenant).values(day=day, spent=spent + tokens))
    tx.put(model_spending, {**person, "day": day, "spent": own + tokens})
    return day


def settle(caller: Caller, tx: Transaction, day: date, correction: int) -> None:
    """Add what a request really cost, less what was reserved for it, unless the count has started again."""
    for table, whose in ((tenant_models, {}), (model_spending, {"user_id": caller.account.id})):
        spent = table.c.spent + correction
        same_count = table.update().filter_by(tenant=caller.tenant.slug, day=day, **whose).where(spent >= 0)
        tx.execute(same_count.values(spent=spent))
