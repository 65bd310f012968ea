"""The actions that are timed, in the order that they run."""

from benchmarks.tenfold import texts
from benchmarks.tenfold.drivers import Run, client, command, console, mcp, rest, scim
from benchmarks.tenfold.organisation import MEMBER, PEOPLE, PROMPTS, TEAMS
from tests.scim.provider import USER
from tests.skills.support import main_file, zipped

PATCH = ["urn:ietf:params:scim:api:messages:2.0:PatchOp"]
NOTE = {"name": "prompt-1", "version": 1, "helpful": False, "note": "Trop long, $n"}


def _skill_zip(run: Run) -> bytes:
    return zipped(texts.skill("skill-1") | {"SKILL.md": main_file(f"new-{run['n']}")})


def _skill_folder(run: Run) -> dict:
    return {f"one/skill-2/{path}": content for path, content in texts.skill("skill-2", run["n"]).items()}


def _newcomers(run: Run) -> str:
    """Return a spreadsheet of everyone, with as many new people as a tenth of them."""
    people, teams = PEOPLE * run.driver.scale, TEAMS * run.driver.scale
    new = texts.people(people // 10, teams, f"new{run['n']}.")
    return texts.people(people, teams) + new.partition("\n")[2]


def _other_tools(run: Run) -> dict[str, str]:
    return {f"theirs/{path}": text for path, text in texts.other_tools(PROMPTS * run.driver.scale).items()}


def _dropped(run: Run) -> list:
    found = texts.other_tools(PROMPTS * run.driver.scale)
    return [("files", (name, found[name].encode())) for name in ("prompts.csv", "export.json")]


# These concern one item, person or page. Their cost should not follow the size of the organisation.
SINGLE = [
    # A trial, before any release ends it
    rest("GET /prompts/deep/trials", "Données 1"),
    console("GET /library/deep", "Données 1"),
    # Changes
    rest("GET /prompts/deep/versions?limit=20", "Révisé"),
    rest("GET /prompts/deep/changes?limit=20", "rollback"),
    rest("GET /prompts/deep/releases?limit=20", "replaced"),
    rest("GET /prompts/deep/diff?old=1&new=2", "Edit 1"),
    rest(f"GET /prompts/deep/why?user={MEMBER}", "Données 1"),
    rest("POST /push", "gets", "of one prompt", files={"plain.md": "Edit $n"}, force=True),
    rest("POST /prompts/deep/release", '"version":$version', audience="members", version="$version"),
    rest("POST /prompts/deep/rollback", "gets", audience="members"),
    rest("POST /push", '"proposed":true', "as a proposal", files={"idea-$n.md": "An idea"}, propose=True),
    rest("GET /proposals?limit=10", "prompt-"),
    rest("GET /proposals/1", "Edit -1"),
    rest("POST /proposals/$proposal/approve", "gets"),
    console("GET /", "deep"),
    console("GET /library/deep/history", "Révisé"),
    console("GET /library/deep/compare?old=1&new=2", "Edit"),
    console("GET /editor?name=prompt-1", "Edit"),
    console("POST /library/deep/release", "gets", version="$version", audience="members"),
    console("POST /library/deep/rollback", "gets", audience="members"),
    console("POST /review/$proposal/approve", "gets"),
    command("--help", "push"),
    command("history deep --changes", "Révisé"),
    command(f"why deep --as {MEMBER}", "Données 1"),
    command("release deep@$version --audience members", "get"),
    command("rollback deep --audience members", "get"),
    command("propose idea-$n.md", "roposal", files=lambda run: {f"idea-{run['n']}.md": "An idea"}),
    command("approve $proposal", "get"),
    # Skills
    mcp("skills/get", "run.sh", uri="skill://skill-1/SKILL.md"),
    mcp("resources/read", "Edit 0", uri="skill://skill-1/SKILL.md"),
    mcp("tools/call", "Edit 0", name="get_skill", arguments={"name": "skill-1"}),
    client("read_resource", "Edit 0", "skill://skill-1/SKILL.md"),
    rest("GET /skills/skill-1", "run.sh"),
    rest("GET /skills/skill-1/zip", "run.sh"),
    rest("PUT /skills/new-$n/zip", "gets", content=_skill_zip),
    console("GET /library/skill-1", "run.sh"),
    console("GET /library/skill-1/zip", "run.sh"),
    console("GET /editor?name=skill-1", "run.sh"),
    command("push one --force", "1 change", "of one skill", _skill_folder),
    # The briefing, facts and sources
    mcp("server/discover", "Ada Okafor"),
    rest("GET /me/briefing", "Ada Okafor"),
    rest("PATCH /me", "Terse", about="Terse, $n"),
    rest("PATCH /tenant", "Lyon", attributes={"office": "Lyon $n"}),
    rest("PATCH /teams/$team", "Lyon", attributes={"office": "Lyon $n"}),
    console("GET /account", "Ada Okafor"),
    console("GET /briefing", "Ada Okafor"),
    console("POST /teams/$team/details", "Saved", attribute="office", value="Oslo $n"),
    command("team set 'Payments 0' --attr office=Kyoto$n", "Saved"),
    mcp("prompts/get", "segments", name="live"),
    client("get_prompt", "segments", "live"),
    rest("POST /sources/tickets/try", "segments"),
    console("GET /settings/sources/tickets", "tickets"),
    command("source try tickets", "segments"),
    # People, teams, invitations and service accounts
    rest("GET /people?limit=50", "@example.com"),
    rest("GET /people?search=núñez&limit=20", "José"),
    rest("PATCH /people/$person", "Support 2", teams=["Support 2"]),
    rest("PATCH /people/$person", '"active":false', "to disable", active=False),
    rest("POST /invitations", "http", email="guest$n@example.com"),
    rest("POST /people", "robot", "for a service", email="robot-$n", service=True),
    rest("POST /tokens", "robot", user="robot"),
    rest("GET /teams?limit=20", "Données"),
    rest("PATCH /teams/$spare_team", "Renamed", "to rename", name="Renamed $n"),
    rest("DELETE /teams/$spare_team", ""),
    console("GET /people", "@example.com"),
    console("GET /people?q=núñez 2", "José"),
    console(f"GET /people/person?person={MEMBER}", "Zoë"),
    console("POST /people/invite", "http", email="guest$n@example.com"),
    console("GET /people/services", "robot"),
    console("GET /teams", "Données"),
    command("user invite guest$n@example.com", "http"),
    command("user set $person --team 'Support 2'", "@example.com"),
    command("user set $person --team 'Support 5'", "@example.com", "on the server", where="local"),
    # SCIM
    scim(f'GET /Users?filter=userName eq "{MEMBER}"', MEMBER),
    scim("GET /Users?count=100", "@example.com"),
    scim("GET /Groups?count=20", "members"),
    scim("POST /Users", "hire", schemas=[USER], userName="hire$n@example.com"),
    scim(
        "PATCH /Users/$id", "false", schemas=PATCH, Operations=[{"op": "replace", "value": {"active": False}}]
    ),
    scim(
        "PATCH /Groups/$team",
        "",
        schemas=PATCH,
        Operations=[{"op": "add", "path": "members", "value": [{"value": "$id"}]}],
    ),
    console("GET /settings/provisioning", "scim"),
    # Feedback
    mcp("tools/call", "was sent", name="send_feedback", arguments=NOTE),
    client("call_tool", "was sent", "send_feedback", NOTE),
    rest("POST /prompts/prompt-1/feedback", "was sent", version=1, helpful=True, note="Bien, $n"),
    rest("GET /feedback?limit=50", "sender"),
    console("POST /library/prompt-1/feedback", "was sent", version="1", helpful="yes", note="Très bien, $n"),
    console("GET /feedback", "deep"),
    # Adoption and the audit log
    rest("GET /usage/people?limit=50", "@example.com"),
    rest("GET /usage/unused?limit=5", "items"),
    rest("GET /audit?limit=50", "ada@"),
    console("GET /audit", "ada@"),
]

# These read or change everything of some kind. Their cost should grow no faster than that does.
WHOLE = [
    # An impact report covers every reader, and an erasure searches every record for the person.
    rest("POST /prompts/deep/impact", "summary", source="{{ user.name }}", audience="members"),
    rest("GET /proposals/1/impact", "summary"),
    console("POST /library/deep/impact", "gets", version="1", audience="members"),
    console("GET /review/1", "Approve"),
    command("impact deep@1 --audience members", "job_title"),
    rest("DELETE /people/$person", ""),
    command("user erase $person --yes", "rased"),
    # The library
    rest("POST /prompts/_style/impact", "prompt-", source="Be kind.", audience="members"),
    rest("POST /push", '"changed"', "of `_style`", files={"_style.md": "Be brief, $n."}, force=True),
    rest("POST /prompts/_style/rollback", "gets", audience="members", dry_run=True),
    console("GET /library/_style", "_style"),
    console("GET /library/_style/history", "Révisé"),
    console("GET /review", "prompt-"),
    mcp("skills/list", "skill-19"),
    mcp("tools/list", "skill-1"),
    client("list_prompts", "user-context"),
    rest("POST /sync", "skill-19"),
    command("sync --dir first-$n", "skill", "at first"),
    command("sync --dir idle", "Nothing has changed", "when idle"),
    command("pull pulled-$n", "pulled"),
    command("pull library", "", "again"),
    command("push library", "0 changes", "unchanged"),
    command("library", "prompt-199"),
    command("import theirs --out ours-$n", "mported", files=_other_tools),
    console("POST /import", "sheet-1", files=_dropped, audience="members"),
    # Reports
    rest("GET /usage", "deep"),
    rest("GET /usage/daily?by=team&prompt=deep", "Payments"),
    rest("GET /usage/on-disk", "skill-1"),
    rest("GET /usage/on-disk/skill-1", "@example.com"),
    rest("GET /usage/export", "deep"),
    rest("GET /audit/export", "ada@"),
    rest("GET /feedback/counts", "deep"),
    console("GET /insights", "deep"),
    console("GET /insights?prompt=deep", "deep"),
    console("GET /insights/attention", "deep"),
    console("GET /insights/on-disk", "skill-1"),
    command("usage", "deep"),
    command("usage --feedback", "deep"),
    # People, and the whole install
    command("user list", MEMBER),
    rest("GET /attributes", "job_title"),
    rest("POST /people/import", "added", content=_newcomers),
    console("POST /people/import", "new", files=lambda run: {"files": ("a.csv", _newcomers(run).encode())}),
    command("user import people.csv", "", files=lambda run: {"people.csv": _newcomers(run)}),
    rest("POST /invitations/all", "http", by_mail=False),
    command("tenant export default export --force", "", where="local"),
    command("backup backup --force", "", where="local"),
    command("restore backup", "", where="empty"),
]

# These are single too. They come last, since a webhook adds its deliveries to every change.
WEBHOOKS = [
    rest("POST /push", "gets", "with a webhook", files={"plain.md": "Edit $n"}, force=True),
    rest("POST /webhooks/$webhook/test", ""),
    rest("GET /webhooks/$webhook/deliveries", "library"),
    console("GET /settings/webhooks/$webhook", "127.0.0.1"),
    command("webhook deliveries $webhook", "library"),
]
