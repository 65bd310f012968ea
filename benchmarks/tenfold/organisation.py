"""An organisation that has used every feature for three months, built in this process."""

import random
from collections import Counter
from datetime import timedelta

import sqlalchemy as sa

from benchmarks.tenfold import texts
from cuecard.accounts.directory import users_where
from cuecard.accounts.importing.plan import import_people
from cuecard.accounts.importing.reading import read_people
from cuecard.accounts.provisioning.tables import scim_users
from cuecard.feedback.tables import feedback
from cuecard.library.actions import Intent
from cuecard.library.actions.push_pull.push import Push, push
from cuecard.library.actions.review import approve
from cuecard.library.actions.rollback import rollback
from cuecard.library.blobs.store import add_blobs
from cuecard.library.tables import prompts
from cuecard.reports.copies import REMEMBERED
from cuecard.reports.storing import store
from cuecard.reports.tables import skill_copies
from cuecard.skills.version import source_of
from cuecard.storage.schema import new_id, now
from tests.oauth.flow import EMAIL, add_person
from tests.scim.provider import USER
from tests.skills.support import bundle_of
from tests.support.site import Site

# The usual size. VERSIONS are those of the prompt `deep`, and CHANGES those of the others.
PEOPLE, TEAMS, PROMPTS, SKILLS, VERSIONS, CHANGES, PROPOSALS = 200, 20, 200, 20, 30, 60, 20
DAYS, USES_A_DAY, NOTES = 90, 200, 300
ADMIN, AUTHOR, MEMBER = EMAIL, "p0@example.com", "p1@example.com"
SPARE = 12  # how many open proposals, and how many empty teams, the timed actions may use up


def populate(site: Site, scale: int) -> None:
    chance = random.Random(0)
    add_person(site, role="admin", teams=[texts.team(0)], attributes={"job_title": "Lead"})
    with site.operating() as (operator, tx):
        import_people(operator, tx, read_people(texts.people(PEOPLE * scale, TEAMS * scale).encode()))
    _library(site, scale)
    _history(site, scale, chance)
    _activity(site, scale, chance)


def _push(site: Site, email: str, files: dict[str, str], **intent: bool) -> int | None:
    with site.acting(email) as (caller, tx):
        return push(caller, tx, Intent("Révisé", **intent), Push(files, add=True, force=True)).proposal


def _library(site: Site, scale: int) -> None:
    """A tenth of the prompts are one team's. One team in five has its own `_style`."""
    files = {"_style.md": "Be brief, {{ user.name }}.", "deep.md": texts.prompt(-1)}
    for n in range(PROMPTS * scale):
        audience = f"team:{texts.team(n // 10)}" if n % 10 == 9 else "members"
        files[f"prompt-{n}.md"] = texts.prompt(n, audience=audience)
    for n in range(0, TEAMS * scale, 5):
        files[f"{n}/_style.md"] = f"---\naudience: team:{texts.team(n)}\n---\nRules of team {n}."
    with site.acting(ADMIN) as (caller, tx):
        for name in (f"skill-{n}" for n in range(SKILLS * scale)):
            bundle = bundle_of(texts.skill(name), name)
            add_blobs(caller, tx, map(bundle.read, bundle.skill.bundled))
            files[f"{name}/SKILL.md"] = source_of(bundle.skill, "members")
    _push(site, ADMIN, files)


def _history(site: Site, scale: int, chance: random.Random) -> None:
    for edit in range(1, VERSIONS * scale):
        _push(site, ADMIN, {"deep.md": texts.prompt(-1, edit)})
        if edit % 10 == 0:
            with site.acting(ADMIN) as (caller, tx):
                rollback(caller, tx, Intent(), "deep")
    _push(site, ADMIN, {"deep.md": texts.prompt(-1, -1, f"team:{texts.team(1)}")})  # a trial
    shared = [n for n in range(2, PROMPTS * scale) if n % 10 != 9]
    for edit, n in enumerate(chance.choices(shared, k=CHANGES * scale), 1):
        _push(site, ADMIN, {f"prompt-{n}.md": texts.prompt(n, edit)})
    for at, n in enumerate(chance.sample(shared, PROPOSALS * scale)):
        number = _push(site, AUTHOR, {f"prompt-{n}.md": texts.prompt(n, -1)}, propose=True)
        if at >= SPARE and at % 4:
            with site.acting(ADMIN) as (caller, tx):
                approve(caller, tx, Intent(), number)


def _activity(site: Site, scale: int, chance: random.Random) -> None:
    """Add usage, feedback, skills on disk and provisioning. The tenth prompt gets a tenth of `deep`'s use."""
    with site.database.read() as tx:
        people = [user for user in users_where(tx, "default") if user.email != ADMIN]
        items = dict(tx.execute(sa.select(prompts.c.name, prompts.c.id).order_by(prompts.c.name)).all())
    used = [id for name, id in items.items() if name != "_style"]
    weights = [1 / rank for rank in range(1, len(used) + 1)]
    counts = Counter(
        (
            "default",
            (now() - timedelta(chance.randrange(DAYS))).date(),
            prompt,
            1,
            chance.choice(people).teams[0].id,
            chance.choice(["Claude", "Cursor", "VS Code"]),
            "uses" if chance.random() < 0.99 else "failures",
        )
        for prompt in chance.choices(used, weights, k=DAYS * USES_A_DAY * scale)
    )
    seen = {("default", each.id): (now() - timedelta(chance.random() * 60), "Claude") for each in people}
    store(site.database, counts, seen)
    notes = [
        {
            "id": new_id(),
            "prompt": prompt,
            "version": 1,
            "user_id": chance.choice(people).id,
            "helpful": chance.random() < 0.7,
            "counted": True,
            "note": texts.words(chance, chance.randrange(40)),
            "dealt_with": chance.random() < 0.5,
            "created_at": now() - timedelta(1 + chance.random() * DAYS),
        }
        for prompt in chance.choices(used, weights, k=NOTES * scale)
    ]
    synced = {"computer": "a", "version": 1, "edited": False, "synced_at": now()}
    synced["expires_at"] = now() + REMEMBERED
    skills = [id for name, id in items.items() if name.startswith("skill-")]
    copies = [synced | {"user_id": each.id, "prompt_id": id} for each in people[::4] for id in skills]
    provisioned = [
        {
            "user_id": each.id,
            "user_name": each.email,
            "external_id": each.id,
            "resource": {"schemas": [USER], "userName": each.email, "externalId": each.id, "active": True},
            "owned": [],
            "disabled": False,
            "deleted": False,
        }
        for each in people
    ]
    with site.database.write("default") as tx:
        for table, rows in ((feedback, notes), (skill_copies, copies), (scim_users, provisioned)):
            tx.insert(table, [row | {"tenant": "default"} for row in rows])
