import json

import pytest

from tests.importers.support import arguments_of, import_one, notes, rendered, turns


def dotprompt(template, schema="", **partials):
    front = f"# Comment\n\n---\ninput:\n  schema:\n{schema}\n---\n" if schema else ""
    return import_one(
        "a.prompt", front + template, {f"_{name}.prompt": text for name, text in partials.items()}
    )


def test_picoschema_gives_types_choices_and_defaults():
    result = dotprompt(
        "{{topic}} {{count}} {{tone}} [{{note}}] {{tags}}",
        "    topic: string, What it is about\n    count: integer\n    tone(enum, How): [dry, no]\n"
        "    note?: string\n    tags?(array): string\n  default:\n    count: 3",
    )
    arguments = arguments_of(result)
    assert (arguments["topic"].description, arguments["tone"].choices) == ("What it is about", ("dry", "no"))
    assert [name for name in arguments if arguments[name].required] == ["topic", "tone"]
    assert rendered(result, topic="a", tone="NO", tags="x\ny") == "a 3 no [] x,y"


def test_json_schema_with_nested_values():
    schema = {
        "type": "object",
        "required": ["user"],
        "properties": {
            "user": {"type": "object", "properties": {"name": {"type": "string"}}},
            "orders": {"type": "array", "items": {"properties": {"items": {"type": "array"}}}},
        },
    }
    template = "{{user.name}}{{user.home.city}}: {{orders.length}}\n{{#each orders}}\n"
    template += "  {{#each items}}\n  ${{price}} for {{@root.user.name}} in {{../id}}\n  {{/each}}\n{{/each}}"
    result = dotprompt(template, f"    {json.dumps(schema)}")
    orders = json.dumps([{"id": 7, "items": [{"price": 2}]}, {"id": 8}])
    assert rendered(result, user_value='{"name": "Ann"}', orders=orders) == "Ann: 2\n  $2 for Ann in 7"
    assert rendered(result, user_value="{}") == ": 0"


@pytest.mark.parametrize(
    ("template", "arguments", "text"),
    [
        ("A\n{{#if x}}\n  {{x}}\n{{else}}\nnone\n{{/if}}\nB", {"x": "1"}, "A\n  1\nB"),
        ("A\n{{#if x}}\n  {{x}}\n{{else}}\nnone\n{{/if}}\nB", {}, "A\nnone\nB"),
        ("A\n{{#if x}}1{{else if y}}2{{else}}3{{/if}}\nB", {"y": "1"}, "A\n2\nB"),
        ("{{#if x}}on{{else}}off{{/if}}", {"x": "false"}, "off"),
        ("{{json this}}", {"input": "[1]"}, "[1]"),
        ("{{#unless x}}no{{else}}{{x}}{{/unless}}", {}, "no"),
        (
            '{{#ifEquals x "a"}}A{{else}}B{{/ifEquals}}{{#unlessEquals n 2}}C{{/unlessEquals}}',
            {"n": "2"},
            "B",
        ),
        ("{{#if (gt n 1)}}many{{/if}} {{#if n >= 18}}adult{{/if}}", {"n": "5"}, "many"),
        ("{{#each xs}}{{@index}}{{this}}{{#unless @last}},{{/unless}}{{/each}}", {"xs": "a\nb"}, "0a,1b"),
        ("{{#each xs}}{{.}}{{else}}empty{{/each}}", {}, "empty"),
        ("{{#each xs as |x i|}}{{i}}{{x.a}}{{/each}}", {"xs": '[{"a": "b"}]'}, "0b"),
        ("{{#each xs}}{{this}}{{../item}}{{/each}}", {"xs": "a", "item": "b"}, "ab"),
        ("{{#each map}}{{@key}}={{this}}{{/each}}", {"map": '{"a": 1}'}, "a=1"),
        ("{{#with who}}{{name}}{{else}}nobody{{/with}}", {"who": '{"name": "Ann"}'}, "Ann"),
        ("{{#with who}}{{name}}{{else}}nobody{{/with}}", {}, "nobody"),
        ("a  {{~x~}}\n  b {{{x}}} {{&x}}", {"x": "<"}, "a<b < <"),
        ("a\n{{! one }}\n{{!-- {{two}} --}}\nb", {}, "a\nb"),
        (r"\{{x}} \\{{y}} {% z %}", {"y": "1"}, r"{{x}} \1 {% z %}"),
        ("{{x}} {{json this indent=2}}", {"x": "a"}, 'a {\n  "x": "a"\n}'),
        ('{{#*inline "p"}}{{x}}{{/inline}}{{> p this}}', {"x": "a"}, "a"),
        ("{{json x}}", {"x": "a"}, '"a"'),
        (
            '{{#*inline "p"}}<{{x}}>{{/inline}}{{> p x="1"}}{{#> absent}}fallback{{/absent}}',
            {},
            "<1>fallback",
        ),
    ],
)
def test_templates_render_as_in_handlebars(template, arguments, text):
    assert rendered(dotprompt(template), **arguments) == text


def test_values_keep_their_types():
    template = "{{#ifEquals level 1}}easy{{else}}hard{{/ifEquals}}{{#if level}}!{{/if}}{{#if who}}?{{/if}}"
    result = dotprompt(template, "    level(enum): [0, 1, 2]\n    who?(object):\n      name?: string")
    assert (rendered(result, level="1"), rendered(result, level="0", who="{}")) == ("easy!", "hard?")


def test_roles():
    template = '{{role "system"}}\nRules\n{{role "user"}}\nQ\n{{#if a}}{{role "model"}}{{a}}{{/if}}'
    result = dotprompt(template)
    assert turns(result) == [("user", "Rules\n\nQ")]
    assert turns(result, a="A") == [("user", "Rules\n\nQ"), ("assistant", "A")]


def test_partials_are_copied_in_with_their_context():
    result = dotprompt(
        "{{> voice style=tone}}\n{{#each people}}\n  {{> person}}\n{{/each}}",
        voice='{{role "system"}}Be {{style}}.\n{{role "user"}}List:\n',
        person="- {{name}}\n",
    )
    assert rendered(result, tone="kind", people='[{"name": "Ann"}]') == "Be kind.\n\nList:\n  - Ann"


def test_what_needs_the_application_stays_and_is_reported():
    template = "{{shout x}}\n{{> missing}}\n{{history}}\n{{#twice 2}}{{y}}{{/twice}}\n{{@auth.email}} {{}}"
    result = dotprompt(template, "    y: string")
    assert rendered(result, y="1") == template.replace("{{y}}", "1")
    assert [line for line, _ in notes(result)] == [8, 9, 10, 11, 12, 12]


@pytest.mark.parametrize(
    ("template", "line", "reason"),
    [
        ("a\n{{#if x}}", 2, "{{#if x}} is never closed"),
        ("{{#if x}}\n{{/each}}", 2, "Found {{/each}} where {{#if x}} is open"),
        ("{{else}}", 1, "belongs to no block"),
        ("---\ninput:\n  schema\n    a: string\n---\nHi", 4, "Invalid YAML"),
        ("\n{{> again}}", 2, "Partials nest more than 10 deep"),
    ],
)
def test_broken_files_are_refused_by_line(template, line, reason):
    result = dotprompt(template, again="{{> again}}")
    assert (result.status, result.line) == ("refused", line)
    assert reason in result.reason


def test_a_named_index_keeps_its_value_in_an_inner_loop():
    text = "{{#each rows as |row at|}}\n{{#each row}}{{at}}.{{@index}}={{this}} {{/each}}\n{{/each}}"
    assert rendered(import_one("a.prompt", text), rows='[["a", "b"], ["c"]]') == "0.0=a 0.1=b \n1.0=c"


def test_a_decimal_inside_a_default_stays_a_number():
    text = "---\ninput:\n  default:\n    weights: {low: 0.0, all: [0.5]}\n---\n{{json weights}}"
    assert json.loads(rendered(import_one("a.prompt", text))) == {"low": 0, "all": [0.5]}


def test_front_matter_that_is_never_closed_is_not_sent_to_the_model():
    result = import_one("a.prompt", "---\nmodel: gemini\nHello {{name}}")
    assert result.status == "refused" and "never closed" in result.reason
