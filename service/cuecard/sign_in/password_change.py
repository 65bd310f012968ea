"""Changing one's own password, which takes the current one."""

from starlette.responses import Response

from cuecard.accounts.credentials import passwords
from cuecard.accounts.permissions import Caller
from cuecard.errors import Invalid
from cuecard.services import Services
from cuecard.sign_in.sessions import Sessions
from cuecard.sign_in.sso.providers import sign_in_options
from cuecard.sign_in.throttle import Throttle

GUESSES = Throttle("wrong current passwords", 10)
_WRONG = "That is not your current password"


def change_password(services: Services, caller: Caller, current: str, new: str, next_path: str) -> Response:
    """Change the caller's password, which ends their browser sessions. The response starts a new one."""
    database, tenant, user = services.database, caller.tenant.slug, caller.account
    with database.write(None) as tx:
        sign_in_options(tx, tenant).require_passwords()
        GUESSES.count(tx, services.vault, tenant, user.id)
        before = passwords.stored_hash(tx, tenant, user.id)
    if not passwords.password_matches(before, current):
        raise Invalid(_WRONG)
    hashed = passwords.hash_password(new)
    with database.write(tenant) as tx:
        # An admin may have reset it while it was being checked.
        if passwords.stored_hash(tx, tenant, user.id) != before:
            raise Invalid(_WRONG)
        GUESSES.forgive(tx, services.vault, tenant, user.id)
        passwords.set_password(caller, tx, user, hashed)
        return Sessions(services).start(tx, caller.tenant, user, next_path, "password")
