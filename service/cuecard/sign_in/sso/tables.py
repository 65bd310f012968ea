import sqlalchemy as sa

from cuecard.storage.schema import Moment, column, key, tenant_table

# A sign-in that has gone to the provider and not yet come back.
sso_attempts = tenant_table(
    "sso_attempts",
    key(),  # a digest of the state and the browser's cookie together
    column("issuer"),
    column("sealed_next"),  # it can hold an app's own state
    column("trial", sa.Boolean),
    column("expires_at", Moment),
    sa.Index(None, "expires_at"),
)
