import sqlalchemy as sa

from cuecard.storage.schema import Moment, column, key, refers, tenant_table

users = tenant_table(
    "users",
    key(),
    column("email"),
    column("name"),
    column("role"),
    column("timezone"),
    column("attributes", sa.JSON),
    column("active", sa.Boolean),
    column("created_at", Moment),
    column("updated_at", Moment),
    column("search"),  # neither database folds the case of every alphabet
    column("about", server_default=""),
    column("language", server_default=""),
    column("has_timezone", sa.Boolean, server_default=sa.false()),
    column("briefing", sa.Boolean, server_default=sa.true()),
    column("first_used_at", Moment, nullable=True),  # when it first had a session, a token or an identity
    column("outside_tokens_since", Moment, nullable=True),  # those issued earlier are refused
    column("service", sa.Boolean, server_default=sa.false()),
    sa.UniqueConstraint("tenant", "email"),
)

teams = tenant_table(
    "teams",
    key(),
    column("name"),
    column("folded"),  # the name as it is compared
    column("attributes", sa.JSON, server_default="{}"),
    sa.UniqueConstraint("tenant", "folded"),
)

memberships = tenant_table(
    "memberships",
    key("user_id"),
    key("team_id"),
    column("position", sa.Integer),
    refers(users, "user_id", ondelete="CASCADE"),
    refers(teams, "team_id", ondelete="CASCADE"),
    sa.Index(None, "tenant", "team_id"),
)
