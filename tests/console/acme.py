"""A small company with something on every page. `mark` is added to each of its free texts."""

import json
import random
from datetime import timedelta

import httpx2

from cuecard.accounts.directory import get_user
from cuecard.accounts.service_accounts import add_service_account
from cuecard.accounts.tenants import update_tenant
from cuecard.accounts.users import Edit
from cuecard.library.actions.browse import describe
from cuecard.outbox.queue import record_mail
from cuecard.reports.copies import Copy, record_copies
from cuecard.reports.period import Period
from cuecard.reports.storing import store
from cuecard.sign_in.sessions import SESSIONS
from cuecard.sign_in.sso.providers import set_provider
from cuecard.sources.definitions import HttpSpec, add_source
from cuecard.storage.schema import now
from cuecard.tokens.issuing import record_token
from tests.evaluation.support import add_evaluation
from tests.messaging.receivers import add_idle_webhook
from tests.skills.support import publish

ADMIN, EDITOR, MEMBER = "maya@acme.example", "tom@acme.example", "ines@acme.example"

PEOPLE = [
    (ADMIN, "Maya Okafor", "admin", ["Platform"], "Head of Platform"),
    (EDITOR, "Tom Lindqvist", "editor", ["Support"], "Support lead"),
    (MEMBER, "Inês Duarte", "member", ["Support"], "Support agent"),
    ("ravi@acme.example", "Ravi Menon", "member", ["Payments", "Platform"], "Engineer"),
    ("june@acme.example", "June Park", "member", ["Sales"], ""),
]
SIMPLE = {
    "review-change": ("Review a change", "Review code the way our team does", "members"),
    "weekly-update": ("Weekly update", "Turn rough notes into Friday’s update", "members"),
    "incident-report": ("Incident report", "A blameless write-up from a timeline", "team:Platform"),
    "call-prep": ("Prepare for a call", "Questions to ask, from an account’s history", "team:Sales"),
    "job-advert": ("Job advert", "An advert in our voice, without the jargon", "members"),
    "one-to-one": ("My one-to-one notes", "An agenda from this week’s work", "me"),
}
REPLY = """---
title: {title}
description: {description}
arguments:
  - name: message
    description: {question}
  - name: tone
    description: How it should sound
    choices: [warm, formal, {choice}]
    default: warm
tests:
  - name: {test}
    arguments: {{message: Where is my order?}}
    user: {{name: Sam}}
    contains: Sam
---
I am {{{{ user.name }}}} at {{{{ tenant.name }}}}.
Draft a {{{{ tone }}}} reply to this customer:

{{{{ message }}}}

{ending}
{{% include "_house-style" %}}
"""
PAGES = {
    "library": "/",
    "search": "/?q=re&audience=members",
    "snippets": "/?view=partial",
    "archived": "/?view=archived",
    "prompt": "/library/customer-reply",
    "private": "/library/one-to-one?private=1",
    "built-in": "/library/greeting",
    "document": "/library/glossary.md",
    "history": "/library/customer-reply/history",
    "compare": "/library/customer-reply/compare?new=2",
    "editor": "/editor?name=customer-reply",
    "editor-file": "/editor?name=customer-reply&view=file",
    "editor-new": "/editor",
    "skills": "/?view=skill",
    "skill": "/library/release-notes",
    "skill-file": "/library/release-notes?path=references/format.md",
    "skill-compare": "/library/release-notes/compare",
    "skill-editor": "/editor?name=release-notes",
    "skill-new": "/editor?kind=skill",
    "skill-upload": "/editor/skill/upload",
    "import": "/import",
    "review": "/review?state=all",
    "proposal": "/review/2",
    "decided": "/review/1",
    "insights": "/insights",
    "insights-team": "/insights?by=team&days=90",
    "insights-prompt": "/insights?prompt=customer-reply&by=client",
    "unused": "/insights/unused",
    "on-disk": "/insights/on-disk",
    "holders": "/insights/on-disk/customer-reply",
    "skill-holders": "/insights/on-disk/release-notes",
    "audit": "/audit",
    "people": "/people",
    "person": f"/people/person?person={MEMBER}",
    "invite": "/people/invite",
    "people-import": "/people/import",
    "details": "/people/details",
    "services": "/people/services",
    "service": "/people/service?account=ci",
    "provisioning": "/settings/provisioning",
    "teams": "/teams",
    "settings": "/settings",
    "company": "/settings/sign-in",
    "webhooks": "/settings/webhooks",
    "webhook": "/settings/webhooks/first",
    "mail": "/settings/mail",
    "model": "/settings/model",
    "feedback": "/feedback",
    "sources": "/settings/sources",
    "source": "/settings/sources/tickets",
    "briefing": "/briefing",
    "connect": "/connect",
    "account": "/account",
}
PIECES = ["/connect/status", "/review/2/rendered", "/insights/attention"]


def session(site, email, tenant="default"):
    """The cookie of a signed-in browser."""
    with site.database.write(tenant) as tx:
        return SESSIONS.issue_to(tx, site.issuer.vault, tenant, get_user(tx, tenant, email).id)


def visitor(site, email, tenant="default"):
    """A client that asks as htmx does."""
    headers = {"cookie": f"cuecard={session(site, email, tenant)}", "hx-request": "true"}
    return httpx2.Client(base_url=site.url, headers=headers, timeout=60, verify=False)


def enter(page, site, email):
    page.context.add_cookies([{"name": "cuecard", "value": session(site, email), "url": site.url}])


def furnish(site, mark=""):
    def text(words):
        return json.dumps(words + mark, ensure_ascii=False)

    def call(email, path, **body):
        reply = site.rest("POST", path, tokens[email], json=body)
        assert reply.is_success, reply.text

    def reply(ending):
        texts = {
            "title": "Reply to a customer",
            "description": "A first draft in our voice, signed by you",
            "question": "What the customer wrote",
            "choice": "brief",
            "test": "Introduces the sender",
        }
        return {
            "customer-reply.md": REPLY.format(ending=ending + mark, **{k: text(v) for k, v in texts.items()})
        }

    tokens = {}
    for email, name, role, teams, job in PEOPLE:
        fields = {"teams": [team + mark for team in teams], "attributes": {"job_title": job and job + mark}}
        site.person(email, name=name + mark, role=role, timezone="Europe/Lisbon", **fields)
        tokens[email] = site.token(email, label="Nightly report" + mark)
    with site.operating() as (operator, tx):
        update_tenant(operator, tx, name="Acme" + mark, attributes={"products": "Card readers" + mark})
        ci = add_service_account(operator, tx, "ci", Edit(role="editor", name="ci" + mark))
        record_token(operator, tx, ci, ["push:dry-run"], timedelta(90), "Pull requests" + mark)
        tickets = HttpSpec("https://tickets.acme.example/open?for={email}&view=" + mark)
        add_source(operator, tx, site.issuer.vault, "tickets", tickets)
        add_idle_webhook(operator, tx, site.issuer.vault, "library.changed" + mark, "first")
        record_mail(tx, True)
        provider = {
            "issuer": "https://acme.okta.example",
            "client_id": "0oa1b2c3" + mark,
            "label": "Okta" + mark,
        }
        set_provider(
            operator, tx, site.issuer.vault, teams=[["support" + mark, "Support" + mark]], **provider
        )
        record_token(
            operator,
            tx,
            get_user(tx, "default", ADMIN),
            ["prompts:read"],
            timedelta(30),
            "Claude" + mark,
            "app",
        )

    files = {
        f"{name}.md": f"---\ntitle: {text(title)}\ndescription: {text(description)}\n"
        f"audience: {text(audience) if ':' in audience else audience}\n---\n{description}.{mark}\n"
        for name, (title, description, audience) in SIMPLE.items()
    }
    files["_house-style.md"] = (
        f"---\ntitle: {text('House style')}\n---\nUse plain words and short sentences.{mark}\n"
    )
    files["documents/glossary.md"] = f"# Glossary\n\nChargeback: a payment that the bank reverses.{mark}\n"
    files["old-pitch.md"] = f"Pitch our old plan.{mark}"
    call(
        ADMIN,
        "/push",
        files=files | reply("Apologise if we were at fault."),
        message="Start the library" + mark,
    )
    call(ADMIN, "/prompts/old-pitch/archive")
    skill = {
        "SKILL.md": f"---\nname: release-notes\ndescription: {text('Use when asked for a changelog')}\n"
        f"allowed-tools: {text('Bash(git log:*)')}\n---\nFollow references/format.md.{mark}\n",
        "references/format.md": f"One line for each change.{mark}\n",
        "scripts/merged" + (mark and "' zz=1 ") + ".sh": "git log --merges\n",
    }
    publish(site, tokens[ADMIN], skill)
    with site.acting(MEMBER) as (member, tx):
        record_copies(member, tx, "laptop", [Copy(describe(member, tx, "release-notes").id, 1, edited=True)])
    call(
        EDITOR,
        "/push",
        files=reply("Apologise once if we were at fault, and say what happens next."),
        message="Always say what happens next" + mark,
        propose=True,
    )
    call(ADMIN, "/proposals/1/approve", note="Much clearer." + mark)
    trial = reply("Keep it under 120 words, and say what happens next.")["customer-reply.md"]
    saved = site.rest(
        "PUT",
        "/prompts/customer-reply/source",
        tokens[EDITOR],
        json={"source": trial, "audience": "team:Support" + mark, "message": "Try shorter replies" + mark},
    )
    assert saved.is_success, saved.text
    update = (
        files["weekly-update.md"]
        + "I am a {{ user.attributes.job_title }}, so lead with what customers noticed.\n"
    )
    call(
        MEMBER,
        "/push",
        files={"weekly-update.md": update},
        message="Lead with customers" + mark,
        propose=True,
    )
    with site.acting(ADMIN) as (admin, tx):
        add_evaluation(admin, tx, site.issuer.vault, "customer-reply", 2, "our way" + mark)
    _use(site, tokens[ADMIN], mark)


def _use(site, token, mark):
    chance, counts = random.Random(1), {}
    ids = {each["name"]: each["id"] for each in site.rest("GET", "/prompts", token).json()["items"]}
    teams = [each["id"] for each in site.rest("GET", "/teams", token).json()["items"]]
    popular = {
        "customer-reply": 46,
        "review-change": 30,
        "weekly-update": 17,
        "summarize": 11,
        "call-prep": 8,
        "incident-report": 4,
    }
    for age, day in enumerate(Period.of().days):
        for name, weight in popular.items():
            uses = round(
                weight * chance.uniform(0.7, 1.2) * (0.6 + age / 40) * (0.2 if day.weekday() > 4 else 1)
            )
            client = chance.choice(["Claude", "Claude Code", "Cursor" + mark])
            key = ("default", day, ids.get(name, name), int(name in ids), chance.choice(teams), client)
            counts[*key, "uses"] = uses + 1
            if name == "call-prep" and age % 7 == 0:
                counts[*key, "failures"] = 1
    with site.database.read() as tx:
        seen = [get_user(tx, "default", email).id for email, *_ in PEOPLE[:4]]
    store(
        site.database,
        counts,
        {
            ("default", user): (now() - timedelta(hours=3 + 9 * at), "Claude" + mark)
            for at, user in enumerate(seen)
        },
    )
