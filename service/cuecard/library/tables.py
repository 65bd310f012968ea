"""The library's tables."""

import sqlalchemy as sa

from cuecard.accounts.tables import teams, users
from cuecard.storage.schema import Moment, column, key, refers, tenant_table

# Few indexes here start with the tenant: PostgreSQL, if it believes a tenant to be small, would answer
# a lookup by id from any that did, reading all of the tenant's rows each time.
_SHARED, _PRIVATE = sa.text("owner_id IS NULL"), sa.text("owner_id IS NOT NULL")


def _naming(name: str) -> sa.Index:
    """Index a nullable foreign key, so that deleting a user or team need not read the whole table."""
    named = sa.text(f"{name} IS NOT NULL")
    return sa.Index(None, name, "tenant", sqlite_where=named, postgresql_where=named)


# Prompts, partials and documents alike: a name's shape tells which it is.
prompts = tenant_table(
    "prompts",
    key(),
    column("name"),
    column("kind"),
    column("owner_id", nullable=True),  # set for a private one
    column("latest", sa.Integer),  # the highest version number
    column("created_at", Moment),
    column("archived_at", Moment, nullable=True),
    refers(users, "owner_id"),
    sa.Index(None, "tenant", "name", "id"),
    sa.Index(
        "uq_prompts_shared", "tenant", "name", unique=True, sqlite_where=_SHARED, postgresql_where=_SHARED
    ),
    sa.Index(
        "uq_prompts_private",
        "tenant",
        "owner_id",
        "name",
        unique=True,
        sqlite_where=_PRIVATE,
        postgresql_where=_PRIVATE,
    ),
)

# A renamed prompt still answers to these.
former_names = tenant_table(
    "former_names",
    key("prompt_id"),
    key("name"),
    column("renamed_at", Moment, nullable=True),  # none if it is not known
    refers(prompts, "prompt_id", ondelete="CASCADE"),
    sa.Index(None, "name", "tenant"),
)

# The text never changes, and names neither prompt nor audience. `listing` and `words` save parsing it.
versions = tenant_table(
    "versions",
    key("prompt_id"),
    key("number", sa.Integer),
    column("fingerprint"),
    column("listing", sa.JSON),
    column("words"),  # of the title and description, as search spells them
    column("author_id", nullable=True),
    column("message"),
    column("created_at", Moment),
    column("source"),
    refers(prompts, "prompt_id", ondelete="CASCADE"),
    refers(users, "author_id"),
    _naming("author_id"),
)

# The partials and documents that a released version names, for finding the dependants of one.
includes = tenant_table(
    "includes",
    key("prompt_id"),
    key("version", sa.Integer),
    key("name"),
    refers(versions, "prompt_id", "version", ondelete="CASCADE"),
    sa.Index(None, "name", "tenant"),
)

# One action by one person. History is ordered by the number, never by the clock.
changes = tenant_table(
    "library_changes",
    key("number", sa.Integer),
    column("reason"),  # push, edit, release, rollback, restore, or withdraw for one that ended a hiding
    column("message"),
    column("author_id", nullable=True),  # none for the operator
    column("approver_id", nullable=True),
    column("proposal", sa.Integer, nullable=True),
    column("created_at", Moment),
    refers(users, "author_id"),
    refers(users, "approver_id"),
    _naming("author_id"),
    _naming("approver_id"),
)

# What a change did to one item. `before` and `after` are each an `ItemState`.
item_changes = tenant_table(
    "item_changes",
    key("prompt_id"),
    key("change", sa.Integer),
    column("before", sa.JSON),
    column("after", sa.JSON),
    column("reverses", sa.Integer, nullable=True),  # the change that this one rolls back or unarchives
    column("reversed_fields", sa.JSON),  # the fields of the state that later changes have reversed
    refers(prompts, "prompt_id", ondelete="CASCADE"),
    refers(changes, "change"),
    sa.Index(None, "change", "tenant"),
)

# What each audience gets now. An archived item has no rows here.
releases = tenant_table(
    "releases",
    key("prompt_id"),
    key("audience"),  # public, members, team:ID, user:ID or private:ID
    column("team_id", nullable=True),
    column("user_id", nullable=True),
    column("version", sa.Integer, nullable=True),  # none hides the name from the audience
    column("change", sa.Integer),  # the one that made this release
    refers(prompts, "prompt_id", ondelete="CASCADE"),
    refers(versions, "prompt_id", "version"),
    refers(teams, "team_id"),
    refers(users, "user_id"),
    _naming("team_id"),
    _naming("user_id"),
)

# Versions that an audience may get again without review: they were approved, or in use while it was required.
vetted = tenant_table(
    "vetted",
    key("prompt_id"),
    key("version", sa.Integer),
    key("audience"),
    refers(versions, "prompt_id", "version", ondelete="CASCADE"),
)

# A change that waits for a second person. It is never edited, so an approval is of exactly what was read.
proposals = tenant_table(
    "proposals",
    key("number", sa.Integer),
    column("state"),
    column("reason"),
    column("message"),
    column("author_id", nullable=True),
    column("created_at", Moment),
    column("change", sa.Integer, nullable=True),  # the one that carried it out
    column("unread", sa.Boolean),  # it was turned down, and its author has not seen that yet
    column("subjects", sa.JSON),  # a `ProposalSubject` for each shared step
    column("steps"),  # JSON
    refers(users, "author_id"),
    sa.Index(None, "tenant", "author_id", "state"),
)

# Each approval, refusal or withdrawal of a proposal.
decisions = tenant_table(
    "decisions",
    key("proposal", sa.Integer),
    key("action"),  # approve, reject or withdraw
    column("user_id", nullable=True),
    column("note"),
    column("created_at", Moment),
    refers(proposals, "proposal", ondelete="CASCADE"),
    refers(users, "user_id"),
    _naming("user_id"),
)

# Versions approved for an audience and not yet released to it.
approvals = tenant_table(
    "approvals",
    key("prompt_id"),
    key("version", sa.Integer),
    key("audience"),
    key("proposal", sa.Integer),
    refers(versions, "prompt_id", "version", ondelete="CASCADE"),
    refers(proposals, "proposal", ondelete="CASCADE"),
    sa.Index(None, "proposal", "tenant"),
)

# What pushes remember of one another. See `actions/push_pull/sightings.py`.
sightings = tenant_table("sightings", key("digest"), column("number", sa.BigInteger, nullable=True))

# The first requests of a push that is too large for one.
uploads = tenant_table(
    "uploads",
    key(),
    column("user_id", nullable=True),
    column("size", sa.Integer),
    column("expires_at", Moment),
    column("files"),  # JSON
    refers(users, "user_id", ondelete="CASCADE"),
)
