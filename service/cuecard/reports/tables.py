import sqlalchemy as sa

from cuecard.accounts.tables import users
from cuecard.storage.schema import Moment, column, key, refers, tenant_table

# No row names a person. Prompts and teams are ids, so that a rename keeps its history, and are not foreign
# keys, so that a deletion does.
usage_counts = tenant_table(
    "usage_counts",
    key("day", sa.Date),
    key("prompt"),  # a built-in has no id, so its name
    key("version", sa.Integer),  # 0 for a built-in
    key("team"),  # the person's first; empty if none
    key("client"),
    column("uses", sa.BigInteger),
    column("refusals", sa.BigInteger),
    column("failures", sa.BigInteger),
)

# The same counts summed by day and one facet, so that a chart reads a row for each point.
usage_totals = tenant_table(
    "usage_totals",
    key("facet"),  # prompt, team or client
    key("day", sa.Date),
    key("value"),
    column("uses", sa.BigInteger),
    column("refusals", sa.BigInteger),
    column("failures", sa.BigInteger),
)

# SQLite then keeps the rows in key order, and reads a period in one sweep.
for _table in (usage_counts, usage_totals):
    _table.dialect_kwargs["sqlite_with_rowid"] = False

# The last day on which anyone ran each prompt, whether or not it worked.
last_uses = tenant_table("last_uses", key("prompt"), column("day", sa.Date))

last_requests = tenant_table(
    "last_requests",
    key("user_id"),
    column("at", Moment),
    column("client"),
    refers(users, "user_id", ondelete="CASCADE"),
)

# What `cuecard sync` last said of each computer.
skill_copies = tenant_table(
    "skill_copies",
    key("user_id"),
    key("computer"),
    key("prompt_id"),
    key("version", sa.Integer),
    column("edited", sa.Boolean),
    column("synced_at", Moment),
    column("expires_at", Moment, index=True),
    refers(users, "user_id", ondelete="CASCADE"),
    sa.Index(None, "prompt_id", "tenant"),
)
