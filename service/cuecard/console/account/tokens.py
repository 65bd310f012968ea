"""The token list and form that My account and a service account's page share."""

from cuecard.accounts.permissions import Scope
from cuecard.accounts.records import UserRecord
from cuecard.console.context import PageContext
from cuecard.storage.database import Transaction
from cuecard.tokens import issuing

REVOKED = "Revoked. It no longer works anywhere."
_SCOPES = {"dry-run": [Scope.DRY_RUN], "write": [Scope.READ, Scope.WRITE], "all": []}
_DAY_SECONDS = 24 * 3600


def live_tokens(ctx: PageContext, tx: Transaction, owner: UserRecord) -> list[issuing.Token]:
    """Return the owner's tokens and connected apps that still work, newest first."""
    found = issuing.list_tokens(ctx.caller, tx, owner.id)
    return [token for _, token in reversed(found) if token.revoked_at is None]


def token_from_form(ctx: PageContext, tx: Transaction, owner: UserRecord) -> str:
    """Make the token that the form asks for, and return its JWT."""
    _, signed = issuing.create_token(
        ctx.caller,
        tx,
        ctx.services.issuer,
        owner,
        scopes=ctx.choice("access", _SCOPES, [Scope.READ]),
        seconds=(ctx.number("days") or 0) * _DAY_SECONDS or None,
        label=ctx.text("label"),
    )
    return signed
