"""Tokens of people and service accounts, and connected apps."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from cuecard.accounts.permissions import Scope
from cuecard.accounts.records import UserRecord
from cuecard.accounts.search import read_person
from cuecard.api.context import Call
from cuecard.api.models import Input
from cuecard.storage.database import Transaction
from cuecard.storage.paging import Page
from cuecard.tokens import issuing

router = APIRouter(tags=["Tokens"])


class TokenRequest(Input):
    user: str | None = Field(None, description="A service account's name. Admins only. By default, you.")
    label: str | None = Field(None, description="What it is for.")
    scopes: list[str] | None = Field(
        None,
        min_length=1,
        description=f"Of {', '.join(Scope)}. By default, this token's.",
        examples=[[Scope.READ]],
    )
    ttl: int | None = Field(None, description="Seconds. By default 30 days, or what this token has left.")


class TokenRecord(BaseModel):
    id: str
    user: str = Field(description="The email of its account.")
    label: str
    client_id: str | None = Field(description="The app that holds it, unless it is a personal token.")
    scopes: list[str]
    created_at: datetime
    expires_at: datetime
    revoked_at: datetime | None


class NewToken(TokenRecord):
    token: str = Field(description="The JWT. It is not stored, so it cannot be shown again.")


@router.get("/tokens")
def list_tokens(
    call: Call,
    user: Annotated[str | None, Query(description="Someone else's email. Admins only.")] = None,
    everyone: Annotated[bool, Query(description="The whole tenant's. Admins only.")] = False,
) -> Page[TokenRecord]:
    """Your unexpired tokens and connected apps, in one page."""
    with call.read() as tx:
        owner_id = None if everyone and user is None else _owner(call, tx, user).id
        found = issuing.list_tokens(call.caller, tx, owner_id)
    return Page([TokenRecord(**vars(token), user=email) for email, token in found], None)


@router.post("/tokens", status_code=201)
def create_token(call: Call, wanted: TokenRequest) -> NewToken:
    """A token for yourself or a service account.

    Your own has no scope, URL or second of life that this request's token lacks.
    """
    with call.write() as tx:
        owner = _owner(call, tx, wanted.user)
        record, signed = issuing.create_token(
            call.caller,
            tx,
            call.services.issuer,
            owner,
            scopes=wanted.scopes or (),
            seconds=wanted.ttl,
            label=wanted.label,
        )
    return NewToken(**vars(record), user=owner.email, token=signed)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(call: Call, token_id: str) -> None:
    """One of yours, with every token that was made with it. An admin can revoke anyone's."""
    with call.write() as tx:
        issuing.revoke_token(call.caller, tx, token_id)


def _owner(call: Call, tx: Transaction, email: str | None) -> UserRecord:
    own = call.caller.user
    if email is None or (own and own.email == email.strip().lower()):
        return call.user
    return read_person(call.caller, tx, email)
