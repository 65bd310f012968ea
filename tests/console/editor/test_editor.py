"""The editor and the prompt page say what will happen, and do only that."""

import html
import re

import pytest

from tests.console.acme import ADMIN, EDITOR, MEMBER
from tests.console.library.test_history import offered
from tests.console.test_pages import asking, news, save, value_of, words
from tests.library.support import file


@pytest.fixture
def admin(visit):
    return visit(ADMIN, role="admin", teams=["Payments"])


def opened(client, name, **query):
    return value_of(client.get("/editor", params={"name": name, **query}), "base")


def inserts(reply):
    return [html.unescape(each) for each in re.findall(r'data-insert="([^"]*)"', reply.text)]


def test_narrowing_asks_whether_to_move(site, admin):
    other = site.person(MEMBER, role="member")
    for name, audience in [("a", "me"), ("b", "team:Payments")]:
        news(save(admin, name, "Shared"))
        form = {"base": opened(admin, name), "decision": ""}
        asked = words(save(admin, name, "Narrow", audience, **form))
        assert "Move it, or add a second version?" in asked and f"no longer gets {name}" in asked
        assert site.text(name, site.token(ADMIN)) == "Shared"
        said = news(
            save(admin, name, "Narrow", audience, **form | {"placement": "move", "decision": "release"})
        )
        assert f"no longer gets {name}" in said
        assert (site.text(name, site.token(ADMIN)), site.text(name, other)) == ("Narrow", None)

    news(save(admin, "c", "Shared"))
    kept = save(admin, "c", "Mine", "me", base=opened(admin, "c"), decision="", placement="add")
    assert "which others still get" in news(kept) and site.text("c", other) == "Shared"


def test_a_move_takes_away_no_text_that_was_not_seen(site, admin, visit):
    news(save(admin, "a", "One"))
    form = {"base": opened(admin, "a"), "placement": "move"}
    news(save(visit(EDITOR, role="editor"), "a", "Newer", base=form["base"]))
    conflict = save(admin, "a", "Mine", "me", **form)
    assert re.search(f"{EDITOR} changed a for everyone.*Newer", words(conflict, 409))
    assert "no longer gets a" in news(save(admin, "a", "Mine", "me", seen=value_of(conflict, "seen"), **form))


def test_a_member_cannot_move_and_is_told_what_others_keep(site, admin, visit):
    news(save(admin, "a", "Shared"))
    member = visit(MEMBER, role="member")
    form = {"base": opened(member, "a"), "decision": ""}
    assert save(member, "a", "Mine", "me", placement="move", **form).status_code == 403
    assert "which others still get" in news(save(member, "a", "Mine", "me", **form))


def test_a_member_is_told_that_their_suggestion_would_change_the_text(admin, visit):
    news(save(admin, "a", "Shared"))
    member = visit(MEMBER, role="member")
    form = {"base": opened(member, "a")}
    said = "gets the proposed text of a instead of the present one."
    assert said in words(save(member, "a", "Better", decision="", **form))
    news(save(member, "a", "Better", decision="propose", **form))
    assert said in words(member.get("/review/1"))


def test_the_editor_opened_by_a_former_name_shows_the_present_one(site, admin):
    news(save(admin, "a", "Shared"))
    assert site.rest("POST", "/prompts/a/rename", site.token(ADMIN), json={"new_name": "b"}).is_success
    assert "Back Edit b " in words(admin.get("/editor?name=a"))


def test_sharing_a_draft_gives_its_author_the_shared_text(site, admin):
    news(save(admin, "a", "Draft", "me"))
    form = {"base": opened(admin, "a", private=1)}
    assert "Keep your private one too?" in words(save(admin, "a", "Final", decision="", **form))
    news(save(admin, "a", "Final", placement="move", **form))
    assert site.text("a", site.token(ADMIN)) == "Final"
    assert "What your app receives You say Final" in words(admin.get("/library/a"))


def test_a_draft_that_is_kept_is_listed_once_and_not_mistaken_for_the_shared_text(site, admin):
    news(save(admin, "a", "Draft", "me"))
    assert "You keep getting your private a" in news(save(admin, "a", "Final"))
    assert re.findall(r'href="(/library/a\b[^"]*)"', html.unescape(admin.get("/").text)) == [
        "/library/a?private=1"
    ]
    assert "Only me v1 Everyone v1 you get your own" in words(admin.get("/"))
    shared = words(admin.get("/library/a"))
    assert "Your apps get your private a" in shared and "What your app receives" not in shared
    own = html.unescape(admin.get("/library/a?private=1").text)
    news(admin.post(re.search(r'action="([^"]*/archive[^"]*)"', own)[1]))
    assert site.text("a", site.token(ADMIN)) == "Final"


def test_an_editor_who_gets_the_built_in_is_told_that_a_teams_version_is_not_theirs(site, admin):
    site.person(MEMBER, teams=["Sales"])
    news(save(admin, "greeting", "Ours", "team:Sales"))
    assert "version 1, which is not the one you get" in words(admin.get("/library/greeting"))


def test_a_confirmation_does_only_what_it_showed(site, admin):
    news(save(admin, "a", "One"))
    base = opened(admin, "a")
    plan = value_of(save(admin, "a", "Two", base=base, decision=""), "plan")
    site.push(site.token(ADMIN), {"a.md": file("Trial", "team:Payments")}, add=True)
    again = save(admin, "a", "Two", base=base, plan=plan)
    assert re.search("nothing was saved.*The Payments team keeps version 2", words(again))
    form = {"base": base, "plan": value_of(again, "plan")}
    assert "Sent for review" in news(save(admin, "a", "Two", decision="propose", **form))
    assert "version 3" in news(save(admin, "a", "Two", **form))


@pytest.mark.parametrize("action", ["release", "hide", "rename", "archive", "withdraw"])
def test_a_stale_tab_changes_nothing(site, admin, action):
    token = site.token(ADMIN)
    news(save(admin, "a", "One"))
    form = {"new_name": "b"} | (
        {"version": 1, "audience": "team:Payments"} if action in "release hide" else {}
    )
    url = offered(admin, "a", action)[0]
    site.push(token, {"a.md": file("Trial", "team:Payments")}, add=True)
    assert "Reload the page" in words(admin.post(url, data=form), 409)
    assert len(site.rest("GET", "/prompts/a/changes", token).json()["items"]) == 2
    news(admin.post(offered(admin, "a", action)[0], data=form))


def test_a_stale_tab_leaves_alone_whatever_has_its_name_now(site, admin):
    news(save(admin, "a", "One"))
    url = offered(admin, "a", "archive")[0]
    news(admin.post("/library/a/rename", data={"new_name": "b"}))
    news(save(admin, "a", "Another"))
    assert admin.post(url).status_code == 409


def test_an_archived_prompt_does_not_open_in_the_editor(site, admin):
    news(save(admin, "a", "For payments", "team:Payments"))
    news(admin.post("/library/a/archive"))
    assert "a is archived. Restore it first" in words(admin.get("/editor?name=a"), 409)


def test_edit_on_an_old_version_starts_from_it(site, admin):
    for text in ("One", "Two"):
        site.push(site.token(ADMIN), {"a.md": text})
    page = html.unescape(admin.get("/library/a?version=1").text)
    editor = admin.get(re.search(r'href="(/editor[^"]*)"', page)[1])
    assert "\nOne</textarea>" in editor.text and "Saving it replaces version 2" in words(editor)
    assert "instead of version 2" in news(save(admin, "a", "One more", base=value_of(editor, "base")))


def test_every_snippet_that_someone_gets_is_offered(site, admin, visit):
    files = {f"_s{n:02}.md": "Text" for n in range(40)} | {"_theirs.md": file("Text", "team:Payments")}
    site.push(site.token(ADMIN), files)
    offers = [each for each in inserts(visit(MEMBER, role="member").get("/editor")) if "include" in each]
    assert offers == [f'{{% include "_s{n:02}" %}}' for n in range(40)]


def test_a_literal_prompt_takes_inserts_once_it_is_a_template_with_the_same_text(site, admin):
    body = "Keep {{ this }}, {% that %} and {# these #}"
    form = {"view": "file", "text": f"---\ntitle: T\ntemplate: false # plain\ndescription: D\n---\n{body}"}
    assert "nothing can be inserted" in words(admin.post("/editor/preview", data=form))
    fields = admin.post("/editor/view", data=form | {"fill": "yes"})
    source = html.unescape(re.search(r"\n([^<]*)</textarea>", fields.text)[1])
    assert source.startswith("---\ntitle: T\ndescription: D\n---\n") and "inserted" not in words(fields)
    news(save(admin, "a", source + " for {{ user.email }}"))
    assert site.text("a", site.token(ADMIN)) == f"{body} for {ADMIN}"


def test_a_question_that_may_be_skipped_can_be_inserted(site, admin):
    form = {"view": "form"} | asking("tone") | {"question.required": "no"}
    (insert,) = inserts(admin.post("/editor/preview", data=form | {"text": "Write"}))
    news(save(admin, "a", f"Write {insert}.", **form))
    token = site.token(ADMIN)
    assert (site.text("a", token), site.text("a", token, tone="warmly")) == ("Write .", "Write warmly.")


def test_a_snippet_is_previewed_with_the_questions_that_it_expects(admin):
    news(save(admin, "_inner", "in {{ place }}"))
    form = {"kind": "partial", "text": '{{ topic }}{% if extra %}!{% endif %} {% include "_inner" %}'}
    said = words(admin.post("/editor/preview", data=form | {"answer.topic": "Tea", "answer.gone": "x"}))
    assert "Tea in ‹place›" in said and "Extra optional" in said


def test_a_prompt_never_becomes_a_snippet_by_its_name(site, admin):
    assert "cannot start with _" in words(save(admin, "_weekly", "Text", kind="prompt"), 422)
    assert admin.get("/library/_weekly").status_code == 404


def test_a_copied_conversation_says_who_speaks(admin):
    news(save(admin, "a", "Hi\n--- assistant ---\nHello\n--- user ---\nBye"))
    news(save(admin, "b", "Hi"))
    copied = [re.search(r'data-copy="([^"]*)"', admin.get(f"/library/{name}").text)[1] for name in "ab"]
    assert copied == ["User:\nHi\n\nAssistant:\nHello\n\nUser:\nBye", "Hi"]
