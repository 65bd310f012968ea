"""The history and review pages offer only what can be done, and lose nobody's work."""

import html
import re

import pytest

from tests.console.acme import ADMIN, EDITOR, MEMBER
from tests.console.test_pages import news, save, value_of, words
from tests.library.support import file


@pytest.fixture
def admin(visit):
    return visit(ADMIN, role="admin", teams=["Payments"])


@pytest.fixture
def member(admin, visit):
    return visit(MEMBER, role="member")


def offered(client, name, action):
    page = html.unescape(client.get(f"/library/{name}/history").text)
    return re.findall(rf'action="([^"]*/{action}[^"]*)"', page)


def test_only_what_can_succeed_is_offered(site, admin):
    token = site.token(ADMIN)
    site.push(token, {"a.md": '{% include "_p" %}', "_p.md": "one"})
    assert offered(admin, "_p", "rollback") == []
    site.push(token, {"a.md": file("team", "team:payments")}, add=True)
    assert '<option value="">Choose a version' in admin.get("/library/a/history").text
    assert all("change=" in url for url in offered(admin, "a", "rollback"))
    news(admin.post("/library/a/hide", data={"audience": "members"}))
    assert "gets version 1 of a" in news(admin.post(offered(admin, "a", "show")[0]))
    news(admin.post("/library/a/archive"))
    assert (
        offered(admin, "a", "(?:rollback|release)") == []
        and "/editor?name" not in admin.get("/library/a").text
    )
    assert "a is archived, so nobody gets it" in words(admin.get("/library/a/history"))


def test_a_second_suggestion_starts_from_the_first(admin, member):
    news(save(admin, "a", "Live"))
    news(save(member, "a", "First idea", base=value_of(member.get("/editor?name=a"), "base")))
    editor = member.get("/editor?name=a")
    assert "First idea</textarea>" in editor.text and "still waiting" in words(editor)
    assert "replaces your proposal 1" in news(save(member, "a", "Both ideas", base=value_of(editor, "base")))


def test_a_refusal_is_seen_and_its_revision_loses_nothing(admin, member, visit):
    news(save(admin, "a", "Live"))
    base = value_of(member.get("/editor?name=a"), "base")
    news(save(member, "a", "Mine", base=base))
    news(admin.post("/review/1/approve", data={"hold": "yes", "note": "Nice"}))
    news(save(admin, "a", "A newer line", base=base))
    stale = words(admin.get("/review/1"))
    assert "cannot be approved" in stale and not re.search("Release now|passes every check", stale)

    news(visit(EDITOR, role="editor").post("/review/1/reject", data={"note": "Out of date"}))
    assert "Your proposal 1 was turned down" in words(member.get("/"))
    assert re.search("approved it.*Nice.*turned it down.*Out of date", words(member.get("/review/1")))
    assert "turned down" not in words(member.get("/"))
    editor = member.get("/editor?name=a&proposal=1")
    assert "Out of date" in words(editor)
    assert "A newer line" in words(save(member, "a", "Mine again", base=value_of(editor, "base")), 409)


def test_a_reviewer_can_read_all_of_a_long_change(site, admin, member):
    site.push(site.token(MEMBER), {"a.md": "".join(f"Line {n}\n" for n in range(1, 1501))}, propose=True)
    first = admin.get("/review/1")
    more = html.unescape(re.search(r'href="([^"]*)">Show the next lines', first.text)[1])
    assert "Line 1001" not in first.text and "Line 1500" in admin.get(more).text


def test_an_archiving_is_called_one_from_start_to_finish(site, admin, visit):
    news(save(admin, "a", "Live"))
    site.rest("POST", "/prompts/a/archive", site.token(ADMIN), json={"propose": True})
    assert "Archive a" in words(admin.get("/review"))
    news(visit(EDITOR, role="editor").post("/review/1/approve"))
    done = words(admin.get("/review/1"))
    assert "Archived" in done and not re.search("Released|Change to", done)
