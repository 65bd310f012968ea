"""The isolation tests miss no way in, and their checks notice a leak."""

import re

import pytest
import sqlalchemy as sa

from cuecard.console.routes import SIGNED_IN
from cuecard.mcp.server import METHODS
from tests.isolation.neighbours import Neighbours
from tests.support.everywhere import Request, every_request
from tests.support.site import ERAS

# Each route that `every_request` does not find for itself, under the test that keeps it within a tenant.
TESTED_APART = {
    "test_sign_in.py": """/oauth/authorize /oauth/token /oauth/revoke /oauth/register /oauth/device /device
        /sign-in /sign-out /forgot-password /welcome/{secret} /sso/start /t/{tenant}/sso/callback""",
    "test_scim.py": "/t/{tenant}/scim/v2 /t/{tenant}/scim/v2/{path:path}",
}
# These answer alike for every tenant. The MCP paths here are the pages that a browser gets.
NO_TENANTS_DATA = """/healthz /readyz /metrics /static/{name} /install/{file} /first-run/{secret} /{path:path}
    /.well-known/jwks.json /.well-known/oauth-protected-resource{path:path}
    /.well-known/oauth-authorization-server /mcp /t/{tenant}/mcp /t/{tenant}/public/mcp"""


def test_every_route_method_and_tool_is_accounted_for(site):
    known = {"/api/v1", *(route.split()[1] for route in SIGNED_IN)}
    known.update(" ".join([NO_TENANTS_DATA, *TESTED_APART.values()]).split())
    assert {route.path for route in site.app.router.routes} == known

    over_mcp = [each for each in every_request(site) if each.interface in ERAS]
    assert {each.method for each in over_mcp} == {*METHODS, "initialize", "server/discover"}
    tools = site.rpc("tools/list", token=site.person("ada@example.com")).json()["result"]["tools"]
    called = {each.values["name"] for each in over_mcp if each.method == "tools/call"}
    assert called == {each["name"] for each in tools}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("request_", "table", "noticed"),
    [
        (Request("rest", "GET", "/teams"), "teams", "shows another's data"),
        (Request("rest", "DELETE", "/model"), "tenant_models", "changed another tenant"),
    ],
    ids=["reading", "writing"],
)
def test_a_query_that_forgets_the_tenant_is_noticed(site, unscoped, request_, table, noticed):
    world = Neighbours(site, "ab")
    ours = world.tenants[0]

    @sa.event.listens_for(site.database.engine, "before_cursor_execute", retval=True)
    def forget(connection, cursor, statement, parameters, *_):
        return re.sub(rf"\b{table}\.tenant = \?", "? IS NOT NULL", statement), parameters

    with pytest.raises(AssertionError, match=noticed):
        world.call(request_, ours, "admin", ours)
    assert unscoped
    unscoped.clear()
