"""The pages at which a person lets an app in. All of a flow's state is in its URL and the database."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlencode, urlsplit
from zoneinfo import ZoneInfo

from authlib.oauth2 import OAuth2Error
from starlette.requests import Request
from starlette.responses import Response

from cuecard.accounts.permissions import Caller, Permission, Scope
from cuecard.conflicts import fingerprint
from cuecard.errors import Conflict, CuecardError, Invalid, NotFound
from cuecard.oauth import redirects
from cuecard.oauth.access import GrantTerms, approve, asked_tenant
from cuecard.oauth.adapter import AppRequest
from cuecard.oauth.client_documents import Documents
from cuecard.oauth.clients import COMMAND_LINE, OAuthClient, Origin, find_client
from cuecard.oauth.code_grant import CodeGrant, S256Only
from cuecard.oauth.device_grant import answer_device, letters_of, waiting_device
from cuecard.oauth.server import Server
from cuecard.services import Services
from cuecard.sign_in.page import SignIn, form_page
from cuecard.sign_in.sessions import SIGN_OUT
from cuecard.sign_in.throttle import Throttle, network
from cuecard.storage.database import Transaction
from cuecard.tokens.handovers import own_handovers
from cuecard.web.exchange import exchange_of
from cuecard.web.pages import field, in_thread, notice, own_path

AUTHORIZE = "/oauth/authorize"
CODE_GUESSES = Throttle("wrong codes from one address", 300)
NO_SUCH_CODE = "That code is wrong, used or expired. Check it, or start again on your device"

# Acts on the person's decision. No approval is a refusal.
Responder = Callable[[Caller, Transaction, GrantTerms | None], Response]


@dataclass(frozen=True)
class ConsentRequest:
    """What an app asks of a person. A device has no redirect URI."""

    client: OAuthClient
    path: str | None
    scopes: Sequence[str]
    redirect_uri: str | None

    @property
    def shown(self) -> dict[str, object]:
        client, uri = self.client, self.redirect_uri
        local = uri is not None and redirects.is_local(uri)
        # A client id is public. Only a secret, or a site that gets the answer, shows who is using it.
        proven = bool(client.secret_digest or (uri and not local))
        return {
            "name": client.name,
            "self_named": client.origin == Origin.REGISTRATION,
            "proven": proven,
            "publisher": client.origin == Origin.DOCUMENT and uri and urlsplit(client.id).netloc,
            "everything": client is COMMAND_LINE,
            "wants_write": Scope.WRITE in self.scopes,
            "destination": uri and redirects.destination(uri),
            "local": local,
        }


class Consent:
    def __init__(self, services: Services, sign_in: SignIn, documents: Documents) -> None:
        self._services, self._database = services, services.database
        self._sign_in, self._documents = sign_in, documents

    async def authorize(self, request: Request) -> Response:
        asking = AppRequest.from_query(request)
        self._services.bearer.count_address(exchange_of(request.scope), "sign-in pages")
        try:
            await self._documents.learn(asking.payload.client_id or "", asking.network)
        except Invalid as error:
            return _cannot_connect(error.message)
        return await in_thread(partial(self._authorize, asking), request)

    def _authorize(self, asking: AppRequest, request: Request) -> Response:
        with self._database.read() as tx:
            grant = self._grant(tx, asking)
        if isinstance(grant, Response):
            return grant

        def answer(_: Caller, tx: Transaction, approval: GrantTerms | None) -> Response:
            grant = self._grant(tx, asking)
            if isinstance(grant, Response):
                return grant
            return grant.server.create_authorization_response(asking, approval, grant)

        question = ConsentRequest(asking.client.record, grant.path, asking.scopes, grant.redirect_uri)
        return self._ask(request, question, answer)

    def _grant(self, tx: Transaction, asking: AppRequest) -> CodeGrant | Response:
        """The request, checked, or the answer to a bad one."""
        server = Server(self._services, tx)
        server.register_grant(CodeGrant, [S256Only()])
        try:
            grant = server.get_consent_grant(asking)
        except OAuth2Error as error:
            return _refused(server, asking, error)
        assert isinstance(grant, CodeGrant)
        return grant

    def device(self, request: Request) -> Response:
        typed = request.query_params.get("user_code", "")
        if not typed:
            return form_page("oauth/device.html", {"typed": ""})
        try:
            device, client = self._waiting(typed, network(request))
        except CuecardError as error:
            return form_page("oauth/device.html", {"typed": typed}, error)

        def answer(caller: Caller, tx: Transaction, approval: GrantTerms | None) -> Response:
            if not answer_device(caller, tx, device.digest, approval):
                raise NotFound(NO_SUCH_CODE)
            if approval is None:
                return notice("Access refused", f"{client.name} was not let in. You can close this page")
            return notice("You are signed in", f"Go back to {client.name}. You can close this page")

        letters = letters_of(typed)
        return self._ask(
            request,
            ConsentRequest(client, device.path, device.scopes, None),
            answer,
            user_code=f"{letters[:4]}-{letters[4:]}",
            elsewhere=device.network != network(request) and device.network,
        )

    def _waiting(self, user_code: str, address: str) -> tuple[Any, OAuthClient]:
        vault = self._services.vault
        with self._database.write(None) as tx:
            CODE_GUESSES.count(tx, vault, address)
            device = waiting_device(tx, vault, user_code)
            if device and (client := find_client(tx, device.client_id)):
                CODE_GUESSES.forgive(tx, vault, address)
                return device, client
        raise NotFound(NO_SUCH_CODE)

    def _ask(
        self, request: Request, question: ConsentRequest, answer: Responder, **about_app: object
    ) -> Response:
        """Return the sign-in page, then the consent page, and at last the answer to the person's decision."""
        client, here, app = question.client, own_path(request), question.shown | about_app
        tenant = asked_tenant(client, question.path)
        caller = self._sign_in.caller(request, tenant)
        if caller is None:
            return self._sign_in.ask(request, tenant, here, app)
        approval = approve(
            caller, client, question.path, question.scopes, write=bool(field(request, "write"))
        )
        decision = field(request, "decision") if request.method == "POST" else ""
        # Signing in elsewhere changes every tab's cookie, and a new role changes what the command line gets.
        shown = fingerprint([caller.tenant.slug, caller.user_id, sorted(caller.scopes)])
        error = None
        if decision == "approve" and field(request, "seen") not in ("", shown):
            error = Conflict("Your account changed after this page was opened. Check it, and choose again")
        elif decision in ("approve", "deny"):
            with self._database.write(caller.tenant.slug) as tx:
                self._sign_in.sessions.confirm(tx, request)
                return answer(caller, tx, approval if decision == "approve" else None)
        values = {
            "app": app,
            "scopes": approval.scopes,
            "seen": shown,
            "sign_out": f"{SIGN_OUT}?{urlencode({'next': here})}",
        }
        return form_page("oauth/consent.html", self._person(caller) | values, error)

    def _person(self, caller: Caller) -> dict[str, object]:
        with self._database.read() as tx:
            handovers, zone = own_handovers(caller, tx), ZoneInfo(caller.account.timezone)
        return {
            "organisation": caller.tenant.name,
            "email": caller.account.email,
            "releases": caller.may(Permission.RELEASE),
            "handovers": [(f"{at.astimezone(zone):%d %b, %H:%M %Z}", how) for at, how in handovers],
        }


def _refused(server: Server, asking: AppRequest, error: OAuth2Error) -> Response:
    if error.redirect_uri is None:
        unknown = error.error == "invalid_client" and asking.payload.client_id
        return _cannot_connect(
            "This server does not know the app. Remove the connection in the app, then add it again"
            if unknown
            else error.get_error_description()
        )
    response = server.handle_error_response(asking, error)
    if redirects.is_familiar(error.redirect_uri) or asking.client.record.origin == Origin.OPERATOR:
        return response
    # Anyone can register, so a redirect here would let this server's name front for any site.
    back = f"Return to {redirects.destination(error.redirect_uri)}", response.headers["location"]
    return _cannot_connect(error.get_error_description(), back)


def _cannot_connect(reason: str, link: tuple[str, str] | None = None) -> Response:
    return notice("This app cannot connect", reason, 400, link=link)
