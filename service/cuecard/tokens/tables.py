import sqlalchemy as sa

from cuecard.accounts.tables import users
from cuecard.storage.schema import Moment, column, key, metadata, refers, tenant_table

signing_keys = sa.Table(
    "signing_keys",
    metadata,
    key(),
    column("sealed"),  # the private key, encrypted with CUECARD_SECRET_KEY
    column("created_at", Moment),
)

handovers = tenant_table(
    "handovers",
    key(),
    column("user_id"),
    column("how"),
    column("first_use", sa.Boolean, nullable=True),  # nobody had used the account before
    column("expires_at", Moment, index=True),
    refers(users, "user_id", ondelete="CASCADE"),
    sa.Index(None, "tenant", "user_id"),
)

operator_log = sa.Table(
    "operator_log",
    metadata,
    key(),
    column("at", Moment),
    column("door"),
    column("token_id", nullable=True),  # none on the server's shell
    column("action"),
    column("target"),
    sa.Index(None, "at", "id"),
)
