"""In Chromium, a reviewer compares answers, tries a version on a team, reads a note and rolls back."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.console.acme import enter
from tests.evaluation.support import ADA, ED, KEY, MAX
from tests.support.browser import accessibility_faults, chromium, tab

expect.set_options(timeout=30_000)
MARKUP = "<img src=x onerror=alert(1)>"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def submit(page, name):
    with page.expect_navigation():
        press(page, name)


def use_and_complain(site, token):
    """Playwright has this thread's event loop."""

    async def complain():
        async with site.client(token) as client:
            got = await client.get_prompt("triage", {"problem": "disk full"})
            note = {"name": "triage", "helpful": False, "note": f"It missed the logs {MARKUP}"}
            asked = await client.call_tool("send_feedback", note)  # since the trial has only just begun
            assert "version 2, which you get now" in asked.content[0].text
            return got.messages[0].content.text, await client.call_tool(
                "send_feedback", note | {"version": 2}
            )

    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, complain()).result()


def test_from_a_comparison_to_a_rollback(site, team, model, tmp_path):
    def look(page, name):
        page.screenshot(path=tmp_path / f"{name}.png", full_page=True)
        assert accessibility_faults(page) == []

    number = team.propose()
    with chromium() as browser, tab(browser) as ada, tab(browser) as ed:
        enter(ada, site, ADA)
        enter(ed, site, ED)
        ed.on("dialog", lambda dialog: dialog.accept())
        ada.goto(f"{site.url}/settings/model")
        for name, value in {"url": model.url, "name": "small", "key": KEY}.items():
            ada.fill(f"[name={name}]", value)
        submit(ada, "Save")
        model.answers("Hello there")
        press(ada, "Test it")
        expect(ada.get_by_text("small: 30 tokens")).to_be_visible()
        look(ada, "settings")

        ed.goto(f"{site.url}/editor?name=triage")
        ed.fill("[name='answer.problem']", "disk full")
        model.answers("Still going", then="hang")
        press(ed, "Run")
        expect(ed.locator("[data-text]")).to_have_text("Still going")
        press(ed, "Stop")
        model.answers(f"Read the logs {MARKUP}")
        press(ed, "Run")
        expect(ed.locator("[data-text]")).to_have_text(f"Read the logs {MARKUP}")
        ed.get_by_text("Keep as a case").click()
        for name, value in {"name": "Full disk", "contains": "logs", "rubric": "Is specific"}.items():
            ed.fill(f"[name='case.{name}']", value)
        press(ed, "Keep it")
        expect(ed.locator("#cases > details > summary")).to_be_focused()
        ed.fill("[name='answer.problem']", "something else")
        press(ed, "Fill in Full disk")
        expect(ed.locator("#preview")).to_contain_text("disk full")
        look(ed, "editor")

        ed.goto(f"{site.url}/review/{number}")
        model.says("Read the logs first", f"Restart it {MARKUP}", "A names a step. Verdict: A", "Verdict: B")
        press(ed, "Compare answers")
        before, proposed = (ed.locator(".sides .message").nth(side) for side in (0, 1))
        expect(before).to_have_text("Read the logs first")
        expect(proposed).to_have_text(f"Restart it {MARKUP}")
        left, right = before.bounding_box(), proposed.bounding_box()
        assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]
        ada.goto(ed.url)
        expect(ada.get_by_text(f"Compared by {ED}")).to_be_visible()
        expect(ada.get_by_text("Judged by the model")).to_be_visible()
        look(ada, "proposal")

        submit(ed, "Approve only")
        ed.goto(f"{site.url}/library/triage/history")
        ed.select_option("[name=version]", "2")
        ed.locator("form:has([name=version]) [name=audience]").select_option("team:Support")
        submit(ed, "Release")
        got, sent = use_and_complain(site, team.max)
        assert got.startswith("Be brief") and "version 2" in sent.content[0].text

        ed.goto(f"{site.url}/library/triage")
        press(ed, "It helped")
        expect(ed.get_by_text("version 1 of triage was sent")).to_be_visible()
        with ed.expect_navigation():
            ed.get_by_role("link", name="Read the notes").click()
        expect(ed.get_by_role("listitem").filter(has_text=MAX)).to_contain_text(f"missed the logs {MARKUP}")
        look(ed, "feedback")
        submit(ed, "Dealt with")
        ed.goto(f"{site.url}/library/triage")
        expect(ed.locator(".trial tbody tr").first.locator("td").last).to_have_text("1")
        expect(ed.get_by_role("button", name="Release to everyone")).to_be_visible()
        look(ed, "trial")
        submit(ed, "Roll back")
        expect(ed.locator(".trial")).to_have_count(0)
        assert site.text("triage", team.max, problem="x").startswith("Find the cause")
        assert ed.errors == ada.errors == []
