"""What was typed outlasts a colleague's change, another form on the page, and a refusal."""

import pytest
from playwright.sync_api import expect

from tests.console.acme import ADMIN, EDITOR, MEMBER, PAGES, furnish
from tests.console.test_story import follow, press


@pytest.fixture(scope="module")
def site(shared_site):
    furnish(shared_site)
    return shared_site


def colleague(site, method, path, **body):
    reply = site.rest(method, path, site.token(ADMIN), json=body)
    assert reply.is_success, reply.text


def test_another_form_on_the_page_does_not_take_the_text_away(site, page):
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    page.goto(f"{site.url}/account")
    page.fill("[name=about]", "Keep it short")
    press(page, "Turn it off")
    expect(page.get_by_role("alert")).to_contain_text("Your briefing is off")
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Library").click(no_wait_after=True)

    page.get_by_role("button", name="Save").first.click()
    expect(page.locator(".news")).to_contain_text("Saved")
    expect(page.locator("[name=about]")).to_have_value("Keep it short")
    expect(page.get_by_role("button", name="Turn it on")).to_be_visible()
    assert asked == ["beforeunload"]


def test_back_does_not_lay_abandoned_values_over_a_colleagues_edit(site, page):
    page.goto(site.url + PAGES["person"])
    page.check("[value=admin]")
    page.fill("[name=about]", "Abandoned")
    follow(page, "Library")
    site.edit(MEMBER, about="Newer")
    page.go_back()
    press(page, "Save")
    expect(page.locator(".news")).to_contain_text("Saved")
    expect(page.locator("[name=about]")).to_have_value("Newer")
    expect(page.locator("[value=member]")).to_be_checked()


def test_an_edit_is_saved_after_its_team_is_renamed_and_its_prompt_archived(site, page):
    page.goto(f"{site.url}/editor?name=call-prep")
    page.fill("#text", "Mine")
    teams = site.rest("GET", "/teams", site.token(ADMIN)).json()["items"]
    colleague(
        site, "PATCH", f"/teams/{next(each['id'] for each in teams if each['name'] == 'Sales')}", name="Deals"
    )
    press(page, "Check and continue")
    expect(page.locator("#saving")).to_contain_text("the Sales team has been renamed or deleted")
    page.get_by_label("Who gets it").select_option(label="Deals")
    press(page, "Check and continue")
    press(page, "Go on with my text")

    page.get_by_label("What changed").fill("Shorter")
    page.fill("#text", "Mine, again")
    press(page, "Check and continue")
    colleague(site, "POST", "/prompts/call-prep/archive")
    press(page, "Release")
    expect(page.locator("#saving")).to_contain_text("Restore it in another tab")
    expect(page.get_by_label("What changed")).to_have_value("Shorter")
    colleague(site, "POST", "/prompts/call-prep/restore")
    press(page, "Release")
    expect(page.locator(".news")).to_contain_text("The Deals team gets version 2")
    assert site.text("call-prep", site.token("june@acme.example")) == "Mine, again"


def test_an_imports_new_names_outlast_a_change_of_audience_and_a_refusal(site, page):
    page.goto(f"{site.url}/import")
    page.set_input_files(".drop input", {"name": "fix.md", "mimeType": "text/plain", "buffer": b"Fix it"})
    page.get_by_label("Name for fix.md").fill("mend")
    page.get_by_label("Who gets it").select_option("user")
    press(page, "Update the preview")
    expect(page.get_by_role("alert")).to_contain_text("Type the email")
    page.get_by_label("Their email").fill(EDITOR)
    page.keyboard.press("Tab")
    expect(page.locator(".imports")).to_contain_text(f"for {EDITOR}")
    press(page, "Import 1 item")
    expect(page.locator(".news")).to_contain_text(f"{EDITOR} gets version 1 of mend")
