"""`cuecard backup`, `restore` and `unlock-passwords`."""

from contextlib import closing
from pathlib import Path
from typing import IO

import click

from cuecard.accounts.credentials import passwords
from cuecard.accounts.tenants import choose_tenant
from cuecard.cli import output
from cuecard.cli.files import creating, file_argument, force_option
from cuecard.cli.operator import database as local_database
from cuecard.cli.operator import local_settings, showing_cause
from cuecard.operations import archive
from cuecard.operations.backup import back_up
from cuecard.operations.restore import restore as load
from cuecard.prompts.wording import counted
from cuecard.settings import Settings
from cuecard.storage.database import Database


@click.command()
@file_argument
@force_option
def backup(file: Path, force: bool) -> None:
    """Copy the whole database to FILE (- for stdout). The server may keep running.

    The secret key is not in the copy, and restoring needs it: keep it somewhere else.
    """
    settings = local_settings()
    # Not migrated first, so that the copy taken before an upgrade suits the old program too.
    with showing_cause(), closing(Database(settings)) as db, creating(file, force) as stream, db.read() as tx:
        count = back_up(tx, stream)
    key = None if settings.secret_key or settings.database_url else settings.home / "secret-key"
    output.note(f"Copied {count:,} rows. Restoring them also needs {key or 'CUECARD_SECRET_KEY'}")


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option(
    "--keep-sign-ins",
    is_flag=True,
    help="Keep sessions, tokens, links and passwords working. For a planned move from a stopped server.",
)
def restore(file: IO[bytes], keep_sign_ins: bool) -> None:
    """Load a backup or a tenant's export (- for stdin) into an empty SQLite or PostgreSQL database.

    All of it is loaded, or none. A backup needs the secret key of the install that it came from.
    Everyone is signed out, their tokens and links end, and passwords are locked until `unlock-passwords`.
    """
    header, records = archive.read(file)
    with showing_cause(), closing(Database(Settings())) as database:
        count = load(database, header, records, keep_sign_ins=keep_sign_ins)
        with database.read() as tx:
            locked = passwords.count_locked(tx)
    output.note(f"Restored {count:,} rows from the {header.cuecard} of {header.made_at:%Y-%m-%d %H:%M} UTC")
    if header.cuecard == "backup" and not keep_sign_ins:
        output.note(
            "Every session, token and link has ended: people sign in again, and scripts need new tokens."
        )
    output.note(
        "Before you start the server, repeat what was done since then: disable or erase whoever left, "
        "lower roles, reset stolen passwords, suspend tenants, and remove leaked keys, issuers and webhooks. "
        "See: cuecard user list"
    )
    if locked:
        output.note("Until then no password works. When you have done that, run: cuecard unlock-passwords")


@click.command("unlock-passwords")
@click.option("--tenant", metavar="SLUG", help="Only this tenant's. Default: every tenant's.")
def unlock_passwords(tenant: str | None) -> None:
    """Let passwords work again after a restore. First disable whoever has left since the backup."""
    with local_database() as database, database.write(None) as tx:
        count = passwords.unlock(tx, choose_tenant(tx, tenant).slug if tenant else None)
    output.note(f"Unlocked {counted(count, 'password')}")
