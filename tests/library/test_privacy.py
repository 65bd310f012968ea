import json
import re

import pytest
import sqlalchemy as sa

from cuecard.admin.erasure import erase_user
from cuecard.audit.tables import audit_log
from cuecard.library.tables import changes
from cuecard.prompts import parse
from tests.library.support import file, write


def test_a_private_prompt_shows_nowhere_else(office):
    admin, owner = office.admin, office.member
    admin.push({"_p.md": "one", "a.md": "shared"})
    tested = "tests:\n  - not_contains: three\n"
    owner.push({"hush.md": file('hush {% include "_p" %}', "me", tested), "a.md": file("hush", "me")})
    owner.do("rename", "hush", new_name="hush-hush")
    seen = [admin.push({"_p.md": "two"})]
    assert owner.text("hush") == "hush two"
    seen += [
        admin.do("impact", "_p", source="three"),
        admin.push({"_p.md": "three"}),  # would fail the private prompt's test
        admin.do("archive", "_p"),
        admin.get("/pull"),
        admin.get("/prompts"),
        admin.get("/prompts/a/versions"),
        admin.get("/prompts/a/releases"),
        admin.get("/prompts/a/changes"),
        admin.get("/prompts/a/why", user=owner.email),
        admin.do("preview", "a", user=owner.email),
    ]
    with office.site.database.read() as tx:
        seen.append([list(row) for row in tx.execute(sa.select(audit_log))])
    assert "hush" not in json.dumps(seen, default=str)
    assert "'_p'" in owner.tool("get_prompt", name="hush")
    for path in ("", "/source", "/versions", "/diff", "/why"):
        real, absent = (admin.get(f"/prompts/{name}{path}", 404)["detail"] for name in ("hush", "none"))
        assert real == absent.replace("none", "hush")
    admin.do("preview", "hush", 404, user=owner.email)


def test_a_member_gets_only_what_is_released_to_them(office):
    editor, member = office.editor, office.member
    editor.push({"a.md": file("hush old", header="title: hush\n"), "_p.md": "part"})
    editor.push({"a.md": file("theirs", "team:support")}, add=True)
    editor.push({"hush.md": file('hush {% include "_p" %}', "team:payments")})
    proposal = member.push({"a.md": "new", "_p.md": "{{ broken_for_dependants }}"}, propose=True)
    seen = [
        proposal,
        member.get(f"/proposals/{proposal['proposal']}"),
        member.push({"a.md": "new"}, 403),
        member.push({"_p.md": "part"}, prune=True),
        member.call("PUT", "/prompts/a/source", 409, json={"source": "new", "propose": True}),
        member.get("/pull"),
        member.get("/prompts"),
        member.get("/prompts", q="hush"),
        member.get("/prompts/a"),
        member.get("/prompts/a/source"),
        member.get("/prompts/a/source", 403, version=1),
        member.get("/prompts/a/source", 404, audience="members"),
        member.get("/prompts/a/diff", 403),
        member.get("/prompts/a/versions", 403),
        member.do("preview", "a", 403, version=1),
        member.do("preview", "a", 403, user=office.payer.email),
        member.do("preview", "a", 403, source="x", audience="team:payments"),
        member.do("impact", "_p", 403),
        member.do("release", "a", 403, version=1, audience="team:support", propose=True),
    ]
    assert "hush" not in json.dumps(seen)
    for action in ("release", "rollback", "archive", "withdraw", "preview", "render"):
        member.do(action, "hush", 404)


def test_a_hidden_document_cannot_be_read_by_including_it(office):
    editor, member, include = office.editor, office.member, '{% include "pay.md" %}'
    editor.push({"documents/pay.md": "open"})
    member.push({"early.md": file(include, "me")})
    editor.do("hide", "pay.md", audience="team:support")
    editor.push({"documents/pay.md": "hush"})
    probe = file(include, header="tests:\n  - contains: hush\n")
    seen = [
        member.tool("get_prompt", name="early"),
        member.do("preview", "a", source=include),
        member.do("preview", "a", source=include, audience="me"),
        member.do("preview", "early", version=1, audience="members"),
        member.push({"a.md": file(include, "me")}, 422),
    ]
    assert "hush" not in json.dumps(seen)
    member.push({"a.md": probe}, 422, propose=True)
    office.payer.push({"a.md": file(include, "me")})


@pytest.mark.parametrize("options", [{"propose": True, "dry_run": True}, {"propose": True}, {"status": 403}])
def test_a_member_cannot_tell_another_teams_name_from_a_free_one(office, options):
    office.editor.push({"hush.md": file("theirs", "team:payments")})
    taken, free = (
        office.member.push({f"{name}.md": "mine"}, **options) | {"proposal": None, "plan": ""}
        for name in ("hush", "free")
    )
    assert json.dumps(taken).replace("hush", "free") == json.dumps(free)


def answers_to(member, name, text):
    """All that a member learns by offering this text under this name, with the name and text taken out."""
    files, fingerprint = {f"{name}.md": text}, parse(text, f"{name}.md").fingerprint
    bases = {"origin": "pulled", "bases": {f"members/{name}": fingerprint}}
    edit = {"source": text, "propose": True, "dry_run": True}
    requests = [
        ("POST", "/push", {"files": files}),
        ("POST", "/push", {"files": files, **bases}),
        ("POST", "/push", {"files": {f"{name}.md": "Edited"}, "propose": True, "dry_run": True, **bases}),
        ("PUT", f"/prompts/{name}/source", edit),
        ("PUT", f"/prompts/{name}/source", edit | {"base": fingerprint, "source": "Edited"}),
        ("POST", "/push", {"files": files, "propose": True}),
    ]
    seen = [member.site.rest(method, path, member.token, json=body).json() for method, path, body in requests]
    review = member.get(f"/proposals/{seen[-1]['proposal']}")
    shown = json.dumps([seen, review["summary"], review["steps"]])
    shown = re.sub(r'"(plan|proposal)": [^,}]+|"It replaces[^"]+"', "", shown)
    return shown.replace(fingerprint, "").replace(name, "").replace(text, "")


@pytest.mark.parametrize("instead", ["nothing", "their team's own"])
def test_a_member_cannot_confirm_a_guess_at_a_text_that_they_do_not_get(office, instead):
    editor, member = office.editor, office.member
    editor.push({"pay.md": "Raise 4%"})
    if instead == "nothing":
        editor.do("hide", "pay", audience="team:support")
    else:
        editor.push({"pay.md": file("Ask", "team:support")}, add=True)
    wrong, right = (answers_to(member, "pay", text) for text in ("Raise 3%", "Raise 4%"))
    assert right == wrong
    if instead == "nothing":
        assert right == answers_to(member, "free", "Raise 4%")
    assert editor.post("/proposals/2/approve")["change"] is None and editor.versions("pay")[0] <= 2


def test_a_pulled_file_that_was_hidden_since_does_not_hold_up_a_members_push(office, cuecard, tmp_path):
    office.editor.push({"pay.md": "Raise 4%", "open.md": "Open"})
    run = office.member.runner(cuecard)
    run("pull", tmp_path / "mine")
    office.editor.do("hide", "pay", audience="team:support")
    write(tmp_path / "mine", {"me/notes.md": file("Notes", "me")})
    assert "pay.md is left out" in run("push", tmp_path / "mine").output
    assert office.member.text("notes") == "Notes"


def test_erasure_leaves_no_message_of_a_private_change(office):
    office.member.push({"notes.md": file("mine", "me")}, message="About my divorce")
    office.editor.push({"a.md": "one", "b.md": file("mine", "me")}, message="Shared too")
    with office.site.operating() as (operator, tx):
        for person in (office.member, office.editor):
            erase_user(operator, tx, person.email)
        assert [row.message for row in tx.execute(changes.select().order_by("number"))] == ["", "Shared too"]
