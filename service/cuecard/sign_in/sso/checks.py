"""Tries a provider's settings as far as can be done without a person signing in."""

import secrets
from dataclasses import dataclass, replace

from anyio import from_thread

from cuecard.accounts.credentials.lockout import has_shell
from cuecard.accounts.permissions import Permission
from cuecard.context import Context
from cuecard.errors import CuecardError, Invalid
from cuecard.sign_in.sso.oidc import Proofs, RelyingParty, error_code
from cuecard.sign_in.sso.providers import Provider, callback_path, find_provider
from cuecard.tokens.outside.key_sets import KeySets, usable_keys
from cuecard.tokens.vault import Vault
from cuecard.web.fetch import Fetcher


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


def run_checks(context: Context, provider: Provider) -> list[Check]:
    """Run `check_provider` from a request's thread."""
    services = context.services
    fetcher = Fetcher.of(services.settings)
    return from_thread.run(check_provider, fetcher, services.vault, provider, redirect_uri_of(context))


def redirect_uri_of(context: Context) -> str:
    return context.services.url + callback_path(context.caller.tenant.slug)


def try_new_secret(
    context: Context, secret: str | None, issuer: str | None, client_id: str | None, passwords: bool | None
) -> None:
    """Test a new client secret if passwords are off, since a wrong one would lock everyone out.

    The arguments are those of an edit, in which None leaves a setting as it is.
    """
    if secret is None or has_shell(context.caller):
        return
    context.caller.require(Permission.MANAGE_SETTINGS)
    with context.read() as tx:
        saved = find_provider(tx, context.caller.tenant.slug)
    if saved is None or (saved.passwords if passwords is None else passwords):
        return
    if issuer not in (None, saved.issuer) or client_id not in (None, saved.client_id):
        return  # with passwords off, `set_provider` refuses that whatever the secret
    sealed = context.services.vault.seal(secret.strip()) if secret.strip() else None
    last = run_checks(context, replace(saved, sealed_secret=sealed))[-1]
    if not last.passed:
        raise Invalid(f"The new secret was not saved. {last.detail}")


async def check_provider(
    fetcher: Fetcher, vault: Vault, provider: Provider, redirect_uri: str
) -> list[Check]:
    """Run the checks in order, up to the first that fails. Nothing comes from a cache."""
    party, checks = RelyingParty(fetcher, KeySets(fetcher), vault), []
    try:
        name = "Discovery"
        discovery = await party.discover(provider)
        checks.append(Check(name, True, f"People sign in at {discovery.authorization_endpoint}"))
        name = "Signing keys"
        keys = await usable_keys(fetcher, discovery.jwks_uri)
        checks.append(Check(name, True, f"{len(keys)} usable"))
        name = "Client"
        checks.append(Check(name, True, await _try_client(party, provider, redirect_uri)))
    except CuecardError as error:
        checks.append(Check(name, False, error.message))
    return checks


async def _try_client(party: RelyingParty, provider: Provider, redirect_uri: str) -> str:
    """Offer a code that was never issued, and see whether the provider objects to it or to the client."""
    made_up = secrets.token_hex(32)
    reply = await party.redeem(provider, Proofs(redirect_uri, "", "", made_up), made_up)
    code = error_code(reply.json().get("error"))
    if reply.status == 401 or code in ("invalid_client", "unauthorized_client"):
        raise Invalid(f"The provider refuses the client id or secret ({code})")
    if code != "invalid_grant":
        raise Invalid(f"The provider's token endpoint answered {reply.status} ({code})")
    return "The provider has no objection to the client id or secret"
