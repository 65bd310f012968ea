"""Every REST route and MCP tool, as every kind of caller. One with no rule here fails the first test."""

import shutil

import pytest

from cuecard.api.app import create_api
from cuecard.settings import Settings
from cuecard.skills.skill import digest_of
from cuecard.tokens.operator import create_operator_token
from tests.skills.support import sample, zipped
from tests.support.access import (
    ADMINS,
    ANYONE,
    EDITORS,
    EDITORS_READING,
    MEMBERS,
    MEMBERS_READING,
    OURS,
    Rule,
    World,
    outcome_of,
    route_table,
)
from tests.support.site import serving

MEMBER = frozenset({"member"})


def own(allowed, body=None, **path):
    """A call that any tenant could make of its own data. `path` fills in the route's parameters."""
    return Rule(allowed, {"body": body, "path": path})


def ours(allowed, body=None, hidden_from=frozenset(), **path):
    """A call that names something which only our tenant has."""
    return Rule(allowed, {"body": body, "path": path}, names_ours=True, hidden_from=hidden_from)


ROUTES = {
    "GET /openapi.json": own(ANYONE),
    "GET /docs": own(ANYONE),
    "GET /me": own(MEMBERS_READING),
    "PATCH /me": own(MEMBERS, {"about": "Be brief"}),
    "GET /me/briefing": own(MEMBERS_READING),
    "GET /briefing/failures": own(EDITORS_READING),
    "GET /model": ours(ADMINS),
    "PUT /model": own(ADMINS, {"url": "https://127.0.0.1/new", "key": "new"}),
    "DELETE /model": ours(ADMINS),
    "GET /prompts/{name}/cases": ours(EDITORS_READING),
    "POST /prompts/{name}/cases": ours(EDITORS, {"name": "New"}),
    "DELETE /prompts/{name}/cases": ours(EDITORS, query={"case": "usual"}),
    "GET /proposals/{number}/answers": ours(EDITORS_READING, None, MEMBER),
    "POST /prompts/{name}/feedback": ours(MEMBERS_READING, {"helpful": True, "version": 2}),
    "GET /prompts/{name}/trials": ours(EDITORS_READING),
    "GET /feedback": own(EDITORS_READING),
    "GET /feedback/counts": own(EDITORS_READING),
    "PATCH /feedback/{note_id}": ours(EDITORS, {"dealt_with": True}),
    "GET /webhooks": own(ADMINS),
    "POST /webhooks": own(ADMINS, {"url": "https://127.0.0.1/new"}),
    "DELETE /webhooks/{webhook_id}": ours(ADMINS),
    "POST /webhooks/{webhook_id}/test": ours(ADMINS),
    "GET /webhooks/{webhook_id}/deliveries": ours(ADMINS),
    "POST /webhooks/{webhook_id}/deliveries/{delivery_id}/resend": ours(ADMINS),
    "GET /mail": own(ADMINS),
    "POST /mail/test": own(ADMINS),
    "GET /me/mail": own(MEMBERS_READING),
    "PATCH /me/mail": own(MEMBERS, {"decisions": False}),
    "POST /invitations/all": own(ADMINS, {"by_mail": False}),
    "GET /sources": own(ADMINS),
    "POST /sources": own(ADMINS, {"name": "new", "url": "https://127.0.0.1/"}),
    "GET /sources/{source_name}": ours(ADMINS),
    "PUT /sources/{source_name}": ours(ADMINS, {"url": "https://127.0.0.1/"}),
    "DELETE /sources/{source_name}": ours(ADMINS),
    "POST /sources/{source_name}/try": ours(ADMINS),
    "GET /sources/{source_name}/failures": ours(ADMINS),
    "GET /tenant": own(MEMBERS_READING),
    "PATCH /tenant": own(ADMINS, {"review_required": True}),
    "GET /people": own(ADMINS),
    "POST /people": own(ADMINS, {"email": "new@example.com"}),
    "POST /people/import": own(ADMINS, [{"email": "author@example.com", "role": "admin"}]),
    "GET /attributes": own(ADMINS),
    "DELETE /attributes/{attribute}": ours(ADMINS, attribute="desk"),
    "GET /scim": own(ADMINS),
    "POST /scim/token": own(ADMINS),
    "DELETE /scim/token": ours(ADMINS),
    "GET /people/{email}": ours(ADMINS),
    "PATCH /people/{email}": ours(ADMINS, {"role": "admin"}),
    "DELETE /people/{email}": ours(ADMINS),
    "POST /people/{email}/invitation": ours(ADMINS),
    "POST /people/{email}/password-reset": ours(ADMINS),
    "POST /invitations": own(ADMINS, {"email": "new@example.com"}),
    "PATCH /sso": own(ADMINS, {"issuer": "https://id.example", "client_id": "a"}),
    # Whoever may ask these is told that there is no provider.
    "GET /sso": own(ADMINS, answer=404),
    "DELETE /sso": own(ADMINS, answer=404),
    "POST /sso/test": own(ADMINS, answer=404),
    "DELETE /sso/links/{email}": own(ADMINS, answer=404),
    "GET /teams": own(MEMBERS_READING),
    "POST /teams": own(ADMINS, {"name": "New"}),
    "GET /teams/{team_id}": ours(MEMBERS_READING),
    "PATCH /teams/{team_id}": ours(ADMINS, {"name": "New"}),
    "DELETE /teams/{team_id}": ours(ADMINS),
    "GET /tokens": own(MEMBERS),
    "POST /tokens": own(MEMBERS, {}),
    "DELETE /tokens/{token_id}": ours(ADMINS, hidden_from=MEMBERS - ADMINS),
    "GET /usage": own(EDITORS_READING),
    "GET /usage/daily": own(EDITORS_READING),
    "GET /usage/unused": own(EDITORS_READING),
    "GET /usage/unused/export": own(EDITORS_READING),
    "GET /usage/export": own(EDITORS_READING),
    "GET /usage/on-disk": own(EDITORS_READING),
    "GET /usage/on-disk/{name}": own(ADMINS),
    "POST /sync": own(MEMBERS_READING, {}),
    "POST /sync/files": ours(MEMBERS_READING, {"skill": "kit", "digests": [digest_of(OURS.encode())]}),
    "GET /usage/people": own(ADMINS),
    "GET /audit": own(ADMINS),
    "GET /audit/export": own(ADMINS),
    "POST /push": own(EDITORS, {"files": {"review.md": "Changed"}, "force": True}),
    "POST /uploads": own(MEMBERS, {"files": {"review.md": "Changed"}}),
    "POST /blobs": own(MEMBERS, {"contents": ["YQ=="]}),
    "POST /blobs/missing": own(MEMBERS, {"digests": []}),
    "POST /blobs/read": ours(MEMBERS_READING, {"digests": [digest_of(OURS.encode())]}),
    "GET /skills/{name}": ours(MEMBERS_READING, name="kit"),
    "GET /skills/{name}/file": ours(MEMBERS_READING, name="kit"),
    "GET /skills/{name}/zip": ours(MEMBERS_READING, name="kit"),
    "PUT /skills/{name}/zip": own(EDITORS, zipped(sample()), name="pdf"),
    "GET /proposals/{number}/skill": ours(EDITORS_READING, None, MEMBER),
    "POST /push/repeat": own(MEMBERS, {"digest": "0"}),
    "GET /pull": own(MEMBERS_READING),
    "POST /pull/fates": own(MEMBERS_READING, {"texts": []}),
    "GET /prompts": own(MEMBERS_READING),
    "GET /prompts/{name}": ours(MEMBERS_READING),
    "DELETE /prompts/{name}": ours(EDITORS),
    "GET /prompts/{name}/source": ours(MEMBERS_READING),
    "PUT /prompts/{name}/source": own(EDITORS, {"source": "New"}, name="new"),
    "POST /prompts/{name}/replace": ours(MEMBERS, {"find": "guide", "replace": "x"}, name="guide.txt"),
    "POST /prompts/{name}/render": ours(MEMBERS_READING, {}),
    "POST /prompts/{name}/preview": ours(MEMBERS_READING, {}),
    "GET /prompts/{name}/why": ours(MEMBERS_READING),
    "GET /prompts/{name}/versions": ours(EDITORS_READING),
    "GET /prompts/{name}/changes": ours(EDITORS_READING),
    "GET /prompts/{name}/releases": ours(EDITORS_READING),
    "GET /prompts/{name}/diff": ours(EDITORS_READING),
    "POST /prompts/{name}/diff": ours(EDITORS_READING, {}),
    "POST /prompts/{name}/impact": ours(EDITORS_READING, {"version": 1}),
    "POST /prompts/{name}/release": ours(EDITORS, {"version": 1}),
    "POST /prompts/{name}/show": ours(EDITORS, {"audience": "public"}, name="unseen"),
    "POST /prompts/{name}/withdraw": ours(EDITORS, {}),
    "POST /prompts/{name}/hide": ours(EDITORS, {}),
    "POST /prompts/{name}/rollback": ours(EDITORS, {}),
    "POST /prompts/{name}/archive": ours(EDITORS, {}),
    "POST /prompts/{name}/restore": ours(EDITORS, {}, MEMBER, name="retired"),
    "POST /prompts/{name}/rename": ours(EDITORS, {"new_name": "renamed"}),
    "GET /proposals": own(MEMBERS_READING),
    "GET /proposals/{number}": ours(EDITORS_READING, None, MEMBER),
    "GET /proposals/{number}/impact": ours(EDITORS_READING),
    "POST /proposals/{number}/diff": ours(EDITORS_READING, {}, MEMBER),
    "POST /proposals/{number}/approve": ours(EDITORS, {}),
    "POST /proposals/{number}/release": ours(EDITORS, number="{approved}"),
    "POST /proposals/{number}/reject": ours(EDITORS, {}, MEMBER),
}

# Where the parameters change who may call. `World` checks that what a member sends releases nothing.
VARIANTS = [
    ("POST /push", own(MEMBERS, {"files": {"new.md": "New"}, "propose": True})),
    ("PUT /prompts/{name}/source", own(MEMBERS, {"source": "New", "audience": "me"}, name="new")),
    ("POST /prompts/{name}/preview", own(MEMBERS, {"source": "Unsaved"})),
    ("GET /tokens?everyone=true", own(ADMINS)),
    ("POST /tokens", ours(ADMINS, {"user": "ci"})),
    ("POST /people", own(ADMINS, {"email": "deploy", "service": True})),
    ("GET /tokens?user={email}", ours(ADMINS)),
    ("GET /prompts/{name}/why?user={email}", ours(ADMINS)),
    ("GET /prompts/{name}/source?version=1", ours(EDITORS_READING)),
    ("POST /prompts/{name}/preview", ours(ADMINS, {"user": "author@example.com"})),
    ("POST /prompts/{name}/preview", ours(EDITORS_READING, {"version": 1})),
]

OPERATOR_ROUTES = [
    "GET /tenants",
    "POST /tenants",
    *(f"{method} /tenants/{{slug}}" for method in ("GET", "PATCH", "DELETE")),
    "POST /tenants/{slug}/invitation",
    *(f"{method} /tenants/{{slug}}/issuers" for method in ("GET", "POST", "DELETE")),
    "DELETE /tenants/{slug}/issuers/links",
    "GET /operator/tokens",
    "DELETE /operator/tokens/{token_id}",
    "GET /operator/log",
]
# All that a token with only the scope push:dry-run may call, besides the dry run itself.
STAGING = {"POST /uploads", "POST /blobs", "POST /blobs/missing"}

TOOLS = {
    "system-status": own(ANYONE, {}),
    "search_prompts": own(ANYONE, {}),
    "user-info": own(MEMBERS_READING, {}),
    "get_prompt": own(ANYONE, {"name": "greeting"}),
    "get_skill": ours(MEMBERS_READING, {"name": "kit", "path": "file.txt"}, frozenset({"anonymous"})),
    "send_feedback": ours(MEMBERS_READING, {"name": "review", "helpful": True, "version": 2}),
    "read_document": ours(MEMBERS_READING, {"doc_id": "guide.txt"}),
    "edit_document": ours(MEMBERS, {"doc_id": "guide.txt", "old_str": "guide", "new_str": "x"}),
}


@pytest.fixture(scope="module")
def world(migrated_sqlite, tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("access"))
    shutil.copy(migrated_sqlite, settings.home_file("cuecard.db"))
    with serving(settings) as site:
        yield World(site)


def test_every_route_and_tool_has_a_rule(world):
    assert route_table(create_api(world.site.app.services).routes) == {*ROUTES, *OPERATOR_ROUTES}
    tools = world.site.rpc("tools/list", token=world.tokens["admin"]).json()["result"]["tools"]
    assert {tool["name"] for tool in tools} == set(TOOLS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("route", "rule"), [pytest.param(*each, id=each[0]) for each in [*ROUTES.items(), *VARIANTS]]
)
def test_route(world, route, rule):
    def send(caller):
        reply = call(world, route, rule, world.tokens[caller])
        answered = reply.status_code == rule.request["path"].get("answer")
        return outcome_of(200 if answered else reply.status_code), reply.text

    world.check(rule, send)


def call(world, route, rule, token):
    method, pattern = route.split()
    chosen = {"name": "review", "number": "{proposed}", "slug": world.tenant, **rule.request["path"]}
    path = pattern.format(**world.names, **chosen).format(**world.names)
    body = {"content" if isinstance(rule.request["body"], bytes) else "json": rule.request["body"]}
    return world.site.rest(method, path, token, params=chosen.get("query"), **body)


@pytest.mark.parametrize("route", OPERATOR_ROUTES)
def test_no_account_reaches_the_operators_routes(world, route):
    for caller, token in world.tokens.items():
        assert call(world, route, own(ANYONE, {}), token).status_code == (403 if token else 401), caller


def test_operator_and_dry_run_tokens_reach_no_other_route(world):
    with world.site.database.write(None) as tx:
        operator = create_operator_token(tx, world.site.issuer, "Billing")
    for route, rule in ROUTES.items():
        if "anonymous" not in rule.allowed:
            assert call(world, route, rule, operator).status_code == 401, route
            if route not in STAGING:
                assert call(world, route, rule, world.tokens["planner"]).status_code == 403, route


@pytest.mark.parametrize("name", TOOLS)
def test_tool(world, name):
    def send(caller):
        params = {"name": name, "arguments": TOOLS[name].request["body"]}
        reply = world.site.rpc("tools/call", params, world.tokens[caller])
        if reply.is_success and reply.json().get("result", {"isError": True}).get("isError"):
            is_unknown = "Unknown " in reply.text or "There is no prompt" in reply.text
            return "not found" if is_unknown else "failed", reply.text
        return outcome_of(reply.status_code), reply.text

    world.check(TOOLS[name], send)
