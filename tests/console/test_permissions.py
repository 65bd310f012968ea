"""Every console route, as every kind of caller, by the check that REST has. One with no rule here fails."""

import re
from functools import partial

import pytest

from cuecard.console.routes import console_routes
from cuecard.skills.skill import digest_of
from tests.console.acme import session
from tests.skills.support import main_file, zipped
from tests.support import access
from tests.support.access import ADMINS, AUTHOR, EDITORS, MEMBERS, OURS
from tests.support.site import bearer

MEMBER = frozenset({"member"})
PEOPLE = ("outsider", "member", "editor", "admin")


class Rule(access.Rule):
    def expected(self, caller):
        """The reader comes with a bearer token, which opens no page."""
        return "unauthenticated" if caller == "reader" else super().expected(caller)


class World(access.World):
    cookies = None

    def _furnish(self):
        super()._furnish()
        self.cookies = (self.cookies or {}) | {
            role: session(self.site, f"{role}@example.com", self.tenant) for role in PEOPLE[1:]
        }
        self._furnished = self._rows(self.tenant)

    def _add_neighbour(self):
        super()._add_neighbour()
        self.cookies["outsider"] = session(self.site, "admin@example.com", self._neighbour)
        self._empty = self._rows(self._neighbour)


def own(allowed, **values):
    """A request that any tenant could make of its own data. `values` fill the path and the form."""
    return Rule(allowed, values)


def ours(allowed, hidden_from=frozenset(), **values):
    """A request that names something which only our tenant has."""
    return Rule(allowed, values, names_ours=True, hidden_from=hidden_from)


DRAFT = {"name": "new", "view": "file", "text": "New", "audience": "members"}
SKILL = {"name": "new", "description": "New", "text": "New", "audience": "members", "decision": "release"}
OUR_FILE = f"644 {len(OURS)} {digest_of(OURS.encode())} file.txt"
ROUTES = {
    "GET /": own(MEMBERS),
    "GET /connect": own(MEMBERS),
    "GET /connect/status": own(MEMBERS),
    "GET /library/{name}": ours(MEMBERS),
    "POST /library/{name}/try": ours(MEMBERS),
    "GET /library/{name}/file": ours(MEMBERS, name="kit", path="file.txt"),
    "GET /library/{name}/zip": ours(MEMBERS, name="kit"),
    "GET /library/{name}/history": ours(EDITORS),
    "GET /library/{name}/compare": ours(EDITORS),
    "POST /library/{name}/compare": ours(EDITORS),
    "POST /library/{name}/impact": ours(EDITORS, version=1),
    "POST /library/{name}/release": ours(EDITORS, version=1),
    "POST /library/{name}/rollback": ours(EDITORS),
    "POST /library/{name}/show": ours(EDITORS, audience="public", name="unseen"),
    "POST /library/{name}/withdraw": ours(EDITORS),
    "POST /library/{name}/hide": ours(EDITORS),
    "POST /library/{name}/archive": ours(EDITORS),
    "POST /library/{name}/restore": ours(EDITORS, MEMBER, name="retired"),
    "POST /library/{name}/rename": ours(EDITORS, new_name="renamed"),
    "GET /editor": ours(MEMBERS, name="review"),
    "POST /editor/preview": own(MEMBERS, **DRAFT),
    "POST /editor/view": own(MEMBERS, **DRAFT, to="form"),
    "POST /editor/save": own(MEMBERS, **DRAFT, decision="release"),
    "POST /editor/skill/view": own(MEMBERS, **SKILL, to="file"),
    "POST /editor/skill/open": ours(MEMBERS, chosen=OUR_FILE),
    "POST /editor/skill/files": own(MEMBERS, file=("notes.md", "New")),
    "POST /editor/skill/save": own(MEMBERS, **SKILL),
    "POST /editor/skill/piece": own(MEMBERS, file=("piece", "New")),
    "GET /editor/skill/upload": own(MEMBERS),
    "POST /editor/skill/upload": own(
        MEMBERS, **SKILL, file=("kit.zip", zipped({"SKILL.md": main_file("kit")}))
    ),
    "GET /import": own(MEMBERS),
    "POST /import": own(MEMBERS, file=("review.md", "Changed"), audience="members", confirmed="yes"),
    "GET /review": own(MEMBERS, state="all"),
    "GET /review/{number}": ours(EDITORS, MEMBER),
    "GET /review/{number}/rendered": ours(EDITORS, MEMBER),
    "POST /review/{number}/approve": ours(EDITORS),
    "POST /review/{number}/release": ours(EDITORS, number="{approved}"),
    "POST /review/{number}/reject": ours(EDITORS, MEMBER),
    "GET /insights": own(EDITORS),
    "GET /insights/attention": own(EDITORS),
    "GET /insights/unused": own(EDITORS),
    "GET /insights/on-disk": own(EDITORS),
    "GET /insights/on-disk/{name}": own(ADMINS),
    "GET /insights/export": own(EDITORS),
    "GET /audit": own(ADMINS),
    "GET /audit/export": own(ADMINS),
    "GET /people": own(ADMINS),
    "GET /people/invite": own(ADMINS),
    "POST /people/invite": own(ADMINS, email="new@example.com"),
    "GET /people/import": own(ADMINS),
    "POST /people/import": own(ADMINS, file=("people.csv", f"email,role\n{AUTHOR},admin"), confirmed="yes"),
    "GET /people/details": own(ADMINS),
    "POST /people/details/remove": ours(ADMINS, attribute="desk"),
    "GET /settings/provisioning": own(ADMINS),
    "POST /settings/provisioning/token": own(ADMINS),
    "POST /settings/provisioning/off": ours(ADMINS),
    "GET /people/person": ours(ADMINS, person=AUTHOR),
    "POST /people/person": ours(ADMINS, person=AUTHOR, role="admin"),
    "POST /people/access": ours(ADMINS, person=AUTHOR),
    "POST /people/link": ours(ADMINS, person=AUTHOR),
    "POST /people/unlink": own(ADMINS, person=AUTHOR, answer=404),
    "GET /people/services": own(ADMINS),
    "POST /people/services": own(ADMINS, name="deploy"),
    "GET /people/service": ours(ADMINS, account="ci"),
    "POST /people/service": ours(ADMINS, account="ci", active="no"),
    "POST /people/service/tokens": ours(ADMINS, account="ci", label="New"),
    "POST /people/service/tokens/{token_id}/revoke": ours(ADMINS, account="ci"),
    "GET /teams": own(ADMINS),
    "POST /teams": own(ADMINS, name="New"),
    "POST /teams/{team_id}/rename": ours(ADMINS, name="New"),
    "POST /teams/{team_id}/delete": ours(ADMINS),
    "POST /teams/{team_id}/details": ours(ADMINS, attribute="stack", value="Go"),
    "GET /briefing": own(EDITORS),
    "GET /settings/sources": own(ADMINS),
    "POST /settings/sources": own(ADMINS, name="new", url="https://127.0.0.1/"),
    "GET /settings/model": own(ADMINS),
    "POST /settings/model": own(ADMINS, url="https://127.0.0.1/new", key="new", max_tokens=9, daily_tokens=9),
    "POST /settings/model/test": ours(ADMINS),
    "POST /settings/model/remove": ours(ADMINS),
    "POST /editor/run": ours(MEMBERS, **DRAFT),
    "POST /editor/skill/run": ours(
        MEMBERS, name="new", description="New", text="New", **{"answer.input": "Go"}
    ),
    "POST /editor/cases": ours(EDITORS, **DRAFT | {"name": "review", "case.name": "New"}),
    "POST /editor/cases/remove": ours(EDITORS, name="review", case="usual"),
    "POST /library/{name}/answers": ours(EDITORS, old=1, new=2),
    "POST /review/{number}/answers": ours(EDITORS, MEMBER),
    "POST /library/{name}/feedback": ours(MEMBERS, helpful="yes", version=2),
    "GET /feedback": own(EDITORS),
    "POST /feedback/{note_id}": ours(EDITORS),
    "GET /settings/webhooks": own(ADMINS),
    "POST /settings/webhooks": own(ADMINS, url="https://127.0.0.1/new", event="library"),
    "GET /settings/webhooks/{webhook_id}": ours(ADMINS),
    "POST /settings/webhooks/{webhook_id}/test": ours(ADMINS),
    "POST /settings/webhooks/{webhook_id}/deliveries/{delivery_id}/resend": ours(ADMINS),
    "POST /settings/webhooks/{webhook_id}/remove": ours(ADMINS),
    "GET /settings/mail": own(ADMINS),
    "POST /settings/mail/test": own(ADMINS),
    "POST /people/newcomers/mail": own(ADMINS),
    "POST /people/newcomers/links": own(ADMINS),
    "POST /account/mail": own(MEMBERS, offered="decisions"),
    "GET /settings/sources/{source_name}": ours(ADMINS),
    "POST /settings/sources/{source_name}": ours(ADMINS, url="https://127.0.0.1/"),
    "POST /settings/sources/{source_name}/try": ours(ADMINS),
    "POST /settings/sources/{source_name}/remove": ours(ADMINS),
    "POST /account/profile": own(MEMBERS, about="Be brief"),
    "POST /account/briefing": own(MEMBERS),
    "GET /settings": own(ADMINS),
    "POST /settings": own(ADMINS, name="New", review="required"),
    "GET /settings/sign-in": own(ADMINS),
    "POST /settings/sign-in": own(ADMINS, issuer="https://id.example", client_id="a", passwords="yes"),
    "GET /account": own(MEMBERS),
    "POST /account/tokens": own(MEMBERS, label="New"),
    "POST /account/tokens/{token_id}/revoke": ours(ADMINS, MEMBERS - ADMINS),
    # Whoever may ask these is told that there is no provider, or that the password is wrong.
    "POST /settings/sign-in/test": own(ADMINS, answer=404),
    "POST /settings/sign-in/remove": own(ADMINS, answer=404),
    "POST /account/password": own(MEMBERS, answer=422),
}

# Requests whose parameters ask for more than the route's own rule gives.
WIDER = [
    ("POST /editor/skill/upload", ours(MEMBERS, pieces=digest_of(OURS.encode()), answer=422)),
    ("GET /library/{name}", ours(MEMBERS, name="kit", path="file.txt")),
    ("GET /editor", ours(MEMBERS, name="kit")),
    ("GET /editor", ours(EDITORS, name="review", version=1)),
    ("GET /library/{name}", ours(EDITORS, version=1)),
    ("POST /library/{name}/try", ours(EDITORS, version=1)),
    ("POST /library/{name}/try", ours(ADMINS, person=AUTHOR, as_person="yes")),
    ("POST /editor/preview", ours(ADMINS, **DRAFT, person=AUTHOR, as_person="yes")),
    ("GET /editor", ours(EDITORS, MEMBER, name="proposed", proposal="{proposed}")),
    ("POST /people/link", ours(ADMINS, person=AUTHOR, reset=1)),
]
# For anyone: see test_first_run.py, and test_pages.py for a wrong address.
OPEN = {"GET /install/{file}", "GET /first-run/{secret}", "POST /first-run/{secret}", "GET /{path}"}
OPEN |= {"GET /mcp", "GET /t/{tenant}/mcp", "GET /t/{tenant}/public/mcp"}


@pytest.fixture(scope="module")
def world(shared_site):
    return World(shared_site)


def test_every_route_has_a_rule(world):
    assert access.route_table(console_routes(world.site.app.services)) == set(ROUTES) | OPEN


@pytest.mark.slow
@pytest.mark.parametrize(
    ("route", "rule"), [pytest.param(*each, id=each[0]) for each in [*ROUTES.items(), *WIDER]]
)
def test_route(world, route, rule):
    method, pattern = route.split()

    def send(caller):
        values = dict(rule.request)
        file, answer = values.pop("file", None), values.pop("answer", None)
        values = {key: str(value).format(**world.names) for key, value in values.items()}
        path = pattern.format(**{"name": "review", "number": world.names["proposed"]} | world.names | values)
        proof = (
            {"cookie": f"cuecard={world.cookies[caller]}"}
            if caller in PEOPLE
            else bearer(world.tokens[caller])
        )
        request = partial(
            world.site.http.request,
            method,
            path,
            headers=proof | {"hx-request": "true"},
            files=file and {"files": file},
        )
        reply = request(**{"params" if method == "GET" else "data": values})
        if route == "POST /import" and (seen := re.search(r'name="seen" value="(\w+)"', reply.text)):
            reply = request(data=values | {"seen": seen[1]})
        return access.outcome_of(200 if reply.status_code == answer else reply.status_code), reply.text

    world.check(rule, send)


def test_a_form_from_another_site_is_refused(world):
    headers = {"cookie": f"cuecard={world.cookies['admin']}", "sec-fetch-site": "cross-site"}
    for route in ROUTES:
        method, pattern = route.split()
        if method == "POST":
            path = pattern.format(name="review", number=1, **world.names)
            assert "another site" in world.site.http.post(path, headers=headers).text, route
