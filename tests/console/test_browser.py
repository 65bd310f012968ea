"""What needs a browser: accessibility, layout, dropped files, and typed text surviving a refusal."""

import pytest
from playwright.sync_api import expect

from tests.console.acme import ADMIN, EDITOR, PAGES, enter, furnish
from tests.console.test_story import press
from tests.oauth.flow import PASSWORD, add_person
from tests.support.browser import DESKTOP, PHONE, accessibility_faults, sign_in, tab

# These are drawn by a template that another page also shows, with nothing of their own.
ALIKE = {
    "search",
    "snippets",
    "skills",
    "skill-file",
    "skill-new",
    "private",
    "built-in",
    "editor-file",
    "insights-team",
    "insights-prompt",
    "decided",
}


@pytest.fixture(scope="module")
def site(shared_site):
    furnish(shared_site)
    return shared_site


CHECK = """async ([[title, body], rules]) => {
  document.title = title;
  document.body.innerHTML = body;
  document.querySelectorAll('details').forEach(each => { each.name = ''; each.open = true });
  const {violations} = await axe.run({preload: false, resultTypes: ['violations'], ...rules});
  const found = violations.map(fault => [fault.id, ...fault.nodes.map(node => node.html)]);
  return document.documentElement.scrollWidth > innerWidth ? [...found, ['too wide']] : found;
}"""
# Dark and narrow needs only the rules that colour or width can break.
LOOKS = [
    ("light", DESKTOP, {}),
    ("dark", PHONE, {"runOnly": ["color-contrast", "scrollable-region-focusable"]}),
]


def as_drawn(page):
    return page.evaluate("[document.title, document.body.innerHTML]")


def faults(page, drawings):
    """Uses up the page: each drawing takes its body's place, since starting axe costs more than a check."""
    found = {"live": accessibility_faults(page)}
    for scheme, size, rules in LOOKS:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        found |= {(name, scheme): page.evaluate(CHECK, [each, rules]) for name, each in drawings.items()}
    return {name: each for name, each in found.items() if each}


def test_every_page_is_accessible_and_fits_a_phone(site, page):
    drawings = {"faulty": ["Faulty", "<main><h1>Faulty</h1><input></main>"]}
    for name in sorted(PAGES.keys() - ALIKE):
        page.goto(site.url + PAGES[name])
        expect(page.locator("#preview:empty, #rendered:empty, #attention:empty")).to_have_count(0)
        drawings[name] = as_drawn(page)
    found = faults(page, drawings)
    assert found.pop(("faulty", "light"))[0][0] == "label"
    assert found == {}
    assert page.errors == []


def test_insights_fills_in_after_its_chart(site, page):
    page.goto(f"{site.url}/insights")
    expect(page.locator(".legend li").first).to_contain_text("customer-reply")
    expect(page.locator("#active")).to_have_text("4 of 5")
    expect(page.locator("#attention")).to_contain_text("call-prep")


def test_a_conflict_and_an_expired_sign_in_keep_the_typed_text(site, page):
    page.goto(f"{site.url}/editor?name=job-advert")
    page.fill("#text", "Mine")
    site.push(site.token(EDITOR), {"job-advert.md": "Theirs"}, force=True)

    page.context.clear_cookies()
    press(page, "Check and continue")
    expect(page.locator("#expired")).to_contain_text("You have been signed out")
    enter(page, site, ADMIN)

    press(page, "Check and continue")
    expect(page.locator("#saving .removed").last).to_contain_text("Theirs")
    expect(page.locator("#text")).to_have_value("Mine")
    conflict = as_drawn(page)
    page.fill("#text", "Mine and theirs")
    press(page, "Go on with my text")
    press(page, "Release")
    expect(page.locator(".news")).to_contain_text("version ")
    expect(page.locator(".message")).to_contain_text("Mine and theirs")
    assert faults(page, {"conflict": conflict}) == {}


def test_a_tab_never_saves_into_an_account_that_another_tab_signed_in_to(site, page):
    page.goto(f"{site.url}/editor")
    page.fill("[name=title]", "Maya’s große Idee")
    page.fill("#text", "For {{ audience }}")
    press(page, "Add audience as a question")
    expect(page.locator("#preview .text")).to_have_text("For ‹audience›")
    page.get_by_label("Who gets it").select_option("me")
    enter(page, site, EDITOR)
    press(page, "Save")
    expect(page.locator("#expired")).to_contain_text("another account")
    assert "tenant=default" in page.locator("#expired a").get_attribute("href")
    enter(page, site, ADMIN)
    press(page, "Save")
    expect(page.locator(".news")).to_contain_text("version 1 of your private mayas-grosse-idee")
    assert site.text("mayas-grosse-idee", site.token(EDITOR), audience="all") is None


def test_a_quick_hand_copies_and_previews_what_it_typed(site, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{site.url}/library/customer-reply")
    page.fill("[name='answer.message']", "Where is it?")
    press(page, "Copy text")
    expect(page.locator("#conversation button")).to_have_text("Copied")
    assert "Where is it?" in page.evaluate("navigator.clipboard.readText()")

    page.clock.install()
    asked = []
    page.on("request", lambda request: asked.append("as_person" in request.post_data))
    page.get_by_text("Preview as someone else").click()
    page.fill("[name=person]", EDITOR)
    page.keyboard.press("Enter")
    page.clock.run_for(1000)
    expect(page.locator("#conversation")).to_contain_text("I am Tom")
    assert asked == [True]


def test_back_does_not_pass_an_old_text_off_as_an_edit_of_the_latest(site, page):
    page.goto(f"{site.url}/editor?name=one-to-one&private=1")
    page.fill("#text", "Older")
    press(page, "Save")
    expect(page.locator(".news")).to_contain_text("your private")
    site.push(site.token(ADMIN), {"one-to-one.md": "---\naudience: me\n---\nNewer"}, force=True)
    page.go_back()
    expect(page.locator("#preview")).to_contain_text("Newer")
    expect(page.locator("#text")).to_have_value("Newer")


def test_a_refusal_from_outside_the_console_keeps_the_typed_text(site, page):
    page.goto(f"{site.url}/editor?name=review-change")
    page.evaluate("document.querySelector('[name=base]').value = 'x'.repeat(5e6)")
    page.fill("#text", "Mine")
    expect(page.locator("#expired")).to_contain_text("4 MiB")
    expect(page.locator("#text")).to_have_value("Mine")


def test_dropped_files_are_previewed_and_then_imported(site, page):
    def drop(**files):
        given = [
            {"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()
        ]
        page.set_input_files(".drop input", given)

    page.goto(f"{site.url}/import")
    drop(**{"fix.md": "Fix $ARGUMENTS", "hello.md": "Hi {{ user.name }}", "photo.png": "\0"})
    expect(page.locator(".outcome .tag")).to_have_text(["New", "New", "Left out"])
    token = site.token(ADMIN)
    assert site.text("hello", token) is None
    assert accessibility_faults(page) == []
    page.get_by_label("Name for fix.md").fill("mend")
    press(page, "Import 2 items")
    expect(page.locator(".outcome .warning")).to_contain_text("Nothing was imported")
    press(page, "Import 2 items")
    expect(page.locator(".news")).to_contain_text("version 1 of hello")
    assert site.text("hello", token) == "Hi Maya Okafor"
    assert site.text("mend", token, arguments="it") == "Fix it"

    page.goto(f"{site.url}/people/import")
    drop(**{"staff.csv": "Email;Department;Role\r\nlea@acme.example;Legal;Counsel\r\n"})
    expect(page.locator(".outcome .error")).to_contain_text("'Counsel' is not a role")
    expect(page.locator(".outcome")).not_to_contain_text("--map")
    page.errors.clear()
    page.locator("#column-3").select_option(label="Detail: job_title")
    expect(page.locator(".outcome")).to_contain_text("1 person would be added")
    page.get_by_label("Department").select_option(label="Teams")
    expect(page.locator(".outcome")).to_contain_text("New teams: Legal")
    plan = as_drawn(page)
    press(page, "Import 1 person")
    expect(page.locator("#results li", has_text="lea@acme.example")).to_contain_text("Legal")
    assert faults(page, {"plan": plan}) == {}
    assert page.errors == []


def test_someone_who_clicks_an_mcp_url_is_led_to_the_steps(site, browser):
    add_person(site, "newcomer@acme.example")
    with tab(browser) as page:
        for path in ("/mcp", "/t/default/public/mcp/", "/t/default/mcp"):
            page.goto(site.url + path)
            expect(page.get_by_role("heading")).to_have_text("This address is for your AI app")
        page.get_by_role("link", name="Sign in to see the steps").click()
        sign_in(page, "newcomer@acme.example", PASSWORD)
        expect(page).to_have_url(f"{site.url}/connect")
    assert site.http.get("/t/default/mcp", headers={"accept": "text/html"}).status_code == 401
    mistyped = "/t/acme.com/mcp"
    for reply in (site.rpc("ping", path=mistyped), site.http.get(mistyped)):
        assert "MCP is at /mcp" in reply.json()["detail"]
