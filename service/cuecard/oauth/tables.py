"""Apps and their refresh tokens. Secrets are stored as keyed digests."""

import sqlalchemy as sa

from cuecard.accounts.credentials.tables import tokens
from cuecard.storage.schema import Moment, column, key, metadata, refers, tenant_table

# An app registers before anyone has signed in to it, so it belongs to the install.
oauth_clients = sa.Table(
    "oauth_clients",
    metadata,
    key(),
    column("origin"),  # see clients.Origin
    column("name"),
    column("redirect_uris", sa.JSON),
    column("secret_digest", nullable=True),
    column("only_tenant", nullable=True),
    column("updated_at", Moment),
    column("stale_at", Moment, nullable=True),  # when to fetch its document again
    column("expires_at", Moment, nullable=True, index=True),
    sa.ForeignKeyConstraint(["only_tenant"], ["tenants.slug"], ondelete="CASCADE"),
)

# Used ones stay until they expire, so that their reuse is noticed.
refresh_tokens = tenant_table(
    "refresh_tokens",
    key("digest"),
    column("token_id"),
    column("terms", sa.JSON),
    column("used_at", Moment, nullable=True),
    column("expires_at", Moment, index=True),
    refers(tokens, "token_id", ondelete="CASCADE"),
    sa.Index(None, "tenant", "token_id"),
)
