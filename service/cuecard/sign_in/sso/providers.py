"""A tenant's identity provider: reading, setting and removing it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts import fields
from cuecard.accounts.credentials.lockout import WayIn, admins_of, best_way_in, has_shell
from cuecard.accounts.credentials.revocation import end_credentials
from cuecard.accounts.credentials.tables import SSO_SOURCE, identities, passwords, sso_providers
from cuecard.accounts.permissions import Caller, Permission
from cuecard.accounts.tables import teams
from cuecard.accounts.teams import ensure_teams
from cuecard.errors import Conflict, Forbidden, Invalid, NotFound
from cuecard.storage.database import Transaction
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import now
from cuecard.tokens.outside.claims import GOOGLE, issuer_name
from cuecard.tokens.vault import Vault
from cuecard.web.fetch import web_url

MOST_SIGN_IN_DAYS = 90

_DISCOVERY = "/.well-known/openid-configuration"

Pairs = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    sealed_secret: str | None = field(default=None, repr=False)
    label: str = "your company account"  # follows "Sign in with"
    passwords: bool = True
    sign_in_days: int = 30  # until the provider is asked about a person again
    scopes: Sequence[str] = ()  # besides openid, email and profile
    create_for: Sequence[str] = ()  # email domains, or ANY_DOMAIN
    trusted_domains: Sequence[str] = ()  # count as verified when the provider does not say
    required_groups: Sequence[str] = ()  # any one of them
    email_claim: str = "email"
    groups_claim: str = "groups"
    teams: Pairs = ()  # (group, team), most specific team first
    roles: Pairs = ()  # (group, role)
    attributes: Pairs = ()  # (attribute, claim)
    discovery_query: str | None = None  # Entra's appid=..., for an app with signing keys of its own

    @property
    def source(self) -> str:
        """The `source` of its rows in `identities`."""
        return SSO_SOURCE + self.client_id

    @property
    def reads_groups(self) -> bool:
        return bool(self.teams or self.roles or self.required_groups)

    @property
    def discovery_url(self) -> str:
        query = f"?{self.discovery_query}" if self.discovery_query else ""
        return self.issuer.rstrip("/") + _DISCOVERY + query

    @property
    def shown(self) -> dict[str, Any]:
        """Every setting but the secret."""
        values = asdict(self)
        return values | {"has_secret": values.pop("sealed_secret") is not None}


class SignInOptions(NamedTuple):
    label: str | None = None  # of the provider's button, if there is a provider
    passwords: bool = True
    lifetime: timedelta = timedelta(days=MOST_SIGN_IN_DAYS)  # of a sign-in, however often its app refreshes

    def require_passwords(self) -> None:
        if not self.passwords:
            raise Forbidden("Passwords are turned off here. Use company sign-in")


def callback_path(tenant: str) -> str:
    """Return the tenant's redirect path. Each has its own, so that no provider can pass for another's."""
    return f"/t/{tenant}/sso/callback"


def find_provider(tx: Transaction, tenant: str) -> Provider | None:
    columns = [column for column in sso_providers.c if column.name != "tenant"]
    row = tx.execute(sa.select(*columns).where(sso_providers.c.tenant == tenant)).first()
    if row is None:
        return None
    mapped = sa.select(teams.c.id, teams.c.name).where(
        teams.c.tenant == tenant, teams.c.id.in_([team_id for _, team_id in row.teams])
    )
    names = {team.id: team.name for team in tx.execute(mapped)} if row.teams else {}
    # A team that has been deleted is no longer mapped.
    named = [[group, names[team_id]] for group, team_id in row.teams if team_id in names]
    return replace(Provider(**row._asdict()), teams=named)


def sign_in_options(tx: Transaction, tenant: str) -> SignInOptions:
    provider = tx.execute(sso_providers.select().filter_by(tenant=tenant)).first()
    if provider is None:
        return SignInOptions()
    return SignInOptions(provider.label, provider.passwords, timedelta(days=provider.sign_in_days))


def get_provider(caller: Caller, tx: Transaction) -> Provider:
    caller.require(Permission.MANAGE_SETTINGS)
    provider = find_provider(tx, caller.tenant.slug)
    if provider is None:
        raise NotFound(f"{caller.tenant.slug} has no company sign-in")
    return provider


def set_provider(
    caller: Caller, tx: Transaction, vault: Vault, *, secret: str | None = None, **changes: Any
) -> Provider:
    """Set up or change the provider.

    `changes` are fields of `Provider`, and what is not given stays. An empty secret means a public client.
    """
    caller.require(Permission.MANAGE_SETTINGS)
    tenant = caller.tenant.slug
    before = find_provider(tx, tenant)
    if before is None and not changes.keys() >= {"issuer", "client_id"}:
        raise Invalid("Company sign-in needs the provider's issuer and a client id")
    if "issuer" in changes:
        changes |= _issuer_and_query(changes["issuer"], before)
    provider = _tidied(replace(before, **changes) if before else Provider(**changes))
    if secret is not None:
        sealed = vault.seal(fields.text(secret, "client secret", 2_000)) if secret.strip() else None
        provider = replace(provider, sealed_secret=sealed)
    elif before and before.sealed_secret and before.issuer != provider.issuer:
        raise Invalid("Give the client secret again: the saved one is never sent to another issuer")
    _require_a_way_in(caller, tx, before, provider)

    known = ensure_teams(tx, tenant, [team for _, team in provider.teams])
    by_id = [[group, known[fields.fold(team)].id] for group, team in provider.teams]
    tx.put(sso_providers, asdict(provider) | {"tenant": tenant, "teams": by_id})
    latest = now() + timedelta(days=provider.sign_in_days)
    longer = identities.update().where(identities.c.tenant == tenant, identities.c.lapses_at > latest)
    if tx.execute(longer.values(lapses_at=latest)).rowcount:
        tx.changed(tenant, Topic.TENANT)
    audit.record(tx, caller, "sso.set", provider.issuer, **provider.shown)
    return provider


def remove_provider(caller: Caller, tx: Transaction) -> None:
    """Turn company sign-in off. Accounts stay, and passwords work again.

    Someone whose sign-in has lapsed may have left, so their password and all that they held end for good.
    """
    provider, tenant = get_provider(caller, tx), caller.tenant.slug
    _require_a_way_in(caller, tx, provider, None)
    tx.execute(sso_providers.delete().where(sso_providers.c.tenant == tenant))
    lapsed = sa.select(identities.c.user_id).filter_by(tenant=tenant).where(identities.c.lapses_at <= now())
    end_credentials(caller, tx, tx.execute(lapsed).scalars().all())
    tx.execute(passwords.delete().where(passwords.c.tenant == tenant, passwords.c.user_id.in_(lapsed)))
    forget_links(tx, tenant=tenant)
    tx.changed(tenant, Topic.TENANT)
    audit.record(tx, caller, "sso.remove", provider.issuer)


def forget_links(tx: Transaction, **whose: str) -> None:
    """Delete accounts' links to this provider, and to any earlier one."""
    tx.execute(identities.delete().filter_by(**whose).where(identities.c.source.startswith(SSO_SOURCE)))


def _require_a_way_in(
    caller: Caller, tx: Transaction, before: Provider | None, after: Provider | None
) -> None:
    """Refuse settings under which no admin is known to be able to sign in."""
    admins = admins_of(tx, caller.tenant.slug)
    way_in = best_way_in(admins, after)
    if way_in is WayIn.SIGN_IN:
        return
    if after is None or after.passwords:
        if way_in < best_way_in(admins, before) and not has_shell(caller):
            raise Conflict(
                "That would leave no admin who can sign in. First give an admin a password, "
                "with passwords allowed and an invitation link"
            )
        return
    any_password = sa.select(passwords.c.user_id).filter_by(tenant=caller.tenant.slug).limit(1)
    # The operator may set up a tenant that never has passwords.
    if has_shell(caller) and tx.execute(any_password).first() is None:
        return
    if best_way_in(admins, replace(after, required_groups=())) is WayIn.SIGN_IN:
        seen = {group for each in admins if each.identity for group in each.identity.last_sign_in["groups"]}
        raise Conflict(
            "That would leave no admin who can sign in: with this groups claim and these scopes, none has "
            "signed in as a member of the required groups. Names match exactly. "
            f"The admins' groups were: {', '.join(sorted(seen)[:20]) or 'none'}"
        )
    raise Conflict("Keep passwords on until an admin has signed in through this provider")


def _issuer_and_query(typed: str, before: Provider | None) -> dict[str, str | None]:
    """Split what was given as the issuer, which is as often the address of its discovery document."""
    address, _, query = typed.strip().partition("?")
    issuer = address.removesuffix(_DISCOVERY)
    if "#" in typed or (query and issuer == address and not query.startswith("appid=")):
        raise Invalid("An issuer has no query and no fragment")
    if before and typed.strip() == before.issuer:
        return {"issuer": issuer}
    return {"issuer": issuer, "discovery_query": fields.line(query, "query", 500) if query else None}


def _tidied(given: Provider) -> Provider:
    issuer = issuer_name(given.issuer)
    web_url(issuer)
    provider = replace(
        given,
        issuer=issuer,
        client_id=fields.line(given.client_id, "client id", 500),
        label=fields.line(given.label, "label", 60),
        scopes=[fields.line(scope, "scope") for scope in fields.words(given.scopes)],
        create_for=fields.domains_or_any(given.create_for),
        trusted_domains=[fields.domain(each) for each in fields.words(given.trusted_domains)],
        required_groups=[_group(group) for group in given.required_groups],
        email_claim=fields.line(given.email_claim, "email claim"),
        groups_claim=fields.line(given.groups_claim, "groups claim"),
        teams=[[_group(group), fields.team_name(team)] for group, team in given.teams],
        roles=[[_group(group), fields.role(role).value] for group, role in given.roles],
        attributes=[
            [fields.attribute_name(name), fields.line(claim, "claim")] for name, claim in given.attributes
        ],
    )
    if len(provider.attributes) > fields.MOST_ATTRIBUTES:
        raise Invalid(f"A person can have at most {fields.MOST_ATTRIBUTES} attributes")
    if not 1 <= provider.sign_in_days <= MOST_SIGN_IN_DAYS:
        raise Invalid(f"A sign-in lasts from 1 to {MOST_SIGN_IN_DAYS} days")
    if issuer == GOOGLE and fields.ANY_DOMAIN in provider.create_for:
        raise Invalid("Anyone in the world can sign in at Google: create accounts for named domains only")
    return provider


def _group(value: str) -> str:
    return fields.text(value, "group", 500)
