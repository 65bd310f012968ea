"""What the first release stored of sign-in means the same, or is safer, after migration."""

from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa

from cuecard.accounts.credentials.lockout import WayIn, admins_of, best_way_in
from cuecard.sign_in.sso.providers import find_provider
from cuecard.storage.database import Database
from cuecard.storage.migrate import migrate, upgrade
from cuecard.storage.schema import now
from cuecard.tokens.issuing import live_token
from cuecard.tokens.outside.identities import lapses_at

AT = "'2026-01-01 00:00:00'"
ROWS = [
    f"users VALUES ('default', 'ada', 'ada@a.test', 'Ada', 'admin', 'UTC', '{{}}', true, {AT}, {AT}, '')",
    f"users VALUES ('default', 'bob', 'bob@a.test', 'Bob', 'member', 'UTC', '{{}}', false, {AT}, {AT}, '')",
    "teams VALUES ('default', 't1', 'Payments', 'payments')",
    *(
        "tokens (tenant, id, user_id, label, scopes, created_at, expires_at) "
        f"VALUES ('default', '{who}', '{who}', '', '[]', {AT}, '2999-01-01 00:00:00')"
        for who in ("ada", "bob")
    ),
    f"identities VALUES ('default', 'sso:app', 'https://id.test', '1', 'ada', {AT})",
    "sso_providers (tenant, issuer, client_id, label, passwords, sign_in_days, scopes, create_for, "
    "trusted_domains, required_groups, email_claim, groups_claim, teams, roles, attributes) "
    "VALUES ('default', 'https://id.test', 'app', 'Okta', false, 10, '[]', '[]', '[]', '[\"a\", \"b\"]', "
    "'email', 'groups', '[[\"pay\", \"PAYMENTS\"], [\"ops\", \"Ops\"]]', '[]', '[]')",
]


@pytest.mark.both_databases
def test_mappings_periods_and_the_disabled(backend, empty):
    with closing(Database(empty(backend, "s" * 32))) as database:
        with database.write(None) as tx:
            upgrade(tx, "0005")
            for row in ROWS:
                tx.execute(sa.text(f"INSERT INTO {row}".replace(":", r"\:")))
        migrate(database)
        with database.read() as tx:
            provider, admins = find_provider(tx, "default"), admins_of(tx, "default")
            assert provider.teams == [["pay", "Payments"], ["ops", "Ops"]]
            assert round((lapses_at(tx, "default", "ada") - now()) / timedelta(days=1)) == 10
            assert live_token(tx, "default", "ada") and not live_token(tx, "default", "bob")
    assert best_way_in(admins, provider) is WayIn.SIGN_IN
    assert best_way_in(admins, replace(provider, required_groups=["a"])) is WayIn.NONE
