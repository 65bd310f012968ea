"""A throwaway Cuecard, filled with tenants, people and prompts."""

import os
import secrets
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import jwt
import sqlalchemy as sa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from benchmarks.load import Server, started
from benchmarks.workload import Person
from cuecard.accounts.credentials.tables import tokens
from cuecard.accounts.directory import users_where
from cuecard.accounts.importing.plan import import_people
from cuecard.accounts.importing.reading import read_people
from cuecard.accounts.tables import users
from cuecard.library.actions import Intent
from cuecard.library.actions.push_pull.push import Push, push
from cuecard.settings import Settings
from cuecard.storage.migrate import open_database
from cuecard.storage.schema import new_id, now, tenants
from cuecard.tokens.issuing import Token
from cuecard.tokens.keys import ALGORITHM, ensure_key, load_keys
from cuecard.tokens.resources import all_resources
from tests.support.postgres import Postgres
from tests.support.programs import free_port
from tests.support.site import Site, environment

DATABASES = ("SQLite", "PostgreSQL")
ADMIN = "admin@example.com"


def roster(count: int) -> bytes:
    rows = (f"p{n}@example.com,Person {n},member,Team {n % 10},Europe/Paris,Engineer" for n in range(count))
    return "\n".join(["Email,Name,Role,Teams,Time zone,Job title", *rows]).encode()


class Install(Site):
    @property
    def env(self) -> dict[str, str]:
        outside = {name: value for name, value in os.environ.items() if not name.startswith("CUECARD_")}
        raised = {f"CUECARD_{limit}_LIMIT": "100000000" for limit in ("RATE", "TENANT_RATE")}
        raised["CUECARD_METRICS_TOKEN"] = secrets.token_hex(16)
        return outside | environment(self.settings) | raised | {"CUECARD_URL": self.url}

    def serve(self) -> AbstractContextManager[Server]:
        port = self.http.base_url.port
        command = [sys.executable, "-m", "cuecard", "serve", "--port", str(port)]
        return started(command, port, self.settings.home_file("serve.log"), self.env)

    def peer_facts(self, tenant: str) -> dict:
        """Return what a peer needs in order to accept this install's tokens."""
        with self.database.read() as tx:
            key = load_keys(tx, self.issuer.vault)[0].private.public_key()
        return {
            "database": self.database.engine.url.database,
            "key": key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode(),
            "issuer": self.url,
            "path": f"/t/{tenant}/mcp",
        }

    def add_tenant(self, tenant: str, files: dict[str, str] | None = None) -> Person:
        """Returns its admin."""
        admin = Person("Admin", tenant, self.person(ADMIN, tenant, name="Admin"))
        if files:
            self.add_files(tenant, files)
        return admin

    def add_files(self, tenant: str, files: dict[str, str]) -> None:
        with self.acting(ADMIN, tenant) as (caller, tx):
            push(caller, tx, Intent(), Push(files))

    def copy_tenant(self, original: str, copies: list[str]) -> None:
        """Row by row, which is far quicker than pushing the same files to each."""
        with self.database.write(None) as tx:
            row = tx.execute(tenants.select().where(tenants.c.slug == original)).one()._asdict()
            tx.insert(tenants, [row | {"slug": slug} for slug in copies])
            for table in tenants.metadata.sorted_tables:
                if "tenant" in table.c and "tenant" in table.primary_key.c:
                    columns = [tenants.c.slug if each.name == "tenant" else each for each in table.c]
                    rows = sa.select(*columns).join_from(table, tenants, tenants.c.slug.in_(copies))
                    tx.execute(
                        table.insert().from_select(table.c.keys(), rows.where(table.c.tenant == original))
                    )

    def add_people(self, tenant: str, count: int) -> list[Person]:
        return self.add_roster(tenant, roster(count))

    def add_roster(self, tenant: str, people: bytes, signed_in: int | None = None) -> list[Person]:
        with self.operating(tenant) as (operator, tx):
            import_people(operator, tx, read_people(people))
        return self.sign_in(tenant, signed_in)

    def sign_in(self, tenant: str, count: int | None = None) -> list[Person]:
        """Issue a token to each member, or to the first few, in bulk."""
        with self.database.write(tenant) as tx:
            key, issued = load_keys(tx, self.issuer.vault)[0], now()
            people = users_where(tx, tenant, users.c.email != ADMIN)[:count]
            times = issued, issued + timedelta(days=1)
            made = [
                Token(tenant, new_id(), each.id, "Benchmark", None, ["prompts:read"], *times)
                for each in people
            ]
            tx.insert(tokens, [vars(token) for token in made])
        common = {
            "iss": self.url,
            "aud": list(all_resources(self.url, tenant)),
            "tenant": tenant,
            "client_id": "cuecard",
        }
        common |= {"iat": issued, "nbf": issued, "exp": times[1], "scope": "prompts:read"}

        def signed(token: Token) -> str:
            claims = common | {"sub": token.user_id, "sid": token.id, "jti": new_id()}
            return jwt.encode(claims, key.private, ALGORITHM, headers={"kid": key.id, "typ": "at+jwt"})

        return [
            Person(user.name, tenant, signed(token), user.email, tuple(team.name for team in user.teams))
            for user, token in zip(people, made, strict=True)
        ]


@contextmanager
def new_install(database: str = "SQLite") -> Iterator[Install]:
    with ExitStack() as stack:
        home, url = Path(stack.enter_context(TemporaryDirectory(prefix="cuecard-bench-"))), None
        if database == "PostgreSQL":
            postgres = stack.enter_context(closing(Postgres(durable=True)))
            url = postgres.url(postgres.create())
        settings = Settings(home, url, secrets.token_hex(32), f"http://127.0.0.1:{free_port()}")
        install = Install(settings, stack.enter_context(closing(open_database(settings))))
        ensure_key(install.database, install.issuer.vault)
        with install.http:
            yield install


@contextmanager
def copy_of(original: Install) -> Iterator[Install]:
    """Yield a copy of an install on SQLite. It has the same URL and keys, so the same tokens work."""
    with TemporaryDirectory(prefix="cuecard-bench-") as home:
        file = Path(original.database.engine.url.database)
        with (
            closing(sqlite3.connect(file)) as source,
            closing(sqlite3.connect(Path(home, file.name))) as copy,
        ):
            source.backup(copy)
        settings = replace(original.settings, home=Path(home))
        with closing(open_database(settings)) as database, (install := Install(settings, database)).http:
            yield install
