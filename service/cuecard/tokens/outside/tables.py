import sqlalchemy as sa

from cuecard.storage.schema import column, key, tenant_table

# Each has exactly one of jwks_url, public_key and sealed_secret.
outside_issuers = tenant_table(
    "outside_issuers",
    key("name"),
    column("issuers", sa.JSON),
    column("audiences", sa.JSON),
    column("link_claim"),
    column("scopes", sa.JSON),
    column("jwks_url", nullable=True),
    column("public_key", nullable=True),
    column("sealed_secret", nullable=True),
    column("algorithm", nullable=True),
    column("create_for", sa.JSON, server_default="[]"),
)
