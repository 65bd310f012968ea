"""Each reader gets their own release of a partial or document, and every such text is checked."""

import re

import pytest

from cuecard.client.local import LocalServer
from cuecard.library.serving import cache
from cuecard.prompts import gather
from tests.console.acme import visitor
from tests.library.support import Person, file, write

RULES = '{% include "_rules" %}'
FILES = {"a.md": RULES, "_rules.md": "company", "t/_rules.md": file("payments", "team:payments")}


@pytest.mark.both_databases
def test_a_team_fills_a_company_prompt_with_its_own_partial(office):
    office.editor.push(FILES)
    office.payer.push({"_rules.md": file("mine", "me"), "b.md": file(RULES, "me")})
    assert [office.member.text("a"), office.payer.text("a"), office.payer.text("b")] == [
        "company",
        "payments",
        "mine",
    ]
    assert office.payer.get("/prompts/a/why")["pins"] == {"_rules": 2}
    previews = office.payer.do("preview", "a"), office.admin.do("preview", "a", user=office.payer.email)
    assert {each["messages"][0]["content"]["text"] for each in previews} == {"payments"}
    office.site.edit(office.member.email, teams=["Payments"])
    assert office.member.text("a") == "payments"
    office.editor.do("rollback", "_rules", audience="team:payments")
    assert office.payer.text("a") == "company"


def test_readers_who_get_the_same_parts_share_one_compiled_prompt(office, monkeypatch):
    compiled = []
    monkeypatch.setattr(cache, "gather", lambda *given: compiled.append(1) or gather(*given))
    office.editor.push(FILES)
    for person in (office.payer, office.member, office.editor, office.admin) * 2:
        person.text("a")
    assert len(compiled) == 2


@pytest.mark.anyio
async def test_a_folder_is_served_by_the_same_rule(tmp_path):
    view = (
        await LocalServer(write(tmp_path / "all", FILES), user={"teams": ["Payments"]})._request(None)
    ).view
    assert (await view.render(view.entry("a"), {}))["messages"][0]["content"]["text"] == "payments"


def test_a_prompt_is_tested_for_each_audience_that_would_see_it(office):
    editor, tested = office.editor, file(RULES, header="tests:\n  - contains: company\n")
    editor.push({"a.md": tested, "_rules.md": "company"})
    team = {"_rules.md": file("other", "team:payments")}
    assert "would break a for team:Payments" in editor.push(team, 422, add=True)["problems"][0]["message"]
    editor.push(team | {"a.md": file(RULES, "team:payments")}, add=True)
    editor.do("withdraw", "a", 422, audience="team:payments")  # they would fall to the tested one
    assert "for team:Payments" in editor.push({"b.md": tested}, 422)["problems"][0]["message"]


def test_someone_in_two_teams_is_checked_with_the_parts_of_both(office):
    Person(office.site, "bo", teams=["Payments", "Support"])
    office.editor.push({"a.md": file(RULES, "team:support"), "_rules.md": "company"})
    refusal = office.editor.push({"_rules.md": file("{{ nope }}", "team:payments")}, 422, add=True)
    assert "a for team:Payments and team:Support" in refusal["problems"][0]["message"]


def test_a_cycle_is_sought_across_all_audiences(office):
    office.editor.push({"_x.md": "x", "_y.md": "y", "t/_x.md": file('{% include "_y" %}', "team:payments")})
    refusal = office.editor.push({"_y.md": file('{% include "_x" %}', "team:support")}, 422, add=True)
    assert "would include each other" in refusal["problems"][0]["message"]


def test_a_private_prompt_never_blocks_a_shared_change_and_never_breaks_silently(office, cuecard):
    mine = {"mine.md": file(RULES, "me", "tests:\n  - contains: company\n")}
    office.editor.push({"_rules.md": "company"})
    for person in (office.editor, office.member):
        person.push(mine)
    assert office.editor.push({"_rules.md": "other"})["notes"] == ["This breaks your private mine."]
    assert "failed" in office.member.do("preview", "mine")["problems"][0]["message"]
    listed = {each["name"]: each["problem"] for each in office.member.get("/prompts")["items"]}
    assert listed["_rules"] is None and "failed" in listed["mine"]
    assert "failed" in office.member.get("/prompts/mine/why")["reason"]
    assert "Your private mine is broken" in office.member.runner(cuecard)("library").stderr
    office.editor.do("archive", "_rules")
    assert "'_rules' has been archived" in office.member.tool("get_prompt", name="mine")
    assert "cannot be rendered" in office.member.get("/prompts/mine/why")["reason"]


def test_a_members_proposal_is_not_tested_against_another_teams_partial(office):
    office.editor.push(FILES)
    probe = file(RULES, header="tests:\n  - not_contains: payments\n")
    number = office.member.push({"b.md": probe}, propose=True)["proposal"]
    office.editor.post(f"/proposals/{number}/approve", 422)


def test_an_app_says_why_a_shared_change_broke_a_private_prompt_and_what_to_do(office, site):
    editor, member = office.editor, office.member
    editor.push({"_gone.md": "a", "_asks.md": "b", "documents/guide.md": "c"})
    parts = {"one": "_gone", "two": "_asks", "three": "guide.md"}
    member.push({f"{name}.md": file(f'{{% include "{part}" %}}', "me") for name, part in parts.items()})
    member.push({"own.md": file("{{ user.attributes.desk }}", "me")})
    editor.do("rename", "_gone", new_name="_moved")
    editor.push({"_asks.md": "{{ topic }}"})
    editor.do("hide", "guide.md", audience="team:support")

    causes = ["'_gone' has been archived or renamed", "_asks.md:1: topic has no value", "no longer get it"]
    with visitor(site, member.email) as browser:
        for name, cause in zip(parts, causes, strict=True):
            said = site.rpc("prompts/get", {"name": name}, member.token).json()["error"]["message"]
            assert said == member.tool("get_prompt", name=name)
            assert said.startswith(f"Your private {name} ") and cause in said
            assert f"editor?name={name}" in browser.get(re.search(r"Edit yours at (\S+),", said)[1]).text
    assert "ask an editor" not in member.tool("get_prompt", name="own")
