"""Limits on the bytes of skills' files that one tenant, and one member of it, can store.

Only an upload is ever refused. Reading, releasing, archiving, rolling back and restoring store no content.
"""

import sqlalchemy as sa

from cuecard import limits
from cuecard.accounts.permissions import Caller, Permission
from cuecard.errors import TooLarge
from cuecard.library.blobs.tables import blob_uploads, blobs, proposal_blobs, version_blobs
from cuecard.library.tables import prompts, proposals
from cuecard.storage.database import Transaction

# Someone who cannot release gets one of this many shares, so that they cannot use up everyone's room.
SHARES = 10

_WAY_OUT = "Old versions count too. Whoever runs this server can raise the limit"


def require_room(caller: Caller, tx: Transaction, size: int, quota_mib: int) -> None:
    """Refuse `size` more bytes if they would pass the tenant's quota, or the caller's share. 0 is no limit.

    Content that the tenant already has counts like any other, so that a refusal does not reveal it.
    """
    if not (size and quota_mib):
        return
    quota = quota_mib * limits.MIB
    stored = sa.select(sa.func.coalesce(sa.func.sum(blobs.c.size), 0)).filter_by(tenant=caller.tenant.slug)
    total = tx.execute(stored).scalar_one() + size
    if total > quota:
        raise TooLarge(
            f"This would pass the limit of {limits.size(quota)} of skills' files in one organisation. "
            + _WAY_OUT
        )
    share = quota // SHARES
    if total > share and not caller.may(Permission.RELEASE):
        own = tx.execute(stored.where(blobs.c.digest.in_(_own_digests(caller)))).scalar_one()
        if own + size > share:
            raise TooLarge(
                f"This would pass the limit of {limits.size(share)} of files in one member's private skills, "
                f"proposals and recent uploads. {_WAY_OUT}"
            )


def _own_digests(caller: Caller) -> sa.CompoundSelect[str]:
    tenant, person = caller.tenant.slug, caller.user_id
    private = sa.select(prompts.c.id).filter_by(tenant=tenant, owner_id=person)
    unreleased = sa.select(proposals.c.number).filter_by(tenant=tenant, author_id=person, change=None)
    return sa.union(
        sa.select(version_blobs.c.digest)
        .filter_by(tenant=tenant)
        .where(version_blobs.c.prompt_id.in_(private)),
        sa.select(proposal_blobs.c.digest)
        .filter_by(tenant=tenant)
        .where(proposal_blobs.c.proposal.in_(unreleased)),
        sa.select(blob_uploads.c.digest).filter_by(tenant=tenant, user_id=person),
    )
