"""Sign-in attempts, counted by `throttle.py`."""

import sqlalchemy as sa

from cuecard.storage.schema import Moment, column, key, metadata

attempts = sa.Table(
    "attempts",
    metadata,
    key("digest"),
    column("made", sa.Integer),
    column("expires_at", Moment, index=True),
)
