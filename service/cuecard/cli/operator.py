"""Opening this machine's install, for the commands that work on the database itself."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from cuecard.accounts.permissions import Caller
from cuecard.accounts.tenants import choose_tenant
from cuecard.cli import output
from cuecard.cli.target import other_server
from cuecard.errors import Invalid, Unavailable
from cuecard.settings import Settings
from cuecard.storage.database import Database, DatabaseUnavailable, Transaction
from cuecard.storage.install import public_url, recorded_url
from cuecard.storage.migrate import open_database, revision_of
from cuecard.tokens.issuing import Issuer
from cuecard.tokens.keys import add_key, ensure_key, load_keys
from cuecard.tokens.vault import Vault


@contextmanager
def showing_cause() -> Iterator[None]:
    """Report a database failure in the driver's own words, which only the operator may see."""
    try:
        yield
    except DatabaseUnavailable as error:
        raise Unavailable(f"Cannot use the database: {error.cause}") from None


@contextmanager
def database() -> Iterator[Database]:
    """Open this machine's install, creating or upgrading its database if need be."""
    settings = local_settings()
    is_new = settings.sqlite_file and not settings.sqlite_file.exists()
    with showing_cause(), closing(open_database(settings)) as opened:
        if is_new:
            output.note(f"There was no database, so a new one was made: {settings.sqlite_file}")
        yield opened


def local_settings() -> Settings:
    """Return the settings, unless the person seems to mean a server whose database is not here."""
    settings = Settings()
    other = other_server(settings)
    if other is None:
        return settings
    exists = settings.sqlite_file and settings.sqlite_file.exists()
    found = f"the one there belongs to {other.local_url or 'no server yet'}" if exists else "there is none"
    undo = "run `cuecard logout`" if other.named_by == "Your saved login" else f"unset {other.named_by}"
    raise Invalid(
        f"{other.named_by} is for {other.url}, but this command needs the server's own database. "
        f"It looked at {settings.sqlite_file}, and {found}. Nothing was changed.\n"
        "Run it on the server's machine with the server's settings. To work on this machine's own install, "
        + (f"set CUECARD_URL={other.local_url}" if other.local_url else undo)
    )


def served_at(settings: Settings) -> str | None:
    """Return the URL of this machine's install, if a server has ever run on it."""
    with showing_cause(), closing(Database(settings)) as opened, opened.read() as tx:
        return settings.public_url or (revision_of(tx) and recorded_url(tx))


def own_vault(opened: Database) -> Vault:
    """Return the install's vault, after checking the secret key against the database's signing key."""
    vault = Vault(opened.settings.secret())
    ensure_key(opened, vault)
    return vault


def own_issuer(tx: Transaction) -> Issuer:
    """Return the install's issuer. A wrong secret key fails here, before it seals or hashes anything."""
    settings = Settings()
    vault = Vault(settings.secret())
    if not load_keys(tx, vault):
        add_key(tx, vault)  # from now on the database can tell this secret key from another
    return Issuer(public_url(tx, settings), vault)


@contextmanager
def operating(slug: str | None) -> Iterator[tuple[Caller, Transaction]]:
    """Open a write as the operator, in that tenant."""
    with database() as opened:
        with opened.read() as tx:
            tenant = choose_tenant(tx, slug)
        with opened.write(tenant.slug) as tx:
            yield Caller.operator(tenant), tx
