"""Inviting everyone who has yet to sign in: by mail, or as a file of links to pass on."""

from dataclasses import dataclass

from starlette.responses import Response

from cuecard.admin.invitations import invite_newcomers
from cuecard.console.context import PageContext
from cuecard.storage.paging import Page

PAGE = "/people?status=new"


@dataclass(frozen=True)
class LinkRow:
    email: str
    name: str
    link: str


def mail_all(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        invited = invite_newcomers(ctx.caller, tx, ctx.services.issuer, by_mail=True)
    if not invited:
        return ctx.done(PAGE, "Nothing was sent: everyone has signed in, or was invited within the last day.")
    return ctx.done(PAGE, f"Invitations are on their way to {ctx.say.count(len(invited), 'person')}.")


def export_links(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        invited = invite_newcomers(ctx.caller, tx, ctx.services.issuer, by_mail=False)
    rows = Page([LinkRow(each.user.email, each.user.name, each.url) for each in invited], None)
    return ctx.download("invitations", ctx.format, LinkRow, lambda *_: rows)
