"""Everything that lets someone in. Secrets are stored as digests.

The packages above issue and check these. The tables are here so that saving a person can end their
credentials (`revocation.py`) and keep an admin who can sign in (`lockout.py`).
"""

import sqlalchemy as sa
from sqlalchemy.schema import SchemaItem

from cuecard.accounts.tables import users
from cuecard.storage.schema import Moment, column, key, metadata, refers, tenant_table

passwords = tenant_table(
    "passwords",
    key("user_id"),
    column("hash"),
    refers(users, "user_id", ondelete="CASCADE"),
)


def _personal_secrets(name: str, *more: SchemaItem) -> sa.Table:
    return tenant_table(
        name,
        key("digest"),
        column("user_id"),
        column("password_stamp"),
        column("expires_at", Moment, index=True),
        *more,
        refers(users, "user_id", ondelete="CASCADE"),
        sa.Index(None, "tenant", "user_id"),
    )


browser_sessions = _personal_secrets("browser_sessions")
password_links = _personal_secrets("password_links", column("made_by", nullable=True))  # none: the operator

authorization_codes = tenant_table(
    "authorization_codes",
    key("digest"),
    column("client_id"),
    column("user_id"),
    column("terms", sa.JSON),  # see oauth.access.GrantTerms
    column("redirect_uri", nullable=True),
    column("code_challenge"),
    column("token_id", nullable=True),  # once it has been used
    column("expires_at", Moment, index=True),
    refers(users, "user_id", ondelete="CASCADE"),
)

# It has a tenant and a user once someone answers, and terms if they approved.
device_codes = sa.Table(
    "device_codes",
    metadata,
    key("digest"),
    column("user_code_digest", index=True),
    column("client_id"),
    column("path", nullable=True),  # of the resource that it asked for
    column("scopes", sa.JSON),  # that it asked for
    column("network"),  # that it asked from
    column("tenant", nullable=True),
    column("user_id", nullable=True),
    column("terms", sa.JSON(none_as_null=True), nullable=True),
    column("polled_at", Moment, nullable=True),
    column("expires_at", Moment, index=True),
    refers(users, "user_id", ondelete="CASCADE"),
)

# What a JWT's `sid` names: one personal token, or one app's sign-in with all of its refreshed tokens.
tokens = tenant_table(
    "tokens",
    key(),
    column("user_id"),
    column("label"),
    column("client_id", nullable=True),
    column("scopes", sa.JSON),
    column("created_at", Moment),
    column("expires_at", Moment),
    column("revoked_at", Moment, nullable=True),
    column("parent_id", nullable=True),  # the token that it was made with
    refers(users, "user_id", ondelete="CASCADE"),
    sa.Index(None, "tenant", "user_id"),
    sa.Index(None, "tenant", "parent_id"),
    sa.Index(None, "expires_at"),
)

operator_tokens = sa.Table(
    "operator_tokens",
    metadata,
    key(),
    column("label"),
    column("created_at", Moment),
    column("expires_at", Moment, index=True),
    column("revoked_at", Moment, nullable=True),
)

# What the `source` of a link made by company sign-in starts with.
SSO_SOURCE = "sso:"

identities = tenant_table(
    "identities",
    key("source"),  # the setting that made the link: Entra gives a person another subject for each app
    key("issuer"),
    key("subject"),
    column("user_id"),
    column("created_at", Moment),
    # Only for company sign-in: when the person must sign in there again, and the groups that it last sent.
    column("lapses_at", Moment, nullable=True),
    column("last_sign_in", sa.JSON(none_as_null=True), nullable=True),
    refers(users, "user_id", ondelete="CASCADE"),
    sa.UniqueConstraint("tenant", "user_id", "source", "issuer"),
)

sso_providers = tenant_table(
    "sso_providers",
    column("issuer"),
    column("client_id"),
    column("sealed_secret", nullable=True),
    column("label"),
    column("passwords", sa.Boolean),
    column("sign_in_days", sa.Integer),
    column("scopes", sa.JSON),
    column("create_for", sa.JSON),
    column("trusted_domains", sa.JSON),
    column("required_groups", sa.JSON),
    column("email_claim"),
    column("groups_claim"),
    column("teams", sa.JSON),  # [group, team id], so that a team can be renamed
    column("roles", sa.JSON),
    column("attributes", sa.JSON),
    column("discovery_query", nullable=True),
)
