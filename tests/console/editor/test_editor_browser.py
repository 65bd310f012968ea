"""The editors and the prompt page in Chromium."""

import random

import pytest
from playwright.sync_api import expect

from tests.console.acme import ADMIN, EDITOR, enter, furnish
from tests.console.library.test_skills import unzipped
from tests.console.test_browser import as_drawn, faults
from tests.console.test_story import follow, press
from tests.skills.support import PNG, sample, zipped
from tests.support.browser import tab


@pytest.fixture(scope="module")
def site(shared_site):
    furnish(shared_site)
    return shared_site


@pytest.fixture
def page(site, browser):
    with tab(browser) as opened:
        opened.set_default_timeout(20_000)
        enter(opened, site, ADMIN)
        yield opened


def drop(page, name, content):
    page.set_input_files(".drop input", {"name": name, "mimeType": "text/plain", "buffer": content})


def test_copy_has_the_answers_that_back_brought_back(site, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{site.url}/library/customer-reply")
    page.fill("[name='answer.message']", "Where is it?")
    expect(page.locator("#conversation")).to_contain_text("Where is it?")
    follow(page, "Versions and releases")
    page.go_back()
    expect(page.locator("[name='answer.message']")).to_have_value("Where is it?")
    expect(page.locator("#conversation")).to_contain_text("Where is it?")
    press(page, "Copy text")
    expect(page.locator("#conversation button")).to_have_text("Copied")
    assert "Where is it?" in page.evaluate("navigator.clipboard.readText()")


def test_a_conflict_that_was_seen_does_not_come_back_and_a_move_is_asked_about(site, page):
    page.goto(f"{site.url}/editor?name=job-advert")
    page.fill("#text", "Mine")
    site.push(site.token(EDITOR), {"job-advert.md": "Theirs"}, force=True)
    press(page, "Check and continue")
    expect(page.locator("#saving")).to_contain_text(f"{EDITOR} changed job-advert")
    press(page, "Go on with my text")
    expect(page.locator("#saving")).to_contain_text("Release this to")
    page.fill("#text", "Mine and theirs")
    page.get_by_label("Who gets it").select_option("team:Sales")
    press(page, "Check and continue")
    expect(page.locator("#saving")).to_contain_text("Move it, or add")
    question = as_drawn(page)
    press(page, "Move it")
    press(page, "Release")
    expect(page.locator(".news")).to_contain_text("no longer gets job-advert")
    assert faults(page, {"question": question}) == {}


def test_a_literal_prompt_offers_no_insert_until_it_can_take_one(site, page):
    site.push(site.token(ADMIN), {"braces.md": "---\ntemplate: false\n---\nKeep {{ this }} "})
    page.goto(f"{site.url}/editor?name=braces")
    expect(page.locator("#preview .text")).to_have_text("Keep {{ this }}")
    expect(page.get_by_role("button", name="Their name")).to_be_hidden()
    press(page, "Allow inserts")
    press(page, "Their name")
    expect(page.locator("#preview .text")).to_contain_text("Maya Okafor")
    expect(page.locator("#preview .text")).to_contain_text("Keep {{ this }}")


def test_a_skill_is_written_then_its_files_are_changed(site, page):
    page.goto(f"{site.url}/?view=skill")
    follow(page, "New skill")
    page.get_by_label("When to use it").fill("Use for expense claims")
    page.get_by_label("Instructions", exact=True).fill("Follow rules.md")
    press(page, "Write a new file")
    page.get_by_label("File name").fill("rules.md")
    page.get_by_label("Contents").fill("Keep receipts")
    page.get_by_label("Folder for dropped files").fill("assets")
    for content in (b"first", PNG):
        drop(page, "logo.png", content)
        expect(page.locator(".entry.file")).to_contain_text(f"{len(content)} bytes")
    page.get_by_label("Name", exact=True).fill("expenses")
    press(page, "Whole file")
    expect(page.locator("#text")).to_have_value(
        "---\nname: expenses\ndescription: Use for expense claims\n---\nFollow rules.md"
    )
    press(page, "Check and continue")
    expect(page.locator("#saving")).to_contain_text("3 files differ")
    editor = as_drawn(page)
    press(page, "Release")
    follow(page, "rules.md")
    expect(page.locator(".listing")).to_have_text("Keep receipts")

    follow(page, "Edit")
    press(page, "Remove assets/logo.png")
    press(page, "Edit rules.md")
    expect(page.get_by_label("Contents")).to_have_value("Keep receipts")
    page.get_by_label("Contents").fill("Keep receipts\nfor a year")
    press(page, "Check and continue")
    press(page, "Release")
    expect(page.locator(".news")).to_contain_text("version 2 of expenses")
    files = unzipped(site.rest("GET", "/skills/expenses/zip", site.token(EDITOR)))
    assert list(files) == ["SKILL.md", "rules.md"] and files["rules.md"][0] == b"Keep receipts\nfor a year"
    assert page.errors == [] and faults(page, {"editor": editor}) == {}


def test_a_dropped_zip_is_previewed_and_its_page_is_downloaded_not_opened(site, page):
    page.goto(f"{site.url}/editor/skill/upload")
    drop(page, "pdf.zip", zipped(sample() | {"page.html": "<script>document.title = 'ran'</script>"}))
    expect(page.locator(".outcome")).to_contain_text("scripts/fill.sh")
    press(page, "Release")
    follow(page, "page.html")
    with page.expect_download() as started:
        page.get_by_role("link", name="Download").click()
    assert started.value.suggested_filename == "page.html" and "ran" not in page.title()


def test_a_zip_larger_than_a_request_arrives_whole(site, page):
    font = random.Random(1).randbytes(7 << 20)
    page.goto(f"{site.url}/editor/skill/upload")
    drop(page, "large.zip", zipped(sample("large") | {"font.ttf": font}))
    press(page, "Release")
    expect(page.locator(".news")).to_contain_text("version 1 of large")
    assert site.rest("GET", "/skills/large/file?path=font.ttf", site.token(EDITOR)).content == font
