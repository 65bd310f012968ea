"""An app and a person going through sign-in over plain HTTP."""

import html
import re
import secrets
from dataclasses import asdict
from datetime import timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
import jwt
from argon2 import PasswordHasher
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from cuecard.accounts.credentials.passwords import set_password
from cuecard.accounts.credentials.tables import sso_providers
from cuecard.accounts.directory import get_user
from cuecard.accounts.users import Edit, add_user
from cuecard.audit.tables import audit_log
from cuecard.sign_in.sso.providers import Provider
from cuecard.storage.schema import now

EMAIL, PASSWORD = "ada@acme.example", "correct horse battery"
CALLBACK = "http://127.0.0.1:7777/callback"
MCP = "/t/default/mcp"
DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"

# A hash names its own cost, so checking this one is quick.
CHEAP_HASHER = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)
_HASH = CHEAP_HASHER.hash(PASSWORD)


def add_person(site, email=EMAIL, tenant="default", **fields):
    with site.operating(tenant) as (operator, tx):
        add_user(operator, tx, email, Edit(**{"name": "Ada Okafor"} | fields))
        set_password(operator, tx, get_user(tx, tenant, email), _HASH)


def add_provider(site, **settings):
    """Company sign-in, as far as the sign-in page can tell."""
    provider = Provider("https://id.acme.example", "cuecard", label="Okta", **settings)
    with site.operating() as (_, tx):
        tx.insert(sso_providers, {"tenant": "default", **asdict(provider)})


def set_back(site, column, **ago):
    """Move a time into the past, in every row that has one."""
    with site.database.write(None) as tx:
        tx.execute(
            column.table.update().where(column.is_not(None)).values({column: now() - timedelta(**ago)})
        )


def audit_entries(site):
    with site.database.read() as tx:
        return tx.execute(audit_log.select().order_by(audit_log.c.at)).all()


def words(reply):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", reply.text)).split())


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def claims(tokens):
    return jwt.decode(tokens["access_token"], options={"verify_signature": False})


def works(site, tokens, path=MCP):
    return site.rpc("prompts/list", token=tokens["access_token"], path=path).status_code == 200


def error_of(reply):
    return reply.status_code, reply.json().get("error")


def register(site, **metadata):
    usual = {"client_name": "Test App", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
    return site.http.post("/oauth/register", json=usual | metadata)


class Person(httpx2.Client):
    """A cookie jar that fills in forms."""

    def __init__(self, site, **options):
        super().__init__(base_url=site.url, timeout=60, verify=False, **options)

    def sign_in(self, url="/sign-in", email=EMAIL, password=PASSWORD, **fields):
        return self.post(url, data={"email": email, "password": password, **fields})

    def decide(self, url, decision="approve", **fields):
        if 'name="password"' in self.get(url).text:
            assert self.sign_in(url).status_code == 303
        return self.post(url, data={"decision": decision, **fields})


class App:
    def __init__(self, site, person, client_id=None, **metadata):
        self.site, self.person, self.verifier = site, person, secrets.token_urlsafe(48)
        self.registered = {"client_id": client_id} if client_id else register(site, **metadata).json()
        self.id = self.registered["client_id"]

    def url(self, **changes):
        """The authorization URL. A parameter set to None is left out."""
        parameters = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": CALLBACK,
            "state": "some state",
            "code_challenge": create_s256_code_challenge(self.verifier),
            "code_challenge_method": "S256",
            "resource": self.site.issuer.url + MCP,
            "scope": "prompts:read",
        }
        return f"/oauth/authorize?{urlencode(_given(parameters | changes), doseq=True)}"

    def code(self, form=None, **changes):
        reply = self.person.decide(self.url(**changes), **form or {})
        assert reply.status_code == 303, words(reply)
        return query_of(reply.headers["location"])["code"]

    def post(self, path, auth=None, **form):
        credentials = {"client_id": self.id, "client_secret": self.registered.get("client_secret")}
        return self.site.http.post(path, data=_given(credentials | form), auth=auth)

    def exchange(self, code, **changes):
        form = {"code": code, "redirect_uri": CALLBACK, "code_verifier": self.verifier}
        return self.post("/oauth/token", grant_type="authorization_code", **form | changes)

    def connect(self, form=None, **changes):
        reply = self.exchange(self.code(form, **changes), redirect_uri=changes.get("redirect_uri", CALLBACK))
        assert reply.status_code == 200, reply.text
        return reply.json()

    def refresh(self, tokens, **changes):
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        return self.post("/oauth/token", **form | changes)

    def poll(self, device):
        return self.post("/oauth/token", grant_type=DEVICE_GRANT, device_code=device["device_code"])


def _given(parameters):
    return {name: value for name, value in parameters.items() if value is not None}
