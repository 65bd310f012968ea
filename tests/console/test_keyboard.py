"""Every page, with the keyboard alone. `test_the_list_of_pages_is_whole` ties `PAGES` to the route table."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from cuecard.sign_in.first_run import first_run_link
from tests.console.acme import ADMIN, MEMBER, PAGES, furnish
from tests.oauth.flow import PASSWORD, App, add_person
from tests.support.browser import PHONE, accessibility_faults, tab
from tests.support.site import serving

WATCHER = Path(__file__).with_name("keyboard.js").read_text().rstrip(";\n")


@pytest.fixture(scope="module")
def site(shared_site):
    furnish(shared_site)
    return shared_site


def keyboard_faults(page, within="main"):
    """Tab through the page, and return each control that is missed, unmarked, covered or out of order.

    The order is checked again as a phone lays the page out. That costs far less than a second walk.
    """
    watcher = page.evaluate_handle(WATCHER)
    for _ in range(watcher.evaluate("(watcher, within) => watcher.start(within)", within)):
        page.keyboard.press("Tab")
    found, size = watcher.evaluate("watcher => watcher.faults()"), page.viewport_size
    if size != PHONE:
        page.set_viewport_size(PHONE)
        found += [[*each, "on a phone"] for each in watcher.evaluate("watcher => watcher.layoutFaults()")]
        page.set_viewport_size(size)
    return found


def press_enter(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def test_tab_goes_through_every_page(site, page):
    found = {}
    for name, path in PAGES.items():
        page.goto(site.url + path)
        expect(page.locator("#preview:empty, #rendered:empty, #attention:empty")).to_have_count(0)
        found[name] = keyboard_faults(page, "body" if name == "library" else "main")
    assert {key: faults for key, faults in found.items() if faults} == {}
    assert page.errors == []


def test_the_walk_finds_each_kind_of_fault(browser):
    with tab(browser) as page:
        page.set_content(
            """<style>:focus { outline: 2px solid } button { display: block }</style><main>
            <button style="outline: none">Unmarked</button>
            <button style="margin-top: 99px">Low</button><button style="margin-top: -80px">High</button>
            <div style="position: relative; width: 2000px">
              <button>Under</button><div style="position: absolute; inset: 0"></div></div>
            <input onkeydown="return false"><button>Beyond the trap</button></main>"""
        )
        kinds = {fault[0] for fault in keyboard_faults(page)}
    assert kinds == {"no focus ring", "out of order", "covered", "not reached", "too wide"}


def test_from_no_account_to_a_connected_app(site, settings, browser):
    """The pages outside the console, on a phone, with each one's refusal."""
    found = {}

    def check(heading):
        expect(page.get_by_role("heading", level=1)).to_contain_text(heading)
        found[len(found), heading] = keyboard_faults(page) + accessibility_faults(page)

    def fill_in(*values):
        """Type from the field that the page focused, and send the form."""
        expect(page.locator("input:focus")).to_have_count(1)
        for number, value in enumerate(values):
            if number:
                page.keyboard.press("Tab")
            page.keyboard.insert_text(value)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    def look_at(url, heading):
        page.goto(url)
        check(heading)
        page.goto(url)

    def refused(heading, words):
        expect(page.locator("input:focus")).to_have_accessible_description(words)
        check(heading)

    with tab(browser, PHONE) as page:
        with serving(settings) as empty, empty.database.read() as tx:
            look_at(first_run_link(tx, empty.issuer), "Welcome")
            fill_in("Acme", "", "Maya", "no email", PASSWORD)
            expect(page.get_by_label("Your name")).to_have_value("Maya")
            refused("Welcome", page.get_by_role("alert").inner_text())

        add_person(site, "ada@acme.example")
        look_at(f"{site.url}/forgot-password?tenant=default", "Forgot")
        fill_in("ada@acme.example")
        check("Check your mail")

        link = site.rest("POST", f"/people/{MEMBER}/invitation", site.token(ADMIN)).json()["url"]
        look_at(link, "Choose a password")
        fill_in(PASSWORD)
        look_at(link, "This link no longer works")
        page.context.clear_cookies()

        device = App(site, None, "cuecard-cli").post("/oauth/device").json()
        look_at(device["verification_uri"], "Enter your code")
        fill_in("BBBB-BBBB")
        refused("Enter your code", page.get_by_role("alert").inner_text())
        look_at(device["verification_uri_complete"], "Sign in")
        page.get_by_label("Email").focus()
        fill_in(MEMBER, "a wrong password")
        refused("Sign in", "That email and password do not match.")
        page.get_by_label("Password").focus()
        fill_in(PASSWORD)
        check("Let Cuecard command line")
        press_enter(page, "Allow")
        check("You are signed in")
        look_at(site.url + App(site, None).url(), "Let Test App")
    assert {key: faults for key, faults in found.items() if faults} == {}


def test_the_focus_stays_near_a_button_after_its_answer(site, page):
    page.goto(f"{site.url}/teams")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")  # the link that skips the menu
    page.keyboard.press("Tab")
    expect(page.locator("main .tabs a").first).to_be_focused()

    page.get_by_label("Name", exact=True).fill("Sales")
    press_enter(page, "Add team")
    expect(page.get_by_role("alert")).to_contain_text("already a team")
    expect(page.get_by_role("button", name="Add team")).to_be_focused()

    page.get_by_label("Name", exact=True).fill("Legal")
    press_enter(page, "Add team")
    expect(page.locator(".news")).to_be_focused()

    page.goto(f"{site.url}/settings/provisioning")
    press_enter(page, "Turn on and make a token")  # which its answer replaces
    expect(page.locator("#provisioning")).to_be_focused()
    assert keyboard_faults(page) == []

    page.goto(f"{site.url}/editor?name=incident-report")
    page.get_by_label("Who gets it").select_option("members")
    press_enter(page, "Check and continue")  # which its answer hides
    expect(page.locator("#saving")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_label("What changed")).to_be_focused()
    assert keyboard_faults(page, "#saving") == []
