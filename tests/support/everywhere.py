"""A request for every way into a tenant's data, with `<blanks>` for a test to fill in."""

import json
import re
from dataclasses import dataclass, field, replace
from urllib.parse import quote, urlencode

from cuecard.console.routes import SIGNED_IN
from tests.support.site import ERAS, LEGACY, MODERN, bearer, envelope

_CHANGE = {"message": "<text>", "private": "<private>"}
_TO_AUDIENCE = _CHANGE | {"audience": "<audience>"}
_DRAFT = {"source": "<source>", "audience": "<audience>"}
_ANSWERS = {"arguments": {"topic": "<text>"}}
_PERSON = {"name": "<text>", "teams": ["<team>"], "timezone": "UTC", "attributes": {"job": "<text>"}}
_SOURCE_URL = "https://127.0.0.1/{absent}/<word>"
_ROSTER = "email,name,teams,job\n<guest>,<text>,<team>,<text>\n"
_EDITOR = {"name": "<name>", "view": "file", "text": "<source>", "audience": "<audience>"}
_SKILL_FILE = "644 1 <digest> file.txt"
_SKILL_EDITOR = {"name": "<new_name>", "description": "<text>", "text": "<text>", "audience": "<audience>"}
_FORM_PERSON = {"name": "<text>", "email": "<guest>", "team": "<team>", "attribute": "job", "value": "<text>"}

# A route that is not here is called with its path alone.
_REST = {
    "PATCH /me": {"about": "<text>"},
    "PATCH /tenant": {"name": "<text>", "attributes": {"motto": "<text>"}, "review_required": "<strict>"},
    "GET /prompts": {"q": "<word>", "cursor": ""},
    "GET /prompts/{name}": {"private": "<private>"},
    "GET /prompts/{name}/source": {"audience": "<audience>"},
    "PUT /prompts/{name}/source": _DRAFT | {"message": "<text>", "propose": "<propose>"},
    "POST /prompts/{name}/replace": {"find": "Guide", "replace": "Guide <text>", "all": True},
    "POST /prompts/{name}/render": _ANSWERS,
    "POST /prompts/{name}/preview": _ANSWERS | {"user": "<colleague>"},
    "GET /prompts/{name}/why": {"user": "<colleague>"},
    "GET /prompts/{name}/versions": {"private": "<private>"},
    "GET /prompts/{name}/changes": {"private": "<private>"},
    "GET /prompts/{name}/releases": {"private": "<private>"},
    "POST /prompts/{name}/diff": _ANSWERS,
    "POST /prompts/{name}/impact": _DRAFT,
    "POST /prompts/{name}/release": _TO_AUDIENCE | {"version": "<version>"},
    "POST /prompts/{name}/withdraw": _TO_AUDIENCE,
    "POST /prompts/{name}/hide": {"message": "<text>", "audience": "<audience>"},
    "POST /prompts/{name}/show": _TO_AUDIENCE,
    "POST /prompts/{name}/rollback": _TO_AUDIENCE,
    "POST /prompts/{name}/archive": _CHANGE,
    "POST /prompts/{name}/restore": _CHANGE,
    "POST /prompts/{name}/rename": _CHANGE | {"new_name": "<new_name>"},
    "POST /proposals/{number}/diff": {"arguments": {}},
    "POST /proposals/{number}/approve": {"note": "<text>", "hold": "<propose>"},
    "POST /proposals/{number}/reject": {"note": "<text>"},
    "POST /push": {
        "files": {"<name>.md": "---\naudience: <audience>\n---\n<source>"},
        "uploads": ["<upload>"],
        "message": "<text>",
        "origin": "<text>",
        "add": True,
        "force": True,
    },
    "GET /skills/{name}": {"private": "<private>"},
    "GET /skills/{name}/file": {"path": "file.txt"},
    "POST /sync": {"on_disk": {"computer": "laptop", "skills": []}},
    "POST /sync/files": {"skill": "<skill>", "digests": ["<digest>"]},
    "POST /blobs": {"join": ["<digest>"]},
    "POST /blobs/missing": {"digests": ["<digest>"]},
    "POST /blobs/read": {"digests": ["<digest>"]},
    "POST /push/repeat": {"digest": "<digest>"},
    "POST /pull/fates": {"texts": [{"name": "<name>", "audience": "<audience>", "fingerprint": "<digest>"}]},
    "POST /uploads": {"files": {"staged.md": "<text>"}},
    "GET /people": {"search": "<word>", "team": "<team>"},
    "POST /people": _PERSON | {"email": "<newcomer>"},
    "POST /people/import": [_PERSON | {"email": "<guest>"}],
    "PATCH /people/{email}": _PERSON,
    "POST /invitations": {"email": "<newcomer>", "name": "<text>", "teams": ["<team>"]},
    "PATCH /sso": {"issuer": "https://127.0.0.1/", "client_id": "<text>", "teams": [["<text>", "<team>"]]},
    "PATCH /tenants/{slug}": {"name": "<text>", "suspended": True},
    "POST /teams": {"name": "<text>"},
    "PATCH /teams/{team_id}": {"name": "<text>", "attributes": {"motto": "<text>"}},
    "POST /sources": {"name": "<new_source>", "url": _SOURCE_URL, "headers": {"x-key": "<text>"}},
    "PUT /model": {"url": "https://127.0.0.1/v1", "name": "<text>", "key": "key"},
    "POST /prompts/{name}/cases": {"name": "<text>", "arguments": {"topic": "<text>"}, "rubric": "<text>"},
    "DELETE /prompts/{name}/cases": {"case": "usual"},
    "POST /prompts/{name}/feedback": {"helpful": "<strict>", "note": "<text>", "version": "<version>"},
    "GET /feedback": {"prompt": "<name>"},
    "PATCH /feedback/{note_id}": {"dealt_with": True},
    "POST /webhooks": {"url": "https://127.0.0.1/<new_source>", "events": ["person.erased"]},
    "POST /invitations/all": {"by_mail": False},
    "PATCH /me/mail": {"proposals": "<strict>"},
    "PUT /sources/{source_name}": {"url": _SOURCE_URL},
    "GET /tokens": {"user": "<colleague>"},
    "POST /tokens": {"label": "<text>"},
    "GET /usage/daily": {"by": "client", "prompt": "<name>"},
    "GET /usage/people": {"team": "<team>"},
    "GET /audit": {"actor": "<colleague>", "action": "", "target": ""},
}
_CONSOLE = {
    "GET /": {"q": "<word>", "audience": "", "after": ""},
    "GET /library/{name}": {"private": "<private>"},
    "GET /library/{name}/file": {"path": "file.txt", "private": "<private>"},
    "GET /library/{name}/zip": {"private": "<private>"},
    "GET /library/{name}/history": {"private": "<private>"},
    "POST /library/{name}/try": {"answer.topic": "<text>", "person": "<colleague>"},
    "POST /library/{name}/impact": {"audience": "<audience>"},
    "POST /library/{name}/release": _TO_AUDIENCE | {"version": "<version>"},
    "POST /library/{name}/show": _TO_AUDIENCE,
    "POST /library/{name}/rollback": _TO_AUDIENCE,
    "POST /library/{name}/withdraw": _TO_AUDIENCE,
    "POST /library/{name}/hide": {"audience": "<audience>"},
    "POST /library/{name}/archive": _CHANGE,
    "POST /library/{name}/restore": _CHANGE,
    "POST /library/{name}/rename": _CHANGE | {"new_name": "<new_name>"},
    "GET /editor": {"name": "<name>", "audience": "<audience>"},
    "POST /editor/preview": _EDITOR | {"as_person": True, "person": "<colleague>"},
    "POST /editor/view": _EDITOR | {"to": "form"},
    "POST /editor/save": _EDITOR | {"name": "<new_name>", "decision": "release", "message": "<text>"},
    "POST /editor/skill/view": _SKILL_EDITOR | {"to": "file"},
    "POST /editor/skill/open": {"chosen": _SKILL_FILE},
    "POST /editor/skill/files": {"files": {"notes.md": "<text>"}, "folder": "<word>"},
    "POST /editor/skill/save": _SKILL_EDITOR | {"file": _SKILL_FILE, "decision": "release"},
    "POST /editor/skill/piece": {"files": {"piece": "<text>"}},
    "POST /editor/skill/upload": {"pieces": "<digest>", "file_name": "<text>", "audience": "<audience>"},
    "POST /import": {"files": {"<name>.md": "<text>"}, "audience": "<audience>", "confirmed": True},
    "POST /review/{number}/approve": {"note": "<text>", "hold": "<propose>"},
    "POST /review/{number}/reject": {"note": "<text>"},
    "GET /insights": {"prompt": "", "by": "client"},
    "GET /audit": {"actor": "", "action": "", "target": ""},
    "GET /people": {"q": "<word>", "team": ""},
    "POST /people/invite": _FORM_PERSON | {"email": "<newcomer>"},
    "POST /people/import": {"files": {"people.csv": _ROSTER}, "map": "", "confirmed": True},
    "GET /people/person": {"person": "<colleague>"},
    "POST /people/details/remove": {"attribute": "job"},
    "POST /people/person": _FORM_PERSON | {"person": "<guest>"},
    "POST /people/access": {"person": "<guest>", "active": True},
    "POST /people/link": {"person": "<guest>"},
    "POST /people/unlink": {"person": "<guest>"},
    "POST /teams": {"name": "<text>"},
    "POST /teams/{team_id}/rename": {"name": "<text>"},
    "POST /teams/{team_id}/details": {"attribute": "motto", "value": "<text>"},
    "POST /settings/sources": {
        "name": "<new_source>",
        "url": _SOURCE_URL,
        "header": "x-key",
        "secret": "<text>",
    },
    "POST /settings/sources/{source_name}": {"url": _SOURCE_URL},
    "POST /settings/model": {
        "url": "https://127.0.0.1/v1",
        "name": "<text>",
        "max_tokens": 9,
        "daily_tokens": 999,
    },
    "POST /editor/run": _EDITOR,
    "POST /editor/skill/run": _SKILL_EDITOR | {"answer.input": "<text>"},
    "POST /editor/cases": _EDITOR
    | {"case.name": "<text>", "case.contains": "<text>", "answer.topic": "<text>"},
    "POST /editor/cases/remove": {"name": "<name>", "case": "usual"},
    "POST /library/{name}/answers": {"old": "<version>", "new": 1},
    "POST /library/{name}/feedback": {"helpful": "no", "note": "<text>", "version": "<version>"},
    "POST /settings/webhooks": {"url": "https://127.0.0.1/<new_source>", "event": "person.erased"},
    "POST /account/mail": {"offered": "decisions"},
    "POST /account/profile": {"about": "<text>"},
    "POST /settings": {"name": "<text>", "attribute": "motto", "value": "<text>"},
    "POST /settings/sign-in": {
        **dict.fromkeys(("client_id", "secret", "label", "required_groups", "teams.from"), "<text>"),
        "teams.to": "<team>",
        "issuer": "https://127.0.0.1/",
        "passwords": True,
    },
    "POST /people/services": {"name": "<new_name>"},
    "GET /people/service": {"account": "ci"},
    "POST /people/service": {"account": "ci", "role": "editor"},
    "POST /people/service/tokens": {"account": "ci", "label": "<text>"},
    "POST /people/service/tokens/{token_id}/revoke": {"account": "ci"},
    "POST /account/tokens": {"label": "<text>"},
}
# One would call a provider, and the other would end the session.
_CONSOLE_LEFT_OUT = ("POST /settings/sign-in/test", "POST /account/password")
_TOOLS = {
    "system-status": {},
    "user-info": {},
    "search_prompts": {"query": "<word>"},
    "get_prompt": {"name": "<name>", **_ANSWERS},
    "get_skill": {"name": "<skill>", "path": "file.txt"},
    "read_document": {"doc_id": "guide.md"},
    "send_feedback": {"name": "<name>", "helpful": False, "note": "<text>", "version": "<version>"},
    "edit_document": {
        "doc_id": "guide.md",
        "old_str": "Guide",
        "new_str": "Guide <text>",
        "message": "<text>",
    },
}
_MCP = [
    ("prompts/list", {"cursor": ""}),
    ("prompts/get", {"name": "<name>", **_ANSWERS}),
    ("prompts/get", {"name": "<name>@<version>"}),
    ("prompts/get", {"name": "user-context", "arguments": {"messageType": "summary"}}),
    *(
        (
            "completion/complete",
            {"ref": {"type": "ref/prompt", "name": name}, "argument": {"name": argument, "value": ""}},
        )
        for name, argument in [("<name>", "topic"), ("format", "doc_id")]
    ),
    ("resources/list", {}),
    ("resources/templates/list", {}),
    ("resources/read", {"uri": "docs://guide.md"}),
    ("skills/list", {}),
    ("skills/get", {"uri": "skill://<skill>/SKILL.md"}),
    ("resources/read", {"uri": "skill://<skill>/file.txt"}),
    ("resources/directory/read", {"uri": "skill://<skill>"}),
    ("tools/list", {}),
    *(("tools/call", {"name": name, "arguments": arguments}) for name, arguments in _TOOLS.items()),
]
_HELLO = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "app", "version": "1"}}
_PATHS = {
    "skills/{name}": "skills/{skill}",
    "library/{name}/file": "library/{skill}/file",
    "library/{name}/zip": "library/{skill}/zip",
    "{attribute}": "job",
    "{email}": "{guest}",
    "{name}/replace": "guide.md/replace",
    "{": "<",
    "}": ">",
}


@dataclass(frozen=True)
class Request:
    interface: str  # rest, console, or an MCP revision
    method: str
    path: str
    values: object = field(default_factory=dict)

    def __repr__(self):
        subject = self.values.get("name", "") if self.interface in ERAS else self.path
        return f"{self.interface} {self.method} {subject}"

    def filled(self, blanks):
        return replace(self, path=_filled(self.path, blanks), values=_filled(self.values, blanks))

    def send(self, site, token=None, session=None):
        """Encodes by hand, since a client would refuse to send half of a surrogate pair."""
        path = quote(self.path, safe="/@", errors="surrogatepass")
        if self.interface in ERAS:
            headers, body = envelope(self.method, self.values, self.interface)
            headers = {name: quote(value, " /:@,", errors="surrogatepass") for name, value in headers.items()}
            return _send_json(site, "POST", path, body, headers | bearer(token))
        headers = {"cookie": f"cuecard={session}"} if session else {}
        if self.interface == "rest":
            path, headers = f"/api/v1{path}", bearer(token)
            if self.method not in ("GET", "DELETE"):
                return _send_json(site, self.method, path, self.values, headers)
        fields = {name: value for name, value in self.values.items() if value and name != "files"}
        if files := self.values.get("files"):
            parts = [(name, (None, _bytes(str(value)))) for name, value in fields.items()]
            parts += [("files", (ascii(name)[1:-1], _bytes(text))) for name, text in files.items()]
            reply = site.http.post(path, files=parts, headers=headers)
            if path == "/import" and (seen := re.search(r'name="seen" value="(\w+)"', reply.text)):
                return site.http.post(path, files=[*parts, ("seen", (None, seen[1]))], headers=headers)
            return reply
        query = urlencode(fields, errors="surrogatepass")
        if self.method == "POST":
            headers["content-type"] = "application/x-www-form-urlencoded"
            return site.http.post(path, content=query, headers=headers)
        return site.http.request(self.method, f"{path}?{query}", headers=headers)


def every_request(site):
    """REST's and the console's come from their route tables, so a new route is not missed."""
    paths = site.rest("GET", "/openapi.json").json()["paths"]
    rest = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    console = [route for route in SIGNED_IN if route not in _CONSOLE_LEFT_OUT]
    assert set(_REST) <= set(rest) and set(_CONSOLE) <= set(console)
    return [
        *(Request(era, method, "<mcp>", params) for era in ERAS for method, params in _MCP),
        Request(LEGACY, "initialize", "<mcp>", _HELLO),
        Request(MODERN, "server/discover", "<mcp>"),
        *(_request("rest", route, _REST) for route in rest if route != "POST /sso/test"),  # it calls out
        *(_request("console", route, _CONSOLE) for route in console),
    ]


def _request(interface, route, table):
    method, path = route.split()
    for old, new in _PATHS.items():
        path = path.replace(old, new)
    return Request(interface, method, path, table.get(route, {}))


def _filled(value, blanks):
    if isinstance(value, dict):
        return {_filled(key, blanks): _filled(each, blanks) for key, each in value.items()}
    if isinstance(value, list):
        return [_filled(each, blanks) for each in value]
    if not isinstance(value, str):
        return value
    if whole := re.fullmatch(r"<(\w+)>", value):
        return blanks[whole[1]]
    return re.sub(r"<(\w+)>", lambda found: str(blanks[found[1]]), value)


def _bytes(text):
    return text.encode(errors="surrogatepass")


def _send_json(site, method, path, body, headers):
    headers = headers | {"content-type": "application/json"}
    return site.http.request(method, path, content=json.dumps(body), headers=headers)
