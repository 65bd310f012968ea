"""Which account a provider's claims sign in to, and what they change in it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any

from cuecard.accounts import fields
from cuecard.accounts.credentials.lockout import another_admin_can_sign_in
from cuecard.accounts.credentials.revocation import sign_out_everywhere
from cuecard.accounts.credentials.tables import identities
from cuecard.accounts.directory import user_by_email, user_by_id
from cuecard.accounts.permissions import Caller
from cuecard.accounts.provisioning.ownership import provisioned_user_id, without_owned
from cuecard.accounts.records import Role, Tenant, UserRecord
from cuecard.accounts.users import Edit, add_user, update_user
from cuecard.errors import Forbidden
from cuecard.sign_in.sso.groups import groups_in
from cuecard.sign_in.sso.providers import Provider, forget_links
from cuecard.storage.database import Transaction
from cuecard.storage.revisions import Topic
from cuecard.storage.schema import now
from cuecard.tokens.handovers import record_handover
from cuecard.tokens.outside.claims import GOOGLE, claim, email_in, email_verified, name_in
from cuecard.tokens.outside.identities import Identity, link, linked_user_id, require_unlinked

ProviderClaims = Mapping[str, Any]

# Mapping a claim to one of these names fills the record's own field, and not a second one beside it.
_FIELDS = {
    "name": "name",
    "language": "language",
    "timezone": "timezone",
    "time_zone": "timezone",
    "tz": "timezone",
}


@dataclass(frozen=True)
class Admission:
    identity: Identity
    linked: bool
    user: UserRecord | None  # none if the account is yet to be made
    email: str
    edit: Edit
    groups: set[str]

    @property
    def record(self) -> list[tuple[str, str]]:
        """What the account would hold, for a person to read."""
        teams = ", ".join(dict.fromkeys(self.edit.teams or ()))
        lines = [("Email", self.email), ("Name", self.edit.name), ("Role", self.edit.role), ("Teams", teams)]
        zone = [("Time zone", self.edit.timezone)] if self.edit.timezone else []
        attributes = [each for each in self.edit.attributes.items() if each[0].lower() not in _FIELDS]
        return [(name, str(value or "none")) for name, value in [*lines, *zone, *attributes]]


def decide(tx: Transaction, tenant: str, provider: Provider, claims: ProviderClaims) -> Admission:
    """Work out what a sign-in would do, or raise its refusal. Changes nothing."""
    groups = groups_in(provider, claims)
    if provider.required_groups and groups.isdisjoint(provider.required_groups):
        raise Forbidden("You are not in a group that may sign in here. Ask an admin")
    identity = Identity(tenant, provider.source, provider.issuer, claims["sub"])
    email = _proven_email(provider, claims)
    holder = user_by_email(tx, tenant, email) if email else None
    user_id = linked_user_id(tx, identity)
    # Entra's subject differs for each app, so its `oid` is what provisioning can know a person by.
    known_id = user_id or provisioned_user_id(tx, tenant, (claims["sub"], claims.get("oid")), email, holder)
    user = user_by_id(tx, tenant, known_id) if known_id else holder
    if user is None:
        email = _new_account_email(provider, claims, email)
    else:
        if not user.active:
            raise Forbidden("Your account is disabled. Ask an admin")
        if user_id is None:
            require_unlinked(tx, identity, user)
        # A new address follows its owner, unless another account has it.
        email = email if email and holder is None else user.email
    mapped = {name: _text(claim(claims, source)) for name, source in provider.attributes}
    own = {_FIELDS[name.lower()]: value for name, value in mapped.items() if name.lower() in _FIELDS}
    edit = Edit(
        email=email,
        name=fields.if_valid(fields.person_name, own.get("name") or name_in(claims)),
        role=_role(provider, groups, user),
        teams=_teams(provider, groups, user),
        timezone=fields.if_valid(
            fields.timezone, own.get("timezone", None if user else claims.get("zoneinfo"))
        ),
        language=fields.if_valid(fields.language, own.get("language")),
        attributes={
            name: None
            if name.lower() in _FIELDS
            else fields.if_valid(partial(fields.attribute_value, name), value)
            for name, value in mapped.items()
        },
    )
    if user:
        edit = without_owned(tx, tenant, user, edit)
        email = edit.email or email
    demotes_admin = user and user.role is Role.ADMIN and edit.role != Role.ADMIN
    if user and demotes_admin and not another_admin_can_sign_in(tx, tenant, user.id):
        edit = replace(edit, role=user.role)
    return Admission(identity, user_id is not None, user, email, edit, groups)


def admit(tx: Transaction, tenant: Tenant, provider: Provider, claims: ProviderClaims) -> UserRecord:
    decision = decide(tx, tenant.slug, provider, claims)
    rules = Caller.operator(tenant, "oauth", "company sign-in")
    if decision.user is None:
        user = add_user(rules, tx, decision.email, decision.edit)
    else:
        user = update_user(rules, tx, decision.user.email, decision.edit)
    if decision.user and not decision.linked:
        # A link left to an earlier provider would let whoever controls that one back in unseen.
        forget_links(tx, tenant=tenant.slug, user_id=user.id)
        record_handover(tx, tenant.slug, user.id, f"First company sign-in through {provider.issuer}")
        sign_out_everywhere(rules, tx, [user.id])
    if not decision.linked:
        link(rules, tx, decision.identity, user)
    _renew(tx, provider, decision)
    tx.changed(tenant.slug, Topic.USER, user.id)
    return user


def _renew(tx: Transaction, provider: Provider, decision: Admission) -> None:
    """Start the person's sign-in period again, and record their groups for the lockout rule."""
    seen = {
        "groups": sorted(decision.groups),
        "groups_claim": provider.groups_claim,
        "scopes": provider.scopes,
    }
    linked = identities.update().filter_by(**asdict(decision.identity))
    tx.execute(linked.values(lapses_at=now() + timedelta(days=provider.sign_in_days), last_sign_in=seen))


def _proven_email(provider: Provider, claims: ProviderClaims) -> str | None:
    email = email_in(claims, provider.email_claim)
    if email is None:
        return None
    domain, verified = email.partition("@")[2], email_verified(claims, provider.email_claim)
    # A personal Google account can carry a work address, still "verified" after its owner has left.
    if provider.issuer == GOOGLE and domain != "gmail.com" and not claims.get("hd"):
        return None
    return email if verified or (verified is None and domain in provider.trusted_domains) else None


def _new_account_email(provider: Provider, claims: ProviderClaims, proven: str | None) -> str:
    if proven is None:
        given = email_in(claims, provider.email_claim)
        if given is None:
            raise Forbidden(
                f"Your company's provider sent no email address in the claim {provider.email_claim}"
            )
        refusal = f"Your company's provider has not verified that {given} is yours. Ask an admin"
        if "/realms/" in provider.issuer:
            refusal += ". In Keycloak, people from LDAP count as verified only with Trust Email turned on"
        raise Forbidden(refusal)
    if {fields.ANY_DOMAIN, proven.partition("@")[2]}.isdisjoint(provider.create_for):
        raise Forbidden(f"{proven} has no account here. Ask an admin to add you")
    return proven


def _role(provider: Provider, groups: set[str], user: UserRecord | None) -> Role:
    """Return the highest role that the groups give. A role that no group is mapped to is kept."""
    roles = [Role.MEMBER, *(Role(role) for group, role in provider.roles if group in groups)]
    if user and all(role != user.role for _, role in provider.roles):
        roles.append(user.role)
    return max(roles, key=list(Role).index)


def _teams(provider: Provider, groups: set[str], user: UserRecord | None) -> list[str]:
    """Return the person's teams after this sign-in. Unmapped teams are kept, and so is their order."""
    given = [team for group, team in provider.teams if group in groups]
    lost = {fields.fold(team) for _, team in provider.teams} - set(map(fields.fold, given))
    return [team.name for team in (user.teams if user else ()) if fields.fold(team.name) not in lost] + given


def _text(value: object) -> str:
    values = value if isinstance(value, list) else [value]
    plain = [each for each in values if isinstance(each, str | int | float)]
    return ", ".join(str(each).lower() if isinstance(each, bool) else str(each) for each in plain)
