"""The list of people, inviting one, and one person's record."""

from starlette.responses import Response

from cuecard.accounts.credentials.integrations import integrations_made_by
from cuecard.accounts.credentials.passwords import stored_hash
from cuecard.accounts.permissions import Permission
from cuecard.accounts.provisioning.ownership import owned_fields, owned_teams
from cuecard.accounts.records import Role, UserRecord
from cuecard.accounts.search import PeopleFilter, find_people, read_person
from cuecard.accounts.users import Edit, update_user
from cuecard.admin import people
from cuecard.admin.invitations import Invitation, count_newcomers
from cuecard.console.context import PageContext
from cuecard.console.library.audience_menu import team_names
from cuecard.console.people import service_accounts
from cuecard.console.people.details import detail_changes
from cuecard.console.words import link
from cuecard.oauth.redirects import is_local
from cuecard.outbox import mail_is_on
from cuecard.reports.adoption import last_requests_of
from cuecard.sign_in import links
from cuecard.sign_in.sso.providers import sign_in_options
from cuecard.storage.database import Transaction
from cuecard.tokens.outside.identities import has_lapsed, lapses_at
from cuecard.web.pages import redirect


def show(ctx: PageContext) -> Response:
    role = ctx.choice("role", {role.value: role for role in Role}, None)
    active = ctx.choice("status", {"active": True, "disabled": False}, None)
    wanted = PeopleFilter(
        ctx.text("q"), ctx.text("team"), role, active, yet_to_sign_in=ctx.text("status") == "new"
    )
    with ctx.read() as tx:
        found = find_people(ctx.caller, tx, wanted, ctx.window)
        last = last_requests_of(ctx.caller, tx, [person.id for person in found.items])
        teams = team_names(ctx, tx)
        newcomers, by_mail = count_newcomers(ctx.caller, tx), mail_is_on(tx)
    return ctx.page(
        "people/people", found=found, last=last, teams=teams, newcomers=newcomers, by_mail=by_mail
    )


def ask_whom(ctx: PageContext) -> Response:
    ctx.caller.require(Permission.MANAGE_PEOPLE)
    with ctx.read() as tx:
        teams = team_names(ctx, tx)
    return ctx.page("people/invite", teams=teams)


def invite(ctx: PageContext) -> Response:
    edit = Edit(ctx.text("name") or None, ctx.text("role") or None, _teams(ctx), ctx.user.timezone)
    with ctx.write() as tx:
        invitation = people.add_and_invite(ctx.caller, tx, ctx.services.issuer, ctx.text("email"), edit)
    return _show_link(ctx, invitation)


def show_person(ctx: PageContext) -> Response:
    slug = ctx.caller.tenant.slug
    with ctx.read() as tx:
        person = read_person(ctx.caller, tx, ctx.text("person"))
        if person.service:
            return redirect(service_accounts.page_of(person))
        values = {
            "last": last_requests_of(ctx.caller, tx, [person.id]).get(person.id),
            "teams": team_names(ctx, tx),
            "has_password": stored_hash(tx, slug, person.id) is not None,
            "provided": owned_fields(tx, slug, person.id),
            "groups": owned_teams(tx, slug),
            "passwords": sign_in_options(tx, slug).passwords,
            "integrations": integrations_made_by(ctx.caller, tx, [person]),
            "lapses_at": lapses_at(tx, slug, person.id),
            "lapsed": has_lapsed(tx, slug, person.id),
        }
    return ctx.page("people/person", person=person, **values)


def save(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        before = read_person(ctx.caller, tx, ctx.text("person"))
        ctx.require_unchanged(before)
        attributes = detail_changes(ctx, before.attributes)
        name, role, zone, email = (ctx.text(key) or None for key in ("name", "role", "timezone", "email"))
        about, language = ctx.text("about"), ctx.text("language")
        edit = Edit(name, role, _teams(ctx), zone, attributes, email=email, about=about, language=language)
        person = update_user(ctx.caller, tx, before.email, edit)
    moved = " Any link that was sent to the old address no longer works." * (person.email != before.email)
    if person.id == ctx.user.id and person.role != Role.ADMIN:  # so this page is no longer open to them
        return ctx.done("/account", f"Saved. You are no longer an admin.{moved}")
    return ctx.done(_page_of(person), f"Saved.{moved}")


def set_access(ctx: PageContext) -> Response:
    change = people.enable if ctx.text("active") else people.disable
    with ctx.write() as tx:
        person = change(ctx.caller, tx, _email_shown(ctx, tx))
    return ctx.done(
        _page_of(person), f"{person.name} {'can sign in again' if person.active else 'is disabled'}."
    )


def new_link(ctx: PageContext) -> Response:
    make = people.reset if ctx.text("reset") else people.invite
    with ctx.write() as tx:
        invitation = make(ctx.caller, tx, ctx.services.issuer, _email_shown(ctx, tx))
    return _show_link(ctx, invitation)


def unlink(ctx: PageContext) -> Response:
    with ctx.write() as tx:
        person = people.unlink(ctx.caller, tx, _email_shown(ctx, tx))
    return ctx.done(
        _page_of(person), f"Unlinked. The next company sign-in as {person.email} gets this account."
    )


def _email_shown(ctx: PageContext, tx: Transaction) -> str:
    """Return the email that a button names, unless it has since passed to another account."""
    person = read_person(ctx.caller, tx, ctx.text("person"))
    ctx.require_unchanged(person.id)
    return person.email


def _show_link(ctx: PageContext, invitation: Invitation) -> Response:
    return ctx.piece(
        "people/invitation",
        person=invitation.user,
        url=invitation.url,
        one_time=invitation.one_time,
        mailed=invitation.mailed,
        days=links.LINKS.lifetime.days,
        local=is_local(invitation.url),
    )


def _teams(ctx: PageContext) -> list[str]:
    return list(filter(None, ctx.texts("team")))


def _page_of(person: UserRecord) -> str:
    return link("/people/person", person=person.email)
