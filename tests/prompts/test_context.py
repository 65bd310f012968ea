"""What templates read of a person's profile, team, organisation and live data."""

import pytest

from cuecard.errors import Invalid
from cuecard.prompts import Reader, context
from cuecard.prompts.context import LiveValues
from cuecard.prompts.languages import language_name, language_tag
from cuecard.prompts.template.values import seal
from tests.prompts.support import compiled, failure, problems, reader

DOWN = reader().with_live(LiveValues({}, {"plan": "The source plan is down."}))
UP = reader().with_live(LiveValues({"plan": seal([{"name": "Gold", "seats": 3}])}, {}))
# A loop makes the sandbox rewrite every variable as well.
STYLES = ["", "{% for _ in [] %}{% endfor %}"]


def text(body, who):
    assert problems(body) == []
    return compiled(body).render({}, who)[0]["content"]["text"]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("body", "up", "down"),
    [
        ("{{ user.live.plan[0].name | default('?') }}", "Gold", "?"),
        ("{{ user.live['plan'].0.name | default('?') }}", "Gold", "?"),
        ("{{ user.live.plan[4].name | default('?') }}", "?", "?"),
        ("{{ user.live.plan[0].seats | default(0) + 1 }}", "4", "1"),
        ("{{ user.live.plan | default([]) | length }}", "1", "0"),
        ("{{ 'gold' if user.live.plan[0].name == 'Gold' else 'other' }}", "gold", "other"),
        ("{{ user.live.plan[0].name or '?' }}", "Gold", "?"),
        ("{{ user.live.plan[0].name is defined }}", "true", "false"),
        ("{% if user.live.plan %}{{ user.live.plan | length }}{% else %}?{% endif %}", "1", "?"),
    ],
)
def test_a_default_or_a_test_covers_a_source_that_failed(style, body, up, down):
    assert (text(style + body, UP), text(style + body, DOWN)) == (up, down)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("body", "up"),
    [
        ("{{ user.live.plan[0].name }}", "Gold"),
        ("{{ user.live.plan | length }}", "1"),
        ("{{ user.live.plan | map(attribute='name') | join }}", "Gold"),
        ("{{ user.live.plan[:1] | length }}", "1"),
        ("{{ [user.live.plan] | length }}", "1"),
        ("{% for row in user.live.plan %}{{ row.seats }}{% endfor %}", "3"),
    ],
)
def test_a_source_that_failed_never_passes_for_an_empty_one(style, body, up):
    assert text(style + body, UP) == up
    assert "The source plan is down." in str(failure(compiled(style + body), who=DOWN))


def test_a_prompt_knows_its_sources_through_partials_and_must_name_them():
    prompt = compiled('{{ user.live.b }}{% include "_p" %}', parts={"_p": "{{ user.live.a.x }}"})
    assert prompt.sources == ("a", "b")
    assert "Name the source" in problems("{{ user.live[which] }}", "arguments: [{name: which}]")[0]
    assert "is public" in problems("{{ user.live.a }}", "audience: public")[0]
    assert "limit of 8 sources" in problems("".join(f"{{{{ user.live.s{n} }}}}" for n in range(9)))[0]


def test_team_and_organisation_facts_explain_their_absence():
    payments = reader(team={"name": "Payments", "attributes": {"stack": "Go"}})
    assert text("{{ user.team }} {{ user.team.name }} {{ user.team.attributes.stack }}", payments) == (
        "Payments Payments Go"
    )
    assert text("{{ user.team.attributes.stack | default('any') }}", reader()) == "any"
    assert "in no team" in str(failure(compiled("{{ user.team.name }}")))
    lacking = failure(compiled("{{ user.team.attributes.lead | upper }}"), who=payments)
    assert "The team Payments has no attribute 'lead'" in str(lacking)
    assert "organisation has no attribute 'hq'" in str(failure(compiled("{{ tenant.attributes.hq }}")))
    assert "user.team.attributes.stack" in problems("{{ user.team.stack }}")[0]


@pytest.mark.parametrize(
    "path", ["user.team.attributes", "user['te' ~ 'am'].attributes", "tenant.attributes"]
)
@pytest.mark.parametrize(
    "before", ["", "{{ user.name }}{{ tenant.name }}{% if false %}{% set user, tenant = [1, 2] %}{% endif %}"]
)
def test_a_template_cannot_change_the_shared_records(path, before):
    """A `set` that never runs hides the later reads from the analysis."""
    facts = {"stack": "Go"}
    who = Reader(reader(team={"name": "P", "attributes": facts}).user, {"name": "A", "attributes": facts})
    failure(compiled(f"{before}{{% set wipe = {path}['clear'] %}}{{{{ wipe() }}}}"), who=who)
    assert facts == {"stack": "Go"}


@pytest.mark.parametrize("read", ["{{ user }}", "{{ user | tojson }}", "{{ user.keys() }}"])
@pytest.mark.parametrize(
    "around",
    ["{% if false %}{% set user = 1 %}{% endif %}READ", "{% for user in [] %}{% else %}READ{% endfor %}"],
)
def test_the_user_is_a_mapping_where_a_local_of_that_name_was_never_set(read, around):
    body = "{{ user.name }}" + around.replace("READ", read)
    assert text(body, reader()) == text("Sam" + read, reader())


def test_a_local_named_user_gives_a_public_prompt_no_way_to_the_reader():
    body = "{% if false %}{% set user = 1 %}{% endif %}{{ user | default('nobody') }}"
    assert text(body, reader()) == "nobody"


def test_someone_signed_out_gets_only_the_organisation_facts_that_a_prompt_names():
    stranger = Reader(None, {"name": "Acme", "attributes": {"help": "help.acme.test", "plan": "merger"}})
    shown = text(
        "{{ tenant.attributes.help }} {{ tenant }} {{ tenant.attributes['pl' ~ 'an'] is defined }}", stranger
    )
    assert "help.acme.test" in shown and "merger" not in shown and shown.endswith("false")


def test_tests_give_stand_ins_with_the_types_that_a_source_would():
    header = """tests:
  - user:
      language: French
      team: {attributes: {stack: Go}}
      live: {plan: {seats: 3, trial: false, code: "007", id: "12"}}
    tenant: {attributes: {hq: Lyon}}
    contains: 4 paid 007 true Go Lyon fr
  - error: stand-in under user.live"""
    body = (
        "{{ user.live.plan.seats + 1 }} {{ 'trial' if user.live.plan.trial else 'paid' }} "
        "{{ user.live.plan.code }} {{ user.live.plan.id is string }} "
        "{{ user.team.attributes.stack }} {{ tenant.attributes.hq }} {{ user.language }}"
    )
    assert problems(body, header) == []
    assert "4 paid" in problems(body, header.replace("seats: 3", "seats: 8"))[0]


def test_now_names_days_in_the_readers_language_only_where_asked(monkeypatch):
    monkeypatch.setattr(context, "time", lambda: 1_798_795_800)
    body = "{{ now.weekday }}, {{ now.local_weekday }}, {{ now.local_month_name }}, {{ now.local_date }}"
    assert text(body, reader(language="fr")) == "Friday, vendredi, janvier, vendredi 1 janvier 2027"
    assert text(body, reader()) == "Friday, Friday, January, Friday, January 1, 2027"


@pytest.mark.parametrize(
    ("typed", "tag", "name"),
    [
        ("FR", "fr", "French"),
        (" german ", "de", "German"),
        ("pt_br", "pt-BR", "Portuguese (Brazil)"),
        ("Portuguese (Brazil)", "pt-BR", "Portuguese (Brazil)"),
        ("zh-TW", "zh-TW", "Chinese (Taiwan)"),
        ("es-419", "es-419", "Spanish (Latin America)"),
    ],
)
def test_a_language_is_given_by_tag_or_name(typed, tag, name):
    assert (language_tag(typed), language_name(tag), language_tag(name)) == (tag, name, tag)


@pytest.mark.parametrize("typed", ["Go", "xx", "root", "und", "../en", "{{ 1 }}", "fr-", "e" * 500, "fr\0"])
def test_what_is_no_language_is_refused(typed):
    with pytest.raises(Invalid, match="is not a language"):
        language_tag(typed)
