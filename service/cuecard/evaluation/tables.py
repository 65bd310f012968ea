import sqlalchemy as sa

from cuecard.accounts.tables import users
from cuecard.library.tables import prompts, proposals
from cuecard.storage.schema import Moment, column, key, refers, tenant_table

tenant_models = tenant_table(
    "tenant_models",
    column("api"),
    column("url"),
    column("name"),
    column("sealed_key"),  # of an empty text, if the endpoint takes no key
    column("max_tokens", sa.Integer),
    column("daily_tokens", sa.BigInteger),
    column("day", sa.Date),  # the UTC day that `spent` counts
    column("spent", sa.BigInteger),  # with what is set aside for requests under way
)

# Each person's part of `spent`, on the last day on which they used the model.
model_spending = tenant_table(
    "model_spending",
    key("user_id"),
    column("day", sa.Date),
    column("spent", sa.BigInteger),
    refers(users, "user_id", ondelete="CASCADE"),
)

kept_cases = tenant_table(
    "kept_cases",
    key("prompt_id"),
    key("name"),
    column("arguments", sa.JSON),
    column("answer", sa.JSON),  # the checks
    column("rubric"),
    refers(prompts, "prompt_id", ondelete="CASCADE"),
)

# The latest comparison of answers for each step of a proposal.
proposal_answers = tenant_table(
    "proposal_answers",
    key("proposal", sa.Integer),
    key("step", sa.Integer),
    column("user_id"),
    column("model"),
    column("created_at", Moment),
    column("comparison", sa.JSON),
    refers(proposals, "proposal", ondelete="CASCADE"),
    refers(users, "user_id"),
    sa.Index(None, "user_id", "tenant"),
)
