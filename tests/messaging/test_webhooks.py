import json
import re
from dataclasses import replace

import pytest
import standardwebhooks

from cuecard.accounts.users import Edit, add_user
from cuecard.messaging import webhooks
from cuecard.messaging.webhook_requests import WebhookSender
from tests.console.acme import visitor
from tests.library.support import Office, file
from tests.manual.pages import examples, filled
from tests.messaging.receivers import all_sent, webhook_receiver
from tests.support.site import eventually, serving


@pytest.fixture
def office(site):
    return Office(site)


def add(office, receiver, **fields):
    added = office.admin.post("/webhooks", 201, url=receiver.url, **fields)
    return f"/webhooks/{added['webhook']['id']}", added["secret"]


@pytest.mark.both_databases
def test_each_committed_change_arrives_signed_and_holds_nothing_private(office, receiver, site):
    _, secret = add(office, receiver)
    editor, admin = office.editor, office.admin
    editor.push({"zzdiary.md": file("Mine", "me")})
    editor.push({"review.md": "One", "zznotes.md": file("Mine", "me")}, message="First")
    editor.push({"review.md": "Two"}, dry_run=True)
    number = office.member.push({"review.md": "Three"}, propose=True, force=True)["proposal"]
    admin.post(f"/proposals/{number}/approve", note="Good")
    admin.call(
        "PATCH", "/people/max@example.com", json={"attributes": {"salary": "zz90000"}, "active": False}
    )
    with pytest.raises(ZeroDivisionError), site.operating() as (operator, tx):
        add_user(operator, tx, "zznever@example.com", Edit())
        raise ZeroDivisionError
    site.person("zzstranger@example.com", "globex")
    all_sent(site)

    events = [standardwebhooks.Webhook(secret).verify(body, headers) for headers, body in receiver.accepted]
    assert "zz" not in json.dumps(events)
    first, opened, second, decided, disabled, changed = (each["data"] for each in events)
    assert [each["type"] for each in events] == [
        "library.changed",
        "proposal.opened",
        "library.changed",
        "proposal.decided",
        "person.disabled",
        "person.changed",
    ]
    assert first["items"] == [{"name": "review", "summary": "Everyone at Default gets version 1 of review."}]
    assert (opened["author"], opened["url"]) == ("max@example.com", f"{site.url}/review/{number}")
    assert (second["author"], second["approver"]) == ("max@example.com", "ada@example.com")
    assert (decided["state"], decided["note"]) == ("released", "Good")
    assert disabled["people"][0]["active"] is False
    assert changed["people"][0]["changed"] == ["attributes", "active"]


def test_the_manual_s_webhook(office, receiver, site, cuecard):
    commands, sample = examples("mail-and-webhooks.md#webhooks")
    command = filled(commands, {"https://hooks.example.com/cuecard": receiver.url})
    run = office.admin.runner(cuecard)
    assert run(*command.split()[1:]).stdout.startswith("whsec_")
    office.editor.push({"ignored.md": "Not a proposal"})
    office.member.push({"review.md": "Text"}, propose=True, message="Ask for tests")
    all_sent(site)
    (event,), shown = receiver.events, json.loads(sample.replace("https://prompts.example.com", site.url))
    assert event == shown | {"timestamp": event["timestamp"]}

    listed = run("webhook", "list").stdout
    assert "hook-secret" not in listed
    id = listed.split()[0]
    run("webhook", "resend", id, run("webhook", "deliveries", id).stdout.split()[0])
    run("webhook", "test", id)
    all_sent(site)
    assert [each["type"] for each in receiver.events] == [
        "proposal.opened",
        "proposal.opened",
        "webhook.test",
    ]
    assert len({headers["webhook-id"] for headers, _ in receiver.accepted}) == 2
    run("webhook", "remove", id)
    assert "no such webhook" in run("webhook", "test", id, fails=True).stderr
    actions = [each["action"] for each in office.admin.get("/audit", action="webhook")["items"]]
    assert actions == ["webhook.remove", "webhook.test", "webhook.resend", "webhook.add"]


def test_people_s_words_cannot_mention_or_link_in_slack(office, receiver, site):
    add(office, receiver, slack=True)
    office.editor.push({"a.md": "A"}, message="<!channel> <https://example.com|R&D>")
    all_sent(site)
    (message,) = receiver.events
    section, link = message["blocks"]
    assert section["text"] == {"type": "plain_text", "text": message["text"], "emoji": False}
    assert "&lt;!channel&gt; &lt;https://example.com|R&amp;D&gt;" in message["text"]
    assert link["elements"][0]["text"] == f"<{site.url}/library/a/history|Open in Cuecard>"


def test_the_console_says_what_a_webhook_is_sent(office, receiver, site):
    office.admin.post("/webhooks", 201, url=receiver.url, events=["feedback", "person.added"])
    with visitor(site, office.admin.email) as console:
        assert "Signed JSON for feedback, person.added." in console.get("/settings/webhooks").text


def test_a_failing_receiver_is_retried_then_shown_and_can_be_sent_to_again(office, receiver, site):
    receiver.status = 500
    with visitor(site, office.admin.email) as console:
        form = {"url": receiver.url, "format": "json", "event": ["library"]}
        assert "Choose what to send" in console.post("/settings/webhooks", data=form | {"event": []}).text
        added = console.post("/settings/webhooks", data=form).text
        assert "whsec_" in added
        assert "already a webhook" in console.post("/settings/webhooks", data=form).text
        office.editor.push({"a.md": "A"})
        all_sent(site)
        assert len(receiver.tried) == 3
        assert "Failing" in console.get("/settings/webhooks").text
        page = console.get(re.search(r"/settings/webhooks/\w+", added)[0]).text
        assert "127.0.0.1 answered 500" in page and "hook-secret" not in page
        assert "eli@example.com changed the library" in page
        receiver.status = 200
        console.post(re.search(r'action="([^"]+/resend)"', page.replace("&#x2f;", "/"))[1])
    all_sent(site)
    assert [each["type"] for each in receiver.events] == ["library.changed"]


def test_a_delivery_that_breaks_the_sender_is_given_up_and_shown(office, receiver, site, monkeypatch):
    path, _ = add(office, receiver)
    monkeypatch.setattr(WebhookSender, "send", lambda *_: 1 / 0)
    office.editor.push({"a.md": "A"})
    eventually(lambda: office.admin.get(f"{path}/deliveries")["items"][0]["state"] == "failed")


def test_a_silent_receiver_holds_up_no_write_and_no_other_receiver(office, receiver):
    with webhook_receiver() as silent:
        silent.open.clear()
        add(office, silent)
        add(office, receiver)
        for number in range(3):
            office.editor.push({f"p{number}.md": "Text"})
        eventually(lambda: len(receiver.accepted) == 3)
        assert not silent.accepted


@pytest.mark.both_databases
def test_two_servers_send_each_event_once_and_none_of_a_deleted_tenant(office, receiver, site, cuecard):
    with webhook_receiver() as slow, serving(replace(site.settings, public_url=site.url)):
        add(office, receiver)
        doomed = site.person("root@example.com", "globex")
        site.rest("POST", "/webhooks", doomed, json={"url": slow.url}).raise_for_status()
        slow.open.clear()
        for number in range(10):
            for token in (office.admin.token, doomed):
                site.rest("POST", "/people", token, json={"email": f"p{number}@example.com"})
        eventually(lambda: slow.tried)
        cuecard("tenant", "delete", "globex", "--yes")
        slow.open.set()
        all_sent(site)
    assert len({headers["webhook-id"] for headers, _ in receiver.tried}) == len(receiver.tried) == 10
    assert len(slow.tried) <= 2  # those that were on their way


def test_an_erased_person_is_not_named_in_what_was_still_waiting(office, receiver, site):
    path, _ = add(office, receiver)
    site.edit("max@example.com", name="Max")
    site.person("xmax@example.com")
    office.member.push({"a.md": "A"}, propose=True)
    all_sent(site)
    assert site.rest("DELETE", "/people/max@example.com", office.admin.token).status_code == 204
    all_sent(site)
    assert [each["type"] for each in receiver.events].count("person.added") == 1  # the stand-in is nobody
    receiver.accepted.clear()
    for each in office.admin.get(f"{path}/deliveries")["items"]:
        site.rest("POST", f"{path}/deliveries/{each['id']}/resend", office.admin.token).raise_for_status()
    all_sent(site)
    told = json.dumps(receiver.events)
    assert set(re.findall(r"\w*max@", told)) == {"xmax@"}
    assert "person.erased" in told


def test_what_cannot_be_added(office, receiver, monkeypatch):
    assert "not a web address" in office.admin.post("/webhooks", 422, url="ftp://example.com")["detail"]
    assert "not an event" in office.admin.post("/webhooks", 422, url=receiver.url, events=["pro"])["detail"]
    monkeypatch.setattr(webhooks, "MOST_WEBHOOKS", 0)
    assert "at most" in office.admin.post("/webhooks", 422, url=receiver.url)["detail"]


def test_a_private_address_is_refused_unless_the_operator_allows_it(settings, receiver):
    with serving(settings) as site:
        office = Office(site)
        path, _ = add(office, receiver)
        office.editor.push({"a.md": "A"})
        all_sent(site)
        (delivery,) = office.admin.get(f"{path}/deliveries")["items"]
    assert delivery["state"] == "failed" and "CUECARD_FETCH_ALLOWED" in delivery["failure"]
    assert not receiver.tried
