"""Readers who would fare alike are checked once, and no reader who would fare differently is missed."""

from cuecard.library import records
from cuecard.prompts import check
from tests.library.support import Person, file

TEAMS = ("a", "b", "c", "d")


def test_a_prompt_is_checked_once_for_all_the_teams_whose_partials_read_alike(office, monkeypatch):
    for first, second in zip(TEAMS, (*TEAMS[1:], TEAMS[0]), strict=True):
        Person(office.site, first, teams=[first, second])
    partials = {f"{team}/_tone.md": file(f"Tone of {team}", f"team:{team}") for team in TEAMS}
    office.editor.push({"_tone.md": "Plain", **partials})
    checked = []
    monkeypatch.setattr(records, "check", lambda *given: checked.append(given[0].name) or check(*given))
    office.editor.push(dict.fromkeys(("one.md", "two.md"), '{% include "_tone" %}'))
    assert checked == ["one", "two"]

    refusal = office.editor.push({"c/_tone.md": file("{{ topic }}", "team:c")}, status=422)
    assert all(f"break {name} for team:c: " in str(refusal) for name in ("one", "two"))

    needs_desk = file("{{ user.attributes.desk }}", "team:c")
    impact = office.editor.do("impact", "_tone", source=needs_desk, audience="team:c")
    gaps = [(gap["name"], gap["people"]) for gap in impact["missing_attributes"]]
    assert gaps == [("one", ["c@example.com"]), ("two", ["c@example.com"])]  # b gets its first team's


def test_a_changed_partial_is_checked_against_the_text_of_only_those_prompts_that_it_could_break(
    office, monkeypatch
):
    include = '{% include "_tone" %}'
    office.editor.push(
        {
            "_tone.md": "Plain",
            "simple.md": f"{include} {{{{ user.attributes.desk }}}}",
            "topical.md": file(include, header="arguments: [{name: topic, required: true}]\n"),
            "tested.md": file(include, header="tests: [{contains: Plain}]\n"),
            "escaped.md": file(include, header='"\\x74ests": [{contains: Plain}]\n'),
        }
    )
    parsed, parse = set(), records.parse_item
    monkeypatch.setattr(records, "parse_item", lambda text, path: parsed.add(path) or parse(text, path))

    def broken(text):
        problems = office.editor.do("impact", "_tone", source=text)["problems"]
        return {each["message"].split()[3] for each in problems}

    impact = office.editor.do("impact", "_tone", source="Plain, {{ user.name }}")
    assert [each["name"] for each in impact["dependants"]] == ["escaped", "simple", "tested", "topical"]
    assert parsed.isdisjoint({"simple.md", "topical.md"}) and not impact["problems"]
    assert broken("Terse") == {"tested", "escaped"}
    assert broken("Plain {{ topic }}") == {"simple", "tested", "escaped"}


def test_a_partial_cannot_take_a_prompt_over_the_limit_of_sources(office):
    eight = "".join(f"{{{{ user.live.s{number} }}}}" for number in range(8))
    office.editor.push({"_tone.md": "Plain", "busy.md": eight + '{% include "_tone" %}'})
    assert "limit of 8 sources" in str(office.editor.push({"_tone.md": "{{ user.live.ninth }}"}, status=422))


def test_an_edit_is_checked_against_every_teams_partial_unless_it_only_rewords(office, monkeypatch):
    Person(office.site, "ann", teams=["a"])
    topic, guarded = (
        "arguments: [{name: topic, required: false}]\n",
        '{% if topic %}{% include "_tone" %}{% endif %}',
    )
    partials = {"_tone.md": "Plain", "a/_tone.md": file("On {{ topic }}", "team:a")}
    office.editor.push({**partials, "one.md": file(guarded, header=topic)})
    for text in (
        file('{% include "_tone" %}', header=topic),
        file(guarded.replace("topic", "theme"), header=topic.replace("topic", "theme")),
        file(guarded, header=topic + "tests: [{arguments: {topic: x}, contains: Plain}]\n"),
    ):
        assert "break one for team:a: " in str(office.editor.push({"one.md": text}, status=422))
    misspelt = file(guarded + "{{ tpoic }}", header=topic)
    assert "Unknown variable tpoic" in str(office.editor.push({"one.md": misspelt}, status=422))

    parsed, parse = [], records.parse_item
    monkeypatch.setattr(records, "parse_item", lambda text, path: parsed.append(text) or parse(text, path))
    office.editor.push({"one.md": file(f"Reworded. {guarded}", header=topic)})
    assert "Plain" in parsed and not any("On {{" in text for text in parsed)
