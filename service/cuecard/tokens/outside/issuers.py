"""The issuers whose tokens a tenant accepts: adding, listing and removing them."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import sqlalchemy as sa

from cuecard import audit
from cuecard.accounts import fields
from cuecard.accounts.credentials.tables import identities
from cuecard.accounts.permissions import Caller, Permission, Scope
from cuecard.errors import Conflict, Invalid, NotFound
from cuecard.storage.database import Transaction
from cuecard.storage.revisions import Topic
from cuecard.tokens.issuing import Issuer
from cuecard.tokens.outside import keys
from cuecard.tokens.outside.claims import GOOGLE, canonical_issuer, issuer_name
from cuecard.tokens.outside.tables import outside_issuers
from cuecard.tokens.vault import Vault
from cuecard.web.fetch import web_url

_OKTA_ORG_SERVER = re.compile(r"https://[^/]+\.(okta|oktapreview|okta-emea)\.com/?")


@dataclass(frozen=True)
class OutsideIssuer:
    name: str  # the first of `issuers`
    issuers: Sequence[str]
    audiences: Sequence[str]
    link_claim: str
    scopes: Sequence[str]  # the most that a token can ask for
    jwks_url: str | None
    public_key: str | None
    sealed_secret: str | None = field(repr=False)
    algorithm: str | None
    create_for: Sequence[str] = ()  # email domains, or ANY_DOMAIN, that get an account on first use

    @property
    def source(self) -> str:
        """The `source` of its rows in `identities`."""
        return f"issuer:{self.name}"

    @property
    def shown(self) -> dict[str, Any]:
        kind = "public key" if self.public_key else "shared secret"
        values = {name: getattr(self, name) for name in ("issuers", "audiences", "link_claim", "scopes")}
        return values | {"key": self.jwks_url or f"{kind} ({self.algorithm})", "create_for": self.create_for}

    def creates(self, email: str) -> bool:
        return not {fields.ANY_DOMAIN, email.partition("@")[2]}.isdisjoint(self.create_for)

    def fixed_key(self, vault: Vault) -> keys.VerifyingKey:
        """Return the stored key of an issuer that has no JWKS URL."""
        if self.public_key is not None:
            return keys.public_key(self.public_key, self.algorithm)
        return keys.secret_key(vault.unseal(self.sealed_secret or ""), self.algorithm)


def issuers_of(tx: Transaction, tenant: str) -> dict[str, OutsideIssuer]:
    """Return the tenant's issuers, keyed by each `iss` that they use."""
    columns = [column for column in outside_issuers.c if column.name != "tenant"]
    rows = tx.execute(sa.select(*columns).filter_by(tenant=tenant).order_by(outside_issuers.c.name))
    found = [OutsideIssuer(**row._asdict()) for row in rows]
    return {name: issuer for issuer in found for name in issuer.issuers}


def list_issuers(caller: Caller, tx: Transaction) -> list[OutsideIssuer]:
    caller.require(Permission.MANAGE_SETTINGS)
    return [issuer for name, issuer in issuers_of(tx, caller.tenant.slug).items() if name == issuer.name]


def get_issuer(caller: Caller, tx: Transaction, name: str) -> OutsideIssuer:
    caller.require(Permission.MANAGE_SETTINGS)
    issuer = issuers_of(tx, caller.tenant.slug).get(canonical_issuer(name.strip()))
    if issuer is None:
        raise NotFound(f"{caller.tenant.slug} accepts no issuer spelled exactly {name!r}")
    return issuer


def add_issuer(
    caller: Caller,
    tx: Transaction,
    own: Issuer,
    issuers: Sequence[str],
    audiences: Sequence[str],
    *,
    jwks_url: str | None = None,
    public_key: str | None = None,
    secret: str | None = None,
    algorithm: str | None = None,
    link_claim: str = "email",
    scopes: Sequence[str] = (),
    create_for: Sequence[str] = (),
    replace: bool = False,
) -> OutsideIssuer:
    """Accept an issuer's tokens. `replace` changes one that has the same first `iss`, and keeps its links."""
    caller.require(Permission.MANAGE_SETTINGS)
    tenant, names = caller.tenant.slug, _names(issuers, own.url)
    if not audiences:
        raise Invalid("An audience is required, or tokens meant for any other service would work here")
    added = OutsideIssuer(
        name=names[0],
        issuers=names,
        audiences=[fields.text(audience, "audience", 500) for audience in audiences],
        link_claim=fields.line(link_claim, "link claim"),
        scopes=_scopes(scopes),
        create_for=fields.domains_or_any(create_for),
        algorithm=_algorithm(jwks_url, public_key, secret, algorithm),
        jwks_url=jwks_url,
        public_key=public_key and fields.text(public_key, "public key", 16_000),
        sealed_secret=secret and own.vault.seal(secret.strip()),
    )
    if GOOGLE in names and fields.ANY_DOMAIN in added.create_for:
        raise Invalid("Anyone can get a token from Google: create accounts for named domains only")
    for name, other in issuers_of(tx, tenant).items():
        if name in names and not (replace and other.name == added.name):
            raise Conflict(f"{tenant} already accepts {name}", code="issuer_exists", issuer=other.name)
    tx.put(outside_issuers, {"tenant": tenant, **asdict(added)})
    audit.record(tx, caller, "issuer.add", added.name, **added.shown)
    tx.changed(tenant, Topic.TENANT)
    return added


def remove_issuer(caller: Caller, tx: Transaction, name: str) -> None:
    issuer, tenant = get_issuer(caller, tx, name), caller.tenant.slug
    tx.execute(outside_issuers.delete().filter_by(tenant=tenant, name=issuer.name))
    tx.execute(identities.delete().filter_by(tenant=tenant, source=issuer.source))
    audit.record(tx, caller, "issuer.remove", issuer.name)
    tx.changed(tenant, Topic.TENANT)


def _names(issuers: Sequence[str], own_url: str) -> list[str]:
    names = list(dict.fromkeys(map(issuer_name, issuers)))
    if not names:
        raise Invalid("An issuer is required: the iss claim of the tokens")
    if own_url in names:
        raise Invalid(f"{own_url} is this server's own issuer")
    if any(map(_OKTA_ORG_SERVER.fullmatch, names)):
        raise Invalid(
            "Only Okta can verify the access tokens of its org server. "
            "Use a custom authorization server, such as https://example.okta.com/oauth2/default"
        )
    return names


def _scopes(scopes: Sequence[str]) -> list[str]:
    known = [scope.value for scope in Scope if scope is not Scope.DRY_RUN]  # these tokens never reach REST
    wanted = {Scope.READ.value, *(word.lower() for word in fields.words(scopes))}
    if unknown := wanted.difference(known):
        raise Invalid(f"{min(unknown)!r} is not a scope. Use {', '.join(known)}")
    return [scope for scope in known if scope in wanted]


def _algorithm(
    jwks_url: str | None, public_key: str | None, secret: str | None, named: str | None
) -> str | None:
    """Checks the key, and returns the one algorithm that it will be used with."""
    match jwks_url, public_key, secret:
        case str(url), None, None:
            web_url(url)
            if named:
                raise Invalid("A key set names its own algorithms: leave the algorithm out")
            return None
        case None, str(text), None:
            return keys.public_key(text, named).algorithm
        case None, None, str(text):
            return keys.secret_key(fields.text(text, "shared secret", 2_000), named).algorithm
    raise Invalid("Give exactly one of a JWKS URL, a public key and a shared secret")
