"""Service accounts, and their tokens."""

from starlette.responses import Response

from cuecard.accounts.records import UserRecord
from cuecard.accounts.search import PeopleFilter, find_people, read_person
from cuecard.accounts.service_accounts import add_service_account
from cuecard.accounts.users import Edit, update_user
from cuecard.console.account.tokens import REVOKED, live_tokens, token_from_form
from cuecard.console.context import PageContext
from cuecard.console.words import link
from cuecard.errors import NotFound
from cuecard.storage.database import Transaction
from cuecard.tokens import issuing


def show_all(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        found = find_people(ctx.caller, tx, PeopleFilter(service=True), ctx.window)
    return ctx.page("people/service_accounts", found=found)


def add(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        account = add_service_account(ctx.caller, tx, ctx.text("name"), Edit(role=ctx.text("role") or None))
    return ctx.done(page_of(account), f"Added {account.name}. It can do nothing until it has a token.")


def show(ctx: PageContext) -> Response:
    with ctx.read() as tx:
        account = _account(ctx, tx)
        tokens = live_tokens(ctx, tx, account)
    return ctx.page("people/service_account", account=account, tokens=tokens)


def save(ctx: PageContext) -> Response:
    edit = Edit(role=ctx.text("role") or None, active=ctx.choice("active", {"yes": True, "no": False}, None))
    with ctx.write() as tx:
        before = _account(ctx, tx)
        ctx.require_unchanged(before)
        account = update_user(ctx.caller, tx, before.email, edit)
    return ctx.done(page_of(account), "Saved." if account.active else f"{account.name} is disabled.")


def add_token(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        account = _account(ctx, tx)
        signed = token_from_form(ctx, tx, account)
        tokens = live_tokens(ctx, tx, account)
    return ctx.piece("account/new_token", signed=signed, tokens=tokens, owner=account)


def revoke(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        account = _account(ctx, tx)
        issuing.revoke_token(ctx.caller, tx, ctx.text("token_id"))
    return ctx.done(page_of(account), REVOKED)


def page_of(account: UserRecord) -> str:
    return link("/people/service", account=account.email)


def _account(ctx: PageContext, tx: Transaction) -> UserRecord:
    account = read_person(ctx.caller, tx, ctx.text("account"))
    if not account.service:
        raise NotFound(f"{account.email} is a person, not a service account")
    return account
