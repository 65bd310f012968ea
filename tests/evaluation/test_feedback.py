import html
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from cuecard.feedback.sending import MOST_AN_HOUR
from cuecard.library.tables import changes
from cuecard.storage.schema import now
from tests.console.acme import visitor
from tests.evaluation.support import ED, MAX, Team, text
from tests.messaging.receivers import mail_server, webhook_receiver
from tests.skills.support import publish, sample
from tests.support.site import ERAS, eventually, serving


def send(team, token, name="triage", status=None, helpful=False, **body):
    return team.call(token, "POST", f"/prompts/{name}/feedback", status, helpful=helpful, **body)


def counts(team, **wanted):
    return [tuple(each.values()) for each in team.call(team.ed, "GET", "/feedback/counts", **wanted)["items"]]


def try_on_support(team):
    body = {"source": text("Be brief", "team:Support"), "audience": "team:Support"}
    team.call(team.ed, "PUT", "/prompts/triage/source", **body)


@pytest.mark.anyio
@pytest.mark.parametrize("era", ERAS)
async def test_the_tool_needs_only_read_access_and_is_limited(team, site, era):
    async with site.client(site.token(MAX, scopes=["prompts:read"]), era=era) as client:
        [tool] = [each for each in (await client.list_tools()).tools if each.name == "send_feedback"]
        assert "only what they ask to send" in tool.description and not tool.annotations.read_only_hint
        results = [
            await client.call_tool("send_feedback", {"name": "triage", "helpful": False, "note": f"No {at}"})
            for at in range(MOST_AN_HOUR + 1)
        ]
    assert "version 1 of triage" in results[0].content[0].text and "your name" in results[0].content[0].text
    assert [each.is_error for each in results] == [False] * MOST_AN_HOUR + [True]
    assert "20 times an hour" in results[-1].content[0].text
    assert counts(team) == [("triage", 1, 0, 1)]


@pytest.mark.anyio
async def test_a_complaint_after_a_rollback_does_not_blame_the_restored_version(team, site, monkeypatch):
    try_on_support(team)
    team.call(team.ed, "POST", "/prompts/triage/rollback", audience="team:Support")
    complaint = {"name": "triage", "helpful": False}
    async with site.client(team.max) as client:
        asked = await client.call_tool("send_feedback", complaint)
        assert asked.is_error and "version 2 of triage, which you got until" in asked.content[0].text
        sent = await client.call_tool("send_feedback", {**complaint, "version": 2})
        assert "version 2 of triage was sent" in sent.content[0].text
    assert send(team, team.ada, helpful=True)["version"] == 1, "she was not in the trial"
    assert counts(team) == [("triage", 2, 0, 1), ("triage", 1, 1, 0)]

    monkeypatch.setattr("cuecard.feedback.sending.RECENT", timedelta(0))
    assert send(team, team.max)["version"] == 1


def test_feedback_just_after_a_release_is_not_counted_for_it_on_a_guess(team, site, monkeypatch):
    site.push(team.ed, {"triage.md": text("Be brief"), "greeting.md": "Ours", "new.md": "New"})
    assert "version 1 of triage, which you got until" in send(team, team.max, status=409)["detail"]
    assert "version 0 of greeting (the built-in)" in send(team, team.max, "greeting", 409)["detail"]
    assert send(team, team.max, version=1)["version"] == 1
    assert send(team, team.max, "greeting", version=0)["version"] is None
    assert send(team, team.max, "new")["version"] == 1, "there is no other that they can have used"
    assert send(team, site.person("newcomer@example.com"))["version"] == 2
    assert counts(team) == [
        ("greeting", None, 0, 1),
        ("new", 1, 0, 1),
        ("triage", 2, 0, 1),
        ("triage", 1, 0, 1),
    ]

    monkeypatch.setattr("cuecard.feedback.sending.RECENT", timedelta(0))
    assert send(team, team.max)["version"] == 2


def test_feedback_can_be_for_an_older_copy_on_disk_or_a_built_in_that_came_back(team, site):
    publish(site, team.ed, sample())
    [skill] = site.rest("POST", "/sync", team.max, json={}).json()["library"]["skills"]
    team.call(
        team.max, "POST", "/sync", on_disk={"computer": "c", "skills": [{"id": skill["id"], "version": 1}]}
    )
    publish(site, team.ed, sample() | {"more.md": "More"}, force=True)
    assert "which is on your computer" in send(team, team.max, "pdf", 409)["detail"]
    assert send(team, team.max, "pdf", version=1)["version"] == 1

    site.push(team.ed, {"greeting.md": "Ours"})
    team.call(team.ed, "POST", "/prompts/greeting/rollback", audience="members")
    with visitor(site, MAX) as browser:
        page = html.unescape(browser.get("/library/greeting").text)
        path = re.search(r'hx-post="([^"]*/feedback[^"]*)"', page)[1]
        assert "was sent" in browser.post(path, data={"helpful": "yes"}).text
    send(team, team.max, "greeting", version=1)
    assert counts(team, prompt="greeting") == [("greeting", 1, 0, 1), ("greeting", None, 1, 0)]


@pytest.mark.both_databases
def test_counts_notes_a_trial_and_erasure(team, site, cuecard):
    send(team, team.max, helpful=True)
    try_on_support(team)
    assert "no longer get that version" in send(team, team.ed, status=409, version=2)["detail"]
    for _ in range(2):
        send(team, team.max, note="It missed the logs\x1b[2J", version=2)
    send(team, team.ada)
    send(team, team.ada, helpful=True)
    send(team, team.ada, "greeting", helpful=True)
    assert counts(team) == [("greeting", None, 1, 0), ("triage", 2, 0, 1), ("triage", 1, 2, 0)]
    assert counts(team, until="2020-01-01") == []

    site.text("triage", team.max, problem="x")
    site.rpc("prompts/get", {"name": "triage"}, team.max)
    site.text("triage", team.ed, problem="x")
    eventually(lambda: team.call(team.ed, "GET", "/prompts/triage/trials")["items"][0]["usual"]["uses"])
    [trial] = team.call(team.ed, "GET", "/prompts/triage/trials")["items"]
    assert trial["tried"] == {"version": 2, "uses": 1, "failures": 1, "helpful": 0, "unhelpful": 1}
    assert trial["usual"] == {"version": 1, "uses": 1, "failures": 0, "helpful": 2, "unhelpful": 0}

    team.call(team.ed, "POST", "/prompts/triage/rename", new_name="diagnose")
    shown = cuecard(
        "usage", "--feedback", "--prompt", "diagnose", "--url", site.url, "--token", team.ed
    ).stdout
    assert f"diagnose@2, unhelpful: {MAX}" in shown and "> It missed the logs\\x1b" in shown
    [note] = team.call(team.ed, "GET", "/feedback")["items"]
    team.call(team.ed, "PATCH", f"/feedback/{note['id']}", dealt_with=True)
    assert team.call(team.ed, "GET", "/feedback", dealt_with=False)["items"] == []

    team.call(team.ada, "DELETE", f"/people/{MAX}")
    assert team.call(team.ed, "GET", "/feedback")["items"] == []
    assert counts(team, prompt="diagnose") == [("diagnose", 1, 1, 0)]


def test_announcements_hold_no_note_sender_or_private_name(settings):
    with mail_server() as inbox, webhook_receiver() as receiver:
        mail = {"smtp_url": inbox.url, "mail_from": "cuecard@example.com"}
        with serving(replace(settings, fetch_allowed=("127.0.0.1",), **mail)) as site:
            team = Team(site)
            team.call(team.ada, "POST", "/webhooks", url=receiver.url, events=["feedback"])
            site.push(team.max, {"zzdiary.md": text("Mine", "me")})
            site.push(team.ed, {"zzplan.md": text("Theirs", f"user:{ED}")})
            assert "nobody to tell" in send(team, team.max, "zzdiary", 422, note="Hm")["detail"]
            send(team, team.max, "zzplan", 404)
            send(team, team.max, helpful=True)
            send(team, team.max, note="Worse than my zzdiary")
            [sent] = inbox.take(site).values()
    assert sent["To"] == ED and sent["Subject"] == "Someone found version 1 of triage unhelpful"
    assert sorted(event["data"]["has_note"] for event in receiver.events) == [False, True]
    assert not any(each in f"{sent}{receiver.events}" for each in ("zzdiary", MAX))


def test_releasing_to_everyone_ends_a_trial(team, site, editor):
    try_on_support(team)
    page = html.unescape(editor.get("/library/triage").text)
    url = re.search(r'hx-post="(/library/triage/release[^"]+)"', page)[1]
    assert editor.post(url).status_code == 200
    assert site.text("triage", team.ada, problem="x").startswith("Be brief")
    assert "on trial" not in editor.get("/library/triage").text


def test_a_teams_lasting_version_is_no_trial(team, site):
    def on_trial():
        return [
            each["tried"]["version"] for each in team.call(team.ed, "GET", "/prompts/triage/trials")["items"]
        ]

    def give(words, audience="team:Support"):
        site.push(team.ed, {"triage.md": text(words, audience)}, add=True, force=True)

    give("Be brief")
    give("Be briefer")
    assert on_trial() == [3]
    give("For everyone", "members")
    give("Support's own")
    assert on_trial() == [], "they kept their own when everyone else moved on"

    team.call(team.ed, "POST", "/prompts/triage/withdraw", audience="team:Support")
    give("Another idea")
    assert on_trial() == [6]
    with site.database.write("default") as tx:
        tx.execute(changes.update().values(created_at=now() - timedelta(31)))
    give("Another idea, with a typo mended")
    assert on_trial() == []
