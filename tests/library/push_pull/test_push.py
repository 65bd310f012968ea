from datetime import timedelta

import pytest
import sqlalchemy as sa

from cuecard import limits
from cuecard.library.actions.push_pull import uploads
from cuecard.storage.schema import now, tenants
from tests.library.support import Person, actions, file


def revision(site):
    with site.database.read() as tx:
        return tx.execute(sa.select(tenants.c.revision)).scalar()


@pytest.mark.both_databases
def test_the_narrowest_audience_wins(office):
    office.editor.push(
        {
            "public/hi.md": file("public", "public"),
            "members/hi.md": "members",
            "team/hi.md": file("team", "team:PAYMENTS"),
            "user/hi.md": file("user", "user:Ada@example.com"),
            "me/hi.md": file("mine", "me"),
        }
    )
    people = office.member, office.payer, office.admin, office.editor
    assert [each.text("hi") for each in people] == ["members", "team", "user", "mine"]
    assert office.site.text("hi", path="/t/default/public/mcp") == "public"


def test_an_unchanged_file_and_a_dry_run_create_nothing(office):
    office.editor.push({"a.md": "one\ntwo"})
    before = revision(office.site)
    assert actions(office.editor.push({"A.md": "\ufeffone\r\ntwo"})) == [("unchanged", "a", "members", 1)]
    assert actions(office.editor.push({"a.md": "new"}, dry_run=True)) == [("changed", "a", "members", 2)]
    assert (revision(office.site), office.editor.versions("a")) == (before, [1])


def test_one_bad_file_stores_nothing_and_every_problem_is_named(office):
    files = {
        "good.md": "fine",
        "syntax.md": "a\n{% if %}",
        "variable.md": "a\nb\n{{ nope }}",
        "team.md": file("x", "team:paymants"),
        "failing.md": file("x", header="tests:\n  - contains: y\n"),
        "twin/good.md": "again",
    }
    problems = office.editor.push(files, 422)["problems"]
    assert [(each["file"], each["line"]) for each in problems] == [
        ("failing.md", 3), ("syntax.md", 2), ("team.md", None), ("twin/good.md", None), ("variable.md", 3),
    ]  # fmt: skip
    assert "payments" in problems[2]["message"]
    assert office.editor.get("/prompts")["items"] == []


def test_a_member_pushes_only_to_themselves(office):
    assert "propose" in office.member.push({"a.md": "x", "b.md": file("y", "me")}, 403)["detail"]
    assert office.member.text("b") is None
    office.member.push({"b.md": file("y", "me")})
    assert (office.member.text("b"), office.admin.text("b")) == ("y", None)


def test_an_audience_changes_only_when_asked(office):
    office.editor.push({"a.md": file("team", "team:payments")})
    assert "Send `add`" in office.editor.push({"a.md": "all"}, 409)["problems"][0]["message"]
    office.editor.push({"a.md": "all"}, add=True)
    assert (office.payer.text("a"), office.member.text("a")) == ("team", "all")
    office.editor.push({"a.md": file("all", "team:support")}, move=True)
    assert (office.payer.text("a"), office.member.text("a")) == (None, "all")


def test_overriding_a_built_in_is_announced(office):
    changes = office.editor.push({"greeting.md": "Hi", "other.md": "x"})["changes"]
    assert [each["overrides_builtin"] for each in changes] == [True, False]


def test_prune_keeps_to_the_audiences_of_the_push(office):
    editor = office.editor
    editor.push({"a.md": "a", "b.md": "b", "c.md": file("c", "team:payments"), "d.md": file("d", "me")})
    editor.do("hide", "greeting", audience="members")
    assert actions(editor.push({"a.md": "a"}, prune=True))[1:] == [("archived", "b", "members", None)]
    assert (office.payer.text("c"), editor.text("d"), editor.text("greeting")) == ("c", "d", None)


def test_a_push_stops_at_an_edit_made_elsewhere(office):
    editor, admin = office.editor, office.admin
    editor.push({"a.md": "one", "b.md": "b"})
    editor.push({"a.md": "two"})
    shown = admin.push({"a.md": "theirs"}, 409)["problems"][0]["message"]
    assert "-two" in shown and "+theirs" in shown
    admin.push({"a.md": "theirs"}, force=True)
    editor.push({"a.md": "three"}, 409)
    editor.push({"b.md": "b"}, 409, prune=True)
    editor.push({"a.md": "theirs"})  # once the folder has caught up, it may go on
    editor.push({"a.md": "four"})
    editor.push({"a.md": "five"}, 409, origin="another folder")
    base = editor.get("/prompts/a/source")["fingerprint"]
    editor.push({"a.md": "five"}, origin="another folder", bases={"members/a": base})


def test_a_push_does_not_undo_a_rollback_or_a_rename(office):
    editor = office.editor
    for text in ("good", "bad"):
        editor.push({"a.md": text})
    office.admin.do("rollback", "a")
    editor.push({"a.md": "bad"}, 409)
    editor.push({"a.md": "mended"})
    editor.do("rename", "a", new_name="b")
    assert "renamed to b" in editor.push({"a.md": "mended"}, 409)["problems"][0]["message"]


def test_the_limit_counts_live_prompts(office, monkeypatch):
    monkeypatch.setattr(limits, "PROMPTS_PER_TENANT", 2)
    office.editor.push({"a.md": "a", "b.md": "b", "_c.md": "c"})
    assert "limit of 2 prompts" in office.editor.push({"c.md": "c"}, 413)["detail"]
    office.editor.push({"a.md": "a", "c.md": "c"}, prune=True)
    office.editor.do("restore", "b", 413)


def test_each_person_has_their_own_limit_on_private_prompts(office, monkeypatch):
    monkeypatch.setattr(limits, "PROMPTS_PER_TENANT", 2)
    monkeypatch.setattr(limits, "PRIVATE_PROMPTS_PER_PERSON", 2)
    mine = {f"{name}.md": file(name, "me") for name in "ab"}
    office.member.push(mine)
    assert "2 private prompts a person" in office.member.push({"c.md": file("c", "me")}, 413)["detail"]
    office.payer.push(mine)
    office.editor.push({"a.md": "a", "b.md": "b"})


@pytest.mark.both_databases
def test_uploads_are_private_bounded_expiring_and_used_once(office, monkeypatch):
    editor = office.editor
    first, second, late = (editor.post("/uploads", 201, files={f"{n}.md": n})["id"] for n in "abc")
    assert editor.text("a") is None
    office.admin.post("/push", 404, uploads=[first])
    assert len(editor.push({"d.md": "d"}, uploads=[first, second])["changes"]) == 3
    editor.post("/push", 404, uploads=[first])
    monkeypatch.setattr(uploads, "STAGED_BYTES", 20)
    editor.post("/uploads", 413, files={"e.md": "e"})
    monkeypatch.setattr(uploads, "now", lambda: now() + timedelta(hours=1))
    editor.post("/push", 404, uploads=[late])
    editor.post("/uploads", 201, files={"e.md": "e"})


def test_tenants_share_nothing(office):
    office.editor.push({"_p.md": "ours", "a.md": '{% include "_p" %}'})
    stranger = Person(office.site, "eli", tenant="other")
    stranger.push({"a.md": '{% include "_p" %}'}, 422)
    stranger.push({"_p.md": "theirs"})
    stranger.get("/prompts/a/versions", 404)
    assert [each["source"] for each in stranger.get("/pull")["items"]] == ["theirs"]
    assert office.member.text("a") == "ours"
