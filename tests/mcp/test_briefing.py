"""The briefing that apps get when they connect."""

import pytest

from cuecard.library.serving.briefing import fitted
from cuecard.prompts import builtins
from tests.support.site import ERAS, MODERN, eventually

SAM = {
    "name": "Sam Lee",
    "teams": ["Payments", "Risk"],
    "attributes": {"job_title": "Chef", "salary": "90000"},
}


async def instructions(site, token=None, era=MODERN, path="/mcp"):
    async with site.client(token, path, era) as client:
        return client.instructions


def briefing(site, token, **params):
    return site.rest("GET", "/me/briefing", token, params=params).json()


@pytest.mark.anyio
@pytest.mark.parametrize("era", ERAS)
async def test_each_person_is_introduced_and_nobody_else_is(site, era):
    ada, sam = site.person("ada@acme.test", name="Ada"), site.person("sam@acme.test", **SAM)
    profile = {"about": "{{ user.attributes.salary }}", "language": "fr", "timezone": "Europe/Paris"}
    site.rest("PATCH", "/me", sam, json=profile).raise_for_status()

    text = await instructions(site, sam, era)
    assert text == briefing(site, sam)["text"] == site.rest("POST", "/sync", sam, json={}).json()["briefing"]
    essentials = ("Sam Lee", "Chef", "Payments", "French", "Europe/Paris", "search_prompts")
    assert [each for each in essentials if each not in text[:240]] == []
    assert text.endswith("In their own words:\n\n{{ user.attributes.salary }}") and "90000" not in text

    plain = await instructions(site, ada, era)
    assert plain.startswith("You are working for Ada at ") and "UTC" not in plain and "Sam" not in plain

    for_nobody = await instructions(site, era=era)
    assert "search_prompts" in for_nobody and "You are working for" not in for_nobody
    assert await instructions(site, sam, era, "/t/default/public/mcp") == for_nobody
    site.rest("PATCH", "/me", sam, json={"briefing": False})
    assert await instructions(site, sam, era) == for_nobody
    assert briefing(site, sam) == {"text": "", "enabled": False, "version": None, "problem": None}


def test_no_cache_may_share_it(site):
    sam = site.person("sam@acme.test", **SAM)
    for token in (None, sam):
        found = site.rpc("server/discover", token=token, era=MODERN).json()["result"]
        assert (found["cacheScope"], found["ttlMs"]) == ("private", 0)


def test_it_is_cut_between_words_to_what_a_client_takes(site):
    sam = site.person("sam@acme.test", about="word " * 400, **SAM)
    assert briefing(site, sam)["text"].count("word") == 401
    short = briefing(site, sam, limit=400)["text"]
    assert (
        len(short) <= 400 and short.startswith("You are working for Sam Lee") and short.endswith("word […]")
    )
    assert fitted("🦘" * 100, 200) == "🦘" * 100
    assert fitted("🦘" * 101, 201) == "🦘" * 98 + " […]"


def released(audience, body):
    return f"---\naudience: {audience}\n---\n{body}"


def test_a_tenant_or_team_overrides_it_and_one_that_fails_falls_back(site):
    ada, sam = site.person("ada@acme.test", name="Ada"), site.person("sam@acme.test", **SAM)
    kim = site.person("kim@acme.test", name="Kim", teams=["Payments"])
    assert "_briefing" not in site.rpc("prompts/list", token=sam).text
    assert site.rpc("prompts/get", {"name": "_briefing"}, sam).json()["error"]
    assert "You are working for" in site.rest("GET", "/prompts/_briefing/source", ada).text
    typo = site.rest("POST", "/push", ada, json={"files": {"_briefing.md": "{{ nmae }}"}})
    assert typo.status_code == 422 and "A briefing can read only" in typo.text

    site.push(ada, {"_tone.md": "Be kind.", "_briefing.md": 'Help {{ user.name }}. {% include "_tone" %}'})
    site.push(
        ada, {"_briefing.md": released("team:Payments", "A {{ user.attributes.job_title }}.")}, add=True
    )
    site.push(sam, {"_briefing.md": released("me", "Mine")})
    assert (briefing(site, ada)["text"], briefing(site, sam)["text"]) == ("Help Ada. Be kind.", "A Chef.")

    opening = site.rpc("server/discover", token=kim, era=MODERN).json()["result"]
    assert opening["instructions"].startswith("You are working for Kim")
    assert "Line 1: Your record has no attribute 'job_title'" in briefing(site, kim)["problem"]
    [failure] = eventually(lambda: site.rest("GET", "/briefing/failures", ada).json()["failures"])
    assert failure["version"] == 2 and "job_title" in failure["cause"]

    site.rest("POST", "/prompts/_briefing/rollback", ada, json={"private": False}).raise_for_status()
    assert briefing(site, kim)["text"] == "Help Kim. Be kind."
    assert site.rest("GET", "/briefing/failures", ada).json()["failures"] == []
    site.rest("POST", "/prompts/_briefing/hide", ada, json={"audience": "team:Payments"}).raise_for_status()
    assert (briefing(site, kim)["text"], briefing(site, ada)["version"]) == ("", 1)


def test_only_an_admin_puts_a_private_attribute_in_it(site):
    ada, sam = site.person("ada@acme.test"), site.person("sam@acme.test", role="editor", **SAM)
    salary = "{{ user.attributes.salary }}"
    site.push(
        sam, {"_more.md": "Hi", "_briefing.md": '{{ user.attributes.job_title }} {% include "_more" %}'}
    )
    for files in ({"_briefing.md": salary}, {"_more.md": salary}, {"_briefing.md": "{{ user | tojson }}"}):
        refused = site.rest("POST", "/push", sam, json={"files": files})
        assert refused.status_code == 422 and "Only an admin" in refused.text

    number = site.push(sam, {"_more.md": salary}, propose=True)["proposal"]
    site.rest("POST", f"/proposals/{number}/approve", ada, json={}).raise_for_status()
    site.push(sam, {"_more.md": f"earns {salary}"}, force=True)
    assert briefing(site, sam)["text"] == "Chef earns 90000"


def test_only_an_admin_puts_facts_or_live_data_in_it(site):
    ada, sam = site.person("ada@acme.test"), site.person("sam@acme.test", role="editor", **SAM)

    def refusal(text):
        body = {"files": {"_briefing.md": text}, "force": True, "dry_run": True}
        reply = site.rest("POST", "/push", sam, json=body)
        assert reply.is_success or "Only an admin" in reply.text, reply.text
        return "" if reply.is_success else reply.text

    assert not refusal(builtins()["_briefing"].file.source + "More")
    assert not refusal("{{ user.team }} {{ tenant.name if user.team is defined }} {{ user.team.name }}")
    for read, what in {
        "user.team.attributes.budget": "the team attribute budget",
        "user.team.attributes | tojson": "every team attribute",
        '(user.team or "") | tojson': "every team attribute",
        "tenant.attributes.office": "the organisation attribute office",
        "tenant | tojson": "every organisation attribute",
        "user.live.hr.salary": "the live data hr.salary",
        '"rich" if user.live.hr': "the live data hr",
    }.items():
        assert what in refusal(f"{{{{ {read} }}}}")

    allowed = "{% if user.live.hr %}{{ user.live.hr.desk }}{% endif %} {{ tenant.attributes | tojson }}"
    site.push(ada, {"_briefing.md": allowed})
    assert not refusal(allowed + "{{ tenant.attributes.guide }} {{ user.live.hr.desk.floor }}")
    assert "hr.salary" in refusal("{{ user.live.hr.salary }}")
    assert "the live data hr to" in refusal(allowed + "{{ user | tojson }}")
    site.push(ada, {"_briefing.md": "{{ user | tojson }}"})
    assert not refusal("{{ user.attributes.salary }} {{ user.team.attributes.budget }}")
    assert "hr.salary" in refusal("{{ user.live.hr.salary }}"), "only a source that is named is fetched"


def test_a_partial_that_is_renamed_to_it_is_held_to_its_rules(site):
    sam = site.person("sam@acme.test", role="editor", **SAM)
    site.push(sam, {"_pay.md": "{{ user.attributes.salary }}", "_asks.md": "{{ topic }}"})
    for name, reason in (("_pay", "Only an admin"), ("_asks", "A briefing can read only")):
        refused = site.rest("POST", f"/prompts/{name}/rename", sam, json={"new_name": "_briefing"})
        assert refused.status_code == 422 and reason in refused.text
