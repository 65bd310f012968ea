"""An index for finding who has a skill on disk."""

from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.create_index("ix_skill_copies_prompt_id_tenant", "skill_copies", ["prompt_id", "tenant"])
