"""Rolling back reverses exactly one change, and the history shows every change."""

from datetime import timedelta

import pytest

from cuecard.library.changes import log, store
from cuecard.library.serving import index
from cuecard.storage.schema import now
from tests.library.support import Person, file


def texts(office, name):
    return [each.text(name) for each in (office.editor, office.payer, office.member)]


def test_a_second_rollback_for_a_team_reverses_nothing_more(office, run):
    office.editor.push({"a.md": "one"})
    change = office.editor.push({"a.md": file("two", "team:payments")}, add=True)["change"]
    office.editor.do("rollback", "a", audience="team:payments")
    for again in ({"audience": "team:payments"}, {"change": change}):
        assert "has already been rolled back" in office.admin.do("rollback", "a", 409, **again)["detail"]
    assert "already been" in run("rollback", "a", "--change", change, fails=True).stderr
    assert texts(office, "a") == ["one"] * 3


def test_a_change_under_a_later_one_is_not_reversed(office):
    first, _ = (office.editor.push({"a.md": text})["change"] for text in ("one", "two"))
    assert "has changed again" in office.editor.do("rollback", "a", 409, change=first)["detail"]
    office.editor.do("rollback", "a", 404, change=99)


def test_a_rollback_for_one_audience_leaves_the_rest_of_a_push(office):
    for text in ("one", "two"):
        office.editor.push({"a.md": text, "t/a.md": file(f"team {text}", "team:payments")})
    office.editor.do("rollback", "a", audience="team:payments")
    assert texts(office, "a") == ["two", "team one", "two"]
    office.editor.do("rollback", "a")
    assert texts(office, "a") == ["one", "team one", "one"]


def test_rolling_back_a_partial_and_then_a_prompt_leaves_the_good_texts(office):
    good = {"p.md": 'good {% include "_s" %}', "_s.md": "good"}
    for files in (good, {"p.md": 'bad {% include "_s" %}'}, {"_s.md": "bad"}):
        office.editor.push(files)
    for name in ("_s", "p"):
        office.editor.do("rollback", name)
    assert office.member.text("p") == "good good"
    assert office.editor.push(good)["change"] is None


def test_another_audiences_own_text_is_never_taken_by_default(office, run):
    editor = office.editor
    for text, audience in [("all", None), ("support", "team:support"), ("payments", "team:payments")]:
        editor.push({"review.md": file(text, audience)}, add=True)
    refusal = run("release", "review", "--audience", "members", fails=True).stderr
    assert "1 (members), 2 (team:Support), 3 (team:Payments)" in refusal and "review@VERSION" in refusal
    assert "-all\n+payments" in run("diff", "review").stdout
    assert "-all\n+support" in run("diff", "review", "--audience", "team:support").stdout
    run("release", "review@3", "--audience", "members")
    run("rollback", "review")
    assert texts(office, "review") == ["all", "payments", "support"]


def test_a_trial_stays_if_someone_would_fall_to_their_other_teams_version(office):
    both = Person(office.site, "bo", teams=["Payments", "Support"])
    office.editor.push(
        {"a.md": "one", "p/a.md": file("two", "team:payments"), "s/a.md": file("own", "team:support")}
    )
    office.editor.do("release", "a", version=2, audience="members")
    assert both.text("a") == "two"
    assert "before team:Support in the order of your teams" in both.get("/prompts/a/why")["reason"]


@pytest.mark.parametrize("action", ["show", "withdraw"])
def test_showing_again_brings_back_what_the_hiding_replaced(office, action):
    office.editor.push({"a.md": "one"})
    office.editor.do("hide", "a")
    assert office.editor.do(action, "a")["summary"] == ["Everyone at Default gets version 1 of a."]
    office.editor.do("show", "a", 409)
    assert office.member.text("a") == "one"


def test_an_archived_prompt_takes_no_change_but_a_restore(office):
    editor = office.editor
    editor.push({"a.md": "one", "t/a.md": file("team", "team:payments")})
    editor.do("hide", "a", audience="team:support")
    number = office.payer.push({"a.md": file("mine", "team:payments")}, propose=True)["proposal"]
    editor.do("archive", "a")
    refusals = [
        editor.do("release", "a", 409, version=1, audience="members"),
        editor.do("hide", "a", 409),
        editor.do("rollback", "a", 409),
        editor.do("rename", "a", 409, new_name="b"),
        editor.call("PUT", "/prompts/a/source", 409, json={"source": "new"}),
        editor.push({"a.md": "new"}, 409, force=True),
        office.payer.push({"a.md": "new"}, 409, propose=True),
        editor.post(f"/proposals/{number}/approve", 409),
    ]
    assert all("a is archived" in str(each) for each in refusals)
    editor.do("restore", "a")
    assert texts(office, "a") == ["one", "team", None]
    editor.post(f"/proposals/{number}/approve")


@pytest.mark.both_databases
def test_history_is_ordered_by_number_and_leaves_nothing_out(office, monkeypatch):
    editor = office.editor
    editor.push({"a.md": "one"})
    with monkeypatch.context() as patch:
        patch.setattr(store, "now", lambda: now() - timedelta(hours=1))
        editor.push({"a.md": "two"})
    editor.push({"a.md": "three"})
    editor.do("rollback", "a")
    assert editor.text("a") == "two"
    for action in ("withdraw", "archive"):
        editor.do(action, "a")
    history = editor.get("/prompts/a/changes")["items"]
    assert [each["change"] for each in history] == [6, 5, 4, 3, 2, 1]
    assert [each["summary"] for each in history[:2]] == [
        "a is archived, so nobody gets it.",
        "Everyone at Default no longer gets a.",
    ]
    assert (history[2]["reverses"], history[3]["reversed"]) == (3, True)
    releases = editor.get("/prompts/a/releases")["items"]
    assert [each["ended_by"] for each in releases] == ["withdrawn", "rolled back", "replaced", "replaced"]


def test_a_deleted_team_is_left_out_of_a_rollback(office):
    editor = office.editor
    editor.push({"a.md": "one", "t/a.md": file("two", "team:payments")})
    editor.do("release", "a", version=2, audience="members")
    team = next(each["id"] for each in editor.get("/teams")["items"] if each["name"] == "Payments")
    assert office.site.rest("DELETE", f"/teams/{team}", office.admin.token).is_success
    editor.do("rollback", "a")
    assert texts(office, "a") == ["one"] * 3


def test_an_old_name_is_listed_for_thirty_days(office, monkeypatch):
    def listed():
        prompts = office.site.rpc("prompts/list", token=office.member.token).json()["result"]["prompts"]
        return {each["name"]: each.get("description") for each in prompts}

    office.editor.push({"incident.md": file("text", header="description: Write it up\n")})
    assert office.editor.do("rename", "incident", new_name="postmortem")["notes"] == [
        "The old name still works."
    ]
    assert listed()["incident"] == "Renamed to postmortem. Write it up"
    assert "incident" not in office.member.tool("search_prompts", query="write it up")
    monkeypatch.setattr(index, "now", lambda: now() + timedelta(days=31))
    assert "incident" not in listed() and office.member.text("incident") == "text"


def test_renaming_an_override_gives_its_name_back_to_the_built_in(office):
    office.editor.push({"greeting.md": "Ours"})
    notes = office.editor.do("rename", "greeting", new_name="hello")["notes"]
    assert notes == ["The name greeting gives the built-in again."]
    assert office.member.text("greeting") != "Ours"
    assert office.editor.get("/prompts/greeting/source")["version"] is None


def test_a_text_can_move_to_another_audience_in_one_change(office):
    def save(audience, **more):
        body = {"source": f"for {audience}", "audience": audience, **more}
        return office.editor.call("PUT", "/prompts/a/source", json=body)

    save("members")
    assert "Everyone else at Default keeps version 1" in save("team:payments", dry_run=True)["summary"][0]
    assert "which others still get" in save("me", dry_run=True)["notes"][0]
    save("team:payments", move_from="members")
    assert texts(office, "a") == [None, "for team:payments", None]
    office.editor.do("rollback", "a")
    assert texts(office, "a") == ["for members"] * 3


def test_a_shared_draft_gives_way_on_approval_and_returns_on_rollback(office):
    member = office.member
    member.push({"a.md": file("draft", "me")})
    member.call("PUT", "/prompts/a/source", json={"source": "final", "move_from": "me", "propose": True})
    assert member.text("a") == "draft"
    assert '"me"' not in str(office.editor.get("/proposals/1")).replace("'", '"')
    assert len(office.editor.post("/proposals/1/approve")["changes"]) == 1
    assert member.text("a") == "final" and len(member.get("/prompts")["items"]) == 1
    assert member.do("restore", "a", dry_run=True)["changes"][0]["audience"] == "me"
    assert len(office.editor.do("rollback", "a", message="hush")["changes"]) == 1
    assert member.text("a") == "draft" and "hush" not in str(member.get("/prompts/a/changes"))


def test_a_draft_that_was_edited_after_it_was_shared_is_kept(office):
    office.member.push({"a.md": file("draft", "me")})
    office.member.do("release", "a", audience="members", move=True, propose=True)
    office.member.push({"a.md": file("later", "me")})
    office.editor.post("/proposals/1/approve")
    assert texts(office, "a") == ["draft", "draft", "later"]


@pytest.mark.parametrize("who", ["editor", "member"])
def test_a_confirmation_does_only_what_was_previewed(office, who):
    def send(status=200, **more):
        return getattr(office, who).push(
            {"a.md": "mine"}, status, force=True, propose=who == "member", **more
        )

    first = send(dry_run=True)
    office.admin.push({"a.md": "theirs"})
    assert "changed since the preview" in send(409, expect=first["plan"])["detail"]
    second = send(dry_run=True)
    assert [each["changes"][0]["replaces"] for each in (first, second)] == [False, True]
    assert send(expect=second["plan"])["summary"] == second["summary"]


def test_withdrawing_a_hiding_twice_takes_nothing_away(office, run):
    office.editor.push({"a.md": "one"})
    office.editor.do("hide", "a")
    office.editor.do("withdraw", "a")
    assert "version 1. Name it as a@VERSION" in run("release", "a", "--withdraw", fails=True).stderr
    assert texts(office, "a") == ["one"] * 3
    office.editor.do("withdraw", "a", version=1)
    assert texts(office, "a") == [None] * 3


def test_a_team_version_that_was_widened_by_mistake_is_its_own_again_after_a_rollback(office):
    editor = office.editor
    editor.push({"a.md": "one"})
    editor.push({"a.md": file("payments", "team:payments")}, add=True)
    editor.do("release", "a", version=2, audience="members")
    editor.do("rollback", "a")
    assert "another audience's own" in editor.do("release", "a", 422, audience="members")["detail"]


def test_a_rollback_reaches_a_change_far_down_the_history(office, monkeypatch):
    monkeypatch.setattr(log, "_RECENT", 2)
    office.editor.push({"p.md": "One"})
    office.editor.push({"p.md": file("Ours", "team:payments")}, add=True)
    for text in ("Two", "Three"):
        office.editor.push({"p.md": text})
    assert [each["change"] for each in office.editor.get("/prompts/p/releases")["items"]] == [4, 3, 2, 1]
    office.editor.do("rollback", "p", audience="team:payments")
    assert set(texts(office, "p")) == {"Three"}
