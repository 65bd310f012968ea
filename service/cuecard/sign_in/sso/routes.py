"""The two routes of company sign-in: the redirect to the provider, and its callback."""

import json
import secrets
from typing import Any
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute

from cuecard.accounts.permissions import Permission
from cuecard.accounts.records import Tenant
from cuecard.accounts.tenants import find_tenant
from cuecard.errors import Conflict, CuecardError, Forbidden, NotFound
from cuecard.services import Services
from cuecard.sign_in.failures import record_failure
from cuecard.sign_in.sessions import Cookie, Sessions, sign_in_url
from cuecard.sign_in.sso.admission import admit, decide
from cuecard.sign_in.sso.attempts import LIFETIME, Attempt, Purpose
from cuecard.sign_in.sso.oidc import RelyingParty
from cuecard.sign_in.sso.providers import Provider, callback_path, find_provider
from cuecard.sign_in.throttle import network
from cuecard.tokens.outside.claims import email_in
from cuecard.web.fetch import Fetcher
from cuecard.web.pages import Pages, local_path, notice, page, redirect
from cuecard.web.ratelimit import RateLimit

START = "/sso/start"
# Each step writes to the database. A whole office may share one address.
STEPS_A_MINUTE = 6_000

_CHANGED = "The settings of company sign-in changed meanwhile. Start again"


def start_url(tenant: str, next_path: str, *, trial: bool = False) -> str:
    """Return the URL that starts a sign-in. An admin's trial only shows what the provider sends."""
    return f"{START}?{urlencode({'tenant': tenant, 'next': next_path} | ({'trial': '1'} if trial else {}))}"


def sso_routes(services: Services) -> list[BaseRoute]:
    broker, pages = Broker(services), Pages(services.url)
    return [pages.route(START, broker.start), pages.route(callback_path("{tenant}"), broker.callback)]


class Broker:
    def __init__(self, services: Services) -> None:
        self._url, self._database, self._vault = services.url, services.database, services.vault
        self._services, self._sessions = services, Sessions(services)
        fetcher = Fetcher.of(services.settings)
        self._party = RelyingParty(fetcher, services.authenticator.key_sets, services.vault)
        self._steps = RateLimit(STEPS_A_MINUTE, "address")
        self._cookie = Cookie("cuecard-sso", services.url)

    async def start(self, request: Request) -> Response:
        self._steps.count(network(request))
        query = request.query_params
        # The provider sends people back to the public URL, so the cookie must be set there.
        # Once only: behind some proxies, the Host never looks like the public one.
        if request.headers.get("host") != self._url.partition("://")[2] and "moved" not in query:
            return redirect(f"{self._url}{START}?{request.url.query}&moved=1")
        tenant, provider = await run_in_threadpool(self._provider, query.get("tenant", ""))
        purpose = Purpose(provider.issuer, local_path(query.get("next")), "trial" in query)
        # Kept if there is one, so that two tabs can sign in at once.
        browser = self._cookie.read(request)
        browser = browser if browser.isascii() and browser.isalnum() else secrets.token_hex(32)
        attempt = Attempt(self._vault, tenant.slug, secrets.token_urlsafe(32), browser)
        proofs = attempt.proofs(self._url + callback_path(tenant.slug))
        response = redirect(await self._party.authorization_url(provider, proofs))
        await run_in_threadpool(self._begin, request, attempt, purpose)
        self._cookie.set(response, browser, LIFETIME)
        return response

    async def callback(self, request: Request) -> Response:
        self._steps.count(network(request))
        tenant, provider = await run_in_threadpool(self._provider, request.path_params["tenant"])
        answer = dict(request.query_params)
        attempt = Attempt(self._vault, tenant.slug, answer.get("state", ""), self._cookie.read(request))
        again = sign_in_url("/", tenant.slug)
        try:
            purpose = await run_in_threadpool(self._finish, attempt)
            again = purpose.next_path if purpose.trial else sign_in_url(purpose.next_path, tenant.slug)
            if purpose.issuer != provider.issuer:
                raise Conflict(_CHANGED)
            claims = await self._party.claims(
                provider, attempt.proofs(self._url + callback_path(tenant.slug)), answer
            )
            if purpose.trial:
                return await run_in_threadpool(self._report, request, tenant, provider, claims, purpose)
            return await run_in_threadpool(self._sign_in, tenant, provider, claims, purpose)
        except CuecardError as error:
            return notice(
                "Company sign-in did not work", error.message, error.status, link=("Go back", again)
            )

    def _provider(self, slug: str) -> tuple[Tenant, Provider]:
        with self._database.read() as tx:
            tenant = find_tenant(tx, slug.strip().lower())
            provider = find_provider(tx, tenant.slug) if tenant else None
        if tenant is None or provider is None:
            raise NotFound("That organisation has no company sign-in")
        return tenant, provider

    def _begin(self, request: Request, attempt: Attempt, purpose: Purpose) -> None:
        if purpose.trial:
            self._require_admin(request, attempt.tenant)
        with self._database.write(None) as tx:
            attempt.begin(tx, purpose)

    def _finish(self, attempt: Attempt) -> Purpose:
        with self._database.write(None) as tx:
            return attempt.finish(tx)

    def _sign_in(
        self, tenant: Tenant, provider: Provider, claims: dict[str, Any], purpose: Purpose
    ) -> Response:
        try:
            with self._database.write(tenant.slug) as tx:
                if find_provider(tx, tenant.slug) != provider:
                    raise Conflict(_CHANGED)
                user = admit(tx, tenant, provider, claims)
                return self._sessions.start(tx, tenant, user, purpose.next_path, "sso")
        except (Forbidden, Conflict) as error:
            who = email_in(claims, provider.email_claim) or claims["sub"]
            record_failure(self._services, tenant.slug, who, method="sso", reason=error.message)
            raise

    def _report(
        self, request: Request, tenant: Tenant, provider: Provider, claims: dict[str, Any], purpose: Purpose
    ) -> Response:
        self._require_admin(request, tenant.slug)
        values: dict[str, Any] = {"claims": _shown(claims), "back": purpose.next_path, "refusal": None}
        try:
            with self._database.read() as tx:
                decision = decide(tx, tenant.slug, provider, claims)
            values |= {"new": decision.user is None, "record": decision.record}
        except (Forbidden, Conflict) as error:
            values["refusal"] = error.message
        return page("sign_in/sso/trial.html", values)

    def _require_admin(self, request: Request, tenant: str) -> None:
        caller = self._sessions.caller(request)
        if caller is None or caller.tenant.slug != tenant:
            raise Forbidden("Sign in as an admin of this organisation to try its company sign-in")
        caller.require(Permission.MANAGE_SETTINGS)


def _shown(claims: dict[str, Any]) -> list[tuple[str, str]]:
    return [(json.dumps(name)[1:-1], json.dumps(value)) for name, value in sorted(claims.items())]
