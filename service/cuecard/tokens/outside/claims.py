"""Reading the claims of other people's tokens, which each provider spells its own way."""

import re
from collections.abc import Mapping
from typing import Any

from cuecard.accounts import fields
from cuecard.errors import Invalid

GOOGLE = "https://accounts.google.com"

_ENTRA = re.compile(r"https://(login\.microsoftonline\.(com|us)|sts\.windows\.net)/")
_OKTA = re.compile(r"https://[^/]+\.(okta|oktapreview|okta-emea)\.com/")
_EVERY_DIRECTORY = re.compile(
    r"\{tenantid\}|^https://login\.microsoftonline\.\w+/(common|organizations|consumers)(/|$)", re.IGNORECASE
)


def canonical_issuer(issuer: str) -> str:
    """Return the spelling by which an issuer is compared. Only Google has more than one."""
    return GOOGLE if issuer == "accounts.google.com" else issuer


def issuer_name(value: str) -> str:
    """Check an issuer that an admin has entered."""
    issuer = canonical_issuer(fields.text(value, "issuer", 500))
    if _EVERY_DIRECTORY.search(issuer):
        raise Invalid(
            "That issuer stands for every Microsoft directory. "
            "Name your own: https://login.microsoftonline.com/DIRECTORY-ID/v2.0"
        )
    return issuer


def claim(claims: Mapping[str, Any], name: str) -> Any:
    """Find a claim by its whole name (Auth0's are URLs), else as a dotted path.

    A step may itself hold dots, as the client id does in Keycloak's resource_access.app.example.com.roles.
    """
    if name in claims:
        return claims[name]
    for key, value in claims.items():
        inside = isinstance(value, dict) and name.startswith(f"{key}.")
        if inside and (found := claim(value, name[len(key) + 1 :])) is not None:
            return found
    return None


def from_entra(claims: Mapping[str, Any]) -> bool:
    return "xms_edov" in claims or bool(_ENTRA.match(str(claims.get("iss"))))


def name_in(claims: Mapping[str, Any]) -> str:
    """Return the person's name, or an empty string."""
    whole = (
        strings(claims.get("name")),
        strings(claims.get("given_name")) + strings(claims.get("family_name")),
    )
    return next(filter(None, (" ".join(parts).strip() for parts in whole)), "")


def email_claims(claims: Mapping[str, Any], chosen: str) -> list[str]:
    """Return the claims in which an access token may name its user, best first.

    By default, none of Entra, Okta and Auth0 puts `email` in one. Only claims that the directory's admins
    control stand in for it: at other providers, people choose their own `preferred_username`.
    """
    if chosen != "email" or "email" in claims:
        return [chosen]
    if from_entra(claims) or {"tid", "oid"} <= claims.keys():
        guest = "idp" in claims and str(claims.get("tid")) not in str(claims["idp"])
        return [chosen] if guest else [chosen, "upn", "preferred_username"]
    if "uid" in claims or _OKTA.match(str(claims.get("iss"))):  # Okta's subject is the person's login
        return [chosen, "sub"]
    # An Auth0 Action adds claims under a URL of its author's choice. Anyone may sign up with any address.
    return [chosen, *(name for name in claims if name.endswith("/email") and f"{name}_verified" in claims)]


def strings(value: object) -> list[str]:
    """Read a claim that may be one string or a list of them."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def email_in(claims: Mapping[str, Any], name: str) -> str | None:
    value = claim(claims, name)
    # Lower-casing must not turn one address into another: the Kelvin sign becomes a plain k.
    if not isinstance(value, str) or "\N{KELVIN SIGN}" in value:
        return None
    return fields.if_valid(fields.email, value)


def email_verified(claims: Mapping[str, Any], name: str) -> bool | None:
    """What the provider says of the address in that claim, or None if it says nothing."""
    said = claims.get(f"{name}_verified")
    if said is None and email_in(claims, name) == email_in(claims, "email"):
        # Entra has no email_verified. Its optional xms_edov says that the directory owns the domain.
        said = claims.get("email_verified", claims.get("xms_edov"))
    return None if said is None else str(said).lower() in ("true", "1")
