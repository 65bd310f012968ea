"""With markup in every free-text field, no page or piece has an element or attribute that it gave."""

from html.parser import HTMLParser

import pytest

from cuecard.console.routes import SIGNED_IN
from cuecard.web.pages import templates
from tests.console.acme import ADMIN, MEMBER, PAGES, PIECES, furnish, visitor
from tests.console.test_pages import value_of
from tests.skills.support import main_file, zipped

MARK = "\"' zz=1 </textarea><script zz>zz()</script>"
DRAFT = {
    "name": "customer-reply",
    "audience": "members",
    "title": MARK,
    "description": MARK,
    "question.name": "topic",
    **dict.fromkeys(["question.description", "question.default", "question.choices"], MARK),
    "question.type": "string",
    "question.required": "no",
    "question.origin": "",
    "text": MARK + " {{ topic }}",
}
SKILL = {"name": "release-notes", "audience": "members", "description": MARK, "text": MARK}
SKILL |= {"open.file": "", "open.path": "' zz=1 .md", "open.mode": "755", "open.text": MARK}
FORMS = [
    ("/editor/skill/view", SKILL | {"to": "file"}),
    ("/editor/skill/view", SKILL | {"to": "form"}),
    ("/editor/skill/save", SKILL),
    ("/editor/skill/save", SKILL | {"name": "new"}),
    ("/editor/skill/save", SKILL | {"open.path": MARK}),
    ("/editor/skill/save", SKILL | {"base": f"team:Sales{MARK} 0", "name": "new"}),
    ("/library/customer-reply/try", {"answer.message": MARK}),
    ("/library/customer-reply/try", {"answer.tone": MARK, "person": MEMBER, "as_person": "yes"}),
    ("/library/customer-reply/compare", {"answer.message": MARK}),
    ("/library/customer-reply/rename", {"new_name": MARK}),
    ("/library/customer-reply/impact", {"audience": f"team:x{MARK}"}),
    ("/library/customer-reply/feedback", {"helpful": "no", "note": MARK, "version": "1"}),
    (
        "/editor/cases",
        DRAFT | dict.fromkeys(["case.name", "case.contains", "case.rubric", "answer.topic"], MARK),
    ),
    ("/editor/cases/remove", {"name": "customer-reply", "case": "usual"}),
    ("/editor/run", DRAFT | {"text": "{% include " + repr(MARK[2:]) + " %}"}),
    ("/editor/preview", DRAFT),
    ("/editor/preview", DRAFT | {"text": "{% include " + repr(MARK[2:]) + " %}"}),
    ("/editor/view", DRAFT | {"to": "file"}),
    ("/editor/view", DRAFT | {"to": "form"}),
    ("/editor/save", DRAFT),
    ("/editor/save", DRAFT | {"name": "new", "audience": f"team:Support{MARK}"}),
    ("/people/invite", {"name": MARK, "email": "new@acme.example"}),
    ("/account/tokens", {"label": MARK}),
]
FILES = [
    ("/editor/skill/files", f"{MARK}.md", "?"),
    ("/editor/skill/upload", "a.zip", zipped({"SKILL.md": main_file(body=MARK), "' zz=1 .sh": MARK})),
    ("/import", f"{MARK}.png", "?"),
    ("/people/import", "a.csv", f"Email,Teams,{MARK[1:]}\na@b.c,{MARK[1:]},1"),
]
QUERIES = [("/", "q"), ("/people", "q"), ("/audit", "actor"), ("/audit", "target"), ("/insights", "prompt")]


class Reading(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.names |= {name for name, _ in attributes}
        self.text += " ".join(value or "" for _, value in attributes)

    def handle_data(self, data):
        self.text += data


def assert_shown_as_text(reply):
    assert reply.status_code < 500
    reading = Reading(reply.text)
    assert "zz" not in reading.names and "<script zz" not in reply.text, reply.url
    assert "<script zz>" in reading.text, (reply.url, reply.text)


@pytest.fixture(scope="module")
def admin(shared_site):
    furnish(shared_site, MARK)
    with visitor(shared_site, ADMIN) as client:
        yield client


def test_the_list_of_pages_is_whole():
    downloads = ("/export", "/file", "/zip")
    routes = {
        each.split()[1] for each in SIGNED_IN if each.startswith("GET") and not each.endswith(downloads)
    }
    visited = {url.partition("?")[0] for url in [*PAGES.values(), *PIECES]}
    assert {
        route.format(name="customer-reply", number=2, source_name="tickets", webhook_id="first")
        for route in routes
    } <= visited


@pytest.mark.slow
def test_pages(admin):
    for url in [*PAGES.values(), *PIECES]:
        reply = admin.get(url)
        assert reply.status_code == 200
        assert_shown_as_text(reply)
    for path, name in QUERIES:
        assert_shown_as_text(admin.get(path, params={name: MARK}))


def test_pieces(admin, monkeypatch):
    # An invitation shows the name only if no mail is sent.
    monkeypatch.setattr("cuecard.admin.people.mail_invitations", lambda *_: False)
    for path, form in FORMS:
        assert_shown_as_text(admin.post(path, data=form))
    for path, name, text in FILES:
        assert_shown_as_text(admin.post(path, files={"files": (name, text)}))


def test_a_skills_file_in_its_text_box(admin):
    added = admin.post("/editor/skill/files", files={"files": ("' zz=1 .md", MARK)})
    assert "zz" not in Reading(added.text).names
    assert_shown_as_text(admin.post("/editor/skill/open", data={"chosen": value_of(added, "file")}))


def test_news(admin):
    news = admin.post("/teams", data={"name": f"x{MARK}"}).cookies["cuecard-news"]
    reply = admin.get("/import", headers={"cookie": f"{admin.headers['cookie']}; cuecard-news={news}"})
    assert f"Added x{MARK}" in Reading(reply.text).text
    assert_shown_as_text(reply)


def test_the_reading_would_notice():
    assert "zz" in Reading(templates.render_str('<p title="{{ mark | safe }}">', mark=MARK)).names
