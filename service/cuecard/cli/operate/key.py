"""`cuecard key`."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from cuecard.cli import output
from cuecard.cli.operator import database, own_vault
from cuecard.storage.database import Transaction
from cuecard.tokens.keys import add_key, load_keys, remove_key
from cuecard.tokens.vault import Vault


@contextmanager
def on_install() -> Iterator[tuple[Transaction, Vault]]:
    """Open a write that belongs to no tenant, after checking that the secret key is the database's."""
    with database() as opened:
        vault = own_vault(opened)
        with opened.write(None, exclusive=True) as tx:
            yield tx, vault


@click.group()
def key() -> None:
    """List, rotate and remove the keys that sign tokens."""


@key.command("list")
def list_() -> None:
    """List the keys, newest first."""
    with database() as opened:
        vault = own_vault(opened)
        with opened.read() as tx:
            keys = load_keys(tx, vault)
    rows = [(k.id, f"{k.created_at:%Y-%m-%d %H:%M}", "signs" if k is keys[0] else "verifies") for k in keys]
    output.table(["Id", "Made (UTC)", "Use"], rows)


@key.command()
def rotate() -> None:
    """Sign with a new key from now on. Older keys still verify, so nobody is signed out."""
    with on_install() as (tx, vault):
        made = add_key(tx, vault)
    output.note("New tokens are signed with this key. Existing ones still work.")
    output.result(made.id)


@key.command()
@click.argument("key_id", metavar="ID")
def remove(key_id: str) -> None:
    """Stop accepting what an older key signed. Apps refresh by themselves; personal tokens must be remade."""
    with on_install() as (tx, vault):
        remove_key(tx, vault, key_id)
    output.note(f"Removed {key_id}")
