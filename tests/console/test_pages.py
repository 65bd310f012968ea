"""What the pages do, asked for as htmx asks."""

import base64
import html
import json
import re
import threading
from collections import defaultdict
from dataclasses import replace
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
import sqlalchemy as sa

from cuecard.accounts.credentials.passwords import hash_password, set_password
from cuecard.accounts.importing.plan import import_people
from cuecard.accounts.importing.reading import read_people
from cuecard.console.library.diffs import side_by_side
from cuecard.console.routes import SIGNED_IN
from cuecard.prompts import prompt
from cuecard.sign_in.sessions import Sessions
from tests.console.acme import ADMIN, EDITOR, MEMBER, PAGES, PIECES, furnish, visitor
from tests.support.site import serving

PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACw="


@pytest.fixture
def admin(visit):
    return visit(ADMIN, role="admin")


def words(reply, status=200):
    assert reply.status_code == status, reply.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", reply.text)).split())


def value_of(reply, name):
    return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', reply.text)[1])


def news(reply):
    assert "hx-redirect" in reply.headers, reply.text
    return unquote(reply.cookies["cuecard-news"])


def save(client, name, text, audience="members", **more):
    form = {"name": name, "view": "file", "text": text, "audience": audience, "decision": "release"}
    return client.post("/editor/save", data=form | more)


@pytest.mark.slow
def test_the_query_count_does_not_grow_with_the_rows(site, visit):
    furnish(site)
    admin, statements = visit(ADMIN), []

    def counts():
        found = {}
        admin.get("/")  # loads the catalogue
        for url in [*PAGES.values(), *PIECES]:
            statements.clear()
            assert admin.get(url).status_code == 200
            found[url] = len(statements)
        return found

    def note(_, __, statement, *___):
        if "AnyIO" in threading.current_thread().name:  # a request's, and not the background's
            statements.append(statement)

    sa.event.listen(site.database.engine, "before_cursor_execute", note)
    few, token = counts(), site.token(ADMIN)
    with site.operating() as (operator, tx):
        rows = "".join(f"p{n}@acme.example,Team {n}\n" for n in range(30))
        import_people(operator, tx, read_people(f"Email,Team\n{rows}".encode()))
    site.push(token, {f"re{n}.md": "Text" for n in range(30)})
    for n in range(5):
        site.push(token, {"customer-reply.md": f"---\naudience: team:Team {n}\n---\n{n}"}, add=True)
        site.push(token, {f"proposed{n}.md": "Text"}, propose=True)
    assert counts() == few and min(few.values()) > 0


def test_a_member_sees_only_what_reaches_them(site, visit):
    furnish(site)
    member, editor = visit(MEMBER), visit(EDITOR)
    news(editor.post("/library/greeting/hide"))
    library = words(member.get("/"))
    assert "/customer-reply" in library and "/summarize" in library
    assert "Reply to a customer" in words(member.get("/?q=/customer-reply"))
    for hidden in ("incident-report", "one-to-one", "old-pitch", "greeting"):
        assert hidden not in library
        for url in (f"/library/{hidden}", f"/library/{hidden}?private=1"):
            assert member.get(url).status_code == 404
    assert not re.search("Insights|People|Settings|Platform|in 30 days", library)
    assert "Version 3 Because it is released to the Support team" in words(
        member.get("/library/customer-reply")
    )
    assert "It is hidden from you" in words(editor.get("/library/greeting"))
    assert "It is not released to you" in words(editor.get("/library/incident-report"))
    assert "gets the built-in greeting again" in news(
        editor.post("/library/greeting/withdraw?audience=public")
    )
    shown = words(editor.get(editor.get("/library/greeting/history").headers["location"]))
    assert "Built in" in shown and "Archived" not in shown
    assert "Hello!" in words(member.get("/library/greeting"))


def test_a_member_shares_a_private_prompt_and_revises_it_after_a_refusal(site, admin, visit):
    member = visit(MEMBER, role="member")
    assert news(save(member, "notes", "One", "me", decision="")) == "You get version 1 of your private notes."
    assert "Sent for review" in news(
        member.post("/library/notes/release?private=1", data={"audience": "members"})
    )
    news(admin.post("/review/1/reject", data={"note": "Too short"}))
    assert "Too short" in words(member.get("/review/1"))
    editor = member.get("/editor?name=notes&proposal=1")
    assert "\nOne</textarea>" in editor.text
    news(save(member, "notes", "One and two", base=value_of(editor, "base")))
    news(admin.post("/review/2/approve", data={"hold": "yes"}))
    assert site.text("notes", site.token(ADMIN)) is None
    news(admin.post("/review/2/release"))
    assert site.text("notes", site.token(ADMIN)) == "One and two"


def test_choosing_another_audience_never_overwrites_its_text_unseen(site, visit):
    admin = visit(ADMIN, teams=["Support"])
    news(save(admin, "reply", "For all"))
    base = value_of(admin.get("/editor?name=reply"), "base")
    news(save(admin, "reply", "For support", "team:Support", base=base))
    conflict = save(admin, "reply", "Other", "team:Support", base=base)
    assert "For support" in words(conflict, 409)
    assert "Remove the audience line" in words(save(admin, "new", "---\naudience: me\n---\nSecret"), 422)
    assert site.text("reply", site.token(ADMIN)) == "For support"


def test_an_edit_follows_a_rename(site, admin):
    news(save(admin, "old", "One"))
    base = value_of(admin.get("/editor?name=old"), "base")
    news(admin.post("/library/old/rename", data={"new_name": "new"}))
    assert "version 2 of new" in news(save(admin, "old", "Two", base=base))


def test_the_form_takes_a_question_in_words_and_numbers_lines_as_the_box_does(admin):
    form = {"view": "form", "title": "Reply"} | asking("customer name")
    refused = words(save(admin, "reply", "Hi\r\n{{ nobody }} {{ customer_name }}", **form), 422)
    assert "Line 2: " in refused and "reply.md" not in refused
    news(save(admin, "reply", "Hi {{ customer_name }}", **form))


def asking(name):
    question = dict.fromkeys(["description", "default", "choices", "origin"], "")
    question |= {"name": name, "type": "string", "required": "yes"}
    return {f"question.{key}": value for key, value in question.items()}


@pytest.mark.parametrize(
    ("question", "text", "advice"),
    [
        ("topic", "{{ topic }} {{ recipient }}", "no question named recipient. Add recipient as a question"),
        ("due date", "{{ due date }}", "Only one name fits"),
        ("What is it about?", "Text", "put the rest under What to ask"),
        ("user", "Text", "A question named user"),
        ("topic", "Write about [topic]", "asked for topic, but the text leaves that answer out"),
    ],
)
def test_the_form_explains_a_mistake_in_its_own_words(admin, question, text, advice):
    form = {"view": "form", "text": text} | asking(question)
    said = words(admin.post("/editor/preview", data=form))
    assert advice in said and not re.search("argument|template:", said)


def test_the_preview_finds_an_answer_in_a_condition_or_a_snippet(admin):
    news(save(admin, "_about", "About {{ topic }}"))
    for text in ("Hi{% if topic %}!{% endif %}", '{% include "_about" %}'):
        said = words(admin.post("/editor/preview", data={"text": text} | asking("topic")))
        assert "You say" in said and "leaves" not in said
    snippet = {"kind": "partial", "title": "About", "text": "About\n{{ topic }}"}
    assert "About ‹topic›" in words(admin.post("/editor/preview", data=snippet))


def test_only_an_admin_is_offered_details_that_they_lack(site, admin, visit):
    site.person(MEMBER, attributes={"office": "Porto"})
    assert "user.attributes.office" in admin.get("/editor").text
    assert "office" not in visit(EDITOR, role="editor").get("/editor").text


def test_a_member_is_told_that_a_name_is_taken_by_a_text_they_do_not_get(site, admin, visit):
    member = visit(MEMBER, role="member", teams=["Support"])
    news(save(admin, "reply", "For all"))
    news(save(admin, "reply", "For support", "team:Support"))
    refused = words(save(member, "reply", "Mine"), 409)
    assert "Choose another name" in refused and "For all" not in refused


def rollback_url(client, name):
    history = html.unescape(client.get(f"/library/{name}/history").text)
    return re.search(r'action="([^"]*/rollback[^"]*)"', history)[1]


def test_a_rollback_from_an_old_page_does_not_go_back_twice(site, admin):
    token = site.token(ADMIN)
    for text in "123":
        site.push(token, {"reply.md": text})
    url = rollback_url(admin, "reply")
    news(admin.post(url))
    assert "Its latest change was by you" in words(admin.post(url), 409)
    assert site.text("reply", token) == "2"


def test_a_rollback_that_needs_review_shows_the_text_that_it_brings_back(site, admin):
    token = site.token(ADMIN)
    site.push(token, {"_style.md": "Be rude", "reply.md": '{% include "_style" %}'})
    site.push(token, {"_style.md": "Be kind"})
    news(admin.post("/settings", data={"name": "Acme", "review": "required"}))
    assert "Sent for review" in news(admin.post(rollback_url(admin, "_style")))
    proposal = words(admin.get("/review/1"))
    assert "Removed: Be kind" in proposal and "Added: Be rude" in proposal
    assert not re.search("the same|Revise", proposal)


def imported(client, files, **form):
    """Import files as the page does. Confirming alone only gives the preview."""
    form["confirmed"] = "yes"
    preview = client.post("/import", files=files, data=form)
    return client.post("/import", files=files, data=form | {"seen": value_of(preview, "seen")})


def test_an_import_says_that_only_its_shared_part_waits_for_review(visit):
    files = [("files", ("a.md", "Ours")), ("files", ("b.md", "---\naudience: me\n---\nMine"))]
    assert "only for you is saved" in news(imported(visit(MEMBER, role="member"), files, audience="members"))


def test_no_token_is_made_once_the_session_has_ended(site, admin, monkeypatch):
    caller = Sessions.caller

    def then_signed_out(sessions, request):
        found = caller(sessions, request)
        with site.acting(ADMIN) as (own, tx):
            set_password(own, tx, own.user, "another hash")
        return found

    monkeypatch.setattr(Sessions, "caller", then_signed_out)
    assert "signed out" in words(admin.post("/account/tokens", data={"label": "Late"}), 403)


def test_snippets_and_documents_are_edited_alike(site, admin):
    assert "version 1 of _style" in news(save(admin, "style", "Be brief.", kind="partial"))
    assert "version 1 of terms.md" in news(save(admin, "terms", "{{ literal }}", kind="document"))
    news(save(admin, "reply", '{% include "_style" %} {% include "terms.md" %}'))
    base = value_of(admin.get("/editor?name=_style"), "base")
    assert "also changes 1 other release" in words(save(admin, "_style", "Be kind.", base=base, decision=""))
    news(save(admin, "_style", "Be kind.", base=base))
    assert site.text("reply", site.token(ADMIN)) == "Be kind. {{ literal }}"
    for name in ("_style", "terms.md"):
        for page in ("", "/history", "/compare"):
            assert name in words(admin.get(f"/library/{name}{page}"))
    assert "no snippet '_style'" in words(admin.post("/library/_style/archive"), 422)
    news(admin.post("/library/reply/archive"))
    for name, renamed in {"_style": "_our-words", "terms.md": "our-words.md"}.items():
        reply = admin.post(f"/library/{name}/rename", data={"new_name": "our-words"})
        assert reply.headers.get("hx-redirect") == f"/library/{renamed}/history", reply.text


def test_the_preview_has_test_results_and_another_persons_view(site, admin):
    site.person(MEMBER, name="Inês")
    text = "---\ntests:\n- {name: one, contains: Hi}\n- {name: two, contains: Bye}\n---\nHi {{ user.name }}"
    form = {"view": "file", "text": text, "audience": "members", "person": MEMBER}
    own = words(admin.post("/editor/preview", data=form))
    assert "Hi maya" in own and "one passed" in own and "two failed" in own
    assert "previewed" not in words(admin.get("/audit"))
    assert "Hi Inês" in words(admin.post("/editor/preview", data=form | {"as_person": "yes"}))
    assert f"previewed a prompt as {MEMBER}" in words(admin.get("/audit?action=prompt"))


def test_an_import_keeps_a_files_own_audience_and_names_what_it_replaces(site, admin):
    news(save(admin, "old", "Before"))
    files = [
        ("files", each)
        for each in {"Old.md": "\ufeffAfter\r\n", "my notes.md": "---\naudience: me\n---\nMine"}.items()
    ]
    plan = words(admin.post("/import", files=files, data={"audience": "members"}))
    assert "Replaces version 1" in plan and "my-notes From my notes.md, for only you" in plan
    document = {"files": ("Style Guide.txt", "{{")}
    assert "style-guide.txt" in news(imported(admin, document, format="document", audience="members"))


def test_a_record_is_edited_whole_and_not_over_a_newer_one(site, admin):
    token = site.person(MEMBER, teams=["A"], attributes={"desk": "4"})
    url = f"/people/person?person={MEMBER}"
    form = {
        "seen": value_of(admin.get(url), "seen"),
        "team": ["C", "", "B"],
        "attribute": ["job title", ""],
        "value": ["Agent", ""],
    }
    news(admin.post(url, data=form))
    user = site.rest("GET", "/me", token).json()["user"]
    assert (user["teams"], user["attributes"]) == (["C", "B"], {"job_title": "Agent"})
    assert "has changed since" in words(admin.post(url, data=form), 409)
    news(admin.post(f"/people/access?person={MEMBER}"))
    assert site.rest("GET", "/me", token).status_code == 401


def test_a_detail_is_named_as_an_import_would_name_it(site, admin):
    token, url = site.person(MEMBER, attributes={"Desk": "4"}), f"/people/person?person={MEMBER}"
    names = ["Desk", "Job Title", "Cost-centre", "Office", "employeeId"]
    news(admin.post(url, data={"attribute": names, "value": list("12345")}))
    expected = {"Desk": "1", "job_title": "2", "cost_centre": "3", "office": "4", "employeeId": "5"}
    assert site.rest("GET", "/me", token).json()["user"]["attributes"] == expected
    twice = admin.post(url, data={"attribute": ["job_title", "Job title"], "value": ["a", "b"]})
    assert "Two details are named job_title" in words(twice, 422)


def test_an_invitation_says_when_nobody_else_can_open_it(site, admin, cuecard):
    assert "only on the computer" in words(admin.post("/people/invite", data={"email": MEMBER}))
    assert "only on this computer" in cuecard("user", "invite", MEMBER).stderr
    site.app.services.url = "https://prompts.example"
    site.app.services.issuer = type(site.issuer)("https://prompts.example", site.issuer.vault)
    admin.headers["cookie"] = "{0}; __Host-{0}".format(admin.headers["cookie"])
    assert "only on the computer" not in words(admin.post("/people/invite", data={"email": EDITOR}))


def test_a_wrong_address_is_a_page_for_a_browser_only(site):
    lost = site.http.get("/login", headers={"accept": "text/html,*/*"})
    assert "Go to the library" in words(lost, 404) and lost.headers["x-frame-options"] == "DENY"
    assert "MCP is at" in site.http.get("/login").json()["detail"]
    assert site.http.post("/login", headers={"accept": "text/html"}).status_code == 404


def test_a_password_change_takes_the_old_one_and_ends_other_sessions(site, admin, visit):
    hashed = hash_password("the old one")
    with site.acting(ADMIN) as (caller, tx):
        set_password(caller, tx, caller.user, hashed)
    browser = visit(ADMIN)
    form = {"current": "not the old one", "password": " the new one "}
    assert "not your current" in words(browser.post("/account/password", data=form), 422)
    changed = browser.post("/account/password", data=form | {"current": "the old one"})
    assert browser.get("/account").status_code == 401
    assert (
        site.http.get("/account", headers={"cookie": f"cuecard={changed.cookies['cuecard']}"}).status_code
        == 200
    )
    assert site.http.post("/sign-in", data={"email": ADMIN, "password": " the new one "}).status_code == 303


def test_a_person_is_told_of_a_link_that_an_admin_made_for_their_account(site, admin):
    site.person(MEMBER)
    link = re.search(r"<pre>(.*?)</pre>", admin.post(f"/people/link?person={MEMBER}&reset=1").text)[1]
    cookie = site.http.post(html.unescape(link), data={"password": "a new password"}).cookies["cuecard"]
    account = words(site.http.get("/account", headers={"cookie": f"cuecard={cookie}"}))
    assert "If that was not you" in account


def test_a_token_is_shown_once_and_can_be_revoked(site, admin):
    made = admin.post("/account/tokens", data={"label": "Script"})
    token = re.search(r"<pre>(.*?)</pre>", made.text)[1]
    assert site.rest("GET", "/me", token).json()["scopes"] == ["prompts:read"]
    account = admin.get("/account").text
    assert token not in account
    news(admin.post(html.unescape(re.search(r'action="([^"]*revoke)"', account)[1])))
    assert site.rest("GET", "/me", token).status_code == 401


def test_the_install_links_hold_the_tenants_address(site, admin):
    links = {
        each.scheme: each.query
        for each in map(
            urlsplit, map(html.unescape, re.findall(r'href="([^"]*)"', admin.get("/connect").text))
        )
    }
    url = f"{site.url}/t/default/mcp"
    assert json.loads(unquote(links["vscode"])) == {"name": "cuecard", "type": "http", "url": url}
    assert json.loads(base64.b64decode(parse_qs(links["cursor"])["config"][0])) == {"url": url}


def test_a_refusal_gives_no_advice_for_a_terminal(admin):
    news(save(admin, "reply", "Text"))
    news(admin.post("/library/reply/archive"))
    assert words(admin.post("/library/reply/rollback"), 409).endswith("Restore it first.")
    assert "--format" not in words(admin.post("/import", files={"files": ("a.png", "?")}))
    assert "Type the email" in words(save(admin, "reply", "Text", "user"), 422)
    news(admin.post("/settings", data={"name": "Acme"}))
    assert words(admin.post("/people/invite", data={"email": ADMIN}), 409).endswith("account here.")
    assert "with no admin" in words(admin.post(f"/people/access?person={ADMIN}"), 409)


def test_a_person_is_held_to_the_rate_limit(settings):
    with serving(replace(settings, rate_limit=2)) as site:
        site.person(ADMIN)
        with visitor(site, ADMIN) as admin:
            assert 429 in [admin.get("/connect/status").status_code for _ in range(6)]


def test_without_javascript_a_form_redirects_or_answers_with_a_page(admin):
    del admin.headers["hx-request"]
    assert admin.post("/teams", data={"name": "A"}).status_code == 303
    refused = admin.post("/teams", data={"name": "a"})
    assert "<nav" in refused.text and "already a team" in words(refused, 409)


@pytest.mark.slow
@pytest.mark.both_databases
def test_nonsense_is_refused_and_never_a_crash(site, admin):
    news(save(admin, "reply", "Text"))
    names = "name q after audience version old new from step person since days proposal prompt text team"
    for nonsense in ("\0", "9" * 30):
        values = dict.fromkeys(names.split(), nonsense)
        for route in SIGNED_IN:
            method, pattern = route.split()
            path = pattern.format_map(defaultdict(lambda: "x", name="reply", number=7))
            reply = admin.request(method, path, **{"params" if method == "GET" else "data": values})
            assert reply.status_code < 500, (route, nonsense)


def test_a_diff_pairs_lines_and_marks_the_words_that_differ():
    same = "".join(f"{n}\n" for n in range(9))
    rows = side_by_side(
        f"{same}be very brief\n@@ -1 +1 @@\n", f"{same}be quite brief\n--- user ---\n@@ -1 +1 @@"
    ).rows
    assert [row.kind for row in rows] == ["gap", "same", "same", "same", "changed", "changed", "same"]
    assert (rows[4].old.differing, rows[4].new.differing, rows[4].new.after) == ("very", "quite", " brief")
    assert (rows[5].old, rows[5].new.before, rows[6].old.number, rows[6].new.number) == (
        None,
        "--- user ---",
        11,
        12,
    )


def test_pictures_python_prompts_and_an_https_address_have_their_pages(settings):
    @prompt
    def tally(count: int) -> str:
        """Counts"""
        return str(count)

    with serving(settings, prompts=[tally]) as site:
        site.person(ADMIN)
        with visitor(site, ADMIN) as admin:
            news(save(admin, "logo", f"--- user image: {PIXEL} ---\nDescribe it"))
            assert f'<img src="{PIXEL}"' in html.unescape(admin.get("/library/logo").text)
            assert "tally" in words(admin.get("/?q=counts"))
            assert "written in Python" in words(admin.get("/library/tally"))
            assert "Add custom connector" not in words(admin.get("/connect"))
            site.app.services.url = "https://prompts.example"
            assert "Add custom connector" in words(admin.get("/connect"))
