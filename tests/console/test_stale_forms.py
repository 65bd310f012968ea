"""A form that was drawn before its record changed overwrites nothing."""

import html
import re
from urllib.parse import unquote

from cuecard.console.settings.webhooks import GROUPS
from tests.console.acme import ADMIN, EDITOR, MEMBER, furnish
from tests.oauth.flow import add_person, words

ADA, SAM = "ada@acme.example", "sam@acme.example"


def form_on(client, page, ending):
    """Where the page's form posts to, and its `seen` field, if it has one."""
    forms = re.findall(r'<form [^>]*action="([^"]*)"(.*?)</form>', client.get(page).text, re.DOTALL)
    url, body = next(
        (url, body) for each, body in forms if (url := html.unescape(each)).split("?")[0].endswith(ending)
    )
    return url, dict(re.findall(r'name="(seen)" value="(\w+)"', body))


def test_the_second_of_two_tabs_is_refused(site, visit):
    add_person(site, ADA)
    site.person(SAM, teams=["Sales"])
    admin, provider = visit(ADA), {"issuer": "https://id.example", "client_id": "a", "passwords": "yes"}
    model = {"name": "a", "key": "k", "max_tokens": "100", "daily_tokens": "1000"}
    for page, edits, stale_too, first, second in [
        (
            "/settings",
            "/settings",
            [],
            {"name": "A", "review": "required"},
            {"name": "B", "review": "optional"},
        ),
        ("/settings/sign-in", "/sign-in", [], provider, provider | {"client_id": "b"}),
        ("/settings/sign-in", "/sign-in", ["/remove"], provider | {"label": "Okta"}, provider),
        ("/settings/model", "/model", [], model, model | {"name": "b"}),
        ("/settings/model", "/model", ["/remove"], model | {"name": "c"}, model),
        ("/teams", "/rename", ["/delete"], {"name": "Billing"}, {"name": "Support"}),
        (f"/people/person?person={SAM}", "/person", [], {"role": "editor"}, {"name": "Sam"}),
    ]:
        forms = [form_on(admin, page, ending) for ending in (edits, *stale_too)]
        assert admin.post(forms[0][0], data=first | forms[0][1]).status_code < 400
        for url, seen in forms:
            refused = admin.post(url, data=second | seen)
            assert refused.status_code == 409 and "Reload the page" in words(refused), url
    assert site.rest("GET", "/tenant", site.token(ADA)).json()["review_required"]


def test_a_button_does_not_act_on_whoever_has_the_address_now(site, visit):
    add_person(site, ADA)
    site.person(SAM)
    admin = visit(ADA)
    buttons = [form_on(admin, f"/people/person?person={SAM}", ending)[0] for ending in ("/access", "/link")]
    admin.post("/people/person", data={"person": SAM, "email": "samuel@acme.example"})
    site.person(SAM)
    assert [admin.post(url).status_code for url in buttons] == [409, 409]


def test_a_second_press_says_what_happened_in_the_consoles_words(site, visit):
    furnish(site)
    admin, editor = visit(ADMIN), visit(EDITOR)
    history = "/library/customer-reply/history"
    buttons = [form_on(admin, history, ending)[0] for ending in ("/rollback", "/withdraw", "/archive")]
    assert editor.post(buttons[0]).is_success
    for url in buttons:
        said = words(admin.post(url))
        assert f"was by {EDITOR}, just now: Everyone else at Acme gets version 1" in said, url

    assert "for everyone at Acme: There is no snippet" in words(admin.post("/library/_house-style/archive"))

    admin.post("/library/weekly-update/archive")
    assert "It cannot be approved as it is. weekly-update is archived." in words(admin.get("/review/2"))
    assert unquote(visit(MEMBER).post("/review/2/reject").cookies["cuecard-news"]).startswith("Withdrawn")
    assert "has been withdrawn by its author, so nothing was done" in words(admin.post("/review/2/approve"))

    new = {"kind": "prompt", "new": "yes", "text": "Hello", "audience": "members"}
    assert "Choose another" in words(admin.post("/editor/save", data=new | {"name": "old-pitch"}))
    assert "live now is a skill" in words(admin.post("/editor/save", data=new | {"name": "release-notes"}))

    admin.post("/library/release-notes/rename", data={"new_name": "changelog"})
    assert MEMBER in words(admin.get("/insights/on-disk/release-notes"))


def test_a_page_that_cannot_be_shown_is_headed_with_the_reason(site, visit):
    add_person(site, ADA)
    member = visit(SAM, role="member")
    del member.headers["hx-request"]
    assert "<h1>That is not open to you" in member.get("/people").text
    assert "<h1>There is nothing here" in member.get("/library/unheard-of").text


def test_an_import_of_people_does_only_what_its_preview_showed(site, visit):
    admin, file = visit(ADA, role="admin"), {"files": ("staff.csv", f"Email,Name\n{SAM},Sam\n")}

    def confirm(preview):
        seen = re.search(r'name="seen" value="(\w+)"', preview.text)[1]
        return admin.post("/people/import", files=file, data={"confirmed": "yes", "seen": seen})

    preview = admin.post("/people/import", files=file)
    site.person(SAM, name="Samuel")
    again = confirm(preview)
    assert "Nothing was imported" in words(again) and "1 updated" in words(again)
    assert "Samuel" in admin.get("/people").text
    assert "updated 1" in unquote(confirm(again).cookies["cuecard-news"])


def test_an_admin_who_steps_down_is_led_to_a_page_that_is_open_to_them(site, visit):
    add_person(site, ADA)
    add_person(site, SAM, role="admin")
    sam = visit(SAM)
    saved = sam.post("/people/person", data={"person": SAM, "role": "editor"})
    assert sam.get(saved.headers["hx-redirect"]).is_success


def test_a_new_webhook_is_listed_with_whatever_it_is_sent(site, visit):
    admin = visit(ADA, role="admin")
    for number, group in enumerate(GROUPS, 1):
        added = admin.post("/settings/webhooks", data={"url": f"https://127.0.0.1/{group}", "event": group})
        assert len(re.findall(r"Signed JSON for \w", words(added))) == number, group
