"""A token's caller is remembered, and never outlives a change to what it rests on."""

import asyncio
import json

import pytest

from cuecard.accounts.credentials.tables import tokens
from cuecard.accounts.teams import all_teams, rename_team
from cuecard.accounts.tenants import update_tenant
from cuecard.accounts.users import Edit, update_user
from cuecard.admin.erasure import erase_user
from cuecard.admin.teams import delete_team
from cuecard.admin.tenant_deletion import delete_tenant
from cuecard.tokens.issuing import revoke_where
from cuecard.tokens.keys import add_key, load_keys, remove_key

SAM = "sam@example.com"


def editing(**fields):
    return lambda site, operator, tx: update_user(operator, tx, SAM, Edit(**fields))


def team(tx):
    return all_teams(tx, "acme")["sales"].id


def replace_key(site, operator, tx):
    (old,) = load_keys(tx, site.issuer.vault)
    add_key(tx, site.issuer.vault)
    remove_key(tx, site.issuer.vault, old.id)


# Each change, and what the next answer then holds.
CHANGES = {
    "revoked": (lambda site, operator, tx: revoke_where(operator, tx, tokens.c.id != ""), "been revoked"),
    "disabled": (editing(active=False), "is disabled"),
    "role": (editing(role="member"), '"role": "member"'),
    "teams": (editing(teams=["Risk"]), '"teams": ["Risk"]'),
    "team renamed": (lambda site, operator, tx: rename_team(operator, tx, team(tx), "Deals"), '["Deals"]'),
    "team deleted": (lambda site, operator, tx: delete_team(operator, tx, team(tx)), '"teams": []'),
    "erased": (lambda site, operator, tx: erase_user(operator, tx, SAM), "no longer exists"),
    "tenant renamed": (lambda site, operator, tx: update_tenant(operator, tx, name="Zenith"), "Zenith"),
    "tenant deleted": (lambda site, operator, tx: delete_tenant(tx, "acme"), "no longer exists"),
    "key removed": (replace_key, "not signed by a key"),
}


@pytest.fixture
def token(site):
    site.person("ada@example.com", "acme")
    return site.person(SAM, "acme", role="editor", teams=["Sales"])


@pytest.fixture(autouse=True)
def no_echo(monkeypatch):
    """The poll repeats a worker's own changes, and a late one would hide a change that was missed."""
    monkeypatch.setattr("cuecard.storage.watcher.Watcher._poll", lambda *_: [])


@pytest.mark.parametrize(("change", "expected"), CHANGES.values(), ids=CHANGES)
def test_the_next_request_sees_the_change(site, token, change, expected):
    def answer():
        return json.dumps(site.rpc("tools/call", {"name": "user-info"}, token).json())

    # The second request is answered from what the first one loaded, and the third from what the second kept.
    assert not any(expected in answer() for _ in range(3))
    with site.operating("acme") as (operator, tx):
        change(site, operator, tx)
    assert expected in answer()


def test_a_change_while_a_token_is_being_checked_is_not_missed(site, token, monkeypatch):
    authenticator = site.app.services.authenticator
    holder = authenticator._holder

    async def overtaken(*arguments):
        monkeypatch.setattr(authenticator, "_holder", holder)
        found = await holder(*arguments)
        await asyncio.to_thread(site.edit, SAM, "acme", active=False)
        return found

    monkeypatch.setattr(authenticator, "_holder", overtaken)
    assert site.rpc("prompts/list", token=token).is_success
    assert site.rpc("prompts/list", token=token).status_code == 401


def test_being_let_in_at_one_url_opens_no_other(site, token):
    assert site.rpc("prompts/list", token=token, path="/t/acme/mcp").is_success
    assert site.rpc("prompts/list", token=token, path="/t/default/mcp").status_code == 401


def test_a_padded_token_works_and_takes_no_memory(site, token):
    """One token has endless such spellings, and each could be as long as the limit on headers."""
    for spaces in (0, 60_000, 60_001):
        assert site.rpc("prompts/list", token=" " * spaces + token).is_success
    assert [header for header, _ in site.app.services.bearer._admitted] == [f"Bearer {token}".encode()]
