"""The Library and history pages, after changes that were made elsewhere."""

import pytest

from tests.console.acme import ADMIN
from tests.console.test_pages import words
from tests.skills.support import publish, sample


@pytest.fixture
def admin(visit):
    return visit(ADMIN, role="admin")


def test_the_library_warns_of_a_private_prompt_that_a_shared_change_broke(site, admin):
    token = site.token(ADMIN)
    site.push(token, {"_tone.md": "Kind", "mine.md": '---\naudience: me\n---\n{% include "_tone" %}'})
    assert "is broken" not in words(admin.get("/"))
    site.rest("POST", "/prompts/_tone/archive", token, json={}).raise_for_status()
    assert "Your private mine is broken" in words(admin.get("/"))


def test_history_opens_for_a_prompt_that_was_renamed_to_become_a_skill(site, admin):
    token = site.token(ADMIN)
    site.push(token, {"fill_form.md": "One"})
    site.rest("POST", "/prompts/fill_form/rename", token, json={"new_name": "pdf"}).raise_for_status()
    publish(site, token, sample(), force=True)
    assert "Roll back" in words(admin.get("/library/pdf/history"))
